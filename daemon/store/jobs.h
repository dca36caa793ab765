/* jobs.h - each job as last seen, and the way it came there. The database's page cache is the
 * only copy in memory, so memory does not grow with the number of jobs. */
#pragma once

#include "common/base/buffer.h"
#include "common/base/string_list.h"
#include "common/model/implied_end.h"
#include "common/model/job.h"
#include "common/model/snapshot.h"
#include "daemon/store/store.h"

/* A timeline is the states that a job went through, as text in its row: rows of their own cost a
 * fifth of a catch-up. Each step is a newline, then these six words. */
struct timeline_step {
    int64_t observed_at;
    int64_t captured_at;
    int64_t restarts;
    const char *zone;
    const char *state;
    const char *reason;
};

void timeline_add(struct buffer *timeline, int64_t observed_at, const struct snapshot *snapshot);

typedef void timeline_step_f(void *context, const struct timeline_step *step);

/* These numbers are stored. */
enum job_phase {
    PHASE_OTHER,
    PHASE_RUNNING,
    PHASE_ENDED,
    PHASE_ENDING, /* as in struct observation */
};

/* Where a snapshot came from, and the store that it goes into. */
struct origin {
    struct store *store;
    const char *cluster;
    int64_t source;
    const char *file;
    int64_t observed_at;
    bool is_history;
    int64_t now_ms; /* on the queue clock */
};

/* A blank job if it is not known. */
struct job jobs_load(struct store *store, const char *cluster, const char *job_id);
void jobs_save(struct store *store, const char *cluster, const char *job_id, const struct job *job);

/* Keeps `snapshot` as the one that shows the job, and adds `steps`, from timeline_add, to its
 * timeline. A timeline keeps its latest hundred steps or so. */
void jobs_save_snapshot(const struct origin *origin, const struct snapshot *snapshot, bool ending,
                        const char *steps);

/* The job's last snapshot, with a blank `job`; or NULL. The caller destroys it. */
struct seen_job *jobs_find(struct store *store, const char *cluster, const char *job_id);
/* The same for an owner's job on any cluster. With the separator '_' or '+', it is that task or
 * component of `id`; with 0, `id` itself. */
struct seen_job *jobs_find_of_owner(struct store *store, const char *owner, const char *id,
                                    char separator, int64_t part);

/* The owner's latest jobs, a hundred at most, and one task of an array. The table has no index of
 * owners, so only the 100,000 jobs that changed last are searched. */
struct seen_jobs jobs_latest_of_owner(struct store *store, const char *owner);

/* Takes the source's running jobs that were last seen from `since` up to `before` out of the
 * running phase, and lists them. A thousand at most. */
struct seen_jobs jobs_take_silent(struct store *store, int64_t source, int64_t since,
                                  int64_t before);

/* Likewise for its ending jobs that have been so since before `before`. */
struct seen_jobs jobs_take_ending(struct store *store, int64_t source, int64_t before);

/* True if the source's captures left off with a job running: one was last seen from `since` on, and
 * no other job changed more than `margin` seconds after that. */
bool jobs_were_left_running(struct store *store, int64_t source, int64_t since, int64_t margin);

/* What the source's jobs show of whether its captures ever hold a job's end. */
struct end_evidence jobs_end_evidence(struct store *store, int64_t source, int64_t now);

/* The jobs with this id, and the tasks and components of an array or het job of that id.
 * Each comes with the file that last changed it. */
typedef void stored_job_f(void *context, const struct seen_job *job, const char *file);
void jobs_with_id(struct store *store, const char *job_id, stored_job_f *visit, void *context);

void jobs_timeline(struct store *store, const struct seen_job *job, timeline_step_f *visit,
                   void *context);

/* Notes the jobs that `child` names in its Dependency. The note is only an index: what a job waits
 * for now is in its snapshot. */
void dependencies_note(struct store *store, const char *cluster, const struct snapshot *child);

/* The same index under other keys, as struct tracker_store describes it. */
void dependencies_note_waiter(void *store, const struct strings *keys, const struct seen_job *job);
struct seen_jobs dependencies_find_waiters(void *store, const char *cluster, const char *key,
                                           int64_t lowest_id);

/* The ids of the jobs that have named this job or array, in order. */
struct strings dependencies_children(struct store *store, const char *cluster, const char *parent,
                                     int64_t limit);

/* Forgets the notes of the jobs that no longer wait for any, and have not changed since `before`.
 */
void dependencies_prune(struct store *store, int64_t before);
