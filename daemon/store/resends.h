/* resends.h - accepted messages that their service wants to hear again, for as long as they hold.
 */
#pragma once

#include "daemon/store/outbox.h"

struct resend {
    struct label message;
    int64_t first_event;
    int64_t last_event;
    int64_t sent_at; /* when it was accepted: Unix time, */
    int64_t sent_ms; /* and the queue clock, as is the next */
    int64_t due_ms;
};

/* Call it while the message is still in the outbox. */
void resends_add(struct store *store, const struct outbox_message *message, int64_t now,
                 int64_t now_ms, int64_t due_ms);
/* The one that is due first. Returns false if there is none. */
bool resends_first(struct store *store, const char *destination, struct resend *resend);
struct event_list resends_events(struct store *store, const char *destination,
                                 const struct resend *resend);
/* A `due_ms` of UNKNOWN removes it. */
void resends_move(struct store *store, const char *destination, const struct resend *resend,
                  int64_t due_ms);
void resends_forget(struct store *store, const char *destination);
