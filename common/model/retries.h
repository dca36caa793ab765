/* retries.h - what has come of the failed jobs of one run of a workflow. Pure.
 * A retry is a job of the same step and sample that was submitted once the failed job was over. */
#pragma once

#include "common/model/event_kind.h"

/* The events that say that a job did not do its step's work. */
#define STEP_FAILURES (EVENTS_FAILURES | EVENT_BIT(EVENT_COMPLETED_WITH_ERRORS))

/* These numbers are stored. */
enum step_state {
    STEP_LIVE, /* it waits or runs */
    STEP_COMPLETED,
    STEP_LOST, /* it has ended in any other way, or vanished */
};

/* What tells a job's work from its step's other work. These numbers are stored. */
enum known_by {
    KNOWN_BY_NOTHING,
    KNOWN_BY_NUMBER, /* which the launcher gives out anew whenever it is started */
    KNOWN_BY_SAMPLE,
};

/* The worst comes first. These numbers are stored. */
enum retry {
    RETRY_NONE, /* none has completed, and none is known to wait or run */
    RETRY_LIVE,
    RETRY_PERHAPS, /* a later job has completed, but it may have been another sample's */
    RETRY_COMPLETED,
    RETRY_COUNT
};

/* Times are Slurm's civil seconds. Text that is not known is NULL, and a number UNKNOWN. */
struct step_job {
    const char *job_id;
    int64_t workflow;
    int64_t work; /* a hash of its step, and of its sample or number */
    int64_t known_by;
    int64_t restarts;
    int64_t state;
    int64_t change; /* the workflow's count of changes when `state` last changed */
    int64_t submitted_at;
    int64_t over_at; /* from when its launcher can have known of its end */

    /* Only for a job that has failed. It keeps them if it is requeued. */
    const char *cause;
    int64_t is_cancelled;
    const char *step_noun;
    const char *step;
    const char *sample;

    /* From retries_find, for a job that has failed. They are not stored. */
    enum retry retry;
    bool is_news;      /* `retry` is good news that the earlier changes did not hold */
    bool is_uncertain; /* other work may have the same step and sample */
    bool is_latest;    /* of the failed jobs of its work */
    bool has_crashed;  /* it, or an earlier job of its work, failed and was not just cancelled */
};

struct step_jobs {
    struct step_job *items;
    size_t count;
};

/* The jobs must be in order of `work`, and then of submission. Only those that have failed are left
 * in the list, the newest first. Changes up to `known_change` are no news. */
void retries_find(struct step_jobs *jobs, int64_t known_change);
