/* command.h - the program's commands, their flags, and the settings that the flags lead to. */
#pragma once

#include <jansson.h>

#include "common/base/string_list.h"
#include "daemon/control/call.h"
#include "daemon/settings/load.h"

#define PACKAGED_USER "jobherald"

struct arguments {
    /* The flags that were given, by name: text, or true for a switch. A command reads this map
     * whether it does the work itself or sends the map to the daemon. */
    json_t *flags;
    struct strings destination_types;  /* the destination flags, in the order given */
    struct strings destination_values; /* the value of each of those flags */
    struct strings operands;
    struct strings command_line; /* as it was typed, from the command's name on */
};

struct command {
    const char *name;
    const char *summary; /* one line, for the list of commands */
    const char *help;    /* all of --help, starting "Usage: " */
    const char *flags;   /* the long names that it takes, each between spaces: " config json " */
    bool takes_filters;  /* each filter key is a flag too */
    enum exit_status (*run)(const struct arguments *arguments);
};

extern const struct command run_command;
extern const struct command why_command;
extern const struct command follow_command;
extern const struct command replay_command;
extern const struct command check_command;
extern const struct command test_command;
extern const struct command status_command;
extern const struct command queue_command;
extern const struct command explain_command;
extern const struct command history_command;
extern const struct command report_command;
extern const struct command me_command;
extern const struct command mute_command;
extern const struct command unmute_command;
extern const struct command backup_command;
extern const struct command restore_command;
extern const struct command capture_command;
extern const struct command diagnose_command;

/* Runs the command that argv names. */
enum exit_status command_main(int argc, char **argv);

/* `name` is a flag's long name, such as "state-dir". The value is NULL if it was not given. */
const char *flag_value(const struct arguments *arguments, const char *name);
bool flag_given(const struct arguments *arguments, const char *name);

/* Says what is wrong, points to the command's --help, and returns EXIT_USAGE. */
enum exit_status usage_error(const struct command *command, const char *format, ...) PRINTF_LIKE(2);

/* Logs the error, and returns EXIT_FAILED. */
enum exit_status command_failed(const struct error *err);
/* Loads the file that -c names, or the default one. Prints its errors and warnings to stderr, and
 * returns NULL if there were errors. */
struct settings *command_settings(const struct arguments *arguments, enum settings_scope scope);

/* Prints the errors and warnings to stderr, and empties the report. */
void command_print_report(struct settings_report *report);

/* Prints `object` as one line, and releases it. */
void command_print_json(json_t *object);
/* Prints the rest of an open file. Returns 0, or -1 if it cannot be read. */
int command_print_file(int fd);

/* For struct command's `flags` and `help`: the flags that stand in for a settings file. */
#define DESTINATION_FLAGS " slack teams webhook ntfy discord email smtp "
#define DESTINATION_FLAGS_HELP                                                                     \
    "      --slack URL      post to a Slack incoming webhook\n"                                    \
    "      --teams URL      post to a Teams workflow\n"                                            \
    "      --discord URL    post to a Discord webhook\n"                                           \
    "      --ntfy URL       push to an ntfy topic; with only a server, to a private one\n"         \
    "      --webhook URL    post the events as JSON\n"                                             \
    "      --email ADDRESS  send mail there; {user}@DOMAIN is each job's owner\n"                  \
    "      --smtp URL       the mail server (default: smtp://localhost)\n"

/* Settings that watch `directories`, and have a destination for each flag. */
struct settings *destination_flags_settings(const struct arguments *arguments,
                                            const struct strings *directories,
                                            struct settings_report *report);
/* True for --smtp with no --email. */
bool destination_flags_lack_email(const struct arguments *arguments);
