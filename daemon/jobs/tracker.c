#include "daemon/jobs/tracker.h"

#include <inttypes.h>
#include <stdlib.h>

#include "common/base/log.h"
#include "common/base/text.h"
#include "common/model/implied_end.h"
#include "daemon/jobs/array_tracker.h"
#include "daemon/jobs/claim.h"
#include "daemon/jobs/detectors.h"
#include "daemon/jobs/hearsay.h"
#include "daemon/jobs/incident.h"
#include "daemon/jobs/planned_ends.h"
#include "daemon/jobs/successors.h"

enum {
    MAX_UNKNOWN_STATES = 64 /* noise must not fill the log, or memory */
};

void run_start_free(struct run_start *start)
{
    free(start->started_at);
    free(start->nodes);
    free(start->std_out);
    free(start->std_err);
}

/* Gives a requeue the nodes that it left, and a renamed job the paths that it really opened.
 * The event then borrows from the result, which the caller frees. */
static struct run_start complete_from_start(const struct tracker_store *store, struct event *event)
{
    struct snapshot *job = &event->snapshot;
    struct run_start start = {0};

    if (event->kind == EVENT_REQUEUED) {
        store->find_start(store->context, event->cluster, job->job_id, job->restarts - 1, &start);
        if (!job->left_nodes)
            job->left_nodes = start.nodes;
        if (!job->nodes)
            job->nodes = job->left_nodes;
    } else if (job_was_renamed(&event->job, job) &&
               store->find_start(store->context, event->cluster, job->job_id, job->restarts,
                                 &start)) {
        /* scontrol expands %x with the name that the job has now. */
        job->std_out = start.std_out;
        job->std_err = start.std_err;
    }
    return start;
}

/* Turns the snapshot of a job that waits again into the end of the run before, in `state`.
 * The snapshot then borrows from the result, which the caller frees. */
static struct run_start make_end_of_run_before(const struct tracker_store *store,
                                               const char *cluster, const char *state,
                                               struct snapshot *snapshot)
{
    struct run_start start = {0};

    /* Slurm submits it again as soon as the run is over. */
    snapshot->reason = is_held_after_failure(snapshot) ? REASON_REQUEUED_AND_HELD : NULL;
    snapshot->restarts--;
    snapshot->state = state;
    snapshot->nodes = snapshot->left_nodes;
    snapshot->end_time = snapshot->submit_time;
    snapshot->ended_at = snapshot->submitted_at;
    snapshot->sample.run_seconds = UNKNOWN;
    if (!store->find_start(store->context, cluster, snapshot->job_id, snapshot->restarts, &start))
        return start;
    snapshot->nodes = start.nodes;
    snapshot->started_at = start.started_at;
    snapshot->start_time = start.start_time;
    snapshot->eligible_time = start.eligible_time;
    snapshot->std_out = start.std_out;
    snapshot->std_err = start.std_err;
    if (start.start_time != UNKNOWN && snapshot->end_time >= start.start_time)
        snapshot->sample.run_seconds = snapshot->end_time - start.start_time;
    return start;
}

/* Which failure of its script this is on the day that it ended; UNKNOWN if that cannot be said,
 * or for an array's task: the array is one attempt.
 * It goes by Slurm's end times, so that a backlog gives the same count as a live watch. */
static int64_t count_failure(const struct tracker *tracker, const struct event *event)
{
    enum {
        COUNT,
        LATEST_END,
        NUMBERS
    };
    const int64_t own_fault =
        EVENT_BIT(EVENT_FAILED) | EVENT_BIT(EVENT_TIMEOUT) | EVENT_BIT(EVENT_OUT_OF_MEMORY);
    const struct tracker_store *store = &tracker->store;
    const struct snapshot *job = &event->snapshot;
    struct detector_state state;

    if (!event_kind_in(event->kind, own_fault) || event_is_planned(event) || !job->batch ||
        job->array_job_id || !job->command || !job->user || job->end_time == UNKNOWN ||
        (job->het_offset && strcmp(job->het_offset, "0") != 0))
        return UNKNOWN;

    /* "./run.sh" is another script in another directory. */
    const char *directory = job->command[0] != '/' && job->work_dir ? job->work_dir : "";
    struct span script = snapshot_script(job);
    struct hash128 key =
        hash128_printf("script\n%s\n%s\n%" PRId64 "\n%s\n%.*s", tracker->cluster, job->user,
                       job->end_time / DAY, directory, (int)span_length(script), script.start);

    store->load(store->context, &key, &state);
    if (state.count != NUMBERS)
        state = (struct detector_state){.count = NUMBERS};
    bool in_order = job->end_time >= state.numbers[LATEST_END];
    state.numbers[COUNT]++;
    state.numbers[LATEST_END] = MAX(state.numbers[LATEST_END], job->end_time);
    store->save(store->context, &key, &state);
    return in_order ? state.numbers[COUNT] : UNKNOWN;
}

/* The tally has had the task as failed. If it has been requeued since, the tally has moved on. */
static void note_continued_task(const struct tracker *tracker, const struct event *end)
{
    struct seen_job *rerun = successors_find_rerun(tracker, end);

    if (!rerun)
        array_tracker_note(tracker, &end->job, &end->snapshot);
    seen_job_destroy(rerun);
}

void tracker_release(const struct tracker *tracker, const struct event *held)
{
    struct event event = *held;

    planned_ends_judge(tracker, &event);
    event.failure_count = count_failure(tracker, &event);
    if (event.snapshot.plan == PLAN_NEXT_LEG && event.snapshot.array_job_id && tracker->arrays.save)
        note_continued_task(tracker, &event);
    tracker->raise(tracker->raise_context, &event);
}

static void raise_event(const struct tracker *tracker, enum event_kind kind, const struct job *job,
                        const struct snapshot *snapshot)
{
    struct event event = event_of_job(kind, tracker->cluster, snapshot, job);

    event.observed_at = tracker->now;
    if (!claim_event(&tracker->store, &event))
        return;

    struct run_start start = complete_from_start(&tracker->store, &event);

    event.is_in_incident = incident_note(tracker, &event);
    if (!tracker->hold || !tracker->hold(tracker->raise_context, &event))
        tracker_release(tracker, &event);
    if (tracker->store.note_event)
        tracker->store.note_event(tracker->store.context, &event);
    detect_after_event(tracker, &event);
    run_start_free(&start);
}

/* The failure's id comes from the snapshot alone, so it is the same whether or not the run was
 * seen. */
static void raise_failure_of_run_before(const struct tracker *tracker, const struct job *job,
                                        const struct snapshot *waiting)
{
    const char *state = implied_end_of_run_before(waiting);

    if (!state)
        return;

    enum event_kind kind = slurm_state_find(state)->end;
    struct snapshot end = *waiting;
    struct run_start start = make_end_of_run_before(&tracker->store, tracker->cluster, state, &end);
    struct job run = job->run_restarts == end.restarts ? *job : job_blank();
    struct hash128 id = event_id_of_job(kind, tracker->cluster, &end, end.submit_time);

    memcpy(run.previous_state, run.base_state, sizeof(run.previous_state));
    if (job_has_ended(&run))
        tracker->store.claim(tracker->store.context, &id);
    else
        raise_event(tracker, kind, &run, &end);
    run_start_free(&start);
}

bool tracker_raise_once(const struct tracker *tracker, struct event *event)
{
    if (!tracker->store.claim(tracker->store.context, &event->id))
        return false;
    event->observed_at = tracker->now;
    tracker->raise(tracker->raise_context, event);
    return true;
}

void tracker_observe_node(const struct tracker *tracker, const struct node_change *change)
{
    if (span_length(change->node) == 0 || change->at <= 0)
        return;

    char *node = xstrndup(change->node.start, span_length(change->node));
    char *reason = xstrndup(change->reason.start, span_length(change->reason));
    char *summary =
        xasprintf("%s %s%s%s", node, event_kinds[change->kind].phrase, *reason ? ": " : "", reason);
    struct event event = event_of_subject(change->kind, tracker->cluster, node,
                                          label_printf("%" PRId64, change->at).text);

    event.snapshot.nodes = node;
    event.snapshot.reason = *reason ? reason : NULL;
    event.text.summary = summary;
    tracker_raise_once(tracker, &event);
    free(summary);
    free(reason);
    free(node);
}

static void raise_events(const struct tracker *tracker, const struct job *job,
                         const struct snapshot *snapshot, struct observation seen)
{
    struct job unknown = job_blank();

    /* A requeue comes before whatever the new run shows. */
    if (event_kind_in(EVENT_REQUEUED, seen.events))
        raise_event(tracker, EVENT_REQUEUED, job, snapshot);
    for (enum event_kind kind = 0; kind < EVENT_KIND_COUNT; kind++)
        if (kind != EVENT_REQUEUED && event_kind_in(kind, seen.events))
            raise_event(tracker, kind, seen.other_run ? &unknown : job, snapshot);
}

static void log_unknown_state(const struct tracker *tracker, const struct snapshot *snapshot)
{
    struct strings *told = tracker->unknown_states;

    if (told && slurm_state_find(snapshot->state)->class == STATE_UNKNOWN &&
        told->count < MAX_UNKNOWN_STATES && strings_add_new(told, snapshot->state))
        log_warning("%s: job %s is in the unknown state %.40s, which raises no event",
                    tracker->file, snapshot->job_id, snapshot->state);
}

/* A task that is held after a failure counts as failed, or its array would never finish. */
static void note_task(const struct tracker *tracker, const struct job *job,
                      const struct snapshot *snapshot)
{
    struct snapshot task = *snapshot;

    if (is_held_after_failure(snapshot)) {
        task.state = "FAILED";
        task.sample.run_seconds = UNKNOWN;
    }
    array_tracker_note(tracker, job, &task);
}

struct observation tracker_observe(struct tracker *tracker, struct job *job,
                                   const struct snapshot *snapshot, bool repeated)
{
    if (repeated && tracker->last_was_current &&
        job_observe_repeat(job, snapshot, tracker->thresholds)) {
        job->written_at = tracker->written_at;
        return (struct observation){.current = true};
    }
    if (!hearsay_admit(tracker, job, snapshot)) {
        tracker->last_was_current = false;
        return (struct observation){0};
    }
    raise_failure_of_run_before(tracker, job, snapshot);

    int64_t captured_before = job->last_captured_at;
    int64_t ran_before = job->last_run_seconds;
    struct observation seen = job_observe(job, snapshot, tracker->thresholds);

    log_unknown_state(tracker, snapshot);
    tracker->last_was_current = seen.current;
    if (seen.current)
        job->seen_at = MAX(job->seen_at, tracker->now);

    /* A file may be read again, and that is no later snapshot. */
    bool is_later = job->last_captured_at != captured_before || job->last_run_seconds != ran_before;

    /* The wait for an implied end counts from the first snapshot that implied it. */
    if (seen.changed || (is_later && !seen.ending) || job->written_at == UNKNOWN)
        job->written_at = tracker->written_at;
    if (seen.changed)
        successors_note(tracker, job, snapshot);
    if (seen.events != 0)
        raise_events(tracker, job, snapshot, seen);
    /* An error may show only in a later snapshot of the same end. */
    if ((seen.changed || event_kind_in(EVENT_COMPLETED_WITH_ERRORS, seen.events)) &&
        snapshot->array_job_id && tracker->arrays.save)
        note_task(tracker, job, snapshot);
    return seen;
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

void tracker_imply_end(struct tracker *tracker, struct job *job, const struct snapshot *last)
{
    struct snapshot end = *last;

    end.state = implied_end_of_completing(last);
    end.sample.captured_at = job->last_captured_at;
    if (end.state)
        tracker_observe(tracker, job, &end, false);
}
