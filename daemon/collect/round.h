/* round.h - one pass of the collector: ask Slurm, and write what is new. */
#pragma once

#include "collect/capture_directory.h"
#include "collect/sstat.h"

struct round_plan {
    const char *user; /* NULL for everyone's jobs */
    int64_t sstat_limit_ms;
    time_t prune_before; /* 0 for no pruning */
};

struct round_counts {
    size_t listed;
    size_t written;
    size_t minimal; /* of those written */
};

/* Returns -1 with the first failure. It has then still written all that it could, and prunes only
 * if squeue answered. */
int round_run(const struct round_plan *plan, struct capture_directory *captures,
              struct sstat *sstat, struct round_counts *counts, struct error *err);
