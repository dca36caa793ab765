/* dependencies.h - which jobs have named which in their Dependency. It is only an index: what a job
 * waits for now is in its snapshot. */
#pragma once

#include "common/base/string_list.h"
#include "common/model/snapshot.h"
#include "daemon/store/store.h"

void dependencies_note(struct store *store, const char *cluster, const struct snapshot *child);

/* The ids of the jobs that have named this job or array, in order. */
struct strings dependencies_children(struct store *store, const char *cluster, const char *parent,
                                     int64_t limit);

void dependencies_prune(struct store *store);
