#include "inspect/report.h"

#include <inttypes.h>

#include "common/calendar.h"
#include "common/json.h"
#include "common/map.h"
#include "common/text.h"
#include "model/cause.h"
#include "model/hostlist.h"
#include "store/events.h"

#define FAILED_KINDS (EVENTS_FAILURES & ~EVENT_BIT(EVENT_CANCELLED))

enum {
    TOP = 10,
    TOP_IN_MESSAGE = 3,
    DAYS_IN_MESSAGE = 8,
};

struct failures {
    struct map causes;
    struct map partitions;
    struct map nodes;
    double cpu_seconds;
    double gpu_seconds;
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

static void failure_cb(void *context, const struct stored_event *stored)
{
    struct failures *failures = context;
    const struct snapshot *job = &stored->event.snapshot;
    double seconds = (double)MAX(job->sample.run_seconds, 0);

    counts_add(&failures->causes, cause_of(stored->event.kind, job).name.text);
    if (job->partition)
        counts_add(&failures->partitions, job->partition);
    hostlist_each(job->failed_node ? job->failed_node : job->nodes, count_node, &failures->nodes);
    failures->cpu_seconds += seconds * (double)MAX(job->cpus, 0);
    failures->gpu_seconds += seconds * (double)MAX(job->gpus, 0);
}

static const char *const outcomes[] = {"completed", "failed", "cancelled"};

/* Adds the local day that holds `moment`, unless no job ended on it. Returns the day's end. */
static int64_t add_day(struct store *store, json_t *report, int64_t moment, int64_t before)
{
    int64_t civil = civil_from_unix(moment);
    int64_t midnight = civil_to_unix(civil - civil % DAY + DAY);
    int64_t end = MIN(MAX(midnight, moment + 1), before);
    json_t *day = json_pack("{ss}", "date", civil_date_label(civil).text);
    const int64_t kinds[] = {EVENT_BIT(EVENT_COMPLETED), FAILED_KINDS, EVENT_BIT(EVENT_CANCELLED)};
    int64_t ended = 0;

    for (size_t i = 0; i < ARRAY_SIZE(outcomes); i++) {
        const char *name = outcomes[i];
        int64_t jobs = events_count(store, &(struct event_search){kinds[i], moment, end, NULL});

        json_object_set_new(day, name, json_integer(jobs));
        json_object_set_new(report, name, json_integer(number_member(report, name) + jobs));
        ended += jobs;
    }
    if (ended > 0)
        json_array_append(json_object_get(report, "days"), day);
    json_decref(day);
    return end;
}

json_t *report_gather(struct store *store, int64_t since, int64_t before)
{
    struct failures failures = {0};

    events_search(store, &(struct event_search){FAILED_KINDS, since, before, NULL}, failure_cb,
                  &failures);

    json_t *report =
        json_pack("{so so si si si sf sf s[] so so so}", "since", time_to_json(since), "until",
                  time_to_json(before), "completed", 0, "failed", 0, "cancelled", 0,
                  "failed_cpu_hours", failures.cpu_seconds / HOUR, "failed_gpu_hours",
                  failures.gpu_seconds / HOUR, "days", "causes", take_top(&failures.causes),
                  "partitions", take_top(&failures.partitions), "nodes", take_top(&failures.nodes));

    for (int64_t moment = events_first_since(store, since); moment != UNKNOWN && moment < before;)
        moment = events_first_since(store, add_day(store, report, moment, before));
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
