/* sstat.h - what running jobs use, from sstat. The collector works without it. Each job that is
 * asked about costs the controller two requests, so the jobs take turns. */
#pragma once

#include "collector/allowance.h"
#include "collector/job_list.h"
#include "collector/pace.h"
#include "common/base/map.h"

/* What lasts from round to round. A zeroed one is ready. */
struct sstat {
    bool own_jobs_only; /* Slurm refused, and would log each further attempt on the nodes */
    bool failure_told;
    struct pace pace;
    struct map runs;      /* by job id */
    struct map gpu_nodes; /* on which a GPU has shown a use above 0 */
};

typedef void sstat_measure_f(struct sstat *sstat, struct job_list *list, int64_t interval_ms,
                             struct allowance *allowance);

/* Sets the usage of as many running jobs as ten a second and the allowance permit: first those
 * whose log ends in an error, then new ones, and then those that have waited longest. Logs, once
 * each, a lack of rights and any other failure. */
void sstat_measure(struct sstat *sstat, struct job_list *list, int64_t interval_ms,
                   struct allowance *allowance);
/* The same, but only for the jobs with a fresh error in their log. `interval_ms` is that of
 * sstat_measure, whose ten a second these are part of. */
void sstat_measure_fresh_errors(struct sstat *sstat, struct job_list *list, int64_t interval_ms,
                                struct allowance *allowance);

void sstat_free(struct sstat *sstat);
