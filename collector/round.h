/* round.h - one pass of the collector: ask Slurm, and write what is new. */
#pragma once

#include "collector/capture_directory.h"
#include "collector/missed_ends.h"
#include "collector/sstat.h"
#include "common/base/map.h"

/* What lasts from one round to the next. */
struct round_memory {
    struct entry_writer writer;
    struct sstat sstat;
    struct missed_ends missed_ends;
    int64_t sstat_due_ms; /* of a sparing collector */
    bool has_sought_named;
    bool sinfo_failure_told;
    struct map waiting_ends; /* see waiting_ends.h */
};

struct round_plan {
    const char *user; /* NULL for everyone's jobs */
    bool is_sparing;  /* see collector.h */
    const struct strings *named;
    int64_t interval_ms;
    int64_t keep_ms;
    time_t prune_before; /* 0 for no pruning */
    bool last;           /* so no end may wait for another round */
};

struct round_result {
    size_t listed;
    size_t live; /* jobs that have not ended; counted only when sparing */
    size_t written;
    size_t from_squeue; /* of those written */
    bool good;          /* squeue answered, and the files could be written */
    struct error why_not_good;
};

/* Returns -1 with the first failure, which a good round can have too. It has then still written all
 * that it could, and prunes only if squeue answered. */
int round_run(const struct round_plan *plan, struct round_memory *memory,
              struct round_result *result, struct error *err);

/* Writes the ends that still wait, without asking Slurm. For when no round will follow. */
int round_write_waiting(struct round_memory *memory, struct error *err);
