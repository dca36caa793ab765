/* cause.h - why a job ended, or why it cannot start, in words. Only what the snapshot shows. */
#pragma once

#include "model/event_kind.h"
#include "model/snapshot.h"

struct cause {
    struct label phrase;  /* follows the job's name: "exited with code 1" */
    struct label name;    /* stands alone, in counts: "exit 1" */
    const char *advice;   /* a sentence or two; NULL if there is nothing true to add */
    bool untimed;         /* "after 37s" must not follow the phrase */
    bool no_log;          /* the job wrote no output, so its path leads nowhere */
    bool output_unopened; /* and that path is what went wrong */
    bool about_memory;    /* the job's memory limit is worth stating */
};

/* `kind` must be about a job. */
struct cause cause_of(enum event_kind kind, const struct snapshot *snapshot);

/* True if a pending job's reason will not clear by itself. A deliberate hold is not one. */
bool cause_is_stuck(const struct snapshot *snapshot);
