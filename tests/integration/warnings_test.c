/* Warnings through the daemon, whose memory of jobs and nodes must outlast a restart. */
#include "support/herald.h"

#define WARNINGS "[route warnings]\nevents = warnings, failed\nto = hook\n"

static int count_kind(struct receiver *hook, const char *kind)
{
    const json_t *events = receiver_events(hook);
    int count = 0;

    for (size_t i = 0; i < json_array_size(events); i++)
        count += strcmp(json_string_value(json_object_get(json_array_get(events, i), "event")),
                        kind) == 0;
    return count;
}

static void write_warning_signs(int seconds)
{
    fake_job_append(
        FAKE_JOB(1, .state = "RUNNING", .max_ram = "7.5G", .run_seconds = 100 + seconds));
    fake_job_append(FAKE_JOB(2, .state = "RUNNING", .run_seconds = 6500 + seconds));
    fake_job_append(FAKE_JOB(3, .state = "PENDING", .reason = "DependencyNeverSatisfied"));
    fake_job_append(FAKE_JOB(4, .state = "PENDING", .reason = "JobHeldUser"));
    fake_job_append(FAKE_JOB(5, .state = "RUNNING"));
    fake_job_append(FAKE_JOB(5, .state = "PENDING", .restarts = 1));
}

START_TEST(each_warning_comes_once_a_run)
{
    struct receiver *hook = RECEIVER(RECEIVER_WEBHOOK);

    HERALD_CONFIGURE(receiver_section(hook, "hook"), WARNINGS);
    write_warning_signs(0);
    struct process *daemon = herald_start();
    herald_catch_up(hook);
    process_stop(daemon);
    write_warning_signs(30);
    herald_start();
    ck_assert_str_eq(herald_all_told(hook), "1:memory_high 2:time_high 3:stuck 5:requeued");
}
END_TEST

START_TEST(three_owners_make_a_node_suspect_once)
{
    struct receiver *hook = RECEIVER(RECEIVER_WEBHOOK);

    HERALD_CONFIGURE(receiver_section(hook, "hook"), WARNINGS);
    for (int id = 1; id <= 6; id++)
        fake_job_append(
            FAKE_JOB(id, .user = id < 6 ? "alice" : "bob", .nodes = "gpu7", .run_seconds = 20));
    struct process *daemon = herald_start();
    herald_catch_up(hook);
    ck_assert_int_eq(count_kind(hook, "node_suspect"), 0);
    process_stop(daemon);

    fake_job_append(FAKE_JOB(7, .nodes = "gpu7", .run_seconds = 20));
    fake_job_append(FAKE_JOB(8, .nodes = "gpu7", .run_seconds = 20));
    herald_start();
    herald_catch_up(hook);
    ck_assert_int_eq(count_kind(hook, "node_suspect"), 1);
}
END_TEST

static void capture_running(int id, int run_seconds)
{
    fake_job_append(FAKE_JOB(id, .state = "RUNNING", .run_seconds = run_seconds));
    sandbox_age(sandbox_format("captures/%d.txt", id), 0);
}

START_TEST(a_job_vanishes_while_others_are_captured)
{
    struct receiver *hook = RECEIVER(RECEIVER_WEBHOOK);

    HERALD_CONFIGURE(receiver_section(hook, "hook"), WARNINGS "[warnings]\nvanished_after = 6s\n");
    herald_start();
    capture_running(1, 300);
    fake_job_append(FAKE_JOB(3, .state = "COMPLETED"));
    fake_job_append(FAKE_JOB(4, .state = "PENDING"));
    for (int second = 1; second <= 15; second++) {
        capture_running(2, 300 + second);
        fake_clock_advance(1000);
    }
    fake_job_append(FAKE_JOB(1));
    ck_assert_str_eq(herald_all_told(hook), "1:failed 1:vanished");
}
END_TEST

START_TEST(failures_of_a_script_are_counted_across_restarts)
{
    struct receiver *slack = RECEIVER(RECEIVER_SLACK);

    HERALD_CONFIGURE(receiver_section(slack, "slack"));
    for (int id = 101; id <= 103; id++) {
        struct process *daemon = herald_start();

        fake_job_append(FAKE_JOB(id, .user = "alice", .run_seconds = id));
        receiver_await_job(slack, id);
        process_stop(daemon);
    }
    ASSERT_HAS(receiver_await_job(slack, 103)->text, "Third failure of this script on 2025-08-25");
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("warnings");
    TCase *tests = sandbox_add_case(suite, "warnings");

    tcase_add_test(tests, each_warning_comes_once_a_run);
    tcase_add_test(tests, three_owners_make_a_node_suspect_once);
    tcase_add_test(tests, a_job_vanishes_while_others_are_captured);
    tcase_add_test(tests, failures_of_a_script_are_counted_across_restarts);
    return suite;
}
