/* arrays.h - the last that is known of each record of each array, and which arrays have changed. */
#pragma once

#include "daemon/jobs/tracker.h"
#include "daemon/store/jobs.h"

/* The result reads `origin` at each call, so `origin` must outlive it. */
struct array_store arrays_tracker_store(struct origin *origin);

struct changed_array {
    struct label id;
    int64_t changed_at;
    int64_t changed_ms;
    bool is_history; /* all its captures were older than the backfill */
    bool is_live;    /* a task waits or runs */
    bool is_settled; /* if not, it will be given again once it is */
};

/* Takes one of the source's arrays that has changed, and has settled or been changing for some
 * seconds. False if there is none. */
bool arrays_take_changed(struct store *store, const char *cluster, int64_t source, int64_t now_ms,
                         struct changed_array *array);
/* Makes arrays_take_changed give the array again at `due_ms`, unless it changes first. */
void arrays_look_again(struct store *store, const char *cluster, const char *array_id,
                       int64_t due_ms);

/* The caller frees the tally. */
struct array_tally arrays_tally(struct store *store, const char *cluster, const char *array_id);
/* The clusters that have an array of this id. */
struct strings arrays_clusters(struct store *store, const char *array_id);

/* The task that has the array's id, or else any; or NULL. The caller destroys it. */
struct seen_job *arrays_any_task(struct store *store, const char *cluster, const char *array_id);

/* The job id of `task` if it has ended and Slurm does not call it completed, or else NULL. With
 * UNKNOWN, any task will do. The caller frees it. */
char *arrays_failed_task(struct store *store, const char *cluster, const char *array_id,
                         int64_t task);
/* The same for one task, which may also have completed with errors. */
char *arrays_task_to_resubmit(struct store *store, const char *cluster, const char *array_id,
                              int64_t task);

/* True if any task has completed without errors. */
bool arrays_has_completed_task(struct store *store, const char *cluster, const char *array_id);
/* These two give `limit` tasks at most. The caller frees the list. */
struct seen_jobs arrays_tasks_of_cause(struct store *store, const char *cluster,
                                       const char *array_id, const char *cause_name, int64_t limit);
struct seen_jobs arrays_running_tasks(struct store *store, const char *cluster,
                                      const char *array_id, int64_t limit);

/* Sets the first start and the last end of the array's tasks. Returns their zone, to be freed. */
char *arrays_period(struct store *store, const char *cluster, const char *array_id,
                    int64_t *start_time, int64_t *end_time);

/* Removes arrays that last changed before `before` and have no job left. Returns true if there is
 * more to remove. */
bool arrays_prune(struct store *store, int64_t before);
