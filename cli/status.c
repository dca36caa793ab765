/* status.c - `jobherald status`. The first line alone serves a monitoring system. */
#include "daemon/inspect/status.h"

#include <inttypes.h>

#include "cli/client.h"
#include "common/base/calendar.h"
#include "common/base/json.h"
#include "common/base/terminal.h"
#include "common/base/text.h"
#include "common/model/unheard.h"
#include "daemon/store/lock.h"
#include "daemon/store/watches.h"

enum {
    HEALTHY_IN_FULL = 2, /* more healthy destinations than this share one line, */
    HEALTHY_NAMED = 4,   /* which names this many */
};

static void print_finding(const json_t *finding)
{
    bool is_problem = flag_member(finding, "is_problem");
    struct buffer line = {0};

    buffer_add(&line, is_problem ? "NOT HEALTHY" : "Warning");
    buffer_add_item(&line, ": ", text_member(finding, "summary"));
    if (text_member(finding, "cause"))
        buffer_add_item(&line, ": ", text_member(finding, "cause"));
    print_coloured(is_problem ? COLOUR_RED : COLOUR_YELLOW, 0, "%s", buffer_text(&line));
    if (text_member(finding, "remedy"))
        print_wrapped(2, "%s", text_member(finding, "remedy"));
    buffer_free(&line);
}

static void print_health(const struct query *query, const json_t *status)
{
    const json_t *finding;
    size_t index;

    if (flag_member(status, "healthy"))
        print_coloured(COLOUR_GREEN, 0, "HEALTHY");
    json_array_foreach (json_object_get(status, "findings"), index, finding)
        print_finding(finding);
    if (flag_member(status, "running"))
        print_wrapped(0, "Running as process %" PRId64 " since %s.", number_member(status, "pid"),
                      query_when(query, time_member(status, "started_at")).text);
    else
        print_wrapped(0, "Last alive %s; what follows is from then.",
                      query_when(query, time_member(status, "heartbeat_at")).text);
}

static void print_unheard(const json_t *totals)
{
    const char *heading = "\nFailures that reached nobody, since the first start:\n";

    for (enum unheard_reason why = 0; why < UNHEARD_REASON_COUNT; why++) {
        int64_t count = number_member(totals, unheard_reasons[why].name);

        if (count == 0)
            continue;
        fputs(heading, stdout);
        heading = "";
        print_wrapped(2, "%" PRId64 " because %s", count, unheard_reasons[why].phrase);
    }
}

/* Logs that should be read, but cannot be, are among the findings. */
static void print_logs(const json_t *watch)
{
    const char *why = text_member(watch, "logs_unread");

    if (text_equal(why, LOGS_UNREAD_OFF))
        print_wrapped(2, "Jobs' logs are not read, because the collector has logs = off. To have "
                         "alerts name the error, set logs = facts in its capture.ini.");
    else if (text_equal(why, LOGS_UNREAD_NO_COLLECTOR))
        print_wrapped(2, "No running collector writes here, and a site's own script reads no "
                         "logs. Only jobherald capture finds the error in a job's log.");
    else if (!why && text_member(watch, "logs"))
        print_wrapped(2, "Jobs' logs are read, with logs = %s", text_member(watch, "logs"));
}

static void print_watch(const struct query *query, const json_t *watch)
{
    const json_t *problems = json_object_get(watch, "file_problems");
    int64_t files = number_member(watch, "files");
    int64_t unusable = number_member(watch, "unusable_files");
    double seconds = json_number_value(json_object_get(watch, "poll_interval_seconds"));
    bool inotify = text_equal(text_member(watch, "method"), "inotify");

    putchar('\n');
    print_wrapped(0, "Watch %s: %s", text_member(watch, "name"), text_member(watch, "directory"));
    if (text_member(watch, "problem"))
        print_wrapped(2, "Problem: %s", text_member(watch, "problem"));
    if (text_member(watch, "warning"))
        print_coloured(COLOUR_YELLOW, 2, "Warning: %s.", text_member(watch, "warning"));
    if (seconds <= 0)
        print_wrapped(2, "Not read yet");
    else
        print_wrapped(2, "%" PRId64 " file%s, by %spolling every %gs%s", files, text_plural(files),
                      inotify ? "inotify, and " : "", seconds,
                      flag_member(watch, "caught_up") ? "" : "; not caught up yet");
    print_wrapped(2, "Last capture: %s%s",
                  query_when(query, time_member(watch, "last_capture_at")).text,
                  flag_member(watch, "stale") ? ": stale; check what writes the captures" : "");
    print_logs(watch);
    if (json_array_size(problems) > 0 && unusable > (int64_t)json_array_size(problems))
        print_wrapped(2, "Files that could not be used, or not in full (the first of %" PRId64 "):",
                      unusable);
    else if (json_array_size(problems) > 0)
        print_wrapped(2, "Files that could not be used, or not in full:");
    for (size_t i = 0; i < json_array_size(problems); i++)
        print_wrapped(4, "%s: %s", text_member(json_array_get(problems, i), "path"),
                      text_member(json_array_get(problems, i), "problem"));
}

static void print_destination(const struct query *query, const json_t *destination)
{
    const json_t *totals = json_object_get(destination, "deliveries");
    int64_t queued = number_member(destination, "owed");

    putchar('\n');
    print_wrapped(0, "Destination %s (%s): %s", text_member(destination, "name"),
                  text_member(destination, "type"), text_member(destination, "state"));
    if (number_member(destination, "due") > 0)
        print_wrapped(2, "%" PRId64 " queued, the oldest since %s", queued,
                      query_when(query, time_member(destination, "oldest_queued_at")).text);
    else if (queued > 0)
        print_wrapped(2, "%" PRId64 " queued for later; jobherald queue says why", queued);
    if (time_member(destination, "next_try_at") != UNKNOWN)
        print_wrapped(2, "Next try: %s", local_label(time_member(destination, "next_try_at")).text);
    print_wrapped(2, "%s%" PRId64 " sent", queued > 0 ? "" : "0 queued, ",
                  number_member(totals, "sent"));
    if (number_member(destination, "retriable") > 0)
        print_wrapped(2, "%" PRId64 " given up, last on %s; jobherald queue retry sends them again",
                      number_member(destination, "retriable"),
                      query_when(query, time_member(destination, "last_given_up_at")).text);
    if (text_member(destination, "last_answer"))
        print_wrapped(2, "Last answer: %s, on %s", text_member(destination, "last_answer"),
                      query_when(query, time_member(destination, "last_answer_at")).text);
    if (text_member(destination, "remedy"))
        print_wrapped(2, "Remedy: %s", text_member(destination, "remedy"));
}

static bool is_healthy(const json_t *destination)
{
    return text_equal(text_member(destination, "state"), "ok") &&
           number_member(destination, "retriable") == 0;
}

static void print_destinations(const struct query *query, const json_t *destinations)
{
    struct buffer names = {0};
    int64_t healthy = 0;
    int64_t queued = 0;
    int64_t sent = 0;
    size_t index;
    const json_t *item;

    json_array_foreach (destinations, index, item) {
        if (!is_healthy(item))
            continue;
        if (++healthy <= HEALTHY_NAMED)
            buffer_add_item(&names, ", ", text_member(item, "name"));
        queued += number_member(item, "queued");
        sent += number_member(json_object_get(item, "deliveries"), "sent");
    }
    json_array_foreach (destinations, index, item)
        if (healthy <= HEALTHY_IN_FULL || !is_healthy(item))
            print_destination(query, item);
    if (healthy > HEALTHY_IN_FULL) {
        putchar('\n');
        print_wrapped(
            0, "%" PRId64 " destinations are ok (%s%s): %" PRId64 " queued, %" PRId64 " sent",
            healthy, buffer_text(&names), healthy > HEALTHY_NAMED ? ", …" : "", queued, sent);
    }
    buffer_free(&names);
}

static void print_mute(const struct query *query, const json_t *mute)
{
    int64_t starts = time_member(mute, "starts");
    int64_t until = time_member(mute, "until");
    struct buffer line = {0};
    const char *key;
    json_t *value;

    if (starts > query->now)
        buffer_printf(&line, "from %s", local_label(starts).text);
    else
        buffer_add(&line, "in force");
    if (until == UNKNOWN)
        buffer_add(&line, " for ever");
    else
        buffer_printf(&line, " until %s", local_label(until).text);
    json_object_foreach (json_object_get(mute, "keys"), key, value)
        buffer_printf(&line, "; %s %s", key, json_string_value(value));
    if (text_member(mute, "set_by"))
        buffer_printf(&line, "; set by %s", text_member(mute, "set_by"));
    if (text_member(mute, "why"))
        buffer_printf(&line, ": %s", text_member(mute, "why"));
    print_wrapped(0, "Mute %s: %s", text_member(mute, "name"), buffer_text(&line));
    buffer_free(&line);
}

static void print_status(const struct query *query, const json_t *status)
{
    size_t index;
    const json_t *item;

    print_health(query, status);
    json_array_foreach (json_object_get(status, "watches"), index, item)
        print_watch(query, item);
    print_destinations(query, json_object_get(status, "destinations"));
    print_unheard(json_object_get(status, "unheard_failures"));
    json_array_foreach (json_object_get(status, "mutes"), index, item) {
        fputs(index == 0 ? "\n" : "", stdout);
        print_mute(query, item);
    }
}

static enum exit_status show(struct query *query)
{
    json_t *status = status_gather(query->store, state_is_locked(query->directory),
                                   save_trouble_read(query->directory), query->now);
    bool healthy = flag_member(status, "healthy");

    status_add_details(query->store, status, query->now);

    if (flag_given(query->arguments, "json"))
        command_print_json(json_incref(status));
    else
        print_status(query, status);
    json_decref(status);
    return healthy ? EXIT_FINE : EXIT_FAILED;
}

static enum exit_status run(const struct arguments *arguments)
{
    if (arguments->operands.count > 0)
        return usage_error(&status_command, "status takes no arguments");
    return query_run(arguments, REQUEST_STATUS, show, NULL);
}

const struct command status_command = {
    .name = "status",
    .summary = "Show whether the daemon, its watches and its destinations are healthy",
    .help =
        "Usage: jobherald status [-c FILE] [--json]\n"
        "Shows whether the daemon runs, each watch, the destinations and the mutes.\n"
        "Exits with 0 only when all is healthy, so that Nagios or cron can use it.\n\n" QUERY_HELP,
    .flags = QUERY_FLAGS,
    .run = run,
};
