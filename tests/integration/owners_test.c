/* Reaching a job's owner, and nobody else: mentions, direct messages and the owner's own say. */
#include "support/herald.h"

#define PATTERN "email = {user}@example.org\n"

static int lookups(struct receiver *api)
{
    int count = 0;

    for (int i = 0; i < receiver_request_count(api); i++)
        count += strstr(receiver_request(api, i)->target, "users.lookupByEmail") != NULL;
    return count;
}

static const char *channel_of(const struct request *post)
{
    return json_string_value(json_object_get(post->json, "channel"));
}

START_TEST(the_owner_is_mentioned_but_not_when_cancelled_or_quiet)
{
    struct receiver *chat = RECEIVER(_i ? RECEIVER_TEAMS : RECEIVER_SLACK);
    const char *mention = _i ? "alice@example.org" : "<@U0ALICE01>";

    receiver_allow_mention(chat, mention);
    HERALD_CONFIGURE(
        receiver_section(chat, "chat"), _i ? PATTERN : "",
        "[route all]\nto = chat\nmention = owner\n[user alice]\nslack_id = U0ALICE01\n");
    fake_job_append(
        FAKE_JOB(101, .user = "alice", .mail_type = "FAIL", .mail_user = "dean@example.org"));
    fake_job_append(FAKE_JOB(102, .user = "alice", .state = "CANCELLED"));
    fake_job_append(FAKE_JOB(103, .user = "alice", .comment = "sweep jobherald:quiet"));
    herald_start();
    ASSERT_HAS(receiver_await_job(chat, 101)->body, mention);
    ASSERT_LACKS(receiver_await_job(chat, 101)->body, "dean");
    ASSERT_LACKS(receiver_await_job(chat, 102)->body, mention);
    ASSERT_LACKS(receiver_await_job(chat, 103)->body, mention);
}
END_TEST

START_TEST(a_channel_finds_owners_by_address_when_it_has_a_token)
{
    struct receiver *slack = RECEIVER(RECEIVER_SLACK);
    struct receiver *api = RECEIVER(RECEIVER_SLACK_API);

    receiver_add_member(api, "alice@example.org", "U0ALICE01");
    receiver_allow_mention(slack, "<@U0ALICE01>");
    sandbox_write("token", RECEIVER_TOKEN);
    HERALD_CONFIGURE(receiver_section(slack, "slack"),
                     PATTERN "token_file = token\napi_url = ", receiver_url(api),
                     "\n[route all]\nto = slack\nmention = owner\n");
    fake_job_append(FAKE_JOB(101, .user = "alice"));
    fake_job_append(FAKE_JOB(102, .user = "stranger"));
    herald_start();
    ASSERT_HAS(receiver_await_job(slack, 101)->body, "<@U0ALICE01>");
    ASSERT_LACKS(receiver_await_job(slack, 102)->body, "<@");
}
END_TEST

START_TEST(an_unknown_owner_falls_back_and_blocks_no_other)
{
    struct receiver *api = RECEIVER(RECEIVER_SLACK_API);
    struct receiver *ops = RECEIVER(RECEIVER_SLACK);

    receiver_add_member(api, "alice@example.org", "U0ALICE01");
    HERALD_CONFIGURE(receiver_section(api, "dm"), PATTERN "fallback = ops\n",
                     receiver_section(ops, "ops"), "[route all]\nto = dm\n");
    fake_job_append(FAKE_JOB(101, .user = "stranger"));
    fake_job_append(FAKE_JOB(102, .user = "alice", .comment = "jobherald:quiet"));
    fake_job_append(FAKE_JOB(103, .user = "alice"));
    struct process *daemon = herald_start();
    ck_assert_str_eq(channel_of(receiver_await_job(api, 103)), "U0ALICE01");
    receiver_await_job(ops, 101);

    fake_job_append(FAKE_JOB(104, .user = "alice"));
    receiver_await_job(api, 104);
    ck_assert_int_eq(lookups(api), 2);
    ck_assert_int_eq(receiver_accepted_count(api), 2);
    ck_assert_int_eq(receiver_accepted_count(ops), 1);
    process_await_stderr(daemon, "no Slack member is known for stranger");
}
END_TEST

static const struct {
    const char *error;
    const char *logged;
    int told;
} api_failures[] = {
    {"{\"ok\":false,\"error\":\"channel_not_found\"}", "gave up on job 101", 0},
    {"{\"ok\":false,\"error\":\"service_unavailable\"}", "attempt 1 failed", 1},
    {"{\"ok\":false,\"error\":\"a_new_word\"}", "a_new_word", 1},
};

START_TEST(a_failure_that_comes_as_http_200_is_a_failure)
{
    struct receiver *api = RECEIVER(RECEIVER_SLACK_API);

    RECEIVER_SCRIPT(api, .status = 200, .body = api_failures[_i].error, .times = 1);
    HERALD_CONFIGURE(receiver_section(api, "dm"), "[user alice]\nslack_id = U0ALICE01\n",
                     "[user bob]\nslack_id = U00BOB001\n");
    fake_job_append(FAKE_JOB(101, .user = "alice"));
    process_await_stderr(herald_start(), api_failures[_i].logged);
    fake_job_append(FAKE_JOB(102, .user = "bob"));
    ck_assert_str_eq(channel_of(receiver_await_job(api, 102)), "U00BOB001");
    ck_assert_int_eq(receiver_times_told(api, 101), api_failures[_i].told);
}
END_TEST

START_TEST(a_route_can_follow_the_mail_type)
{
    struct receiver *mail = RECEIVER(RECEIVER_WEBHOOK);
    struct receiver *all = RECEIVER(RECEIVER_WEBHOOK);
    static const char *const types[] = {NULL, "BEGIN", "FAIL", "END"};

    HERALD_CONFIGURE(receiver_section(mail, "mail"), receiver_section(all, "all"),
                     "[route mail]\nto = mail\nfollow_mail_type = yes\n[route all]\nto = all\n");
    for (int id = 1; id <= ROWS(types); id++) {
        fake_job_append(FAKE_JOB(id, .state = "RUNNING", .mail_type = types[id - 1]));
        fake_job_append(FAKE_JOB(id, .mail_type = types[id - 1]));
    }
    herald_start();
    herald_catch_up(all);
    fake_job_append(FAKE_JOB(5, .state = "TIMEOUT", .mail_type = "TIME_LIMIT"));
    receiver_await_job(mail, 5);
    ck_assert_str_eq(herald_list_events(receiver_events(mail)),
                     "2:started 3:failed 4:failed 5:timeout");
}
END_TEST

START_TEST(a_hostile_name_pings_nobody_and_breaks_nothing)
{
    static const enum receiver_kind kinds[] = {RECEIVER_SLACK, RECEIVER_TEAMS, RECEIVER_WEBHOOK,
                                               RECEIVER_SLACK_API};
    struct receiver *receiver = RECEIVER(kinds[_i]);
    const char *name =
        sandbox_format("<!channel> [x](http://e) {{DATE(2017-02-14T06:08:39Z)}}\033[31m\xFF\xC3%s",
                       sandbox_repeat("&\"", 460));

    receiver_mark_user_text(receiver, "[x](http://e)");
    HERALD_CONFIGURE(receiver_section(receiver, "to"), "[user alice]\nslack_id = U0ALICE01\n");
    fake_job_append(FAKE_JOB(101, .user = "alice", .name = name, .log = name));
    herald_start();
    receiver_await_job(receiver, 101);
    ck_assert_int_eq(receiver_request_count(receiver), 1);
    ck_assert_str_eq(receiver_take_violations(receiver), "");
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("owners");
    TCase *tests = sandbox_add_case(suite, "owners");

    tcase_add_loop_test(tests, the_owner_is_mentioned_but_not_when_cancelled_or_quiet, 0, 2);
    tcase_add_test(tests, a_channel_finds_owners_by_address_when_it_has_a_token);
    tcase_add_test(tests, an_unknown_owner_falls_back_and_blocks_no_other);
    tcase_add_loop_test(tests, a_failure_that_comes_as_http_200_is_a_failure, 0,
                        ROWS(api_failures));
    tcase_add_test(tests, a_route_can_follow_the_mail_type);
    tcase_add_loop_test(tests, a_hostile_name_pings_nobody_and_breaks_nothing, 0, 4);
    return suite;
}
