#include "daemon/inspect/report.h"

#include <inttypes.h>

#include "common/base/calendar.h"
#include "common/base/json.h"
#include "common/base/map.h"
#include "common/base/text.h"
#include "common/model/cause.h"
#include "common/model/hostlist.h"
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

struct day {
    int64_t start; /* civil seconds */
    int64_t jobs[OUTCOME_COUNT];
};

/* One report in the making. */
struct totals {
    struct map days;
    struct map causes;
    struct map partitions;
    struct map nodes;
    double cpu_seconds;
    double gpu_seconds;
};

struct gathering {
    const struct report_scopes *scopes;
    struct totals *totals; /* one for each scope */
};

/* Frees the counts. */
static json_t *take_top(struct map *counts)
{
    json_t *top = json_array();

    counts_sort(counts);
    MAP_EACH (struct count, count, counts)
        if (json_array_size(top) < TOP)
            json_array_append_new(top, json_pack("{so sI}", "name", line_to_json(count->name),
                                                 "failed", (json_int_t)count->times));
    map_free(counts);
    return top;
}

static bool count_node(void *table, const char *host)
{
    counts_add(table, host);
    return false;
}

static void add_failure(struct totals *totals, const struct event *event)
{
    const struct snapshot *job = &event->snapshot;
    double seconds = (double)MAX(job->sample.run_seconds, 0);

    counts_add(&totals->causes, cause_of(event).name.text);
    if (job->partition)
        counts_add(&totals->partitions, job->partition);
    hostlist_each(job->failed_node ? job->failed_node : job->nodes, count_node, &totals->nodes);
    totals->cpu_seconds += seconds * (double)MAX(job->cpus, 0);
    totals->gpu_seconds += seconds * (double)MAX(job->gpus, 0);
}

static void end_cb(void *context, const struct stored_event *stored)
{
    const struct gathering *gathering = context;
    const struct report_scopes *scopes = gathering->scopes;
    const struct event *event = &stored->event;
    int64_t start = civil_from_unix(event->observed_at) / DAY * DAY;
    enum outcome outcome = event->kind == EVENT_COMPLETED   ? COMPLETED
                           : event->kind == EVENT_CANCELLED ? CANCELLED
                                                            : FAILED;

    for (size_t i = 0; i < scopes->count; i++) {
        if (scopes->covers && !scopes->covers(scopes->context, i, event))
            continue;

        struct day *day = map_get(&gathering->totals[i].days, MAP_KEY(start), sizeof(*day));

        day->start = start;
        day->jobs[outcome]++;
        if (outcome == FAILED)
            add_failure(&gathering->totals[i], event);
    }
}

/* Frees the totals. */
static json_t *take_report(struct totals *totals, int64_t since, int64_t before)
{
    json_t *report =
        json_pack("{so so si si si sf sf s[] so so so}", "since", time_to_json(since), "until",
                  time_to_json(before), "completed", 0, "failed", 0, "cancelled", 0,
                  "failed_cpu_hours", totals->cpu_seconds / HOUR, "failed_gpu_hours",
                  totals->gpu_seconds / HOUR, "days", "causes", take_top(&totals->causes),
                  "partitions", take_top(&totals->partitions), "nodes", take_top(&totals->nodes));

    MAP_EACH (struct day, day, &totals->days) {
        json_t *row = json_pack("{ss}", "date", civil_date_label(day->start).text);

        for (size_t i = 0; i < OUTCOME_COUNT; i++) {
            json_object_set_new(row, outcomes[i], json_integer(day->jobs[i]));
            json_object_set_new(report, outcomes[i],
                                json_integer(number_member(report, outcomes[i]) + day->jobs[i]));
        }
        json_array_append_new(json_object_get(report, "days"), row);
    }
    map_free(&totals->days);
    return report;
}

json_t *report_gather_each(struct store *store, int64_t since, int64_t before,
                           const struct report_scopes *scopes)
{
    struct gathering gathering = {scopes, xcalloc(scopes->count, sizeof(struct totals))};
    json_t *reports = json_array();

    events_search(store, &(struct event_search){EVENTS_ENDS, since, before, NULL}, end_cb,
                  &gathering);
    for (size_t i = 0; i < scopes->count; i++)
        json_array_append_new(reports, take_report(&gathering.totals[i], since, before));
    free(gathering.totals);
    return reports;
}

json_t *report_gather(struct store *store, int64_t since, int64_t before)
{
    json_t *reports = report_gather_each(store, since, before, &(struct report_scopes){.count = 1});
    json_t *report = json_incref(json_array_get(reports, 0));

    json_decref(reports);
    return report;
}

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
    char *headline = ended == 0 ? xstrdup("no jobs ended")
                                : xasprintf("%" PRId64 " job%s ended: %s", ended,
                                            text_plural(ended), buffer_text(&counts));

    buffer_free(&counts);
    return headline;
}

static struct label hours_label(const json_t *report, const char *name)
{
    double hours = json_number_value(json_object_get(report, name));

    return label_printf("%.*f", hours == 0 || hours >= 100 ? 0 : hours >= 1 ? 1 : 2, hours);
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
