/* status.h - the daemon's health, from the store alone.
 * One object feeds `status`, its --json, the metrics and systemd's status line; the manual lists
 * its members. */
#pragma once

#include <jansson.h>

#include "store/store.h"

/* `running`: a daemon holds the lock. Returns a new reference. */
json_t *status_gather(struct store *store, bool running, int64_t now);

/* Gives each watch in it a `warning`, which may be null. That can take a search of every job. */
void status_add_warnings(struct store *store, json_t *status, int64_t now);
