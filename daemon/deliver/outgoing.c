#include "daemon/deliver/outgoing.h"

#include "common/base/json.h"
#include "common/base/text.h"
#include "common/model/snapshot.h"
#include "daemon/route/additions.h"
#include "daemon/store/arrays.h"
#include "daemon/store/jobs.h"

enum {
    CAUSES_ADVISED = 10
};

/* The first task that failed of this cause, as the event of its end; or NULL. */
static struct event *first_task_of(struct cycle *cycle, const struct event *summary,
                                   const json_t *cause)
{
    struct span tasks = span_of(text_member(cause, "tasks"));
    char *job_id = arrays_failed_task(cycle->store, summary->cluster,
                                      summary->snapshot.array_job_id, span_take_number(&tasks));
    struct event *task = job_id ? jobs_find(cycle->store, summary->cluster, job_id) : NULL;

    if (task) {
        task->kind = slurm_state_find(task->snapshot.state)->end;
        task->owner_groups = summary->owner_groups;
    }
    free(job_id);
    return task;
}

/* A summary tells of its tasks' failures, so it has their advice too. */
static void add_tasks_advice(struct cycle *cycle, struct event *summary, bool minimal)
{
    json_t *tally = json_loads(summary->tasks, 0, NULL);
    const json_t *causes = json_object_get(tally, "causes");

    for (size_t i = 0; i < MIN(json_array_size(causes), CAUSES_ADVISED); i++) {
        struct event *task = first_task_of(cycle, summary, json_array_get(causes, i));

        if (task)
            additions_attach(cycle->settings, task, minimal, &cycle->texts);
        if (task && task->text.advice)
            summary->text.advice =
                cycle_printf(cycle, "%s%s%s", summary->text.advice ? summary->text.advice : "",
                             summary->text.advice ? "\n" : "", task->text.advice);
        event_destroy(task);
    }
    json_decref(tally);
}

void outgoing_prepare(struct cycle *cycle, const struct destination_settings *destination,
                      const struct event_list *events)
{
    bool minimal = destination->detail == DETAIL_MINIMAL;

    for (size_t i = 0; i < events->count; i++) {
        struct event *event = events->items[i];

        event->shows_log_line = destination->detail == DETAIL_LOG;
        /* The owner has been reached after all. */
        if (destination->type->grouping == GROUPING_PER_OWNER)
            event->text.passed_on = NULL;
        if (event->tasks && cycle->settings->link_count > 0)
            event->snapshot.zone = strings_take(
                &cycle->texts,
                arrays_period(cycle->store, event->cluster, event->snapshot.array_job_id,
                              &event->snapshot.start_time, &event->snapshot.end_time));
        additions_attach(cycle->settings, event, minimal, &cycle->texts);
        if (event->tasks && cycle->settings->advice_count > 0)
            add_tasks_advice(cycle, event, minimal);
    }
}

static const char *work_of(const struct snapshot *job)
{
    return job->array_job_id ? job->array_job_id : job->het_job_id ? job->het_job_id : job->job_id;
}

bool outgoing_thread_key(const struct event_list *events, struct hash128 *key)
{
    const struct event *first = events->items[0];

    for (size_t i = 0; i < events->count; i++) {
        const struct event *event = events->items[i];

        if (!event_has_job(event) || !text_equal(event->cluster, first->cluster) ||
            !text_equal(work_of(&event->snapshot), work_of(&first->snapshot)))
            return false;
    }
    *key = hash128_printf("%s\n%s\n%s", first->cluster, work_of(&first->snapshot),
                          first->snapshot.user ? first->snapshot.user : "");
    return true;
}
