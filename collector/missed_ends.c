#include "collector/missed_ends.h"

#include <inttypes.h>
#include <stdlib.h>
#include <time.h>

#include "collector/exit_codes.h"
#include "collector/listing.h"
#include "collector/program.h"
#include "common/base/calendar.h"
#include "common/base/clock.h"

#define SEARCH_EVERY_MS (5 * MINUTE_MS)
#define RETRY_MS (20 * SECOND_MS)
#define LEAST_LIMIT_MS (8 * SECOND_MS)
#define TURN_MS (5 * SECOND_MS) /* after which a search makes way for the next round */

enum {
    OVERLAP_SECONDS = 10 * MINUTE, /* for records that reach accounting late */
    LONGEST_SEARCH_SECONDS = 6 * HOUR,
    JOBS_PER_CALL = 500,
};

struct search {
    const struct job_list *list;
    struct entry_writer *writer;
    const struct strings *named; /* see named_jobs_include */
    int64_t limit_ms;            /* of each call of sacct */
    struct sacct_runs details;   /* every run of some jobs, with its steps */
};

enum search_result {
    SEARCH_DONE,
    SEARCH_UNFINISHED,
    SEARCH_FAILED,
};

static bool is_end(const struct entry_summary *summary)
{
    return summary->class == STATE_ENDED || summary->implies_end;
}

/* The file's first entry with the run's submit time, or NULL. With `ends_only`, the first that
 * shows an end. */
static const struct entry_summary *find_entry(const struct job_file *file,
                                              const struct sacct_run *run, bool ends_only)
{
    for (size_t i = 0; i < file->count; i++) {
        const struct entry_summary *summary = &file->entries[i].summary;

        if (sacct_run_covers(run, summary->submit_time) && (!ends_only || is_end(summary)))
            return summary;
    }
    return NULL;
}

static bool is_same_run(const struct sacct_run *run, const struct squeue_row *row)
{
    struct span submitted_at = row->submitted_at;

    return sacct_run_covers(run, civil_take(&submitted_at));
}

static bool is_failed_requeue(const struct sacct_run *run)
{
    return span_is(run->state, "REQUEUED") && !span_is(run->columns[SACCT_EXIT_CODE], "0:0");
}

/* The next round lists such a job, with its whole record. In the hour after the clocks have gone
 * back, a local time does not show whether an end is one of those. */
static bool ended_since_listing(const struct search *search, const struct sacct_run *run)
{
    struct span ended = run->columns[SACCT_ENDED];
    int64_t asked_at = civil_from_unix(search->list->asked_at);
    bool clocks_went_back = civil_from_unix(search->list->asked_at - HOUR) + HOUR > asked_at;

    return !clocks_went_back && civil_take(&ended) >= asked_at;
}

static bool may_be_missed(const struct search *search, const struct sacct_run *run)
{
    bool is_requeue = span_is(run->state, "REQUEUED");
    struct squeue_row row;

    if ((is_requeue && !is_failed_requeue(run)) || ended_since_listing(search, run) ||
        (job_list_find_row(search->list, run->id, AFTER, &row) && is_same_run(run, &row) &&
         !squeue_row_is_revoked(&row)))
        return false;

    struct job_file file = capture_directory_read(search->writer->captures, run->id);
    const struct entry_summary *end = find_entry(&file, run, true);
    bool is_missed = !end || end->class != STATE_ENDED;

    /* Only for a scrontab job is a requeued run's failure an end. */
    if (is_requeue)
        is_missed = strstr(file.text, " CronJob=Yes") != NULL;
    job_file_free(&file);
    return is_missed;
}

static const struct sacct_run *run_after(const struct sacct_runs *runs, const struct sacct_run *run)
{
    if (run + 1 < runs->items + runs->count && sacct_run_before(runs, run + 1))
        return run + 1;
    return NULL;
}

/* The restart count is part of an event's id, and sacct has no column for it before 24.11. */
static int64_t restarts_of(const struct search *search, const struct job_file *file,
                           const struct sacct_run *run)
{
    const struct entry_summary *entry = find_entry(file, run, false);
    struct squeue_row row;
    bool is_listed = job_list_find_row(search->list, run->id, AFTER, &row);
    int64_t count = 0;

    if (entry && entry->class < STATE_FLAG)
        return entry->restarts;
    /* Old rows may have been purged, so counting back from the present run is surer. */
    for (const struct sacct_run *later = run; is_listed && later;
         later = run_after(&search->details, later)) {
        if (is_same_run(later, &row))
            return MAX(row.restarts - (later - run), 0);
    }
    while ((run = sacct_run_before(&search->details, run)))
        count++;
    return count;
}

/* scontrol shows the whole exit code, already while the job is COMPLETING. UNKNOWN if the file's
 * last entry is not such a one of this run. */
static int64_t exit_code_seen(const struct job_file *file, const struct sacct_run *run)
{
    const struct stored_entry *last = job_file_last_full(file);

    if (!last || last->summary.class != STATE_FLAG ||
        !sacct_run_covers(run, last->summary.submit_time))
        return UNKNOWN;

    struct owned_snapshot seen = entry_read_snapshot(last->text);

    free(seen.text);
    return seen.snapshot.exit_code;
}

static void add_alternative_code(struct capture_entry *entry, int64_t code)
{
    struct buffer line = {0};

    if (code == UNKNOWN)
        return;
    neutralise_finding(FINDING_EXIT_CODE_OR, label_printf("%" PRId64, code).text, &line);
    entry_add_findings(entry, buffer_span(&line));
    buffer_free(&line);
}

/* Accounting gets the row of the next run some seconds after a requeue. */
static bool is_listed_as_requeued(const struct search *search, const struct sacct_run *run)
{
    struct squeue_row row;

    return job_list_find_row(search->list, run->id, AFTER, &row) && row.restarts > 0 &&
           !is_same_run(run, &row);
}

static void add_run(struct search *search, const struct job_file *file, const struct sacct_run *run)
{
    const struct sacct_run *next = run_after(&search->details, run);
    struct squeue_row row = sacct_run_row(run);
    struct exit_code end =
        exit_codes_of_job(run, sacct_run_before(&search->details, run), exit_code_seen(file, run));
    struct entry_header header = {time(NULL), NULL};
    struct capture_entry entry = {0};

    if (!run->is_final || run->is_placeholder)
        return;
    /* squeue and scontrol never show NODE_FAIL or PREEMPTED for a run that is requeued. */
    if (span_in_list(run->state, "NODE_FAIL,PREEMPTED") &&
        (next || is_listed_as_requeued(search, run)))
        return;
    row.exit_code = end.code;
    row.restarts = restarts_of(search, file, run);
    /* A scrontab run's failure shows in the first snapshot of the next. */
    if (is_failed_requeue(run)) {
        if (!next || find_entry(file, next, true))
            return;
        row.state = span_of("PENDING");
        row.submitted_at = next->columns[SACCT_SUBMITTED];
        row.restarts++;
    }
    if (entry_from_accounting(&entry, &row, job_file_last_full(file), run, header)) {
        add_alternative_code(&entry, end.alternative);
        entry_writer_add(search->writer, &entry, &row);
        entry_writer_take_accounting(search->writer, run->id, &search->details);
    }
    buffer_free(&entry.text);
}

static bool is_wanted(const struct search *search, const struct sacct_run *run)
{
    struct squeue_row row = sacct_run_row(run);

    return named_jobs_include(search->named, &row) &&
           (search->named->count == 0 || span_is(row.login, search->writer->options->user));
}

/* `run` is one of the search's details. */
static void write_run(struct search *search, const struct sacct_run *run)
{
    struct job_file file = capture_directory_read(search->writer->captures, run->id);

    add_run(search, &file, run);
    job_file_free(&file);
}

/* Writes up to JOBS_PER_CALL of the ends from *next on. Returns false if the search must stop. */
static bool write_some(struct search *search, const struct sacct_runs *ends, size_t *next)
{
    const struct sacct_run *missed[JOBS_PER_CALL];
    struct buffer ids = {0};
    size_t count = 0;

    for (; *next < ends->count && count < JOBS_PER_CALL; ++*next) {
        const struct sacct_run *run = &ends->items[*next];

        if (is_wanted(search, run) && may_be_missed(search, run)) {
            missed[count++] = run;
            buffer_printf_item(&ids, ",", "%" PRId64, run->id);
        }
    }

    bool worked = count == 0 || sacct_ask_jobs(&search->writer->sacct, buffer_text(&ids),
                                               search->limit_ms, &search->details);

    for (size_t i = 0; worked && i < count; i++) {
        const struct sacct_run *run =
            sacct_find(&search->details, missed[i]->id, missed[i]->columns[SACCT_SUBMITTED]);

        /* Only now, with all its rows, does a resized run have the job's own submit time. */
        if (run && (!run->is_resized || may_be_missed(search, run)))
            write_run(search, run);
    }
    buffer_free(&ids);
    return entry_writer_settle(search->writer) && worked && !stop_requested();
}

/* A long search goes on in the next round, so that new ends do not wait for it. It starts afresh
 * then, and so it must not stop before it has written something. */
static enum search_result search_between(struct search *search, int64_t since, int64_t until)
{
    struct entry_writer *writer = search->writer;
    int64_t turn_over_ms = clock_monotonic_ms() + TURN_MS;
    size_t written_before = writer->written;
    enum search_result result = SEARCH_DONE;
    struct sacct_runs ends = {0};

    if (!sacct_ask_ends(&writer->sacct, since, until, writer->options->user, search->limit_ms,
                        &ends))
        result = SEARCH_FAILED;
    for (size_t next = 0; result == SEARCH_DONE && next < ends.count;) {
        if (!writer->options->once && writer->written > written_before &&
            clock_monotonic_ms() >= turn_over_ms)
            result = SEARCH_UNFINISHED;
        else if (!write_some(search, &ends, &next))
            result = SEARCH_FAILED;
    }
    sacct_runs_free(&ends);
    sacct_runs_free(&search->details);
    return result;
}

int64_t missed_ends_limit_ms(int64_t period_ms)
{
    return MIN(MAX(period_ms, LEAST_LIMIT_MS), SACCT_SEARCH_LIMIT_MS);
}

void missed_ends_write_named(const struct strings *named, int64_t limit_ms,
                             const struct job_list *list, struct entry_writer *writer)
{
    struct search search = {list, writer, .named = named};
    char *ids = named_jobs_ids(named);

    sacct_ask_jobs(&writer->sacct, ids, limit_ms, &search.details);
    for (size_t i = 0; i < search.details.count && !stop_requested(); i++) {
        const struct sacct_run *run = &search.details.items[i];

        if (is_wanted(&search, run) && may_be_missed(&search, run))
            write_run(&search, run);
    }
    entry_writer_settle(writer);
    sacct_runs_free(&search.details);
    free(ids);
}

void missed_ends_write(struct missed_ends *missed, int64_t period_ms, const struct job_list *list,
                       struct entry_writer *writer)
{
    const struct collector_options *options = writer->options;
    struct search search = {list, writer, .named = &options->named,
                            .limit_ms = missed_ends_limit_ms(period_ms)};
    int64_t now = clock_wall_ms() / SECOND_MS;
    bool after_gap = clock_wall_ms() - missed->last_round_ms > 2 * period_ms + 2 * SECOND_MS;

    missed->last_round_ms = clock_wall_ms();
    if (!after_gap && clock_monotonic_ms() < missed->due_ms)
        return;

    int64_t since = capture_directory_accounted(writer->captures);

    missed->due_ms = clock_monotonic_ms() + SEARCH_EVERY_MS;
    if (since == UNKNOWN || since > now) {
        capture_directory_set_accounted(writer->captures, now);
        return;
    }
    /* The files of older ends may have been pruned. */
    since = MAX(since, now - options->keep_ms / SECOND_MS);

    int64_t until = MIN(now, since + LONGEST_SEARCH_SECONDS);
    enum search_result result = search_between(&search, since, until);
    bool done = result == SEARCH_DONE;

    if (result == SEARCH_UNFINISHED) {
        missed->due_ms = clock_monotonic_ms();
        return;
    }
    /* Just after an outage, accounting still lacks what the controller has kept for it. */
    if (done && !missed->last_failed) {
        missed->searched = (struct stretch){since, until};
        capture_directory_set_accounted(writer->captures,
                                        MAX(since, MIN(until, now - OVERLAP_SECONDS)));
        if (until < now)
            missed->due_ms = clock_monotonic_ms();
    } else if (!done && missed->last_failed && options->user) {
        /* Many users' collectors must not all press an accounting that is down, or absent. */
        missed->due_ms = clock_monotonic_ms() + SEARCH_EVERY_MS;
    } else {
        missed->due_ms = clock_monotonic_ms() + RETRY_MS;
    }
    missed->last_failed = !done;
}
