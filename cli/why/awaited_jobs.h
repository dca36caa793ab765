/* awaited_jobs.h - the jobs that a waiting job depends on, and how far those are. */
#pragma once

#include <jansson.h>

#include "common/model/snapshot.h"
#include "daemon/message/line.h"

/* Adds a sentence for each, after one call of squeue. Returns their ids as a new array. */
json_t *awaited_jobs_describe(const char *cluster, const struct snapshot *job, struct lines *hints);
