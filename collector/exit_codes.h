/* exit_codes.h - what the exit codes in accounting's rows mean: which step failed, and whether
 * sacct has taken 128 off a code, as it does before 25.11. Pure. */
#pragma once

#include "collector/sacct.h"

struct exit_code {
    int64_t code;
    int64_t alternative; /* what the code may be instead, or UNKNOWN */
    int64_t signal;
};

struct step_verdict {
    struct span failed_step; /* the first; absent if none is known to have failed */
    struct exit_code end;    /* that step's, or zeroes */
    bool outweighs_slurm;    /* `end` is truer than DerivedExitCode */
};

/* `job` is the run's end as it is captured. `before` is the run before it, or NULL. */
struct step_verdict exit_codes_judge_steps(const struct sacct_run *run,
                                           const struct sacct_run *before,
                                           const struct snapshot *job);

/* For a job that the controller has forgotten. `seen_code` is the exit code that scontrol last
 * showed for the run, or UNKNOWN. */
struct exit_code exit_codes_of_job(const struct sacct_run *run, const struct sacct_run *before,
                                   int64_t seen_code);
