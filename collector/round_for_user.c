/* A round of a user's own collector, which is one of many. It asks squeue once, and scontrol only
 * about a job whose line has changed. A running job's other entries are carried forward from its
 * file. */
#include <inttypes.h>

#include "collector/program.h"
#include "collector/round.h"
#include "collector/stalls.h"
#include "common/base/clock.h"
#include "common/base/hash.h"

#define SSTAT_EVERY_MS (5 * MINUTE_MS)

enum {
    MAX_SINGLE_CALLS = 1000,
    MAX_ARRAYS_SOUGHT = 500,
};

/* With no listing, this stands for a hash of a waiting job's record: it covers what can change in
 * that record and shows in squeue's line. */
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
    struct entry_summary last = round_last_entry(round, job->id);

    job->record_hash = record_hash_of(job, row);

    bool has_changed = !round_is_in_file(round, row) || last.minimal ||
                       (class == STATE_WAITING && last.record_hash != job->record_hash);

    /* A job that has not ended can wait for a round that has calls to spare. */
    if (!has_changed || class == STATE_ENDED || round->single_calls_left > 0)
        round_write_alone(round, job, row, has_changed, job->record_hash);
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

static void capture_each(struct round *round, const struct map *named, bool has_ended)
{
    struct squeue_row row;

    for (struct listed_job *job = round->list.jobs;
         job < round->list.jobs + round->list.count && !stop_requested(); job++) {
        if (!job_list_row(job, AFTER, &row) || !map_find(named, MAP_KEY(job->id)) ||
            (squeue_row_class(&row) == STATE_ENDED) != has_ended)
            continue;
        capture(round, job, &row);
        round->live += !has_ended;
    }
}

/* Slurm may have forgotten an array's first tasks, and its summary would be wrong without them. */
static void write_earlier_tasks(struct round *round)
{
    struct strings arrays = {0};
    struct squeue_row row;

    for (size_t i = 0; i < round->list.count; i++)
        if (squeue_row_parse(round->list.jobs[i].lines[BEFORE], &row) &&
            row.array_task_id != UNKNOWN && arrays.count < MAX_ARRAYS_SOUGHT)
            strings_add_new(&arrays, label_printf("%" PRId64, row.array_job_id).text);
    if (arrays.count > 0)
        missed_ends_write_named(&arrays, &round->list, &round->collector->writer);
    strings_free(&arrays);
}

void round_for_user(struct round *round)
{
    struct collector *collector = round->collector;
    const struct strings *labels = &collector->options->named;
    bool has_list = round_ask_squeue(round, BEFORE, SQUEUE_ROW_WITH_REASON);

    round_write_expired_ends(round);
    if (!has_list)
        return;
    slurm_config_refresh(&collector->config);
    for (size_t i = 0; i < round->list.count; i++)
        round->list.jobs[i].lines[AFTER] = round->list.jobs[i].lines[BEFORE];
    round->single_calls_left = MAX_SINGLE_CALLS;
    if (clock_monotonic_ms() >= collector->sstat_due_ms) {
        /* The first round is left out: figures are of more use once the jobs have run a while. */
        if (collector->sstat_due_ms != 0)
            round_measure(round, SSTAT_EVERY_MS);
        collector->sstat_due_ms = clock_monotonic_ms() + SSTAT_EVERY_MS;
    }

    struct map named = find_named(round, labels);

    if (labels->count == 0 && !collector->has_sought_ends)
        write_earlier_tasks(round);
    /* The ends are pending until the flush, so that what is told with them is in the files first.
     */
    capture_each(round, &named, true);
    capture_each(round, &named, false);
    map_free(&named);
    round_flush(round);
    stalls_write(round);
    if (labels->count == 0)
        missed_ends_write(&collector->missed_ends, round->period_ms, &round->list,
                          &collector->writer);
    else if (!collector->has_sought_ends || round->live == 0) /* the first round, or the last */
        missed_ends_write_named(labels, &round->list, &collector->writer);
    collector->has_sought_ends = true;
    round_tidy(round);
}
