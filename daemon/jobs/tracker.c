#include "jobs/tracker.h"

#include "jobs/patterns.h"

static void raise_event(const struct tracker *tracker, enum event_kind kind, const struct job *job,
                        const struct snapshot *snapshot)
{
    struct event event = event_of_job(kind, tracker->cluster, snapshot, job);

    event.observed_at = tracker->now;
    if (!tracker->store->claim(tracker->store->context, &event.id))
        return;
    event.failure_count = patterns_count_failure(tracker, &event);
    tracker->raise(tracker->raise_context, &event);
    patterns_check_nodes(tracker, &event);
}

struct observation tracker_observe(const struct tracker *tracker, struct job *job,
                                   const struct snapshot *snapshot)
{
    struct observation seen = job_observe(job, snapshot, tracker->thresholds);
    int64_t events = seen.events;

    if (seen.current)
        job->seen_at = MAX(job->seen_at, tracker->now);
    if (events == 0)
        return seen;

    struct job unknown = job_blank();
    /* A requeue comes before whatever the new run shows. */
    if (event_kind_in(EVENT_REQUEUED, events))
        raise_event(tracker, EVENT_REQUEUED, job, snapshot);
    for (enum event_kind kind = 0; kind < EVENT_KIND_COUNT; kind++)
        if (kind != EVENT_REQUEUED && event_kind_in(kind, events))
            raise_event(tracker, kind, seen.other_run ? &unknown : job, snapshot);
    return seen;
}

struct observation tracker_observe_repeat(const struct tracker *tracker, struct job *job,
                                          const struct snapshot *snapshot, struct observation last)
{
    if (last.current && job_observe_repeat(job, snapshot, tracker->thresholds))
        return (struct observation){.current = true};
    return tracker_observe(tracker, job, snapshot);
}

void tracker_vanish(const struct tracker *tracker, struct job *job, const struct snapshot *last)
{
    struct snapshot snapshot = *last;

    if (event_kind_in(EVENT_VANISHED, job->raised))
        return;
    job->raised |= EVENT_BIT(EVENT_VANISHED);
    snapshot.sample.run_seconds = job->last_run_seconds;
    snapshot.sample.captured_at = job->last_captured_at;
    raise_event(tracker, EVENT_VANISHED, job, &snapshot);
}
