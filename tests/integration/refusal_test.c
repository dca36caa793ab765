/* Lasting trouble: a bad message is dropped alone, and a blocked destination keeps its queue. */
#include "support/herald.h"

#define TEAMS_ERROR(code) "{\"error\":{\"code\":\"" code "\",\"message\":\"No.\"}}"

#define SLACK_ERROR(word) "{\"ok\":false,\"error\":\"" word "\"}"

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
    {RECEIVER_WEBHOOK, 400, "invalid_signature"},
    {RECEIVER_SLACK_API, 200, SLACK_ERROR("accesslimited")},
    {RECEIVER_SLACK_API, 200, SLACK_ERROR("org_login_required")},
    {RECEIVER_SLACK_API, 200, SLACK_ERROR("team_added_to_org")},
    {RECEIVER_SLACK_API, 200, SLACK_ERROR("restricted_action")},
};

START_TEST(a_blocked_destination_keeps_its_queue)
{
    struct receiver *receiver = RECEIVER(blocks[_i].kind);

    RECEIVER_SCRIPT(receiver, .status = blocks[_i].status, .body = blocks[_i].body);
    HERALD_CONFIGURE(receiver_section(receiver, "ops"), "[user user4242]\nslack_id = U0ALICE01\n");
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

START_TEST(a_refused_message_is_given_up_once_another_passes)
{
    struct receiver *slack = RECEIVER(RECEIVER_SLACK);

    RECEIVER_SCRIPT(slack, .status = 400, .body = "invalid_payload", .if_body_has = "4242");
    HERALD_CONFIGURE(receiver_section(slack, "ops"));
    fake_job_append(FAKE_JOB(4242));

    struct process *daemon = herald_start();

    process_await_stderr(daemon, "again later");
    ASSERT_LACKS(process_stderr(daemon), "gave up");
    fake_job_append(FAKE_JOB(4343));
    receiver_await_job(slack, 4343);
    process_await_stderr(daemon, "gave up on job 4242");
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

static const struct answer mishaps[][2] = {
    {{.status = 503, .times = 1}, {.status = 400, .times = 12}},
    {{.status = 503, .times = 3}, {.status = 409, .times = 1}},
    {{.status = 503, .times = 3}, {.status = 421, .times = 12}},
};

START_TEST(a_spell_of_refusals_loses_nothing)
{
    struct receiver *hook = RECEIVER(RECEIVER_WEBHOOK);

    receiver_script(hook, mishaps[_i][0]);
    receiver_script(hook, mishaps[_i][1]);
    HERALD_CONFIGURE(receiver_section(hook, "ops"));
    for (int id = 1; id <= 3; id++)
        sandbox_append("captures/all.txt", fake_job_snapshot(FAKE_JOB(id)));
    herald_start();
    for (int id = 1; id <= 3; id++)
        receiver_await_job(hook, id);
    ck_assert_str_eq(herald_all_told(hook), "1:failed 2:failed 3:failed");
}
END_TEST

START_TEST(a_blocked_destination_is_probed_before_its_queue_runs_out)
{
    struct receiver *hook = RECEIVER(RECEIVER_WEBHOOK);

    RECEIVER_SCRIPT(hook, .status = 404, .times = 1);
    HERALD_CONFIGURE(receiver_section(hook, "ops"), "give_up_after = 3s\n");
    fake_job_append(FAKE_JOB(1));
    herald_start();
    receiver_await_job(hook, 1);
}
END_TEST

static const struct {
    const char *body;
    int status;
} look_alikes[] = {
    {"{\"success\":true}", 0},                    /* Rocket.Chat */
    {"{\"result\":\"success\",\"msg\":\"\"}", 0}, /* Zulip */
    {"{\"success\":false}", 1},
    {"{\"result\":\"error\"}", 1},
    {"{\"message\":\"Sign in\"}", 1},
};

START_TEST(a_service_that_takes_slacks_form_may_answer_in_json)
{
    struct receiver *chat = RECEIVER(RECEIVER_SLACK);

    RECEIVER_SCRIPT(chat, .status = 200, .body = look_alikes[_i].body);
    HERALD_CONFIGURE(receiver_section(chat, "ops"));

    struct command_result result = HERALD("test", "-c", "jobherald.ini");
    ASSERT_STATUS(result, look_alikes[_i].status);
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
    tcase_add_test(tests, a_refused_message_is_given_up_once_another_passes);
    tcase_add_test(tests, one_bad_event_does_not_sink_its_batch);
    tcase_add_loop_test(tests, a_spell_of_refusals_loses_nothing, 0, ROWS(mishaps));
    tcase_add_test(tests, a_blocked_destination_is_probed_before_its_queue_runs_out);
    tcase_add_loop_test(tests, a_service_that_takes_slacks_form_may_answer_in_json, 0,
                        ROWS(look_alikes));
    return suite;
}
