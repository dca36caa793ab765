/* breakdown.h - a period's jobs by account, partition, node or cause, beside the period before. */
#pragma once

#include <jansson.h>

#include "daemon/store/store.h"

#define BREAKDOWN_KEYS "account,partition,node,cause"

/* An array with an object for each value of `key`, the most failures first. The manual lists its
 * members. A new reference. */
json_t *breakdown_gather(struct store *store, const char *key, int64_t since, int64_t before);
