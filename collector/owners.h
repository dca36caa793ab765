/* owners.h - what else a job's owner has in the queue. Only the collector can say, because it sees
 * the whole queue even when it captures one job. Pure. */
#pragma once

#include "collector/job_list.h"
#include "common/base/map.h"

/* A zeroed one, with `list` set, is ready. It reads the list's second squeue once, when it is first
 * asked something. */
struct owners {
    const struct job_list *list;

    /* Private. */
    bool is_read;
    struct map by_uid;
};

/* The id of a waiting or running job that the job `running` may be waiting for: one of the same
 * owner that came after its start, is no part of its own array or heterogeneous job, and is not
 * chained behind it by a dependency. UNKNOWN if there is none. */
int64_t owners_find_later_job(struct owners *owners, const struct squeue_row *running);

/* True if a job of this owner runs, or has run at or after `since`, in civil seconds. */
bool owners_has_run_since(struct owners *owners, int64_t uid, int64_t since);

void owners_free(struct owners *owners);
