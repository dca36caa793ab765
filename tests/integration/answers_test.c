/* `explain`, `check` and scheduled reports tell the whole truth. */
#include "support/herald.h"

#define EXPLAIN(...) HERALD("explain", "-c", "jobherald.ini", __VA_ARGS__).out

START_TEST(explain_gives_every_route_and_the_account)
{
    struct receiver *hook = RECEIVER(RECEIVER_WEBHOOK);
    const char *labs = "";

    for (int i = 1; i <= 40; i++)
        labs = sandbox_format(
            "%s[destination lab%d]\ntype = stdout\n[route lab%d]\nto = lab%d\naccount = lab%d\n",
            labs, i, i, i, i);
    HERALD_CONFIGURE(receiver_section(hook, "hook"), "[route ops]\nto = hook\nuser = !user1\n",
                     labs);
    herald_start();
    fake_job_append(FAKE_JOB(1));
    fake_job_append(FAKE_JOB(2));
    fake_job_append(FAKE_JOB(3, .state = "PENDING", .reason = "JobHeldUser"));
    herald_catch_up(hook);
    ASSERT_HAS(EXPLAIN("1"), "[route lab40] excludes it by account");
    ASSERT_HAS(EXPLAIN("1", "--json"), "[route lab40] excludes it by account");
    ASSERT_HAS(EXPLAIN("1"), "account physics");
    ASSERT_HAS(EXPLAIN("2"), "lab40: [route lab40] excludes it by account");
    WAIT_UNTIL(strstr(EXPLAIN("3"), "It is held (JobHeldUser)"));
}
END_TEST

START_TEST(explain_sums_up_an_array)
{
    struct receiver *hook = RECEIVER(RECEIVER_WEBHOOK);

    HERALD_CONFIGURE(receiver_section(hook, "hook"));
    for (int task = 0; task < 200; task++)
        fake_job_append(FAKE_JOB(1000 + task, .array_job_id = 1000, .user = "alice",
                                 .array_task_id = sandbox_format("%d", task),
                                 .state = task == 150 || task == 151 ? "FAILED" : "COMPLETED"));
    herald_start();
    herald_catch_up(hook);
    WAIT_UNTIL(strstr(EXPLAIN("1000"), "Tasks: 198 COMPLETED, 2 FAILED\n"));
    ASSERT_HAS(EXPLAIN("1000"), "exit 1: 1000_[150-151]\n");
    ck_assert_int_lt(test_count(EXPLAIN("1000"), "\n"), 12);
}
END_TEST

static const struct {
    const char *text;
    const char *warning;
} doubts[] = {
    {"[mute m]\nprevious_state = 2026-12-25 15:43\n", "ini:9: previous_state has an item"},
    {"[mute m]\nprevious_state = RUNING\n", "never matches"},
    {"[mute m]\nuser = @nlp\n", "user takes logins"},
    {"[mute m]\naccount = a b\n", "put commas"},
    {"[mute m]\nexit_code = 1:0\n", "0 to 255"},
    {"[mute m]\n", "no filter and no end"},
    {"[route r]\nto = out\nevents = health\n", "failures go nowhere"},
    {"[destination hook]\ntype = webhook\nurl = http://127.0.0.1:1/\nsecret_file = key\n", "short"},
};

START_TEST(check_warns_of_settings_that_load_but_mislead)
{
    sandbox_write("key", "whsec_YWJj\n");
    HERALD_CONFIGURE("[destination out]\ntype = stdout\n", doubts[_i].text);

    struct command_result result = HERALD("check", "-c", "jobherald.ini");

    ASSERT_STATUS(result, 0);
    ASSERT_HAS(result.err, doubts[_i].warning);
}
END_TEST

START_TEST(check_names_a_metrics_file_and_a_duration_for_what_they_are)
{
    sandbox_write("a.ini", "[daemon]\nmetrics_file = m.txt\n[watch w]\ndirectory = .\n");
    ASSERT_HAS(HERALD("check", "-c", "a.ini").err, "a.ini:2: metrics_file does not end in .prom");
    sandbox_write("a.ini", "[daemon]\nretention = 99999999d\n[watch w]\ndirectory = .\n");
    ASSERT_HAS(HERALD("check", "-c", "a.ini").err, "too long");
}
END_TEST

START_TEST(a_report_covers_the_jobs_that_its_routes_select)
{
    struct receiver *lab = RECEIVER(RECEIVER_SLACK);
    struct receiver *dean = RECEIVER(RECEIVER_SLACK);
    time_t submitted = time(NULL) - 660; /* so that they end now */

    HERALD_CONFIGURE(receiver_section(lab, "lab"), "report = daily\n",
                     receiver_section(dean, "dean"),
                     "report = daily\n[route lab]\nto = lab\naccount = nlp\n");
    fake_job_append(FAKE_JOB(1, .state = "COMPLETED", .account = "nlp", .submitted = submitted));
    fake_job_append(FAKE_JOB(2, .submitted = submitted));

    struct process *daemon = herald_start();

    process_await_notification(daemon, "files watched: 2");
    process_stop(daemon);
    fake_clock_shift_date(86400);
    herald_start();
    ASSERT_HAS(receiver_accepted(lab, 0)->text, "1 job ended");
    ASSERT_HAS(receiver_accepted(lab, 0)->text, "account nlp");
    ASSERT_HAS(receiver_accepted(dean, 0)->text, "2 jobs ended");
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("answers");
    TCase *tests = sandbox_add_case(suite, "answers");

    tcase_add_test(tests, explain_gives_every_route_and_the_account);
    tcase_add_test(tests, explain_sums_up_an_array);
    tcase_add_loop_test(tests, check_warns_of_settings_that_load_but_mislead, 0, ROWS(doubts));
    tcase_add_test(tests, check_names_a_metrics_file_and_a_duration_for_what_they_are);
    tcase_add_test(tests, a_report_covers_the_jobs_that_its_routes_select);
    return suite;
}
