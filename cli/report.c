/* report.c - `jobherald report`. The flags make a request, a source answers it with a document, and
 * a form in report/ prints that. No source knows of a form, and no form of a source. */
#include <time.h>

#include "cli/client.h"
#include "cli/follow/folder.h"
#include "cli/from_slurm/gather.h"
#include "cli/report/forms.h"
#include "common/base/calendar.h"
#include "common/base/log.h"
#include "daemon/inspect/report.h"

enum {
    DEFAULT_SINCE = 7 * DAY
};

static void print(const struct arguments *arguments, const json_t *document,
                  const struct report_request *request)
{
    if (flag_given(arguments, "csv"))
        report_print_csv(document, request);
    else if (flag_given(arguments, "html"))
        report_print_html(document);
    else if (flag_given(arguments, "json"))
        report_print_json(document, request);
    else
        report_print_text(document, request);
}

static enum exit_status report_from_store(struct query *query)
{
    const struct report_request *request = query->context;
    json_t *document = report_gather(query->store, request->period, request->account, query->now);

    print(query->arguments, document, request);
    json_decref(document);
    return EXIT_FINE;
}

static enum exit_status report_from_slurm(const struct arguments *arguments,
                                          const struct report_request *request)
{
    struct error err;

    if (flag_given(arguments, "config") || flag_given(arguments, "state-dir") ||
        flag_given(arguments, "socket"))
        return usage_error(&report_command, "--from-slurm uses no daemon, so it goes with none of "
                                            "--config, --state-dir and --socket");
    if (followed_cluster_check(&err) < 0)
        return usage_error(&report_command,
                           "--from-slurm reads one cluster, so SLURM_CLUSTERS must name one");

    struct period period = request->period;

    /* The plain summary compares with nothing, which halves the work for slurmdbd. */
    if (!request->key && !flag_given(arguments, "json") && !flag_given(arguments, "html"))
        period.previous = (struct stretch){period.current.since, period.current.since};

    json_t *document = from_slurm_gather(followed_cluster(), period, request->account, &err);

    if (!document)
        return command_failed(&err);
    print(arguments, document, request);
    /* Rows for a program have no place for the notes. */
    if (request->key && (flag_given(arguments, "csv") || flag_given(arguments, "json"))) {
        const json_t *notes = json_object_get(document, "notes");

        for (size_t i = 0; i < json_array_size(notes); i++)
            log_info("%s", json_string_value(json_array_get(notes, i)));
    }
    json_decref(document);
    return EXIT_FINE;
}

static enum exit_status read_month(const struct arguments *arguments,
                                   struct report_request *request)
{
    const char *month = flag_value(arguments, "month");
    int64_t moment = calendar_parse(label_printf("%s-15", month).text);

    if (flag_given(arguments, "since") || flag_given(arguments, "until"))
        return usage_error(&report_command, "--month goes with neither --since nor --until");
    if (strlen(month) != strlen("2026-01") || moment < 0)
        return usage_error(&report_command, "--month takes a year and a month, such as 2026-01");

    int64_t now = time(NULL);
    struct stretch *current = &request->period.current;

    request->period = period_of_month(moment);
    /* The days that are still to come are no gap in this month's report. */
    request->has_end = now < current->since || now >= current->before;
    if (!request->has_end)
        current->before = now + 1;
    return EXIT_FINE;
}

static enum exit_status read_period(const struct arguments *arguments,
                                    struct report_request *request)
{
    if (flag_given(arguments, "month"))
        return read_month(arguments, request);

    bool has_end = flag_given(arguments, "until");
    int64_t until = has_end ? calendar_parse(flag_value(arguments, "until")) : time(NULL);

    if (until < 0)
        return usage_error(&report_command,
                           "--until takes a date such as 2026-01-15, or 2026-01-15 08:00");

    int64_t since = MAX(until - DEFAULT_SINCE, 0);

    if (query_since(&report_command, arguments, until, &since) != EXIT_FINE)
        return EXIT_USAGE;
    if (has_end && since >= until)
        return usage_error(&report_command, "--until must be later than --since");
    /* A period that runs until now includes this second. */
    request->period = period_between(since, has_end ? until : MAX(until + 1, since));
    request->has_end = has_end;
    return EXIT_FINE;
}

static enum exit_status run(const struct arguments *arguments)
{
    struct report_request request = {.key = flag_value(arguments, "by"),
                                     .account = flag_value(arguments, "account")};

    if (arguments->operands.count > 0)
        return usage_error(&report_command, "report takes no arguments");
    if (request.key && report_key_named(request.key) == REPORT_KEY_COUNT)
        return usage_error(&report_command,
                           "--by takes account, partition, node, cause or cluster");
    /* A list or a glob, which `history` takes, would pass for an account that had no jobs. */
    if (request.account && (!*request.account || strpbrk(request.account, ",*?!")))
        return usage_error(&report_command, "--account takes the name of one account. For several, "
                                            "use --by account");
    if (flag_given(arguments, "csv") && (!request.key || flag_given(arguments, "json")))
        return usage_error(&report_command, "--csv goes with --by, and not with --json");
    if (flag_given(arguments, "html") && (request.key || flag_given(arguments, "json")))
        return usage_error(&report_command, "--html goes with neither --by nor --json");
    if (read_period(arguments, &request) != EXIT_FINE)
        return EXIT_USAGE;
    if (flag_given(arguments, "from-slurm"))
        return report_from_slurm(arguments, &request);
    return query_run(arguments, REQUEST_REPORT, report_from_store, &request);
}

const struct command report_command = {
    .name = "report",
    .summary = "Show how jobs ended, by day, cause, partition and node",
    .help = "Usage: jobherald report [-c FILE] [--since 7d] [--until DATE] [--month 2026-01]\n"
            "                        [--account NAME] [--by KEY [--csv]] [--json] [--html]\n"
            "                        [--from-slurm]\n"
            "Shows how jobs ended each day, the top causes, partitions and nodes among those\n"
            "that failed, and the CPU- and GPU-hours that went on them. Cancelled jobs are\n"
            "counted apart.\n\n" QUERY_HELP
            "      --from-slurm     ask sacct, with no daemon and no settings, and estimate how\n"
            "                       many messages the defaults would have sent. With --by,\n"
            "                       --json or --html it reads the period before too, to compare\n"
            "      --since WHEN     a duration, or a date (default: 7d)\n"
            "      --until DATE     where the period ends; a date alone leaves that day out\n"
            "      --month MONTH    a calendar month, which is compared with the one before\n"
            "      --account NAME   only the jobs of this one account\n"
            "      --by KEY         a row for each account, partition, node, cause or cluster,\n"
            "                       with its failure rate, the change in that, and its hours\n"
            "      --csv            those rows for a spreadsheet\n"
            "      --html           one page with charts, for a browser or a printer\n",
    .flags = QUERY_FLAGS "since until month account by csv html from-slurm ",
    .run = run,
};
