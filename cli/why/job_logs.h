/* job_logs.h - has the collector's readers look for the cause in the logs of the caller's ended
 * and running jobs. Another user's log is never opened, not even for root. */
#pragma once

#include "cli/why/inquiry.h"

/* Adds what the logs show to each job, or a note that says why it could not. */
void job_logs_read(struct inquiry *inquiry, const struct signatures *signatures);

/* The job's snapshot, with the paths of the logs that had to be sought. It borrows from the job. */
struct snapshot job_logs_snapshot(const struct found_job *job);
