/* refusals.h - finds out whether a refusal is the message's fault or the destination's.
 *
 * The answer does not tell: a deleted webhook or a changed key gets the same 400 as a bad event. So
 * a refused message is split and made plain, until one event is left. That is set aside, and all
 * others go first. It is at fault only if the destination then accepts another message, and
 * straight afterwards refuses it again. If it is accepted instead, no refusal was the messages'
 * fault, and all that was split or set aside is grouped afresh. */
#pragma once

#include "daemon/deliver/current_cycle.h"
#include "daemon/destination/type.h"
#include "daemon/store/deliveries.h"
#include "daemon/store/destinations.h"

/* True if the answer is a refusal, or has come so often that it counts as one. Counts it if not. */
bool refusals_include(struct destination_state *state, const struct stored_message *message,
                      const struct answer *answer);

/* Notes a refusal, which state->answers and state->failures count already. Returns true if the
 * message's event is at fault, and is left for the caller to give up. */
bool refusals_apply(struct cycle *cycle, const struct destination_settings *destination,
                    struct destination_state *state, struct stored_message *message,
                    const struct answer *answer);
/* Call for any other answer. */
void refusals_end(struct destination_state *state);
/* True if the destination has refused everything for long enough to count as blocked. */
bool refusals_block(const struct destination_state *state, int64_t now_ms);

/* The refused message to try next, and when; INT64_MAX if there is none. */
int64_t refusals_next(struct cycle *cycle, const struct destination_settings *destination,
                      const struct destination_state *state, struct stored_message *message);
/* True if that message, though it is due, should let a new one go first. */
bool refusals_give_way(const struct destination_state *state, const struct stored_message *message);
