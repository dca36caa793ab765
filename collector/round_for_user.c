/* A round of a user's own collector, which is one of many. It asks squeue once, and scontrol only
 * about a job whose line has changed. A running job's other entries are carried forward from its
 * file. */
#include <inttypes.h>

#include "collector/end_order.h"
#include "collector/program.h"
#include "collector/round.h"
#include "collector/stalls.h"
#include "common/base/clock.h"
#include "common/base/hash.h"

#define SSTAT_EVERY_MS (5 * MINUTE_MS)

enum {
    MAX_SINGLE_CALLS = 1000,
    MAX_JOBS_SOUGHT = 500,
};

/* With no listing, this stands for a hash of a waiting job's record: it covers what can change in
 * that record and shows in squeue's line. */
static int64_t record_hash_of(const struct listed_job *job, const struct squeue_row *row)
{
    struct span rest = row->reason.start ? row->reason : span_of("");
    struct span reason = span_trim(span_split(&rest, '|'));

    if (span_in_list(reason, "None,Priority,Resources"))
        reason = span_of("");

    const int64_t parts[] = {job->rows, hash_bytes(reason.start, span_length(reason)),
                             hash_bytes(row->partition.start, span_length(row->partition)),
                             hash_bytes(row->time_limit.start, span_length(row->time_limit))};

    return hash_bytes(parts, sizeof(parts)) | 1;
}

static bool is_in_array(const struct squeue_row *row)
{
    return span_length(row->array_tasks) > 0 && is_digit(*row->array_tasks.start);
}

/* Asks scontrol about the job, and sets `captured` if it has dealt with it. */
static void capture_change(struct round *round, struct listed_job *job,
                           const struct squeue_row *row)
{
    if (entry_writer_is_overdue(&round->collector->writer))
        round_flush(round);

    /* A job that has not ended can wait for a round that has calls to spare. But an array must not
     * be summed up without its live tasks, so those get a file at once. */
    job->captured =
        squeue_row_class(row) == STATE_ENDED || round_may_ask_alone(round) ||
        (is_in_array(row) && round_last_entry(round, job->id).run_state_hash == UNKNOWN);
    if (job->captured)
        round_write_alone(round, job, row, true, job->record_hash);
}

static bool has_changed(struct round *round, const struct listed_job *job,
                        const struct squeue_row *row)
{
    struct last_entry last = round_last_entry(round, job->id);

    return !round_is_in_file(round, row) || last.minimal ||
           (squeue_row_class(row) == STATE_WAITING && last.record_hash != job->record_hash);
}

/* The ids of the named jobs. This reads squeue's output, because that has a line for each task of a
 * waiting range, and the list keeps only one of them. */
static struct map find_named(const struct round *round, const struct strings *labels)
{
    struct map ids = {0};
    struct squeue_row row;

    for (struct span rest = buffer_span(&round->squeue_outputs[BEFORE].text); rest.start;)
        if (squeue_row_parse(span_split(&rest, '\n'), &row) && named_jobs_include(labels, &row))
            map_get(&ids, MAP_KEY(row.id), 0);
    return ids;
}

/* Marks as captured the jobs that are not named, and those whose end is in their file. */
static void leave_out_jobs(struct round *round)
{
    struct map named = find_named(round, &round->collector->options->named);
    struct squeue_row row;

    for (size_t i = 0; i < round->list.count; i++) {
        struct listed_job *job = &round->list.jobs[i];

        job->captured = !map_find(&named, MAP_KEY(job->id)) || !job_list_row(job, AFTER, &row);
        if (job->captured)
            continue;
        job->record_hash = record_hash_of(job, &row);
        if (round_last_entry(round, job->id).class == STATE_ENDED)
            job->captured = round_is_in_file(round, &row) || squeue_row_is_revoked(&row);
    }
    map_free(&named);
}

static void capture_ends(struct round *round)
{
    size_t count;
    struct end_turn *turns = end_order(&round->list, &count);
    struct squeue_row row;

    for (size_t i = 0; i < count && !stop_requested(); i++)
        if (job_list_row(turns[i].job, AFTER, &row))
            capture_change(round, turns[i].job, &row);
    free(turns);
}

/* Also counts those jobs, and adds to `revoked` the ones that another cluster has taken. */
static void capture_live_changes(struct round *round, struct strings *revoked)
{
    struct squeue_row row;

    for (size_t i = 0; i < round->list.count && !stop_requested(); i++) {
        struct listed_job *job = &round->list.jobs[i];

        if (job->captured || !job_list_row(job, AFTER, &row))
            continue;
        round->live++;
        if (squeue_row_is_revoked(&row) && revoked->count < MAX_JOBS_SOUGHT)
            strings_add(revoked, label_printf("%" PRId64, job->id).text);
        if (has_changed(round, job, &row))
            capture_change(round, job, &row);
    }
}

static void measure_if_due(struct round *round)
{
    struct collector *collector = round->collector;
    bool is_due = clock_monotonic_ms() >= collector->sstat_due_ms;

    /* The first round is left out: figures are of more use once the jobs have run a while. */
    if (is_due && collector->sstat_due_ms != 0)
        round_measure(round, sstat_measure, SSTAT_EVERY_MS);
    else
        round_measure(round, sstat_measure_fresh_errors, SSTAT_EVERY_MS);
    if (is_due)
        collector->sstat_due_ms = clock_monotonic_ms() + SSTAT_EVERY_MS;
}

/* Only a named job has a record_hash. */
static void carry_running_forward(struct round *round)
{
    struct squeue_row row;

    for (size_t i = 0; i < round->list.count && !stop_requested(); i++) {
        const struct listed_job *job = &round->list.jobs[i];

        if (job->record_hash != 0 && (!job->captured || job->usage || job->log_was_seen) &&
            job_list_row(job, AFTER, &row) && squeue_row_class(&row) == STATE_RUNNING &&
            round_is_in_file(round, &row))
            round_write_alone(round, job, &row, false, job->record_hash);
    }
}

/* Slurm may have forgotten an array's first tasks, and its summary would be wrong without them. So
 * the round's ends wait for this, within the budget. */
static void write_earlier_tasks(struct round *round)
{
    struct entry_writer *writer = &round->collector->writer;
    struct budget before = writer->budget;
    int64_t started_ms = clock_monotonic_ms();
    struct strings arrays = {0};
    struct squeue_row row;

    for (size_t i = 0; i < round->list.count; i++)
        if (squeue_row_parse(round->list.jobs[i].lines[BEFORE], &row) &&
            row.array_task_id != UNKNOWN && arrays.count < MAX_JOBS_SOUGHT)
            strings_add_new(&arrays, label_printf("%" PRId64, row.array_job_id).text);
    if (arrays.count > 0)
        missed_ends_write_named(&arrays, budget_left(&before, EXTRA_ACCOUNTING), &round->list,
                                writer);
    strings_free(&arrays);
    /* The time of their logs is part of the whole. */
    writer->budget = before;
    budget_spend_since(&writer->budget, started_ms);
}

static void seek_ends_in_accounting(struct round *round, const struct strings *revoked)
{
    struct collector *collector = round->collector;
    struct entry_writer *writer = &collector->writer;
    const struct strings *labels = &collector->options->named;
    int64_t limit_ms =
        round->live > 0 ? missed_ends_limit_ms(round->period_ms) : SACCT_SEARCH_LIMIT_MS;

    if (revoked->count > 0 && !sacct_has_just_failed(&writer->sacct)) {
        writer->sacct.asks_federation = true;
        missed_ends_write_named(revoked, limit_ms, &round->list, writer);
    }
    if (labels->count == 0)
        missed_ends_write(&collector->missed_ends, round->period_ms, &round->list, writer);
    else if (!collector->has_sought_ends || round->live == 0) /* the first round, or the last */
        missed_ends_write_named(labels, limit_ms, &round->list, writer);
    collector->has_sought_ends = true;
}

void round_for_user(struct round *round)
{
    struct collector *collector = round->collector;
    bool has_list = round_ask_squeue(round, BEFORE, SQUEUE_ROW_WITH_REASON);
    struct strings revoked = {0};

    round_write_expired_ends(round);
    if (!has_list)
        return;
    round_fit_to_slurm(round, USER_ROUND_CALLS);
    for (size_t i = 0; i < round->list.count; i++)
        round->list.jobs[i].lines[AFTER] = round->list.jobs[i].lines[BEFORE];
    round->single_calls_left = MAX_SINGLE_CALLS;
    if (collector->options->named.count == 0 && !collector->has_sought_ends)
        write_earlier_tasks(round);
    leave_out_jobs(round);
    /* The ends are pending for a moment, so that what is told with them is in the files first. */
    capture_ends(round);
    capture_live_changes(round, &revoked);
    round_flush(round);
    round_watch_logs(round);
    measure_if_due(round);
    carry_running_forward(round);
    round_flush(round);
    stalls_write(round);
    seek_ends_in_accounting(round, &revoked);
    strings_free(&revoked);
    round_tidy(round);
}
