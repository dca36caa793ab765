/* meta.h - single values, by name. */
#pragma once

#include "daemon/store/store.h"

#define META_PID "pid"
#define META_STARTED_AT "started_at"
#define META_HEARTBEAT_AT "heartbeat_at"
#define META_RESTORED_AT "restored_at"
#define META_RELOAD_ERROR "reload_error"   /* NULL after a good reload */
#define META_METRICS_ERROR "metrics_error" /* NULL unless metrics_file cannot be written */
#define META_HEALTH_IS_HEARD "health_is_heard"
#define META_RETENTION_MS "retention_ms"
#define META_QUEUE_CLOCK_LEAD "steady_lead_half_ms"

enum {
    HEARTBEAT_SECONDS = 30
};

/* A value that was never set is `fallback`, or NULL. The caller frees text. */
int64_t meta_get_number(struct store *store, const char *key, int64_t fallback);
void meta_set_number(struct store *store, const char *key, int64_t value);
char *meta_get_text(struct store *store, const char *key);
void meta_set_text(struct store *store, const char *key, const char *value);
/* How far the queue clock is ahead of Unix time. */
int64_t meta_queue_clock_lead_ms(struct store *store);

/* Totals that outlive retention. */

/* Events are counted by kind. Deliveries are counted by destination, under each fate's name; so
 * are the posts that failed. Failures that reached nobody are counted by reason. */
#define COUNTER_EVENTS "events"
#define COUNTER_FAILED_POSTS "failed_posts"
#define COUNTER_UNHEARD "unheard"
void counters_add(struct store *store, const char *name, const char *label, int64_t amount);
int64_t counters_get(struct store *store, const char *name, const char *label);
