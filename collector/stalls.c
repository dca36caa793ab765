#include "collector/stalls.h"

#include "collector/program.h"
#include "common/base/calendar.h"

enum {
    /* A job may be stalled for months, so its file is rewritten only when the count has grown by
     * one part in this many. */
    GROWTH_PARTS = 8
};

/* The count as of `now`, in civil seconds: 0 if the job is not stalled. */
static int64_t count_seconds(struct round *round, int64_t uid, const struct last_entry *last,
                             int64_t now)
{
    bool is_counting = last->stalled_seconds > 0;
    int64_t since = is_counting ? last->captured_at : now - round->period_ms / SECOND_MS;

    if (owners_has_run_since(&round->owners, uid, since))
        return 0;
    if (!is_counting)
        return 1;
    return MAX(last->stalled_seconds + now - last->captured_at, 1);
}

static bool is_due(int64_t written, int64_t seconds)
{
    if (written <= 0)
        return seconds > 0;
    return seconds < written || seconds > written + written / GROWTH_PARTS;
}

static void write_count(struct round *round, const struct listed_job *job,
                        const struct last_entry *last)
{
    struct usage usage = usage_none();
    time_t now = time(NULL);
    struct squeue_row row;

    if (!job_list_row(job, AFTER, &row) || !round_is_in_file(round, &row))
        return;
    usage.stalled_seconds = count_seconds(round, row.uid, last, civil_from_unix(now));
    if (!is_due(last->stalled_seconds, usage.stalled_seconds))
        return;

    struct job_file file = capture_directory_read(round->collector->writer.captures, job->id);
    const struct stored_entry *entry = job_file_last_full(&file);

    if (entry && entry_from_stored(&round->entry, &row, entry, (struct entry_header){now, &usage}))
        round_write_if_news(round, &row, job->record_hash);
    job_file_free(&file);
}

void stalls_write(struct round *round)
{
    for (size_t i = 0; i < round->list.count && !stop_requested(); i++) {
        const struct listed_job *job = &round->list.jobs[i];

        if (job->record_hash == 0)
            continue;

        struct last_entry last = round_last_entry(round, job->id);

        /* With the same hash, Slurm has given the file's reason again in this round. */
        if (last.waits_on_user_limit && last.record_hash == job->record_hash)
            write_count(round, job, &last);
    }
}
