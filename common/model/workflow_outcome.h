/* workflow_outcome.h - what a summary says of one run of a workflow. Its size has a bound, however
 * many of the run's jobs have failed. Pure. */
#pragma once

#include "common/base/string_list.h"
#include "common/model/retries.h"

enum {
    MAX_FAILED_STEPS = 30
};

/* The failed jobs of one step that have the same cause, and the same `retry`. Text that is not
 * known is NULL. */
struct failed_step {
    int64_t retry;
    int64_t is_cancelled;
    const char *step_noun;
    const char *step;
    const char *cause;
    int64_t sample_count;
    const char *samples; /* the newest few, one on each line, oldest first */
    int64_t job_count;
    const char *job_ids; /* likewise */
    const char *newest_job;
    const char *facts; /* these two are of that job, and as in struct array_cause */
    const char *example;
};

struct workflow_outcome {
    /* The counts are of steps, each with its sample; or of jobs, if samples cannot be told apart.
     */
    int64_t counts_jobs;
    int64_t failed;
    int64_t retrying; /* these three are among `failed` */
    int64_t perhaps_completed;
    int64_t completed;
    int64_t cancelled;

    int64_t is_live;     /* 1 if a job of the run waits or runs */
    const char *log_job; /* the job whose log the summary gives, or NULL */

    struct failed_step steps[MAX_FAILED_STEPS]; /* the worst first */
    size_t step_count;
    int64_t other_jobs; /* that have failed, and are in none of those */
    struct strings texts;
};

/* `failed` is from retries_find, and the result borrows from it. */
struct workflow_outcome workflow_outcome_of(const struct step_jobs *failed);
/* True if retries have completed all that failed. */
bool workflow_outcome_is_clear(const struct workflow_outcome *outcome);

/* The text that an event keeps it as. The caller frees it. */
char *workflow_outcome_write(const struct workflow_outcome *outcome);
struct workflow_outcome workflow_outcome_read(const char *text);

void workflow_outcome_free(struct workflow_outcome *outcome);
