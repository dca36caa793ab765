/* step_counters.h - a run's CPU time and I/O, kept for each step, because sstat forgets a step when
 * it ends. Pure. */
#pragma once

#include "common/base/span.h"
#include "common/model/snapshot.h"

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
