/* messages.h - the messages that groups of deliveries are sent in, and what became of each. */
#pragma once

#include "common/base/units.h"
#include "common/model/event.h"
#include "daemon/store/groups.h"

/* These numbers are stored. */
enum message_state {
    /* Its deliveries are still owed. */
    MESSAGE_TRYING,    /* a destination has at most one such, and it may have been posted */
    MESSAGE_SPLIT,     /* a part of a refused message; see deliver/refusals.h */
    MESSAGE_SET_ASIDE, /* one event, refused alone and plain */
    MESSAGE_DEFERRED,  /* the service has put its owner off until due_ms */
    /* They are not. */
    MESSAGE_TO_RESEND, /* sent, to a service that wants to hear it again at due_ms */
    MESSAGE_SENT,
    MESSAGE_GIVEN_UP,
    MESSAGE_PASSED_ON, /* to a fallback destination */
    MESSAGE_DROPPED,

    MESSAGE_FIRST_ENDED = MESSAGE_TO_RESEND,
};

/* The fates of a delivery, as `explain` and the metrics name them. */
#define FATE_QUEUED "queued"
#define FATE_HELD "held"     /* for a few seconds, to see whether another event explains it */
#define FATE_FOLDED "folded" /* the words for another event name it, or will */
#define FATE_SENT "sent"
#define FATE_GIVEN_UP "given_up"
#define FATE_PASSED_ON "passed_on"
#define FATE_DROPPED "dropped"

/* The fate of what a message in that state shows. UNKNOWN stands for no message yet. */
const char *message_fate(int64_t state);

/* Times are on the queue clock. */
struct stored_message {
    int64_t id;
    const char *destination;
    char name[40]; /* "msg_" and a hash of its events: what the service knows it by */
    int64_t state;
    int64_t size;    /* how many events it shows */
    int64_t owed_ms; /* when the last of them became due */
    int64_t attempts;
    int64_t answered_at; /* Unix time */
    int64_t is_storm;    /* 1 if it only counts some of its events */

    int64_t splits;
    int64_t plain;         /* 1 if the service refused its rich form */
    int64_t refused_by;    /* the number of the last answer that refused its events, or UNKNOWN */
    int64_t was_set_aside; /* 1 if it is set aside, or is being tried after that */

    int64_t due_ms;   /* see enum message_state */
    int64_t since_ms; /* when it was accepted; or first deferred since the last start or reload */
};

/* A new message with no groups yet. Its state is MESSAGE_TRYING, until the caller gives it another.
 */
struct stored_message messages_create(struct store *store, const char *destination);
/* Works out its size and name. Call it when its groups or their deliveries have changed. */
void messages_measure(struct store *store, struct stored_message *message);
/* Changes nothing if it has ended meanwhile, as by `queue drop`. */
void messages_save(struct store *store, const struct stored_message *message);
/* Sets the text of its last answer. */
void messages_note_answer(struct store *store, const struct stored_message *message,
                          const char *answer, int64_t now);
/* Gives it a state that is not owed, and counts its deliveries under that fate. Returns how many
 * they are. */
int64_t messages_end(struct store *store, struct stored_message *message, enum message_state state);
enum message_state messages_state(struct store *store, int64_t id);

/* Returns false if there is no such message. It borrows `destination`, which must be its own. */
bool messages_load(struct store *store, int64_t id, const char *destination,
                   struct stored_message *message);
/* The destination's next message in that state: the newest part, the one that has been set aside
 * for the longest, or else the one that is due first. Returns false if there is none. */
bool messages_next(struct store *store, const char *destination, enum message_state state,
                   struct stored_message *message);

/* The events that it shows, in the order that they were raised. */
struct event_list messages_events(struct store *store, const struct stored_message *message);
/* The owner of its first group, or "". The caller frees it. */
char *messages_owner(struct store *store, const struct stored_message *message);
/* The logins that it is to mention. */
struct strings messages_mentions(struct store *store, const struct stored_message *message);
/* For a storm's message: notes which of its events it names. */
void messages_note_named(struct store *store, const struct stored_message *message,
                         const struct event_list *events);

/* Moves some of the events that it shows, with all that they name, into another message. With
 * UNKNOWN they are in none, and stay owed. */
void messages_move_events(struct store *store, const struct stored_message *message,
                          struct event *const *events, size_t count, int64_t to_message);
/* Deletes it. Its groups stay owed, and are due again at `due_ms`. */
void messages_dissolve(struct store *store, const struct stored_message *message, int64_t due_ms);
/* The same for each message that the destination is owed. Their groups keep their place. */
void messages_dissolve_all(struct store *store, const char *destination);

/* Makes the owner's other deferred messages wait as long as this one, or this one as long as they.
 */
void messages_defer_together(struct store *store, const struct stored_message *message);
/* True if the messages of more than one owner are deferred. */
bool messages_defer_several(struct store *store, const char *destination);
/* How many owners, up to `limit`, have had a message refused and passed on after that Unix time. */
int64_t messages_count_refused_owners(struct store *store, const char *destination, int64_t after,
                                      int64_t limit);
/* Makes all that are deferred due at once. */
void messages_reset_deferrals(struct store *store, const char *destination);
/* Sets when a sent message is resent next. With UNKNOWN it is resent no more. */
void messages_move_resend(struct store *store, const struct stored_message *message,
                          int64_t due_ms);

/* Which of a destination's deliveries to end unsent, and how. */
struct abandonment {
    enum message_state state;
    const char *why;   /* goes before the last answer */
    int64_t now;       /* Unix time */
    int64_t before_ms; /* only those that were due before this */
    bool only_tried;
};
/* Returns how many deliveries it ended. */
int64_t messages_abandon(struct store *store, const char *destination,
                         const struct abandonment *how);
/* Makes what was given up from `since` on, which is Unix time, owed again. Returns how many. */
int64_t messages_retry(struct store *store, const char *destination, int64_t since, int64_t now_ms);
/* How many deliveries messages_retry would find since then. */
int64_t messages_count_given_up(struct store *store, const char *destination, int64_t since);
