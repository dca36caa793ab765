/* The readers that model/fields.def names, and the fields that it leaves to be derived. */
#include "common/capture/to_snapshot.h"

#include "common/base/text.h"
#include "common/capture/findings.h"
#include "common/capture/log_path.h"
#include "common/capture/resources.h"
#include "common/capture/values.h"
#include "common/model/snapshot.h"
#include "common/model/task_list.h"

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

/* A range that was cancelled no longer says what it held. */
static void read_tasks(struct conversion *to, struct span value, const char **member)
{
    if (!span_is(value, NO_TASK_ID))
        read_word(to, value, member);
}

static void read_log_path(struct conversion *to, struct span value, const char **member)
{
    struct span job_id = to->values[KEY_JOB_ID];
    struct buffer path = {0};

    if (!span_find_byte(value, '%') && !span_find_byte(value, '\\')) {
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

/* A long one could not be shown, and would be stored for every task. */
static void read_submit_line(struct conversion *to, struct span value, const char **member)
{
    if (to->values[KEY_ARRAY_JOB_ID].start && span_length(value) <= 400)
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

static bool is_quiet(struct span comment)
{
    return span_find(comment, "jobherald:quiet") != NULL;
}

/* Its first line, unless the record was cut there. */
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
    if (to->class != STATE_WAITING)
        job->eligible_time = time_of(to, to->values[KEY_ELIGIBLE_TIME]);
    if (to->values[KEY_BATCH_FLAG].start)
        job->interactive = !job->batch;
    job->cpus = resources.cpus;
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

/* The first of each counts. The job's id must have been read. */
static void read_findings(struct conversion *to, struct span lines)
{
    bool seen[FINDING_COUNT + 1] = {[FINDING_COUNT] = true};

    while (span_length(lines) > 0) {
        struct span value = {0};
        enum finding finding = finding_read(span_split(&lines, '\n'), &value);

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
    if (span_length(findings) > 0 && (!header->job_id[0] || header_is_about(header, snapshot))) {
        read_findings(&to, findings);
        point_at_texts(&to);
    }
    snapshot->sample = sample_of(header, snapshot, snapshot->sample.run_seconds);
}

static int64_t of_all_tasks(int64_t total, int64_t mean, int64_t tasks)
{
    if (total != UNKNOWN || mean == UNKNOWN || __builtin_mul_overflow(mean, tasks, &mean))
        return total;
    return mean;
}

static struct activity activity_of(const struct usage *usage, int64_t tasks)
{
    struct activity activity = usage->activity;

    activity.read_bytes = of_all_tasks(activity.read_bytes, usage->task_read_bytes, tasks);
    activity.written_bytes = of_all_tasks(activity.written_bytes, usage->task_written_bytes, tasks);
    activity.is_measured = activity.cpu_seconds != UNKNOWN || activity.read_bytes != UNKNOWN ||
                           activity.gpu_percent != UNKNOWN;
    return activity;
}

struct sample sample_of(const struct header *header, const struct snapshot *snapshot,
                        int64_t run_seconds)
{
    const struct usage *usage = &header->usage;
    struct sample sample = {header->captured_at, run_seconds, .used_memory = UNKNOWN};

    if (!header->has_usage || !header_is_about(header, snapshot))
        return sample;
    sample.used_memory = MAX(usage->task_memory, usage->total_memory);
    if (usage->total_memory != UNKNOWN)
        sample.memory_covers |= MEMORY_OF_ALL_TASKS;
    sample.activity = activity_of(usage, MAX(snapshot->task_count, 1));
    /* Only cgroup v2 gives no virtual size. */
    if (usage->virtual_memory == 0)
        sample.memory_covers |= MEMORY_WITH_CACHE;
    return sample;
}

void node_change_to_snapshot(const struct node_change *change, struct buffer *text,
                             struct snapshot *snapshot)
{
    struct conversion to = {.snapshot = snapshot, .text = text};

    buffer_resize(text, 0);
    fields_reset(&snapshot_fields, snapshot);
    snapshot->sample.activity.is_measured = false;
    snapshot->job_id = "";
    snapshot->state = event_kinds[change->kind].name;
    snapshot->submit_time = change->at;
    read_text(&to, change->node, &snapshot->nodes);
    read_word(&to, change->reason, &snapshot->reason);
    point_at_texts(&to);
}
