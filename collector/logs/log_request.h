/* log_request.h - which files of a run are to be read, what for, and what is known of them. */
#pragma once

#include "collector/logs/log_findings.h"
#include "common/base/hash.h"
#include "common/model/snapshot.h"

enum log_purpose {
    LOG_FOR_END,     /* the cause of a run that has ended */
    LOG_FOR_REQUEUE, /* the same, when the job's next run may already write to the files */
    LOG_FOR_MARKS,   /* only where the files end, because a run is about to use them again */
    LOG_FOR_LOOK,    /* what a running job has written since the look before */
};

/* The cause that stood at the last look that the job's file shows. The times are Unix time. */
struct recorded_cause {
    char *id; /* NULL if there is none */
    int64_t cause_at;
    int64_t written_at;
    int64_t bytes;
};

struct log_request {
    enum log_purpose purpose;
    int64_t uid;
    char *paths[LOG_FILES]; /* either may be NULL */
    char *work_dir;         /* or NULL: where R CMD BATCH and a rule leave their own logs */
    bool is_workflow_step;
    struct log_mark marks[LOG_FILES];
    bool is_runs_own[LOG_FILES]; /* by its name, no earlier run can have written to it */
    bool is_anothers[LOG_FILES]; /* its end may be another job's, so it shows no cause */
    int64_t task_count;
    int64_t run_seconds;

    /* Each time is Unix time, or UNKNOWN. */
    int64_t started_at;
    bool may_have_started_later; /* the run was not seen, and started_at is only a bound */
    int64_t ended_at;
    int64_t may_write_from;  /* its start, or when it may have started since it was seen */
    int64_t next_started_at; /* with LOG_FOR_REQUEUE */

    bool failed;
    bool was_ended_by_slurm;
    bool timed_out;

    /* What looks have shown so far, and the cause that stands. Borrowed; either may be NULL. */
    const struct log_status *status;
    const struct log_cause *standing;
    struct recorded_cause recorded; /* in their place, after a restart of the collector */

    int64_t patience_ms; /* how long its files may take; 0 for the usual time */
    bool has_hung;       /* set by log_readers_run if they took longer */
};

/* A request that says how the job's run, or the run before, has ended. It has no paths yet. */
struct log_request log_request_of_end(int64_t uid, const struct snapshot *job);
/* Sets the paths, which must be NULL, and the times from a snapshot of the run. */
void log_request_set_run(struct log_request *request, const struct snapshot *run);
/* For a first look at a running job. It has no paths unless the job is one that runs a script. */
struct log_request log_request_of_look(int64_t uid, const struct snapshot *run);

bool log_request_has_paths(const struct log_request *request);
void log_request_free(struct log_request *request);

/* The same for every request of one owner that has this file's path. */
struct hash128 log_request_key(const struct log_request *request, size_t file);

/* True if an earlier run, or another job, may have written to the job's logs. */
bool log_may_be_reused(const struct snapshot *job);
/* True for an array's task whose log, which may be NULL, does not have its number in its path. */
bool log_may_be_siblings(const struct snapshot *job, const char *path);
