/* Passing trouble: the same message is tried again, neither too soon nor for ever. */
#include <sys/resource.h>

#include "support/herald.h"

static struct process *start_with_a_failure(struct receiver *receiver, const char *keys)
{
    HERALD_CONFIGURE(receiver_section(receiver, "ops"), keys);
    fake_job_append(FAKE_JOB(4242));
    return herald_start();
}

static const struct {
    enum receiver_kind kind;
    struct answer answer;
} troubles[] = {
    {RECEIVER_SLACK, {.status = 500, .body = "rollup_error"}},
    {RECEIVER_SLACK, {.status = 429}},
    {RECEIVER_TEAMS, {.status = 502, .body = "<html><h1>Bad Gateway</h1></html>"}},
    {RECEIVER_WEBHOOK, {.status = 408}},
    {RECEIVER_WEBHOOK, {.status = 503}},
    {RECEIVER_WEBHOOK, {.action = ANSWER_CLOSE}},
    {RECEIVER_WEBHOOK, {.action = ANSWER_RESET}},
    {RECEIVER_WEBHOOK, {.action = ANSWER_HANG}},
    {RECEIVER_SLACK, {.action = ANSWER_DRIP}}, /* a 200 alone is not Slack's "ok" */
};

START_TEST(the_same_bytes_are_sent_again)
{
    struct receiver *receiver = RECEIVER(troubles[_i].kind);
    struct answer once = troubles[_i].answer;

    once.times = 1;
    receiver_script(receiver, once);

    struct process *daemon = start_with_a_failure(receiver, "timeout = 1s\n");

    ck_assert_str_eq(receiver_await_job(receiver, 4242)->body, receiver_request(receiver, 0)->body);
    ASSERT_LACKS(process_stderr(daemon), "blocked");
}
END_TEST

START_TEST(a_refused_connection_is_tried_until_it_works)
{
    struct receiver *hook = RECEIVER(RECEIVER_WEBHOOK, .down = true);
    struct process *daemon = start_with_a_failure(hook, "");

    process_await_stderr(daemon, "connect");
    receiver_listen(hook);
    receiver_await_job(hook, 4242);
}
END_TEST

/* This and the next bound a wait from below only, which a slow machine cannot upset. */
START_TEST(retry_after_overrides_retry_max_and_outlives_a_restart)
{
    struct receiver *hook = RECEIVER(RECEIVER_WEBHOOK, .signed_only = true);

    RECEIVER_SCRIPT(hook, .status = 429, .headers = ARGS("Retry-After", "3"), .times = 1);

    struct process *daemon = start_with_a_failure(hook, "");

    process_await_stderr(daemon, "429");
    process_stop(daemon);
    herald_start();

    const struct request *first = receiver_request(hook, 0);
    const struct request *second = receiver_await_job(hook, 4242);

    ck_assert_int_ge(second->at_ms - first->at_ms, 2900);
    ck_assert_str_eq(second->webhook_id, first->webhook_id);
    ck_assert_str_ne(second->webhook_timestamp, first->webhook_timestamp);
}
END_TEST

START_TEST(waits_grow)
{
    struct receiver *hook = RECEIVER(RECEIVER_WEBHOOK);

    RECEIVER_SCRIPT(hook, .status = 503, .times = 6);
    HERALD_CONFIGURE(
        "[destination ops]\ntype = webhook\nretry_min = 50ms\nurl = ", receiver_url(hook), "\n");
    fake_job_append(FAKE_JOB(4242));
    herald_start();

    /* Doubling makes the sixth wait 1,600 ms, of which jitter may take half. */
    ck_assert_int_ge(receiver_request(hook, 6)->at_ms - receiver_request(hook, 5)->at_ms, 750);
}
END_TEST

START_TEST(giving_up_is_bounded_and_logged)
{
    struct receiver *hook = RECEIVER(RECEIVER_WEBHOOK);

    RECEIVER_SCRIPT(hook, .status = 503, .if_body_has = "\"4242\"");

    struct process *daemon = start_with_a_failure(hook, "give_up_after = 2s\n");

    process_await_stderr(daemon, "gave up");
    receiver_clear_script(hook);
    herald_catch_up(hook);
    ck_assert_int_eq(receiver_times_told(hook, 4242), 0);
}
END_TEST

START_TEST(a_hung_or_dead_destination_delays_no_other_nor_the_stop)
{
    struct receiver *hung = RECEIVER(RECEIVER_SLACK);
    struct receiver *dead = RECEIVER(RECEIVER_TEAMS, .down = true);
    struct receiver *well = RECEIVER(RECEIVER_WEBHOOK);

    RECEIVER_SCRIPT(hung, .action = ANSWER_HANG);
    HERALD_CONFIGURE(receiver_section(hung, "hung"), "timeout = 2m\n",
                     receiver_section(dead, "dead"), receiver_section(well, "well"));
    fake_job_append(FAKE_JOB(4242));

    struct process *daemon = herald_start();

    receiver_request(hung, 0);
    herald_catch_up(well);
    ck_assert_int_eq(receiver_times_told(well, 4242), 1);
    process_stop(daemon);
}
END_TEST

/* Each hung post holds three descriptors, so these would need more than the limit. */
START_TEST(many_hung_destinations_take_turns_and_leave_room_for_the_rest)
{
    enum {
        HUNG = 24,
        DESCRIPTORS = 64
    };
    struct receiver *hung = RECEIVER(RECEIVER_WEBHOOK);
    struct receiver *well = RECEIVER(RECEIVER_WEBHOOK);
    const char *sections = "";

    RECEIVER_SCRIPT(hung, .action = ANSWER_HANG);
    for (int i = 0; i < HUNG; i++)
        sections = sandbox_format("%s%stimeout = 1s\n", sections,
                                  receiver_section(hung, sandbox_format("hung%d", i)));
    HERALD_CONFIGURE(sections, receiver_section(well, "well"));

    struct process *daemon = herald_start();
    struct rlimit limit = {DESCRIPTORS, DESCRIPTORS};

    ck_assert_int_eq(prlimit(process_id(daemon), RLIMIT_NOFILE, &limit, NULL), 0);
    fake_job_append(FAKE_JOB(1));
    ck_assert_int_lt(receiver_await_job(well, 1)->at_ms, receiver_request(hung, 0)->at_ms + 500);

    /* By now some are known to fail, and some have not been tried. */
    receiver_request(hung, HUNG / 2);

    int64_t written_ms = sandbox_now_ms();

    fake_job_append(FAKE_JOB(2));
    ck_assert_int_lt(receiver_await_job(well, 2)->at_ms, written_ms + 500);
    for (int i = 0; i < HUNG; i++)
        process_await_stderr(daemon, sandbox_format("destination hung%d: timed out", i));
    for (int i = 0; i < HUNG; i++)
        WAIT_UNTIL(test_count(process_stderr(daemon), sandbox_format("hung%d: timed out", i)) >= 2);
    ASSERT_LACKS(process_stderr(daemon), "Too many open files");
    receiver_clear_script(hung);
    WAIT_UNTIL(receiver_times_told(hung, 2) == HUNG);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("retry");
    TCase *tests = sandbox_add_case(suite, "retry");

    tcase_add_loop_test(tests, the_same_bytes_are_sent_again, 0, ROWS(troubles));
    tcase_add_test(tests, a_refused_connection_is_tried_until_it_works);
    tcase_add_test(tests, retry_after_overrides_retry_max_and_outlives_a_restart);
    tcase_add_test(tests, waits_grow);
    tcase_add_test(tests, giving_up_is_bounded_and_logged);
    tcase_add_test(tests, a_hung_or_dead_destination_delays_no_other_nor_the_stop);
    tcase_add_test(tests, many_hung_destinations_take_turns_and_leave_room_for_the_rest);
    return suite;
}
