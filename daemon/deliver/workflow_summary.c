#include "daemon/deliver/workflow_summary.h"

#include "common/base/text.h"
#include "common/model/cause.h"
#include "common/model/launcher.h"
#include "common/model/workflow_outcome.h"
#include "daemon/store/events.h"
#include "daemon/store/receipts.h"

struct event *workflow_summary_load_failure(struct store *store, const char *cluster,
                                            const char *job_id)
{
    return events_load(store, events_latest_of_job(store, cluster, job_id, STEP_FAILURES));
}

/* A launcher's own report names the step, which the summary does anyway. */
static const char *example_of(const struct snapshot *job)
{
    if (text_equal(job->log_cause, CAUSE_WORKFLOW_STEP))
        return "was making {file}";
    return job->log_fact_summary ? job->log_fact_summary : job->log_summary;
}

/* Gives each step what its newest job's log shows, which it borrows from the events returned. */
static struct event_list add_examples(struct store *store, const struct workflow *workflow,
                                      struct workflow_outcome *outcome)
{
    struct event_list examples = {0};

    for (struct failed_step *step = outcome->steps; step < outcome->steps + outcome->step_count;
         step++) {
        struct event *failure =
            workflow_summary_load_failure(store, workflow->cluster, step->newest_job);

        if (!failure)
            continue;
        event_list_add(&examples, failure);

        const struct snapshot *job = &examples.items[examples.count - 1]->snapshot;

        if (cause_of(failure).from_log && job->log_facts) {
            step->facts = job->log_facts;
            step->example = example_of(job);
        }
        event_destroy(failure);
    }
    return examples;
}

/* The summary takes its owner, its log and the like from the worst failure. */
static struct event *create_summary(struct cycle *cycle, const struct workflow *workflow,
                                    const struct step_jobs *failed)
{
    struct workflow_outcome outcome = workflow_outcome_of(failed);
    struct event_list examples = add_examples(cycle->store, workflow, &outcome);
    struct event *summary = NULL;

    if (examples.count > 0) {
        const struct event *worst = examples.items[0];
        bool is_clear = workflow_outcome_is_clear(&outcome);

        outcome.is_live = workflow->is_live;
        if (!cause_of(worst).no_log)
            outcome.log_job = worst->snapshot.job_id;
        summary = event_of_workflow(is_clear ? EVENT_WORKFLOW_CLEAR : EVENT_WORKFLOW_SUMMARY, worst,
                                    strings_take(&cycle->texts, workflow_outcome_write(&outcome)));
        summary->observed_at = cycle->now;
    }
    event_list_free(&examples);
    workflow_outcome_free(&outcome);
    return summary;
}

static int64_t find_or_add(struct store *store, const struct workflow *workflow,
                           const struct event *summary)
{
    struct event *latest = events_load(store, workflow->summary);
    bool is_same = latest && memcmp(&latest->id, &summary->id, sizeof(summary->id)) == 0;
    int64_t sequence = is_same ? workflow->summary : events_add(store, summary, true, NULL);

    workflows_set_summary(store, workflow->id, sequence);
    event_destroy(latest);
    return sequence;
}

int64_t workflow_summary_raise(struct cycle *cycle, const struct workflow *workflow,
                               const struct step_jobs *failed, const char *destination)
{
    struct event *summary = create_summary(cycle, workflow, failed);
    int64_t sequence = UNKNOWN;

    if (summary && !receipts_has(cycle->store, &summary->id, destination))
        sequence = find_or_add(cycle->store, workflow, summary);
    event_destroy(summary);
    return sequence;
}
