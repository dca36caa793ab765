/* sacct.h - what Slurm's accounting knows of jobs' runs. The collector works without it. */
#pragma once

#include "collector/ended_steps.h"
#include "collector/job_list.h"
#include "collector/program.h"
#include "common/base/string_list.h"
#include "common/base/units.h"
#include "common/capture/header.h"

#define SACCT_SEARCH_LIMIT_MS (30 * SECOND_MS) /* for a call that no other end waits for */
#define SACCT_ENDED_STATES "CA,F,TO,OOM,NF,PR,BF,DL,RQ,CD"

/* In the order that sacct is asked for them. */
enum sacct_column {
    SACCT_ID,
    SACCT_LABEL, /* "15_3" or "27+1" */
    SACCT_UID,
    SACCT_LOGIN,
    SACCT_STATE, /* may go on with " by UID" */
    SACCT_EXIT_CODE,
    SACCT_SUBMITTED,
    SACCT_STARTED,
    SACCT_ENDED,
    SACCT_RUN_TIME,
    SACCT_TIME_LIMIT,
    SACCT_CPU_TIME,
    SACCT_TASK_MEMORY,
    SACCT_USAGE,
    SACCT_NODES,
    SACCT_PARTITION,
    SACCT_ACCOUNT,
    SACCT_QOS,
    SACCT_RESOURCES,
    SACCT_NAME,
    SACCT_WORK_DIR,
    SACCT_DERIVED_EXIT_CODE,
    SACCT_COLUMN_COUNT
};

/* One run of a job, with its steps. A resize ends a job's row and opens another. The run then has
 * the columns of its last row, but the submit and start times of its first. */
struct sacct_run {
    struct span columns[SACCT_COLUMN_COUNT];
    int64_t id;
    struct span state;           /* its first word */
    int64_t cancelled_by;        /* a uid, or UNKNOWN */
    bool is_final;               /* it has ended, and so have its steps */
    bool is_placeholder;         /* it says how the run ended, but not yet whose or what it is */
    struct span batch_exit_code; /* absent if no script ran */
    bool has_whole_codes;        /* as in struct sacct */
    bool is_resized;
    struct label resized_run_time; /* the sum, if each row's Elapsed is only its own part */
    struct ended_steps steps;
};

/* What one call of sacct gave. The runs point into its output. A zeroed one is empty. */
struct sacct_runs {
    struct sacct_run *items; /* by id, and then in the order that they were submitted */
    size_t count;
    struct output output;
};

/* What lasts from round to round. A zeroed one is ready. */
struct sacct {
    const char *cluster;  /* NULL for this host's own */
    bool asks_federation; /* it asks about every cluster of this host's federation instead */
    int64_t retry_ms;     /* see sacct_has_just_failed */
    bool failure_told;
    struct error outage; /* why the last call failed; empty on a cluster with no accounting */
    bool has_worked;
    bool has_whole_codes; /* it is of Slurm 25.11 or later */
};

/* True for a while after a failure. Ends should not wait for sacct then. */
bool sacct_has_just_failed(const struct sacct *sacct);

/* Each replaces `runs`, and returns false if sacct failed. The first failure is logged. */
bool sacct_ask_jobs(struct sacct *sacct, const char *ids, int64_t limit_ms,
                    struct sacct_runs *runs);
/* Runs that ended between two Unix times, without their steps. `user` may be NULL. */
bool sacct_ask_ends(struct sacct *sacct, int64_t since, int64_t until, const char *user,
                    int64_t limit_ms, struct sacct_runs *runs);

/* True if a job with this submit time, in civil seconds, is in the run's rows. After a resize that
 * is any time during the run, because Slurm then opens no new row when it requeues the job. */
bool sacct_run_covers(const struct sacct_run *run, int64_t submit_time);
/* The job's run that covers that submit time, or NULL. */
const struct sacct_run *sacct_find(const struct sacct_runs *runs, int64_t id,
                                   struct span submitted_at);
/* The run of the same job before `run`, or NULL. */
const struct sacct_run *sacct_run_before(const struct sacct_runs *runs,
                                         const struct sacct_run *run);

/* The run as squeue would have shown its end, but with 0 restarts. It points into the run. */
struct squeue_row sacct_run_row(const struct sacct_run *run);
/* "3:0", as sacct shows it: see exit_codes.h. */
struct span sacct_run_exit_code(const struct sacct_run *run);
struct usage sacct_run_usage(const struct sacct_run *run);

void sacct_runs_free(struct sacct_runs *runs);

/* The parts of a call, for sacct_stream.h. */

/* Empty if the kernel gives no random bytes. */
struct label sacct_make_delimiter(void);
struct label sacct_time_argument(int64_t unix_seconds);
/* An argv, which the caller frees. `more_columns`, such as ",Cluster", follow enum sacct_column. */
struct strings sacct_command(const struct sacct *sacct, const char *delimiter,
                             const char *more_columns, const char *const *selection);
/* False at the end, and for a row that was cut off. */
bool sacct_take_columns(struct span *text, const char *delimiter, struct span *columns,
                        size_t count);
/* Finds the runs in runs->output.text. */
void sacct_read_runs(struct sacct_runs *runs, const char *delimiter, bool has_whole_codes);
bool sacct_ask_if_codes_are_whole(int64_t limit_ms);
