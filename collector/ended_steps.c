#include "collector/ended_steps.h"

#include <stdlib.h>

#include "common/base/calendar.h"
#include "common/capture/values.h"
#include "common/model/hostlist.h"

/* Accounting's times are whole seconds. Within one second, this is the order that is assumed. */
enum edge_kind {
    STEP_ENDS,
    STEP_STARTS_AND_ENDS,
    STEP_STARTS,
};

struct edge {
    int64_t at;
    enum edge_kind kind;
    int64_t bytes;
};

void ended_steps_add(struct ended_steps *steps, struct ended_step step)
{
    steps->items = array_grow(steps->items, steps->count, sizeof(step));
    steps->items[steps->count++] = step;
}

static int compare_edges(const void *first_item, const void *second_item)
{
    const struct edge *first = first_item;
    const struct edge *second = second_item;

    if (first->at != second->at)
        return first->at < second->at ? -1 : 1;
    return (int)first->kind - (int)second->kind;
}

/* Fills in the step's one or two edges, and returns how many. */
static size_t edges_of(struct ended_step step, struct edge *edges)
{
    int64_t bytes = value_tres_figure(step.totals, "mem");
    int64_t start = civil_take(&step.started_at);
    int64_t end = civil_take(&step.ended_at);

    if (bytes == UNKNOWN)
        return 0;
    /* A resize can leave a step with no end. */
    if (end == UNKNOWN)
        end = INT64_MAX;
    if (end <= start) {
        edges[0] = (struct edge){start, STEP_STARTS_AND_ENDS, bytes};
        return 1;
    }
    edges[0] = (struct edge){start, STEP_STARTS, bytes};
    edges[1] = (struct edge){end, STEP_ENDS, bytes};
    return 2;
}

static int64_t peak_memory(const struct ended_steps *steps)
{
    struct edge *edges = xcalloc(2 * steps->count + 1, sizeof(*edges));
    size_t count = 0;
    int64_t held = 0;
    int64_t peak = UNKNOWN;

    for (size_t i = 0; i < steps->count; i++)
        count += edges_of(steps->items[i], edges + count);
    qsort(edges, count, sizeof(*edges), compare_edges);
    for (size_t i = 0; i < count; i++) {
        if (edges[i].kind != STEP_ENDS)
            held = MIN(held + edges[i].bytes, LARGEST_FIGURE);
        peak = MAX(peak, held);
        if (edges[i].kind != STEP_STARTS)
            held -= edges[i].bytes;
    }
    free(edges);
    return peak;
}

/* A step that is shorter than Slurm's poll has no figures. Work that reached a node without srun,
 * as by ssh, is in no step. The step "extern" is on every node, and usually empty. */
static bool lacks_a_step_or_node(const struct ended_steps *steps, struct span nodes)
{
    struct map measured_nodes = {0};
    bool lacks_step = false;

    for (size_t i = 0; i < steps->count; i++) {
        struct ended_step step = steps->items[i];

        if (span_is(step.name, "extern") || !value_is_time(step.started_at))
            continue;
        lacks_step |= value_tres_figure(step.totals, "mem") <= 0;
        host_set_add(&measured_nodes, step.nodes);
    }

    bool lacks_node = !host_set_has_all(&measured_nodes, nodes);

    map_free(&measured_nodes);
    return lacks_step || lacks_node;
}

struct usage ended_steps_usage(const struct ended_steps *steps, struct span nodes,
                               struct span cpu_time)
{
    struct usage usage = usage_none();
    int64_t cpu_seconds = 0;

    for (size_t i = 0; i < steps->count; i++) {
        const struct ended_step *step = &steps->items[i];

        usage.task_memory = MAX(usage.task_memory, value_size(step->task_memory, 1));
        usage.virtual_memory = MAX(usage.virtual_memory, value_tres_figure(step->totals, "vmem"));
        cpu_seconds += MAX(value_cpu_time(value_tres(step->totals, "cpu")), 0);
    }
    usage.total_memory = peak_memory(steps);
    /* TotalCPU is 0 without a plugin that gathers usage, and at some sites that have one. */
    cpu_seconds = MAX(cpu_seconds, value_cpu_time(cpu_time));
    if (cpu_seconds > 0)
        usage.activity.cpu_seconds = cpu_seconds;
    if (usage.total_memory != UNKNOWN || cpu_seconds > 0)
        usage.activity.is_partial = lacks_a_step_or_node(steps, nodes);
    return usage;
}
