/* event_kind.h - the kinds of event, from event_kinds.def, sets of them, and the thresholds of
 * the warnings. */
#pragma once

#include "common/base/buffer.h"
#include "common/base/error.h"
#include "common/base/span.h"
#include "common/base/units.h"

enum event_kind {
#define KIND(id, number, ...) id = (number),
#include "common/model/event_kinds.def"
#undef KIND
    EVENT_KIND_COUNT
};

enum tone {
    TONE_GOOD,
    TONE_NEUTRAL,
    TONE_WARNING,
    TONE_BAD,
};

/* What a list of events can name in one word. */
enum event_group {
    GROUP_UNROUTED, /* no list can name the kind */
    GROUP_FAILURES,
    GROUP_PROGRESS,
    GROUP_WARNINGS,
    GROUP_HEALTH,
    GROUP_NODES,
};

enum event_about {
    ABOUT_END, /* of a job's run */
    ABOUT_JOB,
    ABOUT_ARRAY,    /* as a whole; see array.h */
    ABOUT_WORKFLOW, /* one run of one; the event has no job, but has an owner */
    ABOUT_NODE,     /* which is the event's subject */
    ABOUT_CLUSTER,
    ABOUT_DAEMON,
};

struct event_kind_row {
    const char *name;    /* "out_of_memory" */
    const char *heading; /* "OUT OF MEMORY" */
    enum tone tone;
    enum event_group group;
    enum event_about about;
    const char *mail_types;
    const char *phrase;
};

extern const struct event_kind_row event_kinds[EVENT_KIND_COUNT];

/* A set of kinds is an int64_t with one bit each. */
#define EVENT_BIT(kind) (INT64_C(1) << (kind))
#define EVENTS_FAILURES event_set_of_group(GROUP_FAILURES)
#define EVENTS_HEALTH event_set_of_group(GROUP_HEALTH)
#define EVENTS_ALL ((EVENT_BIT(EVENT_KIND_COUNT) - 1) & ~event_set_of_group(GROUP_UNROUTED))
#define EVENTS_NODES event_set_of_group(GROUP_NODES)
/* In a set that --mail-type asks for: each task of an array is told by itself. */
#define MAIL_ARRAY_TASKS EVENT_BIT(62)
/* Three kinds can be planned ends. A set takes those too if its list named the kind itself. Only a
 * set that holds the kind's whole group needs one of these bits to show that. */
#define NAMES_FAILED EVENT_BIT(59)
#define NAMES_TIMEOUT EVENT_BIT(60)
#define NAMES_REQUEUED EVENT_BIT(61)
#define EVENTS_NAMED (NAMES_FAILED | NAMES_TIMEOUT | NAMES_REQUEUED)
#define EVENTS_ENDS event_set_about(ABOUT_END)
/* Those that have an owner. */
#define EVENTS_OWNED                                                                               \
    (EVENTS_ALL & (EVENTS_ENDS | event_set_about(ABOUT_JOB) | event_set_about(ABOUT_ARRAY)))

bool event_kind_in(enum event_kind kind, int64_t set);
int64_t event_set_of_group(enum event_group group);
int64_t event_set_about(enum event_about about);
/* The bit of EVENTS_NAMED for the kind, or 0 for one that is never planned. */
int64_t event_naming_bit(enum event_kind kind);
/* True if the set takes the planned ends of that kind, as "timeout" does and "failures" does not.
 */
bool event_set_takes_planned(int64_t set, enum event_kind kind);
/* The kinds that one word of Slurm's --mail-type asks for. A word for just one kind names it. */
int64_t event_set_of_mail_type(struct span word);

/* A comma-separated list of events and groups, in any case. */
int event_set_parse(const char *list, int64_t *set, struct error *err);
/* Appends such a list: whole groups by name, then the kinds that are left or were named. */
void event_set_write(struct buffer *out, int64_t set);

/* When a warning is raised: the [warnings] section. */
struct thresholds {
    int64_t memory_percent;
    int64_t time_percent;
    int64_t vanished_after_ms;
    int64_t idle_after_ms;
    int64_t hung_after_ms;
    int64_t node_owners;
    int64_t node_runtime_ms;
    int64_t node_window_ms;
};
