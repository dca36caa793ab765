/* fault.h - a fault of our own is told once when it begins, and once when it is over.
 * `cluster` is the watch's, or NULL for a destination. */
#pragma once

#include "common/model/event.h"
#include "daemon/deliver/current_cycle.h"

/* Raises `kind` and logs it, unless the fault is open already. One that a mute kept from everyone
 * is raised again by the first call after that mute. */
void fault_begin(struct cycle *cycle, enum event_kind kind, const char *cluster,
                 const char *subject, struct event_text text);

/* Opens the fault of an event that the caller tells by itself. */
void fault_record(struct cycle *cycle, const struct event *event, int64_t started_ms);

/* Raises `recovered` if such a fault is open. `summary` says what is well again. */
void fault_end(struct cycle *cycle, enum event_kind kind, const char *cluster, const char *subject,
               const char *summary);

/* The event with which such a fault would begin now. It borrows its text. */
struct event fault_event(const struct cycle *cycle, enum event_kind kind, const char *cluster,
                         const char *subject, struct event_text text);
