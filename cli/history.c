/* history.c - `jobherald history`: lists the stored events that pass its filters. */
#include <time.h>

#include "cli/client.h"
#include "common/base/calendar.h"
#include "common/base/terminal.h"
#include "common/model/cause.h"
#include "daemon/inspect/explain.h"
#include "daemon/message/alert.h"
#include "daemon/message/event_json.h"
#include "daemon/message/job_title.h"
#include "daemon/message/message.h"
#include "daemon/settings/filter.h"
#include "daemon/store/events.h"

enum {
    MAX_LAST = 10000
};

struct history {
    bool json;
    const char *owner; /* who asks, or NULL for an admin */
    struct event_search search;
    struct filter filter;
    struct text_table table;
    size_t count;
    size_t last;         /* --last, or 0 to show every event */
    struct event **kept; /* the newest `last` events, in a ring */
};

/* Of the job, node, watch or destination. An incident's subject is only its cause's id. The caller
 * frees it. */
static char *name_of(const struct event *event)
{
    if (event_has_job(event) || event->text.steps)
        return job_title_with_sample(&event->snapshot);
    return xstrdup(event->subject && event->kind != EVENT_INCIDENT ? event->subject : "-");
}

static void add_row(struct text_table *table, const struct event *event)
{
    const struct snapshot *job = &event->snapshot;
    bool has_job = event_has_job(event);
    struct label when = label_printf("%.16s", local_label(event->observed_at).text);
    struct label id = has_job ? snapshot_label(job) : (struct label){"-"};
    char *cause = has_job ? xstrdup(cause_of(event).name.text) : alert_summary(event, false);
    const char *kind = event_kinds[event->kind].name;
    char *title = name_of(event);

    text_table_add(table, (const char *[]){when.text, id.text, kind, job->user, title,
                                           strcmp(cause, kind) == 0 ? "" : cause});
    free(title);
    free(cause);
}

static void show_event(struct history *history, const struct event *event)
{
    if (history->json) {
        struct event shown = explain_event_for(history->owner, event);

        command_print_json(event_to_json(&shown, false));
        return;
    }
    add_row(&history->table, event);
    text_table_print_if_long(&history->table, stdout);
}

static void event_cb(void *context, const struct stored_event *stored)
{
    struct history *history = context;
    const struct event *event = &stored->event;
    const struct filter *filter = &history->filter;

    /* A route lets health events through its filters; a search should not. */
    if ((filter->count > 0 && event_kind_in(event->kind, EVENTS_HEALTH)) ||
        filter_excluding_key(filter, event))
        return;
    if (history->last > 0) {
        event_destroy(history->kept[history->count % history->last]);
        history->kept[history->count % history->last] = event_copy(event);
    } else {
        show_event(history, event);
    }
    history->count++;
}

static enum exit_status list_events(struct query *query)
{
    struct history *history = query->context;
    const struct filter_condition *user = filter_find(&history->filter, "user");

    /* SQLite finds one plain login far faster than the filter can. */
    if (user && user->globs.count == 1 && !strpbrk(user->globs.items[0], "!*?[\\"))
        history->search.user = user->globs.items[0];

    history->owner = flag_value(query->arguments, "owner");
    if (history->owner)
        history->search.user = history->owner;
    events_search(query->store, &history->search, event_cb, history);
    for (size_t i = history->count - MIN(history->count, history->last); i < history->count; i++) {
        show_event(history, history->kept[i % history->last]);
        event_destroy(history->kept[i % history->last]);
    }
    text_table_print(&history->table, stdout);
    if (history->count == 0 && !history->json)
        puts("No such events.");
    return EXIT_FINE;
}

static enum exit_status run(const struct arguments *arguments)
{
    struct event_search search = {.kinds = EVENTS_ALL, .before = INT64_MAX};
    const char *events = flag_value(arguments, "events");
    const char *last_text = flag_value(arguments, "last");
    int64_t last = last_text ? span_number(span_of(last_text)) : 0;
    struct error err;

    if (arguments->operands.count > 0)
        return usage_error(&history_command,
                           "history takes no arguments; for one job, use explain");
    if (events && event_set_parse(events, &search.kinds, &err) < 0)
        return usage_error(&history_command, "--events: %s", err.text);
    if (query_since(&history_command, arguments, time(NULL), &search.since) != EXIT_FINE)
        return EXIT_USAGE;
    if (last_text && (last < 1 || last > MAX_LAST))
        return usage_error(&history_command, "--last takes a number from 1 to %d", MAX_LAST);

    struct history history = {.json = flag_given(arguments, "json"),
                              .last = (size_t)last,
                              .kept = xcalloc((size_t)last, sizeof(struct event *)),
                              .search = search,
                              .filter = {.events = search.kinds},
                              .table =
                                  text_table_create("OBSERVED\tJOB\tEVENT\tUSER\tNAME\tCAUSE")};
    filter_add_globs(&history.filter, "user", flag_value(arguments, "user"));
    filter_add_globs(&history.filter, "account", flag_value(arguments, "account"));
    filter_add_globs(&history.filter, "node", flag_value(arguments, "node"));

    enum exit_status result = query_run(arguments, REQUEST_HISTORY, list_events, &history);
    filter_free(&history.filter);
    text_table_free(&history.table);
    free(history.kept);
    return result;
}

const struct command history_command = {
    .name = "history",
    .summary = "List past events",
    .help = "Usage: jobherald history [-c FILE] [--json] [FILTER]...\n"
            "Lists the events on record, oldest first, whether or not anyone was notified.\n"
            "A user who is not an admin sees only their own.\n\n" QUERY_HELP OWNER_HELP
            "      --user LIST      these three take globs, as a route does\n"
            "      --account LIST\n"
            "      --node LIST\n"
            "      --events LIST    events or groups (default: all)\n"
            "      --since WHEN     a duration such as 2h, or a date\n"
            "      --last N         only the newest N\n",
    .flags = QUERY_FLAGS "user account node events since last owner ",
    .run = run,
};
