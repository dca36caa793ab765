/* test.c - `jobherald test`: posts one marked message to each destination, all at once, and says
 * how each answered. It tries once, and touches no state. */
#include <ev.h>
#include <inttypes.h>
#include <pwd.h>
#include <unistd.h>

#include "cli/command.h"
#include "common/clock.h"
#include "common/log.h"
#include "common/terminal.h"
#include "common/text.h"
#include "destination/type.h"
#include "route/route.h"
#include "transport/http.h"

struct test {
    const struct settings *settings;
    struct ev_loop *loop;
    struct http *http;
    const char *login; /* whom slack_dm messages; NULL if unknown */
    size_t unanswered;
    bool failed;
};

struct test_post {
    struct test *test;
    const struct destination_settings *destination;
};

static int64_t now_seconds(void)
{
    return clock_wall_ms() / SECOND_MS;
}

static void report(struct test_post *test_post, bool passed, const char *text, const char *remedy)
{
    struct test *test = test_post->test;
    bool colour = terminal_wants_colour(stdout);
    const char *paint = passed ? COLOUR_GREEN : COLOUR_RED;

    printf("%s (%s): %s%s%s, %s\n", test_post->destination->name,
           destination_type_name(test_post->destination->type), colour ? paint : "",
           passed ? "ok" : "FAILED", colour ? COLOUR_OFF : "", text);
    if (remedy)
        printf("  %s\n", remedy);
    fflush(stdout);
    test->failed |= !passed;
    if (--test->unanswered == 0)
        ev_break(test->loop, EVBREAK_ALL);
}

static void posted_cb(void *context, const struct response *response)
{
    struct test_post *test_post = context;
    struct answer answer = destination_judge(test_post->destination, response, now_seconds());
    bool passed = answer.verdict == VERDICT_ACCEPTED;

    if (passed && test_post->destination->type == DESTINATION_TEAMS)
        answer.remedy = "From Teams, 202 means queued, not posted. If no card appears, open the "
                        "workflow's run history in the Workflows app.";
    report(test_post, passed, answer.text, answer.remedy);
}

static void post_test(struct test_post *test_post, const struct person *recipient)
{
    const struct destination_settings *destination = test_post->destination;
    struct label occasion = label_printf("%" PRId64 " %ld", clock_wall_ms(), (long)getpid());
    struct event event = event_of_subject(EVENT_TEST, NULL, destination->name, occasion.text);
    char *hint = xasprintf("No job has failed. Alerts for the destination \"%s\" will come here.",
                           destination->name);
    struct event *items[] = {&event};
    struct hash128_text id = hash128_hex(&event.id);

    event.observed_at = now_seconds();
    event.text =
        (struct event_text){.summary = "this is a test message from jobherald", .hints = hint};

    struct request request = destination_type_of(destination->type)
                                 ->render(&(struct post){
                                     .destination = destination,
                                     .id = id.text,
                                     .events = &(struct event_list){items, 1},
                                     .people = recipient,
                                     .people_count = recipient ? 1 : 0,
                                     .now = event.observed_at,
                                 });

    if (request.url) {
        http_start(test_post->test->http, &request, destination, posted_cb, test_post);
    } else {
        fputs(request.body, stdout);
        report(test_post, true, "printed above", NULL);
    }
    request_free(&request);
    free(hint);
}

static void looked_up_cb(void *context, const struct response *response)
{
    struct test_post *test_post = context;
    char id[SLACK_ID_SIZE];
    struct answer answer = slack_lookup_judge(test_post->destination, response, now_seconds(), id);

    if (answer.verdict == VERDICT_ACCEPTED) {
        post_test(test_post, &(struct person){test_post->test->login, id});
        return;
    }

    char *text = xasprintf("looking up %s: %s", test_post->test->login, answer.text);

    report(test_post, false, text, answer.remedy);
    free(text);
}

static void start_direct_message(struct test_post *test_post)
{
    const struct test *test = test_post->test;

    if (!test->login) {
        report(test_post, false, "nobody to message", "Name a login with --user.");
        return;
    }

    const struct user_settings *user = settings_find_user(test->settings, test->login);
    char *email = route_owner_email(test->settings, test_post->destination, test->login);

    if (user && user->slack_id) {
        post_test(test_post, &(struct person){test->login, user->slack_id});
    } else if (email) {
        struct request request = slack_lookup_request(test_post->destination, email);

        http_start(test->http, &request, test_post->destination, looked_up_cb, test_post);
        request_free(&request);
    } else {
        char *text = xasprintf("no Slack id or e-mail address for %s", test->login);

        report(test_post, false, text,
               "Name another login with --user, add a [user] section, or give the destination a "
               "pattern such as email = {user}@example.org.");
        free(text);
    }
    free(email);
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
            posts[count++] = (struct test_post){test, &settings->destinations[i]};
    test->unanswered = count;
    for (size_t i = 0; i < count; i++) {
        if (posts[i].destination->type == DESTINATION_SLACK_DM)
            start_direct_message(&posts[i]);
        else
            post_test(&posts[i], NULL);
    }
    if (test->unanswered > 0)
        ev_run(test->loop, 0);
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

    test.http = test.loop ? http_create(test.loop, &err) : NULL;
    if (test.http) {
        post_to_all(&test, &arguments->operands);
    } else {
        log_error("%s", err.text);
        test.failed = true;
    }
    http_destroy(test.http);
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
