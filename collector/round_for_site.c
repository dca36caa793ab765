/* A round of the site's collector. It asks squeue, scontrol and squeue again; listing.h says why.
 * Each job then gets the best entry that can be trusted: its record in the listing, else scontrol's
 * output for it alone, else squeue's fields with what its file knows. An end that either squeue
 * showed is written in the same round, whatever else fails, unless it would be minimal and Slurm
 * can still be asked: then it is delayed. */
#include <errno.h>

#include "collector/end_order.h"
#include "collector/node_states.h"
#include "collector/program.h"
#include "collector/round.h"
#include "collector/stalls.h"

enum {
    MAX_SINGLE_CALLS = 200,
    MAX_RELATED = 2000,
};

/* A running job is news in every round. */
static bool is_unchanged_cb(void *context, const struct listed_job *job)
{
    struct round *round = context;
    struct last_entry last = round_last_entry(round, job->id);
    struct squeue_row row;

    return (last.class == STATE_ENDED ||
            (last.class == STATE_WAITING && last.record_hash == job->record_hash)) &&
           job_list_row(job, BEFORE, &row) && entry_run_state_hash(&row) == last.run_state_hash;
}

static bool read_listing(struct round *round, struct output *output, struct error *err)
{
    struct listing *listing = &round->listing;
    struct show_job command;

    round_show_job(round, NULL, &command);
    *listing =
        (struct listing){&round->list, capture_directory_scratch(round->collector->writer.captures),
                         is_unchanged_cb, .context = round};

    struct program program = {command.argv, LIST_LIMIT_MS, MAX_LIST_BYTES, listing_take, listing};

    if (!listing->file ||
        (program_run(&program, output, err) == 0 && !listing_finish(listing, &output->text)))
        error_set(err, "cannot write scontrol's listing to a file: %s", strerror(errno));
    return listing->is_whole;
}

static void ask_for_listing(struct round *round)
{
    struct output output = {0};
    struct error err = {""};

    if (!read_listing(round, &output, &err) && round_drop_details(round, &output)) {
        listing_discard(&round->listing);
        output_free(&output);
        read_listing(round, &output, &err);
    }
    if (!round->listing.is_whole)
        round_fail(round, &err);
    output_free(&output);
}

static bool write_from_listing(struct round *round, const struct listed_job *job,
                               const struct squeue_row *row)
{
    bool exact = false;
    struct span record = listing_record(&round->listing, job, &exact);

    if (!record.start || !entry_from_record(&round->entry, row, record, exact,
                                            (struct entry_header){round->listed_at, job->usage}))
        return false;
    round_write_if_news(round, row, job->record_hash);
    return true;
}

static void capture(struct round *round, struct listed_job *job)
{
    struct squeue_row before;
    struct squeue_row after;
    bool was_listed = job_list_row(job, BEFORE, &before);
    bool is_listed = job_list_row(job, AFTER, &after);
    bool unchanged =
        was_listed && is_listed && entry_run_state_hash(&before) == entry_run_state_hash(&after);

    if (unchanged && job->is_unchanged && listing_starts_truly(&round->listing, job))
        return;
    /* The job has been purged, requeued or has moved on between the calls. */
    if (was_listed && !unchanged && !write_from_listing(round, job, &before) &&
        squeue_row_class(&before) == STATE_ENDED)
        round_write_alone(round, job, &before, false, 0);
    if (!is_listed || write_from_listing(round, job, &after))
        return;
    /* A job that is just starting or changing will be in the next listing. */
    if (unchanged || squeue_row_class(&after) == STATE_ENDED)
        round_write_alone(round, job, &after, true, 0);
}

static bool is_running(const struct listed_job *job)
{
    struct squeue_row row;

    return job_list_row(job, AFTER, &row) && squeue_row_class(&row) == STATE_RUNNING;
}

/* `wanted` may be NULL, for all that are left. */
static void capture_each(struct round *round, bool (*wanted)(const struct listed_job *job))
{
    for (size_t i = 0; i < round->list.count; i++) {
        struct listed_job *job = &round->list.jobs[i];

        if (job->captured || (wanted && !wanted(job)))
            continue;
        if (stop_requested())
            return;
        capture(round, job);
        job->captured = true;
    }
}

/* What is told with an end must be in the files before it: the other tasks of its array, the jobs
 * that wait for it, and those that its node's failure requeued. So while ends are pending, this
 * captures the jobs of their owners that have no file yet, and every new requeue. */
static void capture_related(struct round *round)
{
    const struct entry_writer *writer = &round->collector->writer;
    int left = entry_writer_has_ready_end(writer, UNKNOWN) ? MAX_RELATED : 0;
    struct squeue_row row;

    for (struct listed_job *job = round->list.jobs;
         job < round->list.jobs + round->list.count && left > 0; job++) {
        if (job->captured || !listing_starts_truly(&round->listing, job) ||
            !job_list_row(job, AFTER, &row) ||
            (row.restarts == 0 && !entry_writer_has_ready_end(writer, row.uid)))
            continue;

        struct last_entry last = round_last_entry(round, job->id);

        if (last.run_state_hash == UNKNOWN ||
            (row.restarts > 0 && last.run_state_hash != entry_run_state_hash(&row))) {
            capture(round, job);
            job->captured = squeue_row_class(&row) != STATE_RUNNING;
            left--;
        }
    }
}

static void write_ends(struct round *round)
{
    capture_related(round);
    round_flush(round);
}

/* The ends that need no single call are written before any such call is made. */
static void capture_ends(struct round *round)
{
    size_t count;
    struct end_turn *turns = end_order(&round->list, &count);

    for (size_t i = 0; i < count && !stop_requested(); i++) {
        struct listed_job *job = turns[i].job;

        job->captured = !job->lines[AFTER].start || listing_starts_truly(&round->listing, job);
        if (job->captured)
            capture(round, job);
    }
    write_ends(round);
    for (size_t i = 0; i < count && !stop_requested(); i++) {
        if (turns[i].job->captured)
            continue;
        if (entry_writer_is_overdue(&round->collector->writer))
            write_ends(round);
        capture(round, turns[i].job);
        turns[i].job->captured = true;
    }
    write_ends(round);
    free(turns);
}

/* A log is looked at once its run is in the job's file, and any earlier run's lines are marked. */
static void capture_starts(struct round *round)
{
    struct squeue_row row;

    for (size_t i = 0; i < round->list.count && !stop_requested(); i++) {
        struct listed_job *job = &round->list.jobs[i];

        if (!job->captured && job_list_row(job, AFTER, &row) &&
            squeue_row_class(&row) == STATE_RUNNING && !round_is_in_file(round, &row) &&
            listing_starts_truly(&round->listing, job))
            write_from_listing(round, job, &row);
    }
    round_flush(round);
}

void round_for_site(struct round *round)
{
    struct collector *collector = round->collector;
    bool has_list = round_ask_squeue(round, BEFORE, SQUEUE_ROW_FORMAT);
    struct error err;

    round_write_expired_ends(round);
    round_flush(round);
    if (!has_list)
        return;
    round_fit_to_slurm(round, SITE_ROUND_CALLS);
    round->single_calls_left = MAX_SINGLE_CALLS;
    if (round->list.count > 0)
        ask_for_listing(round);
    round->listed_at = time(NULL);

    bool complete = round_ask_squeue(round, AFTER, SQUEUE_ROW_FORMAT);

    for (struct listed_job *job = round->list.jobs; job < round->list.jobs + round->list.count;
         job++)
        job->captured =
            job->is_unchanged && job->is_repeated && listing_starts_truly(&round->listing, job);
    /* Ends come first, so that they wait for nothing that is asked about other jobs. */
    capture_ends(round);
    /* A collector that is limited to one user's jobs leaves the nodes alone. */
    if (complete && !collector->options->user &&
        node_states_capture(collector->writer.captures, &collector->sinfo_failure_told, &err) < 0)
        round_fail(round, &err);
    if (complete)
        missed_ends_write(&collector->missed_ends, round->period_ms, &round->list,
                          &collector->writer);
    if (complete && collector->options->logs != LOGS_OFF) {
        capture_starts(round);
        round_watch_logs(round);
    }
    round_measure(round, sstat_measure, round->period_ms);
    capture_each(round, is_running);
    capture_each(round, NULL);
    round_flush(round);
    if (!complete)
        return;
    stalls_write(round);
    round_tidy(round);
}
