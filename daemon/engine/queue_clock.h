/* queue_clock.h - the clock that queues and windows run on.
 * It starts as Unix time and goes on across restarts, but ignores every step of the system clock
 * that happens while we run. So a step neither stalls a queue nor expires one. */
#pragma once

#include "daemon/store/store.h"

struct queue_clock {
    int64_t base_ms; /* its reading less the monotonic clock's */
    int64_t lead_ms; /* its reading less the system clock's, as last noticed */
};

struct queue_clock queue_clock_load(struct store *store);
int64_t queue_clock_now_ms(const struct queue_clock *clock);

/* True, once, when the system clock has stepped. */
bool queue_clock_notice_step(struct queue_clock *clock);

void queue_clock_save(const struct queue_clock *clock, struct store *store);

/* Unix time `now`, less any step forward that is younger than `trust_after_ms`. So a clock that
 * leaps ahead does not make everything look old, and one that stays there is believed in the end.
 * Call it now and then: it keeps track in the store. */
int64_t queue_clock_trusted_time(const struct queue_clock *clock, struct store *store, int64_t now,
                                 int64_t trust_after_ms);
