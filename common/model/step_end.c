#include "common/model/step_end.h"

#include <signal.h>

enum {
    SHELL_SIGNAL_BASE = 128, /* a shell exits with this plus the signal */
    SIGNAL_VALUES = 256,
};

static bool is_sent_to_stop(int64_t signal)
{
    return signal == SIGTERM || signal == SIGINT || signal == SIGKILL || signal == SIGHUP ||
           signal == SIGQUIT || signal == SIGPIPE || signal == SIGUSR1 || signal == SIGUSR2;
}

bool step_end_is_stop(struct step_end end, int64_t job_exit_code)
{
    /* Java, and many a wrapper, catches these two signals and then exits as a shell would. */
    if (end.exit_code == SHELL_SIGNAL_BASE + SIGTERM || end.exit_code == SHELL_SIGNAL_BASE + SIGINT)
        return job_exit_code != end.exit_code;
    return is_sent_to_stop(end.signal) && job_exit_code != SHELL_SIGNAL_BASE + end.signal;
}

/* DerivedExitCode as one number, or UNKNOWN. */
static int64_t steps_status(const struct snapshot *snapshot)
{
    if (snapshot->step_exit_code == UNKNOWN || snapshot->step_signal == UNKNOWN)
        return UNKNOWN;
    return snapshot->step_exit_code % SIGNAL_VALUES * SIGNAL_VALUES +
           snapshot->step_signal % SIGNAL_VALUES;
}

void step_end_note(struct job *run, const struct snapshot *snapshot)
{
    if (snapshot->restarts > 0 && run->first_steps_status == UNKNOWN)
        run->first_steps_status = steps_status(snapshot);
}

/* A requeue does not clear DerivedExitCode, so only a change in it is the later run's own. */
static bool is_of_this_run(const struct snapshot *snapshot, const struct job *run)
{
    if (snapshot->failed_step || snapshot->restarts <= 0)
        return true;
    return run->run_restarts == snapshot->restarts && run->first_steps_status != UNKNOWN &&
           run->first_steps_status != steps_status(snapshot);
}

struct step_end step_failure_of(const struct snapshot *snapshot, const struct job *run)
{
    struct step_end end = {MAX(snapshot->step_exit_code, 0), MAX(snapshot->step_signal, 0)};
    /* The collector names a killed step only if accounting shows that nobody cancelled it. */
    bool is_unasked_kill = snapshot->failed_step && end.signal == SIGKILL;

    if (!is_of_this_run(snapshot, run) ||
        (step_end_is_stop(end, snapshot->exit_code) && !is_unasked_kill))
        return (struct step_end){0};
    return end;
}

bool step_has_failed(const struct snapshot *snapshot, const struct job *run)
{
    struct step_end end = step_failure_of(snapshot, run);

    return end.exit_code > 0 || end.signal > 0;
}
