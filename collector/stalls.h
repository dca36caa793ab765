/* stalls.h - jobs that wait on a limit for each user while nothing of their owner's runs.
 *
 * Slurm gives the same reason to a job that will start when another ends, and to one that exceeds
 * the limit by itself. So such a job's entries count how long it has been stalled, and the daemon
 * decides when that is long. The count is kept in the job's file, and so outlasts a restart. */
#pragma once

#include "collector/round.h"

/* Writes the counts that are due. Call it once the round's other entries are in their files. */
void stalls_write(struct round *round);
