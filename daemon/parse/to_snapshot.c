#include "parse/to_snapshot.h"

#include "common/text.h"
#include "model/hostlist.h"
#include "model/slurm_state.h"
#include "parse/lines.h"
#include "parse/values.h"

#define MEBIBYTE (INT64_C(1) << 20)

enum {
    MAX_TEXTS = 32,
    MAX_FACTOR = 1000000, /* of nodes or tasks: keeps products far from overflow */
};

/* The buffer moves as it grows, so members are pointed into it only at the end. */
struct texts {
    struct buffer *buffer;
    const char **members[MAX_TEXTS];
    size_t offsets[MAX_TEXTS];
    size_t count;
};

static void add_text(struct texts *texts, const char **member, struct span value)
{
    if (span_length(value) == 0 || span_length(value) > MAX_VALUE_BYTES)
        return;
    texts->members[texts->count] = member;
    texts->offsets[texts->count++] = texts->buffer->length;
    /* A name can span lines, and an editor may have changed their ends. */
    for (const char *crlf;
         (crlf = span_find_byte(value, '\r')) && crlf + 1 < value.end && crlf[1] == '\n';
         value.start = crlf + 1)
        text_add_repaired(texts->buffer, (struct span){value.start, crlf});
    text_add_repaired(texts->buffer, value);
    buffer_append(texts->buffer, "", 1);
}

static void add_value(struct texts *texts, const char **member, struct span value)
{
    if (!value_is_nothing(value))
        add_text(texts, member, value);
}

static void point_members(const struct texts *texts)
{
    for (size_t i = 0; i < texts->count; i++)
        *texts->members[i] = texts->buffer->data + texts->offsets[i];
}

/* A record with no job line is the header's job, which may be written "49_1" or "52+1". */
static void read_ids(const struct span *values, const struct header *header, struct texts *texts,
                     struct snapshot *snapshot)
{
    if (values[KEY_JOB_ID].start) {
        add_text(texts, &snapshot->job_id, values[KEY_JOB_ID]);
        add_value(texts, &snapshot->array_job_id, values[KEY_ARRAY_JOB_ID]);
        add_value(texts, &snapshot->array_task_id, values[KEY_ARRAY_TASK_ID]);
        add_value(texts, &snapshot->het_job_id, values[KEY_HET_JOB_ID]);
        add_value(texts, &snapshot->het_offset, values[KEY_HET_OFFSET]);
        return;
    }
    struct span id = span_of(header->job_id);
    bool het = span_find_byte(id, '+') != NULL;

    add_text(texts, &snapshot->job_id, id);
    struct span parent = span_split(&id, het ? '+' : '_');
    if (id.start) {
        add_text(texts, het ? &snapshot->het_job_id : &snapshot->array_job_id, parent);
        add_text(texts, het ? &snapshot->het_offset : &snapshot->array_task_id, id);
    }
}

static int64_t read_time(struct span value, const struct header *header, struct texts *texts,
                         const char **member)
{
    if (span_is(value, "Unknown") || span_is(value, "None"))
        return UNKNOWN;
    add_value(texts, member, value);
    return value_time(value, header->captured_at, header->zone);
}

static void read_times(const struct span *values, const struct header *header, struct texts *texts,
                       struct snapshot *snapshot)
{
    struct span state = values[KEY_STATE];
    struct label name = label_printf("%.*s", (int)MIN(span_length(state), 32), state.start);
    enum state_class class = slurm_state_find(name.text)->class;
    /* A flag hides whether the job is waiting again, but then it has not run. */
    bool waiting = class == STATE_WAITING || class == STATE_HELD_FLAG ||
                   (class >= STATE_FLAG && snapshot->sample.run_seconds <= 0);

    snapshot->submit_time =
        read_time(values[KEY_SUBMIT_TIME], header, texts, &snapshot->submitted_at);
    if (!waiting)
        snapshot->start_time =
            read_time(values[KEY_START_TIME], header, texts, &snapshot->started_at);
    if (class == STATE_ENDED)
        snapshot->end_time = read_time(values[KEY_END_TIME], header, texts, &snapshot->ended_at);
    add_text(texts, &snapshot->zone, span_of(header->zone));
}

static void read_exit(struct span value, int64_t *code, int64_t *signal)
{
    *code = span_number(span_split(&value, ':'));
    *signal = span_number(value);
}

/* The first number of "4" or "4-8". */
static int64_t lower_bound(struct span value)
{
    int64_t number = span_take_number(&value);

    return number > MAX_FACTOR * INT64_C(100) ? UNKNOWN : number;
}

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

static int64_t read_gpus(const struct span *values, int64_t node_count, struct span *type)
{
    int64_t nodes = MAX(node_count, 1);
    int64_t tasks = MAX(lower_bound(values[KEY_NUM_TASKS]), 1);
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

static void read_resources(const struct record *record, struct texts *texts,
                           struct snapshot *snapshot)
{
    const struct span *values = record->values;
    bool partial = record_is_partial(record);
    struct span gpu_type = {0};

    snapshot->node_count = lower_bound(values[KEY_NUM_NODES]);
    /* The request must not stand in for an allocation that was cut off. */
    if (partial && !values[KEY_ALLOC_TRES].start && !values[KEY_MIN_CPUS_NODE].start)
        return;
    snapshot->cpus = span_number(resource(values, "cpu"));
    if (snapshot->cpus == UNKNOWN)
        snapshot->cpus = lower_bound(values[KEY_NUM_CPUS]);
    snapshot->memory_bytes = value_size(resource(values, "mem"), MEBIBYTE);
    if (snapshot->memory_bytes <= 0)
        snapshot->memory_bytes = node_lines_memory(record->node_lines);
    snapshot->gpus = read_gpus(values, snapshot->node_count, &gpu_type);
    if (partial && snapshot->gpus == 0)
        snapshot->gpus = UNKNOWN;
    add_value(texts, &snapshot->gpu_type, gpu_type);
    add_value(texts, &snapshot->gpu_index, gpu_index(record->node_lines));
}

void record_to_snapshot(const struct record *record, const struct header *header,
                        struct buffer *text, struct snapshot *snapshot)
{
    const struct span *values = record->values;
    struct texts texts = {.buffer = text};

    buffer_resize(text, 0);
    fields_reset(&snapshot_fields, snapshot);
    snapshot->sample.captured_at = header->captured_at;
    snapshot->sample.run_seconds = value_duration(values[KEY_RUN_TIME]);
    snapshot->limit_seconds = value_duration(values[KEY_TIME_LIMIT]);
    snapshot->restarts = span_number(values[KEY_RESTARTS]);
    snapshot->batch = span_number(values[KEY_BATCH_FLAG]) > 0;
    snapshot->cron = span_is(values[KEY_CRON_JOB], "Yes");
    snapshot->quiet = span_find(values[KEY_COMMENT], "jobherald:quiet") != NULL;
    snapshot->mail_events = value_mail_events(values[KEY_MAIL_TYPE]);
    read_exit(values[KEY_EXIT_CODE], &snapshot->exit_code, &snapshot->signal);
    read_exit(values[KEY_DERIVED_EXIT_CODE], &snapshot->step_exit_code, &snapshot->step_signal);

    read_ids(values, header, &texts, snapshot);
    read_times(values, header, &texts, snapshot);
    read_resources(record, &texts, snapshot);
    add_text(&texts, &snapshot->state, values[KEY_STATE]);
    add_text(&texts, &snapshot->name, values[KEY_NAME]);
    add_value(&texts, &snapshot->user, values[KEY_USER]);
    add_value(&texts, &snapshot->account, values[KEY_ACCOUNT]);
    add_value(&texts, &snapshot->partition, values[KEY_PARTITION]);
    add_value(&texts, &snapshot->qos, values[KEY_QOS]);
    add_value(&texts, &snapshot->nodes, values[KEY_NODE_LIST]);
    add_value(&texts, &snapshot->failed_node, values[KEY_FAILED_NODE]);
    if (!span_is(values[KEY_REASON], "None"))
        add_value(&texts, &snapshot->reason, values[KEY_REASON]);
    if (span_starts(values[KEY_REASON], "DependencyNever"))
        add_value(&texts, &snapshot->dependency, values[KEY_DEPENDENCY]);
    add_value(&texts, &snapshot->command, values[KEY_COMMAND]);
    add_value(&texts, &snapshot->work_dir, values[KEY_WORK_DIR]);
    add_value(&texts, &snapshot->std_out, values[KEY_STD_OUT]);
    add_value(&texts, &snapshot->std_err, values[KEY_STD_ERR]);
    point_members(&texts);
    snapshot->sample.used_memory = used_memory_of(header, snapshot);
}

int64_t used_memory_of(const struct header *header, const struct snapshot *snapshot)
{
    if (header->used_memory == UNKNOWN ||
        (strcmp(header->job_id, snapshot->job_id) != 0 &&
         strcmp(header->job_id, snapshot_label(snapshot).text) != 0))
        return UNKNOWN;
    return header->used_memory;
}
