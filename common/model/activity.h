/* activity.h - what a run's samples of CPU time, I/O and GPU use add up to. Pure. */
#pragma once

#include "common/model/job.h"
#include "common/model/snapshot.h"

/* A sample that is no later than the last one changes nothing. */
void activity_note(struct job *job, const struct sample *sample, bool has_ended);

/* For how long, up to the last sample, several samples in a row have shown no CPU time and no I/O,
 * or no use of the GPUs. 0 without such evidence. */
int64_t activity_quiet_seconds(const struct job *job);
int64_t activity_gpu_unused_seconds(const struct job *job);

/* The mean use of one of its `gpus`, or UNKNOWN. */
int64_t activity_gpu_percent(const struct job *job, int64_t gpus);
