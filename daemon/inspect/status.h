/* status.h - the facts that health.h judges, from the store. One JSON object feeds `status`, its
 * --json, the metrics and systemd's status line; the manual lists its members. */
#pragma once

#include <jansson.h>
#include <stdint.h>

#include "daemon/store/save_trouble.h"
#include "daemon/store/store.h"

/* `running` is true if a daemon has the database locked. Returns a new reference. */
json_t *status_gather(struct store *store, bool running, enum save_trouble trouble, int64_t now);
/* Judges the status again under another trouble, for when the store cannot even be read. */
void status_set_trouble(json_t *status, enum save_trouble trouble, int64_t now);

/* The Unix time before which the destination will not be tried; UNKNOWN if it need not wait. */
int64_t status_next_try_at(struct store *store, const char *destination, int64_t now);

/* Adds what can take a long search, and so is not for the loop: each watch's `warning`, which may
 * be null, and how many of each destination's events are `retriable`. */
void status_add_details(struct store *store, json_t *status, int64_t now);
