/* retention.h - keeps the database bounded. Ids, counters and all that is queued stay, and an
 * event's share of a report moves into the daily totals. */
#pragma once

#include "daemon/store/store.h"

/* Deletes part of what is older than `retention` seconds. Returns true if more may be left. */
bool retention_prune(struct store *store, int64_t retention, int64_t now, int64_t now_ms);
