/* sstat.h - what running jobs use, from sstat. The collector works without it. Each job that is
 * asked about costs the controller two requests, so the jobs take turns. */
#pragma once

#include "collector/job_list.h"
#include "common/base/map.h"
#include "common/base/span.h"
#include "common/model/snapshot.h"

/* A run's CPU time and I/O, kept for each step, because sstat forgets a step when
 * it ends. Pure. */

struct step_count {
    int64_t name; /* a hash */
    int64_t cpu_seconds;
    int64_t read_bytes;
    int64_t written_bytes;
    bool is_live;
    bool is_in_sample;
};

/* A zeroed one is empty. */
struct step_counters {
    struct step_count *steps;
    size_t count;
    struct step_count forgotten; /* the sum of steps that ended long ago */
    int64_t changes;
};

/* Notes one step of a sample. */
void step_counters_note(struct step_counters *counters, struct step_count step);
/* Ends the sample, and sets the counters of `activity`. */
void step_counters_sum(struct step_counters *counters, struct activity *activity);
void step_counters_free(struct step_counters *counters);

/* What lasts from round to round. A zeroed one is ready. */
struct sstat {
    bool own_jobs_only; /* Slurm refused, and would log each further attempt on the nodes */
    bool failure_told;
    int64_t paid_until_ms; /* the jobs asked about so far have used the allowance up to here */
    struct map runs;       /* by job id */
    struct map gpu_nodes;  /* that have given a real figure for a GPU */
};

/* Sets the usage of as many running jobs as ten a second allow: new ones first, and then those that
 * have waited longest. Logs, once each, a lack of rights and any other failure. */
void sstat_measure(struct sstat *sstat, struct job_list *list, int64_t interval_ms);

void sstat_free(struct sstat *sstat);
