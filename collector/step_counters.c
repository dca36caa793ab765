#include "collector/step_counters.h"

#include <stdlib.h>
#include <sys/param.h>

enum {
    /* A step that only failed to answer must not be counted twice when it does. */
    ENDED_STEPS_KEPT = 16
};

void step_counters_note(struct step_counters *counters, struct step_count step)
{
    size_t i = 0;

    while (i < counters->count && counters->steps[i].name != step.name)
        i++;
    if (i == counters->count) {
        counters->steps = xrealloc(counters->steps, ++counters->count * sizeof(step));
        counters->steps[i] = (struct step_count){0};
    }
    step.cpu_seconds = MAX(step.cpu_seconds, counters->steps[i].cpu_seconds);
    step.is_live = counters->steps[i].is_live;
    step.is_in_sample = true;
    counters->steps[i] = step;
}

static void add_to(struct step_count *sum, const struct step_count *step)
{
    sum->cpu_seconds += step->cpu_seconds;
    sum->read_bytes += MAX(step->read_bytes, 0);
    sum->written_bytes += MAX(step->written_bytes, 0);
}

void step_counters_sum(struct step_counters *counters, struct activity *activity)
{
    struct step_count sum = counters->forgotten;
    size_t kept = 0;

    for (size_t i = 0; i < counters->count; i++) {
        struct step_count step = counters->steps[i];

        add_to(&sum, &step);
        counters->changes += step.is_live != step.is_in_sample;
        step.is_live = step.is_in_sample;
        step.is_in_sample = false;
        if (step.is_live || counters->count - i <= ENDED_STEPS_KEPT)
            counters->steps[kept++] = step;
        else
            add_to(&counters->forgotten, &step);
    }
    counters->count = kept;
    activity->cpu_seconds = sum.cpu_seconds;
    activity->read_bytes = sum.read_bytes;
    activity->written_bytes = sum.written_bytes;
    activity->step_changes = counters->changes;
}

void step_counters_free(struct step_counters *counters)
{
    free(counters->steps);
    *counters = (struct step_counters){0};
}
