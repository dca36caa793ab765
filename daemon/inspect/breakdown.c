#include "daemon/inspect/breakdown.h"

#include "common/base/json.h"
#include "common/base/map.h"
#include "common/base/text.h"
#include "common/model/cause.h"
#include "common/model/hostlist.h"
#include "common/model/job.h"
#include "daemon/store/events.h"

/* What one event adds, or many have. */
struct sums {
    int64_t completed;
    int64_t failed;
    int64_t cancelled;
    double failed_cpu_seconds;
    double failed_gpu_seconds;
    double idle_cpu_seconds;
    double idle_gpu_seconds;
};

enum period {
    PREVIOUS,
    CURRENT,
};

struct row {
    struct sums sums[2];
    char name[];
};

/* How much of a run's idle time was counted when it was warned of. */
struct counted_idle {
    int64_t quiet_since;
    int64_t quiet_seconds;
    int64_t gpu_unused_since;
    int64_t gpu_seconds;
};

struct gathering {
    const char *key;
    int64_t since;
    struct map rows;
    struct map idle_runs;
    int64_t ended[2];
    /* Of the event in hand. */
    enum period period;
    struct sums share;
};

static int64_t ended_of(const struct sums *sums)
{
    return sums->completed + sums->failed + sums->cancelled;
}

static bool add_cb(void *context, const char *name)
{
    struct gathering *gathering = context;
    const struct sums *share = &gathering->share;
    struct row *row = map_get(&gathering->rows, span_of(name), sizeof(*row) + strlen(name) + 1);
    struct sums *sums = &row->sums[gathering->period];

    memcpy(row->name, name, strlen(name));
    sums->completed += share->completed;
    sums->failed += share->failed;
    sums->cancelled += share->cancelled;
    sums->failed_cpu_seconds += share->failed_cpu_seconds;
    sums->failed_gpu_seconds += share->failed_gpu_seconds;
    sums->idle_cpu_seconds += share->idle_cpu_seconds;
    sums->idle_gpu_seconds += share->idle_gpu_seconds;
    return false;
}

static bool count_cb(void *count, const char *host)
{
    (void)host;
    ++*(int64_t *)count;
    return false;
}

/* The warning counts the stretch so far, and the end whatever came after that. */
static void add_idle(struct gathering *gathering, const struct event *event, double part)
{
    const struct job *run = &event->job;
    struct hash128 key = event_id_of_job(EVENT_IDLE, event->cluster, &event->snapshot, 0);
    struct counted_idle *counted = map_get(&gathering->idle_runs, MAP_KEY(key), sizeof(*counted));
    int64_t quiet = activity_quiet_seconds(run);
    int64_t gpu_unused = MAX(activity_gpu_unused_seconds(run), quiet);
    bool same_quiet = counted->quiet_since == run->quiet_since;
    bool same_gpu = same_quiet || counted->gpu_unused_since == run->gpu_unused_since;

    gathering->share.idle_cpu_seconds =
        part * (double)MAX(event->snapshot.cpus, 0) *
        (double)MAX(quiet - (same_quiet ? counted->quiet_seconds : 0), 0);
    gathering->share.idle_gpu_seconds =
        part * (double)MAX(event->snapshot.gpus, 0) *
        (double)MAX(gpu_unused - (same_gpu ? counted->gpu_seconds : 0), 0);
    *counted = (struct counted_idle){run->quiet_since, quiet, run->gpu_unused_since, gpu_unused};
}

/* `part` is how much of the job's hours one row gets. */
static void find_share(struct gathering *gathering, const struct event *event, double part)
{
    const struct snapshot *job = &event->snapshot;
    struct sums *share = &gathering->share;

    *share = (struct sums){.completed = event->kind == EVENT_COMPLETED,
                           .cancelled = event->kind == EVENT_CANCELLED};
    share->failed = event->kind != EVENT_IDLE && ended_of(share) == 0;
    if (share->failed) {
        share->failed_cpu_seconds =
            part * (double)MAX(job->sample.run_seconds, 0) * (double)MAX(job->cpus, 0);
        share->failed_gpu_seconds =
            part * (double)MAX(job->sample.run_seconds, 0) * (double)MAX(job->gpus, 0);
    }
    if (event->kind == EVENT_IDLE || event_kind_in(EVENT_IDLE, MAX(event->job.raised, 0)))
        add_idle(gathering, event, part);
}

static void event_cb(void *context, const struct stored_event *stored)
{
    struct gathering *gathering = context;
    const struct event *event = &stored->event;
    const struct snapshot *job = &event->snapshot;
    const char *nodes = job->failed_node ? job->failed_node : job->nodes;
    const char *name = text_equal(gathering->key, "account") ? job->account : job->partition;
    bool by_node = text_equal(gathering->key, "node");
    int64_t node_count = 0;

    gathering->period = event->observed_at >= gathering->since ? CURRENT : PREVIOUS;
    hostlist_each(by_node ? nodes : NULL, count_cb, &node_count);
    find_share(gathering, event, 1 / (double)MAX(node_count, 1));
    gathering->ended[gathering->period] += ended_of(&gathering->share);
    if (by_node)
        hostlist_each(nodes, add_cb, gathering);
    else if (!text_equal(gathering->key, "cause"))
        add_cb(gathering, name ? name : "(none)");
    else if (gathering->share.failed)
        add_cb(gathering, cause_of(event).name.text);
    else if (gathering->share.idle_cpu_seconds + gathering->share.idle_gpu_seconds > 0)
        add_cb(gathering, "idle");
}

/* To two decimals. */
static json_t *rounded(double number)
{
    return json_real((double)(int64_t)(number * 100 + (number < 0 ? -0.5 : 0.5)) / 100);
}

/* A cause's rate is of all the jobs that ended. */
static json_t *row_to_json(const struct gathering *gathering, const struct row *row)
{
    const struct sums *now = &row->sums[CURRENT];
    bool by_cause = text_equal(gathering->key, "cause");
    int64_t ended = by_cause ? gathering->ended[CURRENT] : ended_of(now);
    int64_t ended_before = by_cause ? gathering->ended[PREVIOUS] : ended_of(&row->sums[PREVIOUS]);
    double rate = 100 * (double)now->failed / (double)MAX(ended, 1);
    double rate_before = 100 * (double)row->sums[PREVIOUS].failed / (double)MAX(ended_before, 1);

    return json_pack("{so sI sI sI sI so sI so so so so so so}", gathering->key,
                     line_to_json(*row->name ? row->name : "(none)"), "jobs",
                     (json_int_t)ended_of(now), "completed", (json_int_t)now->completed, "failed",
                     (json_int_t)now->failed, "cancelled", (json_int_t)now->cancelled,
                     "failure_percent", ended ? rounded(rate) : json_null(), "previous_failed",
                     (json_int_t)row->sums[PREVIOUS].failed, "previous_failure_percent",
                     ended_before ? rounded(rate_before) : json_null(), "change_points",
                     ended && ended_before ? rounded(rate - rate_before) : json_null(),
                     "failed_cpu_hours", rounded(now->failed_cpu_seconds / HOUR),
                     "failed_gpu_hours", rounded(now->failed_gpu_seconds / HOUR), "idle_cpu_hours",
                     rounded(now->idle_cpu_seconds / HOUR), "idle_gpu_hours",
                     rounded(now->idle_gpu_seconds / HOUR));
}

static int compare_rows(const void *left, const void *right)
{
    const struct row *first = *(const struct row *const *)left;
    const struct row *second = *(const struct row *const *)right;

    if (first->sums[CURRENT].failed != second->sums[CURRENT].failed)
        return first->sums[CURRENT].failed > second->sums[CURRENT].failed ? -1 : 1;
    return strverscmp(first->name, second->name);
}

json_t *breakdown_gather(struct store *store, const char *key, int64_t since, int64_t before)
{
    struct gathering gathering = {key, .since = since};
    struct event_search search = {EVENTS_ENDS | EVENT_BIT(EVENT_IDLE),
                                  MAX(since - (before - since), 0), before, NULL};
    json_t *list = json_array();
    size_t count = 0;

    events_search(store, &search, event_cb, &gathering);

    const struct row **rows = xcalloc(map_count(&gathering.rows), sizeof(struct row *));

    MAP_EACH (struct row, row, &gathering.rows)
        rows[count++] = row;
    qsort(rows, count, sizeof(struct row *), compare_rows);
    for (size_t i = 0; i < count; i++)
        json_array_append_new(list, row_to_json(&gathering, rows[i]));
    free(rows);
    map_free(&gathering.rows);
    map_free(&gathering.idle_runs);
    return list;
}
