/* implied_end.h - ends that snapshots do not show: those that a snapshot implies, and whether a
 * watch's captures can show ends at all. */
#pragma once

#include "common/base/base.h"
#include "common/model/snapshot.h"

enum {
    /* How long a job may show as COMPLETING before its implied end is told. */
    IMPLIED_END_WAIT_SECONDS = 2 * MINUTE
};

/* The state in which a COMPLETING job will end, if its reason, exit code or canceller settles that;
 * or NULL. */
const char *implied_end_of_completing(const struct snapshot *snapshot);

#define REASON_REQUEUED_AND_HELD "job_requeued_in_held_state"

/* True for what --requeue=expedite makes of a job that fails: Slurm requeues it and holds it, and
 * never shows FAILED. */
bool is_held_after_failure(const struct snapshot *snapshot);

/* The state in which the run before ended, if the job is held after a failure, or is a scrontab job
 * that waits again after one; or NULL. */
const char *implied_end_of_run_before(const struct snapshot *snapshot);

/* Counts of a watch's jobs, by their last snapshots. A zeroed one has seen none. */
struct end_evidence {
    int64_t all;
    int64_t ended;
    int64_t completing;
    int64_t abandoned; /* running, and long not written to */
};

void end_evidence_add(struct end_evidence *evidence, const char *state, int64_t age_seconds);

/* A static sentence if the captures seem unable to show how jobs end; else NULL. */
const char *end_evidence_warning(const struct end_evidence *evidence);
