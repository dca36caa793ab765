/* status.h - the daemon's health, from the store alone. One JSON object feeds `status`, its --json,
 * the metrics and systemd's status line; the manual lists its members. */
#pragma once

#include <jansson.h>
#include <stdint.h>

#include "daemon/store/store.h"

/* `running` is true if a daemon has the database locked. Returns a new reference. */
json_t *status_gather(struct store *store, bool running, int64_t now);

/* Adds what can take a long search, and so is not for the loop: each watch's `warning`, which may
 * be null, and how many of each destination's events are `retriable`. */
void status_add_details(struct store *store, json_t *status, int64_t now);

/* What status_gather gave, in Prometheus's text format. No label names a user or a job. The caller
 * frees the text. */
char *metrics_text(json_t *status, int64_t now);
