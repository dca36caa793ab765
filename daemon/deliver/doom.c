#include "daemon/deliver/doom.h"

#include "common/base/text.h"
#include "common/model/array_doom.h"
#include "daemon/store/arrays.h"

enum {
    TASKS_COMPARED = 200 /* of the failed ones, and as many of the running ones */
};

/* Where the tasks that failed alike ran, and for how long. */
struct failed_runs {
    const char *nodes; /* NULL unless they all had the same */
    int64_t longest_seconds;
};

static struct failed_runs sum_up(const struct seen_jobs *failed)
{
    struct failed_runs runs = {.longest_seconds = UNKNOWN};

    for (size_t i = 0; i < failed->count; i++) {
        const struct snapshot *task = &failed->items[i]->snapshot;

        if (i == 0)
            runs.nodes = task->nodes;
        else if (!text_equal(runs.nodes, task->nodes))
            runs.nodes = NULL;
        runs.longest_seconds = MAX(runs.longest_seconds, task->sample.run_seconds);
    }
    return runs;
}

/* True if the task runs elsewhere than on the one node of all the failures, or has run for much
 * longer than any of them did. */
static bool may_succeed(struct cycle *cycle, const struct seen_job *running,
                        const struct failed_runs *failed)
{
    const struct snapshot *task = &running->snapshot;
    struct job job = jobs_load(cycle->store, running->cluster, task->job_id);

    if (failed->nodes && task->nodes && !text_equal(task->nodes, failed->nodes))
        return true;
    return failed->longest_seconds != UNKNOWN &&
           job.last_run_seconds > 2 * failed->longest_seconds + 5 * MINUTE;
}

static bool has_promising_task(struct cycle *cycle, const char *cluster, const char *array_id,
                               const struct array_cause *cause)
{
    struct seen_jobs failed =
        arrays_tasks_of_cause(cycle->store, cluster, array_id, cause->name, TASKS_COMPARED);
    struct seen_jobs running =
        arrays_running_tasks(cycle->store, cluster, array_id, TASKS_COMPARED);
    struct failed_runs runs = sum_up(&failed);
    bool is_found = false;

    for (size_t i = 0; i < running.count && !is_found; i++)
        is_found = may_succeed(cycle, running.items[i], &runs);
    seen_jobs_free(&running);
    seen_jobs_free(&failed);
    return is_found;
}

bool doom_is_evident(struct cycle *cycle, const char *cluster, const char *array_id)
{
    /* This spares most arrays the tally. */
    if (arrays_has_completed_task(cycle->store, cluster, array_id))
        return false;

    struct array_tally tally = arrays_tally(cycle->store, cluster, array_id);
    struct array_outcome *tasks = array_tally_outcome(&tally, 0);
    const struct array_cause *cause = array_doom_cause(tasks);
    bool is_evident = cause && !has_promising_task(cycle, cluster, array_id, cause);

    array_outcome_destroy(tasks);
    array_tally_free(&tally);
    return is_evident;
}
