/* sstat.h - what running jobs use, from sstat. The collector works without it. Each job that is
 * asked about costs the controller two requests, so the jobs take turns. */
#pragma once

#include "collector/allowance.h"
#include "collector/job_list.h"
#include "common/base/map.h"

/* What lasts from round to round. A zeroed one is ready. */
struct sstat {
    bool own_jobs_only; /* Slurm refused, and would log each further attempt on the nodes */
    bool failure_told;
    int64_t paid_until_ms; /* the jobs asked about so far have used the time up to here */
    struct map runs;       /* by job id */
    struct map gpu_nodes;  /* on which a GPU has shown a use above 0 */
};

/* Sets the usage of as many running jobs as ten a second and the allowance permit: new ones first,
 * and then those that have waited longest. Logs, once each, a lack of rights and any other failure.
 */
void sstat_measure(struct sstat *sstat, struct job_list *list, int64_t interval_ms,
                   struct allowance *allowance);

void sstat_free(struct sstat *sstat);
