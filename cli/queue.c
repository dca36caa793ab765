/* queue.c - `jobherald queue`, which lists the deliveries that wait, and its `drop` and `retry`. */
#include <inttypes.h>
#include <time.h>
#include <unistd.h>

#include "cli/client.h"
#include "common/base/calendar.h"
#include "common/base/json.h"
#include "common/base/log.h"
#include "common/base/logins.h"
#include "common/base/terminal.h"
#include "common/base/text.h"
#include "daemon/control/admin_calls.h"
#include "daemon/inspect/explain.h"
#include "daemon/inspect/status.h"
#include "daemon/message/event_json.h"
#include "daemon/store/deliveries.h"
#include "daemon/store/destinations.h"
#include "daemon/store/events.h"
#include "daemon/store/lock.h"
#include "daemon/store/meta.h"
#include "daemon/store/open.h"

struct queue_rows {
    const struct query *query;
    struct text_table table;
    size_t count;
    struct event *event; /* in hand */
    int64_t event_row;
    int64_t next_try_at; /* of the destination in hand */
};

/* Unix time, to the minute, as quiet hours are set. */
static int64_t end_of_quiet_hours(const struct queue_rows *rows, const char *destination)
{
    struct store *store = rows->query->store;
    struct strings texts = {0};
    struct delivery delivery;
    int64_t due_ms = UNKNOWN;

    if (deliveries_find(store, rows->event_row, destination, &delivery, &texts))
        due_ms = groups_load(store, delivery.group_id, &texts).due_ms;
    strings_free(&texts);
    if (due_ms == UNKNOWN)
        return UNKNOWN;
    return ((due_ms - meta_queue_clock_lead_ms(store)) / SECOND_MS + MINUTE / 2) / MINUTE * MINUTE;
}

static struct label quiet_hours_wait(const struct queue_rows *rows, const char *destination)
{
    int64_t end = end_of_quiet_hours(rows, destination);

    if (end <= rows->query->now)
        return label_printf("was held for quiet hours");
    return label_printf("quiet hours until %.16s", local_label(end).text);
}

/* Its last answer, or else what it waits for; NULL if that is only its turn. */
static const char *progress_of(const struct delivery_report *delivery)
{
    if (delivery->answer)
        return delivery->answer;
    if (text_equal(delivery->fate, FATE_FOLDED))
        return delivery->told_by == UNKNOWN ? "waits for a summary" : "part of another alert";
    if (text_equal(delivery->fate, FATE_HELD))
        return "waits for its cause";
    if (delivery->delay == DELAY_RETRY)
        return "waits for another try";
    return delivery->is_grouped ? "waits for a digest" : NULL;
}

static void delivery_cb(void *context, const struct delivery_report *delivery)
{
    struct queue_rows *rows = context;
    const struct event *event = rows->event;

    rows->count++;
    if (flag_given(rows->query->arguments, "json")) {
        json_t *object = event_to_json(event, false);
        json_t *fate = explain_delivery(delivery);

        json_object_update(object, fate);
        json_decref(fate);
        json_object_set_new(object, "next_try_at", time_to_json(rows->next_try_at));
        command_print_json(object);
        return;
    }
    struct label job = event_has_job(event) ? snapshot_label(&event->snapshot)
                                            : label_printf("%s", event->subject);
    struct label age = duration_label(rows->query->now - event->observed_at);
    struct label quiet = {""};

    if (!delivery->answer && delivery->delay == DELAY_QUIET_HOURS)
        quiet = quiet_hours_wait(rows, delivery->destination);
    text_table_add(&rows->table,
                   (const char *[]){delivery->destination, job.text, event_kinds[event->kind].name,
                                    age.text, label_printf("%" PRId64, delivery->attempts).text,
                                    quiet.text[0] ? quiet.text : progress_of(delivery)});
    text_table_print_if_long(&rows->table, stdout);
}

static enum exit_status list(struct query *query)
{
    struct queue_rows rows = {
        query, text_table_create("DESTINATION\tJOB\tEVENT\tAGE\tTRIES\tSTATUS"), .count = 0};
    struct strings names = destinations_names(query->store);
    struct strings waits = {0};

    for (size_t i = 0; i < names.count; i++) {
        struct numbers owed = deliveries_owed(query->store, names.items[i]);

        rows.next_try_at = status_next_try_at(query->store, names.items[i], query->now);
        if (owed.count > 0 && rows.next_try_at != UNKNOWN && !flag_given(query->arguments, "json"))
            strings_take(&waits, xasprintf("Next try of %s: %s", names.items[i],
                                           local_label(rows.next_try_at).text));
        for (size_t j = 0; j < owed.count; j++) {
            rows.event_row = owed.items[j];
            if ((rows.event = events_load(query->store, owed.items[j])))
                deliveries_report(query->store, owed.items[j], names.items[i], delivery_cb, &rows);
            event_destroy(rows.event);
        }
        free(owed.items);
    }
    text_table_print(&rows.table, stdout);
    for (size_t i = 0; i < waits.count; i++)
        print_wrapped(0, "%s", waits.items[i]);
    if (rows.count == 0 && !flag_given(query->arguments, "json"))
        puts("Nothing is queued.");
    text_table_free(&rows.table);
    strings_free(&waits);
    strings_free(&names);
    return EXIT_FINE;
}

/* With no daemon to ask, the command locks the database and drops the queue as the daemon would. */
static enum exit_status drop_while_stopped(const struct arguments *arguments, const char *state_dir)
{
    struct error err;
    struct cycle cycle = {.store = store_open(state_dir, &err), .now = time(NULL)};
    struct call call = {
        .request = {REQUEST_QUEUE_DROP, arguments->operands.items[1], .flags = arguments->flags}};

    if (!cycle.store)
        return command_failed(&err);
    call.login = login_of_uid(getuid());
    call.login = call.login ? call.login : xasprintf("uid %u", getuid());
    store_begin(cycle.store);
    admin_change_queue(&cycle, &call);
    if (store_commit(cycle.store, &err) < 0)
        call.status = (int)command_failed(&err);
    else if (call.status != EXIT_FINE)
        log_error("%s", call.remark.text);
    else
        fputs(buffer_text(&call.output), stdout);
    cycle_end(&cycle, false);
    store_close(cycle.store);
    buffer_free(&call.output);
    free(call.login);
    return (enum exit_status)call.status;
}

static enum exit_status change(const struct arguments *arguments, enum request_kind kind)
{
    struct daemon_place place;

    if (!client_find(arguments, &place))
        return EXIT_USAGE;
    client_prefer_follow(arguments, kind, NULL, &place);

    bool is_stopped = kind == REQUEST_QUEUE_DROP && !flag_given(arguments, "socket") &&
                      store_is_readable(place.state_dir) && !state_is_locked(place.state_dir);
    enum exit_status status;

    if (is_stopped)
        status = drop_while_stopped(arguments, place.state_dir);
    else
        status = client_ask_at(&place, kind, arguments->operands.items[1], arguments->flags, -1);
    client_forget(&place);
    return status;
}

static enum exit_status run(const struct arguments *arguments)
{
    const struct strings *words = &arguments->operands;

    if (words->count == 2 && strcmp(words->items[0], "retry") == 0)
        return change(arguments, REQUEST_QUEUE_RETRY);
    if (flag_given(arguments, "since"))
        return usage_error(&queue_command, "--since goes with retry");
    if (words->count == 2 && strcmp(words->items[0], "drop") == 0)
        return change(arguments, REQUEST_QUEUE_DROP);
    if (words->count > 0)
        return usage_error(&queue_command,
                           "give no arguments, or: drop DESTINATION, or: retry DESTINATION");
    return query_run(arguments, REQUEST_QUEUE, list, NULL);
}

const struct command queue_command = {
    .name = "queue",
    .summary = "List or drop the unsent alerts, or retry those that were given up",
    .help =
        "Usage: jobherald queue [-c FILE] [--json]\n"
        "       jobherald queue drop DESTINATION\n"
        "       jobherald queue retry DESTINATION [--since WHEN]\n"
        "Lists each event that has not been sent yet, with its last answer or what it waits\n"
        "for, such as a digest, an array's summary or the end of quiet hours.\n"
        "drop discards all of them for one destination. retry queues again what it has given\n"
        "up. A reload retries blocked destinations and refused addresses at once.\n\n" QUERY_HELP
        "      --since WHEN     only what was given up since then: a duration, or a date\n",
    .flags = QUERY_FLAGS "since ",
    .run = run,
};
