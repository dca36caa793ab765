/* visibility.h - whether Slurm shows the collector the jobs that it is to capture. Under
 * PrivateData=jobs it leaves out other users' jobs without an error. */
#pragma once

#include "collector/slurm_config.h"

/* A zeroed one is ready. */
struct visibility {
    bool is_operator; /* accounting gives the collector's user an AdminLevel */
    int64_t due_ms;   /* monotonic: when accounting is next asked */
};

/* True if the jobs of `user`, or with NULL everyone's, are hidden from this process. */
bool visibility_lacks_jobs(struct visibility *visibility, const struct slurm_config *config,
                           const char *user);
