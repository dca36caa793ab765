/* activity.h - what a run's samples of CPU time, I/O and GPU use add up to. */
#pragma once

#include "common/model/job.h"

/* Notes a sample of CPU time, I/O and GPU use. One that is no later than the last changes nothing.
 */
void activity_note(struct job *job, const struct sample *sample, bool has_ended);

/* True if several samples, from that run time to the last, have shown no CPU time and next to no
 * I/O. */
bool activity_is_quiet_since(const struct job *job, int64_t moment);

/* For how long, up to the last sample, it has been quiet in that way, or has not used its GPUs,
 * with no other job to wait for. 0 without such evidence. */
int64_t activity_quiet_seconds(const struct job *job);
int64_t activity_gpu_unused_seconds(const struct job *job);

/* True if a run of that length has ended with a good part of it quiet. */
bool activity_shows_hang(const struct job *job, int64_t run_seconds);

/* The mean use of one of its `gpus`, or UNKNOWN. */
int64_t activity_gpu_percent(const struct job *job, int64_t gpus);
