#include "cli/command.h"

#include <errno.h>
#include <getopt.h>
#include <unistd.h>

#include "common/base/charset.h"
#include "common/base/json.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "daemon/control/call.h"
#include "daemon/destination/type.h"
#include "daemon/settings/load.h"

static const struct command *const commands[] = {
    &follow_command,  &run_command,    &replay_command,  &check_command,
    &test_command,    &status_command, &queue_command,   &explain_command,
    &history_command, &report_command, &me_command,      &mute_command,
    &unmute_command,  &backup_command, &capture_command, &diagnose_command,
};

#define FLAG(name, kind, member)                                                                   \
    {                                                                                              \
        name, kind, offsetof(struct arguments, member)                                             \
    }

static const struct flag {
    const char *name;
    enum {
        SWITCH,
        VALUE,
        DESTINATION,
        FOR_DAEMON
    } kind;
    size_t offset;
} flags[] = {
    FLAG("config", VALUE, config), /* first, because -c stands for it */
    FLAG("state-dir", VALUE, state_dir),
    FLAG("events", VALUE, events),
    FLAG("user", VALUE, user),
    FLAG("account", VALUE, account),
    FLAG("node", VALUE, node),
    FLAG("since", VALUE, since),
    FLAG("interval", VALUE, interval),
    FLAG("keep", VALUE, keep),
    FLAG("json", SWITCH, json),
    FLAG("jobs", SWITCH, jobs),
    FLAG("once", SWITCH, once),
    FLAG("reload", SWITCH, reload),
    FLAG("csv", SWITCH, csv),
    FLAG("quote", SWITCH, quote),
    FLAG("detach", SWITCH, detach),
    FLAG("stop", SWITCH, stop),
    FLAG("socket", VALUE, socket),
    FLAG("owner", VALUE, owner),
    FLAG("until", VALUE, until),
    FLAG("by", VALUE, by),
    FLAG("last", VALUE, last),
    FLAG("for", FOR_DAEMON, given),
    FLAG("starts", FOR_DAEMON, given),
    FLAG("why", FOR_DAEMON, given),
    FLAG("group", FOR_DAEMON, given),
    FLAG("partition", FOR_DAEMON, given),
    FLAG("qos", FOR_DAEMON, given),
    FLAG("name", FOR_DAEMON, given),
    FLAG("cluster", FOR_DAEMON, given),
    FLAG("cause", FOR_DAEMON, given),
    FLAG("exit-code", FOR_DAEMON, given),
    FLAG("to", FOR_DAEMON, given),

    FLAG("slack", DESTINATION, destination_values),
    FLAG("teams", DESTINATION, destination_values),
    FLAG("webhook", DESTINATION, destination_values),
    FLAG("ntfy", DESTINATION, destination_values),
    FLAG("discord", DESTINATION, destination_values),
    FLAG("email", DESTINATION, destination_values),
    FLAG("smtp", VALUE, smtp),
    FLAG("failed-tasks", SWITCH, failed_tasks),
    FLAG("logs", VALUE, logs),
    FLAG("signatures", VALUE, signatures),
    FLAG("completed", SWITCH, completed),
};

enum {
    FIRST_FLAG = 256 /* getopt's code for flags[0] */
};

static void print_overview(FILE *out)
{
    fputs("Usage: jobherald COMMAND [OPTION]...\n"
          "Alerts by chat, push or e-mail when a Slurm job fails.\n\nCommands:\n",
          out);
    for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
        fprintf(out, "  %-9s%s\n", commands[i]->name, commands[i]->summary);
    fputs("\n`jobherald COMMAND --help` says more; `jobherald --version` gives the version.\n"
          "Exit status: 0 fine, 1 the work failed, 2 wrong usage or settings.\n",
          out);
}

enum exit_status usage_error(const struct command *command, const char *format, ...)
{
    struct error what;

    FORMAT_INTO(what.text, format);
    log_error("%s", what.text);
    fprintf(stderr, "Try `jobherald %s%s--help`.\n", command ? command->name : "",
            command ? " " : "");
    return EXIT_USAGE;
}

enum exit_status command_failed(const struct error *err)
{
    log_error("%s", err->text);
    return EXIT_FAILED;
}

/* A misplaced argument may be a URL, which must not be shown. */
static struct label safe_word(const char *word)
{
    int length = (int)MIN(strcspn(word, "=:/"), 40);

    return label_printf("%.*s", length, word);
}

/* A filter that is given twice is one list. */
static void note_given(json_t *given, const char *name, const char *value)
{
    const char *earlier =
        strstr(MUTE_KEY_FLAGS, label_printf(" %s ", name).text) ? text_member(given, name) : NULL;
    struct buffer text = {0};

    buffer_printf(&text, "%s%s", earlier ? earlier : "", earlier ? "," : "");
    utf8_add_repaired(&text, span_of(value ? value : ""));
    json_object_set_new(given, name, value ? json_string(buffer_text(&text)) : json_true());
    buffer_free(&text);
}

static void set_flag(struct arguments *arguments, const struct flag *flag, const char *value)
{
    void *member = (char *)arguments + flag->offset;

    note_given(arguments->given, flag->name, value);
    if (flag->kind == SWITCH)
        *(bool *)member = true;
    else if (flag->kind == VALUE)
        *(const char **)member = value;
    else if (flag->kind == DESTINATION)
        strings_add(member, value);
    if (flag->kind == DESTINATION)
        strings_add(&arguments->destination_types, flag->name);
}

/* Returns false if the command must not run, with *status as the program's. */
static bool parse_arguments(const struct command *command, int argc, char **argv,
                            struct arguments *arguments, enum exit_status *status)
{
    struct option options[ARRAY_SIZE(flags) + 2] = {{"help", no_argument, NULL, 'h'}};
    const char *letters = strstr(command->flags, " config ") ? "-:hc:" : "-:h";
    size_t count = 1;
    int code;

    for (size_t i = 0; i < ARRAY_SIZE(flags); i++)
        if (strstr(command->flags, label_printf(" %s ", flags[i].name).text))
            options[count++] =
                (struct option){flags[i].name, flags[i].kind != SWITCH, NULL, FIRST_FLAG + (int)i};

    while ((code = getopt_long(argc, argv, letters, options, NULL)) != -1) {
        if (code == 1) {
            strings_add(&arguments->operands, optarg);
        } else if (code == 'c' || code >= FIRST_FLAG) {
            set_flag(arguments, &flags[code == 'c' ? 0 : code - FIRST_FLAG], optarg);
        } else if (code == 'h') {
            fputs(command->help, stdout);
            *status = EXIT_FINE;
            return false;
        } else {
            struct label flag = optopt > 0 && optopt < FIRST_FLAG ? label_printf("-%c", optopt)
                                                                  : safe_word(argv[optind - 1]);

            *status = code == ':'
                          ? usage_error(command, "%s needs a value", flag.text)
                          : usage_error(command, "%s has no option %s", command->name, flag.text);
            return false;
        }
    }
    while (optind < argc)
        strings_add(&arguments->operands, argv[optind++]);
    return true;
}

static enum exit_status run_named(int argc, char **argv)
{
    struct nearest nearest = {.word = argv[0]};

    for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
        struct arguments arguments = {0};
        enum exit_status status;

        nearest_offer(&nearest, commands[i]->name);
        if (strcmp(argv[0], commands[i]->name) != 0)
            continue;
        arguments.given = json_object();
        if (parse_arguments(commands[i], argc, argv, &arguments, &status))
            status = commands[i]->run(&arguments);
        strings_free(&arguments.destination_types);
        strings_free(&arguments.destination_values);
        strings_free(&arguments.operands);
        json_decref(arguments.given);
        return status;
    }
    if (nearest.best && argv[0][0] != '-')
        return usage_error(NULL, "unknown command \"%s\"; did you mean \"%s\"?",
                           safe_word(argv[0]).text, nearest.best);
    return usage_error(NULL, "unknown command \"%s\"", safe_word(argv[0]).text);
}

static enum exit_status run_command_line(int argc, char **argv)
{
    static char help_flag[] = "--help";

    if (argc < 2) {
        print_overview(stderr);
        return EXIT_USAGE;
    }
    if (strcmp(argv[1], "--version") == 0 || strcmp(argv[1], "-V") == 0) {
        puts("jobherald " JOBHERALD_VERSION);
        return EXIT_FINE;
    }
    if (strcmp(argv[1], "help") == 0 && argc > 2)
        return run_named(2, (char *[]){argv[2], help_flag, NULL});
    if (strcmp(argv[1], help_flag) == 0 || strcmp(argv[1], "-h") == 0 ||
        strcmp(argv[1], "help") == 0) {
        print_overview(stdout);
        return EXIT_FINE;
    }
    return run_named(argc - 1, argv + 1);
}

enum exit_status command_main(int argc, char **argv)
{
    enum exit_status status = run_command_line(argc, argv);

    if (fflush(stdout) == 0 && !ferror(stdout))
        return status;
    log_error("cannot write the output: %s", strerror(errno));
    return status == EXIT_FINE ? EXIT_FAILED : status;
}

static void print_lines(const struct strings *lines, const char *label)
{
    for (size_t i = 0; i < lines->count; i++) {
        char *line = text_harmless(lines->items[i], 4096);

        fprintf(stderr, "%s%s\n", label, line);
        free(line);
    }
}

void command_print_report(struct settings_report *report)
{
    print_lines(&report->errors, "");
    /* Warnings would only bury the errors. */
    if (report->errors.count == 0)
        print_lines(&report->warnings, "warning: ");
    settings_report_free(report);
}

struct settings *command_settings(const struct arguments *arguments, enum settings_scope scope)
{
    struct settings_report report = {0};
    struct settings *settings = settings_load(arguments->config, scope, destination_types, &report);

    command_print_report(&report);
    return settings;
}

void command_print_json(json_t *object)
{
    /* JSON leaves the C1 control characters as they are, and a terminal would obey them. */
    char *line = json_dumps(object, JSON_REAL_PRECISION(10) |
                                        (isatty(STDOUT_FILENO) ? JSON_ENSURE_ASCII : 0));

    if (line)
        puts(line);
    free(line);
    json_decref(object);
}
