/* step_end.h - whether a job's steps failed. Slurm's DerivedExitCode is the highest status of all
 * the steps that the job ever had, also those that were stopped on purpose and those of earlier
 * runs. So nothing else should read a snapshot's step_exit_code or step_signal as a failure. */
#pragma once

#include "common/model/job.h"

/* At most one of the two is above 0. */
struct step_end {
    int64_t exit_code;
    int64_t signal;
};

/* True for the end of a step that was told to stop, as a helper is when its script kills it or
 * leaves it running. It is false if the job's own exit code passes that end on. */
bool step_end_is_stop(struct step_end end, int64_t job_exit_code);

/* Call it with each snapshot of the job's current run. */
void step_end_note(struct job *run, const struct snapshot *snapshot);

/* The end of a step that is known to have failed in the snapshot's run; or else zeroes. */
struct step_end step_failure_of(const struct snapshot *snapshot, const struct job *run);
bool step_has_failed(const struct snapshot *snapshot, const struct job *run);
