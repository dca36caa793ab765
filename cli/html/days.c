/* days.c - the chart of failures by day. Widths are percentages and heights are pixels, so that the
 * chart fits any screen while its text keeps its size. */
#include "cli/html/sections.h"
#include "cli/html/wording.h"
#include "common/base/calendar.h"
#include "common/base/json.h"
#include "common/base/text.h"
#include "daemon/report/words.h"

enum {
    PLOT_TOP = 18,
    PLOT_HEIGHT = 150,
    BASELINE = PLOT_TOP + PLOT_HEIGHT,
    CHART_HEIGHT = BASELINE + 24,
    MOST_GRID_LINES = 4,
    WIDEST_BAR = 12, /* percent */
    /* What a phone has room for. */
    MOST_DAYS_LABELLED = 8,
    MOST_DATES = 4,
    MOST_DAYS_SPACED = 100,
    MOST_DAYS_WITHOUT_YEAR = 300,
};

struct chart {
    const json_t *days;
    size_t count;
    double day_width; /* percent */
    int64_t step;     /* between two lines of the grid */
    int64_t top;
};

/* In civil seconds. */
static int64_t date_of(const json_t *day)
{
    struct span text = span_of(text_member(day, "date"));

    return civil_take(&text);
}

static int64_t failures_on(const json_t *day)
{
    return MAX(number_member(day, "failed"), 0);
}

static const json_t *worst_of(const json_t *days)
{
    const json_t *worst = json_array_get(days, 0);
    const json_t *day;
    size_t index;

    json_array_foreach (days, index, day)
        if (failures_on(day) > failures_on(worst))
            worst = day;
    return worst;
}

/* 1, 2 or 5 times a power of ten. */
static int64_t grid_step(int64_t most)
{
    static const int64_t factors[] = {1, 2, 5};

    for (int64_t power = 1;; power *= 10)
        for (size_t i = 0; i < ARRAY_SIZE(factors); i++)
            if (factors[i] * power * MOST_GRID_LINES >= most)
                return factors[i] * power;
}

static double height_of(const struct chart *chart, int64_t failures)
{
    return PLOT_HEIGHT * (double)failures / (double)chart->top;
}

static double middle_of(const struct chart *chart, size_t day)
{
    return ((double)day + 0.5) * chart->day_width;
}

static void add_grid(struct buffer *out, const struct chart *chart)
{
    for (int64_t value = 0; value <= chart->top; value += chart->step) {
        double y = BASELINE - height_of(chart, value);

        buffer_printf(out,
                      "<line class=\"%s\" x2=\"100%%\" y1=\"%.1f\" y2=\"%.1f\"/>"
                      "<text x=\"-6\" y=\"%.1f\" text-anchor=\"end\">%s</text>\n",
                      value == 0 ? "axis" : "grid", y, y, y + 4, count_words(value).text);
    }
}

/* Shades each run of days that has this coverage. Returns true if there is one. */
static bool add_bands(struct buffer *out, const struct chart *chart, const char *coverage)
{
    bool has_any = false;

    for (size_t first = 0, end; first < chart->count; first = end + 1) {
        end = first;
        while (report_coverage_is(json_array_get(chart->days, end), coverage))
            end++;
        if (end == first)
            continue;
        has_any = true;
        buffer_printf(out,
                      "<rect fill=\"url(#%s)\" x=\"%.3f%%\" width=\"%.3f%%\" y=\"%d\" "
                      "height=\"%d\"/>\n",
                      coverage, (double)first * chart->day_width,
                      (double)(end - first) * chart->day_width, PLOT_TOP, PLOT_HEIGHT);
    }
    return has_any;
}

static void add_bar(struct buffer *out, const struct chart *chart, size_t index)
{
    const json_t *day = json_array_get(chart->days, index);
    int64_t failures = failures_on(day);
    double width = chart->day_width;
    double height = 0;

    if (report_coverage_is(day, "none"))
        return;
    if (chart->count <= MOST_DAYS_SPACED)
        width = MIN(0.75 * width, WIDEST_BAR);
    if (failures > 0) {
        /* One failure beside thousands still shows. */
        height = MAX(height_of(chart, failures), 1.5);
        buffer_printf(out,
                      "<rect class=\"loss\" x=\"%.3f%%\" width=\"%.3f%%\" y=\"%.1f\" "
                      "height=\"%.1f\"><title>%s: %s failed</title></rect>\n",
                      middle_of(chart, index) - width / 2, width, BASELINE - height, height,
                      date_words(date_of(day)).text, count_words(failures).text);
    }
    if (chart->count <= MOST_DAYS_LABELLED)
        buffer_printf(out, "<text x=\"%.3f%%\" y=\"%.1f\" text-anchor=\"middle\">%s</text>\n",
                      middle_of(chart, index), BASELINE - height - 5, count_words(failures).text);
}

static void add_dates(struct buffer *out, const struct chart *chart)
{
    size_t step = (chart->count + MOST_DATES - 1) / MOST_DATES;

    for (size_t i = 0; i < chart->count; i += step) {
        int64_t date = date_of(json_array_get(chart->days, i));
        struct label words = short_date_words(date);
        double x = middle_of(chart, i);

        if (chart->count > MOST_DAYS_WITHOUT_YEAR)
            words = month_words(date);
        buffer_printf(out,
                      "<line class=\"axis\" x1=\"%.3f%%\" x2=\"%.3f%%\" y1=\"%d\" y2=\"%d\"/>"
                      "<text x=\"%.3f%%\" y=\"%d\" text-anchor=\"middle\">%s</text>\n",
                      x, x, BASELINE, BASELINE + 4, x, BASELINE + 17, words.text);
    }
}

static void add_key(struct buffer *out, const char *pattern, const char *words)
{
    buffer_printf(out,
                  "<span><svg width=\"18\" height=\"11\" aria-hidden=\"true\"><rect width=\"18\" "
                  "height=\"11\" fill=\"url(#%s)\"/></svg>%s</span>",
                  pattern, words);
}

static void add_chart(struct buffer *out, const struct chart *chart)
{
    buffer_printf(
        out,
        "<figure class=\"days\"><svg width=\"100%%\" height=\"%d\" role=\"img\" "
        "aria-label=\"The number of failed jobs on each day\">\n"
        "<defs><pattern id=\"none\" width=\"5\" height=\"5\" "
        "patternUnits=\"userSpaceOnUse\" patternTransform=\"rotate(45)\">"
        "<path class=\"hatch\" d=\"M2 0V5\"/></pattern>\n"
        "<pattern id=\"partial\" width=\"5\" height=\"5\" patternUnits=\"userSpaceOnUse\">"
        "<circle class=\"hatch\" cx=\"2\" cy=\"2\" r=\"0.3\"/></pattern></defs>\n",
        CHART_HEIGHT);

    bool has_none = add_bands(out, chart, "none");
    bool has_partial = add_bands(out, chart, "partial");

    add_grid(out, chart);
    buffer_add(out, chart->count > MOST_DAYS_SPACED ? "<g class=\"dense\">\n" : "<g>\n");
    for (size_t i = 0; i < chart->count; i++)
        add_bar(out, chart, i);
    buffer_add(out, "</g>\n");
    add_dates(out, chart);
    buffer_add(out, "</svg><figcaption>");
    if (has_none)
        add_key(out, "none", "No data");
    if (has_partial)
        add_key(out, "partial", "Partial data");
    buffer_add(out, "</figcaption></figure>\n");
}

void html_add_days(struct buffer *out, const json_t *document)
{
    const json_t *days = json_object_get(document, "days");
    const json_t *worst = worst_of(days);
    int64_t most = failures_on(worst);
    struct chart chart = {days, json_array_size(days), .step = grid_step(most)};

    chart.day_width = 100 / (double)chart.count;
    chart.top = MAX((most + chart.step - 1) / chart.step, 1) * chart.step;
    buffer_add(out, "<section><h2>Failures by day</h2>\n");
    if (most > 0 && chart.count > 1)
        buffer_printf(out, "<p>The worst day was %s, with %s failure%s.</p>\n",
                      date_words(date_of(worst)).text, count_words(most).text, text_plural(most));
    add_chart(out, &chart);
    buffer_add(out, "</section>\n");
}
