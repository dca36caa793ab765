#include "collector/missed_ends.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>
#include <time.h>

#include "collector/capture_directory.h"
#include "collector/stop_signal.h"
#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/capture/values.h"

/* An entry for a run that only accounting still knows. */

enum {
    MAX_TEXT_BYTES = 1024
};

/* The "3" of "15_3", or the "3-20%2" of "16_[3-20%2]"; absent for a job of no array. */
static struct span tasks_of(const struct sacct_run *run)
{
    struct span tasks = run->columns[SACCT_LABEL];

    span_split(&tasks, '_');
    if (span_take_byte(&tasks, '['))
        tasks = span_split(&tasks, ']');
    return tasks;
}

/* The 27 of "27+1"; UNKNOWN for a plain job. */
static int64_t het_job_of(const struct sacct_run *run)
{
    struct span label = run->columns[SACCT_LABEL];
    int64_t id = span_take_number(&label);

    return span_starts(label, "+") ? id : UNKNOWN;
}

/* The run as squeue would have shown its end. It points into the run. */
static struct squeue_row sacct_record_row(const struct sacct_run *run, int64_t restarts)
{
    const struct span *columns = run->columns;
    struct span label = columns[SACCT_LABEL];
    struct span login = columns[SACCT_LOGIN];
    /* A job that Slurm ended has 0:0, and only its script the signal. */
    struct span code = span_is(columns[SACCT_EXIT_CODE], "0:0") && run->batch_exit_code.start
                           ? run->batch_exit_code
                           : columns[SACCT_EXIT_CODE];

    return (struct squeue_row){
        .id = run->id,
        .uid = span_number(columns[SACCT_UID]),
        .state = run->state,
        .restarts = restarts,
        .submitted_at = columns[SACCT_SUBMITTED],
        .exit_code = value_exit_code(code),
        .signal = value_signal(code),
        .started_at = columns[SACCT_STARTED],
        .ended_at = columns[SACCT_ENDED],
        .run_time = columns[SACCT_RUN_TIME],
        .time_limit = columns[SACCT_TIME_LIMIT],
        .array_job_id = tasks_of(run).start ? span_take_number(&label) : UNKNOWN,
        .array_tasks = tasks_of(run),
        .array_task_id = span_number(tasks_of(run)),
        .het_job_id = het_job_of(run),
        .partition = columns[SACCT_PARTITION],
        .nodes = span_starts(columns[SACCT_NODES], "None") ? span_of("") : columns[SACCT_NODES],
        .login = span_length(login) > 0 ? login : columns[SACCT_UID],
    };
}

static void add(struct buffer *out, const char *key, struct span value)
{
    char *text = xstrndup(value.start ? value.start : "", span_length(value));
    char *line = text_harmless(text, MAX_TEXT_BYTES);

    buffer_printf(out, "%s%s", key, line);
    free(line);
    free(text);
}

static void write_record(struct buffer *out, const struct sacct_run *run,
                         const struct squeue_row *row)
{
    const struct span *columns = run->columns;

    buffer_printf(out, "JobId=%" PRId64, row->id);
    if (row->array_job_id != UNKNOWN) {
        buffer_printf(out, " ArrayJobId=%" PRId64, row->array_job_id);
        add(out, " ArrayTaskId=", tasks_of(run));
    }
    if (row->het_job_id != UNKNOWN)
        buffer_printf(out, " HetJobId=%" PRId64 " HetJobOffset=%" PRId64, row->het_job_id,
                      row->id - row->het_job_id);
    add(out, " JobName=", columns[SACCT_NAME]);
    add(out, "\n   UserId=", row->login);
    buffer_printf(out, "(%" PRId64 ") GroupId=(null)", row->uid);
    add(out, "\n   Priority=0 Account=", columns[SACCT_ACCOUNT]);
    add(out, " QOS=", columns[SACCT_QOS]);
    add(out, "\n   JobState=", row->state);
    buffer_printf(out, "\n   Restarts=%" PRId64, row->restarts);
    /* Only the first component has the script. */
    if (span_length(row->nodes) > 0 && (row->het_job_id == UNKNOWN || row->het_job_id == row->id))
        buffer_printf(out, " BatchFlag=%d", run->batch_exit_code.start != NULL);
    buffer_printf(out, " ExitCode=%" PRId64 ":%" PRId64, row->exit_code, row->signal);
    add(out, "\n   RunTime=", row->run_time);
    add(out, " TimeLimit=", row->time_limit);
    add(out, "\n   SubmitTime=", row->submitted_at);
    add(out, "\n   StartTime=", row->started_at);
    add(out, " EndTime=", row->ended_at);
    add(out, "\n   Partition=", row->partition);
    add(out, "\n   NodeList=", row->nodes);
    add(out, "\n   Source=sacct\n   NumNodes=", value_tres(columns[SACCT_RESOURCES], "node"));
    add(out, " NumCPUs=", value_tres(columns[SACCT_RESOURCES], "cpu"));
    add(out, "\n   AllocTRES=", columns[SACCT_RESOURCES]);
    add(out, "\n   WorkDir=", columns[SACCT_WORK_DIR]);
    buffer_add(out, "\n\n");
}

/* `earlier` is as for entry_carry_forward. Where that has nothing, accounting's own fields serve.
 */
static bool sacct_record_make_entry(struct capture_entry *entry, const struct sacct_run *run,
                                    const struct squeue_row *row, struct span earlier)
{
    struct entry_header header = {time(NULL), NULL};
    struct buffer record = {0};

    /* A row cannot hold a range of tasks. */
    bool is_range = row->array_job_id != UNKNOWN && row->array_task_id == UNKNOWN;

    if (!is_range && entry_carry_forward(entry, row, earlier, header) && !entry->summary.minimal)
        return true;
    write_record(&record, run, row);

    bool made = entry_from_record(entry, row, buffer_span(&record), true, header) ||
                entry_from_row(entry, row, header);

    buffer_free(&record);
    return made;
}

#define SEARCH_EVERY_MS (5 * MINUTE_MS)

enum {
    OVERLAP_SECONDS = 10 * MINUTE, /* for records that reach accounting late */
    LONGEST_SEARCH_SECONDS = 6 * HOUR,
    JOBS_PER_CALL = 500,
};

struct search {
    const struct job_list *list;
    struct entry_writer *writer;
    const struct missed_ends_plan *plan;
    struct sacct_runs ends;    /* all in the time that is searched */
    struct sacct_runs details; /* every run of some of those jobs, with its steps */
    struct capture_entry entry;
    struct buffer file; /* of the job in hand */
    size_t written;
};

static bool is_of_run(const struct entry_summary *summary, const void *submitted)
{
    return summary->submitted == *(const int64_t *)submitted;
}

static bool is_end_of_run(const struct entry_summary *summary, const void *submitted)
{
    return is_of_run(summary, submitted) && (summary->class == STATE_ENDED || summary->implies_end);
}

static bool find_entry(struct search *search, entry_test_f *test, struct span submitted_at,
                       struct entry_summary *summary)
{
    int64_t submitted = entry_submitted(submitted_at);

    return job_file_find(span_of(buffer_text(&search->file)), &search->entry, test, &submitted,
                         summary)
               .start != NULL;
}

static void read_file(struct search *search, int64_t id)
{
    buffer_resize(&search->file, 0);
    capture_directory_read(search->writer->captures, id, &search->file);
}

static bool listed_row(const struct search *search, int64_t id, struct squeue_row *row)
{
    const struct listed_job *job = job_list_find(search->list, id);

    return job && job_list_row(job, AFTER, row);
}

static bool is_failed_requeue(const struct sacct_run *run)
{
    return span_is(run->state, "REQUEUED") && !span_is(run->columns[SACCT_EXIT_CODE], "0:0");
}

static bool may_be_missed(struct search *search, const struct sacct_run *run)
{
    struct span submitted_at = run->columns[SACCT_SUBMITTED];
    struct entry_summary summary;
    struct squeue_row row;

    if (listed_row(search, run->id, &row) &&
        entry_submitted(row.submitted_at) == entry_submitted(submitted_at))
        return false;
    read_file(search, run->id);
    if (span_is(run->state, "REQUEUED"))
        return is_failed_requeue(run) && strstr(buffer_text(&search->file), " CronJob=Yes");
    return !find_entry(search, is_end_of_run, submitted_at, &summary) ||
           summary.class != STATE_ENDED;
}

static const struct sacct_run *run_after(const struct sacct_runs *answer,
                                         const struct sacct_run *run)
{
    return run + 1 < answer->runs + answer->count && sacct_run_before(answer, run + 1) ? run + 1
                                                                                       : NULL;
}

/* It is part of an event's id, and sacct has no column for it before 24.11. */
static int64_t restarts_of(struct search *search, const struct sacct_run *run)
{
    struct entry_summary summary;
    struct squeue_row row;
    bool is_listed = listed_row(search, run->id, &row);
    int64_t count = 0;

    if (find_entry(search, is_of_run, run->columns[SACCT_SUBMITTED], &summary) &&
        summary.class < STATE_FLAG)
        return summary.restarts;
    /* Old rows may have been purged, so counting back from the present run is surer. */
    for (const struct sacct_run *later = run; is_listed && later;
         later = run_after(&search->details, later)) {
        if (entry_submitted(later->columns[SACCT_SUBMITTED]) == entry_submitted(row.submitted_at))
            return MAX(row.restarts - (later - run), 0);
    }
    while ((run = sacct_run_before(&search->details, run)))
        count++;
    return count;
}

static void write_run(struct search *search, const struct sacct_run *run)
{
    const struct sacct_run *next = run_after(&search->details, run);
    struct entry_summary summary;

    /* Slurm shows no such state of a run that it requeues. */
    if (!run->is_final || (next && span_in_list(run->state, "NODE_FAIL,PREEMPTED")))
        return;
    read_file(search, run->id);

    struct squeue_row row = sacct_record_row(run, restarts_of(search, run));

    /* A scrontab run's failure shows in the first snapshot of the next. */
    if (is_failed_requeue(run)) {
        if (!next || find_entry(search, is_end_of_run, next->columns[SACCT_SUBMITTED], &summary))
            return;
        row.state = span_of("PENDING");
        row.submitted_at = next->columns[SACCT_SUBMITTED];
        row.restarts++;
    }

    struct span earlier = job_file_last_full(span_of(buffer_text(&search->file)), &search->entry);

    if (sacct_record_make_entry(&search->entry, run, &row, earlier))
        search->written += entry_writer_add(search->writer, &search->entry, row.id, row.uid);
}

static bool is_wanted(const struct search *search, const struct sacct_run *run)
{
    struct squeue_row row = sacct_record_row(run, 0);

    return named_jobs_include(search->plan->named, &row) &&
           (search->plan->named->count == 0 || span_is(row.login, search->plan->user));
}

/* Takes up to JOBS_PER_CALL of the ends from *next on. */
static bool write_some(struct search *search, size_t *next)
{
    const struct sacct_run *missed[JOBS_PER_CALL];
    struct buffer ids = {0};
    size_t count = 0;

    for (; *next < search->ends.count && count < JOBS_PER_CALL; ++*next) {
        const struct sacct_run *run = &search->ends.runs[*next];

        if (is_wanted(search, run) && may_be_missed(search, run)) {
            missed[count++] = run;
            buffer_printf_item(&ids, ",", "%" PRId64, run->id);
        }
    }

    bool answered =
        count == 0 || sacct_ask_jobs(&search->writer->sacct, buffer_text(&ids), &search->details);

    for (size_t i = 0; answered && i < count; i++) {
        const struct sacct_run *run =
            sacct_find(&search->details, missed[i]->id, missed[i]->columns[SACCT_SUBMITTED]);

        if (run)
            write_run(search, run);
    }
    buffer_free(&ids);
    return answered && !stop_requested();
}

/* `answered`: the search has its `ends`. */
static bool write_missed(struct search *search, bool answered)
{
    for (size_t next = 0; answered && next < search->ends.count;)
        answered = write_some(search, &next);
    sacct_runs_free(&search->ends);
    sacct_runs_free(&search->details);
    entry_free(&search->entry);
    buffer_free(&search->file);
    return answered && entry_writer_settle(search->writer);
}

size_t missed_ends_write_named(const struct missed_ends_plan *plan, const struct job_list *list,
                               struct entry_writer *writer)
{
    struct search search = {list, writer, .plan = plan};
    char *ids = named_jobs_ids(plan->named);

    write_missed(&search, sacct_ask_jobs(&writer->sacct, ids, &search.ends));
    free(ids);
    return search.written;
}

size_t missed_ends_write(struct missed_ends *missed, const struct missed_ends_plan *plan,
                         const struct job_list *list, struct entry_writer *writer)
{
    struct search search = {list, writer, .plan = plan};
    int64_t now = clock_wall_ms() / SECOND_MS;
    bool after_gap =
        clock_wall_ms() - missed->last_round_ms > 2 * plan->interval_ms + 2 * SECOND_MS;

    missed->last_round_ms = clock_wall_ms();
    if (!after_gap && clock_monotonic_ms() < missed->due_ms)
        return 0;

    int64_t since = capture_directory_accounted(writer->captures);

    missed->due_ms = clock_monotonic_ms() + SEARCH_EVERY_MS;
    if (since == UNKNOWN || since > now) {
        capture_directory_set_accounted(writer->captures, now);
        return 0;
    }
    /* The files of older ends may have been pruned. */
    since = MAX(since, now - plan->keep_ms / SECOND_MS);

    int64_t until = MIN(now, since + LONGEST_SEARCH_SECONDS);
    bool done = write_missed(
        &search, sacct_ask_ends(&writer->sacct, since, until, plan->user, &search.ends));

    /* Just after an outage, accounting still lacks what the controller has kept for it. */
    if (done && !missed->last_failed)
        capture_directory_set_accounted(writer->captures,
                                        MAX(since, MIN(until, now - OVERLAP_SECONDS)));
    if (!done || missed->last_failed || until < now)
        missed->due_ms = clock_monotonic_ms() + (done && !missed->last_failed ? 0 : 20 * SECOND_MS);
    /* Many users' collectors must not all press an accounting that is down, or absent. */
    if (!done && missed->last_failed && plan->user)
        missed->due_ms = clock_monotonic_ms() + SEARCH_EVERY_MS;
    missed->last_failed = !done;
    return search.written;
}
