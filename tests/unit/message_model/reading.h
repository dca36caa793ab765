/* reading.h - what a person learns from the text of one message. It knows the messages' words, and
 * nothing of the story. A new kind of line needs a row in line_types, in reading.c. */
#pragma once

#include "unit/message_model/services.h"

/* "These had an event of one of these kinds." */
struct listing {
    unsigned kinds;
    int exit_code;         /* or UNKNOWN */
    int count;             /* that the text states, or UNKNOWN */
    int unnamed;           /* "and 12 more" */
    struct strings labels; /* with every range expanded */
    bool is_planned;
    bool is_of_earlier_run; /* "Tasks that failed, and were then requeued" */
    bool takes_unseen;      /* tasks that left no record belong in it */
    struct listing *next;
};

/* "Blocks 3 waiting jobs", or "That cancelled 3 waiting jobs". */
struct blocking {
    const char *parent;
    bool are_cancelled;
    int count;
    bool is_partial; /* it says that it does not name them all */
    struct strings labels;
    struct strings to_cancel;
    struct blocking *next;
};

struct summary {
    const char *array;
    bool is_final;
    int total; /* or UNKNOWN */
    int completed;
    int failed;
    int with_errors;
    int unseen;
    int cancelled;
    int cancelled_waiting;
    int running;
    int waiting;
    struct listing *doom;  /* the cause for which it looks doomed, or NULL */
    const char *to_cancel; /* what its scancel names, or NULL */
    struct listing *listings;
    struct summary *next;
};

/* What a summary of a run says that retries have done. */
enum retry_fate {
    NOT_RETRIED,
    BEING_RETRIED,
    PERHAPS_RETRIED,
    RETRIED,
    ONLY_CANCELLED, /* in the title's counts alone */
    RETRY_FATE_COUNT,
};

struct failed_step {
    enum retry_fate fate;
    const char *name;
    struct numbers samples;
    int more_samples;
    struct listing *jobs; /* with the cause. It has no labels if the line gives no ids */
    int more_jobs;
    struct failed_step *next;
};

struct run_summary {
    const char *folder;
    bool is_clear;
    bool goes_on;
    bool counts_jobs; /* and not steps */
    int counts[RETRY_FATE_COUNT];
    struct failed_step *steps;
    bool has_more_steps;
    int64_t true_at; /* the judge finds it */
    struct run_summary *next;
};

struct reading {
    int count;       /* of events, by the title */
    int owner_count; /* by the title, or UNKNOWN */
    int owner;       /* the only one, by the title; or NOBODY */
    bool counts_owners;
    int events_of_owner[OWNER_COUNT];
    unsigned mentions; /* a set of owners */

    struct listing *listings;
    struct blocking *blockings;
    struct summary *summaries;
    struct run_summary *run_summaries;
    bool is_of_run; /* its title is that of such a summary */

    bool is_of_nodes;     /* it tells of a failure of nodes, and of their jobs */
    struct strings hosts; /* of those jobs */
    bool has_more_hosts;

    unsigned history_kinds; /* of the command that lists what is only counted; 0 without one */
    int64_t history_since;

    const char *unreadable; /* words that the reader does not know, or NULL */
    struct strings memory;
};

struct reading reading_of(const struct letter *letter);
void reading_free(struct reading *reading);
