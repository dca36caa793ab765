/* next_leg.h - asks Slurm for the job that carries on after a time limit. */
#pragma once

#include "cli/why/inquiry.h"
#include "daemon/jobs/tracker.h"

/* Marks `end`, an event of `found`, as planned if it has a successor. Slurm is asked only about an
 * end that could be planned. */
void next_leg_find(const struct tracker *tracker, const char *cluster,
                   const struct found_job *found, struct event *end);
