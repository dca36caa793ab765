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

#define GPU_FULL "Cause=gpu_out_of_memory\nCauseSummary=ran out of GPU memory\n"
#define DEAD GPU_FULL "LogBytes=90\nLogAge=400\nCauseAge=400\nRankGone=1\n"

START_TEST(a_channel_hears_of_dead_jobs_by_default_and_a_program_does_not)
{
    struct receiver *slack = RECEIVER(RECEIVER_SLACK);
    struct receiver *hook = RECEIVER(RECEIVER_WEBHOOK);

    HERALD_CONFIGURE(receiver_section(slack, "slack"), receiver_section(hook, "hook"));
    struct process *daemon = herald_start();

    fake_job_append(FAKE_JOB(101, .state = "RUNNING", .run_seconds = 1000, .lines = DEAD));
    fake_job_append(FAKE_JOB(102, .state = "PENDING", .restarts = 1, .lines = GPU_FULL));
    ASSERT_HAS(receiver_await_job(slack, 101)->text, "scancel 101");
    process_stop(daemon);

    herald_start();
    fake_job_append(FAKE_JOB(101, .state = "RUNNING", .run_seconds = 1030, .lines = DEAD));
    fake_job_append(FAKE_JOB(102, .state = "PENDING", .restarts = 2, .lines = GPU_FULL,
                             .submitted = FAKE_JOB_SUBMITTED + 200));
    ASSERT_HAS(receiver_await_job(slack, 102)->text, "RESTART LOOP");
    ck_assert_str_eq(herald_all_told(hook), "");
    ck_assert_int_eq(receiver_times_shown(slack, "HUNG"), 1);
}
END_TEST

/* A daemon that starts late reads the warning and the end together. */
static struct receiver *read_hung_job_and_its_end(const char *routes)
{
    struct receiver *slack = RECEIVER(RECEIVER_SLACK);

    HERALD_CONFIGURE(receiver_section(slack, "slack"), routes);
    fake_job_append(
        FAKE_JOB(101, .state = "RUNNING", .gpus = 8, .run_seconds = 1000, .lines = DEAD));
    fake_job_append(FAKE_JOB(101, .state = "TIMEOUT", .gpus = 8, .run_seconds = 7800,
                             .lines = GPU_FULL "CauseAge=7200\n"));
    herald_start();
    return slack;
}

START_TEST(a_hung_jobs_end_tells_the_warning_too_and_its_hours_are_reported)
{
    struct receiver *slack = read_hung_job_and_its_end("");

    ASSERT_HAS(receiver_await_job(slack, 101)->text, "It held 8 GPUs for 2h after the error");
    fake_clock_advance(5000);
    ck_assert_int_eq(herald_count_messages(slack), 1);
    ck_assert_str_eq(HERALD("queue", "-c", "jobherald.ini", "--json").out, "");
    ASSERT_HAS(HERALD("report", "-c", "jobherald.ini", "--month=2025-08").out,
               "Hung jobs held 8.0 CPU-hours and 16.0 GPU-hours");
    ASSERT_HAS(
        HERALD("report", "-c", "jobherald.ini", "--month=2025-08", "--by", "account", "--csv").out,
        ",0.00,0.00,8.00,16.00,");
}
END_TEST

START_TEST(a_late_warning_offers_no_scancel)
{
    struct receiver *slack = read_hung_job_and_its_end("[route dead]\nevents = hung\nto = slack\n");
    const char *text = receiver_await_job(slack, 101)->text;

    ASSERT_HAS(text, "GPU memory after 10m, and has ended since");
    ASSERT_LACKS(text, "scancel");
}
END_TEST

/* The job ends while the daemon is stopped; or it runs on, and a restored state has not met it. */
START_TEST(a_warning_that_was_owed_at_a_start_goes_by_the_newest_capture)
{
    bool has_ended = _i == 0;
    struct receiver *slack = RECEIVER(RECEIVER_SLACK);

    HERALD_CONFIGURE(receiver_section(slack, "slack"), "[route dead]\nevents = hung\nto = slack\n");
    RECEIVER_SCRIPT(slack, .status = 503);

    struct process *daemon = herald_start();

    ASSERT_STATUS(HERALD("backup", "copy.db", "-c", "jobherald.ini"), 0);
    fake_job_append(FAKE_JOB(101, .state = "RUNNING", .run_seconds = 1000, .lines = DEAD));
    receiver_request(slack, 0);
    process_stop(daemon);
    receiver_clear_script(slack);
    if (has_ended)
        fake_job_append(FAKE_JOB(101, .state = "CANCELLED", .run_seconds = 1100));
    else
        ASSERT_STATUS(HERALD("restore", "copy.db", "-c", "jobherald.ini"), 0);
    fake_clock_shift_date(60);
    herald_start();
    ASSERT_HAS(receiver_await_job(slack, 101)->text,
               has_ended ? "has ended since" : "is still running");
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
    tcase_add_test(tests, a_channel_hears_of_dead_jobs_by_default_and_a_program_does_not);
    tcase_add_test(tests, a_hung_jobs_end_tells_the_warning_too_and_its_hours_are_reported);
    tcase_add_test(tests, a_late_warning_offers_no_scancel);
    tcase_add_loop_test(tests, a_warning_that_was_owed_at_a_start_goes_by_the_newest_capture, 0, 2);
    return suite;
}
