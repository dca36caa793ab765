#include "cli/html/markup.h"
#include "cli/html/sections.h"
#include "cli/html/wording.h"
#include "common/base/json.h"
#include "common/base/text.h"
#include "daemon/report/words.h"

static void add_headline(struct buffer *out, const json_t *document)
{
    struct ratio jobs = failure_ratio(document);
    struct ratio cpu = hours_ratio(document, document, "failed", "cpu");
    struct ratio gpu = hours_ratio(document, document, "failed", "gpu");

    buffer_add(out, "<h1>");
    if (report_coverage_is(document, "none"))
        buffer_add(out, "There is no data for this period");
    else if (jobs.whole == 0)
        buffer_add(out, "No jobs ended");
    else if (jobs.part == 0)
        buffer_add(out, "No jobs failed");
    else if (cpu.part == 0)
        buffer_printf(out, "%s of the jobs failed", percent_words(jobs.part, jobs.whole).text);
    else
        buffer_printf(out, "Failed jobs took %s of the CPU time",
                      percent_words(cpu.part, cpu.whole).text);
    if (cpu.part > 0 && gpu.part > 0)
        buffer_printf(out, " and %s of the GPU time", percent_words(gpu.part, gpu.whole).text);
    if (report_coverage_is(document, "partial") && jobs.part == 0)
        buffer_add(out, " in the time that has data");
    buffer_add(out, "</h1>\n");
}

/* Returns the cause, or NULL if no such hours were lost. */
static const json_t *costliest_cause(const json_t *document, const char *unit)
{
    const json_t *rows = json_object_get(json_object_get(document, "by"), "cause");
    const json_t *costliest = NULL;
    const json_t *row;
    size_t index;

    json_array_foreach (rows, index, row)
        if (hours_member(row, "failed", unit) > hours_member(costliest, "failed", unit))
            costliest = row;
    return costliest;
}

static void add_cause(struct buffer *out, const json_t *document, const char *unit,
                      const char *unit_words)
{
    const json_t *cause = costliest_cause(document, unit);
    double all = hours_member(document, "failed", unit);

    if (!cause || all <= 0)
        return;
    buffer_printf(out, " The cause that cost the most %s time was <b>", unit_words);
    html_add_name(out, text_member(cause, "cause"));
    buffer_printf(out, "</b>, with %s of the loss.",
                  percent_words(hours_member(cause, "failed", unit), all).text);
}

static void add_summary(struct buffer *out, const json_t *document)
{
    int64_t ended = report_jobs_ended(document);
    int64_t planned = number_member(document, "planned");

    buffer_printf(out, "<p class=\"finding\">%s job%s ended: %s completed, %s failed and %s",
                  count_words(ended).text, text_plural(ended),
                  count_words(number_member(document, "completed")).text,
                  count_words(number_member(document, "failed")).text,
                  count_words(number_member(document, "cancelled")).text);
    buffer_printf(out, " %s cancelled.",
                  number_member(document, "cancelled") == 1 ? "was" : "were");
    if (planned > 0)
        buffer_printf(out,
                      " The count of failed jobs follows Slurm&#39;s states, so it includes %s "
                      "that ended as planned and lost no hours.",
                      count_words(planned).text);
    add_cause(out, document, "cpu", "CPU");
    if (costliest_cause(document, "gpu") != costliest_cause(document, "cpu"))
        add_cause(out, document, "gpu", "GPU");
    buffer_add(out, "</p>\n");
}

static void add_figure(struct buffer *out, const char *title, struct label (*words)(double),
                       struct ratio now, struct ratio before)
{
    if (now.whole <= 0)
        return;
    buffer_printf(out, "<div><dt>%s</dt><dd><b>%s</b>%s of %s</dd><dd>", title,
                  words(now.part).text, percent_words(now.part, now.whole).text,
                  words(now.whole).text);
    html_add_change(out, now, before);
    buffer_add(out, "</dd></div>\n");
}

static struct label jobs_words(double jobs)
{
    return count_words((int64_t)jobs);
}

static void add_figures(struct buffer *out, const json_t *document)
{
    const json_t *previous = json_object_get(document, "previous");

    buffer_add(out, "<dl class=\"figures\">\n");
    add_figure(out, "Jobs failed", jobs_words, failure_ratio(document), failure_ratio(previous));
    add_figure(out, "CPU-hours lost", hours_words, hours_ratio(document, document, "failed", "cpu"),
               hours_ratio(previous, previous, "failed", "cpu"));
    add_figure(out, "GPU-hours lost", hours_words, hours_ratio(document, document, "failed", "gpu"),
               hours_ratio(previous, previous, "failed", "gpu"));
    buffer_add(out, "</dl>\n");
    if (report_jobs_ended(previous) > 0)
        buffer_printf(out, "<small>Each change is from the period before%s.</small>\n",
                      report_coverage_is(previous, "partial") ? ", which is only partly covered"
                                                              : "");
}

/* What the source of the document adds, as accounting does. */
static void add_notes(struct buffer *out, const json_t *document)
{
    const json_t *notes = json_object_get(document, "notes");

    for (size_t i = 0; i < json_array_size(notes); i++) {
        buffer_add(out, "<p class=\"note\">");
        html_add_text(out, json_string_value(json_array_get(notes, i)));
        buffer_add(out, "</p>\n");
    }
}

void html_add_finding(struct buffer *out, const json_t *document)
{
    bool has_jobs = report_jobs_ended(document) > 0;

    add_headline(out, document);
    if (report_coverage_is(document, "none"))
        buffer_add(out, "<p class=\"finding\">Jobs may have ended, but none is on record.</p>\n");
    if (has_jobs)
        add_summary(out, document);
    if (report_coverage_is(document, "partial"))
        buffer_add(out, "<p class=\"caveat\">The period is only partly covered, so the true "
                        "totals may be higher. The last section lists the gaps.</p>\n");
    if (has_jobs)
        add_figures(out, document);
    add_notes(out, document);
}
