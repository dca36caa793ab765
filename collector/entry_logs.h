/* entry_logs.h - what must be read of a job's logs for an end, or for the first entry of a run. */
#pragma once

#include "collector/capture_directory.h"
#include "collector/log_watch.h"

/* What accounting says of the run that was requeued. A zeroed one says nothing. */
struct accounted_run {
    int64_t started_at;   /* Unix time, or 0 */
    bool was_interrupted; /* by preemption, or by a node's failure */
};

struct entry_of_job {
    int64_t id;
    int64_t uid;
    const struct snapshot *job; /* which is not in the job's file yet, unless `is_written` */
    bool is_written;
    struct accounted_run run_before;
};

/* The caller frees the request. It borrows from the watch. */
struct log_request entry_logs_request(const struct entry_of_job *entry,
                                      const struct capture_directory *captures,
                                      const struct log_watch *watch);
