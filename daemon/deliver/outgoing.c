#include "daemon/deliver/outgoing.h"

#include "common/base/text.h"
#include "common/model/snapshot.h"
#include "common/model/workflow_outcome.h"
#include "daemon/deliver/doom.h"
#include "daemon/deliver/workflow_summary.h"
#include "daemon/route/additions.h"
#include "daemon/store/arrays.h"
#include "daemon/store/incidents.h"
#include "daemon/store/jobs.h"

enum {
    CAUSES_ADVISED = 10
};

/* The first task of this cause, as the event that tells of it; or NULL. */
static struct event *first_task_of(struct cycle *cycle, const struct event *summary,
                                   const struct array_cause *cause)
{
    struct span tasks = span_of(cause->tasks);
    char *job_id = arrays_task_to_resubmit(
        cycle->store, summary->cluster, summary->snapshot.array_job_id, span_take_number(&tasks));
    struct seen_job *task = job_id ? jobs_find(cycle->store, summary->cluster, job_id) : NULL;

    free(job_id);
    if (!task)
        return NULL;

    struct event end = event_of_job(slurm_state_find(task->snapshot.state)->end, task->cluster,
                                    &task->snapshot, &task->job);

    if (end.kind == EVENT_COMPLETED)
        end.kind = EVENT_COMPLETED_WITH_ERRORS;
    end.owner_groups = summary->owner_groups;

    struct event *copy = event_copy(&end);

    seen_job_destroy(task);
    return copy;
}

/* Accepts NULL. */
static bool is_in_incident(struct cycle *cycle, const struct event *event)
{
    struct shared_failure failure;

    if (!event || !shared_failure_of(event, &failure))
        return false;

    struct outbreaks outbreaks = incidents_outbreaks(cycle->store, event->cluster);
    bool is_found = outbreaks_find(&outbreaks, &failure) != NULL;

    free(outbreaks.items);
    return is_found;
}

/* A summary tells of its tasks' failures, so it has their advice too. */
static void add_advice_of_task(struct cycle *cycle, struct event *summary, struct event *task,
                               bool minimal)
{
    additions_attach(cycle->settings, task, minimal, &cycle->texts);
    if (task->text.advice && summary->text.advice)
        summary->text.advice =
            cycle_printf(cycle, "%s\n%s", summary->text.advice, task->text.advice);
    else if (task->text.advice)
        summary->text.advice = task->text.advice;
}

/* The first task of each cause stands for the others. */
static void prepare_causes(struct cycle *cycle, struct event *summary, bool minimal)
{
    for (size_t i = 0; i < summary->tasks->cause_count; i++) {
        struct event *task = first_task_of(cycle, summary, &summary->tasks->causes[i]);

        if (is_in_incident(cycle, task))
            summary->causes_in_incident |= UINT64_C(1) << i;
        if (task && i < CAUSES_ADVISED)
            add_advice_of_task(cycle, summary, task, minimal);
        event_destroy(task);
    }
}

/* The newest job of each step stands for the others. */
static void prepare_steps(struct cycle *cycle, struct event *summary)
{
    struct workflow_outcome outcome = workflow_outcome_read(summary->text.steps);

    for (size_t i = 0; i < outcome.step_count; i++) {
        struct event *failure = workflow_summary_load_failure(cycle->store, summary->cluster,
                                                              outcome.steps[i].newest_job);

        if (is_in_incident(cycle, failure))
            summary->causes_in_incident |= UINT64_C(1) << i;
        event_destroy(failure);
    }
    workflow_outcome_free(&outcome);
}

static enum fact_access fact_access_of(const struct destination_settings *destination)
{
    if (destination->detail == DETAIL_MINIMAL)
        return FACTS_NONE;
    if (destination->detail == DETAIL_LOG || destination->is_owners ||
        destination->type->grouping == GROUPING_PER_OWNER)
        return FACTS_ALL;
    return FACTS_SHARED;
}

/* Quiet hours, an outage or a late daemon can hold up a warning about a live job. */
static bool is_run_over(struct cycle *cycle, const struct event *event)
{
    if (!event_kind_in(event->kind, LIVE_JOB_WARNINGS))
        return false;

    struct job now = jobs_load(cycle->store, event->cluster, event->snapshot.job_id);

    return job_has_ended(&now) ||
           (event->kind != EVENT_RESTART_LOOP && now.run_restarts != event->job.run_restarts);
}

void outgoing_prepare(struct cycle *cycle, const struct destination_settings *destination,
                      const struct event_list *events)
{
    bool minimal = destination->detail == DETAIL_MINIMAL;

    for (size_t i = 0; i < events->count; i++) {
        struct event *event = events->items[i];

        /* The array may have changed while the warning waited. No program has asked for one. */
        if (event->kind == EVENT_ARRAY_DOOMED &&
            (destination->type->grouping == GROUPING_NONE ||
             !doom_is_evident(cycle, event->cluster, event->snapshot.array_job_id)))
            event->kind = EVENT_ARRAY_SO_FAR;
        event->shows_log_line = destination->detail == DETAIL_LOG;
        event->fact_access = fact_access_of(destination);
        /* A program gets an event as it was raised. */
        event->run_is_over =
            destination->type->grouping != GROUPING_NONE && is_run_over(cycle, event);
        event->is_in_incident = !event->tasks && is_in_incident(cycle, event);
        /* This message reaches the owner, so it need not say why another did not. */
        if (destination->type->grouping == GROUPING_PER_OWNER)
            event->text.passed_on = NULL;
        if (event->tasks && cycle->settings->link_count > 0)
            event->snapshot.zone = strings_take(
                &cycle->texts,
                arrays_period(cycle->store, event->cluster, event->snapshot.array_job_id,
                              &event->snapshot.start_time, &event->snapshot.end_time));
        additions_attach(cycle->settings, event, minimal, &cycle->texts);
        if (event->tasks)
            prepare_causes(cycle, event, minimal);
        else if (event->text.steps)
            prepare_steps(cycle, event);
    }
}

static const char *work_of(const struct snapshot *job)
{
    if (job->array_job_id)
        return job->array_job_id;
    return job->het_job_id ? job->het_job_id : job->job_id;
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
