/* run_start.h - what a later snapshot has forgotten or misstates, from the start of its run. */
#pragma once

#include "common/model/tracker_store.h"

/* Gives a requeue the nodes that it left, and a renamed job the paths that it really opened.
 * The event then borrows from the result, which may be NULL. The caller destroys that. */
struct event *run_start_complete(const struct tracker_store *store, struct event *event);

/* Turns the snapshot of a scrontab job that waits again into the end of the run before, in `state`.
 * The result is as above. */
struct event *run_start_make_cron_end(const struct tracker_store *store, const char *cluster,
                                      const char *state, struct snapshot *snapshot);
