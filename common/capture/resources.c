#include "common/capture/resources.h"

#include "common/capture/lines.h"
#include "common/capture/values.h"
#include "common/model/hostlist.h"

#define MEBIBYTE (INT64_C(1) << 20)

enum {
    MAX_FACTOR = 1000000 /* keeps products far from overflow */
};

static bool count_host(void *count, const char *host)
{
    (void)host;
    ++*(int64_t *)count;
    return false;
}

/* Adds up "Nodes=n[1-3] CPU_IDs=0 Mem=400 GRES=" over all such lines. */
static int64_t node_lines_memory(struct span lines)
{
    int64_t hosts = 0;
    int64_t total = 0;

    while (lines.start < lines.end && total < MAX_FACTOR * MEBIBYTE * 1024) {
        struct span value = {lines.start, word_end(lines.start, lines.end)};

        lines = span_trim((struct span){value.end, lines.end});
        struct span key = span_split(&value, '=');
        if (value.start && span_is(key, "Nodes")) {
            char *list = xstrndup(value.start, span_length(value));

            hosts = 0;
            hostlist_each(list, count_host, &hosts);
            free(list);
        } else if (span_is(key, "Mem") && span_number(value) > 0) {
            total += MIN(span_number(value), MAX_FACTOR * INT64_C(32)) * MEBIBYTE * hosts;
        }
    }
    return total > 0 ? total : UNKNOWN;
}

/* "0-1" from "GRES=gpu:ampere:2(IDX:0-1)", if all nodes have the same. */
static struct span gpu_index(struct span lines)
{
    struct span gpu = {span_find(lines, "gpu"), lines.end};

    for (; gpu.start; gpu.start = span_find((struct span){gpu.start + 1, lines.end}, "gpu")) {
        struct span item = {gpu.start, word_end(gpu.start, lines.end)};
        struct span index = {span_find(item, "(IDX:"), item.end};

        if (!index.start || span_find_byte((struct span){item.start, index.start}, ','))
            continue;
        if (span_find((struct span){lines.start + 1, lines.end}, "Nodes="))
            break;
        index.start += strlen("(IDX:");
        return span_split(&index, ')');
    }
    return (struct span){0};
}

static int64_t read_gpus(const struct span *values, struct span *type)
{
    int64_t nodes = MAX(value_lower_bound(values[KEY_NUM_NODES]), 1);
    int64_t tasks = MAX(value_lower_bound(values[KEY_NUM_TASKS]), 1);
    /* The best evidence first. */
    const struct {
        enum key key;
        int64_t factor;
    } sources[] = {
        {KEY_ALLOC_TRES, 1},   {KEY_JOB_GRES, 1},          {KEY_REQ_TRES, 1},
        {KEY_TRES_PER_JOB, 1}, {KEY_TRES_PER_NODE, nodes}, {KEY_TRES_PER_TASK, tasks},
        {KEY_GRES, nodes},
    };
    int64_t gpus = 0;

    for (size_t i = 0; i < ARRAY_SIZE(sources) && (gpus == 0 || !type->start); i++) {
        int64_t count = value_gpus(values[sources[i].key], type);

        gpus = gpus > 0 ? gpus : count * sources[i].factor;
    }
    return gpus;
}

/* From the allocation, or from the request if there is none. */
static struct span resource(const struct span *values, const char *name)
{
    struct span allocated = value_tres(values[KEY_ALLOC_TRES], name);

    return allocated.start ? allocated : value_tres(values[KEY_REQ_TRES], name);
}

struct resources resources_of(const struct record *record)
{
    const struct span *values = record->values;
    struct resources found = {.cpus = UNKNOWN, .memory_bytes = UNKNOWN, .gpus = UNKNOWN};
    bool partial = record_is_partial(record);

    /* The request must not stand in for an allocation that was cut off. */
    if (partial && !values[KEY_ALLOC_TRES].start && !values[KEY_MIN_CPUS_NODE].start)
        return found;
    found.cpus = span_number(resource(values, "cpu"));
    if (found.cpus == UNKNOWN)
        found.cpus = value_lower_bound(values[KEY_NUM_CPUS]);
    found.memory_bytes = value_size(resource(values, "mem"), MEBIBYTE);
    if (found.memory_bytes <= 0)
        found.memory_bytes = node_lines_memory(record->node_lines);
    found.gpus = read_gpus(values, &found.gpu_type);
    if (partial && found.gpus == 0)
        found.gpus = UNKNOWN;
    found.gpu_index = gpu_index(record->node_lines);
    return found;
}
