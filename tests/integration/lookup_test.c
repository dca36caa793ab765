/* Slack look-ups that hang, fail or are throttled. */
#include "support/herald.h"

#define PATTERN "email = {user}@example.org\n"

static void start_channel(struct receiver *slack, struct receiver *api)
{
    receiver_add_member(api, "alice@example.org", "U0ALICE01");
    receiver_allow_mention(slack, "<@U0ALICE01>");
    sandbox_write("token", RECEIVER_TOKEN);
    HERALD_CONFIGURE(receiver_section(slack, "slack"),
                     PATTERN "timeout = 2m\ntoken_file = token\napi_url = ", receiver_url(api),
                     "\n[route all]\nto = slack\nmention = owner\nburst = 100\n");
    herald_start();
}

static const char *alert_of(struct receiver *slack, int id, const char *user)
{
    fake_job_append(FAKE_JOB(id, .user = user));
    return receiver_await_job(slack, id)->body;
}

START_TEST(a_hung_lookup_holds_up_no_alert)
{
    struct receiver *slack = RECEIVER(RECEIVER_SLACK);
    struct receiver *api = RECEIVER(RECEIVER_SLACK_API);

    RECEIVER_SCRIPT(api, .action = ANSWER_HANG);
    start_channel(slack, api);
    alert_of(slack, 101, "alice");
    alert_of(slack, 102, "bob");
    receiver_request(api, 0);
    ck_assert_int_eq(receiver_request_count(api), 1);
}
END_TEST

START_TEST(lookups_obey_retry_after)
{
    struct receiver *slack = RECEIVER(RECEIVER_SLACK);
    struct receiver *api = RECEIVER(RECEIVER_SLACK_API);

    RECEIVER_SCRIPT(api, .status = 429, .headers = ARGS("Retry-After", "600"));
    start_channel(slack, api);
    alert_of(slack, 101, "alice");
    alert_of(slack, 102, "bob");
    ck_assert_int_eq(receiver_request_count(api), 1);
}
END_TEST

static const struct answer failures[] = {
    {.status = 503, .times = 1},
    {.status = 400, .times = 1},
    {.status = 200, .body = "{\"ok\":false,\"error\":\"a_new_word\"}", .times = 5},
};

START_TEST(a_failed_lookup_costs_no_later_mention)
{
    struct receiver *slack = RECEIVER(RECEIVER_SLACK);
    struct receiver *api = RECEIVER(RECEIVER_SLACK_API);
    int id = 101;

    receiver_script(api, failures[_i]);
    start_channel(slack, api);
    WAIT_UNTIL(strstr(alert_of(slack, id++, "alice"), "<@U0ALICE01>"));
}
END_TEST

START_TEST(a_failed_lookup_drops_no_direct_message)
{
    struct receiver *api = RECEIVER(RECEIVER_SLACK_API);

    receiver_add_member(api, "alice@example.org", "U0ALICE01");
    receiver_script(api, failures[_i]);
    HERALD_CONFIGURE(receiver_section(api, "dm"), PATTERN);
    herald_start();
    alert_of(api, 101, "alice");
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("lookup");
    TCase *tests = sandbox_add_case(suite, "lookup");

    tcase_add_test(tests, a_hung_lookup_holds_up_no_alert);
    tcase_add_test(tests, lookups_obey_retry_after);
    tcase_add_loop_test(tests, a_failed_lookup_costs_no_later_mention, 0, 2);
    tcase_add_loop_test(tests, a_failed_lookup_drops_no_direct_message, 0, ROWS(failures));
    return suite;
}
