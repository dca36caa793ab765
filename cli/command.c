#include "cli/command.h"

#include <assert.h>
#include <errno.h>
#include <getopt.h>
#include <unistd.h>

#include "cli/ntfy_topic.h"
#include "common/base/charset.h"
#include "common/base/json.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "daemon/destination/type.h"

static const struct command *const commands[] = {
    &why_command,     &follow_command,  &run_command,      &replay_command,  &check_command,
    &test_command,    &status_command,  &queue_command,    &explain_command, &history_command,
    &report_command,  &me_command,      &mute_command,     &unmute_command,  &backup_command,
    &restore_command, &capture_command, &diagnose_command,
};

/* What getopt_long returns, apart from letters. */
enum {
    CODE_OPERAND = 1,
    CODE_FIRST_FLAG = 256,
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

const char *flag_value(const struct arguments *arguments, const char *name)
{
    assert(flag_kind_of(name) != FLAG_UNKNOWN);
    return text_member(arguments->flags, name);
}

bool flag_given(const struct arguments *arguments, const char *name)
{
    assert(flag_kind_of(name) != FLAG_UNKNOWN);
    return json_object_get(arguments->flags, name) != NULL;
}

/* A request to the daemon is JSON, and so the value is made valid UTF-8 for every caller alike. */
static void append_value(json_t *flags, const char *name, const char *value)
{
    struct buffer text = {0};

    if (text_member(flags, name))
        buffer_printf(&text, "%s,", text_member(flags, name));
    utf8_add_repaired(&text, span_of(value));
    json_object_set_new(flags, name, json_string(buffer_text(&text)));
    buffer_free(&text);
}

static enum exit_status add_flag(const struct command *command, struct arguments *arguments,
                                 const char *name, const char *value)
{
    enum flag_kind kind = flag_kind_of(name);

    if (kind == FLAG_SINGLE && flag_given(arguments, name))
        return usage_error(command, "--%s may be given only once", name);
    if (kind == FLAG_SWITCH) {
        json_object_set_new(arguments->flags, name, json_true());
    } else if (kind == FLAG_SETTING) {
        /* A path need not be UTF-8. */
        json_object_set_new(arguments->flags, name, json_string_nocheck(value));
    } else if (kind == FLAG_DESTINATION) {
        strings_add(&arguments->destination_types, name);
        strings_add(&arguments->destination_values, value);
    } else {
        append_value(arguments->flags, name, value);
    }
    return EXIT_FINE;
}

/* `code` is what getopt_long has just returned for the argument `word`. */
static enum exit_status refuse_flag(const struct command *command, int code, const char *word)
{
    struct label flag = safe_word(word);

    if (optopt > 0 && optopt < CODE_FIRST_FLAG)
        flag = label_printf("-%c", optopt);
    if (code == ':')
        return usage_error(command, "%s needs a value", flag.text);
    return usage_error(command, "%s has no option %s", command->name, flag.text);
}

static struct strings flag_names(const struct command *command)
{
    struct strings names = {0};

    for (struct span rest = span_of(command->flags); span_length(rest) > 0;) {
        struct span name = span_split(&rest, ' ');

        if (span_length(name) > 0)
            strings_take(&names, xstrndup(name.start, span_length(name)));
    }
    for (size_t i = 0; command->takes_filters && i < filter_key_count; i++)
        strings_add(&names, filter_key_flag(&filter_keys[i]).text);
    return names;
}

/* Every user can see a command line in `ps`, and a URL is a password. */
static void wipe_destination(const char *flag, char *value)
{
    if (flag_kind_of(flag) == FLAG_DESTINATION && value[0] != '@')
        memset(value, 'x', strlen(value));
}

/* Stops at --help, and then sets *wants_help. */
static enum exit_status parse_arguments(const struct command *command, int argc, char **argv,
                                        struct arguments *arguments, bool *wants_help)
{
    struct strings names = flag_names(command);
    struct option *options = xcalloc(names.count + 2, sizeof(*options));
    const char *letters = strings_contain(&names, "config") ? "-:hc:" : "-:h";
    enum exit_status status = EXIT_FINE;
    int code;

    for (size_t i = 0; i < names.count; i++) {
        bool has_value = flag_kind_of(names.items[i]) != FLAG_SWITCH;

        options[i] = (struct option){names.items[i], has_value, NULL, CODE_FIRST_FLAG + (int)i};
    }
    options[names.count] = (struct option){"help", no_argument, NULL, 'h'};
    while (status == EXIT_FINE && !*wants_help &&
           (code = getopt_long(argc, argv, letters, options, NULL)) != -1) {
        if (code == CODE_OPERAND)
            strings_add(&arguments->operands, optarg);
        else if (code == 'h')
            *wants_help = true;
        else if (code == 'c')
            status = add_flag(command, arguments, "config", optarg);
        else if (code >= CODE_FIRST_FLAG)
            status = add_flag(command, arguments, names.items[code - CODE_FIRST_FLAG], optarg);
        else
            status = refuse_flag(command, code, argv[optind - 1]);
        if (code >= CODE_FIRST_FLAG && optarg)
            wipe_destination(names.items[code - CODE_FIRST_FLAG], optarg);
    }
    while (optind < argc)
        strings_add(&arguments->operands, argv[optind++]);
    free(options);
    strings_free(&names);
    return status;
}

static enum exit_status parse_and_run(const struct command *command, int argc, char **argv)
{
    struct arguments arguments = {.flags = json_object()};
    bool wants_help = false;
    struct error err;

    for (int i = 0; i < argc; i++)
        strings_add(&arguments.command_line, argv[i]);

    enum exit_status status = parse_arguments(command, argc, argv, &arguments, &wants_help);
    /* In the foreground, stdout is for the alerts. */
    FILE *remarks = flag_given(&arguments, "detach") ? stdout : stderr;

    if (wants_help)
        fputs(command->help, stdout);
    else if (status == EXIT_FINE && ntfy_topics_add(&arguments, remarks, &err) < 0)
        status = command_failed(&err);
    else if (status == EXIT_FINE)
        status = command->run(&arguments);
    json_decref(arguments.flags);
    strings_free(&arguments.destination_types);
    strings_free(&arguments.destination_values);
    strings_free(&arguments.operands);
    strings_free(&arguments.command_line);
    return status;
}

static enum exit_status run_named(int argc, char **argv)
{
    struct nearest nearest = {.word = argv[0]};

    for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
        if (strcmp(argv[0], commands[i]->name) == 0)
            return parse_and_run(commands[i], argc, argv);
        nearest_offer(&nearest, commands[i]->name);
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
    struct settings *settings =
        settings_load(flag_value(arguments, "config"), scope, destination_types, &report);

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

int command_print_file(int fd)
{
    char bytes[BUFSIZ];
    ssize_t got;

    while ((got = read(fd, bytes, sizeof(bytes))) > 0)
        fwrite(bytes, 1, (size_t)got, stdout);
    fflush(stdout);
    return got < 0 ? -1 : 0;
}

static struct quick_destination with_url(const char *type, const char *url)
{
    if (url && url[0] == '@')
        return (struct quick_destination){type, {{"url_file", url + 1}}};
    return (struct quick_destination){type, {{"url", url}}};
}

/* Mail to one address is from that address too, which is the one sender known to exist. */
static struct quick_destination with_address(const char *address, const char *server,
                                             struct strings *texts)
{
    struct quick_destination quick = with_url("email", server);
    bool is_pattern = strstr(address, "{user}") && strchr(address, '@');

    quick.keys[1].name = is_pattern ? "email" : "to";
    quick.keys[1].text = address;
    quick.keys[2].name = "from";
    if (is_pattern)
        quick.keys[2].text = strings_take(texts, xasprintf("jobherald%s", strchr(address, '@')));
    else
        quick.keys[2].text = strings_take(texts, xstrndup(address, strcspn(address, ", ")));
    return quick;
}

struct settings *destination_flags_settings(const struct arguments *arguments,
                                            const struct strings *directories,
                                            struct settings_report *report)
{
    size_t count = arguments->destination_types.count;
    struct quick_destination *destinations = xcalloc(count, sizeof(*destinations));
    struct strings texts = {0};

    for (size_t i = 0; i < count; i++) {
        const char *type = arguments->destination_types.items[i];
        const char *value = arguments->destination_values.items[i];

        if (strcmp(type, "email") == 0)
            destinations[i] = with_address(value, flag_value(arguments, "smtp"), &texts);
        else
            destinations[i] = with_url(type, value);
    }

    struct settings *settings =
        settings_quick(directories, destinations, count, destination_types, report);

    strings_free(&texts);
    free(destinations);
    return settings;
}

bool destination_flags_lack_email(const struct arguments *arguments)
{
    return flag_given(arguments, "smtp") &&
           !strings_contain(&arguments->destination_types, "email");
}
