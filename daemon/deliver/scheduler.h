/* scheduler.h - works the outbox: at most one post under way for each destination, so that a
 * slow one delays no other. When transport/room.h has no room for all, they take turns. All that
 * must survive a crash is in the store, not here. */
#pragma once

#include "common/base/thread.h"
#include "daemon/deliver/current_cycle.h"

struct scheduler;

/* It wakes the loop when an answer has come. */
struct scheduler *scheduler_create(struct waker waker);
/* Accepts NULL. */
void scheduler_destroy(struct scheduler *scheduler);

/* Adopts `settings`, which must live until the next call. A request that is under way goes on,
 * unless its destination is gone. */
void scheduler_configure(struct scheduler *scheduler, const struct settings *settings);

/* Applies the answers that have come. */
void scheduler_apply_answers(struct scheduler *scheduler, struct cycle *cycle);
/* Plans the requests that are due. Returns the queue time for the next cycle, or INT64_MAX. */
int64_t scheduler_plan(struct scheduler *scheduler, struct cycle *cycle);
/* Sends what was planned if the cycle was committed. If not, keeps the answers for the next. */
void scheduler_end_cycle(struct scheduler *scheduler, bool committed);

/* True while a post is under way. */
bool scheduler_is_busy(const struct scheduler *scheduler);
