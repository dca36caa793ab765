/* publish_status.h - shows the daemon's health to systemd, and in the metrics file. */
#pragma once

#include "daemon/store/store.h"

/* A zeroed one has shown nothing yet. */
struct publisher {
    int64_t changes; /* the store's count when it last looked */
    int64_t line;    /* a hash of systemd's status line */
    bool cannot_write;
};

/* Call between cycles. Does nothing unless the store has changed, as the heartbeat makes it.
 * `metrics_file` may be NULL. */
void publish_status(struct publisher *publisher, struct store *store, const char *metrics_file,
                    int64_t now);
