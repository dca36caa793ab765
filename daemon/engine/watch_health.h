/* watch_health.h - notices a watch that cannot be read or has gone stale, and keeps the rows that
 * `status` shows. */
#pragma once

#include "daemon/engine/watch.h"

/* Call about once a second, within a cycle. `saved` fingerprints the rows in the store, so that
 * they are rewritten only when they change: zero it when a cycle fails. */
void watch_health_check(struct watch *watches, struct cycle *cycle, int64_t *saved);
