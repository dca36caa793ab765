/* Help, wrong usage, `check`, `test`, and `run` without a settings file. */
#include <glob.h>
#include <signal.h>
#include <unistd.h>

#include "support/herald.h"

static const struct {
    const char *name;
    const char *option;
} commands[] = {{"run", "--teams"}, {"replay", "--events"}, {"check", "-c"}, {"test", "-c"}};

START_TEST(each_command_has_help)
{
    struct command_result overview = HERALD("--help");
    struct command_result help = HERALD(commands[_i].name, "--help");

    ASSERT_STATUS(overview, 0);
    ASSERT_HAS(overview.out, sandbox_format(" %s ", commands[_i].name));
    ASSERT_STATUS(help, 0);
    ASSERT_HAS(help.out, sandbox_format("jobherald %s", commands[_i].name));
    ASSERT_HAS(help.out, commands[_i].option);
}
END_TEST

START_TEST(the_version_is_printed)
{
    struct command_result result = HERALD("--version");

    ASSERT_STATUS(result, 0);
    ASSERT_HAS(result.out, "jobherald " PROJECT_VERSION);
}
END_TEST

static const struct {
    const char *args[5];
    const char *named;
} wrong_uses[] = {
    {{NULL}, "jobherald"},
    {{"frobnicate"}, "frobnicate"},
    {{"replay"}, "replay"},
    {{"replay", "--frobnicate", "x"}, "--frobnicate"},
    {{"replay", "--events", "exploded", "x"}, "exploded"},
    {{"run", "-c", "missing.ini"}, "missing.ini"},
    {{"history", "--last=1", "--last=2"}, "--last may be given only once"},
    {{"test", "--user=a", "--user=b"}, "one login"},
    {{"capture", "x", "--user=root", "--user=root"}, "needs a login"},
    {{"check", "-c", "missing.ini"}, "missing.ini"},
    {{"run", ".", "--slack", "@missing.url"}, "missing.url"},
};

START_TEST(wrong_usage_is_exit_2_and_says_what)
{
    struct command_result result = herald_command(NULL, wrong_uses[_i].args);

    ASSERT_STATUS(result, 2);
    ASSERT_HAS(result.err, wrong_uses[_i].named);
    ck_assert_str_eq(result.out, "");
}
END_TEST

START_TEST(check_says_what_is_in_each_directory_and_changes_nothing)
{
    struct receiver *slack = RECEIVER(RECEIVER_SLACK);

    HERALD_CONFIGURE(receiver_section(slack, "ops"));
    herald_copy_site("captures");

    struct command_result result = HERALD("check", "-c", "jobherald.ini");

    ASSERT_STATUS(result, 0);
    ASSERT_HAS(result.out, "captures");
    ASSERT_HAS(result.out, "5 files");
    ck_assert_int_eq(receiver_request_count(slack), 0);
    ck_assert_int_eq(access("state/state.db", F_OK), -1);
}
END_TEST

START_TEST(test_posts_a_marked_message_to_each_destination)
{
    struct receiver *services[] = {RECEIVER(RECEIVER_SLACK), RECEIVER(RECEIVER_TEAMS, .tls = true),
                                   RECEIVER(RECEIVER_WEBHOOK, .signed_only = true)};

    HERALD_CONFIGURE(receiver_section(services[0], "one"), receiver_section(services[1], "two"),
                     receiver_section(services[2], "three"));

    struct command_result result = HERALD("test", "-c", "jobherald.ini");

    ASSERT_STATUS(result, 0);
    ASSERT_HAS(result.out, "three");
    ASSERT_HAS(result.out, "202");
    for (int i = 0; i < ROWS(services); i++) {
        ck_assert_int_eq(receiver_request_count(services[i]), 1);
        ck_assert_ptr_nonnull(strcasestr(receiver_accepted(services[i], 0)->text, "test"));
    }
}
END_TEST

START_TEST(test_posts_only_where_told_and_reports_a_refusal)
{
    struct receiver *revoked = RECEIVER(RECEIVER_SLACK);
    struct receiver *other = RECEIVER(RECEIVER_SLACK);

    HERALD_CONFIGURE(receiver_section(revoked, "revoked"), receiver_section(other, "other"));
    RECEIVER_SCRIPT(revoked, .status = 404, .body = "no_service");

    struct command_result result = HERALD("test", "-c", "jobherald.ini", "revoked");

    ASSERT_STATUS(result, 1);
    ASSERT_HAS(result.out, "404");
    ASSERT_HAS(result.out, "no_service");

    result = HERALD("test", "-c", "jobherald.ini", "nowhere");
    ASSERT_STATUS(result, 2);
    ASSERT_HAS(result.err, "nowhere");
    ck_assert_int_eq(receiver_request_count(other), 0);
}
END_TEST

static const int stop_signals[] = {SIGTERM, SIGINT};

START_TEST(run_with_directories_prints_even_old_alerts_and_leaves_no_state)
{
    glob_t left;

    sandbox_copy(SITE_DIR "/242645.txt", "one/242645.txt");
    sandbox_age("one/242645.txt", 30 * 86400);
    sandbox_copy(SITE_DIR "/67830.txt", "two/67830.txt");

    struct process *daemon = herald_start_with(NULL, ARGS("run", "one", "two"));

    process_await_stdout(daemon, "FAILED: lm-finetune (242645)");
    process_await_stdout(daemon, "CANCELLED: image_gen (67830)");
    process_signal(daemon, stop_signals[_i]);
    ck_assert_int_eq(process_wait(daemon), 0);
    ck_assert_int_eq(glob("tmp/*", 0, NULL, &left), GLOB_NOMATCH);
}
END_TEST

START_TEST(run_with_urls_posts_and_remembers_in_a_named_state)
{
    struct receiver *slack = RECEIVER(RECEIVER_SLACK);
    struct receiver *teams = RECEIVER(RECEIVER_TEAMS);
    const char *const *args = ARGS("run", "captures", "--slack", receiver_url(slack), "--teams",
                                   "@teams.url", "--state-dir", "kept");

    sandbox_write("teams.url", sandbox_format("%s\n", receiver_url(teams)));
    fake_job_append(FAKE_JOB(4242));

    struct process *daemon = herald_start_with(NULL, args);

    receiver_await_job(teams, 4242);
    herald_catch_up(slack);
    process_stop(daemon);
    ck_assert_str_eq(process_stdout(daemon), "");
    ck_assert_int_eq(access("kept/state.db", F_OK), 0);

    herald_start_with(NULL, args);
    herald_catch_up(slack);
    ck_assert_int_eq(receiver_times_told(slack, 4242), 1);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("commands");
    TCase *tests = sandbox_add_case(suite, "commands");

    tcase_add_loop_test(tests, each_command_has_help, 0, ROWS(commands));
    tcase_add_test(tests, the_version_is_printed);
    tcase_add_loop_test(tests, wrong_usage_is_exit_2_and_says_what, 0, ROWS(wrong_uses));
    tcase_add_test(tests, check_says_what_is_in_each_directory_and_changes_nothing);
    tcase_add_test(tests, test_posts_a_marked_message_to_each_destination);
    tcase_add_test(tests, test_posts_only_where_told_and_reports_a_refusal);
    tcase_add_loop_test(tests, run_with_directories_prints_even_old_alerts_and_leaves_no_state, 0,
                        ROWS(stop_signals));
    tcase_add_test(tests, run_with_urls_posts_and_remembers_in_a_named_state);
    return suite;
}
