/* report.h - how jobs ended over a period: by day, account, partition, node and cause, and never by
 * person. "Failed" here is every bad end but a cancellation. */
#pragma once

#include <jansson.h>

#include "common/model/event.h"
#include "daemon/store/store.h"

/* Covers the ends observed from `since` up to `before`. Returns a new reference; the manual lists
 * its members. */
json_t *report_gather(struct store *store, int64_t since, int64_t before);

/* Sets of jobs, numbered from 0, that each get a report. */
struct report_scopes {
    size_t count;
    bool (*covers)(const void *context, size_t scope, const struct event *event); /* NULL: all */
    const void *context;
};

/* An array with a report for each scope, from one reading of the events. */
json_t *report_gather_each(struct store *store, int64_t since, int64_t before,
                           const struct report_scopes *scopes);

/* True for "account", "partition", "node" and "cause". */
bool report_key_is_valid(const char *key);
/* An array with an object for each value of a valid `key`, the most failures first. Each compares
 * the period with the one before it; the manual lists the members. Returns a new reference. */
json_t *report_breakdown(struct store *store, const char *key, int64_t since, int64_t before);

/* "412 jobs ended: 390 completed, 14 failed, 8 cancelled". The caller frees each result. */
char *report_headline(const json_t *report);
/* "3.5 CPU-hours and 1.2 GPU-hours went on failed jobs." */
char *report_cost(const json_t *report);
/* What a message says under the headline, a hint on each line. */
char *report_hints(const json_t *report);
