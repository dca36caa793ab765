#include "daemon/jobs/planned_ends.h"

#include <inttypes.h>

#include "common/base/text.h"
#include "common/model/activity.h"
#include "common/model/cause.h"
#include "common/model/step_end.h"
#include "daemon/jobs/successors.h"

enum {
    /* submitit and Lightning ask for a signal 90 seconds ahead, and Slurm may send it a minute
     * early. */
    SHORTEST_NOTICE_SECONDS = 3 * MINUTE,
    /* A job that is ended at its limit has this long to requeue itself. */
    SELF_REQUEUE_SECONDS = MINUTE,
    /* A shorter pause is no evidence against the owner's plan. */
    SHORTEST_HANG_SECONDS = 5 * MINUTE,
};

static bool has_gone_wrong(const struct job *run, int64_t run_seconds)
{
    return run->error_at != UNKNOWN || run->diverged_at != UNKNOWN ||
           (activity_shows_hang(run, run_seconds) &&
            activity_quiet_seconds(run) >= SHORTEST_HANG_SECONDS);
}

/* Slurm does not record who asked for a requeue. A job that checkpoints does so as its time runs
 * out, and an admin has no reason to choose that moment. */
static bool is_about_the_limit(int64_t seconds, int64_t limit)
{
    int64_t notice = MAX(MIN(limit / 5, HOUR), SHORTEST_NOTICE_SECONDS);

    return limit > 0 && seconds >= limit - notice && seconds <= limit + 2 * SELF_REQUEUE_SECONDS;
}

void planned_ends_note_requeue(struct job *run, const struct job *before,
                               const struct snapshot *first)
{
    int64_t seconds = job_seconds_until_requeue(before, first);
    bool has_crashed = first->log_cause && !text_equal(first->log_cause, "time_limit");

    if (span_in_list(span_of(before->base_state), "RUNNING,TIMEOUT") && first->cron != 1 &&
        !snapshot_is_held(first) && !job_was_requeued_by_cluster(before, first) && !has_crashed &&
        !has_gone_wrong(before, seconds) && is_about_the_limit(seconds, first->limit_seconds))
        run->earlier_seconds = MAX(before->earlier_seconds, 0) + seconds;
}

static bool is_plain_timeout(const struct event *event)
{
    struct event without_log = *event;

    without_log.snapshot.log_cause = NULL;
    return event->kind == EVENT_TIMEOUT && text_equal(cause_of(&without_log).id, "time_limit");
}

/* The signal that --signal asks for ends a job that has no handler, a little before its limit. */
bool planned_ends_depends_on_others(const struct event *event)
{
    const struct snapshot *job = &event->snapshot;

    if ((event->kind != EVENT_TIMEOUT && event->kind != EVENT_FAILED) || job->interactive == 1 ||
        !successors_are_possible(job) || job->log_cause ||
        has_gone_wrong(&event->job, job->sample.run_seconds))
        return false;
    if (event->kind == EVENT_FAILED)
        return text_equal(cause_of(event).id, "time_limit_signal");
    return is_plain_timeout(event) && !step_has_failed(job, &event->job);
}

static bool was_requeued_at_once(const struct tracker *tracker, const struct event *end)
{
    struct seen_job *rerun = successors_find_rerun(tracker, end);
    bool is_at_once = rerun && !snapshot_is_held(&rerun->snapshot) &&
                      end->snapshot.end_time != UNKNOWN && rerun->snapshot.submit_time != UNKNOWN &&
                      rerun->snapshot.submit_time - end->snapshot.end_time <= SELF_REQUEUE_SECONDS;

    seen_job_destroy(rerun);
    return is_at_once;
}

/* Under this key is how long the legs before the job ran. */
static struct hash128 key_of_legs(const struct tracker *tracker, const struct snapshot *job,
                                  int64_t id)
{
    return hash128_printf("legs\n%s\n%s\n%" PRId64, tracker->cluster, job->user, id);
}

static void take_earlier_legs(const struct tracker *tracker, struct event *end)
{
    if (end->snapshot.array_job_id || !successors_are_possible(&end->snapshot))
        return;

    struct hash128 key =
        key_of_legs(tracker, &end->snapshot, span_number(span_of(end->snapshot.job_id)));
    struct detector_state legs;

    tracker->store.load(tracker->store.context, &key, &legs);
    if (legs.count > 0)
        end->job.earlier_seconds = MAX(end->job.earlier_seconds, 0) + legs.numbers[0];
}

static void hand_over(const struct tracker *tracker, struct event *end)
{
    end->snapshot.successor = successors_find(tracker, end);
    if (end->snapshot.successor == UNKNOWN || end->snapshot.array_job_id)
        return;

    struct hash128 key = key_of_legs(tracker, &end->snapshot, end->snapshot.successor);

    tracker->store.save(tracker->store.context, &key,
                        &(struct detector_state){{event_work_seconds(end)}, .count = 1});
}

static void judge_leg(const struct tracker *tracker, struct event *end)
{
    if (was_requeued_at_once(tracker, end)) {
        end->snapshot.plan = PLAN_REQUEUE;
        return;
    }
    take_earlier_legs(tracker, end);
    hand_over(tracker, end);
    if (end->snapshot.successor != UNKNOWN)
        end->snapshot.plan = PLAN_NEXT_LEG;
}

/* Most jobs of --wrap are no legs, and this is asked of every success. */
static void judge_success(const struct tracker *tracker, struct event *end)
{
    if (!end->snapshot.command && end->job.showed_dependency != 1)
        return;
    take_earlier_legs(tracker, end);
    if (event_work_seconds(end) >= LONG_WORK_SECONDS)
        hand_over(tracker, end);
}

void planned_ends_judge(const struct tracker *tracker, struct event *event)
{
    struct snapshot *job = &event->snapshot;

    if (event->kind == EVENT_REQUEUED && event->job.earlier_seconds != UNKNOWN)
        job->plan = PLAN_REQUEUE;
    else if (job->interactive == 1 && is_plain_timeout(event))
        job->plan = PLAN_SESSION;
    else if (planned_ends_depends_on_others(event))
        judge_leg(tracker, event);
    else if (event->kind == EVENT_ARRAY_FINISHED ||
             (event->kind == EVENT_COMPLETED && !job->array_job_id))
        judge_success(tracker, event);
}
