/* publish_status.h - shows the daemon's health to systemd, and in the metrics file. */
#pragma once

#include <jansson.h>

#include "daemon/store/save_trouble.h"
#include "daemon/store/store.h"

/* A zeroed one has shown nothing yet. */
struct publisher {
    json_t *status;            /* the last that was shown, or NULL */
    int64_t changes;           /* the store's count then */
    enum save_trouble trouble; /* and the trouble */
    int64_t line;              /* a hash of systemd's status line */
    char *metrics_error;       /* why the file could not be written, or NULL */
};

/* Call between cycles. While there is no trouble, it does nothing unless the store has changed, as
 * the heartbeat makes it. `store` is NULL while it is not open, and `metrics_file` may be NULL.
 * Returns true if `metrics_error` has changed. */
bool publish_status(struct publisher *publisher, struct store *store, enum save_trouble trouble,
                    const char *metrics_file, int64_t now);
void publisher_free(struct publisher *publisher);
