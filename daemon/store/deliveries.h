/* deliveries.h - each event that is owed to a destination, or once was. A delivery has no fate of
 * its own: it shares that of its group's message. */
#pragma once

#include "common/model/event.h"
#include "daemon/store/groups.h"
#include "daemon/store/messages.h"

/* How a message names the delivery's event. These numbers are stored. */
enum delivery_role {
    ROLE_SHOWN,   /* it shows the event itself */
    ROLE_TASK,    /* the summary of its group lists the task */
    ROLE_IMPLIED, /* the words for another event, `told_by`, cover it */
    ROLE_OFFERED, /* a requeue that no route asks for; it is shown only if a node explains it */
};

struct delivery {
    int64_t event;
    const char *destination;
    const char *route;
    const char *mention;   /* the login to mention, or NULL */
    const char *passed_on; /* why it comes to a fallback, or NULL */
    int64_t added_ms;      /* on the queue clock */
    int64_t group_id;      /* UNKNOWN until it is saved */
    int64_t role;
    int64_t told_by; /* UNKNOWN unless it is implied, or is a task that was passed on */
};

/* Saves the delivery into that group. If it was in another, those that it implies move with it. */
void deliveries_save(struct store *store, struct delivery *delivery, int64_t group_id);
/* Moves the shown delivery of an event, with those that it implies. */
void deliveries_move(struct store *store, int64_t event, int64_t from_group, int64_t to_group);
void deliveries_remove(struct store *store, const struct delivery *delivery);

/* These two return false if there is none. Its text goes into `texts`. */
bool deliveries_find(struct store *store, int64_t event, const char *destination,
                     struct delivery *delivery, struct strings *texts);
/* The one that has waited longest in the group. Tasks come before their summary. */
bool deliveries_first_in(struct store *store, int64_t group_id, struct delivery *delivery,
                         struct strings *texts);

/* The oldest events that the group shows. */
struct numbers deliveries_shown_in(struct store *store, int64_t group_id, int64_t limit);
/* The group's events of one kind. */
struct numbers deliveries_of_kind_in(struct store *store, int64_t group_id, enum event_kind kind);
/* Moves the tasks that were raised after `event` to another group. */
void deliveries_move_tasks_after(struct store *store, int64_t event, int64_t from_group,
                                 int64_t to_group);

/* Copies the deliveries of the message that a fallback's held group is `copying`, but for those
 * that the fallback has. Thousands take several calls: after the last, `copying` is UNKNOWN. */
void deliveries_pass_on(struct store *store, struct delivery_group *group, const char *why);

/* What became of a delivery, for `explain` and `queue`. */
struct delivery_report {
    const char *destination;
    const char *route;
    const char *fate;    /* one of FATE_* */
    const char *message; /* its name, once it is in a message */
    const char *answer;  /* the last, or NULL */
    int64_t answered_at;
    int64_t attempts;
    int64_t shared_with;  /* other events that its message shows */
    bool is_grouped;      /* it waits, or waited, for others */
    bool awaits_workflow; /* for the next summary of its run */
    int64_t delay;        /* of its group */
    bool is_counted;      /* its message is a storm's, and counts it without naming it */
    int64_t told_by;      /* the event whose words name it; UNKNOWN if there is none yet */
};
typedef void delivery_report_f(void *context, const struct delivery_report *report);

/* The event's deliveries to every destination, or with `destination` to that one. A callback of
 * the first form may use the second. */
void deliveries_report(struct store *store, int64_t event, const char *destination,
                       delivery_report_f *visit, void *context);
/* The events that are owed to the destination, oldest first. */
struct numbers deliveries_owed(struct store *store, const char *destination);
int64_t deliveries_count_owed(struct store *store, const char *destination);

struct queue_size {
    int64_t queued;       /* deliveries whose fate is FATE_QUEUED */
    int64_t due;          /* of those, the ones that wait only for the destination */
    int64_t due_since_ms; /* of the first of these; UNKNOWN if there is none */
};
struct queue_size deliveries_queue_size(struct store *store, const char *destination,
                                        int64_t now_ms);
