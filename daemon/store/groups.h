/* groups.h - the groups that deliveries wait in. Every delivery is in exactly one group, and a
 * message is made of whole groups. */
#pragma once

#include "common/base/string_list.h"
#include "daemon/store/store.h"

/* These numbers are stored. deliver/placing.c chooses the kind. */
enum group_kind {
    GROUP_KIND_ALONE,    /* one event that gets a message of its own */
    GROUP_KIND_BUNDLE,   /* all of a program's events, or all of an owner's that were passed on */
    GROUP_KIND_OWNER,    /* one alert within an owner's burst, or the digest of those beyond it */
    GROUP_KIND_NODES,    /* what a change of some nodes brings within a few seconds */
    GROUP_KIND_ARRAY,    /* the tasks that an array's next summary will name */
    GROUP_KIND_HELD,     /* deliveries that will be placed again */
    GROUP_KIND_WORKFLOW, /* the failures that will go with the next summary of a workflow's run */
};

/* Why a group is due later than its kind would have it. Delayed groups share a message.
 * These numbers are stored. */
enum group_delay {
    DELAY_NONE,
    DELAY_QUIET_HOURS,
    DELAY_RETRY, /* it has been in a message, or its owner's address was refused */
};

enum {
    /* Quiet hours end on the wall clock, so their groups' times differ by less than this. */
    DELAY_SLACK_MS = 2000
};

/* Times are on the queue clock. Text that is not known is NULL, and a number UNKNOWN. */
struct delivery_group {
    int64_t id; /* UNKNOWN until it is saved */
    int64_t kind;
    const char *destination;
    const char *route; /* whose quiet hours it keeps; "" for none */
    const char *key;   /* unique with the three above, so only the latest group keeps it */
    const char *owner; /* of all its events; "" if they have none, or several */
    int64_t is_open;   /* 1 while its kind has work to do before it can be sent */
    int64_t rank;      /* low ranks go first */
    int64_t ready_ms;  /* when its kind would send it, or close it */
    int64_t due_ms;    /* the same after `delay`; UNKNOWN while it has nothing to do */
    int64_t delay;
    int64_t message;

    /* For an owner: the window of the burst. For nodes, only last_ms: when one last failed. */
    int64_t window_ends_ms;
    int64_t last_ms;
    union { /* one column */
        int64_t count;
        int64_t copying; /* for a held group: the message that is still being passed on to it */
        int64_t known_change; /* for a workflow: its count of changes at the last summary */
    };

    /* For an array or a workflow. */
    int64_t kinds_seen;      /* the kinds of its events on this route, and of an earlier warning */
    int64_t earliest_ms;     /* a summary must not overtake the first failure */
    union {                  /* one column */
        int64_t hastened_ms; /* replaces ready_ms once no task is seen to wait or run */
        int64_t news_ms;     /* for a workflow: since when it may have had something to tell */
    };
    const char *mention; /* the login that its summary mentions */
    int64_t summary;     /* the event that names its tasks */
};

struct group_list {
    struct delivery_group *items; /* the caller frees the array */
    size_t count;
};

/* A closed, empty group that is not saved. */
struct delivery_group groups_blank(enum group_kind kind, const char *destination);

/* The text of each group that is read goes into `texts`. */

/* Replaces `group` by the latest that has its kind, destination, route and key, if there is one. */
void groups_find_latest(struct store *store, struct delivery_group *group, struct strings *texts);
struct delivery_group groups_load(struct store *store, int64_t id, struct strings *texts);
/* The open groups of that kind and key, in order of destination. */
struct group_list groups_open(struct store *store, enum group_kind kind, const char *key,
                              struct strings *texts);
/* The open group that is due first. Returns false if there is none. */
bool groups_first_open(struct store *store, struct delivery_group *group, struct strings *texts);
/* Those that wait for the end of quiet hours. */
struct group_list groups_in_quiet_hours(struct store *store, int64_t now_ms, struct strings *texts);

/* A new group gets its id, and takes the key from the group that had it. */
void groups_save(struct store *store, struct delivery_group *group);
/* Call it when deliveries have left the group. If none is left, it is no longer due. */
void groups_note_leaving(struct store *store, int64_t id);
/* Moves all the deliveries of `id` into `into`. */
void groups_merge(struct store *store, int64_t id, int64_t into);
/* Puts some of the events that the group shows into a message, or with UNKNOWN into none. A group
 * that shows other events too is divided. */
void groups_move_events(struct store *store, int64_t id, const struct numbers *events,
                        int64_t message);

/* Has each delivery that is owed to the destination, or was given up, placed again. Call it when
 * none of them is in a message that is owed. */
void groups_hold_all(struct store *store, const char *destination);
/* Makes the groups that wait for a refused address due now. */
void groups_end_retry_delays(struct store *store, const char *destination, int64_t now_ms);

/* The destinations that have a group that is in no message. */
struct strings groups_destinations(struct store *store);

/* The messages that the due groups would make, counted up to a limit. */
struct due_groups {
    int64_t messages;
    int64_t first;  /* the most urgent group */
    bool all_alone; /* each of those counted is of GROUP_KIND_ALONE */
};
struct due_groups groups_due(struct store *store, const char *destination, int64_t now_ms,
                             int64_t limit);
/* When the first closed group is due, which may be any time up to `now_ms` if one is due already;
 * UNKNOWN if there is none. */
int64_t groups_next_due(struct store *store, const char *destination, int64_t now_ms);

/* Which due groups make a message. */
struct group_choice {
    int64_t only;      /* just this group; or UNKNOWN, and then: */
    int64_t kinds;     /* a bit for each kind that it takes */
    bool only_delayed; /* not those of DELAY_NONE */
    const char *owner; /* NULL for anyone's */
};
/* Puts them into the message, until that shows `max_events`. */
void groups_put_in_message(struct store *store, const char *destination,
                           const struct group_choice *choice, int64_t now_ms, int64_t message,
                           int64_t max_events);
