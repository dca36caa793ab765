/* outbox.h - which events are owed to which destination, and what became of each.
 * A delivery is first loose, then part of a message, which keeps its id through every retry. */
#pragma once

#include "common/base/string_list.h"
#include "common/base/units.h"
#include "common/model/event.h"
#include "daemon/store/events.h"
#include "daemon/store/store.h"

/* Stored, and the outcomes in the metrics. */
#define FATE_QUEUED "queued"
#define FATE_SENT "sent"
#define FATE_GIVEN_UP "given_up"
#define FATE_DROPPED "dropped"
#define FATE_PASSED_ON "passed_on" /* to a fallback destination */
/* These two are in no metric. */
#define FATE_HELD "held"     /* for a few seconds, to see whether another event explains it */
#define FATE_FOLDED "folded" /* see folds.h */

#define TOPIC_QUIET_HOURS "quiet hours"

struct delivery {
    int64_t event;
    const char *destination;
    const char *route;
    const char *owner; /* "" for an event that has none */
    bool mention;
    int64_t rank; /* its place among its owner's events in the window: low ranks go first */
    bool grouped; /* it waits for the window's digest */
    int64_t due_ms;
    const char *topic; /* those that share one make a message, whoever owns them; may be NULL */
    const char *fate;  /* NULL for queued */
    int64_t fold;      /* if it is folded */
};

/* Returns false, and adds nothing, if the destination has had the event before. */
bool outbox_add(struct store *store, const struct delivery *delivery);

bool outbox_has_had(struct store *store, int64_t event, const char *destination);
/* When the destination's loose deliveries of quiet hours are due, if that is within two seconds of
 * `about_ms`; or else `about_ms`. */
int64_t outbox_quiet_due(struct store *store, const char *destination, int64_t about_ms);
/* The routes of those that are due after `now_ms`, and a new time for one route's. */
struct strings outbox_quiet_routes(struct store *store, const char *destination, int64_t now_ms);
void outbox_move_quiet(struct store *store, const char *destination, const char *route,
                       int64_t now_ms, int64_t due_ms);
/* When the first loose delivery is due; UNKNOWN if there is none. */
int64_t outbox_first_due(struct store *store, const char *destination);
int64_t outbox_length(struct store *store, const char *destination);

/* The messages that the loose, due deliveries would make, counted up to `limit`. `first` is the
 * delivery that leads the most urgent; UNKNOWN if there is none. */
struct waiting {
    int64_t messages;
    int64_t first;
    bool first_has_topic;
};
struct waiting outbox_waiting(struct store *store, const char *destination, int64_t now_ms,
                              int64_t limit);

/* Which of the loose, due deliveries make the next message. */
enum pick {
    PICK_ALL,
    PICK_OWNER, /* those of first's owner */
    PICK_GROUP, /* first alone, or its window's digest */
    PICK_TOPIC, /* those of first's topic */
};
/* Returns its id, or "" if no delivery is due. */
struct label outbox_make_message(struct store *store, const char *destination, enum pick pick,
                                 int64_t first, int64_t now_ms, size_t max_events);

struct outbox_message {
    const char *destination;
    struct label id;
    int64_t size;
    int64_t splits;
    bool plain;
    int64_t refused_by; /* the number of the last answer that refused its events, or UNKNOWN */
    bool set_aside;     /* that answer was to one event, alone and plain */
};

/* These three return false if there is no such message. */
/* The one that the destination's state says it is trying. */
bool outbox_current(struct store *store, const char *destination, struct outbox_message *message);
/* The newest of the parts that refused messages were split into. */
bool outbox_newest_part(struct store *store, const char *destination,
                        struct outbox_message *message);
/* The one that has been set aside for the longest. */
bool outbox_first_set_aside(struct store *store, const char *destination,
                            struct outbox_message *message);

/* The deferred message that is due first, and when; INT64_MAX if there is none. */
int64_t outbox_first_deferred(struct store *store, const char *destination,
                              struct outbox_message *message);

/* How long a message for one owner has been put off by the service. */
struct deferral {
    int64_t attempts;
    int64_t due_ms;   /* of its newest delivery */
    int64_t since_ms; /* UNKNOWN if it has not been, since the last start or reload */
};

struct deferral outbox_deferral(struct store *store, const struct outbox_message *message);
/* It and its owner's other deferred messages wait until the latest of their times. */
void outbox_defer(struct store *store, const struct outbox_message *message, int64_t until_ms,
                  int64_t now_ms);
/* True if the messages of more than one owner are deferred. */
bool outbox_defers_several(struct store *store, const char *destination);
void outbox_end_deferral(struct store *store, const struct outbox_message *message);
/* Makes all that are deferred due at once. */
void outbox_reset_deferrals(struct store *store, const char *destination);

/* In the order that they were raised. */
struct event_list outbox_events(struct store *store, const struct outbox_message *message);
/* The owners of its events; or only those to mention. */
struct strings outbox_owners(struct store *store, const struct outbox_message *message,
                             bool mentioned);

/* Sets its last answer, and counts `attempts` more. */
void outbox_note_answer(struct store *store, const struct outbox_message *message,
                        const char *answer, int64_t now, int64_t attempts);
/* Two parts with new ids take its place. `answer` is the number of the one that refused it. */
void outbox_split(struct store *store, const struct outbox_message *message, int64_t answer);
/* It is no longer plain, as the refusal may have had nothing to do with its form. */
void outbox_set_aside(struct store *store, const struct outbox_message *message, int64_t answer);
void outbox_make_plain(struct store *store, const struct outbox_message *message);
/* Queues its events for another destination too, as loose deliveries that say why. */
void outbox_forward(struct store *store, const struct outbox_message *message,
                    const char *destination, const char *why, int64_t now_ms);
void outbox_finish(struct store *store, const struct outbox_message *message, const char *fate);

/* Ends, with `fate`, every delivery that was due before `before_ms` and has had `attempts`; a
 * message only as a whole. `why` is put before its last answer. Returns how many. */
int64_t outbox_abandon(struct store *store, const char *destination, int64_t before_ms,
                       int64_t attempts, const char *fate, const char *why, int64_t now);
/* Queues again what was given up from `since` on, which is Unix time. Returns how many. */
int64_t outbox_requeue(struct store *store, const char *destination, int64_t since, int64_t now_ms);
/* Makes every message's deliveries loose again, and forgets their refusals. */
void outbox_dissolve(struct store *store, const char *destination);

/* What became of each delivery, for `explain`, `queue` and `status`. */

struct stored_delivery {
    const char *destination;
    const char *route;
    const char *fate;
    const char *answer; /* the last, or NULL */
    int64_t answered_at;
    int64_t attempts;
    int64_t shared_with; /* other events in its message */
    bool grouped;        /* it waits, or waited, for its window's digest */
    bool is_quiet;       /* or for the end of quiet hours */
    const char *message; /* its id, once it is in one */
    int64_t told_by;     /* if it is folded: the event whose message tells it, or UNKNOWN so far */
};
typedef void stored_delivery_f(void *context, const struct event *event,
                               const struct stored_delivery *delivery);
void deliveries_of_event(struct store *store, const struct stored_event *stored,
                         stored_delivery_f *visit, void *context);
/* The delivery of the event with that place in the sequence, if there is one. */
void outbox_find(struct store *store, int64_t sequence, const char *destination,
                 stored_delivery_f *visit, void *context);
/* What waits for the destination, oldest first. */
void deliveries_queued(struct store *store, const char *destination, stored_delivery_f *visit,
                       void *context);
/* When the first of that was observed; UNKNOWN if nothing waits. */
int64_t deliveries_oldest_queued(struct store *store, const char *destination);
/* How many `queue retry` would queue again. */
int64_t deliveries_count_given_up(struct store *store, const char *destination);
