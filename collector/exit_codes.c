/* DerivedExitCode is the highest code of a job's steps, in all its runs, and is always whole. So it
 * settles most of the codes that sacct leaves in doubt. */
#include "collector/exit_codes.h"

#include <signal.h>

#include "common/base/calendar.h"
#include "common/capture/values.h"
#include "common/model/step_end.h"

enum {
    TAKEN_OFF = 128,
    LATE_REPORT_SECONDS = 2, /* a step's end can reach the controller after its script's */
};

/* What a row's ExitCode says by itself. What has FAILED did not exit with 0. */
static struct exit_code read_code(const struct sacct_run *run, struct span text, bool has_failed)
{
    struct exit_code end = {value_exit_code(text), UNKNOWN, value_signal(text)};

    if (run->has_whole_codes || end.signal != 0 || end.code >= TAKEN_OFF)
        return end;
    if (end.code > 0)
        end.alternative = end.code + TAKEN_OFF;
    else if (end.code == 0 && has_failed)
        end.code = TAKEN_OFF;
    return end;
}

/* Ends the doubt, if `known` is one of the two readings. */
static void settle(struct exit_code *end, int64_t known)
{
    if (end->alternative != UNKNOWN && (known == end->code || known == end->alternative)) {
        end->code = known;
        end->alternative = UNKNOWN;
    }
}

static int64_t derived_code(const struct sacct_run *run)
{
    return value_exit_code(run->columns[SACCT_DERIVED_EXIT_CODE]);
}

static bool is_srun_step(const struct ended_step *step)
{
    return is_digit(*step->name.start);
}

/* True if no earlier run can have left this DerivedExitCode. */
static bool is_raised_since(const struct sacct_run *before, int64_t highest_code)
{
    return !before || derived_code(before) < highest_code;
}

struct exit_code exit_codes_of_job(const struct sacct_run *run, const struct sacct_run *before,
                                   int64_t seen_code)
{
    struct span shown = sacct_run_exit_code(run);
    bool any_failed = false; /* a job can also fail without having run anything */
    bool is_a_steps_code = false;

    for (size_t i = 0; i < run->steps.count; i++) {
        const struct ended_step *step = &run->steps.items[i];

        any_failed |= span_is(step->state, "FAILED");
        is_a_steps_code |=
            is_srun_step(step) && value_exit_code(step->exit_code) == value_exit_code(shown);
    }

    struct exit_code end = read_code(run, shown, any_failed && span_is(run->state, "FAILED"));

    settle(&end, seen_code);
    if (is_a_steps_code && is_raised_since(before, derived_code(run)))
        settle(&end, derived_code(run));
    return end;
}

/* One run, while its steps are judged. */
struct judging {
    const struct sacct_run *run;
    const struct snapshot *job;
    int64_t highest_code;      /* DerivedExitCode's */
    bool highest_is_own;       /* no earlier run can have left it */
    size_t steps_like_highest; /* that sacct may show for it */
};

static struct exit_code code_of_step(const struct judging *judging, const struct ended_step *step)
{
    struct exit_code end = read_code(judging->run, step->exit_code, span_is(step->state, "FAILED"));

    if (judging->highest_code >= end.code && judging->highest_code < end.alternative)
        settle(&end, end.code);
    else if (judging->highest_is_own && judging->steps_like_highest == 1)
        settle(&end, judging->highest_code);
    return end;
}

static bool was_stopped(const struct judging *judging, struct ended_step step, struct exit_code end)
{
    struct span job_end = judging->run->columns[SACCT_ENDED];
    int64_t seconds_left = civil_take(&job_end) - civil_take(&step.ended_at);

    if (span_is(step.state, "OUT_OF_MEMORY"))
        return false;
    /* Slurm ends what the script leaves running, and a helper may then exit with any code. */
    if (span_is(step.state, "FAILED") && seconds_left < -LATE_REPORT_SECONDS)
        return true;
    if (seconds_left <= 0 && end.alternative == TAKEN_OFF + SIGTERM)
        return true;
    /* Had srun or scancel sent this SIGKILL, the state would say by whom. */
    if (end.signal == SIGKILL && span_is(step.state, "CANCELLED") && seconds_left > 0)
        return false;
    return step_end_is_stop((struct step_end){end.code, end.signal}, judging->job->exit_code);
}

/* A step that never started has no exit code. After a resize, the rows of a job's later runs are
 * joined to it too. */
static bool ended_badly_in_run(const struct judging *judging, struct ended_step step,
                               struct exit_code end)
{
    return is_srun_step(&step) && (end.code > 0 || end.signal > 0) &&
           (!judging->run->is_resized || civil_take(&step.ended_at) > judging->job->submit_time ||
            judging->job->restarts == 0);
}

static struct judging start_judging(const struct sacct_run *run, const struct sacct_run *before,
                                    const struct snapshot *job)
{
    /* Accounting's value can lack the steps that ended last, and the controller's a stepmgr's. */
    int64_t highest = MAX(derived_code(run), job->step_exit_code);
    struct judging judging = {run, job, .highest_code = highest};

    judging.highest_is_own = job->restarts == 0 || (before && is_raised_since(before, highest));
    for (size_t i = 0; i < run->steps.count; i++) {
        const struct ended_step *step = &run->steps.items[i];

        if (is_srun_step(step) && value_exit_code(step->exit_code) + TAKEN_OFF == highest)
            judging.steps_like_highest++;
    }
    return judging;
}

struct step_verdict exit_codes_judge_steps(const struct sacct_run *run,
                                           const struct sacct_run *before,
                                           const struct snapshot *job)
{
    struct judging judging = start_judging(run, before, job);
    bool any_stopped = false;
    bool any_lost = false;

    for (size_t i = 0; i < run->steps.count; i++) {
        const struct ended_step *step = &run->steps.items[i];
        struct exit_code end = code_of_step(&judging, step);

        /* Slurm 22.05 never records the end of a step that ran during a resize. */
        any_lost |= is_srun_step(step) && span_is(step->state, "RESIZING");
        if (!ended_badly_in_run(&judging, *step, end))
            continue;
        if (!was_stopped(&judging, *step, end))
            return (struct step_verdict){step->name, end, .outweighs_slurm = true};
        any_stopped = true;
    }
    return (struct step_verdict){.end.alternative = UNKNOWN,
                                 .outweighs_slurm = any_stopped && !any_lost};
}
