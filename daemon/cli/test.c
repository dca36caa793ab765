/* test.c - `jobherald test`: posts one marked message to each destination, all at once, and says
 * how each answered. It tries once, and touches no state. */
#include <ev.h>
#include <inttypes.h>
#include <pwd.h>
#include <time.h>
#include <unistd.h>

#include "cli/command.h"
#include "common/clock.h"
#include "common/log.h"
#include "common/terminal.h"
#include "deliver/recipients.h"
#include "model/event.h"
#include "transport/http.h"

struct test {
    const struct settings *settings;
    struct ev_loop *loop;
    const char *login; /* whom a message for one owner goes to; NULL if unknown */
    size_t unanswered;
    bool failed;
};

struct test_post {
    struct test *test;
    const struct destination_settings *destination;
    const struct destination_type *type;
    void *connection;
    bool looking_up;
};

static void report(struct test_post *post, bool passed, const char *remedy, char *text)
{
    struct test *test = post->test;
    bool colour = terminal_wants_colour(stdout);
    const char *paint = passed ? COLOUR_GREEN : COLOUR_RED;

    printf("%s (%s): %s%s%s, %s\n", post->destination->name, post->type->rules.name,
           colour ? paint : "", passed ? "ok" : "FAILED", colour ? COLOUR_OFF : "", text);
    if (remedy)
        printf("  %s\n", remedy);
    fflush(stdout);
    free(text);
    test->failed |= !passed;
    if (--test->unanswered == 0)
        ev_break(test->loop, EVBREAK_ALL);
}

static void send_request(const struct test_post *post, struct request request)
{
    post->type->transport->send(post->connection, &request, post->destination);
    request_free(&request);
}

/* `id` is the recipient's, or NULL. */
static void send_message(const struct test_post *post, const char *id)
{
    const char *name = post->destination->name;
    struct label occasion = label_printf("%" PRId64 " %ld", clock_wall_ms(), (long)getpid());
    struct event event = event_of_subject(EVENT_TEST, NULL, name, occasion.text);
    char *hint =
        xasprintf("No job has failed. Alerts for the destination \"%s\" will come here.", name);

    event.observed_at = time(NULL);
    event.text = (struct event_text){"this is a test message from jobherald", .hints = hint};
    send_request(post, post->type->render(&(struct post){
                           .destination = post->destination,
                           .id = hash128_hex(&event.id).text,
                           .events = &(struct event_list){(struct event *[]){&event}, 1},
                           .people = &(struct person){post->test->login, id},
                           .people_count = id != NULL,
                           .now = event.observed_at,
                       }));
    free(hint);
}

static void response_cb(void *context, const struct response *response)
{
    struct test_post *post = context;
    const struct destination_type *type = post->type;
    bool looked_up = post->looking_up;
    struct label id;
    struct answer answer =
        looked_up ? type->addressing->judge_lookup(post->destination, response, time(NULL), &id)
                  : type->judge(post->destination, response, time(NULL));

    post->looking_up = false;
    if (looked_up && answer.verdict == VERDICT_ACCEPTED)
        send_message(post, id.text);
    else if (looked_up)
        report(post, false, answer.remedy,
               xasprintf("looking up %s: %s", post->test->login, answer.text));
    else if (answer.verdict == VERDICT_ACCEPTED)
        report(post, true, type->test_note,
               xasprintf("%s%s", answer.text, type->transport->prints ? " above" : ""));
    else
        report(post, false, answer.remedy, xstrdup(answer.text));
}

static void send_to_owner(struct test_post *post)
{
    const struct test *test = post->test;
    const struct addressing *addressing = post->type->addressing;
    struct address address = recipients_address(test->settings, post->destination, test->login);

    post->looking_up = address.look_up != NULL;
    if (address.id)
        send_message(post, address.id);
    else if (address.look_up)
        send_request(post, addressing->lookup_request(post->destination, address.look_up));
    else if (!test->login)
        report(post, false, "Name a login with --user.", xstrdup("nobody to message"));
    else
        report(post, false,
               "Name another login with --user, add a [user] section, or give the destination a "
               "pattern such as email = {user}@example.org.",
               xasprintf("no %s for %s", addressing->needs, test->login));
    free(address.id);
    free(address.look_up);
}

static const struct destination_settings *find_named(const struct settings *settings,
                                                     const char *name)
{
    for (size_t i = 0; i < settings->destination_count; i++)
        if (strcasecmp(settings->destinations[i].name, name) == 0)
            return &settings->destinations[i];
    return NULL;
}

static bool is_chosen(const struct settings *settings, const struct strings *names,
                      const struct destination_settings *destination)
{
    for (size_t i = 0; i < names->count; i++)
        if (find_named(settings, names->items[i]) == destination)
            return true;
    return names->count == 0;
}

static void post_to_all(struct test *test, const struct strings *names)
{
    const struct settings *settings = test->settings;
    struct test_post *posts = xcalloc(settings->destination_count + 1, sizeof(*posts));
    size_t count = 0;

    for (size_t i = 0; i < settings->destination_count; i++)
        if (is_chosen(settings, names, &settings->destinations[i]))
            posts[count++] = (struct test_post){test, .destination = &settings->destinations[i]};
    test->unanswered = count;
    for (struct test_post *post = posts; post < posts + count; post++) {
        post->type = destination_type_of(post->destination);
        post->connection = post->type->transport->open(test->loop, response_cb, post);
        if (post->type->rules.grouping == GROUPING_PER_OWNER)
            send_to_owner(post);
        else
            send_message(post, NULL);
    }
    if (test->unanswered > 0)
        ev_run(test->loop, 0);
    for (size_t i = 0; i < count; i++)
        posts[i].type->transport->close(posts[i].connection);
    free(posts);
}

static enum exit_status check_names(const struct settings *settings, const struct strings *names)
{
    for (size_t i = 0; i < names->count; i++) {
        struct buffer known = {0};

        if (find_named(settings, names->items[i]))
            continue;
        for (size_t j = 0; j < settings->destination_count; j++)
            buffer_add_item(&known, ", ", settings->destinations[j].name);
        /* A URL given in place of a name is a secret, and is not repeated. */
        usage_error(&test_command, "no destination is named \"%s\"; the settings have: %s",
                    strstr(names->items[i], "://") ? "(a URL)" : names->items[i],
                    buffer_text(&known));
        buffer_free(&known);
        return EXIT_USAGE;
    }
    return EXIT_FINE;
}

static enum exit_status test_destinations(const struct settings *settings,
                                          const struct arguments *arguments)
{
    const struct passwd *caller = arguments->user ? NULL : getpwuid(getuid());
    char *login = xstrdup(caller ? caller->pw_name : arguments->user);
    struct test test = {.settings = settings, .loop = ev_loop_new(EVFLAG_AUTO), .login = login};
    struct error err = {"cannot create an event loop"};

    if (test.loop && http_start_library(&err) == 0) {
        post_to_all(&test, &arguments->operands);
    } else {
        log_error("%s", err.text);
        test.failed = true;
    }
    if (test.loop)
        ev_loop_destroy(test.loop);
    free(login);
    return test.failed ? EXIT_FAILED : EXIT_FINE;
}

static enum exit_status run(const struct arguments *arguments)
{
    struct settings *settings = command_settings(arguments, SETTINGS_FULL);

    if (!settings)
        return EXIT_USAGE;

    enum exit_status status = check_names(settings, &arguments->operands);

    if (status == EXIT_FINE)
        status = test_destinations(settings, arguments);
    settings_destroy(settings);
    return status;
}

const struct command test_command = {
    .name = "test",
    .summary = "Post a test message, and show each service's answer",
    .help = "Usage: jobherald test [-c FILE] [--user LOGIN] [DESTINATION...]\n"
            "\n"
            "Posts a message marked as a test to the named destinations, or to all of them,\n"
            "and prints each answer with the remedy. Exits 1 if any of them failed.\n"
            "\n"
            "  -c, --config FILE  the settings (default /etc/jobherald/jobherald.ini)\n"
            "      --user LOGIN   whom a slack_dm destination messages (default: you)\n",
    .flags = " config user ",
    .run = run,
};
