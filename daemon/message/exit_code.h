/* exit_code.h - words for an exit code from which sacct may have taken 128, as it does before
 * Slurm 25.11. */
#pragma once

#include "common/model/snapshot.h"
#include "daemon/message/line.h"

/* The job with its exit code settled, if its log shows which of the two it was. The result borrows
 * from `job`. */
struct snapshot exit_code_settle(const struct snapshot *job);

/* Says why a message gives two codes. Adds nothing if there is no `alternative`. */
void exit_code_add_doubt(struct lines *hints, int64_t code, const char *alternative);
