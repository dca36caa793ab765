/* trial.h - the judge's notes. judge_letters.c checks that all that a message says is true, and
 * notes whom it names. judge.c then checks that each event was named where it should be. */
#pragma once

#include "unit/message_model/audience.h"
#include "unit/message_model/reading.h"
#include "unit/message_model/rig.h"

enum {
    LONGEST_WINDOW = 10 * MINUTE,
    SLACK = 5 * MINUTE, /* for a service's pace, and for events that wait for one another */
};

/* A letter that was accepted. */
struct exhibit {
    const struct letter *letter;
    size_t number; /* among all letters */
    struct reading reading;
    int events_of_owner[OWNER_COUNT]; /* that it shows or counts */
    unsigned may_mention;             /* a set of owners */
};

/* How a letter names an event. A new kind of group that has words of its own adds a way. */
enum way {
    WAY_SHOWN,   /* as an event of its own, or in a list of such */
    WAY_COUNTED, /* in a storm's count, with the command that lists it */
    WAY_TASK,    /* in the summary of an array or a run */
    WAY_BLOCKED, /* under the failure that it waited for */
    WAY_IMPLIED, /* by the words for another event */
};

struct naming {
    enum way way;
    struct exhibit *exhibit;
    struct naming *next; /* a later one */
};

/* One event at one destination. */
struct account {
    struct debt debt;
    const json_t *delivery; /* as `explain` shows it, or NULL */
    struct naming *namings;
};

struct trial {
    const struct story *story;
    const struct outcome *outcome;
    struct account (*accounts)[PLACE_COUNT]; /* for each fact */
    struct exhibit *exhibits;
    size_t exhibit_count;
    struct strings complaints;
    struct strings memory;
};

#define complain(trial, ...) strings_take(&(trial)->complaints, xasprintf(__VA_ARGS__))

static inline struct account *account_of(const struct trial *trial, const struct fact *fact,
                                         int place)
{
    return &trial->accounts[fact->index][place];
}

/* The first naming in that way, or NULL. */
const struct naming *find_naming(const struct account *account, enum way way);
void note_naming(struct trial *trial, const struct fact *fact, enum way way,
                 struct exhibit *exhibit);
/* True if `explain` gives the delivery that fate. */
bool has_fate(const struct account *account, const char *fate);

bool listing_fits(const struct listing *listing, const struct fact *fact);
/* The task's last start, outcome or requeue by that time; NULL until its first start. */
const struct fact *task_state_at(const struct subject *task, int64_t at);

/* Checks the claims of one letter, and notes its namings. */
void judge_letter(struct trial *trial, struct exhibit *exhibit);
/* Checks what it says of owners, once the events that it only counts are known too. */
void judge_owners(struct trial *trial, const struct exhibit *exhibit);

/* Checks what a summary says of doom. Its counts were true at `true_at`. */
void judge_doom_claim(struct trial *trial, const struct exhibit *exhibit,
                      const struct summary *summary, int64_t true_at);
/* Checks that each array's warning came in time, and once. Call it after the letters are read. */
void judge_doom_warnings(struct trial *trial);
/* True for a task's failure in an array that has looked doomed, which may wait for a day. */
bool may_follow_warning(const struct trial *trial, const struct fact *fact);

/* Checks one summary of a workflow's run, and notes its namings. */
void judge_run_summary(struct trial *trial, struct exhibit *exhibit, struct run_summary *summary);
/* Checks that each run's summaries came when there was news, and only then. Call it after the
 * letters are read. */
void judge_runs(struct trial *trial);
/* How long the fact may wait for the summary of its run; 0 if it is not to wait for one. */
int64_t longest_wait_for_run(const struct trial *trial, const struct fact *fact, int place);
/* When news of `from` must have gone by that route, if it may wait for `seconds`. */
int64_t deadline_after(const struct drawn_route *route, int64_t from, int64_t seconds);

/* A letter about the daemon's own health names no job, and judge_health checks them all. */
bool is_of_health(const struct letter *letter);
void judge_health(struct trial *trial);
