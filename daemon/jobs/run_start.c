#include "daemon/jobs/run_start.h"

struct event *run_start_complete(const struct tracker_store *store, struct event *event)
{
    struct snapshot *job = &event->snapshot;
    bool requeued = event->kind == EVENT_REQUEUED;
    /* scontrol expands %x with the name that the job has now. */
    bool renamed = event->job.first_name != UNKNOWN && job->name &&
                   event->job.first_name != hash_text(job->name);
    struct event *start = requeued || renamed
                              ? store->find_start(store->context, event->cluster, job->job_id,
                                                  job->restarts - requeued)
                              : NULL;

    if (requeued) {
        job->left_nodes = job->left_nodes || !start ? job->left_nodes : start->snapshot.nodes;
        job->nodes = job->nodes ? job->nodes : job->left_nodes;
    } else if (start) {
        job->std_out = start->snapshot.std_out;
        job->std_err = start->snapshot.std_err;
    }
    return start;
}

struct event *run_start_make_cron_end(const struct tracker_store *store, const char *cluster,
                                      const char *state, struct snapshot *snapshot)
{
    struct event *start =
        store->find_start(store->context, cluster, snapshot->job_id, --snapshot->restarts);

    /* Slurm submits it again as soon as the run is over. */
    snapshot->state = state;
    snapshot->reason = NULL;
    snapshot->end_time = snapshot->submit_time;
    snapshot->ended_at = snapshot->submitted_at;
    snapshot->sample.run_seconds = UNKNOWN;
    if (!start)
        return NULL;

    const struct snapshot *run = &start->snapshot;

    snapshot->nodes = run->nodes;
    snapshot->started_at = run->started_at;
    snapshot->start_time = run->start_time;
    snapshot->eligible_time = run->eligible_time;
    snapshot->std_out = run->std_out;
    snapshot->std_err = run->std_err;
    if (run->start_time != UNKNOWN && snapshot->end_time >= run->start_time)
        snapshot->sample.run_seconds = snapshot->end_time - run->start_time;
    return start;
}
