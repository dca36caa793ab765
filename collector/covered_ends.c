#include "collector/covered_ends.h"

#include "common/base/clock.h"

#define USUAL_MIN_JOB_AGE_MS (300 * SECOND_MS)

void covered_ends_resume(struct collector *collector)
{
    struct heartbeat last;

    if (!capture_directory_heartbeat(collector->writer.captures, &last) || last.sees_no_jobs)
        return;

    int64_t last_round = last.good_round_ms / SECOND_MS;

    collector->heartbeat.covered = last.covered;
    if (last.covered.count == 0 && last_round > 0)
        collector->heartbeat.covered = (struct covered_ends){{{last_round, last_round + 1}}, 1};
}

/* How long after one round the next still finds every job that has ended since. */
static int64_t longest_pause(const struct collector *collector)
{
    int64_t remembered_ms = collector->config.min_job_age_ms;

    if (remembered_ms == 0)
        remembered_ms = USUAL_MIN_JOB_AGE_MS;
    return MAX(remembered_ms, 2 * collector->heartbeat.period_ms + 2 * SECOND_MS) / SECOND_MS;
}

void covered_ends_note_round(struct collector *collector, int64_t began_at)
{
    struct stretches set = covered_ends_to_set(&collector->heartbeat.covered);
    int64_t now = clock_wall_ms() / SECOND_MS;
    struct stretch round = {began_at, began_at + 1};

    stretches_remove(&set, (struct stretch){now + 1, INT64_MAX}); /* the clock was set back */
    if (set.count > 0 && began_at - set.items[set.count - 1].before <= longest_pause(collector))
        round.since = MIN(set.items[set.count - 1].before, began_at);
    stretches_add(&set, round);
    stretches_add(&set, collector->missed_ends.searched);
    /* The files of older ends may have been pruned. */
    stretches_remove(&set, (struct stretch){0, now - collector->options->keep_ms / SECOND_MS});
    collector->heartbeat.covered = covered_ends_of_set(&set);
    stretches_free(&set);
}
