/* same_work.h - whether two jobs do the same work, as far as their records show. Pure. */
#pragma once

#include "common/model/snapshot.h"

/* Stands for the job's owner and script. Without a script, its name and time limit take that place.
 * The job must have an owner, and a script or a name. The caller frees the result. */
char *same_work_key(const struct snapshot *job);
/* The key of the owner's jobs that run a copy of the script of the job `original`. */
char *same_work_key_of_copy(const struct snapshot *job, int64_t original);

/* `sbatch $0` in a job submits slurmd's copy of the script, SPOOL/job00042/slurm_script. Gives that
 * job's id, or UNKNOWN for any other script. */
int64_t same_work_copied_job(const struct snapshot *job);

/* "", or each of the script's arguments after a space. */
const char *same_work_arguments(const struct snapshot *job);

/* For a later job of the leg's script. One script often serves many samples, which take turns. */
bool same_work_is_done_by(const struct snapshot *leg, const struct snapshot *next);
