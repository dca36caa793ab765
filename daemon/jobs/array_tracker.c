#include "daemon/jobs/array_tracker.h"

#include <stdlib.h>

#include "common/base/text.h"
#include "common/model/array.h"
#include "common/model/cause.h"
#include "daemon/jobs/planned_ends.h"

static enum task_state task_state_of(const struct job *job, const struct snapshot *snapshot)
{
    const struct slurm_state *state = slurm_state_find(snapshot->state);

    if (state->class == STATE_WAITING || state->class == STATE_HELD_FLAG)
        return TASK_WAITING;
    if (state->class != STATE_ENDED)
        return text_equal(snapshot->state, "COMPLETING") ? TASK_ENDING : TASK_RUNNING;
    if (state->end == EVENT_CANCELLED)
        return snapshot_has_run(snapshot) ? TASK_CANCELLED : TASK_CANCELLED_WAITING;
    if (snapshot->plan == PLAN_NEXT_LEG)
        return TASK_CONTINUED;
    if (state->end != EVENT_COMPLETED)
        return TASK_FAILED;
    if (event_kind_in(EVENT_COMPLETED_WITH_ERRORS, job->raised))
        return TASK_WITH_ERRORS;
    return TASK_COMPLETED;
}

/* The range shrinks as tasks start, so the widest is kept. One that Slurm has cut short counts as
 * wider than any. */
static void note_range(struct array_facts *facts, const char *range)
{
    int64_t size = task_list_count(range);

    if (size == UNKNOWN)
        size = INT32_MAX;
    if (size > facts->range_size) {
        text_replace(&facts->range, xstrdup(range));
        facts->range_size = size;
    }
}

/* Slurm gives a task that never ran a start and an end all the same. */
static void note_period(struct array_facts *facts, const struct snapshot *task)
{
    if (!snapshot_has_run(task) || task->start_time == UNKNOWN)
        return;
    if (facts->first_start <= 0 || task->start_time < facts->first_start)
        facts->first_start = task->start_time;
    facts->last_end = MAX(facts->last_end, task->end_time);
}

static struct array_facts load_array(const struct tracker *tracker, const struct snapshot *task)
{
    const struct array_store *arrays = &tracker->arrays;
    const struct array_facts blank = {.submit_time = UNKNOWN};
    struct array_facts facts = blank;

    arrays->load(arrays->context, tracker->cluster, task->array_job_id, &facts);
    /* Only a requeue gives one task a much later submit time. Otherwise Slurm's ids have wrapped.
     */
    if (task->restarts > 0 || facts.submit_time == UNKNOWN ||
        task->submit_time <= facts.submit_time + DAY)
        return facts;
    arrays->forget(arrays->context, tracker->cluster, task->array_job_id);
    free(facts.range);
    return blank;
}

void array_tracker_note(const struct tracker *tracker, const struct job *job,
                        const struct snapshot *task)
{
    struct array_facts facts = load_array(tracker, task);
    struct array_record record = {task->array_task_id, task_state_of(job, task),
                                  .is_arrays_own = text_equal(task->job_id, task->array_job_id)};
    struct cause cause;

    if (record.state == TASK_FAILED || record.state == TASK_WITH_ERRORS) {
        struct event end = {
            .kind = slurm_state_find(task->state)->end, .snapshot = *task, .job = *job};

        if (record.state == TASK_WITH_ERRORS)
            end.kind = EVENT_COMPLETED_WITH_ERRORS;
        cause = cause_of(&end);
        record.cause_id = cause.id;
        record.cause_name = cause.name.text;
        if (cause.from_log && task->log_facts) {
            record.facts = task->log_facts;
            record.example = task->log_fact_summary ? task->log_fact_summary : task->log_summary;
        }
    }
    if (task->submit_time != UNKNOWN &&
        (facts.submit_time == UNKNOWN || task->submit_time < facts.submit_time))
        facts.submit_time = task->submit_time;
    if (record.tasks && snapshot_is_task_range(task))
        note_range(&facts, record.tasks);
    note_period(&facts, task);
    facts.is_awaited |= task->notify == 1 || job->known_notify == 1;
    facts.changed_at = MAX(facts.changed_at, tracker->now);
    facts.was_live |= job->previous_state[0] || record.state < TASK_ENDING;
    tracker->arrays.save(tracker->arrays.context, tracker->cluster, &facts, task, &record);
    free(facts.range);
}

static bool raise_array_finished(const struct tracker *tracker, const char *id,
                                 const struct array_tally *tally)
{
    const struct array_store *arrays = &tracker->arrays;
    struct seen_job *task = arrays->find_task(arrays->context, tracker->cluster, id);
    struct array_facts facts = {.submit_time = UNKNOWN};

    if (!task)
        return false;
    arrays->load(arrays->context, tracker->cluster, id, &facts);

    struct event *event = event_of_array(EVENT_ARRAY_FINISHED, tracker->cluster, &task->snapshot,
                                         tally, facts.submit_time);

    if (facts.first_start > 0 && facts.last_end >= facts.first_start)
        event->snapshot.sample.run_seconds = facts.last_end - facts.first_start;
    event->snapshot.notify = facts.is_awaited;
    planned_ends_judge(tracker, event);

    bool is_news = tracker_raise_once(tracker, event);

    event_destroy(event);
    seen_job_destroy(task);
    free(facts.range);
    return is_news;
}

/* Quick tasks can start and end before any capture has shown their range, and their files come in
 * any order. Then only a gap in the tasks' numbers shows that some may be missing. */
static bool has_unexplained_gap(const struct tracker *tracker, const char *id,
                                const struct array_tally *tally)
{
    struct array_facts facts = {0};
    char *seen = array_tally_list(tally, ~TASK_BIT(TASK_NONE));

    tracker->arrays.load(tracker->arrays.context, tracker->cluster, id, &facts);

    bool has_gap = !facts.range && strpbrk(seen, ",:");

    free(facts.range);
    free(seen);
    return has_gap;
}

enum array_verdict array_tracker_finish(const struct tracker *tracker, const char *id,
                                        bool sees_live_jobs, bool may_wait)
{
    struct array_tally tally = tracker->arrays.tally(tracker->arrays.context, tracker->cluster, id);
    /* A task that has left its range, or was never seen in one, may have no file yet. */
    bool may_lack_files =
        !array_tally_is_finished(&tally) || array_tally_count(&tally, TASK_BIT(TASK_UNSEEN)) > 0;
    enum array_verdict verdict = ARRAY_NO_NEWS;

    tally.was_seen_live |= sees_live_jobs;
    if (array_tally_is_finished(&tally)) {
        if (may_wait && (may_lack_files || has_unexplained_gap(tracker, id, &tally)))
            verdict = ARRAY_MAY_LACK_FILES;
        else if (raise_array_finished(tracker, id, &tally))
            verdict = ARRAY_RAISED;
    }
    array_tally_free(&tally);
    return verdict;
}
