/* estimate.h - how many messages the default routes would have sent about some ends. Pure.
 * The daemon's own routing decides who hears of each end. The folding is a model of
 * daemon/deliver/ that keeps only counts, in bounded memory. */
#pragma once

#include "common/model/event.h"

enum audience {
    AUDIENCE_CHANNEL,
    AUDIENCE_OWNERS,
    AUDIENCE_COUNT
};

struct estimate *estimate_create(void);
void estimate_destroy(struct estimate *estimate);

/* An end or a `completed_with_errors`, whose observed_at is when the job ended. They may come in
 * any order. */
void estimate_add(struct estimate *estimate, const struct event *event, int64_t uid);
/* Says that no event will come that is earlier than those so far. */
void estimate_settle(struct estimate *estimate);
/* Fills in a count for each audience. No event may follow. */
void estimate_finish(struct estimate *estimate, int64_t *messages);
