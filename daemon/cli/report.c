/* report.c - `jobherald report`. */
#include "inspect/report.h"

#include <inttypes.h>
#include <time.h>

#include "cli/print_wrapped.h"
#include "cli/query.h"
#include "common/calendar.h"
#include "common/json.h"
#include "common/terminal.h"
#include "common/text_table.h"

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

static void print_report(const json_t *report, int64_t since)
{
    char *headline = report_headline(report);
    char *cost = report_cost(report);

    print_wrapped(0, "Since %.16s, %s.", local_label(since).text, headline);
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
    int64_t since = *(int64_t *)query->context;
    json_t *report = report_gather(query->store, since, query->now + 1);

    if (query->arguments->json)
        command_print_json(json_incref(report));
    else
        print_report(report, since);
    json_decref(report);
    return EXIT_FINE;
}

static enum exit_status run(const struct arguments *arguments)
{
    int64_t since = time(NULL) - DEFAULT_SINCE;

    if (arguments->operands.count > 0)
        return usage_error(&report_command, "report takes no arguments");
    if (query_since(&report_command, arguments, &since) != EXIT_FINE)
        return EXIT_USAGE;
    return query_run(arguments, show, &since);
}

const struct command report_command = {
    .name = "report",
    .summary = "Outcomes by day, cause, partition and node",
    .help = "Usage: jobherald report [-c FILE] [--since 7d] [--json]\n"
            "Shows how jobs ended each day, the top causes, partitions and nodes among those\n"
            "that failed, and the CPU- and GPU-hours that went on them. Cancelled jobs are\n"
            "counted apart.\n\n" QUERY_HELP
            "      --since WHEN     a duration, or a date (default: 7d)\n",
    .flags = QUERY_FLAGS "since ",
    .run = run,
};
