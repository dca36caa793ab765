/* mute.c - `jobherald mute` and `jobherald unmute`. The daemon checks the flags. */
#include "cli/client.h"

static enum exit_status run_mute(const struct arguments *arguments)
{
    if (arguments->operands.count > 0)
        return usage_error(&mute_command,
                           "mute takes only flags; quote a reason or a date that has spaces");
    return client_ask(arguments, REQUEST_MUTE, NULL);
}

const struct command mute_command = {
    .name = "mute",
    .summary = "Silence some events for a while (admins)",
    .help = "Usage: jobherald mute [FILTER]... --for 2h [--why TEXT]\n"
            "Has the running daemon record those events without sending them, and prints the\n"
            "mute's id. With no filter it silences every job and node.\n\n"
            "      --for DURATION   when it ends, counted from its start\n"
            "      --until DATE     or a local time: 17:00, \"2027-01-15 08:00\", or forever\n"
            "      --starts DATE    when it starts (default: now)\n"
            "      --why TEXT       shown by status and explain, also to the jobs' owners\n"
            "      --to LIST        only at these destinations\n"
            "      --events LIST    only these events or groups\n"
            "      --user --group --account --partition --qos --name --node --cluster\n"
            "      --comment --command --work-dir --interactive --previous-state\n"
            "      --cancelled-by --exit-code --cause --min-runtime\n"
            "                       any filter key of a route, with the value that it takes there\n"
            "      --json           print the id and the times as JSON\n" CLIENT_HELP,
    .flags = CLIENT_FLAGS "json for until starts why events to ",
    .takes_filters = true,
    .run = run_mute,
};

static enum exit_status run_unmute(const struct arguments *arguments)
{
    if (arguments->operands.count != 1)
        return usage_error(&unmute_command,
                           "name one mute by its id, which jobherald status shows");
    return client_ask(arguments, REQUEST_UNMUTE, arguments->operands.items[0]);
}

const struct command unmute_command = {
    .name = "unmute",
    .summary = "End a mute (admins)",
    .help =
        "Usage: jobherald unmute ID\n"
        "Ends a mute that `jobherald mute` has set. What it silenced is not sent.\n\n" CLIENT_HELP,
    .flags = CLIENT_FLAGS,
    .run = run_unmute,
};
