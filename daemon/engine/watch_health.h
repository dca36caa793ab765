/* watch_health.h - notices a watch that has gone blind, and keeps the rows that `status` shows. */
#pragma once

#include "engine/watch.h"

/* Call about once a second, within a turn. `saved` fingerprints the rows in the store, so that
 * they are rewritten only when they change: zero it when a turn fails. */
void monitor_watches(struct watch *watches, struct turn *turn, int64_t *saved);
