/* allowance.h - the collector's share of the controller's rate limit.
 *
 * The limit is for each user, and a command that is refused only sleeps and tries again. So a
 * collector that took all of it would starve its user's own commands. It takes half. */
#pragma once

#include "collector/slurm_config.h"

enum {
    /* What squeue, scontrol and sinfo each cost, and what sstat costs for each job. */
    REQUESTS_PER_CALL = 2
};

/* A zeroed one has no limit. */
struct allowance {
    struct rate_limit limit;
    int64_t paid_until_ms; /* monotonic: the calls so far have used the share up to here */
};

/* How many calls may be made now. */
int64_t allowance_calls_left(const struct allowance *allowance);
/* Notes calls that were made, whether or not they were left. */
void allowance_spend(struct allowance *allowance, int64_t calls);
/* How long it takes to earn one call; 0 if there is no limit. */
int64_t allowance_ms_per_call(const struct allowance *allowance);
