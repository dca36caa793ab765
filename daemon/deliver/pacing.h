/* pacing.h - when a destination may be posted to, and how much should go in one message. Pure.
 * All times are on the queue clock. */
#pragma once

#include "daemon/deliver/current_cycle.h"
#include "daemon/destination/type.h"
#include "daemon/store/destinations.h"
#include "daemon/store/outbox.h"

/* Counts one more event in the owner's window, opening a new one if the last has ended. */
void pacing_count_in_window(struct window *window, const struct route_settings *route,
                            int64_t now_ms);

/* The first moment that the pace and Retry-After allow. */
int64_t pacing_earliest(const struct destination_state *state, const struct pace *pace);

/* How many messages the pace will clear soon, counting one now. More than that must merge. */
int64_t pacing_capacity(const struct destination_state *state, const struct pace *pace,
                        int64_t now_ms);

/* A post counts from the moment it may leave, so that a crash cannot hide it. */
void pacing_note_post(struct destination_state *state, const struct pace *pace, int64_t now_ms);
void pacing_note_answer(struct destination_state *state, const struct pace *pace,
                        const struct answer *answer, int64_t now_ms);

/* The nearest wait that retry_min, retry_max and give_up_after allow. */
int64_t pacing_within_limits(const struct destination_settings *destination, int64_t wait_ms);
/* The wait after `failures` in a row. `chance` is from 0 to 1, and spreads it. */
int64_t pacing_backoff(const struct destination_settings *destination, int64_t failures,
                       double chance);
/* The wait between probes of a blocked destination. */
int64_t pacing_probe_interval(const struct destination_settings *destination);

/* Holds a route's deliveries through its quiet hours, for one digest at their end. */

/* As outbox_add, but one that would be due in its route's quiet hours is due when they end. */
bool quiet_add(struct cycle *cycle, struct delivery delivery);
/* Works out again when those are due. Call it after a start, a reload or a step of the clock. */
void quiet_reschedule(struct cycle *cycle);
