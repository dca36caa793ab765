/* Lasting trouble: a bad message is dropped alone, and a blocked destination keeps its queue. */
#include "support/herald.h"

#define TEAMS_ERROR(code) "{\"error\":{\"code\":\"" code "\",\"message\":\"No.\"}}"

static const struct {
    enum receiver_kind kind;
    unsigned status;
    const char *body;
} blocks[] = {
    {RECEIVER_SLACK, 400, "user_not_found"},
    {RECEIVER_SLACK, 403, "action_prohibited"},
    {RECEIVER_SLACK, 404, "no_service"},
    {RECEIVER_SLACK, 410, "channel_is_archived"},
    {RECEIVER_TEAMS, 400, TEAMS_ERROR("WorkflowTriggerIsNotEnabled")},
    {RECEIVER_TEAMS, 401, TEAMS_ERROR("DirectApiAuthorizationRequired")},
    {RECEIVER_WEBHOOK, 410, ""},
};

START_TEST(a_blocked_destination_keeps_its_queue)
{
    struct receiver *receiver = RECEIVER(blocks[_i].kind);

    RECEIVER_SCRIPT(receiver, .status = blocks[_i].status, .body = blocks[_i].body);
    HERALD_CONFIGURE(receiver_section(receiver, "ops"));
    fake_job_append(FAKE_JOB(4242));

    struct process *daemon = herald_start();

    process_await_stderr(daemon, "blocked");
    process_stop(daemon);
    ASSERT_HAS(process_stderr(daemon), sandbox_format("%u", blocks[_i].status));
    ASSERT_LACKS(process_stderr(daemon), "gave up");

    receiver_clear_script(receiver);
    herald_start();
    receiver_await_job(receiver, 4242);
}
END_TEST

START_TEST(a_redirect_is_neither_followed_nor_taken_for_success)
{
    struct receiver *slack = RECEIVER(RECEIVER_SLACK);
    struct receiver *elsewhere = RECEIVER(RECEIVER_SLACK);

    RECEIVER_SCRIPT(slack, .status = 302, .headers = ARGS("Location", receiver_url(elsewhere)));
    HERALD_CONFIGURE(receiver_section(slack, "ops"));
    fake_job_append(FAKE_JOB(4242));
    process_await_stderr(herald_start(), "blocked");
    ck_assert_int_eq(receiver_request_count(elsewhere), 0);
}
END_TEST

START_TEST(a_web_page_in_place_of_slacks_ok_is_no_success)
{
    struct receiver *slack = RECEIVER(RECEIVER_SLACK);

    RECEIVER_SCRIPT(slack, .status = 200, .body = "<html>Please sign in</html>");
    HERALD_CONFIGURE(receiver_section(slack, "ops"));

    struct command_result result = HERALD("test", "-c", "jobherald.ini");

    ASSERT_STATUS(result, 1);
    ck_assert_int_eq(receiver_request_count(slack), 1);
}
END_TEST

START_TEST(rejected_blocks_are_sent_again_as_plain_text)
{
    struct receiver *slack = RECEIVER(RECEIVER_SLACK);

    RECEIVER_SCRIPT(slack, .status = 400, .body = "invalid_blocks", .if_body_has = "\"blocks\"");
    HERALD_CONFIGURE(receiver_section(slack, "ops"));
    fake_job_append(FAKE_JOB(4242));
    herald_start();
    ASSERT_HAS(receiver_await_job(slack, 4242)->text, "exited with code 1");
    ck_assert_uint_eq(receiver_request(slack, 0)->status, 400);
}
END_TEST

START_TEST(a_message_that_never_passes_is_given_up_and_blocks_nothing)
{
    struct receiver *slack = RECEIVER(RECEIVER_SLACK);

    RECEIVER_SCRIPT(slack, .status = 400, .body = "invalid_payload", .if_body_has = "4242");
    HERALD_CONFIGURE(receiver_section(slack, "ops"));
    fake_job_append(FAKE_JOB(4242));

    struct process *daemon = herald_start();

    process_await_stderr(daemon, "gave up");
    fake_job_append(FAKE_JOB(4343));
    receiver_await_job(slack, 4343);
    ASSERT_LACKS(process_stderr(daemon), "blocked");
}
END_TEST

START_TEST(one_bad_event_does_not_sink_its_batch)
{
    struct receiver *hook = RECEIVER(RECEIVER_WEBHOOK);

    RECEIVER_SCRIPT(hook, .status = 400, .if_body_has = "poison");
    HERALD_CONFIGURE(receiver_section(hook, "ops"));
    sandbox_write("captures/all.txt",
                  sandbox_format("%s%s%s", fake_job_snapshot(FAKE_JOB(1)),
                                 fake_job_snapshot(FAKE_JOB(2, .name = "poison")),
                                 fake_job_snapshot(FAKE_JOB(3))));
    process_await_stderr(herald_start(), "gave up");
    herald_catch_up(hook);
    ASSERT_HAS(receiver_request(hook, 0)->text, "(1)");
    ASSERT_HAS(receiver_request(hook, 0)->text, "(2)");
    ck_assert_str_eq(herald_list_events(receiver_events(hook)), "1:failed 3:failed");
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("refusal");
    TCase *tests = sandbox_add_case(suite, "refusal");

    tcase_add_loop_test(tests, a_blocked_destination_keeps_its_queue, 0, ROWS(blocks));
    tcase_add_test(tests, a_redirect_is_neither_followed_nor_taken_for_success);
    tcase_add_test(tests, a_web_page_in_place_of_slacks_ok_is_no_success);
    tcase_add_test(tests, rejected_blocks_are_sent_again_as_plain_text);
    tcase_add_test(tests, a_message_that_never_passes_is_given_up_and_blocks_nothing);
    tcase_add_test(tests, one_bad_event_does_not_sink_its_batch);
    return suite;
}
