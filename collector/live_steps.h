/* live_steps.h - what a run is using, from samples of its steps. Pure.
 * sstat forgets a step when it ends, so the counters of each step are kept here. */
#pragma once

#include "common/base/map.h"
#include "common/capture/header.h"

/* A zeroed one is ready. */
struct live_steps {
    struct live_step *items;
    size_t count;
    struct activity forgotten;  /* the counters of steps that ended long ago */
    int64_t forgotten_measured; /* how many of those were numbered, and measured to their end */
    int64_t numbered;           /* one more than the highest number of a step */
    int64_t changes;            /* how often a step began or ended */
    struct map nodes;           /* on which Slurm has listed a step */
};

/* Notes sstat's row for one step in the sample that is being taken. A row that comes again replaces
 * the first. The last three are the columns MaxRSS, TRESUsageInTot and TRESUsageOutTot. */
void live_steps_note_row(struct live_steps *steps, struct span name, struct span task_memory,
                         struct span in, struct span out);
/* Notes that Slurm lists the step as running on those nodes, whether or not sstat has its row. */
void live_steps_note_listed(struct live_steps *steps, struct span name, struct span nodes);

/* Ends the sample. While a listed step has no row, only the memory is known, and it is partial.
 * `nodes` is the job's host list if its steps were listed, and otherwise absent. */
struct usage live_steps_sum(struct live_steps *steps, struct span nodes);

void live_steps_free(struct live_steps *steps);
