/* named_jobs.h - the few jobs that a collector is limited to. Pure. */
#pragma once

#include "collector/squeue_row.h"
#include "common/base/string_list.h"

/* Each label is "4711", "49_1" or "52+1". The id of an array or a heterogeneous job names all its
 * parts, and a task the range in which it waits. With no labels, every job is named. */
bool named_jobs_hold(const struct strings *labels, const struct squeue_row *row);
/* As sacct takes them. The caller frees it. */
char *named_jobs_ids(const struct strings *labels);
