/* pacing.h - when a destination may be posted to, and how much should go in one message. Pure.
 * All times are on the queue clock. */
#pragma once

#include "daemon/destination/type.h"
#include "daemon/store/destinations.h"

/* The first moment that the pace and Retry-After allow. */
int64_t pacing_earliest(const struct destination_state *state, const struct pace *pace);

/* How many messages the pace will clear soon, counting one now. More than that must merge. */
int64_t pacing_capacity(const struct destination_state *state, const struct pace *pace,
                        int64_t now_ms);

/* A post counts from the moment it may leave, so that a crash cannot hide it. */
void pacing_note_post(struct destination_state *state, const struct pace *pace, int64_t now_ms);
void pacing_note_answer(struct destination_state *state, const struct pace *pace,
                        const struct answer *answer, int64_t now_ms);

/* Holds the destination for the next wait of the penalty. */
void pacing_penalise(struct destination_state *state,
                     const struct destination_settings *destination, struct penalty penalty,
                     int64_t now_ms);
/* True if the state's hold is a penalty, and the settings still name the server that it was for. */
bool pacing_has_penalty(const struct destination_state *state,
                        const struct destination_settings *destination);

/* The nearest wait that retry_min, retry_max and give_up_after allow. */
int64_t pacing_within_limits(const struct destination_settings *destination, int64_t wait_ms);
/* The wait after `failures` in a row. `chance` is from 0 to 1, and spreads it. */
int64_t pacing_backoff(const struct destination_settings *destination, int64_t failures,
                       double chance);
/* The wait between probes of a blocked destination. */
int64_t pacing_probe_interval(const struct destination_settings *destination);
