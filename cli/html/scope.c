#include "cli/html/markup.h"
#include "cli/html/sections.h"
#include "cli/html/wording.h"
#include "common/base/calendar.h"
#include "common/base/json.h"
#include "daemon/report/period.h"
#include "daemon/report/words.h"

enum {
    MOST_GAPS = 8
};

static void add_moment(struct buffer *out, int64_t moment, bool with_time)
{
    buffer_add(out, date_words(civil_from_unix(moment)).text);
    if (with_time)
        buffer_printf(out, ", %.5s", local_label(moment).text + strlen("2026-01-15 "));
}

void html_add_stretch(struct buffer *out, const json_t *object)
{
    int64_t since = MAX(time_member(object, "since"), 0);
    int64_t until = time_member(object, "until");

    add_moment(out, since, !period_is_day_start(since));
    if (period_is_day_start(since) && period_day_of(since).before == until)
        return;
    buffer_add(out, " to ");
    if (period_is_day_start(until))
        add_moment(out, until - 1, false);
    else
        add_moment(out, until, true);
}

static void add_gaps(struct buffer *out, const json_t *document)
{
    const json_t *gaps = json_object_get(document, "gaps");
    const json_t *clusters = json_object_get(json_object_get(document, "by"), "cluster");

    buffer_add(out, "<p>Data is missing for:</p>\n<ul>\n");
    for (size_t i = 0; i < MIN(json_array_size(gaps), MOST_GAPS); i++) {
        buffer_add(out, "<li>");
        html_add_stretch(out, json_array_get(gaps, i));
        if (json_array_size(clusters) > 1) {
            buffer_add(out, ", on ");
            html_add_name(out, text_member(json_array_get(gaps, i), "cluster"));
        }
        buffer_add(out, "</li>\n");
    }
    if (json_array_size(gaps) > MOST_GAPS)
        buffer_printf(out, "<li>and %zu more</li>\n", json_array_size(gaps) - MOST_GAPS);
    buffer_add(out, "</ul>\n");
}

static void add_comparison(struct buffer *out, const json_t *previous)
{
    if (!json_is_object(previous)) {
        buffer_add(out, "<p>There is no data for the period before, so nothing is compared.</p>\n");
        return;
    }
    buffer_add(out, "<p>Changes are in percentage points, from the period before: ");
    html_add_stretch(out, previous);
    if (report_coverage_is(previous, "partial"))
        buffer_add(out, ". That period is only partly covered");
    buffer_add(out, ". A dash means that there is nothing to compare.</p>\n");
}

void html_add_scope(struct buffer *out, const json_t *document)
{
    buffer_add(out, "<section><h2>What this report covers</h2>\n<p>It counts the jobs that ended "
                    "in this period: ");
    html_add_stretch(out, document);
    buffer_add(out, ".");
    if (report_coverage_is(document, "full"))
        buffer_add(out, " There is data for all of it.");
    if (report_coverage_is(document, "none"))
        buffer_add(out, " There is no data for any of it.");
    buffer_add(out, "</p>\n");
    if (report_coverage_is(document, "partial") &&
        json_array_size(json_object_get(document, "gaps")) > 0)
        add_gaps(out, document);
    if (report_jobs_ended(document) > 0) {
        add_comparison(out, json_object_get(document, "previous"));
        buffer_add(out, "<p>A CPU-hour is one CPU held for an hour, and likewise a GPU-hour. The "
                        "hours lost are all those that failed jobs held, even if they saved some "
                        "of their work. A cancelled job has not failed.</p>\n");
    }
    buffer_add(out, "</section>\n");
}
