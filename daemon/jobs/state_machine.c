#include "daemon/jobs/state_machine.h"

#include "common/base/hash.h"
#include "common/model/activity.h"
#include "common/model/cause.h"
#include "common/model/implied_end.h"
#include "common/model/job.h"
#include "common/model/log_state.h"
#include "common/model/step_end.h"
#include "daemon/jobs/detectors.h"
#include "daemon/jobs/planned_ends.h"

enum {
    /* Submit times are wall-clock readings, which step back when summer time ends. */
    CLOCK_CHANGE_SECONDS = 2 * HOUR
};

/* These numbers are stored. */
enum order {
    EARLIER_RUN,
    SAME_RUN,
    REQUEUED_RUN,
    NEW_JOB, /* never seen, or Slurm's ids have wrapped */
};

static bool is_zone_change(const struct snapshot *snapshot, int64_t later_by)
{
    return later_by % (15 * MINUTE) == 0 && llabs(later_by) <= 14 * HOUR &&
           snapshot_unix_submit_time(snapshot) != UNKNOWN;
}

static bool was_captured_earlier(const struct job *job, const struct sample *sample)
{
    return sample->captured_at != UNKNOWN && sample->captured_at < job->last_captured_at;
}

static enum order compare_run(const struct job *job, const struct snapshot *snapshot)
{
    int64_t restarts = snapshot->restarts == UNKNOWN ? 0 : snapshot->restarts - job->run_restarts;
    bool timed = snapshot->submit_time != UNKNOWN && job->run_submit_time != UNKNOWN;
    int64_t later_by = timed ? snapshot->submit_time - job->run_submit_time : 0;

    if (job->run_restarts == UNKNOWN)
        return NEW_JOB;
    if (!timed && job_has_other_owner(job, snapshot))
        return was_captured_earlier(job, &snapshot->sample) ? EARLIER_RUN : NEW_JOB;
    if (restarts > 0)
        return later_by < -CLOCK_CHANGE_SECONDS ? EARLIER_RUN : REQUEUED_RUN;
    if (restarts < 0)
        return later_by > CLOCK_CHANGE_SECONDS ? NEW_JOB : EARLIER_RUN;
    if (later_by == 0 || is_zone_change(snapshot, later_by))
        return SAME_RUN;
    return later_by > 0 ? NEW_JOB : EARLIER_RUN;
}

/* Run time settles a tie, and outweighs a clock that was set back. */
static bool is_late(const struct job *job, const struct sample *sample)
{
    bool timed = sample->captured_at != UNKNOWN && job->last_captured_at != UNKNOWN;

    if (timed && sample->captured_at > job->last_captured_at)
        return false;
    if (timed && sample->captured_at < job->last_captured_at)
        return sample->run_seconds <= job->last_run_seconds;
    return sample->run_seconds != UNKNOWN && sample->run_seconds < job->last_run_seconds;
}

static void start_run(struct job *job, const struct snapshot *snapshot, enum order order)
{
    const struct job unseen = job_blank();
    struct job run = unseen;

    run.run_restarts = MAX(snapshot->restarts, 0);
    run.run_submit_time = snapshot->submit_time;
    run.seen_at = job->seen_at;
    run.only_hearsay = job->only_hearsay;
    if (order == REQUEUED_RUN) {
        memcpy(run.base_state, job->base_state, sizeof(run.base_state));
        run.known_mail_events = job->known_mail_events;
        run.known_notify = job->known_notify;
        run.raised = job->raised & EVENT_BIT(EVENT_RESTART_LOOP); /* once a job */
        run.follows_preemption =
            job->run_preempted == 1 || strcmp(job->base_state, "PREEMPTED") == 0;
        planned_ends_note_requeue(&run, job, snapshot);
    }
    log_state_note_requeue(&run, order == REQUEUED_RUN ? job : &unseen, snapshot);
    *job = run;
}

static void keep_text(char *kept, size_t size, const char *text)
{
    if (text && strlen(text) < size)
        memcpy(kept, text, strlen(text) + 1);
}

static void note_memory(struct job *job, const struct sample *sample)
{
    if (sample->used_memory <= 0)
        return;
    job_note_memory(job, sample->run_seconds, sample->used_memory);
    job->peak_covers = sample->memory_covers;
    job->peak_task_memory = MAX(job->peak_task_memory, sample->task_memory);
}

static void carry_forward(struct job *job, const struct snapshot *snapshot, enum state_class class)
{
    job_note_owner(job, snapshot);
    note_memory(job, &snapshot->sample);
    activity_note(job, &snapshot->sample, class == STATE_ENDED);
    log_state_note(job, snapshot, class == STATE_ENDED);
    step_end_note(job, snapshot);
    keep_text(job->known_gpu_type, sizeof(job->known_gpu_type), snapshot->gpu_type);
    keep_text(job->known_gpu_index, sizeof(job->known_gpu_index), snapshot->gpu_index);
    if (snapshot->array_task_id && snapshot_is_task_range(snapshot))
        snprintf(job->known_tasks, sizeof(job->known_tasks), "%.70s%s", snapshot->array_task_id,
                 strlen(snapshot->array_task_id) > 70 ? "..." : "");
    if (job->first_name == UNKNOWN && snapshot->name && snapshot_has_run(snapshot))
        job->first_name = hash_text(snapshot->name);
    if (snapshot->gpus > 0)
        job->known_gpus = snapshot->gpus;
    if (snapshot->mail_events != UNKNOWN)
        job->known_mail_events = snapshot->mail_events;
    if (snapshot->notify == 1)
        job->known_notify = 1;
    if (snapshot->dependency)
        job->showed_dependency = 1;
    if (job->run_submit_time == UNKNOWN)
        job->run_submit_time = snapshot->submit_time;
}

/* Makes the snapshot the job's current one. Returns true if it shows something new. */
static bool show(struct job *job, const struct snapshot *snapshot, const struct slurm_state *state)
{
    /* Why a job waits changes with every scheduler pass, and matters only if it will last. */
    const char *reason =
        state->class == STATE_WAITING && !cause_will_last(snapshot) ? NULL : snapshot->reason;
    bool is_flag = state->class >= STATE_HELD_FLAG;
    int64_t shown =
        hash_text(snapshot->state) ^ (hash_text(reason) >> 1) ^
        (is_flag && implied_end_of_completing(snapshot)) ^
        (snapshot->dependency ? hash_text(snapshot->dependency) >> 2 : 0) ^
        (snapshot_is_task_range(snapshot) ? hash_text(snapshot->array_task_id) >> 3 : 0);
    bool changed = shown != job->shown;

    if (changed && (job->shown == UNKNOWN || is_flag || strcmp(job->base_state, state->name) != 0))
        memcpy(job->previous_state, job->base_state, sizeof(job->previous_state));
    if (changed && !is_flag)
        keep_text(job->base_state, sizeof(job->base_state), state->name);
    job->shown = shown;
    if (snapshot->preempted == 1 && snapshot_has_run(snapshot))
        job->run_preempted = 1;
    if (snapshot->sample.captured_at != UNKNOWN)
        job->last_captured_at = snapshot->sample.captured_at;
    if (state->class < STATE_FLAG)
        job->last_run_seconds = snapshot->sample.run_seconds;
    return changed;
}

/* A flag says neither how the job ended nor which run it is in, so it raises nothing. */
static struct observation observe_flag(struct job *job, const struct snapshot *snapshot,
                                       const struct slurm_state *state, enum order order)
{
    struct observation seen = {0};

    if (order == SAME_RUN)
        carry_forward(job, snapshot, state->class);
    if (order == EARLIER_RUN ||
        (order == SAME_RUN && (job_has_ended(job) || is_late(job, &snapshot->sample))))
        return seen;
    seen.current = true;
    seen.changed = show(job, snapshot, state);
    /* While a requeue completes, the reason is the old run's and the restart count the new one's.
     */
    seen.ending = implied_end_of_completing(snapshot) &&
                  (order != REQUEUED_RUN || snapshot->submit_time != job->run_submit_time);
    return seen;
}

/* A cut record may not show whether a new run is a requeue or a scrontab job's next turn. The run
 * then counts as new at the first record that does. */
static enum order order_to_judge(struct job *job, const struct snapshot *snapshot, enum order order)
{
    if (order == SAME_RUN && job->unjudged_order != UNKNOWN)
        order = (enum order)job->unjudged_order;
    job->unjudged_order = snapshot->cron == UNKNOWN ? (int64_t)order : UNKNOWN;
    return order;
}

struct observation job_observe(struct job *job, const struct snapshot *snapshot,
                               const struct thresholds *thresholds)
{
    const struct slurm_state *state = slurm_state_find(snapshot->state);
    int64_t end = state->class == STATE_ENDED ? EVENT_BIT(state->end) : 0;
    enum order order = compare_run(job, snapshot);
    struct observation seen = {.events = end};

    if (state->class >= STATE_FLAG)
        return observe_flag(job, snapshot, state, order);
    if (order == EARLIER_RUN) {
        seen.other_run = true;
        return seen;
    }
    if (order != SAME_RUN)
        start_run(job, snapshot, order);
    carry_forward(job, snapshot, state->class);

    if (job_has_ended(job))
        seen.current = end && !is_late(job, &snapshot->sample);
    else
        seen.current = end || !is_late(job, &snapshot->sample);
    if (seen.current) {
        order = order_to_judge(job, snapshot, order);
        seen.changed = show(job, snapshot, state);
        seen.events |= detect_in_snapshot(&(struct run_view){
            snapshot, state->class, job, thresholds, order == REQUEUED_RUN, order == NEW_JOB});
    }
    seen.events &= ~job->raised;
    job->raised |= seen.events;
    return seen;
}

bool job_observe_repeat(struct job *job, const struct snapshot *snapshot,
                        const struct thresholds *thresholds)
{
    const struct slurm_state *state = slurm_state_find(snapshot->state);
    const struct sample *sample = &snapshot->sample;

    if (state->class >= STATE_FLAG || sample->captured_at <= job->last_captured_at)
        return false;
    activity_note(job, sample, state->class == STATE_ENDED);
    log_state_note(job, snapshot, state->class == STATE_ENDED);
    if (detect_in_snapshot(
            &(struct run_view){snapshot, state->class, job, thresholds, false, false}))
        return false;
    note_memory(job, sample);
    job->last_captured_at = sample->captured_at;
    job->last_run_seconds = sample->run_seconds;
    return true;
}
