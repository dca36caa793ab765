/* counters.h - totals that outlive retention. */
#pragma once

#include "daemon/store/store.h"

/* Events are counted by kind. Deliveries are counted by
 * destination, under each fate's name; so are the posts that failed. */
#define COUNTER_EVENTS "events"
#define COUNTER_FAILED_POSTS "failed_posts"
void counters_add(struct store *store, const char *name, const char *label, int64_t amount);
int64_t counters_get(struct store *store, const char *name, const char *label);
