#include "collector/capture_entry.h"

#include <inttypes.h>

#include "collector/listing.h"
#include "common/base/hash.h"
#include "common/capture/record.h"
#include "common/model/cause.h"
#include "common/model/implied_end.h"

/* A record in scontrol's layout, for a job of which scontrol gave none. Pure. */

static void add_value(struct buffer *out, const char *key, struct span value)
{
    buffer_add(out, key);
    if (value.start)
        buffer_append(out, value.start, span_length(value));
}

static void add_if_known(struct buffer *out, const char *key, struct span value)
{
    if (value.start)
        add_value(out, key, value);
}

/* squeue's "1:05" is scontrol's "00:01:05". */
static void add_duration(struct buffer *out, const char *key, struct span value)
{
    static const char zeros[] = "00:00:00";

    buffer_add(out, key);
    if (span_find_byte(value, ':') && span_length(value) < strlen(zeros))
        buffer_append(out, zeros, strlen(zeros) - span_length(value));
    buffer_append(out, value.start, span_length(value));
}

static void add_identity(struct buffer *out, const struct squeue_row *row, const struct span *known)
{
    buffer_printf(out, "JobId=%" PRId64, row->id);
    if (row->array_job_id != UNKNOWN && row->array_task_id != UNKNOWN)
        buffer_printf(out, " ArrayJobId=%" PRId64 " ArrayTaskId=%" PRId64, row->array_job_id,
                      row->array_task_id);
    add_if_known(out, " ArrayTaskThrottle=", known[KEY_ARRAY_THROTTLE]);
    add_if_known(out, " HetJobId=", known[KEY_HET_JOB_ID]);
    add_if_known(out, " HetJobOffset=", known[KEY_HET_OFFSET]);
    add_value(out, " JobName=", known[KEY_NAME]);
    add_value(out, "\n   UserId=", row->login);
    buffer_printf(out, "(%" PRId64 ") GroupId=(null)", row->uid);
}

static void add_state(struct buffer *out, const struct squeue_row *row, const struct span *known)
{
    add_value(out, "\n   JobState=", row->state);
    buffer_printf(out, "\n   Restarts=%" PRId64, row->restarts);
    add_if_known(out, " BatchFlag=", known[KEY_BATCH_FLAG]);
    if (row->exit_code != UNKNOWN && row->signal != UNKNOWN)
        buffer_printf(out, " ExitCode=%" PRId64 ":%" PRId64, row->exit_code, row->signal);
    add_if_known(out, "\n   Account=", known[KEY_ACCOUNT]);
    add_if_known(out, " QOS=", known[KEY_QOS]);
    add_duration(out, "\n   RunTime=", row->run_time);
    add_duration(out, " TimeLimit=", row->time_limit);
    add_value(out, "\n   SubmitTime=", row->submitted_at);
    add_value(out, "\n   StartTime=", row->started_at);
    add_value(out, " EndTime=", row->ended_at);
    add_if_known(out, "\n   CronJob=", known[KEY_CRON_JOB]);
    add_value(out, "\n   Partition=", row->partition);
    add_value(out, "\n   NodeList=", row->nodes);
    buffer_add(out, "\n   Source=squeue\n");
}

/* From the resources on, a record says what was asked for, and that outlasts a state. */
static void add_requests(struct buffer *out, const struct squeue_row *row, struct span text,
                         const struct span *known)
{
    bool same_run = span_number(known[KEY_RESTARTS]) == row->restarts;
    /* A range's paths hold a stand-in for the task's number. */
    bool same_task = span_number(known[KEY_ARRAY_TASK_ID]) == row->array_task_id;
    bool reached = false;

    while (span_length(text) > 0) {
        struct span line = span_split(&text, '\n');
        const char *value;
        enum key key = key_read(span_trim(line), &value);

        reached |= key == KEY_NUM_NODES || key_is_free_text(key);
        if (!reached || !value || (key == KEY_NODES && !same_run))
            continue;
        if ((key == KEY_STD_OUT || key == KEY_STD_ERR) && !same_task)
            line.end = value;
        buffer_append(out, line.start, span_length(line));
        buffer_add(out, "\n");
    }
}

/* Appends it, marked Source=squeue. State, exit code, times, partition and nodes are the row's. The
 * rest is carried forward from `known`, a neutralised record of the same job. If that is absent,
 * the record is minimal: it has no name, account, paths or resources. */
static void row_record_write(const struct squeue_row *row, struct span known, struct buffer *out)
{
    struct record record = {0};

    if (known.start)
        record_split(known, &record);
    add_identity(out, row, record.values);
    add_state(out, row, record.values);
    add_requests(out, row, known, record.values);
    buffer_add(out, "\n");
}

/* What the parser made of a text. */
struct read_back {
    const struct squeue_row *expected; /* may be NULL */
    bool check_exit;
    struct event **job; /* gets a copy of the snapshot; may be NULL */
    int snapshots;
    bool faulty;
    struct entry_summary summary;
};

static int64_t mix_text(int64_t hash, struct span text)
{
    int64_t both[] = {hash, hash_bytes(text.start ? text.start : "", span_length(text))};

    return hash_bytes(both, sizeof(both));
}

static int64_t run_of(const struct squeue_row *row)
{
    return mix_text(row->restarts, row->submitted_at);
}

int64_t entry_submitted(struct span submitted_at)
{
    return mix_text(0, submitted_at);
}

int64_t entry_run_state_hash(const struct squeue_row *row)
{
    return mix_text(run_of(row), row->state);
}

/* The parser has already left out priorities, forecasts and the scheduler's times. */
static int64_t hash_details(struct snapshot snapshot, enum state_class class)
{
    snapshot.sample = (struct sample){0};
    if (class == STATE_WAITING && !cause_will_last(&snapshot))
        snapshot.reason = NULL;
    snapshot.zone = NULL;
    for (enum finding finding = 0; finding < FINDING_STEP_EXIT_CODE; finding++)
        *finding_member(finding, &snapshot) = NULL;
    return fields_hash(&snapshot_fields, &snapshot, 0);
}

static bool agrees(const struct read_back *read, const struct snapshot *snapshot)
{
    const struct squeue_row *expected = read->expected;

    if (read->check_exit &&
        (snapshot->exit_code != expected->exit_code || snapshot->signal != expected->signal))
        return false;
    return span_number(span_of(snapshot->job_id)) == expected->id && snapshot->user &&
           span_is(expected->login, snapshot->user) &&
           read->summary.run_state_hash == entry_run_state_hash(expected);
}

static void snapshot_cb(void *context, const struct snapshot *snapshot, bool repeated)
{
    struct read_back *read = context;
    struct entry_summary *summary = &read->summary;

    (void)repeated;
    read->snapshots++;
    summary->class = slurm_state_find(snapshot->state)->class;
    summary->run = mix_text(snapshot->restarts, span_of(snapshot->submitted_at));
    summary->run_state_hash = mix_text(summary->run, span_of(snapshot->state));
    summary->details = hash_details(*snapshot, summary->class);
    summary->used_memory = snapshot->sample.used_memory;
    summary->owner = mix_text(0, span_of(snapshot->user));
    summary->restarts = snapshot->restarts;
    summary->submitted = mix_text(0, span_of(snapshot->submitted_at));
    summary->has_findings = snapshot->requeue_cause || snapshot->log_cause;
    if (read->job) {
        event_destroy(*read->job);
        *read->job = event_copy(&(struct event){.snapshot = *snapshot});
    }
    summary->name = mix_text(0, span_of(snapshot->name));
    summary->implies_end = implied_end_of_cron_run(snapshot) != NULL;
    summary->minimal = !snapshot->name && !snapshot->work_dir;
    read->faulty |= read->expected && !agrees(read, snapshot);
}

static void problem_cb(void *context, int64_t line, const char *cause)
{
    (void)line;
    (void)cause;
    ((struct read_back *)context)->faulty = true;
}

static bool read_back(struct capture_entry *entry, struct span text, struct read_back read,
                      struct entry_summary *summary)
{
    if (!entry->stream)
        entry->stream = stream_create();
    stream_begin(entry->stream, (struct parser_sink){snapshot_cb, problem_cb, &read}, STREAM_START);
    stream_write(entry->stream, text, ENDING_SETTLED);
    *summary = read.summary;
    return read.snapshots == 1 && !read.faulty;
}

bool entry_summarise(struct capture_entry *entry, struct span text, struct entry_summary *summary)
{
    return read_back(entry, text, (struct read_back){0}, summary);
}

void entry_write_header(struct buffer *out, const char *id, time_t captured_at)
{
    char date[64] = "";
    struct tm local;

    if (localtime_r(&captured_at, &local))
        strftime(date, sizeof(date), "%a %b %e %H:%M:%S %Z %Y", &local);
    buffer_printf(out, HEADER_MARK " %s\n\ncaptured %s\n\n", id, date);
}

static void start_text(struct capture_entry *entry, const struct squeue_row *row,
                       struct entry_header header)
{
    buffer_resize(&entry->text, 0);
    entry_write_header(&entry->text, label_printf("%" PRId64, row->id).text, header.captured_at);
    if (header.usage && header.usage->task_memory > 0 && squeue_row_class(row) == STATE_RUNNING) {
        usage_write(header.usage, &entry->text);
        buffer_add(&entry->text, "\n");
    }
}

static struct span text_from(const struct capture_entry *entry, size_t offset)
{
    return (struct span){entry->text.data + offset, entry->text.data + entry->text.length};
}

static bool is_whole(struct span text)
{
    struct record record;

    record_split(text, &record);
    return record_is_whole(&record);
}

static bool holds_twice(struct span text, const char *word)
{
    const char *first = span_find(text, word);

    return first && span_find((struct span){first + 1, text.end}, word);
}

bool entry_from_record(struct capture_entry *entry, const struct squeue_row *row,
                       struct span record, bool exact, struct entry_header header)
{
    /* An exit code can change after the end, so it is compared only when there is a choice. */
    struct read_back read = {row, .check_exit = holds_twice(record, " ExitCode=")};
    const char *user_line = NULL;

    /* A command can break off anywhere, and still exit with 0. */
    while (record.end > record.start && record.end[-1] != '\n')
        record.end--;
    exact &= span_length(record) > 1 && record.end[-2] == '\n';

    while ((user_line = neutralise_next_user_line(record, user_line, row->uid))) {
        start_text(entry, row, header);

        size_t header_length = entry->text.length;

        if (neutralise_record(record, user_line, row, &entry->text) &&
            (exact || is_whole(text_from(entry, header_length))) &&
            read_back(entry, text_from(entry, 0), read, &entry->summary))
            return true;
    }
    return false;
}

static bool make_from_row(struct capture_entry *entry, const struct squeue_row *row,
                          struct span known, struct entry_header header)
{
    start_text(entry, row, header);
    row_record_write(row, known, &entry->text);
    return read_back(entry, text_from(entry, 0), (struct read_back){.expected = row},
                     &entry->summary);
}

/* Slurm's ids wrap, and a requeue changes the submit time. */
static bool is_same_job(const struct entry_summary *earlier, const struct squeue_row *row)
{
    return earlier->owner == mix_text(0, row->login) &&
           (earlier->run == run_of(row) || earlier->restarts < row->restarts);
}

bool entry_carry_forward(struct capture_entry *entry, const struct squeue_row *row,
                         struct span earlier, struct entry_header header)
{
    struct span known = {span_find(earlier, "JobId="), earlier.end};
    struct entry_summary summary;

    if (known.start && entry_summarise(entry, earlier, &summary) && is_same_job(&summary, row) &&
        make_from_row(entry, row, known, header))
        return true;
    return entry_from_row(entry, row, header);
}

bool entry_from_row(struct capture_entry *entry, const struct squeue_row *row,
                    struct entry_header header)
{
    return make_from_row(entry, row, (struct span){0}, header);
}

struct event *entry_read_job(struct capture_entry *reader, struct span text)
{
    struct event *job = NULL;
    struct entry_summary summary;

    read_back(reader, text, (struct read_back){.job = &job}, &summary);
    return job;
}

void entry_add_findings(struct capture_entry *entry, struct span lines)
{
    struct span old = buffer_span(&entry->text);
    const char *record = span_find(old, "JobId=");
    struct buffer text = {0};
    struct entry_summary summary;

    if (span_length(lines) == 0 || !record)
        return;
    buffer_append(&text, old.start, (size_t)(record - old.start));
    buffer_append(&text, lines.start, span_length(lines));
    buffer_add(&text, "\n");
    buffer_append(&text, record, (size_t)(old.end - record));
    if (entry_summarise(entry, buffer_span(&text), &summary) &&
        summary.run_state_hash == entry->summary.run_state_hash) {
        buffer_free(&entry->text);
        entry->text = text;
        entry->summary = summary;
    } else {
        buffer_free(&text);
    }
}

void entry_free(struct capture_entry *entry)
{
    buffer_free(&entry->text);
    stream_destroy(entry->stream);
    entry->stream = NULL;
}
