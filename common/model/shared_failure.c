#include "common/model/shared_failure.h"

#include "common/base/text.h"
#include "common/model/cause.h"
#include "common/model/log_state.h"

static const struct shared_cause shared_causes[] = {
#include "common/model/shared_causes.def"
};
static const struct shared_cause sites_own = {.doubt = SELDOM_OWN};

const struct shared_cause *shared_cause_find(const char *id)
{
    for (size_t i = 0; id && i < ARRAY_SIZE(shared_causes); i++)
        if (strcmp(shared_causes[i].id, id) == 0)
            return &shared_causes[i];
    return &sites_own;
}

static bool is_shared(const char *cause, const struct snapshot *job)
{
    return shared_cause_find(cause) != &sites_own ||
           (job->log_cause_is_shared && text_equal(cause, job->log_cause));
}

/* Every event comes here, and cause_of is slow, so this rules out nearly all of them first. */
static bool may_be_shared(const struct event *event)
{
    const struct snapshot *job = &event->snapshot;

    if (!job->user || !event_has_job(event) || event->tasks || event->kind == EVENT_COMPLETED)
        return false;
    return event->kind == EVENT_STUCK || (event->kind == EVENT_FAILED && job->signal > 0) ||
           (job->log_cause && is_shared(job->log_cause, job));
}

static int64_t moment_of(const struct event *event)
{
    const struct snapshot *job = &event->snapshot;
    int64_t moment = job->sample.captured_at;

    /* A hold may be old when it is first seen, but the requeue before it set the submit time. */
    if (event->kind == EVENT_STUCK && job->submit_time != UNKNOWN && job->restarts > 0)
        return job->submit_time;
    if (slurm_state_find(job->state)->class == STATE_ENDED && job->end_time != UNKNOWN)
        moment = job->end_time;
    if (moment == UNKNOWN)
        return event->observed_at;
    if (event->kind == EVENT_HUNG)
        return moment - (job->sample.run_seconds - event->job.error_at);
    return moment - log_state_hung_seconds(&event->job, job);
}

/* Returns false if the job's log has given none of the facts in that list. */
static bool take_fact(struct shared_failure *failure, const struct snapshot *job, const char *kinds)
{
    struct facts facts = facts_read(job->log_facts, FACTS_SHARED);

    for (enum fact_kind kind = 0; kind < FACT_KIND_COUNT; kind++) {
        if (facts.values[kind][0] && span_in_list(span_of(fact_kind_name(kind)), kinds)) {
            failure->fact_kind = kind;
            failure->fact = label_printf("%s", facts.values[kind]);
            return true;
        }
    }
    return false;
}

static const char *nodes_of(const struct snapshot *job)
{
    if (job->nodes)
        return job->nodes;
    return job->batch_host ? job->batch_host : job->left_nodes;
}

/* sbatch was most likely run in the working directory, so that one was there. */
static int64_t typed_folder_of(const struct snapshot *job)
{
    const char *const logs[] = {job->std_out, job->std_err};

    for (size_t i = 0; job->signal == SIGNAL_LAUNCH_FAILED && job->work_dir && i < ARRAY_SIZE(logs);
         i++) {
        struct span folder = {logs[i], span_find_last(span_of(logs[i]), "/")};

        if (folder.end && !span_is(folder, job->work_dir) && !span_is(folder, "/dev"))
            return hash_bytes(folder.start, span_length(folder));
    }
    return UNKNOWN;
}

bool shared_failure_of(const struct event *event, struct shared_failure *failure)
{
    const struct snapshot *job = &event->snapshot;

    if (!may_be_shared(event))
        return false;

    struct cause cause = cause_of(event);
    const struct shared_cause *shared = shared_cause_find(cause.id);

    if (!is_shared(cause.id, job))
        return false;
    *failure = (struct shared_failure){
        .at = moment_of(event),
        .zone = job->zone,
        .job_id = job->job_id,
        .owner = job->user,
        .partition = job->partition,
        .nodes = nodes_of(job),
        .cause = cause.id,
        .cause_name = cause.from_log ? job->log_cause_name : NULL,
        .fact_kind = UNKNOWN,
        .typed_folder = typed_folder_of(job),
    };
    if (shared->facts && !take_fact(failure, job, shared->facts))
        return false;

    struct hash128 key =
        hash128_printf("%s\n%s\n%s", event->cluster,
                       shared->counted_with ? shared->counted_with : cause.id, failure->fact.text);

    failure->key = hash_bytes(&key, sizeof(key));
    return true;
}

struct shared_failure_id shared_failure_id_of(const struct event *event)
{
    struct shared_failure failure;

    if (!shared_failure_of(event, &failure))
        return (struct shared_failure_id){.key = UNKNOWN};
    return (struct shared_failure_id){failure.key, failure.at, label_printf("%s", failure.job_id)};
}

void outbreaks_add(struct outbreaks *list, struct outbreak outbreak)
{
    list->items = array_grow(list->items, list->count, sizeof(outbreak));
    list->items[list->count++] = outbreak;
}

int64_t outbreak_reach(const struct outbreak *outbreak)
{
    return outbreak->last + (outbreak->is_rare == 1 ? HOUR : 0);
}

struct outbreak *outbreaks_find(const struct outbreaks *list, const struct shared_failure *failure)
{
    for (size_t i = 0; i < list->count; i++) {
        struct outbreak *outbreak = &list->items[i];

        if (outbreak->key == failure->key && outbreak->first <= failure->at &&
            failure->at <= outbreak_reach(outbreak))
            return outbreak;
    }
    return NULL;
}
