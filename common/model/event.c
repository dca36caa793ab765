#include "common/model/event.h"
#include "common/base/text.h"

#include <inttypes.h>

/* clang-format off */
#define TEXT_SINCE(format, member) \
    {#member, FIELD_TEXT, offsetof(struct event, text.member), sizeof(char *), format}
/* clang-format on */

static const struct field fields[] = {
    FIELD(struct event, id, FIELD_BYTES),
    FIELD(struct event, observed_at, FIELD_NUMBER),
    FIELD(struct event, cluster, FIELD_TEXT),
    FIELD(struct event, subject, FIELD_TEXT),
    FIELD(struct event, failure_count, FIELD_NUMBER),
    FIELD_SINCE(2, struct event, owner_groups, FIELD_TEXT),
    FIELD_SINCE(3, struct event, subject_is_path, FIELD_NUMBER),
    TEXT_SINCE(3, summary),
    TEXT_SINCE(3, path_hint),
    TEXT_SINCE(3, hints),
    FIELD_SINCE(3, struct event, incident, FIELD_TEXT),
};

const struct fields event_fields = {"event", fields, ARRAY_SIZE(fields)};

/* Ids are stored for ever and compared between hosts, so the text that is hashed for them, here
 * and below, must never change. */
struct hash128 event_id_of_job(enum event_kind kind, const char *cluster,
                               const struct snapshot *snapshot, int64_t submit_time)
{
    return hash128_printf("%s\n%s\n%s\n%" PRId64 "\n%" PRId64, event_kinds[kind].name, cluster,
                          snapshot->job_id, MAX(snapshot->restarts, 0), submit_time);
}

struct event event_of_job(enum event_kind kind, const char *cluster,
                          const struct snapshot *snapshot, const struct job *job)
{
    struct event event = {
        .id = event_id_of_job(kind, cluster, snapshot, snapshot->submit_time),
        .kind = kind,
        .observed_at = job->seen_at,
        .cluster = cluster,
        .failure_count = UNKNOWN,
        .snapshot = *snapshot,
        .job = *job,
    };

    job_fill_gaps(job, &event.snapshot);
    if (kind == EVENT_REQUEUED &&
        (job->follows_preemption == 1 || text_equal(snapshot->requeue_cause, "PREEMPTED")))
        event.snapshot.preempted = 1;
    return event;
}

struct event event_of_subject(enum event_kind kind, const char *cluster, const char *subject,
                              const char *occasion)
{
    struct event event = {
        .id = hash128_printf("%s\n%s\n%s\n%s", event_kinds[kind].name, cluster ? cluster : "",
                             subject, occasion),
        .kind = kind,
        .cluster = cluster,
        .subject = subject,
        .failure_count = UNKNOWN,
        .job = job_blank(),
    };

    fields_reset(&snapshot_fields, &event.snapshot);
    return event;
}

/* Gives a summary what the jobs that it sums up have in common. */
static void describe_like(struct snapshot *summary, const struct snapshot *job)
{
    summary->name = job->name;
    summary->user = job->user;
    summary->account = job->account;
    summary->partition = job->partition;
    summary->qos = job->qos;
    summary->command = job->command;
    summary->comment = job->comment;
    summary->work_dir = job->work_dir;
    summary->cancelled_by = job->cancelled_by;
    summary->interactive = job->interactive;
    summary->mail_events = job->mail_events;
    summary->quiet = job->quiet;
}

struct event *event_of_array(enum event_kind kind, const char *cluster, const struct snapshot *task,
                             const struct array_tally *tally, int64_t submit_time)
{
    struct array_outcome *tasks = array_tally_outcome(tally, task->array_throttle);
    /* The id goes by Slurm's states alone, so that it does not depend on what a log shows. */
    char *exited_with_0 =
        array_tally_list(tally, TASK_BIT(TASK_COMPLETED) | TASK_BIT(TASK_WITH_ERRORS));
    char *failed = array_tally_list(tally, TASK_BIT(TASK_FAILED) | TASK_BIT(TASK_CONTINUED));
    char *occasion = xasprintf("%" PRId64 "\n%s\n%s", submit_time, exited_with_0, failed);
    struct event event = event_of_subject(kind, cluster, task->array_job_id, occasion);
    struct snapshot *job = &event.snapshot;

    event.subject = NULL;
    event.tasks = tasks;
    job->job_id = job->array_job_id = task->array_job_id;
    describe_like(job, task);

    struct event *copy = event_copy(&event);

    free(occasion);
    free(exited_with_0);
    free(failed);
    array_outcome_destroy(tasks);
    return copy;
}

struct event *event_of_workflow(enum event_kind kind, const struct event *failure,
                                const char *steps)
{
    char *occasion = xasprintf("%s\n%s", hash128_hex(&failure->id).text, steps);
    struct event event = event_of_subject(kind, failure->cluster, "workflow", occasion);

    free(occasion);
    event.text.steps = steps;
    event.owner_groups = failure->owner_groups;
    describe_like(&event.snapshot, &failure->snapshot);
    event.snapshot.std_out = failure->snapshot.std_out;
    return event_copy(&event);
}

struct seen_job event_job(const struct event *event)
{
    return (struct seen_job){event->cluster, event->snapshot, event->job};
}

bool event_has_job(const struct event *event)
{
    return event->snapshot.job_id != NULL;
}

bool event_is_planned(const struct event *event)
{
    return event->snapshot.plan > 0;
}

int64_t event_work_seconds(const struct event *event)
{
    return MAX(event->job.earlier_seconds, 0) + MAX(event->snapshot.sample.run_seconds, 0);
}

/* An array's tasks, and a heterogeneous job's components, share one comment. */
bool event_is_awaited_by_comment(const struct event *event)
{
    const struct snapshot *job = &event->snapshot;

    if (job->notify != 1 || (job->het_offset && strcmp(job->het_offset, "0") != 0))
        return false;
    if (job->array_job_id)
        return event->kind == EVENT_ARRAY_FINISHED;
    return event_kind_in(event->kind, EVENTS_ENDS | EVENT_BIT(EVENT_VANISHED));
}

const char *event_subject(const struct event *event, bool minimal)
{
    return minimal && event->subject_is_path == 1 ? NULL : event->subject;
}

struct owned_event {
    struct event event;
    char *blocks[3];
    struct array_outcome *tasks;
};

/* The texts that have no column of their own, and so are not among event_fields. */
static const struct field texts[] = {
    FIELD(struct event_text, steps, FIELD_TEXT),
    FIELD(struct event_text, passed_on, FIELD_TEXT),
    FIELD(struct event_text, advice, FIELD_TEXT),
    FIELD(struct event_text, links, FIELD_TEXT),
};

struct event *event_copy(const struct event *event)
{
    struct owned_event *copy = xcalloc(1, sizeof(*copy));

    copy->event = *event;
    copy->blocks[0] = fields_own_text(&event_fields, &copy->event);
    copy->blocks[1] = fields_own_text(&snapshot_fields, &copy->event.snapshot);
    copy->blocks[2] =
        fields_own_text(&(struct fields){"text", texts, ARRAY_SIZE(texts)}, &copy->event.text);
    copy->tasks = array_outcome_copy(event->tasks);
    copy->event.tasks = copy->tasks;
    return &copy->event;
}

void event_destroy(struct event *event)
{
    struct owned_event *copy = (struct owned_event *)event;

    if (!copy)
        return;
    for (size_t i = 0; i < ARRAY_SIZE(copy->blocks); i++)
        free(copy->blocks[i]);
    array_outcome_destroy(copy->tasks);
    free(copy);
}

void event_list_add(struct event_list *list, const struct event *event)
{
    list->items = array_grow(list->items, list->count, sizeof(struct event *));
    list->items[list->count++] = event_copy(event);
}

void event_list_free(struct event_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        event_destroy(list->items[i]);
    free(list->items);
    *list = (struct event_list){0};
}
