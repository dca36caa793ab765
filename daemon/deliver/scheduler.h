/* scheduler.h - works the outbox: at most one request under way for each destination, so that a
 * slow one delays no other. All that must survive a crash is in the store, not here. */
#pragma once

#include "deliver/cycle_context.h"

struct courier;
struct ev_loop;

/* `wake` asks for a turn, when an answer has come. Call before any thread starts. */
struct courier *courier_create(struct ev_loop *loop, void (*wake)(void *context), void *context,
                               struct error *err);
/* Accepts NULL. */
void courier_destroy(struct courier *courier);

/* Adopts `settings`, which must live until the next call. A request that is under way goes on,
 * unless its destination is gone. */
void courier_configure(struct courier *courier, const struct settings *settings);

/* Records the answers that have come. */
void courier_record(struct courier *courier, struct turn *turn);
/* Plans the requests that are due. Returns the steady time for the next turn, or INT64_MAX. */
int64_t courier_plan(struct courier *courier, struct turn *turn);
/* Sends what was planned if the turn was committed. If not, keeps the answers for the next. */
void courier_end_turn(struct courier *courier, bool committed);

/* True while a request is under way. */
bool courier_is_busy(const struct courier *courier);
