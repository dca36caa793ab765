/* implied_end.h - ends that a snapshot implies, though its state does not show them. */
#pragma once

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
