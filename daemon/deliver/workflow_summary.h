/* workflow_summary.h - raises the event that sums up one run of a workflow. */
#pragma once

#include "daemon/deliver/current_cycle.h"
#include "daemon/store/workflows.h"

/* The latest failure of a workflow's job, which the caller destroys; or NULL. */
struct event *workflow_summary_load_failure(struct store *store, const char *cluster,
                                            const char *job_id);

/* `failed` is from retries_find. Returns the summary's place in the store. Destinations share the
 * one event for as long as the outcome is the same. Returns UNKNOWN if `destination` had that one
 * before the state was restored, or if retention has removed the failures. */
int64_t workflow_summary_raise(struct cycle *cycle, const struct workflow *workflow,
                               const struct step_jobs *failed, const char *destination);
