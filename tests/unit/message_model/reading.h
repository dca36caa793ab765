/* reading.h - what a person learns from the text of one message. It knows the messages' words, and
 * nothing of the story. A new kind of line needs a row in line_types, in reading.c. */
#pragma once

#include "unit/message_model/services.h"

/* "These had an event of one of these kinds." */
struct listing {
    unsigned kinds;
    int exit_code;          /* or UNKNOWN */
    int count;              /* that the text states, or UNKNOWN */
    int unnamed;            /* "and 12 more" */
    struct strings labels;  /* with every range expanded */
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
    struct listing *listings;
    struct summary *next;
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
