/* explain.c - `jobherald explain`: prints what explain_job gathers. A job gets its timeline and
 * deliveries, and a large array a summary of its failures. */
#include <inttypes.h>
#include <sys/mman.h>

#include "cli/client.h"
#include "common/base/calendar.h"
#include "common/base/files.h"
#include "common/base/json.h"
#include "common/base/map.h"
#include "common/base/terminal.h"
#include "common/base/text.h"
#include "common/model/array.h"
#include "common/model/event_kind.h"
#include "daemon/inspect/explain.h"
#include "daemon/message/event_lists.h"
#include "daemon/store/deliveries.h"
#include "daemon/store/lock.h"

enum {
    JOBS_SHOWN = 20,           /* in full */
    MOST_TASKS_IN_FULL = 3,    /* an array with more is summed up */
    REASONS_ON_ONE_LINE = 100, /* bytes */
    MAX_LIST_BYTES = 4000,     /* of a list of tasks */
};

/* The tasks that have the same cause, or the same fate. */
struct task_group {
    struct ranges tasks;
    char text[];
};

static const json_t *job_at(const json_t *explanations, size_t index)
{
    return json_object_get(json_array_get(explanations, index), "job");
}

static bool is_one_array(const json_t *explanations)
{
    const json_t *first = job_at(explanations, 0);

    for (size_t i = 0; i < json_array_size(explanations); i++)
        if (!text_member(job_at(explanations, i), "array_job_id") ||
            !text_equal(text_member(job_at(explanations, i), "cluster"),
                        text_member(first, "cluster")))
            return false;
    return true;
}

/* The line of a job's values that routes and mutes filter on. */
static void print_filter_values(const json_t *job)
{
    static const char *const names[] = {"account", "partition", "qos", "nodes"};
    struct buffer line = {0};

    for (size_t i = 0; i < ARRAY_SIZE(names); i++)
        if (text_member(job, names[i]))
            buffer_printf_item(&line, ", ", "%s %s", names[i], text_member(job, names[i]));
    if (line.length > 0)
        print_wrapped(0, "With %s", buffer_text(&line));
    buffer_free(&line);
}

static void add_to_group(struct map *groups, const char *text, const char *label)
{
    size_t size = strlen(text) + 1;
    struct task_group *group = map_get(groups, span_of(text), sizeof(*group) + size);

    memcpy(group->text, text, size);
    ranges_add(&group->tasks, label, false);
}

static void print_groups(const char *heading, struct map *groups)
{
    if (map_count(groups) > 0)
        puts(heading);
    MAP_EACH (struct task_group, group, groups) {
        struct buffer tasks = {0};

        ranges_write(&group->tasks, &tasks, MAX_LIST_BYTES);
        print_wrapped(2, "%s: %s", group->text, buffer_text(&tasks));
        buffer_free(&tasks);
    }
    map_free(groups);
}

/* The message's own words may differ from the event's, as in a digest, so none are claimed. */
static void add_teller(struct buffer *out, const json_t *teller)
{
    int64_t others = number_member(teller, "shared_with");

    buffer_printf(out, "the message about \"%s\"", text_member(teller, "summary"));
    if (others > 0)
        buffer_printf(out, " and %" PRId64 " other event%s", others, text_plural(others));
}

/* "sent", or "folded into the message ..., which was sent". */
static void add_fate(struct buffer *out, const json_t *delivery)
{
    const char *fate = text_member(delivery, "fate");
    const json_t *teller = json_object_get(delivery, "told_by");
    bool is_counted = flag_member(delivery, "only_counted");

    if (teller) {
        buffer_add(out, is_counted ? "counted but not named in " : "folded into ");
        add_teller(out, teller);
        buffer_add(out, ", which ");
        fate = text_member(teller, "fate");
        buffer_add(out,
                   text_equal(fate, FATE_QUEUED) || text_equal(fate, FATE_HELD) ? "is " : "was ");
    } else if (flag_member(delivery, "awaits_workflow")) {
        fate = "waits for the next summary of its workflow's run";
    } else if (text_equal(fate, FATE_FOLDED)) {
        fate = "waits for its array's next summary";
    } else if (is_counted) {
        buffer_add(out, "counted but not named in its message; ");
    }
    for (; fate && *fate; fate++)
        buffer_append(out, *fate == '_' ? " " : fate, 1);
}

static void add_fates(struct map *groups, const json_t *event, const char *label)
{
    const json_t *delivery;
    size_t index;

    json_array_foreach (json_object_get(event, "deliveries"), index, delivery) {
        struct buffer text = {0};

        buffer_printf(&text, "%s, ", text_member(delivery, "destination"));
        add_fate(&text, delivery);
        if (text_equal(text_member(delivery, "fate"), FATE_SENT))
            buffer_printf(&text, " %s", local_label(time_member(delivery, "answered_at")).text);
        add_to_group(groups, buffer_text(&text), label);
        buffer_free(&text);
    }
    if (text_member(event, "why_none")) {
        char *text = xasprintf("nobody, as %s", text_member(event, "why_none"));

        add_to_group(groups, text, label);
        free(text);
    }
}

static bool is_trouble(const json_t *event)
{
    struct error err;
    int64_t kind;

    return event_set_parse(text_member(event, "event"), &kind, &err) == 0 &&
           (kind &
            (EVENTS_FAILURES | EVENT_BIT(EVENT_STUCK) | EVENT_BIT(EVENT_COMPLETED_WITH_ERRORS) |
             EVENT_BIT(EVENT_HUNG) | EVENT_BIT(EVENT_DIVERGED) | EVENT_BIT(EVENT_RESTART_LOOP)));
}

static void print_states(const json_t *explanations)
{
    struct map states = {0};
    struct buffer line = {0};

    for (size_t i = 0; i < json_array_size(explanations); i++) {
        const json_t *job = job_at(explanations, i);
        const char *state = flag_member(json_array_get(explanations, i), "held")
                                ? "held"
                                : text_member(job, "state");

        counts_add(&states, state);
        ((struct count *)map_find(&states, span_of(state)))->times +=
            MAX(task_list_count(text_member(job, "array_task_id")), 1) - 1;
    }
    counts_sort(&states);
    MAP_EACH (struct count, count, &states)
        buffer_printf_item(&line, ", ", "%" PRId64 " %s", count->times, count->name);
    print_wrapped(0, "Tasks: %s", buffer_text(&line));
    buffer_free(&line);
    map_free(&states);
}

static void print_array(const json_t *explanations)
{
    const json_t *first = job_at(explanations, 0);
    const char *title = text_member(json_array_get(explanations, 0), "title");
    const char *user = text_member(first, "user");
    struct map causes = {0};
    struct map fates = {0};

    for (size_t i = 0; i < json_array_size(explanations); i++) {
        const json_t *task = json_array_get(explanations, i);
        const json_t *event;
        size_t index;

        json_array_foreach (json_object_get(task, "events"), index, event) {
            if (!is_trouble(event))
                continue;
            add_to_group(&causes, text_member(event, "cause_name"), text_member(task, "label"));
            add_fates(&fates, event, text_member(task, "label"));
        }
    }
    print_coloured(COLOUR_BOLD, 0, "Array %s (%s) of %s, on cluster %s",
                   text_member(first, "array_job_id"), title ? title : "no name",
                   user ? user : "an unknown owner", text_member(first, "cluster"));
    print_filter_values(first);
    print_states(explanations);
    print_groups("What went wrong:", &causes);
    print_groups("Who was notified of that:", &fates);
    print_wrapped(0, "For one task's timeline, name it: jobherald explain %s_TASK",
                  text_member(first, "array_job_id"));
}

static const char *or_else(const char *text, const char *fallback)
{
    return text ? text : fallback;
}

static void print_step(const json_t *step)
{
    const char *captured = text_member(step, "captured_at");
    const char *reason = text_member(step, "reason");
    int64_t restarts = number_member(step, "restarts");
    struct label when =
        captured ? label_printf("%s %s", captured, or_else(text_member(step, "zone"), ""))
                 : local_label(time_member(step, "observed_at"));

    print_wrapped(2, "%s  %s%s%s%s%s", when.text, text_member(step, "state"), reason ? " (" : "",
                  or_else(reason, ""), reason ? ")" : "",
                  restarts > 0 ? label_printf(", restart %" PRId64, restarts).text : "");
}

static const char *waiting_words(const json_t *delivery)
{
    if (flag_member(delivery, "quiet_hours"))
        return " until its quiet hours end";
    if (flag_member(delivery, "postponed"))
        return " for another try";
    return flag_member(delivery, "grouped") ? " for its owner's digest" : ", not tried yet";
}

static void print_delivery(const json_t *delivery)
{
    const char *fate = text_member(delivery, "fate");
    const char *answer = text_member(delivery, "answer");
    int64_t attempts = number_member(delivery, "attempts");
    int64_t others = number_member(delivery, "shared_with");
    bool queued = text_equal(fate, FATE_QUEUED);
    struct buffer line = {0};

    buffer_printf(&line, "%s, by route %s: ", text_member(delivery, "destination"),
                  or_else(text_member(delivery, "route"), "-"));
    add_fate(&line, delivery);
    if (queued && !answer)
        buffer_add(&line, waiting_words(delivery));
    if (answer)
        buffer_printf(&line, "%s %s, %s", queued ? "; last tried" : "",
                      local_label(time_member(delivery, "answered_at")).text, answer);
    if (attempts > 1)
        buffer_printf(&line, ", on attempt %" PRId64, attempts);
    if (others > 0)
        buffer_printf(&line, ", in one message with %" PRId64 " other event%s", others,
                      text_plural(others));
    print_wrapped(4, "%s", buffer_text(&line));
    if (text_member(delivery, "held_up"))
        print_wrapped(6, "%s", text_member(delivery, "held_up"));
    buffer_free(&line);
}

/* `member` holds the reasons in one line. */
static void print_reasons(const char *heading, const json_t *event, const char *member)
{
    const char *reasons = text_member(event, member);
    const json_t *reason;
    size_t index;

    if (!reasons)
        return;
    if (strlen(reasons) <= REASONS_ON_ONE_LINE) {
        print_wrapped(4, "%s: %s", heading, reasons);
        return;
    }
    print_wrapped(4, "%s:", heading);
    json_array_foreach (json_object_get(event, "routing_reasons"), index, reason)
        print_wrapped(6, "%s", json_string_value(reason));
}

static void print_event(const json_t *event)
{
    size_t index;
    const json_t *delivery;

    print_wrapped(2, "%s  %s: %s", local_label(time_member(event, "observed_at")).text,
                  text_member(event, "event"), text_member(event, "summary"));
    if (text_member(event, "incident_note"))
        print_wrapped(4, "%s", text_member(event, "incident_note"));
    print_reasons("Nobody was notified", event, "why_none");
    json_array_foreach (json_object_get(event, "deliveries"), index, delivery)
        print_delivery(delivery);
    print_reasons("Not notified", event, "skipped");
}

static void print_job(const struct query *query, const json_t *explanation)
{
    const json_t *job = json_object_get(explanation, "job");
    const json_t *events = json_object_get(explanation, "events");
    size_t index;
    const json_t *item;

    print_coloured(COLOUR_BOLD, 0, "Job %s (%s) of %s, on cluster %s: %s",
                   text_member(explanation, "label"),
                   or_else(text_member(explanation, "title"), "no name"),
                   or_else(text_member(job, "user"), "an unknown owner"),
                   text_member(job, "cluster"), text_member(job, "state"));
    print_filter_values(job);
    print_wrapped(0, "File: %s", text_member(explanation, "file"));
    print_wrapped(0, "Last snapshot read: %s",
                  query_when(query, time_member(job, "observed_at")).text);
    puts("Timeline:");
    json_array_foreach (json_object_get(explanation, "timeline"), index, item)
        print_step(item);
    puts(json_array_size(events) > 0 ? "Events:" : "Events: none.");
    json_array_foreach (events, index, item)
        print_event(item);
    if (flag_member(explanation, "held"))
        print_wrapped(0, "It is held (%s), and waits until it is released with scontrol release.",
                      or_else(text_member(job, "reason"), text_member(job, "state")));
    else if (slurm_state_find(text_member(job, "state"))->class != STATE_ENDED)
        print_wrapped(0, "No capture has shown this run's end yet.");
    else if (json_array_size(events) == 0)
        print_wrapped(0, "Its end was handled earlier, and retention has removed the details.");
}

static void print_jobs(const struct query *query, json_t *explanations)
{
    size_t count = json_array_size(explanations);

    if (!flag_given(query->arguments, "json") && count > MOST_TASKS_IN_FULL &&
        is_one_array(explanations)) {
        print_array(explanations);
        return;
    }

    for (size_t i = 0; i < count; i++) {
        if (flag_given(query->arguments, "json")) {
            command_print_json(json_incref(json_array_get(explanations, i)));
        } else if (i < JOBS_SHOWN) {
            fputs(i ? "\n" : "", stdout);
            print_job(query, json_array_get(explanations, i));
        }
    }
    if (!flag_given(query->arguments, "json") && count > JOBS_SHOWN)
        printf("\nAnd %zu more: name a task, as ID_TASK, or use --json.\n", count - JOBS_SHOWN);
}

static void print_unknown(const struct query *query, const char *label)
{
    json_t *reasons = explain_unknown(query->store, label, state_is_locked(query->directory),
                                      flag_value(query->arguments, "owner"));

    if (flag_given(query->arguments, "json")) {
        command_print_json(json_pack("{ss sn so}", "label", label, "job", "reasons", reasons));
        return;
    }
    print_wrapped(0, "Job %s is not known. The likely reasons:", label);
    for (size_t i = 0; i < json_array_size(reasons); i++)
        print_wrapped(0, "- %s", json_string_value(json_array_get(reasons, i)));
    json_decref(reasons);
}

static enum exit_status show(struct query *query)
{
    const char *label = query->arguments->operands.items[0];
    json_t *explanations = explain_job(query->store, label, flag_value(query->arguments, "owner"));
    bool known = json_array_size(explanations) > 0;

    if (known)
        print_jobs(query, explanations);
    else
        print_unknown(query, label);
    json_decref(explanations);
    return known ? EXIT_FINE : EXIT_FAILED;
}

static enum exit_status check_label(const struct arguments *arguments)
{
    if (arguments->operands.count != 1 || !explain_label_is_valid(arguments->operands.items[0]))
        return usage_error(
            &explain_command,
            "name one job, such as 242645, 49_1 or 52+1; for a node, use history --node");
    return EXIT_FINE;
}

static enum exit_status show_failed_tasks(struct query *query)
{
    struct error err;
    char *list = explain_failed_tasks(query->store, query->arguments->operands.items[0],
                                      flag_value(query->arguments, "owner"), &err);

    if (!list)
        return command_failed(&err);
    puts(list);
    free(list);
    return EXIT_FINE;
}

/* The output is never empty, whatever has failed: for an empty --array=, sbatch would run the
 * script as a plain job. The daemon runs this too, so its output is kept only if it has succeeded.
 */
static enum exit_status run_failed_tasks(const struct arguments *arguments)
{
    int reply = memfd_create("reply", MFD_CLOEXEC);
    enum exit_status status = check_label(arguments);

    if (status == EXIT_FINE)
        status = query_run_into(arguments, REQUEST_EXPLAIN, show_failed_tasks, NULL, reply);
    if (status == EXIT_FINE)
        command_print_file(reply);
    else
        puts("none");
    close_quietly(reply);
    return status;
}

static enum exit_status run(const struct arguments *arguments)
{
    if (flag_given(arguments, "failed-tasks"))
        return run_failed_tasks(arguments);
    if (check_label(arguments) != EXIT_FINE)
        return EXIT_USAGE;
    return query_run(arguments, REQUEST_EXPLAIN, show, NULL);
}

const struct command explain_command = {
    .name = "explain",
    .summary = "Show one job's timeline, and who was notified or why nobody was",
    .help = "Usage: jobherald explain [-c FILE] [--json] JOBID\n"
            "       jobherald explain [-c FILE] --failed-tasks ARRAY_ID\n"
            "Shows the job's timeline and its file, and for each event the route or mute that\n"
            "decided, and what was sent. JOBID may be a task (49_1) or a component (52+1).\n"
            "For a job that is not known it gives the likely reasons, and exits with 1.\n"
            "A user who is not an admin sees only their own jobs.\n\n" QUERY_HELP OWNER_HELP
            "      --failed-tasks   print the tasks that did not complete, as sbatch takes them;\n"
            "                       with none to list, print \"none\" and exit with 1\n",
    .flags = QUERY_FLAGS "failed-tasks owner ",
    .run = run,
};
