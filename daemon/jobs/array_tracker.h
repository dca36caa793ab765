/* array_tracker.h - follows an array's tasks in the tracker's array store, and raises its end. */
#pragma once

#include "daemon/jobs/tracker.h"

/* Notes what a task, or a range of tasks, now shows. `job` has observed `task` already. */
void array_tracker_note(const struct tracker *tracker, const struct job *job,
                        const struct snapshot *task);

enum array_verdict {
    ARRAY_NO_NEWS, /* it has not finished, or that was raised before */
    ARRAY_RAISED,
    ARRAY_MAY_LACK_FILES, /* only if `may_wait`: it seems finished, but ask again later */
};

/* Raises `array_finished` if the array has. `sees_live_jobs` means that each job which waits or
 * runs is known to be captured, as by a collector. */
enum array_verdict array_tracker_finish(const struct tracker *tracker, const char *id,
                                        bool sees_live_jobs, bool may_wait);
