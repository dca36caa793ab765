/* me.c - `jobherald me`. The daemon knows who asks, and checks the values. */
#include <pwd.h>
#include <unistd.h>

#include "cli/client.h"
#include "common/base/buffer.h"
#include "common/base/json.h"
#include "common/model/event_kind.h"

/* The request names the caller, because an admin's history would list everyone's events. */
static enum exit_status show_recent(const struct daemon_place *place)
{
    const struct passwd *caller = getpwuid(geteuid());
    struct buffer events = {0};

    /* One array's starts and successes would fill the list. */
    event_set_write(&events,
                    EVENTS_OWNED & ~EVENT_BIT(EVENT_STARTED) & ~EVENT_BIT(EVENT_COMPLETED));

    json_t *flags =
        json_pack("{ss ss ss so}", "since", "30d", "last", "10", "events", buffer_text(&events),
                  "user", text_to_json(caller ? caller->pw_name : "*"));

    puts("\nYour recent events, without starts and successes (`jobherald explain JOBID` says who "
         "was notified):");
    fflush(stdout);

    enum exit_status status = client_ask_at(place, REQUEST_HISTORY, NULL, flags, -1);

    json_decref(flags);
    buffer_free(&events);
    return status;
}

static enum exit_status show(const struct arguments *arguments)
{
    struct daemon_place place;

    if (!client_find(arguments, &place))
        return EXIT_USAGE;

    enum exit_status status = client_ask_at(&place, REQUEST_ME, NULL, arguments->flags, -1);

    if (status == EXIT_FINE && !flag_given(arguments, "json"))
        status = show_recent(&place);
    client_forget(&place);
    return status;
}

static enum exit_status run(const struct arguments *arguments)
{
    const struct strings *words = &arguments->operands;
    enum request_kind kind = REQUEST_ME_OFF;

    if (words->count == 0)
        return show(arguments);
    while (kind < REQUEST_KIND_COUNT &&
           strcmp(request_rules[kind].command + strlen("me "), words->items[0]) != 0)
        kind++;
    if (kind == REQUEST_KIND_COUNT || (words->count > 1) != (request_rules[kind].operands > 0) ||
        (kind == REQUEST_ME_VIA && words->count > 2))
        return usage_error(&me_command,
                           "give nothing, or: off, on, via NAME, events LIST, notify JOBID");

    struct buffer list = {0};
    enum exit_status status = EXIT_FINE;

    for (size_t i = 1; i < words->count; i++) {
        buffer_add_item(&list, ",", words->items[i]);
        if (kind == REQUEST_ME_NOTIFY && status == EXIT_FINE)
            status = client_ask(arguments, kind, words->items[i]);
    }
    if (kind != REQUEST_ME_NOTIFY)
        status = client_ask(arguments, kind, words->count > 1 ? buffer_text(&list) : NULL);
    buffer_free(&list);
    return status;
}

const struct command me_command = {
    .name = "me",
    .summary = "See and choose where your own alerts go",
    .help =
        "Usage: jobherald me [--json]        where your alerts go, and your recent events\n"
        "       jobherald me off [--for 8h]  no mention, direct message or mail\n"
        "       jobherald me on\n"
        "       jobherald me via NAME        choose among the ways that the site offers\n"
        "       jobherald me events LIST     such as failures,completed,stuck\n"
        "       jobherald me notify JOBID    be notified when this job or array ends\n"
        "`default` in place of NAME or LIST goes back to what the site has chosen.\n\n" CLIENT_HELP,
    .flags = CLIENT_FLAGS "json for ",
    .run = run,
};
