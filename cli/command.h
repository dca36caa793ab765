/* command.h - the program's commands, and what they share. */
#pragma once

#include <jansson.h>

#include "common/base/string_list.h"
#include "daemon/settings/settings.h"

enum exit_status {
    EXIT_FINE = 0,
    EXIT_FAILED = 1,
    EXIT_USAGE = 2, /* or bad settings */
};

/* Every command's flags. One that was not given is NULL, false or empty. */
struct arguments {
    const char *config;
    const char *state_dir;
    const char *events;
    const char *user;
    const char *account;
    const char *node;
    const char *since;
    const char *interval;
    const char *keep;
    const char *logs;
    const char *signatures;
    const char *smtp;
    const char *socket;
    const char *owner;
    const char *until;
    const char *by;
    const char *last;
    bool json;
    bool jobs;
    bool once;
    bool reload;
    bool quote;
    bool detach;
    bool stop;
    bool csv;
    bool completed;
    bool failed_tasks;
    struct strings destination_types;  /* the flags that are named for a type, */
    struct strings destination_values; /* and the value of each */
    struct strings operands;
    json_t *given; /* each by its name, for the daemon: text, or true for a switch */
};

struct command {
    const char *name;
    const char *summary; /* one line, for the list of commands */
    const char *help;    /* all of --help, starting "Usage: " */
    const char *flags;   /* the long names that it takes, each between spaces: " config json " */
    enum exit_status (*run)(const struct arguments *arguments);
};

extern const struct command run_command;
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
extern const struct command capture_command;
extern const struct command diagnose_command;

/* Runs the command that argv names. */
enum exit_status command_main(int argc, char **argv);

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
