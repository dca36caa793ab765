/* queue.c - `jobherald queue`, and its `drop`: the one write that is not the daemon's. */
#include <inttypes.h>

#include "cli/query.h"
#include "common/log.h"
#include "common/text.h"
#include "common/text_table.h"
#include "inspect/explain.h"
#include "message/event_json.h"
#include "store/destinations.h"
#include "store/lock.h"
#include "store/open.h"
#include "store/outbox.h"

struct queue_rows {
    const struct query *query;
    struct text_table table;
    size_t count;
};

static void delivery_cb(void *context, const struct event *event,
                        const struct stored_delivery *delivery)
{
    struct queue_rows *rows = context;

    rows->count++;
    if (rows->query->arguments->json) {
        json_t *object = event_to_json(event, false);
        json_t *fate = explain_delivery(delivery);

        json_object_update(object, fate);
        json_decref(fate);
        command_print_json(object);
        return;
    }
    struct label job = event_has_job(event) ? snapshot_label(&event->snapshot)
                                            : label_printf("%s", event->subject);
    struct label age = duration_label(rows->query->now - event->observed_at);
    const char *waits_for = delivery->grouped ? "waits for a digest" : NULL;

    text_table_add(&rows->table,
                   (const char *[]){delivery->destination, job.text, event_kinds[event->kind].name,
                                    age.text, label_printf("%" PRId64, delivery->attempts).text,
                                    delivery->answer ? delivery->answer : waits_for});
    text_table_print_if_long(&rows->table, stdout);
}

static enum exit_status list(struct query *query)
{
    struct queue_rows rows = {
        query, text_table_create("DESTINATION\tJOB\tEVENT\tAGE\tTRIES\tLAST ANSWER"), 0};
    struct strings names = destinations_names(query->store);

    for (size_t i = 0; i < names.count; i++)
        deliveries_queued(query->store, names.items[i], delivery_cb, &rows);
    text_table_print(&rows.table, stdout);
    if (rows.count == 0 && !query->arguments->json)
        puts("Nothing is queued.");
    text_table_free(&rows.table);
    strings_free(&names);
    return EXIT_FINE;
}

static enum exit_status drop_queue(struct query *query, const char *name)
{
    struct error err;
    int64_t dropped = 0;

    store_close(query->store);
    query->store = store_open(query->directory, &err);
    if (query->store) {
        store_begin(query->store);
        dropped = outbox_abandon(query->store, name, INT64_MAX, 0, FATE_DROPPED,
                                 "by jobherald queue drop", query->now);
    }
    if (!query->store || store_commit(query->store, &err) < 0)
        return command_failed(&err);
    if (query->arguments->json)
        command_print_json(
            json_pack("{ss sI}", "destination", name, "dropped", (json_int_t)dropped));
    else
        printf("Dropped %" PRId64 " event%s that waited for %s.\n", dropped, text_plural(dropped),
               name);
    return EXIT_FINE;
}

static enum exit_status drop(struct query *query)
{
    const char *wanted = query->arguments->operands.items[1];
    struct strings names = destinations_names(query->store);
    enum exit_status result = EXIT_FAILED;
    size_t index = 0;

    while (index < names.count && strcasecmp(names.items[index], wanted) != 0)
        index++;
    if (index == names.count) {
        char *known = strings_join(&names, ", ");

        result = usage_error(&queue_command, "no such destination; there are: %s", known);
        free(known);
    } else if (state_is_locked(query->directory)) {
        log_error("the daemon is running; stop it before you drop a queue");
    } else {
        result = drop_queue(query, names.items[index]);
    }
    strings_free(&names);
    return result;
}

static enum exit_status run(const struct arguments *arguments)
{
    const struct strings *words = &arguments->operands;
    bool dropping = words->count == 2 && strcmp(words->items[0], "drop") == 0;
    if (words->count > 0 && !dropping)
        return usage_error(&queue_command, "give no arguments, or: drop DESTINATION");
    return query_run(arguments, dropping ? drop : list, NULL);
}

const struct command queue_command = {
    .name = "queue",
    .summary = "List what waits to be posted, or drop it",
    .help = "Usage: jobherald queue [-c FILE] [--json] [drop DESTINATION]\n"
            "Lists the events that wait. A reload retries blocked destinations at once.\n"
            "drop discards one destination's queue, and needs the daemon stopped.\n\n" QUERY_HELP,
    .flags = QUERY_FLAGS,
    .run = run,
};
