/* fake_slurm.h - stand-ins for Slurm's commands, in bin/, which can stage any race.
 * Each call is noted in the file "calls". While the file "down" exists, squeue fails. */
#pragma once

#include "support/process.h"

#define FAKE_SLURM_SUBMITTED "2026-01-02T03:04:05"

/* For a collector that is to find them. */
const struct process_options *fake_slurm_options(void);

/* squeue gives `before` and `after` in turn; NULL repeats `before`. scontrol gives `listing`, or
 * the file job.ID for a single job, or the file "config" for its settings. */
void fake_slurm_stage(const char *before, const char *listing, const char *after);
/* Replaces one command by a shell script. A first argument that chooses the cluster is in $cluster,
 * and not in $1. */
void fake_slurm_program(const char *name, const char *script);

/* A line for such a script, which takes that many seconds of the fake clock. */
const char *fake_slurm_delay(int seconds);

/* A job as squeue and as scontrol give it. A record's `state` may go on with a Reason. Its priority
 * and forecast differ with each call. */
const char *fake_slurm_line(int id, const char *state, int restarts);
const char *fake_slurm_record(int id, const char *state, int restarts, const char *comment);
