/* neutralise.h - rewrites one job's record so that its owner's text can pass for nothing else.
 * Pure.
 */
#pragma once

#include "collector/squeue_row.h"
#include "common/capture/header.h"

/* A name can imitate the user line that ends it. This gives each line that could be Slurm's, the
 * last first: pass NULL, then the line that it gave. NULL when there is no more. */
const char *neutralise_next_user_line(struct span record, const char *previous, int64_t uid);

/* Appends the record with each free text on one line of bounded length. In that text, control
 * characters become spaces, and what would open a record or a capture is altered by one byte.
 * Returns false if the first line is not as Slurm writes it. */
bool neutralise_record(struct span record, const char *user_line, const struct squeue_row *owner,
                       struct buffer *out);

/* Appends the line of a finding, whatever its value holds. NULL and "" add nothing. */
void neutralise_finding(enum finding finding, const char *value, struct buffer *out);
