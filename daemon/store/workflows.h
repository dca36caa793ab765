/* workflows.h - the runs of workflows, and the last that is known of each of their jobs.
 * Here a workflow is one run of one, by one owner on one cluster. */
#pragma once

#include "common/model/event.h"
#include "common/model/retries.h"
#include "daemon/store/jobs.h"

/* For a job whose state has changed, and which has not ended. It does nothing for an ordinary job.
 */
void workflows_note_live(const struct origin *origin, const struct snapshot *job);
/* Likewise for any new event. Returns the job's workflow if this may be a retry that has completed,
 * and otherwise UNKNOWN. */
int64_t workflows_note_event(const struct origin *origin, const struct event *event);

/* The workflow of a job that has been noted, or UNKNOWN. */
int64_t workflows_find(struct store *store, const char *cluster, const struct snapshot *job);

struct workflow {
    int64_t id;
    int64_t changes;    /* how often a job of it has changed */
    int64_t changed_ms; /* when that last happened, on the queue clock */
    bool is_live;       /* a job waits or runs */
    int64_t summary;    /* its latest event, or UNKNOWN */
    const char *cluster;
};

/* Text goes into `texts`. A workflow that retention has removed has no jobs. */
struct workflow workflows_load(struct store *store, int64_t id, struct strings *texts);
/* The jobs of each step and sample that has had a failure, in the order for retries_find. The
 * caller frees `items`. */
struct step_jobs workflows_troubled_jobs(struct store *store, int64_t id, struct strings *texts);
void workflows_set_summary(struct store *store, int64_t id, int64_t event);

/* Removes workflows that last changed before `before`, and have no live job left. Returns true if
 * there is more to remove. */
bool workflows_prune(struct store *store, int64_t before);
