#include "daemon/report/words.h"

#include <inttypes.h>

#include "common/base/calendar.h"
#include "common/base/json.h"
#include "common/base/text.h"
#include "daemon/report/share.h"

enum {
    TOP_IN_MESSAGE = 3,
    DAYS_IN_MESSAGE = 8,
    GAPS_IN_WORDS = 3,
};

bool report_coverage_is(const json_t *object, const char *word)
{
    return text_equal(text_member(object, "coverage"), word);
}

bool report_lacks_nodes(const json_t *report)
{
    return !report_coverage_is(report, text_member(report, "nodes_coverage"));
}

int64_t report_jobs_ended(const json_t *object)
{
    int64_t ended = 0;

    for (size_t i = 0; i < OUTCOME_COUNT; i++)
        ended += json_integer_value(json_object_get(object, outcome_names[i]));
    return ended;
}

static void add_outcomes(struct buffer *out, const json_t *counts)
{
    for (size_t i = 0; i < OUTCOME_COUNT; i++)
        buffer_printf(out, "%s%" PRId64 " %s", i ? ", " : "",
                      number_member(counts, outcome_names[i]), outcome_names[i]);
}

char *report_headline(const json_t *report)
{
    if (report_coverage_is(report, "none"))
        return xstrdup("no data");

    struct buffer counts = {0};
    int64_t ended = report_jobs_ended(report);
    const char *caveat =
        report_coverage_is(report, "partial") ? " (part of the period has no data)" : "";
    char *headline;

    add_outcomes(&counts, report);
    if (ended == 0)
        headline = xasprintf("no jobs ended%s", caveat);
    else
        headline = xasprintf("%" PRId64 " job%s ended: %s%s", ended, text_plural(ended),
                             buffer_text(&counts), caveat);
    buffer_free(&counts);
    return headline;
}

char *report_gaps(const json_t *report)
{
    const json_t *gaps = json_object_get(report, "gaps");
    const json_t *clusters = json_object_get(json_object_get(report, "by"), "cluster");
    struct buffer out = {0};

    if (!report_coverage_is(report, "partial"))
        return xstrdup("");
    buffer_add(&out, "The period is only partly covered");
    for (size_t i = 0; i < MIN(json_array_size(gaps), GAPS_IN_WORDS); i++) {
        const json_t *gap = json_array_get(gaps, i);

        buffer_printf(&out, "%s from %.16s to %.16s", i > 0 ? ", and" : ". Data is missing",
                      local_label(time_member(gap, "since")).text,
                      local_label(time_member(gap, "until")).text);
        if (json_array_size(clusters) > 1)
            buffer_printf(&out, " on %.80s", text_member(gap, "cluster"));
    }
    if (json_array_size(gaps) > GAPS_IN_WORDS)
        buffer_printf(&out, ", and in %zu more", json_array_size(gaps) - GAPS_IN_WORDS);
    buffer_add(&out, ".");
    return buffer_take(&out);
}

static double hours_of(const json_t *report, const char *name)
{
    return json_number_value(json_object_get(report, name));
}

static struct label hours_label(const json_t *report, const char *name)
{
    double hours = hours_of(report, name);

    if (hours == 0 || hours >= 100)
        return label_printf("%.0f", hours);
    return label_printf("%.*f", hours >= 1 ? 1 : 2, hours);
}

/* "12.5% of the 80.0 CPU-hours" */
static struct label part_of_used(const json_t *report, const char *failed, const char *used,
                                 const char *unit)
{
    return label_printf("%.1f%% of the %s %s",
                        100 * hours_of(report, failed) / hours_of(report, used),
                        hours_label(report, used).text, unit);
}

static void add_lost_hours(struct buffer *out, const json_t *report)
{
    int64_t planned = number_member(report, "planned");

    buffer_printf(out, "%s CPU-hours and %s GPU-hours went on failed jobs.",
                  hours_label(report, "failed_cpu_hours").text,
                  hours_label(report, "failed_gpu_hours").text);
    if (hours_of(report, "used_cpu_hours") > 0) {
        buffer_printf(out, " That is %s",
                      part_of_used(report, "failed_cpu_hours", "used_cpu_hours", "CPU-hours").text);
        if (hours_of(report, "used_gpu_hours") > 0)
            buffer_printf(
                out, " and %s",
                part_of_used(report, "failed_gpu_hours", "used_gpu_hours", "GPU-hours").text);
        buffer_add(out, " used.");
    }
    if (planned > 0)
        buffer_printf(out,
                      " The count of failed jobs follows Slurm's states, so it includes %" PRId64
                      " that ended as planned and lost no hours.",
                      planned);
}

char *report_cost(const json_t *report)
{
    struct buffer out = {0};

    if (number_member(report, "failed") > 0)
        add_lost_hours(&out, report);
    if (hours_of(report, "requeued_cpu_hours") > 0)
        buffer_printf_item(&out, " ", "Runs that were requeued used %s CPU-hours and %s GPU-hours.",
                           hours_label(report, "requeued_cpu_hours").text,
                           hours_label(report, "requeued_gpu_hours").text);
    if (hours_of(report, "hung_cpu_hours") > 0)
        buffer_printf_item(
            &out, " ", "Hung jobs held %s CPU-hours and %s GPU-hours after their errors.",
            hours_label(report, "hung_cpu_hours").text, hours_label(report, "hung_gpu_hours").text);
    return buffer_take(&out);
}

static void add_top(struct buffer *out, const char *heading, const json_t *top)
{
    for (size_t i = 0; i < MIN(json_array_size(top), TOP_IN_MESSAGE); i++) {
        const json_t *item = json_array_get(top, i);

        buffer_printf(out, "%s%" PRId64 " x %.80s", i ? ", " : heading,
                      number_member(item, "failed"), text_member(item, "name"));
    }
}

/* A day's report needs no list of days, and a month's would be too long. */
static void add_days(struct buffer *out, const json_t *days)
{
    size_t index;
    const json_t *day;

    if (json_array_size(days) <= 2 || json_array_size(days) > DAYS_IN_MESSAGE)
        return;
    json_array_foreach (days, index, day) {
        buffer_printf(out, "\n%s: ", text_member(day, "date"));
        if (report_coverage_is(day, "none"))
            buffer_add(out, "no data");
        else
            add_outcomes(out, day);
        if (report_coverage_is(day, "partial"))
            buffer_add(out, " (partial)");
    }
}

char *report_hints(const json_t *report)
{
    char *gaps = report_gaps(report);
    char *cost = report_cost(report);
    bool has_nodes = !report_lacks_nodes(report);
    struct buffer out = {0};

    buffer_add(&out, gaps);
    if (*cost)
        buffer_add_item(&out, "\n", cost);
    add_top(&out, "\nTop causes: ", json_object_get(report, "causes"));
    add_top(&out, "\nTop partitions: ", json_object_get(report, "partitions"));
    add_top(&out, has_nodes ? "\nTop nodes: " : "\nTop nodes, of the days within retention: ",
            json_object_get(report, "nodes"));
    if (report_coverage_is(report, "none"))
        buffer_add(&out,
                   "No captures are on record for this period, so jobs may have ended unseen.");
    else
        add_days(&out, json_object_get(report, "days"));
    free(gaps);
    free(cost);
    return buffer_take(&out);
}
