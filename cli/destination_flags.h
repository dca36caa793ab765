/* destination_flags.h - --slack, --email and the like, which stand in for a settings file. */
#pragma once

#include "cli/command.h"
#include "daemon/settings/load.h"

/* For struct command's `flags` and `help`. */
#define DESTINATION_FLAGS " slack teams webhook ntfy discord email smtp "
#define DESTINATION_FLAGS_HELP                                                                     \
    "      --slack URL      post to a Slack incoming webhook\n"                                    \
    "      --teams URL      post to a Teams workflow\n"                                            \
    "      --discord URL    post to a Discord webhook\n"                                           \
    "      --ntfy URL       push to an ntfy topic\n"                                               \
    "      --webhook URL    post the events as JSON\n"                                             \
    "      --email ADDRESS  send mail there; {user}@DOMAIN is each job's owner\n"                  \
    "      --smtp URL       the mail server (default: smtp://localhost)\n"

/* Settings that watch `directories`, and have a destination for each flag. */
struct settings *destination_flags_settings(const struct arguments *arguments,
                                            const struct strings *directories,
                                            struct settings_report *report);
/* True for --smtp with no --email. */
bool destination_flags_lack_email(const struct arguments *arguments);
