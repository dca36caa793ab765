/* progress.h - how far a run had come, by the end of its log. */
#pragma once

#include "collector/diagnose/diagnose.h"

/* Both are UNKNOWN, or neither. */
struct progress {
    int64_t percent;      /* of the whole work, with what earlier runs did: 0 to 99 */
    int64_t seconds_left; /* at this run's pace */
};

/* For a run that was stopped after `run_seconds`. A count that may be of only a part of the work
 * gives no figure. */
struct progress progress_at_end(const struct signatures *signatures, struct run_log log,
                                int64_t run_seconds);
