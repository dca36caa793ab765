/* Each event becomes a share, which is added to rows that are named for a day, an account, a
 * partition, a node or a cause. A report and a breakdown differ in the rows that they keep. */
#include "daemon/inspect/report.h"

#include <inttypes.h>

#include "common/base/calendar.h"
#include "common/base/json.h"
#include "common/base/map.h"
#include "common/base/text.h"
#include "common/model/cause.h"
#include "common/model/hostlist.h"
#include "common/model/job.h"
#include "daemon/store/events.h"

enum {
    TOP = 10,
    TOP_IN_MESSAGE = 3,
    DAYS_IN_MESSAGE = 8,
};

enum outcome {
    COMPLETED,
    FAILED,
    CANCELLED,
    OUTCOME_COUNT
};

static const char *const outcomes[] = {"completed", "failed", "cancelled"};

enum key {
    BY_ACCOUNT,
    BY_PARTITION,
    BY_NODE,
    BY_CAUSE,
    KEY_COUNT
};

static const char *const keys[] = {"account", "partition", "node", "cause"};

/* One event's share, or the sum of many shares. */
struct sums {
    int64_t jobs[OUTCOME_COUNT];
    double failed_cpu_seconds;
    double failed_gpu_seconds;
    double idle_cpu_seconds;
    double idle_gpu_seconds;
};

struct row {
    struct sums sums;
    char name[];
};

/* The sums of one set of jobs over one period. */
struct totals {
    struct sums all;
    struct map days;
    struct map rows[KEY_COUNT];
};

static int64_t jobs_ended(const struct sums *sums)
{
    return sums->jobs[COMPLETED] + sums->jobs[FAILED] + sums->jobs[CANCELLED];
}

/* `part` is the fraction of the job's hours that one row gets. */
static struct sums share_of(const struct event *event, double part)
{
    const struct snapshot *job = &event->snapshot;
    double seconds = part * (double)MAX(job->sample.run_seconds, 0);
    struct sums share = {0};

    if (event->kind == EVENT_COMPLETED) {
        share.jobs[COMPLETED] = 1;
    } else if (event->kind == EVENT_CANCELLED) {
        share.jobs[CANCELLED] = 1;
    } else if (event->kind != EVENT_IDLE) {
        share.jobs[FAILED] = 1;
        share.failed_cpu_seconds = seconds * (double)MAX(job->cpus, 0);
        share.failed_gpu_seconds = seconds * (double)MAX(job->gpus, 0);
    }
    return share;
}

static void add_share(struct sums *sums, const struct sums *share)
{
    for (size_t i = 0; i < OUTCOME_COUNT; i++)
        sums->jobs[i] += share->jobs[i];
    sums->failed_cpu_seconds += share->failed_cpu_seconds;
    sums->failed_gpu_seconds += share->failed_gpu_seconds;
    sums->idle_cpu_seconds += share->idle_cpu_seconds;
    sums->idle_gpu_seconds += share->idle_gpu_seconds;
}

/* Adds the row if it is missing. */
static struct sums *sums_named(struct map *rows, const char *name)
{
    size_t length = strlen(name);
    struct row *row = map_get(rows, (struct span){name, name + length}, sizeof(*row) + length + 1);

    memcpy(row->name, name, length);
    return &row->sums;
}

/* A job counts on the node that failed, if one did, and otherwise on all of its nodes. */
static const char *nodes_of(const struct snapshot *job)
{
    return job->failed_node ? job->failed_node : job->nodes;
}

struct node_share {
    struct map *rows;
    const struct sums *share;
};

static bool add_to_node_cb(void *context, const char *host)
{
    const struct node_share *node = context;

    add_share(sums_named(node->rows, host), node->share);
    return false;
}

/* Adds the share to the event's row for `key`, or to the row of each of its nodes. */
static void add_by_key(struct totals *totals, enum key key, const struct event *event,
                       const struct sums *share)
{
    const struct snapshot *job = &event->snapshot;
    struct map *rows = &totals->rows[key];

    if (key == BY_NODE) {
        hostlist_each(nodes_of(job), add_to_node_cb, &(struct node_share){rows, share});
    } else if (key != BY_CAUSE) {
        const char *name = key == BY_ACCOUNT ? job->account : job->partition;

        add_share(sums_named(rows, name ? name : "(none)"), share);
    } else if (share->jobs[FAILED]) {
        add_share(sums_named(rows, cause_of(event).name.text), share);
    } else if (share->idle_cpu_seconds + share->idle_gpu_seconds > 0) {
        add_share(sums_named(rows, "idle"), share);
    }
}

static int most_failures_first(const void *left, const void *right)
{
    const struct row *first = left;
    const struct row *second = right;

    if (first->sums.jobs[FAILED] != second->sums.jobs[FAILED])
        return first->sums.jobs[FAILED] > second->sums.jobs[FAILED] ? -1 : 1;
    return strverscmp(first->name, second->name);
}

static void totals_free(struct totals *totals)
{
    map_free(&totals->days);
    for (size_t i = 0; i < KEY_COUNT; i++)
        map_free(&totals->rows[i]);
}

static void set_outcomes(json_t *object, const struct sums *sums)
{
    for (size_t i = 0; i < OUTCOME_COUNT; i++)
        json_object_set_new(object, outcomes[i], json_integer(sums->jobs[i]));
}

/* The reports of several scopes, while the events are read. */
struct reports {
    const struct report_scopes *scopes;
    struct totals *totals; /* one for each scope */
    /* The last event's day, in civil seconds and as a date, so that a date is formatted once. */
    int64_t day;
    struct label date;
};

static void report_event_cb(void *context, const struct stored_event *stored)
{
    struct reports *reports = context;
    const struct report_scopes *scopes = reports->scopes;
    const struct event *event = &stored->event;
    int64_t day = civil_from_unix(event->observed_at) / DAY * DAY;
    struct sums share = share_of(event, 1);

    if (day != reports->day) {
        reports->day = day;
        reports->date = civil_date_label(day);
    }
    for (size_t i = 0; i < scopes->count; i++) {
        struct totals *totals = &reports->totals[i];

        if (scopes->covers && !scopes->covers(scopes->context, i, event))
            continue;
        add_share(&totals->all, &share);
        add_share(sums_named(&totals->days, reports->date.text), &share);
        if (!share.jobs[FAILED])
            continue;
        add_by_key(totals, BY_CAUSE, event, &share);
        add_by_key(totals, BY_NODE, event, &share);
        if (event->snapshot.partition)
            add_by_key(totals, BY_PARTITION, event, &share);
    }
}

static json_t *top_to_json(struct map *rows)
{
    json_t *top = json_array();

    map_sort(rows, most_failures_first);
    MAP_EACH (struct row, row, rows)
        if (json_array_size(top) < TOP)
            json_array_append_new(top, json_pack("{so sI}", "name", line_to_json(row->name),
                                                 "failed", (json_int_t)row->sums.jobs[FAILED]));
    return top;
}

static json_t *report_to_json(struct totals *totals, int64_t since, int64_t before)
{
    json_t *report =
        json_pack("{so so}", "since", time_to_json(since), "until", time_to_json(before));
    json_t *days = json_array();

    MAP_EACH (struct row, row, &totals->days) {
        json_t *day = json_pack("{ss}", "date", row->name);

        set_outcomes(day, &row->sums);
        json_array_append_new(days, day);
    }
    set_outcomes(report, &totals->all);
    json_object_set_new(report, "failed_cpu_hours",
                        json_real(totals->all.failed_cpu_seconds / HOUR));
    json_object_set_new(report, "failed_gpu_hours",
                        json_real(totals->all.failed_gpu_seconds / HOUR));
    json_object_set_new(report, "days", days);
    json_object_set_new(report, "causes", top_to_json(&totals->rows[BY_CAUSE]));
    json_object_set_new(report, "partitions", top_to_json(&totals->rows[BY_PARTITION]));
    json_object_set_new(report, "nodes", top_to_json(&totals->rows[BY_NODE]));
    return report;
}

json_t *report_gather_each(struct store *store, int64_t since, int64_t before,
                           const struct report_scopes *scopes)
{
    struct reports reports = {scopes, xcalloc(scopes->count, sizeof(struct totals)),
                              .day = UNKNOWN};
    json_t *list = json_array();

    events_search(store, &(struct event_search){EVENTS_ENDS, since, before, NULL}, report_event_cb,
                  &reports);
    for (size_t i = 0; i < scopes->count; i++) {
        json_array_append_new(list, report_to_json(&reports.totals[i], since, before));
        totals_free(&reports.totals[i]);
    }
    free(reports.totals);
    return list;
}

json_t *report_gather(struct store *store, int64_t since, int64_t before)
{
    json_t *reports = report_gather_each(store, since, before, &(struct report_scopes){.count = 1});
    json_t *report = json_incref(json_array_get(reports, 0));

    json_decref(reports);
    return report;
}

/* A breakdown, while the events are read. */
struct breakdown {
    enum key key;
    int64_t since; /* where the previous period ends and the current one starts */
    struct totals previous;
    struct totals current;
    struct map idle_runs; /* a struct counted_idle for each run that was idle */
};

/* How much of a run's idle time was counted with its `idle` event. */
struct counted_idle {
    int64_t quiet_since;
    int64_t quiet_seconds;
    int64_t gpu_unused_since;
    int64_t gpu_seconds;
};

/* A run's `idle` event counts its idle time so far, and its end counts the idle time after that. */
static void add_idle_time(struct sums *share, struct map *idle_runs, const struct event *event,
                          double part)
{
    const struct job *run = &event->job;
    struct hash128 id = event_id_of_job(EVENT_IDLE, event->cluster, &event->snapshot, 0);
    struct counted_idle *counted = map_get(idle_runs, MAP_KEY(id), sizeof(*counted));
    int64_t quiet = activity_quiet_seconds(run);
    int64_t gpu_unused = MAX(activity_gpu_unused_seconds(run), quiet);
    bool same_quiet = counted->quiet_since == run->quiet_since;
    bool same_gpu = same_quiet || counted->gpu_unused_since == run->gpu_unused_since;
    int64_t new_quiet = same_quiet ? quiet - counted->quiet_seconds : quiet;
    int64_t new_gpu_unused = same_gpu ? gpu_unused - counted->gpu_seconds : gpu_unused;

    share->idle_cpu_seconds =
        part * (double)MAX(event->snapshot.cpus, 0) * (double)MAX(new_quiet, 0);
    share->idle_gpu_seconds =
        part * (double)MAX(event->snapshot.gpus, 0) * (double)MAX(new_gpu_unused, 0);
    *counted = (struct counted_idle){run->quiet_since, quiet, run->gpu_unused_since, gpu_unused};
}

static bool count_cb(void *count, const char *host)
{
    (void)host;
    ++*(int64_t *)count;
    return false;
}

static void breakdown_event_cb(void *context, const struct stored_event *stored)
{
    struct breakdown *breakdown = context;
    const struct event *event = &stored->event;
    bool is_current = event->observed_at >= breakdown->since;
    struct totals *totals = is_current ? &breakdown->current : &breakdown->previous;
    int64_t node_count = 0;

    if (breakdown->key == BY_NODE)
        hostlist_each(nodes_of(&event->snapshot), count_cb, &node_count);

    double part = 1 / (double)MAX(node_count, 1);
    struct sums share = share_of(event, part);

    if (event->kind == EVENT_IDLE || event_kind_in(EVENT_IDLE, MAX(event->job.raised, 0)))
        add_idle_time(&share, &breakdown->idle_runs, event, part);
    add_share(&totals->all, &share);
    add_by_key(totals, breakdown->key, event, &share);
}

/* To two decimals. */
static json_t *rounded(double number)
{
    return json_real((double)(int64_t)(number * 100 + (number < 0 ? -0.5 : 0.5)) / 100);
}

static json_t *row_to_json(struct breakdown *breakdown, const struct row *row)
{
    enum key key = breakdown->key;
    const struct sums *now = &row->sums;
    const struct sums *before = sums_named(&breakdown->previous.rows[key], row->name);
    /* A cause's rate is among all the jobs that ended. */
    int64_t ended = jobs_ended(key == BY_CAUSE ? &breakdown->current.all : now);
    int64_t ended_before = jobs_ended(key == BY_CAUSE ? &breakdown->previous.all : before);
    double rate = 100 * (double)now->jobs[FAILED] / (double)MAX(ended, 1);
    double rate_before = 100 * (double)before->jobs[FAILED] / (double)MAX(ended_before, 1);
    json_t *object =
        json_pack("{so sI}", keys[key], line_to_json(*row->name ? row->name : "(none)"), "jobs",
                  (json_int_t)jobs_ended(now));

    set_outcomes(object, now);
    json_object_set_new(object, "failure_percent", ended ? rounded(rate) : json_null());
    json_object_set_new(object, "previous_failed", json_integer(before->jobs[FAILED]));
    json_object_set_new(object, "previous_failure_percent",
                        ended_before ? rounded(rate_before) : json_null());
    json_object_set_new(object, "change_points",
                        ended && ended_before ? rounded(rate - rate_before) : json_null());
    json_object_set_new(object, "failed_cpu_hours", rounded(now->failed_cpu_seconds / HOUR));
    json_object_set_new(object, "failed_gpu_hours", rounded(now->failed_gpu_seconds / HOUR));
    json_object_set_new(object, "idle_cpu_hours", rounded(now->idle_cpu_seconds / HOUR));
    json_object_set_new(object, "idle_gpu_hours", rounded(now->idle_gpu_seconds / HOUR));
    return object;
}

/* KEY_COUNT if there is none. */
static enum key key_named(const char *name)
{
    enum key key = 0;

    while (key < KEY_COUNT && strcmp(keys[key], name) != 0)
        key++;
    return key;
}

bool report_key_is_valid(const char *key)
{
    return key_named(key) != KEY_COUNT;
}

json_t *report_breakdown(struct store *store, const char *key, int64_t since, int64_t before)
{
    struct breakdown breakdown = {.key = key_named(key), .since = since};
    struct map *rows = &breakdown.current.rows[breakdown.key];
    struct event_search search = {EVENTS_ENDS | EVENT_BIT(EVENT_IDLE),
                                  MAX(since - (before - since), 0), before, NULL};
    json_t *list = json_array();

    events_search(store, &search, breakdown_event_cb, &breakdown);
    /* A name that occurs only in the previous period has a row too. */
    MAP_EACH (struct row, row, &breakdown.previous.rows[breakdown.key])
        sums_named(rows, row->name);
    map_sort(rows, most_failures_first);
    MAP_EACH (struct row, row, rows)
        json_array_append_new(list, row_to_json(&breakdown, row));
    totals_free(&breakdown.previous);
    totals_free(&breakdown.current);
    map_free(&breakdown.idle_runs);
    return list;
}

/* Returns how many jobs ended. */
static int64_t add_outcomes(struct buffer *out, const json_t *counts)
{
    int64_t ended = 0;

    for (size_t i = 0; i < ARRAY_SIZE(outcomes); i++) {
        int64_t jobs = number_member(counts, outcomes[i]);

        buffer_printf(out, "%s%" PRId64 " %s", i ? ", " : "", jobs, outcomes[i]);
        ended += jobs;
    }
    return ended;
}

char *report_headline(const json_t *report)
{
    struct buffer counts = {0};
    int64_t ended = add_outcomes(&counts, report);
    char *headline;

    if (ended == 0)
        headline = xstrdup("no jobs ended");
    else
        headline = xasprintf("%" PRId64 " job%s ended: %s", ended, text_plural(ended),
                             buffer_text(&counts));
    buffer_free(&counts);
    return headline;
}

static struct label hours_label(const json_t *report, const char *name)
{
    double hours = json_number_value(json_object_get(report, name));

    if (hours == 0 || hours >= 100)
        return label_printf("%.0f", hours);
    return label_printf("%.*f", hours >= 1 ? 1 : 2, hours);
}

char *report_cost(const json_t *report)
{
    return xasprintf("%s CPU-hours and %s GPU-hours went on failed jobs.",
                     hours_label(report, "failed_cpu_hours").text,
                     hours_label(report, "failed_gpu_hours").text);
}

static void add_top(struct buffer *out, const char *heading, const json_t *top)
{
    for (size_t i = 0; i < MIN(json_array_size(top), TOP_IN_MESSAGE); i++) {
        const json_t *item = json_array_get(top, i);

        buffer_printf(out, "%s%" PRId64 " x %.80s", i ? ", " : heading,
                      number_member(item, "failed"), text_member(item, "name"));
    }
}

char *report_hints(const json_t *report)
{
    const json_t *days = json_object_get(report, "days");
    char *cost = report_cost(report);
    struct buffer out = {0};

    if (number_member(report, "failed") > 0)
        buffer_add(&out, cost);
    add_top(&out, "\nTop causes: ", json_object_get(report, "causes"));
    add_top(&out, "\nTop partitions: ", json_object_get(report, "partitions"));
    add_top(&out, "\nTop nodes: ", json_object_get(report, "nodes"));
    for (size_t i = 0; json_array_size(days) > 2 && i < MIN(json_array_size(days), DAYS_IN_MESSAGE);
         i++) {
        buffer_printf(&out, "\n%s: ", text_member(json_array_get(days, i), "date"));
        add_outcomes(&out, json_array_get(days, i));
    }
    free(cost);
    return buffer_take(&out);
}
