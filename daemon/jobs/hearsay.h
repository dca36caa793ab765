/* hearsay.h - records whose job id may be stolen.
 *
 * The file of an array or a heterogeneous job rightly holds records with other ids than its own.
 * Its owner can forge one more, with the id of another user's job. That record is the forger's own
 * alert, but it must neither replace the other job nor use up the ids of its events (claim.h). */
#pragma once

#include "daemon/jobs/tracker.h"

/* Returns false, and logs it once, for hearsay about a job that is known to be another user's.
 * Otherwise forgets a job that only hearsay gave to another. */
bool hearsay_admit(const struct tracker *tracker, struct job *job, const struct snapshot *snapshot);
