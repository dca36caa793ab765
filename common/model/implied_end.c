#include "common/model/implied_end.h"

#include <signal.h>

#include "common/base/text.h"
#include "common/base/units.h"

/* Slurm gives a reason for each end that a job comes to by itself. A job that is being requeued has
 * no run time, and may still show the exit code of the run before. */
static bool was_stopped_from_outside(const struct snapshot *snapshot)
{
    return !snapshot->reason && (snapshot->exit_code > 0 || snapshot->signal > 0) &&
           snapshot->sample.run_seconds > 0;
}

const char *implied_end_of_completing(const struct snapshot *snapshot)
{
    static const struct {
        const char *reason; /* how it starts */
        bool needs_exit_code;
        const char *state;
    } ends[] = {
        {"OutOfMemory", false, "OUT_OF_MEMORY"}, {"NonZeroExitCode", true, "FAILED"},
        {"RaisedSignal", true, "FAILED"},        {"JobLaunchFailure", true, "FAILED"},
        {"TimeLimit", false, "TIMEOUT"},         {"InactiveLimit", false, "TIMEOUT"},
        {"NodeDown", false, "NODE_FAIL"},        {"DeadLine", false, "DEADLINE"},
    };
    bool has_exit_code = snapshot->exit_code > 0 || snapshot->signal > 0;

    if (!text_equal(snapshot->state, "COMPLETING"))
        return NULL;
    if (snapshot->signal == SIGNAL_OUT_OF_MEMORY)
        return "OUT_OF_MEMORY";
    for (size_t i = 0; i < ARRAY_SIZE(ends); i++)
        if (span_starts(span_of(snapshot->reason), ends[i].reason) &&
            (has_exit_code || !ends[i].needs_exit_code))
            return ends[i].state;
    if (snapshot->cancelled_by)
        return "CANCELLED";
    if (was_stopped_from_outside(snapshot))
        return snapshot->preempted == 1 ? "PREEMPTED" : "CANCELLED";
    return NULL;
}

/* A hold after a failed launch has another reason, and `scontrol requeuehold` of a running job
 * leaves no exit code. SIGTERM is what a cancellation leaves. squeue's fields give no reason at
 * all. */
bool is_held_after_failure(const struct snapshot *snapshot)
{
    bool has_failed =
        snapshot->exit_code > 0 || (snapshot->signal > 0 && snapshot->signal != SIGTERM);

    return has_failed && snapshot->restarts > 0 && text_equal(snapshot->state, "REQUEUE_HOLD") &&
           (!snapshot->reason || text_equal(snapshot->reason, REASON_REQUEUED_AND_HELD));
}

const char *implied_end_of_run_before(const struct snapshot *snapshot)
{
    if (is_held_after_failure(snapshot))
        return "FAILED";
    if (snapshot->cron != 1 || snapshot->restarts < 1 ||
        (snapshot->exit_code <= 0 && snapshot->signal <= 0) ||
        slurm_state_find(snapshot->state)->class != STATE_WAITING)
        return NULL;
    return snapshot->signal == SIGNAL_OUT_OF_MEMORY ? "OUT_OF_MEMORY" : "FAILED";
}

enum {
    ABANDONED_AFTER_SECONDS = 10 * MINUTE,
    ENOUGH_ABANDONED = 3,
};

void end_evidence_add(struct end_evidence *evidence, const char *state, int64_t age_seconds)
{
    enum state_class class = slurm_state_find(state)->class;

    evidence->all++;
    evidence->ended += class == STATE_ENDED;
    evidence->completing += text_equal(state, "COMPLETING");
    evidence->abandoned += class == STATE_RUNNING && age_seconds >= ABANDONED_AFTER_SECONDS;
}

const char *end_evidence_warning(const struct end_evidence *evidence)
{
    if (evidence->all == 0 || evidence->ended > 0)
        return NULL;
    if (evidence->completing == evidence->all || evidence->completing >= ENOUGH_ABANDONED)
        return "its captures never show an end, only COMPLETING, as an epilog's do. Most failures "
               "are reported two minutes late, and successes and some cancellations not at all. "
               "Capture "
               "each job after its end, or run jobherald capture";
    if (evidence->abandoned >= MIN(evidence->all, ENOUGH_ABANDONED))
        return "its captures never show an end: they stop while the job runs, so no failure can be "
               "reported. Capture each job after its end, or run jobherald capture";
    return NULL;
}
