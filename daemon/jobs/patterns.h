/* patterns.h - what only shows across jobs: a script that keeps failing, a node that kills jobs.
 * Both go by Slurm's end times, so that a backlog gives the same answers as a live watch.
 * Call each once for an event. */
#pragma once

#include "jobs/tracker.h"

/* Which failure of its script this is on the day that it ended; UNKNOWN if that cannot be said. */
int64_t patterns_count_failure(const struct tracker *tracker, const struct event *event);

/* Raises `node_suspect`, once a streak, if this failure makes one of its nodes suspect. */
void patterns_check_nodes(const struct tracker *tracker, const struct event *event);
