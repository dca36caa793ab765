/* limits.h - the value of the limit that a waiting job's reason names. */
#pragma once

#include "common/model/snapshot.h"
#include "daemon/message/line.h"

/* Adds a sentence for each partition, QOS or account of the job that has such a limit. It adds none
 * if the reason names no limit, or if Slurm does not show it. */
void limits_describe(const char *cluster, const struct snapshot *job, struct lines *hints);
