/* A destination that a reload respells or leaves out keeps its queue. */
#include <signal.h>

#include "support/herald.h"

static struct process *start_with_a_queue(struct receiver *hook, const char *keys)
{
    RECEIVER_SCRIPT(hook, .status = 503);
    HERALD_CONFIGURE(receiver_section(hook, "ops"), keys);
    fake_job_append(FAKE_JOB(1));

    struct process *daemon = herald_start();
    process_await_stderr(daemon, "503");
    return daemon;
}

static void reload(struct process *daemon)
{
    int before = test_count(process_stderr(daemon), "settings reloaded");

    process_signal(daemon, SIGHUP);
    WAIT_UNTIL(test_count(process_stderr(daemon), "settings reloaded") > before);
}

START_TEST(a_respelled_destination_is_the_same_one)
{
    struct receiver *hook = RECEIVER(RECEIVER_WEBHOOK);
    struct process *daemon = start_with_a_queue(hook, "");

    HERALD_CONFIGURE(receiver_section(hook, "Ops"));
    if (_i) {
        process_stop(daemon);
        herald_start();
    } else {
        reload(daemon);
    }
    receiver_clear_script(hook);
    ck_assert_str_eq(herald_all_told(hook), "1:failed");
    ASSERT_LACKS(HERALD("status", "-c", "jobherald.ini").out, "Destination ops");
}
END_TEST

START_TEST(an_absent_destination_shows_in_status_and_gets_its_queue_when_it_is_back)
{
    struct receiver *hook = RECEIVER(RECEIVER_WEBHOOK);
    struct process *daemon = start_with_a_queue(hook, "");

    HERALD_CONFIGURE("");
    reload(daemon);
    receiver_clear_script(hook);

    struct command_result status = HERALD("status", "-c", "jobherald.ini");
    ASSERT_STATUS(status, 1);
    ASSERT_HAS(status.out, "destination ops is not in the settings, but has 1 queued");
    ASSERT_HAS(HERALD("explain", "-c", "jobherald.ini", "1").out, "removed from the settings");

    HERALD_CONFIGURE(receiver_section(hook, "ops"));
    reload(daemon);
    receiver_await_job(hook, 1);
}
END_TEST

START_TEST(its_queue_ends_with_its_own_give_up_after)
{
    struct process *daemon = start_with_a_queue(RECEIVER(RECEIVER_WEBHOOK), "give_up_after = 3s\n");

    HERALD_CONFIGURE("");
    reload(daemon);
    process_await_stderr(
        daemon,
        "gave up on 1 event: not delivered within give_up_after (3s); the destination was removed");
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("absent");
    TCase *tests = sandbox_add_case(suite, "absent");

    tcase_add_loop_test(tests, a_respelled_destination_is_the_same_one, 0, 2);
    tcase_add_test(tests, an_absent_destination_shows_in_status_and_gets_its_queue_when_it_is_back);
    tcase_add_test(tests, its_queue_ends_with_its_own_give_up_after);
    return suite;
}
