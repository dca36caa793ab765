#include "collector/entry_writer.h"

#include <inttypes.h>
#include <stdlib.h>

#include "collector/entry_logs.h"
#include "collector/findings.h"
#include "collector/program.h"
#include "common/base/calendar.h"
#include "common/base/clock.h"

enum {
    MAX_BATCH = 500,
    MAX_DELAYS = 2,
    /* Accounting hears of an end a moment after the controller. */
    SACCT_LAG_MS = 1600,
    SACCT_PAUSE_MS = 400,
    OVERDUE_MS = 1000,
};

struct pending_entry {
    int64_t id;
    int64_t uid;
    /* Its text is empty once it is written. It may then be pending only to have its logs marked. */
    struct capture_entry entry;
    struct owned_snapshot job;
    struct buffer findings;
    int delays; /* rounds in which it was delayed; 0 if it is ready */
    bool is_accounted;
    struct accounted_run run_before;
};

/* Ready entries, about which accounting and the logs are asked together. */
struct batch {
    struct entry_writer *writer;
    struct pending_entry *items[MAX_BATCH];
    size_t count;
    struct pending_entry *requesters[MAX_BATCH]; /* for each log request */
};

static bool has_ended(const struct pending_entry *pending)
{
    return pending->entry.summary.class == STATE_ENDED;
}

static void write_entry(struct entry_writer *writer, int64_t id, const struct capture_entry *entry)
{
    struct error err;

    if (capture_directory_add(writer->captures, id, entry, &err) < 0 && !writer->failed) {
        writer->failed = true;
        writer->failure = err;
    }
}

static void write_pending(struct entry_writer *writer, struct pending_entry *pending)
{
    if (pending->entry.text.length == 0)
        return;
    entry_add_findings(&pending->entry, buffer_span(&pending->findings));
    write_entry(writer, pending->id, &pending->entry);
    buffer_free(&pending->entry.text);
}

static void remove_pending(struct entry_writer *writer, struct pending_entry *pending)
{
    buffer_free(&pending->entry.text);
    buffer_free(&pending->findings);
    free(pending->job.text);
    map_remove(&writer->pending, pending);
}

static bool lacks_accounting(const struct pending_entry *pending)
{
    return !pending->is_accounted && pending->entry.text.length > 0;
}

static struct accounted_run summarise_run(const struct sacct_run *run)
{
    struct span started = run->columns[SACCT_STARTED];
    int64_t civil = civil_take(&started);

    return (struct accounted_run){civil == UNKNOWN ? 0 : civil_to_unix(civil),
                                  span_in_list(run->state, "PREEMPTED,NODE_FAIL")};
}

static void take_accounting(struct pending_entry *pending, const struct sacct_runs *runs)
{
    const struct snapshot *job = &pending->job.snapshot;

    if (!lacks_accounting(pending))
        return;
    pending->is_accounted = findings_add_accounting(job, pending->uid, runs, &pending->findings);
    if (pending->is_accounted && !has_ended(pending) && pending->entry.summary.class < STATE_FLAG)
        pending->run_before = summarise_run(findings_ended_run(runs, job));
}

/* Returns true if what is still lacking may be there in a moment. */
static bool ask_accounting(struct batch *batch, int64_t pause_ms)
{
    struct entry_writer *writer = batch->writer;
    int64_t started_ms = clock_monotonic_ms();
    int64_t limit_ms = budget_left(&writer->budget, EXTRA_ACCOUNTING) - pause_ms;
    struct sacct_runs runs = {0};
    struct buffer ids = {0};

    if (limit_ms <= 0 || sacct_has_just_failed(&writer->sacct))
        return false;
    for (size_t i = 0; i < batch->count; i++)
        if (lacks_accounting(batch->items[i]))
            buffer_printf_item(&ids, ",", "%" PRId64, batch->items[i]->id);

    bool has_answer = ids.length > 0 && !stop_wait(pause_ms) &&
                      sacct_ask_jobs(&writer->sacct, buffer_text(&ids), limit_ms, &runs);

    for (size_t i = 0; has_answer && i < batch->count; i++)
        take_accounting(batch->items[i], &runs);
    sacct_runs_free(&runs);
    buffer_free(&ids);
    budget_spend_since(&writer->budget, started_ms);
    /* All of a round's ends came before its first question, so the round allows for the lag once.
     */
    if (has_answer && writer->lag_over_ms == 0)
        writer->lag_over_ms = started_ms + SACCT_LAG_MS;
    return has_answer && started_ms + pause_ms < writer->lag_over_ms;
}

/* Returns false, with nothing to free, if the entry has no log to read. */
static bool make_log_request(struct entry_writer *writer, const struct pending_entry *pending,
                             struct log_request *request)
{
    const struct snapshot *job = &pending->job.snapshot;
    struct entry_of_job entry = {pending->id, pending->uid, job, pending->entry.text.length == 0,
                                 pending->run_before};

    if (writer->options->logs == LOGS_OFF || pending->entry.summary.class == STATE_FLAG ||
        (has_ended(pending) && !snapshot_has_run(job)))
        return false;
    /* With no time left, only a requeue has something to do: its stale marks must go. */
    if (budget_left(&writer->budget, EXTRA_LOGS) == 0 && (has_ended(pending) || entry.is_written))
        return false;
    *request = entry_logs_request(&entry, writer->captures, &writer->watch);
    if (log_request_has_paths(request))
        return true;
    log_request_free(request);
    return false;
}

static void log_read_cb(void *context, size_t index, const struct log_findings *log)
{
    const struct batch *batch = context;
    const struct collector_options *options = batch->writer->options;
    struct pending_entry *pending = batch->requesters[index];

    if (log)
        findings_add_log(options->signatures, options->logs, log, &pending->findings);
    if (log && has_ended(pending))
        findings_add_cause_age(log, pending->entry.captured_at, &pending->findings);
    write_pending(batch->writer, pending);
}

/* Leaves the batch empty. */
static void read_logs_and_write(struct batch *batch)
{
    if (batch->count == 0)
        return;

    struct entry_writer *writer = batch->writer;
    struct log_request *requests = xcalloc(batch->count, sizeof(*requests));
    size_t count = 0;

    /* A job that was cancelled for another's failure goes first, so that the alert can name it. */
    for (size_t i = batch->count; i-- > 0;) {
        const struct snapshot *job = &batch->items[i]->job.snapshot;

        if (job->dependency && has_ended(batch->items[i]) && !snapshot_has_run(job))
            write_pending(writer, batch->items[i]);
    }
    for (size_t i = 0; i < batch->count; i++) {
        if (make_log_request(writer, batch->items[i], &requests[count]))
            batch->requesters[count++] = batch->items[i];
        else
            write_pending(writer, batch->items[i]);
    }

    int64_t started_ms = clock_monotonic_ms();

    log_readers_run(&writer->readers, writer->options->signatures, requests, count,
                    budget_left(&writer->budget, EXTRA_LOGS), log_read_cb, batch);
    budget_spend_since(&writer->budget, started_ms);
    while (count > 0)
        log_request_free(&requests[--count]);
    free(requests);
    while (batch->count > 0)
        remove_pending(writer, batch->items[--batch->count]);
}

/* Writes the entries of the owners for whom accounting lacks nothing, and leaves the others in the
 * batch. One owner's ends stay together, because an alert about one may name the others. */
static void write_accounted_owners(struct batch *batch)
{
    struct batch ready = {.writer = batch->writer};
    struct map waiting_owners = {0};
    size_t kept = 0;

    for (size_t i = 0; i < batch->count; i++)
        if (lacks_accounting(batch->items[i]))
            map_get(&waiting_owners, MAP_KEY(batch->items[i]->uid), 0);
    for (size_t i = 0; i < batch->count; i++) {
        if (map_find(&waiting_owners, MAP_KEY(batch->items[i]->uid)))
            batch->items[kept++] = batch->items[i];
        else
            ready.items[ready.count++] = batch->items[i];
    }
    batch->count = kept;
    map_free(&waiting_owners);
    read_logs_and_write(&ready);
}

static void write_batch(struct batch *batch)
{
    for (int64_t pause_ms = 0; ask_accounting(batch, pause_ms); pause_ms = SACCT_PAUSE_MS)
        write_accounted_owners(batch);
    read_logs_and_write(batch);
}

void entry_writer_begin_round(struct entry_writer *writer)
{
    writer->written = 0;
    writer->budget = (struct budget){0};
    writer->lag_over_ms = 0;
    log_readers_begin_round(&writer->readers);
    log_watch_begin_round(&writer->watch);
}

void entry_writer_take_accounting(struct entry_writer *writer, int64_t id,
                                  const struct sacct_runs *runs)
{
    struct pending_entry *pending = map_find(&writer->pending, MAP_KEY(id));

    if (pending)
        take_accounting(pending, runs);
}

bool entry_writer_is_overdue(const struct entry_writer *writer)
{
    return writer->ready_count > 0 && clock_monotonic_ms() - writer->first_ready_ms >= OVERDUE_MS;
}

static void count_ready(struct entry_writer *writer)
{
    if (writer->ready_count++ == 0)
        writer->first_ready_ms = clock_monotonic_ms();
}

bool entry_writer_settle(struct entry_writer *writer)
{
    struct batch batch = {.writer = writer};

    MAP_EACH (struct pending_entry, pending, &writer->pending) {
        if (pending->delays == 0)
            batch.items[batch.count++] = pending;
        if (batch.count == MAX_BATCH)
            write_batch(&batch);
    }
    write_batch(&batch);
    writer->ready_count = 0;
    return !writer->failed;
}

int entry_writer_flush(struct entry_writer *writer, struct error *err)
{
    if (entry_writer_settle(writer))
        return 0;
    writer->failed = false;
    *err = writer->failure;
    return -1;
}

static void end_delay(struct entry_writer *writer, struct pending_entry *pending)
{
    pending->delays = 0;
    count_ready(writer);
    writer->written++;
}

/* A job has one pending entry at most. Before it gets `next`, that entry is written, so that the
 * file keeps their order. Only a delayed end that `next` replaces is dropped: this returns how
 * often that was delayed, or else 0. */
static int make_room(struct entry_writer *writer, int64_t id, const struct entry_summary *next)
{
    struct pending_entry *pending = map_find(&writer->pending, MAP_KEY(id));
    int delays = pending ? pending->delays : 0;

    if (delays > 0 && pending->entry.summary.run_state_hash == next->run_state_hash) {
        remove_pending(writer, pending);
        return delays;
    }
    if (delays > 0)
        end_delay(writer, pending);
    if (pending || writer->ready_count >= MAX_BATCH)
        entry_writer_settle(writer);
    return 0;
}

static struct pending_entry *add_pending(struct entry_writer *writer,
                                         const struct capture_entry *entry,
                                         const struct squeue_row *row)
{
    struct pending_entry *pending = map_get(&writer->pending, MAP_KEY(row->id), sizeof(*pending));

    pending->id = row->id;
    pending->uid = row->uid;
    pending->entry.summary = entry->summary;
    pending->entry.captured_at = entry->captured_at;
    buffer_append(&pending->entry.text, entry->text.data, entry->text.length);
    pending->job = entry_read_snapshot(buffer_span(&entry->text));
    return pending;
}

/* The daemon needs a running job's every entry, to see its time and memory, and that it lives.
 * A stalled job's entries are made only when they are due. */
static bool is_news(const struct last_entry *last, const struct entry_summary *next)
{
    return next->class == STATE_RUNNING || next->stalled_seconds != UNKNOWN ||
           next->run_state_hash != last->run_state_hash ||
           (next->class != STATE_ENDED && next->details_hash != last->details_hash);
}

static bool is_requeue(const struct last_entry *last, const struct entry_summary *next)
{
    return next->restarts > 0 && next->class < STATE_FLAG &&
           (next->run_hash != last->run_hash || last->class >= STATE_FLAG);
}

static void add_look(const struct entry_writer *writer, int64_t id, struct capture_entry *entry)
{
    struct log_sight sight = log_watch_sight(&writer->watch, id, &entry->summary);
    struct look_findings look = {sight.status, sight.cause, entry->captured_at, UNKNOWN};
    struct buffer lines = {0};

    if (!sight.status)
        return;
    if (sight.cause) {
        struct owned_snapshot job = entry_read_snapshot(buffer_span(&entry->text));

        look.run_seconds = job.snapshot.sample.run_seconds;
        free(job.text);
    }
    findings_add_look(writer->options->signatures, writer->options->logs, look, &lines);
    entry_add_findings(entry, buffer_span(&lines));
    buffer_free(&lines);
}

bool entry_writer_add(struct entry_writer *writer, struct capture_entry *entry,
                      const struct squeue_row *row)
{
    const struct entry_summary *next = &entry->summary;

    make_room(writer, row->id, next);

    struct last_entry last = capture_directory_last(writer->captures, row->id);

    if (!is_news(&last, next))
        return false;
    writer->written++;
    if (next->class == STATE_ENDED || span_is(row->state, "COMPLETING") ||
        is_requeue(&last, next)) {
        add_pending(writer, entry, row);
        count_ready(writer);
        return true;
    }
    if (next->class == STATE_RUNNING)
        add_look(writer, row->id, entry);
    write_entry(writer, row->id, entry);
    /* Where a log is used again, its present end is marked as the place where this run begins. */
    if (writer->options->logs != LOGS_OFF && next->class <= STATE_RUNNING &&
        next->run_state_hash != last.run_state_hash) {
        struct pending_entry *pending = add_pending(writer, entry, row);

        buffer_free(&pending->entry.text);
        if (log_may_be_reused(&pending->job.snapshot))
            count_ready(writer);
        else
            remove_pending(writer, pending);
    }
    return true;
}

bool entry_writer_delay(struct entry_writer *writer, const struct capture_entry *entry,
                        const struct squeue_row *row)
{
    int delays = make_room(writer, row->id, &entry->summary);

    if (delays == MAX_DELAYS)
        return false;
    add_pending(writer, entry, row)->delays = delays + 1;
    return true;
}

size_t entry_writer_expire(struct entry_writer *writer, const struct job_list *list)
{
    size_t count = 0;

    MAP_EACH (struct pending_entry, pending, &writer->pending) {
        struct squeue_row row;
        bool is_listed = job_list_find_row(list, pending->id, BEFORE, &row) &&
                         entry_run_state_hash(&row) == pending->entry.summary.run_state_hash;

        if (pending->delays > 0 && !is_listed) {
            end_delay(writer, pending);
            count++;
        }
    }
    return count;
}

bool entry_writer_has_ready_end(const struct entry_writer *writer, int64_t uid)
{
    MAP_EACH (const struct pending_entry, pending, &writer->pending)
        if (pending->delays == 0 && has_ended(pending) && (uid == UNKNOWN || pending->uid == uid))
            return true;
    return false;
}

void entry_writer_free(struct entry_writer *writer)
{
    MAP_EACH (struct pending_entry, pending, &writer->pending)
        remove_pending(writer, pending);
    log_watch_free(&writer->watch);
    log_readers_free(&writer->readers);
}
