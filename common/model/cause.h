/* cause.h - why a job ended, or why it cannot start, in words. Only what the captures show. */
#pragma once

#include "common/model/event.h"
#include "common/model/event_kind.h"
#include "common/model/snapshot.h"

struct cause {
    const char *id;        /* stable, such as "time_limit"; NULL if no cause is known */
    struct label name;     /* stands alone, in counts: "exit 1" */
    char phrase[400];      /* follows the job's name: "exited with code 1 after 37s" */
    char advice[400];      /* the next step; empty if there is nothing true to add */
    struct label outlook;  /* follows the advice: "Snakemake may retry it.", or "" */
    bool from_log;         /* the job's log gives the cause, and not Slurm */
    bool advice_has_facts; /* or may have, so the job's owner chose some of its text */
    bool no_log;           /* the job wrote no output, so its path leads nowhere */
    bool files_unopened;   /* its paths may be what went wrong */
    bool about_memory;     /* the job's use of memory is worth stating */
    bool names_step;       /* the phrase says how a step ended */
};

/* The event must have a job. The result borrows from it. */
struct cause cause_of(const struct event *event);

/* True if a waiting job's reason will not clear by itself. A deliberate hold is not one. */
bool cause_is_stuck(const struct snapshot *snapshot);
/* True if a job waits on a limit for each user. It is stuck only once its sample shows a stall. */
bool cause_is_user_limit(const struct snapshot *snapshot);
/* True if a waiting job is stuck, or held. */
bool cause_will_last(const struct snapshot *snapshot);
