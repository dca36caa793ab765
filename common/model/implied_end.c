#include "common/model/implied_end.h"

#include "common/base/text.h"
#include "common/model/slurm_state.h"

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
    return NULL;
}

const char *implied_end_of_cron_run(const struct snapshot *snapshot)
{
    if (snapshot->cron != 1 || snapshot->restarts < 1 ||
        (snapshot->exit_code <= 0 && snapshot->signal <= 0) ||
        slurm_state_find(snapshot->state)->class != STATE_WAITING)
        return NULL;
    return snapshot->signal == SIGNAL_OUT_OF_MEMORY ? "OUT_OF_MEMORY" : "FAILED";
}
