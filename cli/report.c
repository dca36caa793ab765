/* report.c - `jobherald report`: a period's summary, or with --by its rows as a table or CSV. */
#include <ctype.h>
#include <inttypes.h>
#include <jansson.h>
#include <time.h>

#include "cli/client.h"
#include "common/base/calendar.h"
#include "common/base/json.h"
#include "common/base/terminal.h"
#include "common/base/units.h"
#include "daemon/inspect/report.h"

enum {
    DEFAULT_SINCE = 7 * DAY,
    NUMBERS_WIDTH = 42, /* of a day's line, before its bar */
    LONGEST_BAR = 50,
    SHORTEST_BAR = 6,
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

static int64_t jobs_of(const json_t *day)
{
    int64_t jobs = 0;

    for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
        jobs += number_member(day, parts[i].name);
    return jobs;
}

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
    puts(colour ? COLOUR_OFF : "");
}

static void print_days(const json_t *days)
{
    int64_t width = (int64_t)terminal_width(stdout);
    int64_t room = width - NUMBERS_WIDTH - (int64_t)ARRAY_SIZE(parts);
    int64_t length = width > 0 ? MIN(room, LONGEST_BAR) : LONGEST_BAR;
    int64_t busiest = 1;
    size_t index;
    const json_t *day;

    json_array_foreach (days, index, day)
        busiest = MAX(busiest, jobs_of(day));
    printf("\nDAY        %sFAILED %sCANCELLED %sCOMPLETED\n", parts[0].mark, parts[1].mark,
           parts[2].mark);
    json_array_foreach (days, index, day) {
        printf("%s %7" PRId64 " %10" PRId64 " %10" PRId64, text_member(day, "date"),
               number_member(day, "failed"), number_member(day, "cancelled"),
               number_member(day, "completed"));
        fputs(length < SHORTEST_BAR ? "\n" : "  ", stdout);
        if (length >= SHORTEST_BAR)
            print_bar(day, busiest, length);
    }
}

static void print_top(const char *headings, const json_t *top)
{
    struct text_table table = text_table_create(headings);
    size_t index;
    const json_t *item;

    json_array_foreach (top, index, item)
        text_table_add(
            &table, (const char *[]){label_printf("%6" PRId64, number_member(item, "failed")).text,
                                     text_member(item, "name")});
    fputs(json_array_size(top) > 0 ? "\n" : "", stdout);
    text_table_print(&table, stdout);
    text_table_free(&table);
}

struct period {
    int64_t since;
    int64_t before;
    bool has_end; /* --until was given; otherwise the period runs until now */
};

static struct label period_label(const struct period *period)
{
    if (period->has_end)
        return label_printf("From %.16s to %.16s", local_label(period->since).text,
                            local_label(period->before).text);
    return label_printf("Since %.16s", local_label(period->since).text);
}

static void print_report(const json_t *report, const struct period *period)
{
    char *headline = report_headline(report);
    char *cost = report_cost(report);

    print_wrapped(0, "%s, %s.", period_label(period).text, headline);
    if (number_member(report, "failed") > 0)
        print_wrapped(0, "%s", cost);
    if (jobs_of(report) > 0)
        print_days(json_object_get(report, "days"));
    print_top("FAILED\tCAUSE", json_object_get(report, "causes"));
    print_top("FAILED\tPARTITION", json_object_get(report, "partitions"));
    print_top("FAILED\tNODE", json_object_get(report, "nodes"));
    free(headline);
    free(cost);
}

static enum exit_status show(struct query *query)
{
    const struct period *period = query->context;
    json_t *report = report_gather(query->store, period->since, period->before);

    if (flag_given(query->arguments, "json"))
        command_print_json(json_incref(report));
    else
        print_report(report, period);
    json_decref(report);
    return EXIT_FINE;
}

static struct label cell_of(const json_t *row, const char *member, const char *unit)
{
    const json_t *value = json_object_get(row, member);

    if (json_is_integer(value))
        return label_printf("%lld", (long long)json_integer_value(value));
    if (!json_is_real(value))
        return label_printf("-");
    return label_printf(strcmp(member, "change_points") == 0 ? "%+.1f%s" : "%.1f%s",
                        json_real_value(value), unit);
}

static void print_rows_as_table(const json_t *rows, const char *key)
{
    char *headings =
        xasprintf("%s\tJOBS\tFAILED\tRATE\tCHANGE\tCPU-H\tGPU-H\tIDLE CPU-H\tIDLE GPU-H", key);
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
                cell_of(row, "idle_gpu_hours", "").text});
    text_table_print(&table, stdout);
    text_table_free(&table);
    free(headings);
}

/* A spreadsheet runs a cell that starts like a formula, even in quotes, unless ' comes first. */
static void print_text_cell(const char *text)
{
    bool is_quoted = strpbrk(text, ",;\"") != NULL;

    fputs(is_quoted ? "\"" : "", stdout);
    fputs(strchr("=+-@", text[strspn(text, " ")]) ? "'" : "", stdout);
    for (const char *at = text; *at; at++) {
        if (*at == '"')
            putchar('"');
        putchar(*at);
    }
    fputs(is_quoted ? "\"" : "", stdout);
}

static void print_rows_as_csv(const json_t *rows, const char *key)
{
    static const char *const columns[] = {"jobs",
                                          "completed",
                                          "failed",
                                          "cancelled",
                                          "failure_percent",
                                          "previous_failed",
                                          "previous_failure_percent",
                                          "change_points",
                                          "failed_cpu_hours",
                                          "failed_gpu_hours",
                                          "idle_cpu_hours",
                                          "idle_gpu_hours"};
    size_t index;
    const json_t *row;

    fputs(key, stdout);
    for (size_t i = 0; i < ARRAY_SIZE(columns); i++)
        printf(",%s", columns[i]);
    putchar('\n');
    json_array_foreach (rows, index, row) {
        print_text_cell(text_member(row, key));
        for (size_t i = 0; i < ARRAY_SIZE(columns); i++) {
            const json_t *value = json_object_get(row, columns[i]);

            putchar(',');
            if (json_is_number(value))
                printf("%.*f", json_is_real(value) ? 2 : 0, json_number_value(value));
        }
        putchar('\n');
    }
}

static enum exit_status show_rows(struct query *query)
{
    const struct period *period = query->context;
    const char *key = flag_value(query->arguments, "by");
    json_t *rows = report_breakdown(query->store, key, period->since, period->before);

    if (flag_given(query->arguments, "csv")) {
        print_rows_as_csv(rows, key);
    } else if (flag_given(query->arguments, "json")) {
        for (size_t i = 0; i < json_array_size(rows); i++)
            command_print_json(json_incref(json_array_get(rows, i)));
    } else if (json_array_size(rows) == 0) {
        print_wrapped(0, "%s, no such jobs ended.", period_label(period).text);
    } else {
        print_wrapped(0,
                      "%s. CHANGE is in points of the failure rate, from the %s before. CPU-H and "
                      "GPU-H went on failed jobs.",
                      period_label(period).text,
                      duration_label(period->before - period->since).text);
        print_rows_as_table(rows, key);
    }
    json_decref(rows);
    return EXIT_FINE;
}

static enum exit_status run(const struct arguments *arguments)
{
    const char *key = flag_value(arguments, "by");
    bool has_end = flag_given(arguments, "until");
    int64_t until = has_end ? calendar_parse(flag_value(arguments, "until")) : time(NULL);
    /* A period that runs until now includes this second. */
    struct period period = {MAX(until - DEFAULT_SINCE, 0), has_end ? until : until + 1, has_end};

    if (arguments->operands.count > 0)
        return usage_error(&report_command, "report takes no arguments");
    if (key && !report_key_is_valid(key))
        return usage_error(&report_command, "--by takes account, partition, node or cause");
    if (flag_given(arguments, "csv") && (!key || flag_given(arguments, "json")))
        return usage_error(&report_command, "--csv goes with --by, and not with --json");
    if (until < 0)
        return usage_error(&report_command,
                           "--until takes a date such as 2026-01-15, or 2026-01-15 08:00");
    if (query_since(&report_command, arguments, until, &period.since) != EXIT_FINE)
        return EXIT_USAGE;
    if (has_end && period.since >= until)
        return usage_error(&report_command, "--until must be later than --since");
    return query_run(arguments, REQUEST_REPORT, key ? show_rows : show, &period);
}

const struct command report_command = {
    .name = "report",
    .summary = "Outcomes by day, cause, partition and node",
    .help = "Usage: jobherald report [-c FILE] [--since 7d] [--until DATE] [--by KEY [--csv]] "
            "[--json]\n"
            "Shows how jobs ended each day, the top causes, partitions and nodes among those\n"
            "that failed, and the CPU- and GPU-hours that went on them. Cancelled jobs are\n"
            "counted apart.\n\n" QUERY_HELP
            "      --since WHEN     a duration, or a date (default: 7d)\n"
            "      --until DATE     where the period ends; a date alone is the start of that day\n"
            "      --by KEY         a row for each account, partition, node or cause, with its\n"
            "                       failure rate, the change in that, and failed and idle hours\n"
            "      --csv            those rows for a spreadsheet\n",
    .flags = QUERY_FLAGS "since until by csv ",
    .run = run,
};
