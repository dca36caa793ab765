/* launcher_advice.h - puts advice that was written for someone who runs sbatch into the words of
 * the launcher that ran it for them. All advice passes through here, whether it is from causes.def,
 * from a signature or from a site's own signature. */
#pragma once

#include "common/model/snapshot.h"

/* Rewrites the sentences in `advice`, which has room for `size` bytes, so that they name no option
 * of sbatch. It does nothing for a job that no launcher submitted. */
void launcher_reword_advice(const struct snapshot *job, char *advice, size_t size);
