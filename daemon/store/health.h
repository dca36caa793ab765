/* health.h - what the daemon notes about itself, for its own alerts and for `status`. */
#pragma once

#include "model/event_kind.h"
#include "settings/settings.h"
#include "store/store.h"

/* Keys for store_get_number and store_get_text. */
#define META_PID "pid"
#define META_STARTED_AT "started_at"
#define META_HEARTBEAT_AT "heartbeat_at"
#define META_RELOAD_ERROR "reload_error" /* NULL after a good reload */
#define META_RETENTION_MS "retention_ms"

enum {
    HEARTBEAT_SECONDS = 30
};

/* When the subject's fault of this kind began; UNKNOWN if it is not in one. */
int64_t faults_started_ms(struct store *store, const char *subject, enum event_kind kind);
void faults_open(struct store *store, const char *subject, enum event_kind kind, int64_t now_ms);
void faults_close(struct store *store, const char *subject, enum event_kind kind);
/* Closes those of watches that are no longer among the reports below. */
void faults_close_unwatched(struct store *store);

struct watch_status {
    const char *name;
    const char *directory;
    int64_t source;
    int64_t inotify; /* 1 if inotify sees every write */
    int64_t poll_interval_ms;
    int64_t caught_up;
    int64_t files;
    int64_t unusable_files;
    int64_t unreadable_files;
    int64_t last_capture_at; /* Unix time, or UNKNOWN */
    int64_t stale;
    const char *problem; /* why it cannot be read, or NULL */
};

void watches_clear(struct store *store);
void watches_add(struct store *store, const struct watch_status *report);

void mutes_replace(struct store *store, const struct settings *settings);

/* Totals that outlive retention. Events are counted by kind. Deliveries are counted by
 * destination, under each fate's name; so are the posts that failed. */
#define COUNTER_EVENTS "events"
#define COUNTER_FAILED_POSTS "failed_posts"
void counters_add(struct store *store, const char *name, const char *label, int64_t amount);
int64_t counters_get(struct store *store, const char *name, const char *label);
