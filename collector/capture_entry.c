#include "collector/capture_entry.h"

#include <inttypes.h>

#include "collector/listing.h"
#include "common/base/hash.h"
#include "common/base/text.h"
#include "common/capture/record.h"
#include "common/capture/stream.h"
#include "common/capture/values.h"
#include "common/model/cause.h"
#include "common/model/implied_end.h"

enum {
    MAX_SACCT_VALUE_BYTES = 1024
};

/* A record in scontrol's layout, for a job of which scontrol gave none. */
struct draft {
    struct buffer *out;
    const struct squeue_row *row;
    const struct span *details; /* by key: what the row lacks, as far as it is known */
    bool is_from_sacct;
};

/* sacct's values can hold any bytes. The others are squeue's, or were neutralised before. */
static void add_value(const struct draft *draft, const char *key, struct span value)
{
    char *text = xstrndup(value.start ? value.start : "", span_length(value));

    if (draft->is_from_sacct)
        text_replace(&text, text_harmless(text, MAX_SACCT_VALUE_BYTES));
    buffer_add(draft->out, key);
    buffer_add(draft->out, text);
    free(text);
}

static void add_detail(const struct draft *draft, const char *label, enum key key)
{
    if (draft->details[key].start)
        add_value(draft, label, draft->details[key]);
}

/* squeue's "1:05" is scontrol's "00:01:05". */
static void add_duration(const struct draft *draft, const char *key, struct span value)
{
    static const char zeros[] = "00:00:00";

    buffer_add(draft->out, key);
    if (span_find_byte(value, ':') && span_length(value) < strlen(zeros))
        buffer_append(draft->out, zeros, strlen(zeros) - span_length(value));
    add_value(draft, "", value);
}

static void add_identity(const struct draft *draft)
{
    const struct squeue_row *row = draft->row;

    buffer_printf(draft->out, "JobId=%" PRId64, row->id);
    /* sacct gives a range of tasks whole, but squeue's row names only one task of it. */
    if (row->array_job_id != UNKNOWN && (row->array_task_id != UNKNOWN || draft->is_from_sacct)) {
        buffer_printf(draft->out, " ArrayJobId=%" PRId64, row->array_job_id);
        add_value(draft, " ArrayTaskId=", row->array_tasks);
    }
    add_detail(draft, " ArrayTaskThrottle=", KEY_ARRAY_THROTTLE);
    add_detail(draft, " HetJobId=", KEY_HET_JOB_ID);
    add_detail(draft, " HetJobOffset=", KEY_HET_OFFSET);
    add_value(draft, " JobName=", draft->details[KEY_NAME]);
    add_value(draft, "\n   UserId=", row->login);
    buffer_printf(draft->out, "(%" PRId64 ") GroupId=(null)", row->uid);
}

/* Appends the record's lines up to Source=. The requests follow those. */
static void write_draft(const struct draft *draft)
{
    const struct squeue_row *row = draft->row;

    add_identity(draft);
    if (draft->is_from_sacct) {
        add_detail(draft, "\n   Priority=0 Account=", KEY_ACCOUNT);
        add_detail(draft, " QOS=", KEY_QOS);
    }
    add_value(draft, "\n   JobState=", row->state);
    buffer_printf(draft->out, "\n   Restarts=%" PRId64, row->restarts);
    add_detail(draft, " BatchFlag=", KEY_BATCH_FLAG);
    if (row->exit_code != UNKNOWN && row->signal != UNKNOWN)
        buffer_printf(draft->out, " ExitCode=%" PRId64 ":%" PRId64, row->exit_code, row->signal);
    if (!draft->is_from_sacct) {
        add_detail(draft, "\n   Account=", KEY_ACCOUNT);
        add_detail(draft, " QOS=", KEY_QOS);
    }
    add_duration(draft, "\n   RunTime=", row->run_time);
    add_duration(draft, " TimeLimit=", row->time_limit);
    add_value(draft, "\n   SubmitTime=", row->submitted_at);
    add_value(draft, "\n   StartTime=", row->started_at);
    add_value(draft, " EndTime=", row->ended_at);
    add_detail(draft, "\n   CronJob=", KEY_CRON_JOB);
    add_value(draft, "\n   Partition=", row->partition);
    add_value(draft, "\n   NodeList=", row->nodes);
    buffer_printf(draft->out, "\n   Source=%s\n", draft->is_from_sacct ? "sacct" : "squeue");
}

/* From the resources on, a record says what the job asked for, which no change of state alters. */
static void copy_requests(struct buffer *out, const struct squeue_row *row, struct span text,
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

/* State, exit code, times, partition and nodes are the row's. The rest is carried forward from
 * `known`, a neutralised record of the same job. If that is absent, the record is minimal: it has
 * no name, account, paths or resources. */
static void write_squeue_record(struct buffer *out, const struct squeue_row *row, struct span known)
{
    struct record record = {0};

    if (known.start)
        record_split(known, &record);
    write_draft(&(struct draft){out, row, .details = record.values});
    copy_requests(out, row, known, record.values);
    buffer_add(out, "\n");
}

static void write_sacct_record(struct buffer *out, const struct squeue_row *row,
                               const struct sacct_run *run)
{
    struct span resources = run->columns[SACCT_RESOURCES];
    struct label het_job_id = label_printf("%" PRId64, row->het_job_id);
    struct label het_offset = label_printf("%" PRId64, row->id - row->het_job_id);
    struct span details[KEY_COUNT] = {[KEY_NAME] = run->columns[SACCT_NAME],
                                      [KEY_ACCOUNT] = run->columns[SACCT_ACCOUNT],
                                      [KEY_QOS] = run->columns[SACCT_QOS]};
    struct draft draft = {out, row, details, .is_from_sacct = true};

    if (row->het_job_id != UNKNOWN) {
        details[KEY_HET_JOB_ID] = span_of(het_job_id.text);
        details[KEY_HET_OFFSET] = span_of(het_offset.text);
    }
    /* Of a heterogeneous job, only the first component has the script. */
    if (span_length(row->nodes) > 0 && (row->het_job_id == UNKNOWN || row->het_job_id == row->id))
        details[KEY_BATCH_FLAG] = span_of(run->batch_exit_code.start ? "1" : "0");
    write_draft(&draft);
    add_value(&draft, "   NumNodes=", value_tres(resources, "node"));
    add_value(&draft, " NumCPUs=", value_tres(resources, "cpu"));
    add_value(&draft, "\n   AllocTRES=", resources);
    add_value(&draft, "\n   WorkDir=", run->columns[SACCT_WORK_DIR]);
    buffer_add(out, "\n\n");
}

/* What the daemon's parser makes of an entry's text. */
struct read_back {
    const struct squeue_row *expected; /* may be NULL */
    bool check_exit;
    struct owned_snapshot *copy; /* gets the snapshot; may be NULL */
    int snapshots;
    bool faulty;
    struct entry_summary summary;
};

static int64_t mix_text(int64_t hash, struct span text)
{
    int64_t both[] = {hash, hash_bytes(text.start ? text.start : "", span_length(text))};

    return hash_bytes(both, sizeof(both));
}

static int64_t run_hash_of(const struct squeue_row *row)
{
    return mix_text(row->restarts, row->submitted_at);
}

int64_t entry_run_state_hash(const struct squeue_row *row)
{
    return mix_text(run_hash_of(row), row->state);
}

/* The parser has already left out priorities, forecasts and the scheduler's times. */
static int64_t hash_details(struct snapshot snapshot, const struct entry_summary *summary)
{
    snapshot.sample = (struct sample){0};
    if (summary->class == STATE_WAITING && !summary->waits_on_user_limit &&
        !cause_will_last(&snapshot))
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
    summary->run_hash = mix_text(snapshot->restarts, span_of(snapshot->submitted_at));
    summary->run_state_hash = mix_text(summary->run_hash, span_of(snapshot->state));
    summary->waits_on_user_limit = cause_is_user_limit(snapshot);
    summary->details_hash = hash_details(*snapshot, summary);
    summary->captured_at = snapshot->sample.captured_at;
    summary->stalled_seconds = snapshot->sample.stalled_seconds;
    summary->used_memory = snapshot->sample.used_memory;
    summary->owner_hash = mix_text(0, span_of(snapshot->user));
    summary->restarts = snapshot->restarts;
    summary->submit_time = snapshot->submit_time;
    summary->has_look = snapshot->sample.log.is_seen && summary->class == STATE_RUNNING;
    summary->has_findings = snapshot->requeue_cause || (snapshot->log_cause && !summary->has_look);
    summary->name_hash = mix_text(0, span_of(snapshot->name));
    summary->implies_end = implied_end_of_run_before(snapshot) != NULL;
    summary->minimal = !snapshot->name && !snapshot->work_dir;
    read->faulty |= read->expected && !agrees(read, snapshot);
    if (read->copy) {
        read->copy->snapshot = *snapshot;
        text_replace(&read->copy->text, fields_own_text(&snapshot_fields, &read->copy->snapshot));
    }
}

static void problem_cb(void *context, int64_t line, const char *cause)
{
    (void)line;
    (void)cause;
    ((struct read_back *)context)->faulty = true;
}

static bool read_back(struct span text, struct read_back read, struct entry_summary *summary)
{
    struct stream *stream = stream_create();

    stream_begin(stream, (struct parser_sink){snapshot_cb, problem_cb, .context = &read},
                 STREAM_START);
    stream_write(stream, text, ENDING_SETTLED);
    stream_destroy(stream);
    *summary = read.summary;
    return read.snapshots == 1 && !read.faulty;
}

bool entry_summarise(struct span text, struct entry_summary *summary)
{
    return read_back(text, (struct read_back){0}, summary);
}

struct owned_snapshot entry_read_snapshot(struct span text)
{
    struct owned_snapshot copy = {0};
    struct entry_summary summary;

    read_back(text, (struct read_back){.copy = &copy}, &summary);
    return copy;
}

void entry_write_header(struct buffer *out, const char *id, time_t captured_at)
{
    char date[64] = "";
    struct tm local;

    if (localtime_r(&captured_at, &local))
        strftime(date, sizeof(date), "%a %b %e %H:%M:%S %Z %Y", &local);
    buffer_printf(out, HEADER_MARK " %s\n\ncaptured %s\n\n", id, date);
}

static bool is_worth_writing(const struct usage *usage, const struct squeue_row *row)
{
    if (squeue_row_class(row) == STATE_RUNNING)
        return usage->task_memory > 0;
    return usage->stalled_seconds != UNKNOWN;
}

static void start_text(struct capture_entry *entry, const struct squeue_row *row,
                       struct entry_header header)
{
    buffer_resize(&entry->text, 0);
    entry->captured_at = header.captured_at;
    entry_write_header(&entry->text, label_printf("%" PRId64, row->id).text, header.captured_at);
    if (header.usage && is_worth_writing(header.usage, row)) {
        usage_write(header.usage, &entry->text);
        buffer_add(&entry->text, "\n");
    }
}

static bool is_whole_from(const struct buffer *text, size_t offset)
{
    struct record record;

    record_split((struct span){text->data + offset, text->data + text->length}, &record);
    return record_is_whole(&record);
}

static bool occurs_twice(struct span text, const char *word)
{
    const char *first = span_find(text, word);

    return first && span_find((struct span){first + 1, text.end}, word);
}

bool entry_from_record(struct capture_entry *entry, const struct squeue_row *row,
                       struct span record, bool exact, struct entry_header header)
{
    /* An exit code can change after the end, so it is compared only if the text offers two. */
    struct read_back read = {row, .check_exit = occurs_twice(record, " ExitCode=")};
    const char *user_line = NULL;

    /* A command can break off anywhere, and still exit with 0. */
    while (record.end > record.start && record.end[-1] != '\n')
        record.end--;
    exact &= span_length(record) > 1 && record.end[-2] == '\n';

    while ((user_line = neutralise_next_user_line(record, user_line, row->uid))) {
        start_text(entry, row, header);

        size_t header_length = entry->text.length;

        if (neutralise_record(record, user_line, row, &entry->text) &&
            (exact || is_whole_from(&entry->text, header_length)) &&
            read_back(buffer_span(&entry->text), read, &entry->summary))
            return true;
    }
    return false;
}

static bool make_from_row(struct capture_entry *entry, const struct squeue_row *row,
                          struct span known, struct entry_header header)
{
    start_text(entry, row, header);
    write_squeue_record(&entry->text, row, known);
    return read_back(buffer_span(&entry->text), (struct read_back){.expected = row},
                     &entry->summary);
}

/* Slurm's ids wrap, and a requeue changes the submit time. */
static bool is_same_job(const struct entry_summary *earlier, const struct squeue_row *row)
{
    return earlier->owner_hash == mix_text(0, row->login) &&
           (earlier->run_hash == run_hash_of(row) || earlier->restarts < row->restarts);
}

bool entry_from_row(struct capture_entry *entry, const struct squeue_row *row,
                    const struct stored_entry *earlier, struct entry_header header)
{
    if (earlier && is_same_job(&earlier->summary, row)) {
        struct span known = {span_find(earlier->text, "JobId="), earlier->text.end};

        if (make_from_row(entry, row, known, header))
            return true;
    }
    return make_from_row(entry, row, (struct span){0}, header);
}

bool entry_from_accounting(struct capture_entry *entry, const struct squeue_row *row,
                           const struct stored_entry *earlier, const struct sacct_run *run,
                           struct entry_header header)
{
    struct buffer record = {0};
    /* An entry that is made from a row cannot name a range of tasks. */
    bool is_range = row->array_job_id != UNKNOWN && row->array_task_id == UNKNOWN;

    if (!is_range && entry_from_row(entry, row, earlier, header) && !entry->summary.minimal)
        return true;
    write_sacct_record(&record, row, run);

    bool made = entry_from_record(entry, row, buffer_span(&record), true, header) ||
                entry_from_row(entry, row, NULL, header);

    buffer_free(&record);
    return made;
}

bool entry_from_stored(struct capture_entry *entry, const struct squeue_row *row,
                       const struct stored_entry *stored, struct entry_header header)
{
    struct span record = {span_find(stored->text, "JobId="), stored->text.end};

    if (!record.start)
        return false;
    start_text(entry, row, header);
    buffer_append(&entry->text, record.start, span_length(record));
    return read_back(buffer_span(&entry->text), (struct read_back){.expected = row},
                     &entry->summary);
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
    if (entry_summarise(buffer_span(&text), &summary) &&
        summary.run_state_hash == entry->summary.run_state_hash) {
        buffer_free(&entry->text);
        entry->text = text;
        summary.record_hash = entry->summary.record_hash;
        entry->summary = summary;
    } else {
        buffer_free(&text);
    }
}
