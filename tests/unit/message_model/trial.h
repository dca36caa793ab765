/* trial.h - the judge's notes. judge_letters.c checks that all that a message says is true, and
 * notes whom it names. judge.c then checks that each event was named where it should be. */
#pragma once

#include "unit/message_model/audience.h"
#include "unit/message_model/reading.h"
#include "unit/message_model/rig.h"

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
    WAY_TASK,    /* in an array's summary */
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

/* Checks the claims of one letter, and notes its namings. */
void judge_letter(struct trial *trial, struct exhibit *exhibit);
/* Checks what it says of owners, once the events that it only counts are known too. */
void judge_owners(struct trial *trial, const struct exhibit *exhibit);

/* A letter about the daemon's own health names no job, and judge_health checks them all. */
bool is_of_health(const struct letter *letter);
void judge_health(struct trial *trial);
