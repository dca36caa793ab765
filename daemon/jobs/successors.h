/* successors.h - finds the job that carries on another's work: one of the same owner, script and
 * arguments that waits for it to end. Pure. Slurm drops a Dependency from a record once it is met.
 * So each job is filed under what it waits for when that is seen, and is looked up when the other
 * job has ended. */
#pragma once

#include "daemon/jobs/tracker.h"

/* False for a job that has neither a script nor a name of its own, and for a scrontab job. */
bool successors_are_possible(const struct snapshot *job);

/* Call it when a job has changed. */
void successors_note(const struct tracker *tracker, const struct job *job,
                     const struct snapshot *snapshot);

/* The id of the job or array that this end has released, and that has run or can run; or UNKNOWN.
 * `end` may be about a whole array. */
int64_t successors_find(const struct tracker *tracker, const struct event *end);

/* The same job in a later run than that of `end`, or NULL. The caller destroys it.
 * `end` must have an owner. */
struct seen_job *successors_find_rerun(const struct tracker *tracker, const struct event *end);
