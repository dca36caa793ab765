/* ended_steps.h - what a run used, from accounting's rows for its steps. Pure. */
#pragma once

#include "common/base/map.h"
#include "common/capture/header.h"

/* The columns of one step's row. */
struct ended_step {
    struct span name; /* "batch", "extern" or "0" */
    struct span started_at;
    struct span ended_at;
    struct span nodes;
    struct span task_memory;
    struct span totals; /* TRESUsageInTot */
    struct span state;
    struct span exit_code;
};

/* A zeroed list is empty. It points into the rows' text. The owner frees `items`. */
struct ended_steps {
    struct ended_step *items;
    size_t count;
};

void ended_steps_add(struct ended_steps *steps, struct ended_step step);

/* `nodes` and `cpu_time` are the columns NodeList and TotalCPU of the run's own row. The memory of
 * steps that overlap in time adds up, and that of steps in turn does not. */
struct usage ended_steps_usage(const struct ended_steps *steps, struct span nodes,
                               struct span cpu_time);
