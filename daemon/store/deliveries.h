/* deliveries.h - what became of each delivery, for `explain`, `queue` and `status`. */
#pragma once

#include "daemon/store/events.h"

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
void deliveries_find(struct store *store, int64_t sequence, const char *destination,
                     stored_delivery_f *visit, void *context);
/* What waits for the destination, oldest first. */
void deliveries_queued(struct store *store, const char *destination, stored_delivery_f *visit,
                       void *context);
/* When the first of that was observed; UNKNOWN if nothing waits. */
int64_t deliveries_oldest_queued(struct store *store, const char *destination);
/* How many `queue retry` would queue again. */
int64_t deliveries_count_given_up(struct store *store, const char *destination);
