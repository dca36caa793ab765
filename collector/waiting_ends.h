/* waiting_ends.h - ends that only squeue has shown, kept unwritten for a few rounds in the hope of
 * scontrol's record. The map holds a struct waiting_end for each job. Pure. */
#pragma once

#include "collector/job_list.h"
#include "common/base/map.h"

struct waiting_end {
    struct squeue_row row; /* points into `line` */
    char *line;
    int rounds; /* in which it was put off */
};

/* Puts off the end that the second squeue shows for `job`. Returns false if it has waited enough.
 * Either way it stays in `ends` until it is removed. */
bool waiting_ends_put_off(struct map *ends, const struct listed_job *job);

/* Call when `run_state_hash` is in the job's file. Removes the job's end if that is the one. */
void waiting_ends_note_written(struct map *ends, int64_t id, int64_t run_state_hash);

void waiting_ends_free(struct map *ends);
