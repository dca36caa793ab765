/* cause.h - why a job ended, or why it cannot start, in words. Only what the captures show. */
#pragma once

#include "common/model/event.h"
#include "common/model/event_kind.h"
#include "common/model/snapshot.h"

struct cause {
    const char *id;      /* stable, such as "time_limit"; NULL if no cause is known */
    struct label name;   /* stands alone, in counts: "exit 1" */
    char phrase[280];    /* follows the job's name: "exited with code 1 after 37s" */
    char advice[400];    /* the next step; empty if there is nothing true to add */
    bool from_log;       /* or else from what Slurm shows */
    bool no_log;         /* the job wrote no output, so its path leads nowhere */
    bool files_unopened; /* and its paths may be what went wrong */
    bool about_memory;   /* so its use of memory is worth stating */
    bool names_step;     /* the phrase says how a step ended */
};

/* The event must have a job. The result borrows from it. */
struct cause cause_of(const struct event *event);

/* True if a waiting job's reason will not clear by itself. A deliberate hold is not one. */
bool cause_is_stuck(const struct snapshot *snapshot);
/* True if it is stuck, or held. */
bool cause_will_last(const struct snapshot *snapshot);
