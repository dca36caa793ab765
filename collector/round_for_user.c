/* For one of many users' own collectors. It asks squeue once, and scontrol only about a job whose
 * line has changed. A running job's other entries are carried forward from its file. */
#include <inttypes.h>

#include "collector/job_list.h"
#include "collector/round.h"
#include "collector/stop_signal.h"
#include "common/base/clock.h"
#include "common/base/hash.h"

#define SSTAT_EVERY_MS (5 * MINUTE_MS)

enum {
    MAX_SINGLE_CALLS = 1000,
    MAX_ARRAYS_SOUGHT = 500,
};

/* Of what can change in a waiting job's record, and shows in its line. */
static int64_t record_hash_of(const struct listed_job *job, const struct squeue_row *row)
{
    struct span rest = row->reason;
    struct span reason = span_trim(span_split(&rest, '|'));

    if (span_in_list(reason, "None,Priority,Resources"))
        reason = span_of("");

    const int64_t parts[] = {job->rows, hash_bytes(reason.start, span_length(reason)),
                             hash_bytes(row->partition.start, span_length(row->partition)),
                             hash_bytes(row->time_limit.start, span_length(row->time_limit))};

    return hash_bytes(parts, sizeof(parts)) | 1;
}

static void capture(struct round *round, struct listed_job *job, const struct squeue_row *row)
{
    enum state_class class = squeue_row_class(row);
    struct entry_summary last = capture_directory_last(round->captures, job->id);

    job->record_hash = record_hash_of(job, row);

    bool has_changed = !round_is_in_file(round, row) || last.minimal ||
                       (class == STATE_WAITING && last.record_hash != job->record_hash);

    /* One that has not ended can wait for a round that has calls to spare. */
    if (!has_changed || class == STATE_ENDED || round->single_calls_left > 0)
        round_write_alone(round, job, row, has_changed, job->record_hash);
}

/* The list keeps one line of a waiting range, and squeue has given one for each of its tasks. */
static struct map find_named(const struct round *round, const struct strings *labels)
{
    struct map ids = {0};
    struct squeue_row row;

    for (struct span rest = buffer_span(&round->queues[BEFORE].text); rest.start;)
        if (squeue_row_parse(span_split(&rest, '\n'), &row) && named_jobs_include(labels, &row))
            map_get(&ids, MAP_KEY(row.id), 0);
    return ids;
}

static void capture_each(struct round *round, const struct map *named, bool has_ended)
{
    struct squeue_row row;

    for (struct listed_job *job = round->list.jobs;
         job < round->list.jobs + round->list.count && !stop_requested(); job++) {
        if (!job_list_row(job, AFTER, &row) || !map_find(named, MAP_KEY(job->id)) ||
            (squeue_row_class(&row) == STATE_ENDED) != has_ended)
            continue;
        capture(round, job, &row);
        round->result->live += !has_ended;
    }
}

/* Slurm may have forgotten an array's first tasks, and its summary would be wrong without them. */
static size_t write_earlier_tasks(struct round *round, struct missed_ends_plan plan)
{
    struct strings arrays = {0};
    struct squeue_row row;

    for (size_t i = 0; i < round->list.count; i++)
        if (squeue_row_parse(round->list.jobs[i].lines[BEFORE], &row) &&
            row.array_task_id != UNKNOWN && arrays.count < MAX_ARRAYS_SOUGHT)
            strings_add_new(&arrays, label_printf("%" PRId64, row.array_job_id).text);
    plan.named = &arrays;

    size_t written =
        arrays.count > 0 ? missed_ends_write_named(&plan, &round->list, round->writer) : 0;

    strings_free(&arrays);
    return written;
}

void round_for_user(struct round *round, const struct round_plan *plan, struct round_memory *memory)
{
    struct missed_ends_plan missed = {plan->user, plan->named, plan->interval_ms, plan->keep_ms};
    bool answered = round_ask_squeue(round, BEFORE, plan->user, SQUEUE_ROW_WITH_MORE);

    round_write_expired_ends(round);
    if (!answered)
        return;
    for (size_t i = 0; i < round->list.count; i++)
        round->list.jobs[i].lines[AFTER] = round->list.jobs[i].lines[BEFORE];
    round->result->listed = round->list.count;
    round->single_calls_left = MAX_SINGLE_CALLS;
    /* The first figures are of more use once the jobs have run for a while. */
    if (memory->sstat_due_ms != 0 && clock_monotonic_ms() >= memory->sstat_due_ms)
        sstat_measure(&memory->sstat, &round->list, SSTAT_EVERY_MS);
    if (clock_monotonic_ms() >= memory->sstat_due_ms)
        memory->sstat_due_ms = clock_monotonic_ms() + SSTAT_EVERY_MS;

    struct map named = find_named(round, plan->named);

    if (plan->named->count == 0 && !memory->has_sought_named)
        round->result->written += write_earlier_tasks(round, missed);
    /* The ends are held until the flush, so that what is told with them is in the files first. */
    capture_each(round, &named, true);
    capture_each(round, &named, false);
    map_free(&named);
    round_flush(round);
    /* Named jobs are sought in the first round and in the last. */
    if (plan->named->count > 0 && (!memory->has_sought_named || round->result->live == 0))
        round->result->written += missed_ends_write_named(&missed, &round->list, round->writer);
    else if (plan->named->count == 0)
        round->result->written +=
            missed_ends_write(&memory->missed_ends, &missed, &round->list, round->writer);
    memory->has_sought_named = true;
    round->result->from_squeue = 0; /* which is the rule here */
    round_tidy(round, plan);
}
