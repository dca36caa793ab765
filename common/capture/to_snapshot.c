/* The readers that model/fields.def names, and the fields that it leaves to be derived. */
#include "common/capture/to_snapshot.h"

#include <ctype.h>
#include <fnmatch.h>
#include <limits.h>

#include "common/base/text.h"
#include "common/capture/values.h"
#include "common/model/array.h"
#include "common/model/hostlist.h"
#include "common/model/launcher.h"

enum {
    MAX_WIDTH = 10
};

static struct span either(struct span first, struct span second)
{
    return first.start ? first : second;
}

/* What a pattern of sbatch's file names, such as %j, stands for; absent if the record does not
 * tell. scontrol expands only some patterns. */
static struct span value_of(char letter, const struct span *values, struct span job_id)
{
    struct span task = either(values[KEY_ARRAY_TASK_ID], span_of(NO_TASK_ID));

    switch (letter) {
    case '%':
        return span_of("%");
    case 'j':
    case 'J':
        return job_id;
    case 'A':
        return either(values[KEY_ARRAY_JOB_ID], job_id);
    case 'a':
        return span_number(task) == UNKNOWN ? (struct span){0} : task;
    case 'b':
        return span_number(task) == UNKNOWN ? (struct span){0}
                                            : (struct span){task.end - 1, task.end};
    case 'n':
    case 't':
        return span_of("0");
    case 'r':
        return values[KEY_RESTARTS];
    case 's':
        return span_of("batch");
    case 'u':
        return values[KEY_USER];
    case 'x':
        return values[KEY_NAME];
    case 'N':
        return values[KEY_BATCH_HOST];
    default:
        return (struct span){0};
    }
}

/* The working directory, which scontrol puts before a relative pattern, is no part of it. */
static void take_work_dir(struct span *path, struct span work_dir, struct buffer *out)
{
    size_t length = span_length(work_dir);

    if (length > 0 && span_length(*path) > length && path->start[length] == '/' &&
        memcmp(path->start, work_dir.start, length) == 0) {
        buffer_append(out, path->start, length);
        path->start += length;
    }
}

/* Appends the path that the batch script got. `values` are the record's, by key. A pattern that
 * cannot be told stays as it is. Returns true if the result is a guess. */
static bool log_path_expand(struct span path, const struct span *values, struct span job_id,
                            struct buffer *out)
{
    bool is_guess = false;

    take_work_dir(&path, values[KEY_WORK_DIR], out);

    /* A backslash turns every pattern off. */
    bool literal = span_find_byte(path, '\\') != NULL;

    while (path.start < path.end && out->length <= PATH_MAX) {
        struct span rest = {path.start + 1, path.end};
        int64_t width = span_take_number(&rest);
        bool is_pattern = !literal && *path.start == '%' && rest.start < rest.end;
        struct span value = is_pattern ? value_of(*rest.start, values, job_id) : (struct span){0};

        if (span_length(value) == 0) {
            buffer_append(out, path.start, *path.start != '\\');
            path.start++;
            continue;
        }
        for (int64_t i = (int64_t)span_length(value);
             i < MIN(width, MAX_WIDTH) && strchr("AajJnrt", *rest.start); i++)
            buffer_add(out, "0");
        buffer_append(out, value.start, span_length(value));
        is_guess |= *rest.start == 'N';
        path.start = rest.start + 1;
    }
    return is_guess;
}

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

        if (gpus <= 0)
            gpus = count * sources[i].factor;
    }
    return gpus;
}

/* From the allocation, or from the request if there is none. */
static struct span resource(const struct span *values, const char *name)
{
    struct span allocated = value_tres(values[KEY_ALLOC_TRES], name);

    return allocated.start ? allocated : value_tres(values[KEY_REQ_TRES], name);
}

/* A job's CPUs, GPUs and memory. What the record does not show is UNKNOWN or absent. */
struct resources {
    int64_t cpus;
    int64_t memory_bytes;
    int64_t gpus;
    struct span gpu_type;
    struct span gpu_index;
};

static struct resources resources_of(const struct record *record)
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

/* From 26.05, OverSubscribe is NO for ordinary jobs too, and Exclusive tells them apart. */
static bool has_whole_nodes(const struct span *values)
{
    if (values[KEY_EXCLUSIVE].start)
        return span_in_list(values[KEY_EXCLUSIVE], "NODE,TOPO");
    return span_is(values[KEY_OVER_SUBSCRIBE], "NO");
}

/* A task that asks for one thread of a core is given both, and is counted as two CPUs. */
static int64_t deciding_cpus_per_task(const struct record *record, int64_t cpus)
{
    const struct span *values = record->values;
    int64_t asked = span_number(values[KEY_CPUS_PER_TASK]);
    int64_t given = cpus / MAX(value_lower_bound(values[KEY_NUM_TASKS]), 1);

    if (record_is_partial(record) || has_whole_nodes(values) || values[KEY_CPUS_PER_TRES].start ||
        given / 2 > asked)
        return UNKNOWN;
    return asked;
}

/* A record on its way to a snapshot. */
struct conversion {
    const struct span *values;
    const struct header *header;
    struct snapshot *snapshot;
    enum state_class class;
    /* The buffer moves as it grows, so members are pointed into it only at the end. */
    struct buffer *text;
    struct {
        const char **member;
        size_t offset;
    } texts[sizeof(struct snapshot) / sizeof(const char *)];
    size_t text_count;
};

/* Text as it stands. */
static void read_text(struct conversion *to, struct span value, const char **member)
{
    if (span_length(value) == 0 || span_length(value) > MAX_VALUE_BYTES)
        return;
    to->texts[to->text_count].member = member;
    to->texts[to->text_count++].offset = to->text->length;
    /* A name can span lines, and an editor may have changed their ends. */
    for (const char *crlf;
         (crlf = span_find_byte(value, '\r')) && crlf + 1 < value.end && crlf[1] == '\n';
         value.start = crlf + 1)
        utf8_add_repaired(to->text, (struct span){value.start, crlf});
    utf8_add_repaired(to->text, value);
    buffer_append(to->text, "", 1);
}

/* Text, unless it is one of Slurm's words for nothing. */
static void read_word(struct conversion *to, struct span value, const char **member)
{
    if (!value_is_nothing(value))
        read_text(to, value, member);
}

static void read_batch_host(struct conversion *to, struct span value, const char **member)
{
    if (value_is_nothing(to->values[KEY_NODE_LIST]))
        read_word(to, value, member);
}

/* A record with no job line is the header's job, which may be written "49_1" or "52+1". */
static void read_job_id(struct conversion *to, struct span value, const char **member)
{
    struct snapshot *job = to->snapshot;
    struct span id = span_of(to->header->job_id);
    bool het = span_find_byte(id, '+') != NULL;

    read_text(to, value.start ? value : id, member);
    struct span parent = span_split(&id, het ? '+' : '_');
    if (!value.start && id.start) {
        read_text(to, parent, het ? &job->het_job_id : &job->array_job_id);
        read_text(to, id, het ? &job->het_offset : &job->array_task_id);
    }
}

/* A range that was cancelled no longer lists its tasks. */
static void read_tasks(struct conversion *to, struct span value, const char **member)
{
    if (!span_is(value, NO_TASK_ID))
        read_word(to, value, member);
}

static void read_log_path(struct conversion *to, struct span value, const char **member)
{
    struct span job_id = to->values[KEY_JOB_ID];
    struct buffer path = {0};
    /* Slurm 25.11 began both to print the submit line, and to expand every pattern itself. */
    bool is_expanded = to->values[KEY_SUBMIT_LINE].start != NULL;

    if (is_expanded || (!span_find_byte(value, '%') && !span_find_byte(value, '\\'))) {
        read_word(to, value, member);
        return;
    }
    if (log_path_expand(value, to->values, job_id.start ? job_id : span_of(to->header->job_id),
                        &path))
        to->snapshot->log_is_guess = 1;
    read_word(to, buffer_span(&path), member);
    buffer_free(&path);
}

static void read_reason(struct conversion *to, struct span value, const char **member)
{
    if (!span_is(value, "None"))
        read_word(to, value, member);
}

static void read_dependency(struct conversion *to, struct span value, const char **member)
{
    if (to->class == STATE_WAITING || span_is(to->values[KEY_STATE], "CANCELLED") ||
        span_starts(to->values[KEY_REASON], "DependencyNever"))
        read_word(to, value, member);
}

static void read_time_text(struct conversion *to, struct span value, const char **member)
{
    if (!span_is(value, "Unknown"))
        read_reason(to, value, member);
}

/* A flag hides whether the job is waiting again, but then it has not run. */
static bool has_started(const struct conversion *to)
{
    return to->class != STATE_WAITING && to->class != STATE_HELD_FLAG &&
           (to->class < STATE_FLAG || to->snapshot->sample.run_seconds > 0);
}

static int64_t time_of(const struct conversion *to, struct span value)
{
    return value_time(value, to->header->captured_at, to->header->zone);
}

static void read_start(struct conversion *to, struct span value, const char **member)
{
    if (has_started(to)) {
        read_time_text(to, value, member);
        to->snapshot->start_time = time_of(to, value);
    }
}

static void read_end(struct conversion *to, struct span value, const char **member)
{
    if (to->class == STATE_ENDED || span_is(to->values[KEY_STATE], "COMPLETING")) {
        read_time_text(to, value, member);
        to->snapshot->end_time = time_of(to, value);
    }
}

static bool is_part_of_word(char byte)
{
    return isalnum((unsigned char)byte) || byte == '_' || byte == '-';
}

static bool has_word(struct span comment, const char *word)
{
    struct span rest = comment;

    for (const char *found; (found = span_find(rest, word));) {
        rest.start = found + strlen(word);
        if ((found == comment.start || !is_part_of_word(found[-1])) &&
            (rest.start == rest.end || !is_part_of_word(*rest.start)))
            return true;
    }
    return false;
}

static bool is_quiet(struct span comment)
{
    return has_word(comment, "jobherald:quiet");
}

/* The comment's first line, unless the record was cut there. */
static struct span comment_of(struct span value, const struct record *record)
{
    struct span line = span_split(&value, '\n');
    const char *extra = span_find(line, " Extra=");

    line.end = extra ? extra : line.end;
    return record->undecided || !line.start ? (struct span){0} : span_trim(line);
}

static void derive(struct conversion *to, const struct record *record)
{
    struct resources resources = resources_of(record);
    struct snapshot *job = to->snapshot;

    job->signal = value_signal(to->values[KEY_EXIT_CODE]);
    job->step_signal = value_signal(to->values[KEY_DERIVED_EXIT_CODE]);
    job->submit_time = time_of(to, to->values[KEY_SUBMIT_TIME]);
    job->eligible_time = time_of(to, to->values[KEY_ELIGIBLE_TIME]);
    if (to->class == STATE_WAITING && job->eligible_time > to->header->captured_at)
        job->eligible_time = UNKNOWN;
    job->notify = has_word(to->values[KEY_COMMENT], "jobherald:notify");
    if (to->values[KEY_BATCH_FLAG].start)
        job->interactive = !job->batch;
    if (!job->cron && record_is_partial(record) && !to->values[KEY_COMMAND].start)
        job->cron = UNKNOWN;
    job->cpus = resources.cpus;
    job->cpus_per_task = deciding_cpus_per_task(record, resources.cpus);
    job->gpus = resources.gpus;
    job->memory_bytes = resources.memory_bytes;
    read_word(to, comment_of(to->values[KEY_COMMENT], record), &job->comment);
    read_word(to, resources.gpu_type, &job->gpu_type);
    read_word(to, resources.gpu_index, &job->gpu_index);
    read_text(to, span_of(to->header->zone), &job->zone);
}

static bool header_is_about(const struct header *header, const struct snapshot *snapshot)
{
    return strcmp(header->job_id, snapshot->job_id) == 0 ||
           strcmp(header->job_id, snapshot_label(snapshot).text) == 0;
}

/* Of two lines for one finding, the first counts. */
static void read_findings(struct conversion *to, struct span lines)
{
    bool seen[FINDING_COUNT + 1] = {[FINDING_COUNT] = true, [FINDING_EXCERPT] = true};
    struct buffer excerpt = {0};

    while (span_length(lines) > 0) {
        struct span value = {0};
        enum finding finding = finding_read(span_split(&lines, '\n'), &value);

        if (finding == FINDING_EXCERPT)
            buffer_printf_item(&excerpt, "\n", "%.*s", (int)span_length(value), value.start);
        if (seen[finding])
            continue;
        seen[finding] = true;
        if (finding != FINDING_STEP_EXIT_CODE) {
            read_word(to, value, finding_member(finding, to->snapshot));
        } else if (value_exit_code(value) != UNKNOWN) {
            to->snapshot->step_exit_code = value_exit_code(value);
            to->snapshot->step_signal = value_signal(value);
        }
    }
    read_text(to, buffer_span(&excerpt), &to->snapshot->log_excerpt);
    buffer_free(&excerpt);
}

/* A session's log is its server's, and holds errors that the person saw and the server survived.
 * They are a cause only if the session failed. */
static void drop_errors_of_session(struct snapshot *job)
{
    if (!text_equal(job->state, "FAILED") && launcher_is_interactive(job))
        job->log_cause = job->log_facts = job->log_line = job->log_excerpt = NULL;
}

static void point_at_texts(const struct conversion *to)
{
    for (size_t i = 0; i < to->text_count; i++)
        *to->texts[i].member = to->text->data + to->texts[i].offset;
}

void record_to_snapshot(const struct record *record, const struct header *header,
                        struct span findings, struct buffer *text, struct snapshot *snapshot)
{
    struct span state = record->values[KEY_STATE];
    struct label name = label_printf("%.*s", (int)MIN(span_length(state), 32), state.start);
    struct conversion to = {record->values, header, snapshot, slurm_state_find(name.text)->class,
                            .text = text};

    buffer_resize(text, 0);
    fields_reset(&snapshot_fields, snapshot);
    snapshot->sample.run_seconds = value_run_time(record->values[KEY_RUN_TIME]);

#define READ_TEXT(member, reader, value) reader(&to, value, &snapshot->member);
#define READ_NUMBER(member, reader, value) snapshot->member = reader(value);
#define READ(type, member, format, key, spelling, line, place, reader, ...)                        \
    READ_##type(member, reader, record->values[key])
#define DERIVED(...)
#include "common/model/fields.def"

    derive(&to, record);
    point_at_texts(&to);
    if (launcher_is_interactive(snapshot))
        snapshot->interactive = 1;
    if (span_length(findings) > 0 && (!header->job_id[0] || header_is_about(header, snapshot))) {
        read_findings(&to, findings);
        point_at_texts(&to);
        drop_errors_of_session(snapshot);
    }
    snapshot->sample = sample_of(header, snapshot, snapshot->sample.run_seconds);
}

static int64_t of_all_tasks(int64_t total, int64_t mean, int64_t tasks)
{
    if (total != UNKNOWN || mean == UNKNOWN || __builtin_mul_overflow(mean, tasks, &mean))
        return total;
    return mean;
}

/* A MIG device's type is its profile, such as "1g.10gb" or "nvidia_a100_3g.20gb". */
static bool is_mig_type(const char *type)
{
    return type &&
           (fnmatch("*[0-9]g[._][0-9]*", type, FNM_CASEFOLD) == 0 || strcasestr(type, "mig"));
}

static struct activity activity_of(const struct usage *usage, const struct snapshot *job)
{
    struct activity activity = usage->activity;
    int64_t tasks = MAX(job->task_count, 1);

    activity.read_bytes = of_all_tasks(activity.read_bytes, usage->task_read_bytes, tasks);
    activity.written_bytes = of_all_tasks(activity.written_bytes, usage->task_written_bytes, tasks);
    activity.is_measured = activity.cpu_seconds != UNKNOWN || activity.read_bytes != UNKNOWN ||
                           activity.gpu_percent != UNKNOWN || activity.is_partial != UNKNOWN;
    /* The use of a MIG device always reads 0. */
    if (activity.gpu_percent == 0 && is_mig_type(job->gpu_type))
        activity.gpu_percent = UNKNOWN;
    /* One component may wait while another works, so its own counters cannot show a hang. */
    if (job->het_job_id)
        activity.read_bytes = activity.written_bytes = UNKNOWN;
    return activity;
}

struct sample sample_of(const struct header *header, const struct snapshot *snapshot,
                        int64_t run_seconds)
{
    const struct usage *usage = &header->usage;
    struct sample sample = {header->captured_at, run_seconds, .used_memory = UNKNOWN,
                            .task_memory = UNKNOWN, .stalled_seconds = UNKNOWN};

    if (!header->has_usage || !header_is_about(header, snapshot))
        return sample;
    sample.stalled_seconds = usage->stalled_seconds;
    sample.used_memory = MAX(usage->task_memory, usage->total_memory);
    sample.task_memory = usage->task_memory;
    if (usage->total_memory != UNKNOWN)
        sample.memory_covers |= MEMORY_OF_ALL_TASKS;
    sample.activity = activity_of(usage, snapshot);
    sample.log = usage->log;
    sample.log.is_seen = usage->log.bytes != UNKNOWN || usage->log.cause_age != UNKNOWN ||
                         usage->log.percent != UNKNOWN;
    /* Only cgroup v2 gives no virtual size. */
    if (usage->virtual_memory == 0)
        sample.memory_covers |= MEMORY_WITH_CACHE;
    return sample;
}

void node_change_clean(struct node_change *change, struct buffer *text)
{
    struct conversion to = {.text = text};
    const char *node = NULL;
    const char *reason = NULL;

    buffer_resize(text, 0);
    read_text(&to, change->node, &node);
    read_word(&to, change->reason, &reason);
    point_at_texts(&to);
    change->node = span_of(node ? node : "");
    change->reason = span_of(reason ? reason : "");
}
