/* sstat.h - the memory that running jobs use, from sstat. The collector works without it. */
#pragma once

#include "collect/job_list.h"

/* What lasts from round to round. A zeroed one is ready. */
struct sstat {
    bool own_jobs_only; /* Slurm refused, and would log each further attempt on the nodes */
    bool failure_told;
    size_t resume_at; /* so that jobs late in the job list get their turn when time runs out */
};

/* Sets the usage of the running jobs from their live steps, as far as `limit_ms`
 * allows. Logs, once each, a lack of rights and any other failure. */
void sstat_measure(struct sstat *sstat, struct job_list *list, int64_t limit_ms);
