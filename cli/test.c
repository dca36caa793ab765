/* test.c - `jobherald test`: posts one marked message to each destination, all at once, and says
 * how each answered. It tries once, and touches no state. */
#include <pwd.h>
#include <unistd.h>

#include "cli/command.h"
#include "common/base/terminal.h"
#include "common/base/thread.h"
#include "daemon/deliver/recipients.h"
#include "daemon/deliver/test_message.h"
#include "daemon/transport/libcurl.h"

/* One destination's test, which runs in a thread of its own. */
struct test {
    const struct settings *settings;
    const char *login; /* whom a message for one owner goes to; NULL if unknown */
    const struct destination_settings *destination; /* NULL if it is not to be tested */
    const struct destination_type *type;
    pthread_t thread;
    bool passed;
};

PRINTF_LIKE(3)
static void report(const struct test *test, const char *remedy, const char *format, ...)
{
    bool colour = terminal_wants_colour(stdout);
    const char *paint = test->passed ? COLOUR_GREEN : COLOUR_RED;
    char text[1024];

    FORMAT_INTO(text, format);
    printf("%s (%s): %s%s%s, %s%s%s\n", test->destination->name, test->type->rules.name,
           colour ? paint : "", test->passed ? "ok" : "FAILED", colour ? COLOUR_OFF : "", text,
           remedy ? "\n  " : "", remedy ? remedy : "");
    fflush(stdout);
}

/* `id` is the recipient's, or NULL. */
static void send_message(struct test *test, const char *id)
{
    const char *name = test->destination->name;
    char *hint =
        xasprintf("No job has failed. Alerts for the destination \"%s\" will come here.", name);
    struct answer answer = test_message_send(
        test->destination,
        (struct event_text){"this is a test message from jobherald", .hints = hint},
        (struct person){test->login, id});

    test->passed = answer.verdict == VERDICT_ACCEPTED && !answer.left_out[0];
    report(test, test->passed ? test->type->test_note : answer.remedy, "%s%s", answer.text,
           test->passed && test->type->transport->prints ? " above" : "");
    free(hint);
}

static void look_up_and_send(struct test *test, const char *email)
{
    struct label id;
    struct answer answer = test_message_look_up(test->destination, email, &id);

    if (answer.verdict == VERDICT_ACCEPTED)
        send_message(test, id.text);
    else
        report(test, answer.remedy, "looking up %s: %s", test->login, answer.text);
}

static void *run_test(void *context)
{
    struct test *test = context;
    bool to_owner = test->type->rules.grouping == GROUPING_PER_OWNER;
    struct address address = {0};

    if (to_owner)
        address = recipients_address(test->settings, test->destination, test->login);
    if (test->destination->problem[0])
        report(test, NULL, "%s", test->destination->problem);
    else if (address.id || !to_owner)
        send_message(test, address.id);
    else if (address.look_up)
        look_up_and_send(test, address.look_up);
    else if (!test->login)
        report(test, "Name a login with --user.", "nobody to message");
    else
        report(test,
               "Name another login with --user, add a [user] section, or give the destination a "
               "pattern such as email = {user}@example.org.",
               "no %s for %s", test->type->addressing->needs, test->login);
    free(address.id);
    free(address.look_up);
    return NULL;
}

/* Marks the destination with this name as one to test. */
static enum exit_status choose(struct test *tests, const struct settings *settings,
                               const char *name)
{
    struct buffer known = {0};

    for (size_t i = 0; i < settings->destination_count; i++) {
        if (strcasecmp(settings->destinations[i].name, name) == 0) {
            tests[i].destination = &settings->destinations[i];
            return EXIT_FINE;
        }
    }
    for (size_t i = 0; i < settings->destination_count; i++)
        buffer_add_item(&known, ", ", settings->destinations[i].name);
    /* A URL given in place of a name is a secret, and is not repeated. */
    usage_error(&test_command, "no destination is named \"%s\"; the settings have: %s",
                strstr(name, "://") ? "(a URL)" : name, buffer_text(&known));
    buffer_free(&known);
    return EXIT_USAGE;
}

/* Under sudo, the person who asks is neither root nor the daemon's account, whose mail nobody
 * reads. NULL if there is nobody to write to. */
static const char *login_of_caller(void)
{
    const struct passwd *caller = getpwuid(getuid());
    const char *before_sudo = getenv("SUDO_USER");
    bool is_service = caller && strcmp(caller->pw_name, PACKAGED_USER) == 0;

    if ((is_service || getuid() == 0) && before_sudo && *before_sudo)
        return before_sudo;
    return caller && !is_service ? caller->pw_name : NULL;
}

static enum exit_status run_tests(struct test *tests, const struct settings *settings,
                                  const struct arguments *arguments)
{
    const char *user = flag_value(arguments, "user");
    char *login = xstrdup(user ? user : login_of_caller());
    enum exit_status status = EXIT_FINE;

    for (size_t i = 0; i < settings->destination_count; i++) {
        const struct destination_settings *destination = &settings->destinations[i];

        if (!tests[i].destination && arguments->operands.count > 0)
            continue;
        tests[i] =
            (struct test){settings, login, destination, .type = destination_type_of(destination)};
        if (thread_start(&tests[i].thread, run_test, &tests[i]) != 0)
            run_test(&tests[i]);
    }
    for (size_t i = 0; i < settings->destination_count; i++) {
        if (tests[i].thread)
            pthread_join(tests[i].thread, NULL);
        if (tests[i].destination && !tests[i].passed)
            status = EXIT_FAILED;
    }
    free(login);
    return status;
}

static enum exit_status run(const struct arguments *arguments)
{
    const char *user = flag_value(arguments, "user");

    if (user && strchr(user, ','))
        return usage_error(&test_command, "--user takes one login");

    struct settings *settings = command_settings(arguments, SETTINGS_TO_RUN);
    struct error err;

    if (!settings)
        return EXIT_USAGE;

    struct test *tests = xcalloc(settings->destination_count, sizeof(*tests));
    enum exit_status status = EXIT_FINE;

    for (size_t i = 0; i < arguments->operands.count && status == EXIT_FINE; i++)
        status = choose(tests, settings, arguments->operands.items[i]);
    if (status == EXIT_FINE)
        status =
            libcurl_start(&err) == 0 ? run_tests(tests, settings, arguments) : command_failed(&err);
    free(tests);
    settings_destroy(settings);
    return status;
}

const struct command test_command = {
    .name = "test",
    .summary = "Send a test message, and show each service's answer",
    .help = "Usage: jobherald test [-c FILE] [--user LOGIN] [DESTINATION...]\n"
            "\n"
            "Sends a message marked as a test to the named destinations, or to all of them,\n"
            "and prints each answer with the remedy. Exits with 1 if any of them failed.\n"
            "\n"
            "  -c, --config FILE  the settings (default /etc/jobherald/jobherald.ini)\n"
            "      --user LOGIN   who gets a direct message or an owner's mail (default: you,\n"
            "                     also under sudo)\n",
    .flags = " config user ",
    .run = run,
};
