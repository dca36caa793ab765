/* Every row of the table of filter keys works in every place that takes filters. */
#include "daemon/settings/filter.h"

#include "cli/command.h"
#include "common/base/text.h"
#include "daemon/control/admin_calls.h"
#include "daemon/destination/type.h"
#include "daemon/route/additions.h"
#include "daemon/route/job_scope.h"
#include "daemon/route/route.h"
#include "daemon/store/open.h"
#include "support/sandbox.h"
#include "support/test_main.h"
#include "unit/daemon/settings/settings_text.h"

#define NOW 1800000000

/* A new key needs a row here, and its value in sample_event. */
static const struct example {
    const char *key;
    const char *matching; /* a value that sample_event passes */
    const char *other;    /* and one that it fails */
} examples[] = {
    {"cluster", "hex", "other"},
    {"user", "alice", "bob"},
    {"group", "chem", "students"},
    {"account", "physics", "biology"},
    {"partition", "l40s", "cpu"},
    {"qos", "long", "debug"},
    {"name", "train*", "test*"},
    {"node", "gpu[02-09]", "gpu[04-09]"},
    {"comment", "*urgent*", "later"},
    {"command", "*/run.sh", "*/other.sh"},
    {"work_dir", "/scratch/*", "/home/*"},
    {"interactive", "no", "yes"},
    {"previous_state", "running", "PENDING"},
    {"cancelled_by", "other", "owner"},
    {"exit_code", "137", "1"},
    {"cause", "cancel*", "gpu_*"},
    {"min_runtime", "1m", "2m"},
};

static struct event sample_event(void)
{
    struct event event = event_of_subject(EVENT_CANCELLED, "hex", "", "");

    event.owner_groups = "staff,chem";
    event.snapshot.job_id = "1";
    event.snapshot.state = "CANCELLED";
    event.snapshot.user = "alice";
    event.snapshot.account = "physics";
    event.snapshot.partition = "a100,l40s";
    event.snapshot.qos = "long";
    event.snapshot.name = "training";
    event.snapshot.nodes = "gpu[01-03]";
    event.snapshot.comment = "very urgent";
    event.snapshot.command = "/home/alice/run.sh --fast";
    event.snapshot.work_dir = "/scratch/alice";
    event.snapshot.interactive = 0;
    event.snapshot.cancelled_by = "carol";
    event.snapshot.exit_code = 137;
    event.snapshot.sample.run_seconds = 60;
    memcpy(event.job.previous_state, "RUNNING", sizeof("RUNNING"));
    return event;
}

/* Each key is tried twice: with the value that matches, and with the other. */
struct trial {
    const struct filter_key *key;
    const char *value;
    bool matches;
};

static struct trial trial_of(int number)
{
    struct trial trial = {&filter_keys[number / 2], .matches = number % 2 == 0};

    for (size_t i = 0; i < ARRAY_SIZE(examples); i++)
        if (strcmp(examples[i].key, trial.key->setting.name) == 0)
            trial.value = trial.matches ? examples[i].matching : examples[i].other;
    ck_assert_msg(trial.value, "the filter key %s has no example", trial.key->setting.name);
    return trial;
}

/* Settings with one destination, and then `text`. They must draw no warning. */
static struct settings *parse(const char *text)
{
    struct settings_report report = {0};
    struct settings *settings =
        settings_parse("test", span_of(sandbox_format("[destination a]\ntype = stdout\n%s", text)),
                       SETTINGS_NO_SECRETS, destination_types, &report);

    ck_assert_msg(settings, "%s", report.errors.items[0]);
    ck_assert_msg(report.warnings.count == 0, "%s", report.warnings.items[0]);
    return settings;
}

static struct settings *parse_with_key(const char *section, struct trial trial)
{
    return parse(sandbox_format("%s\n%s = %s\n", section, trial.key->setting.name, trial.value));
}

/* Why the sample event goes nowhere, or "" if it is sent. */
static const char *why_unsent(const struct settings *settings, const struct settings *mutes)
{
    struct event event = sample_event();
    struct routing routing =
        route_event(&(struct router){settings, NOW, .command_mutes = mutes}, &event);
    const char *why = routing.count > 0 ? "" : sandbox_format("%s", routing.skipped);

    routing_free(&routing);
    return why;
}

static void assert_narrows_a_route(struct trial trial)
{
    struct settings *settings = parse_with_key("[route r]\nto = a", trial);
    const char *excluded = sandbox_format("[route r] excludes it by %s", trial.key->setting.name);

    ck_assert_str_eq(why_unsent(settings, NULL), trial.matches ? "" : excluded);
    settings_destroy(settings);
}

static void assert_narrows_a_mute(struct trial trial)
{
    struct settings *settings = parse_with_key("[mute m]", trial);

    ck_assert_str_eq(why_unsent(settings, NULL), trial.matches ? "muted by [mute m]" : "");
    settings_destroy(settings);
}

static void assert_narrows_links_and_advice(struct trial trial)
{
    struct settings *with_link = parse_with_key("[link l]\nurl = https://example.org/", trial);
    struct settings *with_advice = parse_with_key("[advice a]\ntext = Ask us.", trial);
    struct event event = sample_event();
    struct strings texts = {0};

    additions_attach(with_link, &event, false, &texts);
    ck_assert_int_eq(event.text.links != NULL, trial.matches);
    additions_attach(with_advice, &event, false, &texts);
    ck_assert_int_eq(event.text.advice != NULL, trial.matches);
    strings_free(&texts);
    settings_destroy(with_link);
    settings_destroy(with_advice);
}

static void assert_narrows_a_report_unless_it_is_about_the_outcome(struct trial trial)
{
    struct settings *settings = parse_with_key("[route r]\nto = a", trial);
    struct job_scope scope = job_scope_of(settings, &settings->destinations[0]);
    const char *heading = sandbox_keep(job_scope_describe(&scope, false));
    bool narrows = trial.key->level != FILTER_OUTCOME;
    struct event event = sample_event();

    ck_assert_int_eq(job_scope_holds(&scope, &event), trial.matches || !narrows);
    if (!narrows)
        ck_assert_str_eq(heading, "the whole cluster");
    else if (setting_is_list(&trial.key->setting))
        ASSERT_HAS(heading, trial.value);
    else
        ck_assert_str_eq(heading, trial.key->phrase(&settings->routes->filter.conditions[0]));
    job_scope_free(&scope);
    settings_destroy(settings);
}

/* With --help, the command line is parsed and no daemon is asked. */
static void assert_command_takes(const char *flag, const char *value)
{
    char *argv[] = {sandbox_keep(xstrdup("jobherald")), sandbox_keep(xstrdup("mute")),
                    sandbox_keep(xasprintf("--%s=%s", flag, value)),
                    sandbox_keep(xstrdup("--help")), NULL};

    ck_assert_ptr_nonnull(freopen("help.txt", "w", stdout));
    ck_assert_int_eq(command_main(ARRAY_SIZE(argv) - 1, argv), EXIT_FINE);
}

static struct store *open_store(void)
{
    struct error err;
    struct store *store = store_open(sandbox_absolute("state"), &err);

    ck_assert_msg(store, "%s", err.text);
    return store;
}

/* Serves the request as a daemon would, and stops. */
static void serve_mute(const struct settings *settings, const char *flag, const char *value)
{
    const char *line = sandbox_format(
        "{\"command\": \"mute\", \"operands\": [], \"flags\": {\"for\": \"1h\", \"%s\": \"%s\"}}",
        flag, value);
    struct cycle cycle = {.store = open_store(), .settings = settings, .now = NOW};
    struct call call = {.login = sandbox_keep(xstrdup("root"))};
    struct error err;

    ck_assert_msg(request_parse(span_of(line), &call.request, &err) == 0, "%s", err.text);
    admin_mute(&cycle, &call);
    ck_assert_msg(call.status == EXIT_FINE, "%s", call.remark.text);
    json_decref(call.request.json);
    buffer_free(&call.output);
    cycle_end(&cycle, false);
    store_close(cycle.store);
}

static void assert_is_a_flag_of_mute_and_outlasts_a_restart(struct trial trial)
{
    struct label flag = filter_key_flag(trial.key);
    struct settings *settings = parse("");

    assert_command_takes(flag.text, trial.value);
    serve_mute(settings, flag.text, trial.value);

    struct store *store = open_store();
    struct settings *mutes = command_mutes_load(store, NOW);

    ck_assert_str_eq(why_unsent(settings, mutes),
                     trial.matches ? "muted by mute 1, set by root" : "");
    settings_destroy(mutes);
    settings_destroy(settings);
    store_close(store);
}

START_TEST(each_key_filters_in_every_place)
{
    struct trial trial = trial_of(_i);

    assert_narrows_a_route(trial);
    assert_narrows_a_mute(trial);
    assert_narrows_links_and_advice(trial);
    assert_narrows_a_report_unless_it_is_about_the_outcome(trial);
    assert_is_a_flag_of_mute_and_outlasts_a_restart(trial);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("filter");
    TCase *tests = sandbox_add_case(suite, "filter");

    tcase_add_loop_test(tests, each_key_filters_in_every_place, 0, 2 * (int)filter_key_count);
    return suite;
}
