#include "daemon/report/document.h"

#include "common/base/calendar.h"
#include "common/base/json.h"
#include "daemon/report/coverage.h"

enum {
    TOP = 10,
    LONGEST_LISTED_GAP = 366 * DAY, /* before the first day with data, and after the last */
};

#define LARGEST_ROUNDED 1e15 /* a larger double has no hundredths */

static const struct sums nothing;

double report_rounded(double number)
{
    if (number > LARGEST_ROUNDED)
        return number;
    return (double)(int64_t)(number * 100 + (number < 0 ? -0.5 : 0.5)) / 100;
}

static json_t *rounded(double number)
{
    return json_real(report_rounded(number));
}

/* Takes the reference to `value`. */
static void set_if(bool is_known, json_t *object, const char *name, json_t *value)
{
    json_object_set(object, name, is_known ? value : json_null());
    json_decref(value);
}

static void set_sums(json_t *object, const struct sums *sums, enum coverage coverage,
                     json_t *(*hours_to_json)(double))
{
    bool is_known = coverage != COVERAGE_NONE;

    for (size_t i = 0; i < OUTCOME_COUNT; i++)
        set_if(is_known, object, outcome_names[i], json_integer(sums->jobs[i]));
    set_if(is_known, object, "planned", json_integer(sums->planned));
    for (size_t i = 0; i < HELD_COUNT; i++) {
        set_if(is_known, object, label_printf("%s_cpu_hours", held_names[i]).text,
               hours_to_json(sums->cpu_seconds[i] / HOUR));
        set_if(is_known, object, label_printf("%s_gpu_hours", held_names[i]).text,
               hours_to_json(sums->gpu_seconds[i] / HOUR));
    }
    json_set_text(object, "coverage", coverage_names[coverage]);
}

static json_t *date_to_json(int64_t moment)
{
    return json_string(civil_date_label(civil_from_unix(moment)).text);
}

/* From the period's first moment with data to its last. It may be empty. */
static struct stretch extent_of_data(const struct report *report, const struct report_sums *period)
{
    struct stretch extent = coverage_extent(report, period->stretch);

    MAP_EACH (struct report_day, day, &period->days) {
        struct stretch part = stretch_overlap(day->stretch, period->stretch);

        extent = (struct stretch){MIN(extent.since, part.since), MAX(extent.before, part.before)};
    }
    return extent;
}

static json_t *days_to_json(const struct report *report, const struct report_sums *period,
                            struct stretch extent)
{
    json_t *days = json_array();

    if (stretch_seconds(extent) == 0)
        extent = (struct stretch){period->stretch.before, period->stretch.before};

    struct stretch listed =
        stretch_overlap(period->stretch, (struct stretch){extent.since - LONGEST_LISTED_GAP,
                                                          extent.before + LONGEST_LISTED_GAP});

    for (int64_t moment = listed.since; moment < listed.before;) {
        struct stretch whole_day = period_day_of(moment);
        const struct report_day *day = map_find(&period->days, MAP_KEY(whole_day.since));
        enum coverage coverage = coverage_in((struct coverage_of){.report = report},
                                             stretch_overlap(whole_day, period->stretch), day);
        json_t *object = json_pack("{so}", "date", date_to_json(moment));

        set_sums(object, day ? &day->sums : &nothing, coverage, rounded);
        json_array_append_new(days, object);
        moment = whole_day.before;
    }
    return days;
}

static json_t *gaps_to_json(const struct report *report, struct stretch stretch)
{
    json_t *list = json_array();

    MAP_EACH (struct report_cluster, cluster, &report->clusters) {
        struct stretches gaps = coverage_gaps(cluster, stretch);

        for (size_t i = 0; i < gaps.count; i++)
            json_array_append_new(list,
                                  json_pack("{so so so}", "cluster", line_to_json(cluster->name),
                                            "since", time_to_json(gaps.items[i].since), "until",
                                            time_to_json(gaps.items[i].before)));
        stretches_free(&gaps);
    }
    return list;
}

static int most_failures_first(const void *left, const void *right)
{
    const struct report_row *first = left;
    const struct report_row *second = right;

    if (first->sums.jobs[OUTCOME_FAILED] != second->sums.jobs[OUTCOME_FAILED])
        return first->sums.jobs[OUTCOME_FAILED] > second->sums.jobs[OUTCOME_FAILED] ? -1 : 1;
    return strverscmp(first->name, second->name);
}

/* `rows` are sorted. */
static json_t *top_to_json(const struct map *rows)
{
    json_t *top = json_array();

    MAP_EACH (struct report_row, row, rows) {
        json_int_t failed = row->sums.jobs[OUTCOME_FAILED];

        if (failed > 0 && json_array_size(top) < TOP && strcmp(row->name, REPORT_NO_NAME) != 0)
            json_array_append_new(
                top, json_pack("{so sI}", "name", line_to_json(row->name), "failed", failed));
    }
    return top;
}

/* What one period says of one name. */
struct reading {
    const struct sums *sums;
    enum coverage coverage;
    bool has_rate;
    double failure_percent;
};

static struct reading read_row(const struct report *report, const struct report_sums *period,
                               enum report_key key, const char *name)
{
    const struct report_row *row = map_find(&period->rows[key], span_of(name));
    struct coverage_of of = {report, key == BY_CLUSTER ? name : NULL, key == BY_NODE};
    bool has_ends = map_count(&period->days) > 0;
    struct reading reading = {.sums = row ? &row->sums : &nothing};

    if (key == BY_CLUSTER)
        has_ends = row != NULL;
    else if (key == BY_NODE)
        has_ends = map_count(&period->rows[key]) > 0;

    /* A cause's rate is among all the jobs that ended. */
    int64_t ended = sums_jobs(key == BY_CAUSE ? &period->all : reading.sums);

    reading.coverage = coverage_in(of, period->stretch, has_ends);
    reading.has_rate = ended > 0;
    reading.failure_percent =
        100 * (double)reading.sums->jobs[OUTCOME_FAILED] / (double)MAX(ended, 1);
    return reading;
}

static json_t *row_to_json(const struct report *report, const struct report_sums *period,
                           enum report_key key, const char *name)
{
    struct reading now = read_row(report, period, key, name);
    json_t *object = json_pack("{so}", report_keys[key], line_to_json(name));

    set_if(now.coverage != COVERAGE_NONE, object, "jobs", json_integer(sums_jobs(now.sums)));
    set_sums(object, now.sums, now.coverage, json_real);
    set_if(now.has_rate, object, "failure_percent", rounded(now.failure_percent));
    if (period == &report->previous)
        return object;

    struct reading before = read_row(report, &report->previous, key, name);

    set_if(before.coverage != COVERAGE_NONE, object, "previous_failed",
           json_integer(before.sums->jobs[OUTCOME_FAILED]));
    set_if(before.has_rate, object, "previous_failure_percent", rounded(before.failure_percent));
    set_if(now.has_rate && before.has_rate, object, "change_points",
           rounded(now.failure_percent - before.failure_percent));
    json_set_text(object, "previous_coverage", coverage_names[before.coverage]);
    return object;
}

static void add_absent_row(json_t *list, const struct report *report, enum report_key key,
                           const char *name)
{
    if (!map_find(&report->current.rows[key], span_of(name)))
        json_array_append_new(list, row_to_json(report, &report->current, key, name));
}

static json_t *rows_to_json(const struct report *report, const struct report_sums *period,
                            enum report_key key)
{
    json_t *list = json_array();

    MAP_EACH (struct report_row, row, &period->rows[key])
        json_array_append_new(list, row_to_json(report, period, key, row->name));
    if (period == &report->previous)
        return list;
    /* A name that occurs only in the period before has a row too, and so has an idle cluster. */
    MAP_EACH (struct report_row, row, &report->previous.rows[key])
        add_absent_row(list, report, key, row->name);
    MAP_EACH (struct report_cluster, cluster, &report->clusters)
        if (key == BY_CLUSTER && !map_find(&report->previous.rows[key], span_of(cluster->name)))
            add_absent_row(list, report, key, cluster->name);
    return list;
}

static json_t *period_to_json(const struct report *report, struct report_sums *period)
{
    struct stretch stretch = period->stretch;
    struct stretch extent = extent_of_data(report, period);
    bool has_data = stretch_seconds(extent) > 0;
    enum coverage of_nodes = coverage_in((struct coverage_of){report, NULL, true}, stretch,
                                         map_count(&period->rows[BY_NODE]) > 0);
    json_t *object = json_pack("{so so}", "since", time_to_json(stretch.since), "until",
                               time_to_json(stretch.before));
    json_t *by = json_object();

    for (enum report_key key = 0; key < REPORT_KEY_COUNT; key++) {
        map_sort(&period->rows[key], most_failures_first);
        json_object_set_new(by, report_keys[key], rows_to_json(report, period, key));
    }
    set_sums(object, &period->all,
             coverage_in((struct coverage_of){.report = report}, stretch, has_data), json_real);
    json_set_text(object, "nodes_coverage", coverage_names[of_nodes]);
    set_if(has_data, object, "first_day", date_to_json(extent.since));
    set_if(has_data, object, "last_day", date_to_json(MAX(extent.before - 1, 0)));
    json_object_set_new(object, "gaps", gaps_to_json(report, stretch));
    json_object_set_new(object, "days", days_to_json(report, period, extent));
    json_object_set_new(object, "causes", top_to_json(&period->rows[BY_CAUSE]));
    json_object_set_new(object, "partitions", top_to_json(&period->rows[BY_PARTITION]));
    json_object_set_new(object, "nodes", top_to_json(&period->rows[BY_NODE]));
    json_object_set_new(object, "by", by);
    return object;
}

json_t *report_to_json(struct report *report)
{
    json_t *document = period_to_json(report, &report->current);
    json_t *previous = period_to_json(report, &report->previous);

    json_object_set_new(document, "account", line_to_json(report->account));
    set_if(text_member(previous, "last_day") != NULL, document, "previous", previous);
    return document;
}
