#include "cli/why/telling.h"

#include <inttypes.h>
#include <unistd.h>

#include "cli/why/job_logs.h"
#include "cli/why/next_leg.h"
#include "cli/why/running.h"
#include "cli/why/waiting.h"
#include "common/base/text.h"
#include "common/model/cause.h"
#include "daemon/jobs/memory_store.h"

#define OUTCOMES (EVENTS_ENDS | EVENT_BIT(EVENT_COMPLETED_WITH_ERRORS))
#define ASIDES                                                                                     \
    (EVENT_BIT(EVENT_REQUEUED) | EVENT_BIT(EVENT_MEMORY_HIGH) | EVENT_BIT(EVENT_TIME_HIGH))

enum {
    MAX_EXAMPLES = 6
};

struct tracked_job {
    struct found_job *found;
    struct seen_job seen;
    struct event_list events;
};

struct telling {
    struct inquiry *inquiry;
    bool as_json;
    struct tracker tracker;
    struct tracked_job *jobs;
    size_t count;
    size_t printed;
};

static void raise_cb(void *context, const struct event *event)
{
    struct telling *telling = context;
    struct tracked_job *job = &telling->jobs[telling->count - 1];
    struct event judged = *event;

    next_leg_find(&telling->tracker, telling->inquiry->cluster, job->found, &judged);
    event_list_add(&job->events, &judged);
}

static void track(struct telling *telling, struct found_job *found)
{
    struct tracked_job *job = &telling->jobs[telling->count++];
    struct snapshot *snapshot = &job->seen.snapshot;
    const char *task = strchr(telling->inquiry->label.text, '_');

    job->found = found;
    job->seen = (struct seen_job){telling->tracker.cluster, job_logs_snapshot(found), job_blank()};
    /* A task that has not started shares its record with the others. */
    if (task && snapshot_is_task_range(snapshot))
        snapshot->array_task_id = task + 1;
    if (tracker_observe(&telling->tracker, &job->seen.job, snapshot, false).ending)
        tracker_imply_end(&telling->tracker, &job->seen.job, snapshot);
}

/* The last such event, so that `completed_with_errors` outweighs `completed`; or NULL. */
static const struct event *find_event(const struct tracked_job *job, int64_t kinds)
{
    for (size_t i = job->events.count; i-- > 0;)
        if (event_kind_in(job->events.items[i]->kind, kinds))
            return job->events.items[i];
    return NULL;
}

static bool is_waiting(const struct tracked_job *job)
{
    enum state_class class = job->found->entry.summary.class;

    return class == STATE_WAITING || class == STATE_HELD_FLAG;
}

/* What would be an alert of its own about a job that goes on. */
static void add_asides(struct lines *hints, const struct tracked_job *job)
{
    for (size_t i = 0; i < job->events.count; i++) {
        const struct event *event = job->events.items[i];
        struct cause cause = cause_of(event);

        if (event_kind_in(event->kind, ASIDES))
            lines_add(hints, "It %s.%s%s", cause.phrase, cause.advice[0] ? " " : "", cause.advice);
    }
}

static struct answer answer_of(const struct telling *telling, const struct tracked_job *job)
{
    const struct event *outcome = find_event(job, OUTCOMES);
    struct answer answer;

    if (outcome)
        return answer_of_event(outcome);
    if (is_waiting(job))
        answer = waiting_answer(telling->inquiry, job->found, &job->seen,
                                find_event(job, EVENT_BIT(EVENT_STUCK)));
    else
        answer = running_answer(&job->seen, job->found->row.uid == geteuid());
    add_asides(&answer.message.hints, job);
    return answer;
}

/* The notes on the whole inquiry go with its first answer. */
static void print(struct telling *telling, struct answer *answer)
{
    if (telling->printed++ > 0 && !telling->as_json)
        putchar('\n');
    answer_take_notes(answer, &telling->inquiry->notes);
    answer_print(answer, telling->as_json);
}

static void tell_job(struct telling *telling, const struct tracked_job *job)
{
    struct answer answer = answer_of(telling, job);

    answer_take_notes(&answer, &job->found->notes);
    print(telling, &answer);
}

/* The task that lends the summary its name and the like: one of which scontrol gave a record. */
static const struct snapshot *fullest_task(const struct telling *telling)
{
    for (size_t i = 0; i < telling->count; i++)
        if (telling->jobs[i].found->line.start && !telling->jobs[i].found->entry.summary.minimal)
            return &telling->jobs[i].seen.snapshot;
    return &telling->jobs[0].seen.snapshot;
}

/* Accounting has the throttle only in the name of a range, as in "2-9%1". */
static int64_t throttle_of(const struct telling *telling)
{
    int64_t throttle = UNKNOWN;

    for (size_t i = 0; i < telling->count; i++) {
        const struct snapshot *task = &telling->jobs[i].seen.snapshot;
        struct span after_tasks = span_of(task->array_task_id);

        span_split(&after_tasks, '%');
        throttle = MAX(throttle, MAX(task->array_throttle, span_number(after_tasks)));
    }
    return throttle;
}

static struct event *summarise(struct telling *telling)
{
    const unsigned live = TASK_BIT(TASK_WAITING) | TASK_BIT(TASK_RUNNING) | TASK_BIT(TASK_ENDING);
    const struct array_store *arrays = &telling->tracker.arrays;
    const char *cluster = telling->tracker.cluster;
    struct inquiry *inquiry = telling->inquiry;
    struct array_tally tally = arrays->tally(arrays->context, cluster, inquiry->label.text);
    struct snapshot task = *fullest_task(telling);
    struct array_facts facts = {.submit_time = UNKNOWN};
    enum event_kind kind = EVENT_ARRAY_FINISHED;

    arrays->load(arrays->context, cluster, inquiry->label.text, &facts);
    free(facts.range);
    if (array_tally_count(&tally, live) > 0)
        kind = EVENT_ARRAY_SO_FAR;
    /* Between them, the controller and accounting have every task. */
    tally.was_seen_live = inquiry->has_accounting;
    if (!inquiry->has_accounting && !array_tally_is_finished(&tally))
        lines_add(&inquiry->notes, "Without accounting, any tasks that ended more than a few "
                                   "minutes ago are missing here.");
    task.array_job_id = inquiry->label.text;
    task.array_throttle = throttle_of(telling);

    struct event *summary = event_of_array(kind, cluster, &task, &tally, facts.submit_time);

    summary->observed_at = telling->tracker.now;
    array_tally_free(&tally);
    return summary;
}

static void tell_example(struct telling *telling, const struct array_cause *cause)
{
    struct span tasks = span_of(cause->tasks);
    struct label first = label_printf("%" PRId64, span_take_number(&tasks));

    for (size_t i = 0; i < telling->count; i++)
        if (text_equal(telling->jobs[i].seen.snapshot.array_task_id, first.text))
            tell_job(telling, &telling->jobs[i]);
}

static void tell_array(struct telling *telling)
{
    struct event *summary = summarise(telling);
    struct answer answer = answer_of_event(summary);
    const struct tracked_job *waiting = NULL;

    print(telling, &answer);
    for (size_t i = 0; i < MIN(summary->tasks->cause_count, MAX_EXAMPLES); i++)
        tell_example(telling, &summary->tasks->causes[i]);
    /* The range of tasks has the lowest id. */
    for (size_t i = 0; i < telling->count && !waiting; i++)
        if (is_waiting(&telling->jobs[i]) && !find_event(&telling->jobs[i], OUTCOMES))
            waiting = &telling->jobs[i];
    if (waiting)
        tell_job(telling, waiting);
    event_destroy(summary);
}

void tell_jobs(struct inquiry *inquiry, const struct thresholds *thresholds, bool as_json)
{
    struct telling telling = {
        .inquiry = inquiry,
        .as_json = as_json,
        .tracker = {.store = memory_store_create(),
                    .thresholds = thresholds,
                    .cluster = inquiry->cluster ? inquiry->cluster : "default",
                    .now = time(NULL),
                    .raise = raise_cb,
                    .raise_context = &telling},
        .jobs = xcalloc(map_count(&inquiry->jobs), sizeof(struct tracked_job)),
    };
    bool has_tasks = false;

    telling.tracker.arrays = memory_store_arrays(&telling.tracker.store);
    MAP_EACH (struct found_job, found, &inquiry->jobs) {
        track(&telling, found);
        /* A range of which scontrol gave no record does not say that it is one. */
        has_tasks |= text_equal(found->seen.snapshot.array_job_id, inquiry->label.text);
    }
    /* An array of which no task has started has nothing to sum up. */
    if (inquiry->is_whole_array && has_tasks && (telling.count > 1 || !is_waiting(telling.jobs)))
        tell_array(&telling);
    else
        for (size_t i = 0; i < telling.count; i++)
            tell_job(&telling, &telling.jobs[i]);
    for (size_t i = 0; i < telling.count; i++)
        event_list_free(&telling.jobs[i].events);
    free(telling.jobs);
    memory_store_destroy(&telling.tracker.store);
}
