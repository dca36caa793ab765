/* share.h - what one event adds to a report. Pure. */
#pragma once

#include "common/model/event.h"

/* A job has failed if it ended badly in any way but a cancellation. */
enum outcome {
    OUTCOME_COMPLETED,
    OUTCOME_FAILED,
    OUTCOME_CANCELLED,
    OUTCOME_COUNT
};

extern const char *const outcome_names[OUTCOME_COUNT];

/* What CPUs and GPUs were held for. Each of the others is a part of HELD_USED, once the job has
 * ended. */
enum held {
    HELD_USED,
    HELD_FAILED, /* the hours lost */
    HELD_IDLE,
    HELD_HUNG,
    HELD_REQUEUED, /* by runs that were not their job's last */
    HELD_COUNT
};

extern const char *const held_names[HELD_COUNT];

/* One event's amounts, or the sum of many. */
struct sums {
    int64_t jobs[OUTCOME_COUNT];
    int64_t planned; /* those among the failed jobs that were meant to end so, and lost nothing */
    double cpu_seconds[HELD_COUNT];
    double gpu_seconds[HELD_COUNT];
};

/* Adds all of the jobs, and the fraction `part` of the seconds. */
void sums_add(struct sums *sums, const struct sums *more, double part);
int64_t sums_jobs(const struct sums *sums);
/* For storing. It has an upper bound, since a capture may claim any number of CPUs. */
int64_t sums_whole_seconds(double seconds);

/* Text is borrowed from the event, and NULL when unknown. */
struct share {
    int64_t at; /* Unix time: when the job ended */
    const char *cluster;
    const char *account;
    const char *partition;
    const char *nodes;    /* a host list: the node that failed, if one did, or else all */
    enum outcome outcome; /* of an end */
    /* These two are set for a job that failed or hung. For one that was only idle, the name is
     * "idle". Otherwise the name is empty. */
    const char *cause_id;
    struct label cause;
    struct sums sums;
};

/* For an end or an `idle` event, with end_time_of(event) as `at`. The end of a range of tasks
 * counts each of its tasks. A requeue gets an empty share. */
struct share share_at(const struct event *event, int64_t at);
/* An end's share has the idle stretch that lasted to the end. This takes off the part of it that
 * the run's `idle` event has in its own share. */
void share_deduct_idle(struct share *share, const struct event *end, const struct event *idle);
/* Makes it the share of a run after which the job was requeued: hours, but no job. */
void share_mark_requeued(struct share *share);
