/* Runs the detectors, and defines those that need only a line or two. */
#include "daemon/jobs/detectors.h"

#include "common/model/activity.h"
#include "common/model/cause.h"
#include "common/model/implied_end.h"
#include "common/model/job.h"
#include "common/model/step_end.h"

enum {
    SECONDS_TO_ACT = 2 * MINUTE, /* with less time left, a warning of the limit is of no use */
    SECONDS_TO_SAVE = 10,        /* the same, for a session */
    SESSION_NOTICE_SECONDS = 5 * MINUTE,
    /* A search over many trials leaves one that has diverged, and soon goes on to the next. */
    SECONDS_TO_RECOVER = MINUTE,
    CRASHES_OF_A_LOOP = 2,
};

static const struct {
    snapshot_detector_f *in_snapshot;
    event_detector_f *after_event;
} detectors[EVENT_KIND_COUNT] = {
#define IN_SNAPSHOT(function) .in_snapshot = function
#define AFTER_EVENT(function) .after_event = function
#define ELSEWHERE .in_snapshot = NULL
#define KIND(id, number, name, heading, tone, group, about, mail_types, phrase, detector)          \
    [id] = {detector},
#include "common/model/event_kinds.def"
};

int64_t detect_in_snapshot(const struct run_view *run)
{
    int64_t events = 0;

/* This runs for every snapshot. Unrolled, it comes down to the detectors' own tests. */
#pragma GCC unroll 64
    for (enum event_kind kind = 0; kind < EVENT_KIND_COUNT; kind++)
        if (detectors[kind].in_snapshot && detectors[kind].in_snapshot(run))
            events |= EVENT_BIT(kind);
    return events & ~run->job->raised;
}

void detect_after_event(const struct tracker *tracker, const struct event *event)
{
    for (enum event_kind kind = 0; kind < EVENT_KIND_COUNT; kind++)
        if (detectors[kind].after_event)
            detectors[kind].after_event(tracker, event);
}

bool detect_started(const struct run_view *run)
{
    return run->class == STATE_RUNNING;
}

/* Every run of a scrontab job counts as a restart. */
bool detect_requeued(const struct run_view *run)
{
    const struct snapshot *job = run->snapshot;
    bool unseen =
        run->is_first && job->restarts > 0 && run->class != STATE_ENDED && !snapshot_is_held(job);

    if ((!run->follows_run && !unseen) || job->cron)
        return false;
    /* The failure that this snapshot implies is told with the hold. */
    return !is_held_after_failure(job) ||
           slurm_state_find(run->job->previous_state)->class == STATE_ENDED;
}

bool detect_stuck(const struct run_view *run)
{
    int64_t stalled = run->snapshot->sample.stalled_seconds;

    /* After a job's end, the scheduler takes a while to look at the owner's others again. */
    if (stalled > 0 && stalled < run->thresholds->idle_after_ms / SECOND_MS)
        return false;
    return (run->class == STATE_WAITING || run->class == STATE_HELD_FLAG) &&
           cause_is_stuck(run->snapshot);
}

static bool reaches(int64_t part, int64_t whole, int64_t percent)
{
    return part > 0 && whole > 0 && (double)part * 100 >= (double)whole * (double)percent;
}

/* One task's memory is at least a lower bound for its node, but says nothing of several. */
bool detect_memory_high(const struct run_view *run)
{
    const struct snapshot *job = run->snapshot;

    return run->class == STATE_RUNNING &&
           (job->node_count == 1 || (job->sample.memory_covers & MEMORY_OF_ALL_TASKS)) &&
           reaches(job->sample.used_memory, job->memory_bytes, run->thresholds->memory_percent);
}

/* A person can save their work quickly, and needs the warning in a short session too. */
bool detect_time_high(const struct run_view *run)
{
    const struct snapshot *job = run->snapshot;
    int64_t left = job->limit_seconds - job->sample.run_seconds;

    if (run->class != STATE_RUNNING || job->sample.run_seconds == UNKNOWN)
        return false;

    bool is_high =
        reaches(job->sample.run_seconds, job->limit_seconds, run->thresholds->time_percent);

    if (job->interactive != 1)
        return is_high && left >= SECONDS_TO_ACT;
    return left >= SECONDS_TO_SAVE &&
           (is_high || left <= MIN(job->limit_seconds / 2, SESSION_NOTICE_SECONDS));
}

bool detect_completed_with_errors(const struct run_view *run)
{
    const struct snapshot *job = run->snapshot;

    return run->class == STATE_ENDED && strcmp(job->state, "COMPLETED") == 0 &&
           (step_has_failed(job, run->job) || job->log_cause);
}

bool detect_idle(const struct run_view *run)
{
    const struct snapshot *job = run->snapshot;

    if (run->class != STATE_RUNNING || !job->sample.activity.is_measured || job->batch != 1 ||
        job->interactive == 1)
        return false;
    /* `hung` says more. */
    if (run->job->error_at != UNKNOWN)
        return false;

    int64_t seconds = MAX(activity_quiet_seconds(run->job),
                          job->gpus > 0 ? activity_gpu_unused_seconds(run->job) : 0);

    return seconds > 0 && seconds >= run->thresholds->idle_after_ms / SECOND_MS;
}

/* True if this snapshot's look at the log shows a cause that dates from `moment`, so long ago. */
static bool has_lasted(const struct run_view *run, int64_t moment, int64_t seconds)
{
    const struct snapshot *job = run->snapshot;

    return moment != UNKNOWN && run->class == STATE_RUNNING && job->sample.log.is_seen &&
           job->sample.run_seconds - moment >= seconds;
}

bool detect_hung(const struct run_view *run)
{
    return has_lasted(run, run->job->error_at, run->thresholds->hung_after_ms / SECOND_MS);
}

bool detect_diverged(const struct run_view *run)
{
    return has_lasted(run, run->job->diverged_at,
                      MIN(run->thresholds->hung_after_ms / SECOND_MS, SECONDS_TO_RECOVER));
}

/* Only the run's first snapshot has the words for the error. */
bool detect_restart_loop(const struct run_view *run)
{
    return run->job->crashed_runs >= CRASHES_OF_A_LOOP && run->snapshot->log_cause;
}
