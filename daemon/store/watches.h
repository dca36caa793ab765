/* watches.h - each watch's condition, for `status`. */
#pragma once

#include "common/base/struct_fields.h"
#include "daemon/store/store.h"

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
    /* Why jobs go unseen though it can be read, and what to do; or NULL. */
    const char *stale_cause;
    const char *stale_remedy;
    const char *accounting_problem; /* as its collector reports it, or NULL */
    const char *logs;               /* the level at which its collector reads logs, or NULL */
    const char *logs_unread;        /* one of the reasons below, or NULL */
};

#define LOGS_UNREAD_OFF "off"
#define LOGS_UNREAD_NO_COLLECTOR "no_collector"
#define LOGS_UNREAD_NO_RIGHTS "no_rights"
#define LOGS_UNREAD_HOMES_HIDDEN "homes_hidden"

extern const struct fields watch_fields;

void watches_save(struct store *store, const struct watch_status *rows, size_t count);
typedef void watch_status_f(void *context, const struct watch_status *status);
void watches_each(struct store *store, watch_status_f *visit, void *context);
