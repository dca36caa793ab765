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

struct event *event_of_array(enum event_kind kind, const char *cluster, const struct snapshot *task,
                             const struct array_tally *tally, int64_t submit_time)
{
    struct array_outcome *tasks = array_tally_outcome(tally, task->array_throttle);
    /* The id goes by Slurm's states alone, so that it does not depend on what a log shows. */
    char *exited_with_0 =
        array_tally_list(tally, TASK_BIT(TASK_COMPLETED) | TASK_BIT(TASK_WITH_ERRORS));
    char *occasion =
        xasprintf("%" PRId64 "\n%s\n%s", submit_time, exited_with_0, tasks->failed_tasks);
    struct event event = event_of_subject(kind, cluster, task->array_job_id, occasion);
    struct snapshot *job = &event.snapshot;

    event.subject = NULL;
    event.tasks = tasks;
    job->job_id = job->array_job_id = task->array_job_id;
    job->name = task->name;
    job->user = task->user;
    job->account = task->account;
    job->partition = task->partition;
    job->qos = task->qos;
    job->command = task->command;
    job->comment = task->comment;
    job->work_dir = task->work_dir;
    job->cancelled_by = task->cancelled_by;
    job->interactive = task->interactive;
    job->mail_events = task->mail_events;
    job->quiet = task->quiet;

    struct event *copy = event_copy(&event);

    free(occasion);
    free(exited_with_0);
    array_outcome_destroy(tasks);
    return copy;
}

struct seen_job event_job(const struct event *event)
{
    return (struct seen_job){event->cluster, event->snapshot, event->job};
}

bool event_has_job(const struct event *event)
{
    return event->snapshot.job_id != NULL;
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

/* The texts that are not stored, and so are not among event_fields. */
static const struct field texts[] = {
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
