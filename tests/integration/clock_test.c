/* A system clock that jumps, and a name look-up that never returns. */
#include <signal.h>
#include <unistd.h>

#include "support/faults.h"
#include "support/herald.h"
#include <curl/curl.h>

static const long jumps[] = {400 * 86400L, -400 * 86400L};

/* Job 1 has been told, and job 2 waits for a receiver that answers 503. */
static struct process *start_in_an_outage(struct receiver *hook)
{
    HERALD_CONFIGURE("stale_after = 1h\n", receiver_section(hook, "hook"));
    fake_job_append(FAKE_JOB(1));

    struct process *daemon = herald_start();

    receiver_await_job(hook, 1);
    RECEIVER_SCRIPT(hook, .status = 503);
    fake_job_append(FAKE_JOB(2));
    process_await_stderr(daemon, "503");
    return daemon;
}

/* Enough of them to span the daemon's checks for what is overdue. */
static void await_more_attempts(struct receiver *hook)
{
    receiver_request(hook, receiver_request_count(hook) + 4);
}

static void assert_each_job_told_once(struct receiver *hook)
{
    receiver_clear_script(hook);
    fake_job_append(FAKE_JOB(1));
    fake_job_append(FAKE_JOB(3));
    ck_assert_str_eq(herald_all_told(hook), "1:failed 2:failed 3:failed");
}

START_TEST(a_jump_neither_expires_nor_postpones_what_waits)
{
    struct receiver *hook = RECEIVER(RECEIVER_WEBHOOK);
    struct process *daemon = start_in_an_outage(hook);

    fake_clock_shift_date(jumps[_i]);
    process_await_stderr(daemon, "clock has stepped");
    await_more_attempts(hook);
    ASSERT_HAS(HERALD("history", "-c", "jobherald.ini").out, "user1");
    process_kill(daemon);
    herald_start();
    await_more_attempts(hook);
    assert_each_job_told_once(hook);
}
END_TEST

START_TEST(a_jump_while_the_daemon_is_down_loses_nothing)
{
    struct receiver *hook = RECEIVER(RECEIVER_WEBHOOK);

    process_stop(start_in_an_outage(hook));
    fake_clock_shift_date(jumps[_i]);
    /* After a boot, the first attempts often fail because the network is not up yet. */
    receiver_clear_script(hook);
    RECEIVER_SCRIPT(hook, .status = 503, .times = 2);
    herald_start();
    receiver_await_job(hook, 2);
    assert_each_job_told_once(hook);
}
END_TEST

START_TEST(a_clock_that_was_ahead_at_the_first_start_makes_no_news_history)
{
    struct receiver *hook = RECEIVER(RECEIVER_WEBHOOK);

    HERALD_CONFIGURE(receiver_section(hook, "hook"));
    fake_clock_shift_date(jumps[0]);

    struct process *daemon = herald_start();

    fake_clock_shift_date(0);
    process_await_stderr(daemon, "clock has stepped");
    fake_job_append(FAKE_JOB(1));
    receiver_await_job(hook, 1);
}
END_TEST

START_TEST(retention_goes_on_after_a_jump)
{
    struct receiver *hook = RECEIVER(RECEIVER_WEBHOOK);

    sandbox_mkdir("captures");
    sandbox_write("jobherald.ini", "[daemon]\nstate_dir = state\nretention = 2s\n"
                                   "[watch main]\ndirectory = captures\nbackfill = all\n");
    sandbox_append("jobherald.ini", receiver_section(hook, "hook"));

    struct process *daemon = herald_start();

    fake_clock_shift_date(jumps[_i]);
    process_await_stderr(daemon, "clock has stepped");
    fake_job_append(FAKE_JOB(4242));
    receiver_await_job(hook, 4242);
    WAIT_UNTIL(!strstr(HERALD("history", "-c", "jobherald.ini").out, "4242"));
}
END_TEST

static struct process *start_in_a_stalled_lookup(struct receiver *slow, struct receiver *well)
{
    HERALD_CONFIGURE(receiver_section(well, "well"),
                     "[destination slow]\ntype = webhook\ntimeout = 1s\nretry_min = 100ms\n"
                     "retry_max = 500ms\nurl = http://" FAULT_SLOW_HOST,
                     strrchr(receiver_url(slow), ':'), "\n");
    fake_job_append(FAKE_JOB(1));

    struct process *daemon = faults_start_daemon();

    WAIT_UNTIL(access(FAULT_LOOKUP_BEGUN, F_OK) == 0);
    return daemon;
}

START_TEST(a_stalled_lookup_delays_only_its_own_destination)
{
    struct receiver *slow = RECEIVER(RECEIVER_WEBHOOK);
    struct receiver *well = RECEIVER(RECEIVER_WEBHOOK);
    struct process *daemon = start_in_a_stalled_lookup(slow, well);

    herald_catch_up(well);
    /* Before 7.87, libcurl reports the timeout only when the look-up has ended. */
    if (curl_version_info(CURLVERSION_NOW)->version_num >= 0x075700)
        process_await_stderr(daemon, "attempt 1 failed");
    herald_catch_up(well);
    sandbox_write(FAULT_LOOKUP_MAY_END, "");
    herald_catch_up(slow);
    ck_assert_int_eq(receiver_times_told(slow, 1), 1);
}
END_TEST

START_TEST(a_stalled_lookup_holds_up_neither_reload_nor_stop)
{
    struct receiver *well = RECEIVER(RECEIVER_WEBHOOK);
    struct process *daemon = start_in_a_stalled_lookup(RECEIVER(RECEIVER_WEBHOOK), well);

    if (_i)
        HERALD_CONFIGURE(receiver_section(well, "well"));
    process_signal(daemon, SIGHUP);
    process_await_stderr(daemon, "settings reloaded");
    process_stop(daemon);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("clock");
    TCase *tests = sandbox_add_case(suite, "clock");

    tcase_add_loop_test(tests, a_jump_neither_expires_nor_postpones_what_waits, 0, ROWS(jumps));
    tcase_add_loop_test(tests, a_jump_while_the_daemon_is_down_loses_nothing, 0, ROWS(jumps));
    tcase_add_test(tests, a_clock_that_was_ahead_at_the_first_start_makes_no_news_history);
    tcase_add_test(tests, a_stalled_lookup_delays_only_its_own_destination);
    tcase_add_loop_test(tests, a_stalled_lookup_holds_up_neither_reload_nor_stop, 0, 2);
    tcase_add_loop_test(tests, retention_goes_on_after_a_jump, 0, ROWS(jumps));
    return suite;
}
