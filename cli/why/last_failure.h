/* last_failure.h - finds the caller's job that failed last. One that was cancelled has not failed,
 * and nor has one that Slurm has since run again. */
#pragma once

#include "cli/why/inquiry.h"

/* Sets the inquiry's `label`, and its `listed` to all the caller's jobs. Fails if there is no such
 * job, and says where it has looked. */
int last_failure_find(struct inquiry *inquiry, struct error *err);
