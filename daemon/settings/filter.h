/* filter.h - the keys with which routes, mutes, links and advice choose events. Pure.
 * The settings file, the flags of `mute`, routing, reports, `me` and `check` all follow the one
 * table in filter.c. */
#pragma once

#include "common/base/buffer.h"
#include "common/model/event.h"
#include "common/model/hostlist.h"
#include "daemon/settings/table.h"

/* What a key asks about. Each level is tested together with those before it. */
enum filter_level {
    FILTER_PERSON,  /* who the owner is; `me` needs no job to test it */
    FILTER_OWNER,   /* whose job it is */
    FILTER_JOB,     /* which job it is, however it ends; reports go by this */
    FILTER_OUTCOME, /* what happened to the job */
};

/* One key, and the value that a filter gives it. */
struct filter_condition {
    const struct filter_key *key;
    struct strings globs;     /* of a key that takes a list */
    struct node_filter hosts; /* made of `globs`, for a key that takes hosts */
    int64_t duration_ms;
    enum condition_choice {
        CHOICE_ANY,
        CHOICE_YES,
        CHOICE_NO,
    } choice;
};

struct filter_key {
    struct setting setting; /* its name, and how its value is read into a struct filter_condition */
    enum filter_level level;
    /* What precedes its globs in a report's heading and in `me`. A list of FILTER_OUTCOME may
     * have NULL, and `me` then leaves it out. */
    const char *label;
    bool (*passes)(const struct filter_condition *condition, const struct event *event);
    size_t field; /* the offset in struct snapshot, for a key that compares one field */
    /* Why no job can match the glob, or NULL. A key that takes any text needs no such function. */
    const char *(*doubt)(const char *glob);
    /* For a key that takes no list: what stands for the label and globs, and its line in `check`.
     */
    const char *(*phrase)(const struct filter_condition *condition);
    struct label (*sentence)(const struct filter_condition *condition);
    const char *former_name; /* is refused, with this key as the suggestion */
    bool hidden_by_minimal;
    bool picks_owners; /* a route that has it is not for every owner */
};

extern const struct filter_key filter_keys[];
extern const size_t filter_key_count;
/* For the default routes alone: an end that the job's owner is known to have caused. */
extern const struct filter_key filter_key_owners_doing;

/* Ignores case. NULL if there is none. */
const struct filter_key *filter_key_find(const char *name);
/* The flag of `mute` for the key, without its dashes: "exit-code" for exit_code. */
struct label filter_key_flag(const struct filter_key *key);

/* An event must be of one of the kinds, and pass every condition. */
struct filter {
    int64_t events;                      /* a set of kinds */
    struct filter_condition *conditions; /* in the table's order */
    size_t count;
};

/* Takes over the condition's globs. One that has no value, or its key's default, is left out. */
void filter_add(struct filter *filter, struct filter_condition condition);
/* The same, for a key's name and a comma-separated list, which may be NULL and is not checked. */
void filter_add_globs(struct filter *filter, const char *name, const char *globs);
void filter_free(struct filter *filter);
/* The condition for the key of that name, or NULL. */
struct filter_condition *filter_find(const struct filter *filter, const char *name);

/* The name of the first key that excludes the event, or NULL if it passes. A health event need
 * only be of one of the filter's kinds, and an incident passes if any of its failures would. */
const char *filter_excluding_key(const struct filter *filter, const struct event *event);
/* For a mute: true if the event passes, and so would each of an incident's failures. */
bool filter_takes_all_of(const struct filter *filter, const struct event *event);
/* True if the event, whatever its kind, passes the conditions up to that level. */
bool filter_passes(const struct filter *filter, enum filter_level level, const struct event *event);

/* True if it has a condition of FILTER_JOB or an earlier level. */
bool filter_picks_jobs(const struct filter *filter);
/* True if it has no condition beyond FILTER_OWNER, so it takes all of an owner's jobs or none. */
bool filter_is_only_of_owners(const struct filter *filter);
bool filter_picks_owners(const struct filter *filter);
/* True if one of its globs names the Unix group; with NULL, if it has a condition on groups. */
bool filter_names_group(const struct filter *filter, const char *group);

/* Appends the conditions of the levels from `first` to `last`, such as "account physics and QOS
 * high". */
void filter_describe(const struct filter *filter, enum filter_level first, enum filter_level last,
                     bool minimal, struct buffer *out);
