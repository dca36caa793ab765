/* Routes: which destination is told of which events. */
#include "support/herald.h"

static void write_one_job_of_each_kind(void)
{
    fake_job_append(FAKE_JOB(1));
    fake_job_append(FAKE_JOB(2, .state = "TIMEOUT"));
    fake_job_append(FAKE_JOB(3, .state = "RUNNING"));
    fake_job_append(FAKE_JOB(3, .state = "COMPLETED"));
}

static const struct {
    const char *routes;
    const char *told;
} routings[] = {
    {"", "1:failed 2:timeout"},
    {"[route a]\nto = hook\n", "1:failed 2:timeout"},
    {"[route a]\nevents = failed, completed\nto = hook\n", "1:failed 3:completed"},
    {"[route a]\nevents = all\nto = hook\n", "1:failed 2:timeout 3:completed 3:started"},
    {"[route a]\nto = hook\n[route b]\nevents = failed, progress\nto = hook\n",
     "1:failed 2:timeout 3:completed 3:started"},
};

START_TEST(a_destination_gets_each_routed_event_once)
{
    struct receiver *hook = RECEIVER(RECEIVER_WEBHOOK);

    HERALD_CONFIGURE(receiver_section(hook, "hook"), routings[_i].routes);
    write_one_job_of_each_kind();
    herald_start();
    ck_assert_str_eq(herald_all_told(hook), routings[_i].told);
}
END_TEST

START_TEST(routes_reach_their_own_destinations_only)
{
    struct receiver *ops = RECEIVER(RECEIVER_WEBHOOK);
    struct receiver *lab = RECEIVER(RECEIVER_WEBHOOK);
    struct receiver *unused = RECEIVER(RECEIVER_WEBHOOK);

    HERALD_CONFIGURE(receiver_section(ops, "ops"), receiver_section(lab, "lab"),
                     receiver_section(unused, "unused"),
                     "[route both]\nevents = failed\nto = ops, lab\n"
                     "[route progress]\nevents = progress\nto = lab\n");
    write_one_job_of_each_kind();
    herald_start();
    receiver_await_job(lab, herald_catch_up(ops));
    ck_assert_str_eq(herald_list_events(receiver_events(ops)), "1:failed");
    ck_assert_str_eq(herald_list_events(receiver_events(lab)), "1:failed 3:completed 3:started");
    ck_assert_int_eq(receiver_request_count(unused), 0);
}
END_TEST

static const char *const printing[] = {"", "[destination screen]\ntype = stdout\n"};

START_TEST(alerts_are_printed_when_asked_for_or_with_nowhere_else_to_go)
{
    HERALD_CONFIGURE(printing[_i]);
    fake_job_append(FAKE_JOB(1));

    struct process *daemon = herald_start();

    process_await_stdout(daemon, "FAILED: train (1) exited with code 1 after 10m");
    process_stop(daemon);
    ck_assert_int_eq(test_count(process_stdout(daemon), "FAILED"), 1);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("routes");
    TCase *tests = sandbox_add_case(suite, "routes");

    tcase_add_loop_test(tests, a_destination_gets_each_routed_event_once, 0, ROWS(routings));
    tcase_add_test(tests, routes_reach_their_own_destinations_only);
    tcase_add_loop_test(tests, alerts_are_printed_when_asked_for_or_with_nowhere_else_to_go, 0,
                        ROWS(printing));
    return suite;
}
