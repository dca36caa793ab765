#include "collector/live_steps.h"

#include <stdlib.h>

#include "common/base/hash.h"
#include "common/capture/values.h"
#include "common/model/hostlist.h"

enum {
    ENDED_STEPS_KEPT = 16, /* a step that only missed a sample must not be counted twice */
};

struct live_step {
    int64_t name_hash;
    struct usage usage; /* from its last row */
    bool is_numbered;
    bool was_live;    /* in the sample before */
    bool is_measured; /* it had a row in the last sample in which it was live */
    /* In the sample that is being taken. */
    bool has_row;
    bool is_listed;
};

static struct live_step *step_named(struct live_steps *steps, struct span name)
{
    int64_t name_hash = hash_bytes(name.start, span_length(name));

    for (size_t i = 0; i < steps->count; i++)
        if (steps->items[i].name_hash == name_hash)
            return &steps->items[i];

    /* The step of a heterogeneous job is named as in "0+1". */
    int64_t number = span_take_number(&name);

    if (number != UNKNOWN && number < INT32_MAX)
        steps->numbered = MAX(steps->numbered, number + 1);
    steps->items = xrealloc(steps->items, (steps->count + 1) * sizeof(*steps->items));
    steps->items[steps->count] =
        (struct live_step){name_hash, usage_none(), .is_numbered = number != UNKNOWN};
    return &steps->items[steps->count++];
}

void live_steps_note_row(struct live_steps *steps, struct span name, struct span task_memory,
                         struct span in, struct span out)
{
    struct live_step *step = step_named(steps, name);
    struct usage *usage = &step->usage;
    struct activity *activity = &usage->activity;

    step->has_row = true;
    usage->task_memory = value_size(task_memory, 1);
    usage->total_memory = value_tres_figure(in, "mem");
    usage->virtual_memory = value_tres_figure(in, "vmem");
    activity->cpu_seconds = MAX(activity->cpu_seconds, value_cpu_time(value_tres(in, "cpu")));
    activity->read_bytes = value_tres_figure(in, "fs/disk");
    activity->written_bytes = value_tres_figure(out, "fs/disk");
    activity->gpu_percent = value_tres_figure(in, "gres/gpuutil");
    activity->gpu_memory = value_tres_figure(in, "gres/gpumem");
}

void live_steps_note_listed(struct live_steps *steps, struct span name, struct span nodes)
{
    /* The step "extern" is on every node, and holds none of the job's own work. */
    if (span_is(name, "extern") || span_length(nodes) == 0)
        return;
    step_named(steps, name)->is_listed = true;
    host_set_add(&steps->nodes, nodes);
}

static void add_known(int64_t *sum, int64_t value)
{
    if (value != UNKNOWN)
        *sum = MIN(MAX(*sum, 0) + value, LARGEST_FIGURE);
}

static void add_counters(struct activity *sum, const struct activity *step)
{
    add_known(&sum->cpu_seconds, step->cpu_seconds);
    add_known(&sum->read_bytes, step->read_bytes);
    add_known(&sum->written_bytes, step->written_bytes);
}

static void add_present_use(struct usage *sum, const struct usage *step)
{
    sum->task_memory = MAX(sum->task_memory, step->task_memory);
    sum->virtual_memory = MAX(sum->virtual_memory, step->virtual_memory);
    add_known(&sum->total_memory, step->total_memory);
    add_known(&sum->activity.gpu_percent, step->activity.gpu_percent);
    add_known(&sum->activity.gpu_memory, step->activity.gpu_memory);
}

/* Makes the steps ready for the next sample. Returns how many numbered ones are measured. */
static int64_t end_sample(struct live_steps *steps)
{
    int64_t measured = steps->forgotten_measured;
    size_t kept = 0;

    for (size_t i = 0; i < steps->count; i++) {
        struct live_step step = steps->items[i];
        bool is_live = step.has_row || step.is_listed;

        if (is_live)
            step.is_measured = step.has_row;
        measured += step.is_numbered && step.is_measured;
        steps->changes += step.was_live != is_live;
        step.was_live = is_live;
        step.has_row = step.is_listed = false;
        if (is_live || steps->count - i <= ENDED_STEPS_KEPT) {
            steps->items[kept++] = step;
        } else {
            add_counters(&steps->forgotten, &step.usage.activity);
            steps->forgotten_measured += step.is_numbered && step.is_measured;
        }
    }
    steps->count = kept;
    return measured;
}

struct usage live_steps_sum(struct live_steps *steps, struct span nodes)
{
    struct usage sum = usage_none();
    struct activity counters = steps->forgotten;
    bool has_cpu_time = false;
    bool lacks_live_step = false;

    for (size_t i = 0; i < steps->count; i++) {
        const struct live_step *step = &steps->items[i];

        add_counters(&counters, &step->usage.activity);
        if (step->has_row)
            add_present_use(&sum, &step->usage);
        has_cpu_time |= step->has_row && step->usage.activity.cpu_seconds != UNKNOWN;
        lacks_live_step |= step->is_listed && !step->has_row;
    }

    bool lacks_ended_step = end_sample(steps) < steps->numbered;

    if (lacks_live_step) {
        sum.activity = usage_none().activity;
    } else if (has_cpu_time) {
        add_counters(&sum.activity, &counters);
        sum.activity.step_changes = steps->changes;
    }
    sum.activity.is_partial =
        lacks_live_step || lacks_ended_step || !host_set_has_all(&steps->nodes, nodes);
    return sum;
}

void live_steps_free(struct live_steps *steps)
{
    free(steps->items);
    map_free(&steps->nodes);
}
