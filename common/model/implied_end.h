/* implied_end.h - ends that snapshots do not show: those that a snapshot implies, and whether a
 * watch's captures can show ends at all. */
#pragma once

#include "common/base/base.h"
#include "common/model/snapshot.h"

enum {
    /* How long a job may show as COMPLETING before its implied end is told. */
    IMPLIED_END_WAIT_SECONDS = 2 * MINUTE
};

/* The state in which a COMPLETING job will end, if its reason and exit code settle that; or NULL.
 */
const char *implied_end_of_completing(const struct snapshot *snapshot);

/* Likewise for the run before, if this is a scrontab job that waits again after a failure. */
const char *implied_end_of_cron_run(const struct snapshot *snapshot);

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
