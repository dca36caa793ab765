/* Routes and mutes: who is told of an event, and why nobody is. */
#include "daemon/route/route.h"

#include "common/base/buffer.h"
#include "daemon/destination/type.h"
#include "daemon/settings/filter.h"
#include "daemon/settings/load.h"
#include "daemon/settings/validate.h"
#include "support/sandbox.h"
#include "support/test_main.h"
#include "unit/daemon/settings/settings_text.h"

#define NOW 1800000000 /* 2027-01-15 08:00 UTC */
#define DESTINATIONS                                                                               \
    "[destination a]\ntype = stdout\n[destination dm]\ntype = slack_dm\ntoken_file = t\nemail = "  \
    "{user}@example.org\n"
#define TO_A "[route r]\nto = a\nevents = all\n"
#define PING_BOTH "[route r]\nto = a, dm\nevents = all\nmention = owner\n"
#define CHANNELS                                                                                   \
    "[destination c]\ntype = slack\nurl = https://x.test/c\n[destination d]\ntype = slack\nurl = " \
    "https://x.test/d\n"
#define MAIL "[route r]\nto = a\nfollow_mail_type = yes\n"

enum subject {
    FAILED,
    CANCELLED,
    STARTED,
    QUIET,
    BARE, /* a failure of which nothing else is known */
    SUSPECT,
    WATCH_A_STALE,
    WATCH_A_RECOVERED,
    A_BLOCKED,
    A_RECOVERED,
};

static struct event make_event(enum subject subject)
{
    switch (subject) {
    case SUSPECT:
        return event_of_subject(EVENT_NODE_SUSPECT, "hex", "gpu02", "");
    case WATCH_A_STALE:
        return event_of_subject(EVENT_WATCH_STALE, "hex", "a", "");
    case WATCH_A_RECOVERED:
        return event_of_subject(EVENT_RECOVERED, "hex", "a", "");
    case A_BLOCKED:
        return event_of_subject(EVENT_DESTINATION_BLOCKED, NULL, "a", "");
    case A_RECOVERED:
        return event_of_subject(EVENT_RECOVERED, NULL, "a", "");
    default:
        break;
    }

    struct event event = event_of_subject(EVENT_FAILED, "hex", "", "");

    event.snapshot.job_id = "1";
    if (subject == BARE)
        return event;
    event.kind = subject == CANCELLED ? EVENT_CANCELLED
                 : subject == STARTED ? EVENT_STARTED
                                      : EVENT_FAILED;
    event.snapshot.user = "alice";
    event.snapshot.account = "physics";
    event.snapshot.partition = "a100,l40s";
    event.snapshot.qos = "long";
    event.snapshot.name = "runs/train";
    event.snapshot.nodes = "gpu[01-03],cpu7";
    event.snapshot.exit_code = 137;
    event.snapshot.sample.run_seconds = 60;
    event.snapshot.mail_events = EVENT_BIT(EVENT_STARTED);
    event.snapshot.quiet = subject == QUIET;
    memcpy(event.job.previous_state, "RUNNING", sizeof("RUNNING"));
    return event;
}

static struct settings *parse(const char *text)
{
    struct settings_report report = {0};
    struct settings *settings =
        settings_parse("test", span_of(sandbox_format(DESTINATIONS "%s", text)),
                       SETTINGS_NO_SECRETS, destination_types, &report);

    ck_assert_msg(settings, "%s", report.errors.items[0]);
    settings_report_free(&report);
    return settings;
}

static const struct {
    const char *keys;
    enum subject subject;
    bool passes;
} filters[] = {
    {"cluster = h?x", FAILED, true},
    {"cluster = other", FAILED, false},
    {"user = bob, al*", FAILED, true},
    {"user = Alice", FAILED, false},
    {"user = ! alice, *", FAILED, false},
    {"user = !bob", FAILED, true},
    {"user = *", BARE, false},
    {"user = !*", BARE, true},
    {"account = physics\nqos = short", FAILED, false},
    {"account = physics\nqos = long", FAILED, true},
    {"name = *train", FAILED, true},
    {"partition = l40s", FAILED, true},
    {"partition = !l40s", FAILED, false},
    {"node = gpu02", FAILED, true},
    {"node = gpu[03-09,12]", FAILED, true},
    {"node = gpu[04-09,12]", FAILED, false},
    {"node = [a-c]pu*", FAILED, true},
    {"node = gpu*, !gpu[03-04]", FAILED, false},
    {"node = !gpu01", BARE, true},
    {"previous_state = running", FAILED, true},
    {"previous_state = *", BARE, false},
    {"exit_code = 13?", FAILED, true},
    {"exit_code = *", BARE, false},
    {"min_runtime = 1m", FAILED, true},
    {"min_runtime = 60001ms", FAILED, false},
    {"min_runtime = 1s", BARE, false},
    {"node = gpu[01-02]\ncluster = hex\nuser = !bob", SUSPECT, true},
    {"node = gpu01", SUSPECT, false},
    {"user = *", SUSPECT, false},
    {"user = bob\ncluster = other\nmin_runtime = 1h", WATCH_A_RECOVERED, true},
};

START_TEST(filters_pass_what_they_should)
{
    struct settings *settings = parse(sandbox_format(TO_A "%s\n", filters[_i].keys));
    struct event event = make_event(filters[_i].subject);

    ck_assert_int_eq(!filter_excluding_key(&settings->routes->filter, &event), filters[_i].passes);
    settings_destroy(settings);
}
END_TEST

/* A target is written "destination:route", with "@" for a mention. */
static const struct {
    const char *text;
    enum subject subject;
    const char *outcome;
} routings[] = {
    {"", FAILED, "dm:default a:default"},
    {"", STARTED, "[route default] does not take the event started"},
    {TO_A "[route s]\nto = dm, a\nmention = owner\n", FAILED, "a:r dm:s@"},
    {TO_A "qos = x\n[route s]\nto = a\nnode = x\n", FAILED,
     "[route r] excludes it by qos\n[route s] excludes it by node"},
    {"[route default]\n", FAILED, "dm:default a:default for programs"},
    {"[route default]\nmention = owner\n" TO_A, FAILED, "a:r dm:default@"},
    {"[route default]\nto = a\n", FAILED, "a:default"},
    {"[route default]\n[route r]\nto = dm\nunmatched = yes\n", FAILED,
     "dm:r a:default for programs"},
    {CHANNELS "[route default]\n[route r]\nto = {user}\nqos = x\n", FAILED, "dm:default"},
    {PING_BOTH, CANCELLED, "a:r dm:r"},
    {PING_BOTH, QUIET, "a:r"},
    {PING_BOTH, BARE, "a:r"},
    {PING_BOTH, SUSPECT, "a:r"},
    {"[route r]\nto = dm\n", QUIET, "[destination dm] is silenced by jobherald:quiet"},
    {MAIL, STARTED, "a:r"},
    {MAIL, FAILED, "[route r] takes only what the job's --mail-type asks for"},
    {MAIL, BARE, "[route r] takes only what the job's --mail-type asks for"},
    {MAIL, SUSPECT, "[route r] does not take the event node_suspect"},
    {MAIL "events = all\n", SUSPECT, "a:r"},
    {TO_A, A_BLOCKED, "[destination a] is not notified about itself"},
    {TO_A, A_RECOVERED, "[destination a] is not notified about itself"},
    {TO_A, WATCH_A_RECOVERED, "a:r"},
    {TO_A "[destination b]\ntype = stdout\n[route s]\nto = b\nevents = health\n", A_BLOCKED, "b:s"},
    {TO_A "[mute m]\n", FAILED, "muted by [mute m]"},
    {TO_A "[mute m]\n", WATCH_A_RECOVERED, "a:r"},
    {TO_A "[mute m]\nevents = all\n", WATCH_A_RECOVERED, "muted by [mute m]"},
    {TO_A "[mute m]\nevents = all\nuser = bob\n", WATCH_A_RECOVERED, "a:r"},
    {TO_A "[mute m]\nevents = all\nto = a\nqos = !x\n", WATCH_A_RECOVERED, "a:r"},
    {CHANNELS "[route r]\nto = d\nevents = failures\n", WATCH_A_STALE, "c:"},
    {CHANNELS "[route r]\nto = d\nevents = failures\n", WATCH_A_RECOVERED,
     "[route r] does not take the event recovered"},
    {CHANNELS "[route r]\nto = dm\nevents = all\n", WATCH_A_STALE, "c:"},
    {CHANNELS "[route r]\nto = d\nevents = health\n", WATCH_A_RECOVERED, "d:r"},
    {CHANNELS TO_A, A_BLOCKED, "c:"},
    {CHANNELS TO_A "[mute m]\nevents = health\nto = a\n", WATCH_A_RECOVERED,
     "[destination a] is muted by [mute m]"},
    {CHANNELS "[route r]\nto = d\nevents = health\n", FAILED,
     "[route r] does not take the event failed"},
    {TO_A "[mute m]\nuser = bob\n", FAILED, "a:r"},
    {TO_A "[mute m]\nuntil = 2027-01-15 08:00:01Z\n", FAILED, "muted by [mute m]"},
    {TO_A "[mute m]\nuntil = 2027-01-15 08:00Z\n", FAILED, "a:r"},
};

START_TEST(an_event_has_targets_or_a_reason)
{
    struct settings *settings = parse(routings[_i].text);
    struct event event = make_event(routings[_i].subject);
    struct routing routing = route_event(&(struct router){settings, .now = NOW}, &event);
    struct buffer outcome = {0};

    buffer_add(&outcome, routing.count == 0 ? routing.skipped : "");
    for (size_t i = 0; i < routing.count; i++) {
        const struct target *target = &routing.targets[i];

        buffer_printf_item(&outcome, " ", "%s:%s%s", target->destination->name, target->route->name,
                           target->mention ? "@" : "");
    }
    ck_assert_str_eq(buffer_text(&outcome), routings[_i].outcome);
    buffer_free(&outcome);
    routing_free(&routing);
    settings_destroy(settings);
}
END_TEST

START_TEST(the_reasons_do_not_grow_with_the_labs)
{
    const char *labs = "";

    for (int i = 1; i <= 60; i++)
        labs = sandbox_format("%s[route lab%d]\nto = a\naccount = lab%d\n", labs, i, i);

    struct settings *settings =
        parse(sandbox_format("%s[route own]\nto = a\nevents = started\n", labs));
    struct event event = make_event(FAILED);
    struct routing routing = route_event(&(struct router){settings, .now = NOW}, &event);

    ASSERT_HAS(routing.skipped, "[route lab50] excludes it by account\n[route own] does not take "
                                "the event failed\n[route ...] for other jobs: 10 more");
    routing_free(&routing);
    settings_destroy(settings);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("route");
    TCase *tests = sandbox_add_case(suite, "route");

    tcase_add_loop_test(tests, filters_pass_what_they_should, 0, ROWS(filters));
    tcase_add_loop_test(tests, an_event_has_targets_or_a_reason, 0, ROWS(routings));
    tcase_add_test(tests, the_reasons_do_not_grow_with_the_labs);
    return suite;
}
