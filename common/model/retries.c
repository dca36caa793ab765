#include "common/model/retries.h"

#include <stdlib.h>
#include <string.h>

#include "common/base/base.h"

enum {
    /* A launcher that owes retries submits one within this time, unless it has no slot free. */
    PROMPT_RETRY_SECONDS = 2 * MINUTE
};

/* What all the jobs of one step and sample show. Each time is the latest submission of such a job,
 * or UNKNOWN. */
struct attempts {
    int64_t live_at;
    int64_t completed_at;
    int64_t known_completed_at; /* of those that are no news */
    bool is_uncertain;
};

/* When each of the jobs was submitted, the earliest first. */
struct submissions {
    int64_t *times;
    int64_t *busy_until; /* for each time, the last one that follows it with no pause in between */
    size_t count;
};

/* True if the launcher submitted nothing for a while between those two times. */
static bool has_paused(const struct submissions *all, int64_t from, int64_t until)
{
    size_t next = 0; /* the first submission after `from` */

    for (size_t high = all->count; next < high;) {
        size_t middle = (next + high) / 2;

        if (all->times[middle] <= from)
            next = middle + 1;
        else
            high = middle;
    }
    if (next < all->count && all->times[next] <= from + PROMPT_RETRY_SECONDS)
        from = all->busy_until[next];
    return until > from + PROMPT_RETRY_SECONDS;
}

/* Jobs that exist side by side do different work, though they share a tag. And a number may have
 * gone to other work, if the launcher was started again in between. */
static bool may_be_other_work(const struct step_job *job, const struct step_job *next,
                              const struct submissions *all)
{
    if (job->over_at == UNKNOWN || job->over_at > next->submitted_at)
        return true;
    return job->known_by == KNOWN_BY_NUMBER && has_paused(all, job->over_at, next->submitted_at);
}

static struct attempts sum_up(const struct step_job *first, const struct step_job *end,
                              const struct submissions *all, int64_t known_change)
{
    struct attempts attempts = {UNKNOWN, UNKNOWN, UNKNOWN, false};

    for (const struct step_job *job = first; job < end; job++) {
        attempts.is_uncertain |= job->known_by == KNOWN_BY_NOTHING ||
                                 (job + 1 < end && may_be_other_work(job, job + 1, all));
        if (job->state == STEP_LIVE)
            attempts.live_at = job->submitted_at;
        if (job->state == STEP_COMPLETED)
            attempts.completed_at = job->submitted_at;
        if (job->state == STEP_COMPLETED && job->change <= known_change)
            attempts.known_completed_at = job->submitted_at;
    }
    return attempts;
}

/* A job that was requeued is its own retry. */
static enum retry retry_of(const struct step_job *failed, const struct attempts *attempts)
{
    if (failed->state == STEP_COMPLETED)
        return RETRY_COMPLETED;
    if (failed->state == STEP_LIVE)
        return RETRY_LIVE;
    if (attempts->completed_at >= failed->over_at)
        return attempts->is_uncertain ? RETRY_PERHAPS : RETRY_COMPLETED;
    if (attempts->live_at >= failed->over_at && !attempts->is_uncertain)
        return RETRY_LIVE;
    return RETRY_NONE;
}

static void judge_work(struct step_job *first, const struct step_job *end,
                       const struct submissions *all, int64_t known_change)
{
    struct attempts attempts = sum_up(first, end, all, known_change);
    struct step_job *latest = NULL;
    bool has_crashed = false;

    for (struct step_job *job = first; job < end; job++) {
        if (!job->cause)
            continue;

        bool was_known =
            job->change <= known_change &&
            (job->state == STEP_COMPLETED || attempts.known_completed_at >= job->over_at);

        has_crashed |= job->is_cancelled != 1;
        job->retry = retry_of(job, &attempts);
        job->is_news = job->retry >= RETRY_PERHAPS && !was_known;
        job->is_uncertain = attempts.is_uncertain;
        job->has_crashed = has_crashed;
        job->is_latest = false;
        latest = job;
    }
    if (latest)
        latest->is_latest = true;
}

static int compare_newest_first(const void *first, const void *second)
{
    return strverscmp(((const struct step_job *)second)->job_id,
                      ((const struct step_job *)first)->job_id);
}

static int compare_times(const void *first_item, const void *second_item)
{
    const int64_t *first = first_item;
    const int64_t *second = second_item;

    return (*first > *second) - (*first < *second);
}

static struct submissions submissions_of(const struct step_jobs *jobs)
{
    struct submissions all = {xcalloc(jobs->count + 1, sizeof(int64_t)),
                              xcalloc(jobs->count + 1, sizeof(int64_t)), jobs->count};

    for (size_t i = 0; i < jobs->count; i++)
        all.times[i] = jobs->items[i].submitted_at;
    qsort(all.times, all.count, sizeof(*all.times), compare_times);
    for (size_t i = all.count; i-- > 0;) {
        all.busy_until[i] = all.times[i];
        if (i + 1 < all.count && all.times[i + 1] <= all.times[i] + PROMPT_RETRY_SECONDS)
            all.busy_until[i] = all.busy_until[i + 1];
    }
    return all;
}

void retries_find(struct step_jobs *jobs, int64_t known_change)
{
    struct submissions all = submissions_of(jobs);
    size_t failed = 0;

    for (size_t first = 0, end = 0; first < jobs->count; first = end) {
        while (end < jobs->count && jobs->items[end].work == jobs->items[first].work)
            end++;
        judge_work(jobs->items + first, jobs->items + end, &all, known_change);
    }
    free(all.times);
    free(all.busy_until);
    for (size_t i = 0; i < jobs->count; i++)
        if (jobs->items[i].cause)
            jobs->items[failed++] = jobs->items[i];
    jobs->count = failed;
    if (failed > 1)
        qsort(jobs->items, failed, sizeof(*jobs->items), compare_newest_first);
}
