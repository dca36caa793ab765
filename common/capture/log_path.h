/* log_path.h - finishes the file name patterns of sbatch, of which scontrol expands only some. */
#pragma once

#include "common/base/buffer.h"
#include "common/capture/keys.h"

/* Appends the path that the batch script got. `values` are the record's, by key. A pattern that
 * cannot be told stays as it is. Returns true if the result is a guess. */
bool log_path_expand(struct span path, const struct span *values, struct span job_id,
                     struct buffer *out);
