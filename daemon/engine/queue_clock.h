/* queue_clock.h - the clock that queues and windows run on.
 * It starts as Unix time and goes on across restarts, but ignores every step of the system clock
 * that happens while we run. So a step neither stalls a queue nor expires one. */
#pragma once

#include "store/store.h"

struct steady {
    int64_t base_ms; /* its reading less the monotonic clock's */
    int64_t lead_ms; /* its reading less the system clock's, as last noticed */
};

struct steady steady_load(struct store *store);
int64_t steady_now_ms(const struct steady *steady);

/* True, once, when the system clock has stepped. */
bool steady_notice_step(struct steady *steady);

void steady_save(const struct steady *steady, struct store *store);
