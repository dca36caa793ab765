#include "cli/from_slurm/estimate.h"

#include "common/base/hash.h"
#include "common/base/map.h"
#include "common/model/array.h"
#include "common/model/launcher.h"
#include "daemon/route/route.h"
#include "daemon/settings/default_routes.h"

enum {
    /* Past these two, the oldest are dealt with early, which may add a few messages. */
    MAX_NOTICES = 1 << 20,
    MAX_OPEN_ARRAYS = 20000,

    IS_RANGE = 1 << AUDIENCE_COUNT,
    IS_WORKFLOW = IS_RANGE << 1,
    SUMMARY_WAIT_SECONDS = HOUR - 30,
    NODES_WAIT_SECONDS = 4,
    FAILURES_OF_DOOM = 5,
    DOOM_NOTICE_SECONDS = 10, /* until a collector has seen the failures */
};

/* All that is kept of an end until its turn. */
struct notice {
    uint32_t at;
    uint32_t owner;
    uint32_t array;       /* its id, a hash of its workflow's run, or 0 */
    uint16_t run_seconds; /* a longer run counts as the longest that fits, which is long work too */
    uint8_t kind;
    uint8_t flags; /* a bit for each audience that it is routed to, IS_RANGE and IS_WORKFLOW */
};

/* One owner's burst of failures, warnings or successes, at one audience. */
struct window {
    int64_t ends_at;
    int64_t last_at;
    int64_t count;
    bool has_digest;
};

/* What one audience has had of an array. */
struct array_news {
    int64_t summary_at; /* when the tasks that wait are due; 0 if none waits */
    bool has_heard;
    bool has_had_failure;
};

/* Or a workflow's run, which is folded in nearly the same way. */
struct open_array {
    bool is_workflow;
    int64_t first_start;
    int64_t last_end;
    int64_t completed;
    int64_t failed;
    int64_t cancelled;
    int64_t doomed_at; /* when enough had failed, and none completed; or 0 */
    int64_t waiting_at_doom;
    struct array_news news[AUDIENCE_COUNT];
};

struct estimate {
    struct settings *settings; /* has a destination for each audience, in their order */
    struct notice *notices;
    size_t count;
    struct map windows;
    struct map arrays;
    int64_t nodes_message_at;
    int64_t messages[AUDIENCE_COUNT];
};

struct estimate *estimate_create(void)
{
    static const struct type_rules types[AUDIENCE_COUNT] = {
        [AUDIENCE_CHANNEL] = {.name = "channel", .grouping = GROUPING_CHANNEL},
        [AUDIENCE_OWNERS] = {.name = "owners", .grouping = GROUPING_PER_OWNER},
    };
    struct estimate *estimate = xcalloc(1, sizeof(*estimate));

    estimate->settings = settings_create();
    for (size_t i = 0; i < AUDIENCE_COUNT; i++) {
        struct destination_settings *destination =
            settings_add_section(estimate->settings, SECTION_DESTINATION, types[i].name);

        destination->type = &types[i];
    }
    default_routes_add(estimate->settings);
    return estimate;
}

void estimate_destroy(struct estimate *estimate)
{
    settings_destroy(estimate->settings);
    free(estimate->notices);
    map_free(&estimate->windows);
    map_free(&estimate->arrays);
    free(estimate);
}

static unsigned audiences_of(const struct estimate *estimate, const struct event *event)
{
    struct router router = {estimate->settings, .now = event->observed_at};
    struct routing routing = route_event(&router, event);
    unsigned audiences = 0;

    for (size_t i = 0; i < routing.count; i++)
        audiences |= 1U << (routing.targets[i].destination - estimate->settings->destinations);
    routing_free(&routing);
    return audiences;
}

/* Nobody cancelled it, so it is taken for a job whose dependency failed. The failure's own message
 * names those. */
static bool is_dependant(const struct event *event)
{
    return event->kind == EVENT_CANCELLED && !event->snapshot.cancelled_by &&
           !snapshot_has_run(&event->snapshot);
}

void estimate_add(struct estimate *estimate, const struct event *event, int64_t uid)
{
    const struct snapshot *job = &event->snapshot;
    struct notice notice = {
        .at = (uint32_t)event->observed_at,
        .owner = (uint32_t)uid,
        .array = job->array_job_id ? (uint32_t)span_number(span_of(job->array_job_id)) : 0,
        .run_seconds = (uint16_t)MIN(MAX(job->sample.run_seconds, 0), UINT16_MAX),
        .kind = (uint8_t)event->kind,
    };
    struct span run = launch_of(job).run;

    if (!is_dependant(event))
        notice.flags = (uint8_t)audiences_of(estimate, event);
    if (snapshot_is_task_range(job))
        notice.flags |= IS_RANGE;
    if (run.start && !notice.array) {
        notice.array = (uint32_t)hash_bytes(run.start, span_length(run));
        notice.flags |= IS_WORKFLOW;
    }
    if (!notice.flags && !notice.array)
        return;
    if (estimate->count == MAX_NOTICES)
        estimate_settle(estimate);
    estimate->notices = array_grow(estimate->notices, estimate->count, sizeof(notice));
    estimate->notices[estimate->count++] = notice;
}

/* As count_in_window in deliver/placing.c: a burst goes singly, and the rest of a window as one. */
static void tell_owner(struct estimate *estimate, const struct notice *notice,
                       enum audience audience)
{
    const struct route_settings *route = &estimate->settings->routes[0];
    const uint32_t key[] = {notice->owner, audience, event_kinds[notice->kind].group};
    struct window *window = map_get(&estimate->windows, MAP_KEY(key), sizeof(*window));
    int64_t seconds = route->group_window_ms / SECOND_MS;

    if (notice->at >= window->ends_at) {
        bool is_storming = window->count > route->burst && notice->at - window->last_at < seconds;

        *window = (struct window){notice->at + seconds, .count = is_storming ? route->burst : 0};
    }
    window->count++;
    window->last_at = notice->at;
    estimate->messages[audience] += !window->has_digest;
    window->has_digest = window->count > route->burst;
}

/* A channel hears in one message of all the jobs that a node's failure has killed. */
static bool is_told_with_node(const struct notice *notice, enum audience audience)
{
    return notice->kind == EVENT_NODE_FAIL && audience == AUDIENCE_CHANNEL;
}

static void tell(struct estimate *estimate, const struct notice *notice, enum audience audience)
{
    if (!is_told_with_node(notice, audience)) {
        tell_owner(estimate, notice, audience);
    } else if (notice->at > estimate->nodes_message_at) {
        estimate->nodes_message_at = (int64_t)notice->at + NODES_WAIT_SECONDS;
        estimate->messages[audience]++;
    }
}

/* The success of a long array is news by itself. */
static unsigned audiences_of_summary(const struct estimate *estimate,
                                     const struct open_array *array)
{
    struct array_outcome tasks = {
        .completed = array->completed, .failed = array->failed, .cancelled = array->cancelled};
    struct event summary = event_of_subject(EVENT_ARRAY_FINISHED, "", "", "");

    summary.observed_at = array->last_end;
    summary.tasks = &tasks;
    summary.snapshot.user = "owner";
    summary.snapshot.job_id = summary.snapshot.array_job_id = "1";
    summary.snapshot.sample.run_seconds = array->last_end - array->first_start;
    return audiences_of(estimate, &summary);
}

static void close_array(struct estimate *estimate, struct open_array *array)
{
    unsigned routed = array->is_workflow ? 0 : audiences_of_summary(estimate, array);
    bool has_several =
        !array->is_workflow && array->completed + array->failed + array->cancelled > 1;

    for (size_t i = 0; i < AUDIENCE_COUNT; i++)
        estimate->messages[i] += array->news[i].summary_at > 0 || (routed & (1U << i)) ||
                                 (array->news[i].has_heard && has_several);
    map_remove(&estimate->arrays, array);
}

static int64_t start_of(const struct notice *task)
{
    return (int64_t)task->at - task->run_seconds;
}

/* A workflow that has had no job for an hour begins a new run. */
static struct open_array *array_of(struct estimate *estimate, const struct notice *task)
{
    const uint32_t key[] = {task->array, task->owner};
    struct open_array *array = map_find(&estimate->arrays, MAP_KEY(key));

    if (array && array->is_workflow && start_of(task) > array->last_end + HOUR)
        close_array(estimate, array);
    else if (!array && map_count(&estimate->arrays) >= MAX_OPEN_ARRAYS)
        close_array(estimate, map_first(&estimate->arrays));
    array = map_get(&estimate->arrays, MAP_KEY(key), sizeof(*array));
    array->is_workflow = task->flags & IS_WORKFLOW;
    return array;
}

static bool is_failure(const struct notice *task)
{
    return task->kind != EVENT_COMPLETED && task->kind != EVENT_CANCELLED;
}

static bool was_warned(const struct open_array *array)
{
    return array->waiting_at_doom > FAILURES_OF_DOOM;
}

/* Whether more tasks were waiting than had failed shows only later, when they start or are
 * cancelled. The warning is counted then. */
static void note_doom(struct estimate *estimate, struct open_array *array,
                      const struct notice *task)
{
    if (!array->doomed_at && array->failed >= FAILURES_OF_DOOM && array->completed == 0)
        array->doomed_at = task->at;
    if (!array->doomed_at || was_warned(array) ||
        start_of(task) < array->doomed_at + DOOM_NOTICE_SECONDS)
        return;
    array->waiting_at_doom += (task->flags & IS_RANGE) ? FAILURES_OF_DOOM + 1 : 1;
    for (size_t i = 0; was_warned(array) && i < AUDIENCE_COUNT; i++) {
        estimate->messages[i] += array->news[i].summary_at > 0;
        array->news[i].summary_at = 0;
    }
}

static void count_task(struct open_array *array, const struct notice *task)
{
    if (!array->first_start || start_of(task) < array->first_start)
        array->first_start = start_of(task);
    array->last_end = task->at;
    array->completed += task->kind == EVENT_COMPLETED;
    array->cancelled += task->kind == EVENT_CANCELLED;
    array->failed += is_failure(task);
}

/* The first failure goes by itself, and later tasks wait for a summary. */
static void tell_task(struct estimate *estimate, struct open_array *array,
                      const struct notice *task, enum audience audience)
{
    struct array_news *news = &array->news[audience];
    bool is_foretold = was_warned(array) && array->completed + array->cancelled == 0;
    int64_t due_at = (int64_t)task->at + (is_foretold ? DAY : SUMMARY_WAIT_SECONDS);

    if (is_told_with_node(task, audience) || (is_failure(task) && !news->has_had_failure))
        tell(estimate, task, audience);
    else if (!news->summary_at || due_at < news->summary_at)
        news->summary_at = due_at;
    news->has_heard = true;
    news->has_had_failure |= is_failure(task);
}

static void take_task(struct estimate *estimate, const struct notice *task)
{
    struct open_array *array = array_of(estimate, task);

    for (size_t i = 0; i < AUDIENCE_COUNT; i++) {
        if (array->news[i].summary_at && array->news[i].summary_at < task->at) {
            array->news[i].summary_at = 0;
            estimate->messages[i]++;
        }
    }
    count_task(array, task);
    if (!array->is_workflow)
        note_doom(estimate, array, task);
    for (enum audience audience = 0; audience < AUDIENCE_COUNT; audience++)
        if (task->flags & (1U << audience))
            tell_task(estimate, array, task, audience);
}

static void take_notice(struct estimate *estimate, const struct notice *notice)
{
    if (notice->array) {
        take_task(estimate, notice);
        return;
    }
    for (enum audience audience = 0; audience < AUDIENCE_COUNT; audience++)
        if (notice->flags & (1U << audience))
            tell(estimate, notice, audience);
}

static int earliest_first(const void *left, const void *right)
{
    const struct notice *first = left;
    const struct notice *second = right;

    return (first->at > second->at) - (first->at < second->at);
}

void estimate_settle(struct estimate *estimate)
{
    if (estimate->count > 0)
        qsort(estimate->notices, estimate->count, sizeof(struct notice), earliest_first);
    for (size_t i = 0; i < estimate->count; i++)
        take_notice(estimate, &estimate->notices[i]);
    free(estimate->notices);
    estimate->notices = NULL;
    estimate->count = 0;
}

void estimate_finish(struct estimate *estimate, int64_t *messages)
{
    estimate_settle(estimate);
    MAP_EACH (struct open_array, array, &estimate->arrays)
        close_array(estimate, array);
    memcpy(messages, estimate->messages, sizeof(estimate->messages));
}
