#include <ctype.h>
#include <inttypes.h>

#include "cli/report/forms.h"
#include "common/base/calendar.h"
#include "common/base/json.h"
#include "common/base/terminal.h"
#include "common/base/text.h"
#include "daemon/report/words.h"

#define PARTIAL " partial"

enum {
    NUMBERS_WIDTH = 42, /* of a day's line, before its bar */
    LONGEST_BAR = 50,
    SHORTEST_BAR = 6,
    DATE_WIDTH = sizeof("2026-01-15") - 1,
    MINUTE_WIDTH = sizeof("2026-01-15 08:00") - 1,
};

/* The marks differ too, so that a bar can be read without colour. */
static const struct {
    const char *name;
    const char *mark;
    const char *colour;
} parts[] = {
    {"failed", "█", COLOUR_RED},
    {"cancelled", "▒", COLOUR_YELLOW},
    {"completed", "░", COLOUR_GREEN},
};

static void print_bar(const json_t *day, int64_t busiest, int64_t length)
{
    bool colour = terminal_wants_colour(stdout);

    for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
        int64_t jobs = number_member(day, parts[i].name);

        fputs(colour ? parts[i].colour : "", stdout);
        /* One failure among thousands still shows. */
        for (int64_t marks = jobs > 0 ? MAX(jobs * length / busiest, 1) : 0; marks > 0; marks--)
            fputs(parts[i].mark, stdout);
    }
    fputs(colour ? COLOUR_OFF : "", stdout);
}

/* Prints one line for the days without data from `first` on, and returns how many they are. */
static size_t print_days_without_data(const json_t *days, size_t first)
{
    size_t end = first + 1;

    while (report_coverage_is(json_array_get(days, end), "none"))
        end++;
    fputs(text_member(json_array_get(days, first), "date"), stdout);
    if (end > first + 1)
        printf(" to %s:", text_member(json_array_get(days, end - 1), "date"));
    puts(" no data");
    return end - first;
}

static void print_day(const json_t *day, int64_t busiest, int64_t length)
{
    printf("%s %7" PRId64 " %10" PRId64 " %10" PRId64, text_member(day, "date"),
           number_member(day, "failed"), number_member(day, "cancelled"),
           number_member(day, "completed"));
    if (length >= SHORTEST_BAR && report_jobs_ended(day) > 0) {
        fputs("  ", stdout);
        print_bar(day, busiest, length);
    }
    puts(report_coverage_is(day, "partial") ? PARTIAL : "");
}

static void print_days(const json_t *days)
{
    int64_t width = (int64_t)terminal_width(stdout);
    int64_t room = width - NUMBERS_WIDTH - (int64_t)(ARRAY_SIZE(parts) + strlen(PARTIAL));
    int64_t length = width > 0 ? MIN(room, LONGEST_BAR) : LONGEST_BAR;
    int64_t busiest = 1;
    size_t index;
    const json_t *day;

    json_array_foreach (days, index, day)
        busiest = MAX(busiest, report_jobs_ended(day));
    printf("\nDAY        %sFAILED %sCANCELLED %sCOMPLETED\n", parts[0].mark, parts[1].mark,
           parts[2].mark);
    for (size_t i = 0; i < json_array_size(days);) {
        if (report_coverage_is(json_array_get(days, i), "none"))
            i += print_days_without_data(days, i);
        else
            print_day(json_array_get(days, i++), busiest, length);
    }
}

static void add_count(struct text_table *table, int64_t failed, const char *name)
{
    text_table_add(table, (const char *[]){label_printf("%6" PRId64, failed).text, name});
}

static int64_t sum_of_failed(const json_t *rows)
{
    int64_t failed = 0;

    for (size_t i = 0; i < json_array_size(rows); i++)
        failed += MAX(number_member(json_array_get(rows, i), "failed"), 0);
    return failed;
}

/* `top` are the first of `all` that have a name. */
static void print_top(const char *headings, const json_t *top, const json_t *all)
{
    struct text_table table = text_table_create(headings);
    int64_t others = sum_of_failed(all) - sum_of_failed(top);
    size_t index;
    const json_t *item;

    json_array_foreach (top, index, item)
        add_count(&table, number_member(item, "failed"), text_member(item, "name"));
    if (json_array_size(top) > 0 && others > 0)
        add_count(&table, others, "(others)");
    fputs(json_array_size(top) > 0 ? "\n" : "", stdout);
    text_table_print(&table, stdout);
    text_table_free(&table);
}

/* It names the last day that is covered, since --until leaves its own day out. The caller frees it.
 */
static char *heading_of(const json_t *document, const struct report_request *request)
{
    struct stretch period = request->period.current;
    const char *last_day = text_member(document, "last_day");
    const char *account = text_member(document, "account");
    struct label last_second = local_label(period.before - 1);
    struct buffer out = {0};

    buffer_printf(&out, "%s %.*s", request->has_end ? "From" : "Since",
                  period_is_day_start(period.since) ? DATE_WIDTH : MINUTE_WIDTH,
                  local_label(period.since).text);
    if (request->has_end && last_day && strncmp(last_day, last_second.text, DATE_WIDTH) != 0)
        buffer_printf(&out, " through %s", last_day);
    else if (request->has_end && period_is_day_start(period.before))
        buffer_printf(&out, " through %.*s", DATE_WIDTH, last_second.text);
    else if (request->has_end)
        buffer_printf(&out, " to %.*s", MINUTE_WIDTH, local_label(period.before).text);
    if (account)
        buffer_printf(&out, ", in account %s", account);
    return buffer_take(&out);
}

/* Prints the text unless it is empty, and frees it. */
static void print_sentences(char *text)
{
    if (*text)
        print_wrapped(0, "%s", text);
    free(text);
}

#define NODES_NOTE                                                                                 \
    "Nodes are known only for the jobs within retention: there is no data on the older ones."

static void print_summary(const json_t *document, const char *heading)
{
    const json_t *by = json_object_get(document, "by");
    char *headline = report_headline(document);

    print_wrapped(0, "%s, %s.", heading, headline);
    free(headline);
    print_sentences(report_gaps(document));
    print_sentences(report_cost(document));
    if (report_jobs_ended(document) == 0 && report_coverage_is(document, "full"))
        print_wrapped(0, "There is data for the whole of this period.");
    if (report_jobs_ended(document) == 0 && !report_coverage_is(document, "partial"))
        return;
    print_days(json_object_get(document, "days"));
    print_top("FAILED\tCAUSE", json_object_get(document, "causes"), json_object_get(by, "cause"));
    print_top("FAILED\tPARTITION", json_object_get(document, "partitions"),
              json_object_get(by, "partition"));
    print_top("FAILED\tNODE", json_object_get(document, "nodes"), json_object_get(by, "node"));
    if (report_lacks_nodes(document)) {
        putchar('\n');
        print_wrapped(0, NODES_NOTE);
    }
}

static struct label cell_of(const json_t *row, const char *member, const char *unit)
{
    const json_t *value = json_object_get(row, member);

    if (json_is_integer(value))
        return label_printf("%lld", (long long)json_integer_value(value));
    if (strcmp(member, "jobs") == 0)
        return label_printf("no data");
    if (!json_is_real(value))
        return label_printf("-");
    return label_printf(strcmp(member, "change_points") == 0 ? "%+.1f%s" : "%.1f%s",
                        json_real_value(value), unit);
}

static void print_rows_as_table(const json_t *rows, const char *key)
{
    char *headings = xasprintf("%s\tJOBS\tFAILED\tRATE\tCHANGE\tCPU-H\tGPU-H\tIDLE CPU-H\tIDLE "
                               "GPU-H\tHUNG CPU-H\tHUNG GPU-H\tUSED CPU-H\tUSED GPU-H",
                               key);
    size_t index;
    const json_t *row;

    for (char *at = headings; *at; at++)
        *at = (char)toupper((unsigned char)*at);

    struct text_table table = text_table_create(headings);

    json_array_foreach (rows, index, row)
        text_table_add(
            &table,
            (const char *[]){
                text_member(row, key), cell_of(row, "jobs", "").text,
                cell_of(row, "failed", "").text, cell_of(row, "failure_percent", "%").text,
                cell_of(row, "change_points", "").text, cell_of(row, "failed_cpu_hours", "").text,
                cell_of(row, "failed_gpu_hours", "").text, cell_of(row, "idle_cpu_hours", "").text,
                cell_of(row, "idle_gpu_hours", "").text, cell_of(row, "hung_cpu_hours", "").text,
                cell_of(row, "hung_gpu_hours", "").text, cell_of(row, "used_cpu_hours", "").text,
                cell_of(row, "used_gpu_hours", "").text});
    text_table_print(&table, stdout);
    text_table_free(&table);
    free(headings);
}

/* What the column CHANGE means. The caller frees it. */
static char *describe_change(const json_t *document, const struct report_request *request,
                             const char *coverage_member)
{
    const struct period *period = &request->period;
    const char *coverage = text_member(json_object_get(document, "previous"), coverage_member);
    struct stretch month = period_of_month(period->current.since).previous;
    struct label before = duration_label(stretch_seconds(period->previous));

    if (month.since == period->previous.since && month.before == period->previous.before)
        before = label_printf("month");
    if (!coverage || strcmp(coverage, "none") == 0)
        return xasprintf("There is no data for the %s before, so nothing is compared.",
                         before.text);
    return xasprintf("CHANGE is in points of the failure rate, from the %s before%s.", before.text,
                     strcmp(coverage, "partial") == 0 ? ", which is only partly covered" : "");
}

static void print_rows(const json_t *document, const struct report_request *request,
                       const char *heading)
{
    const json_t *rows = json_object_get(json_object_get(document, "by"), request->key);
    bool is_by_node = strcmp(request->key, "node") == 0;
    const char *coverage_member = is_by_node ? "nodes_coverage" : "coverage";
    bool has_data = !text_equal(text_member(document, coverage_member), "none");
    char *change = describe_change(document, request, coverage_member);

    if (!has_data)
        print_wrapped(0, "%s, no data.", heading);
    else if (json_array_size(rows) == 0)
        print_wrapped(0, "%s, no such jobs ended.", heading);
    else
        print_wrapped(0, "%s. %s CPU-H and GPU-H went on failed jobs.", heading, change);
    free(change);
    print_sentences(report_gaps(document));
    if (is_by_node && report_lacks_nodes(document))
        print_wrapped(0, NODES_NOTE);
    if (has_data && json_array_size(rows) > 0)
        print_rows_as_table(rows, request->key);
}

static void print_notes(const json_t *notes)
{
    fputs(json_array_size(notes) > 0 ? "\n" : "", stdout);
    for (size_t i = 0; i < json_array_size(notes); i++)
        print_wrapped(0, "%s", json_string_value(json_array_get(notes, i)));
}

void report_print_text(const json_t *document, const struct report_request *request)
{
    char *heading = heading_of(document, request);

    if (request->key)
        print_rows(document, request, heading);
    else
        print_summary(document, heading);
    print_notes(json_object_get(document, "notes"));
    free(heading);
}
