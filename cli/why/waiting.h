/* waiting.h - the answer about a job that has not started: why, and until when. */
#pragma once

#include "cli/why/answer.h"
#include "cli/why/inquiry.h"

/* `stuck` is the job's event if it cannot start, and otherwise NULL. This may ask Slurm about the
 * jobs or the limit that hold it back. */
struct answer waiting_answer(const struct inquiry *inquiry, const struct found_job *job,
                             const struct seen_job *seen, const struct event *stuck);
