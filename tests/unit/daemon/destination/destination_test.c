/* What each service is sent, and what its answers mean. */
#include <jansson.h>
#include <openssl/evp.h>

#include "daemon/destination/type.h"
#include "daemon/destination/webhook.h"
#include "support/test_main.h"
#include "unit/common/model/sample_event.h"

enum {
    NOW = 1756107697 /* Mon, 25 Aug 2025 07:41:37 GMT */
};

static struct destination_settings destination_of(const struct destination_type *type)
{
    static char url[] = "https://example.invalid/workflows/hook/SecretPart";
    static char api_url[] = "https://example.invalid/api/";
    static char token[] = "xoxb-tokenword";
    static char proxy[] = "http://me:hunter@proxy.invalid";

    return (struct destination_settings){.firing_for_ms = 900000,
                                         .type = &type->rules,
                                         .url = url,
                                         .api_url = api_url,
                                         .token = token,
                                         .proxy = proxy};
}

static struct answer judge(const struct destination_type *type, struct response response)
{
    struct destination_settings destination = destination_of(type);

    return type->judge(&destination, &response, NOW);
}

static struct request render(const struct destination_settings *destination, struct event event,
                             bool plain)
{
    static const struct person people[] = {{"alice", "U012AB3CD"}, {"bob", "U2"}};
    struct event *items[] = {&event};

    return destination_type_of(destination)
        ->render(&(struct post){destination, "id1", &(struct event_list){items, 1}, people,
                                ARRAY_SIZE(people), plain, .now = NOW});
}

#define TEAMS_ERROR(code) "{\"error\":{\"code\":\"" code "\",\"message\":\"SecretPart\"}}"
#define API_ERROR(word) "{\"ok\":false,\"error\":\"" word "\"}"
#define DOUBTED "HTTP 200, but not the service's usual answer"

static const struct {
    const struct destination_type *type;
    int status;
    const char *body;
    enum answer_verdict verdict;
    const char *text;
} answers[] = {
    {&slack_type, 200, "ok\n", VERDICT_ACCEPTED, "HTTP 200"},
    {&slack_type, 200, "<html>Sign in</html>", VERDICT_RETRY, DOUBTED},
    {&slack_type, 200, "", VERDICT_RETRY, DOUBTED},
    {&slack_type, 302, "", VERDICT_BLOCKED, "HTTP 302"},
    {&slack_type, 400, "invalid_blocks", VERDICT_BAD_MESSAGE, "HTTP 400 invalid_blocks"},
    {&slack_type, 400, "user_not_found", VERDICT_BLOCKED, "HTTP 400 user_not_found"},
    {&slack_type, 400, "no_team", VERDICT_BLOCKED, "HTTP 400 no_team"},
    {&slack_type, 404, "no_service", VERDICT_BLOCKED, "HTTP 404 no_service"},
    {&slack_type, 413, "", VERDICT_BAD_MESSAGE, "HTTP 413"},
    {&slack_type, 429, "rate_limited", VERDICT_RETRY, "HTTP 429 rate_limited"},
    {&slack_type, 500, "rollup_error", VERDICT_RETRY, "HTTP 500 rollup_error"},
    {&teams_type, 202, "", VERDICT_ACCEPTED, "HTTP 202"},
    {&teams_type, 200, " <!DOCTYPE html>", VERDICT_RETRY, DOUBTED},
    {&teams_type, 400, TEAMS_ERROR("WorkflowTriggerIsNotEnabled"), VERDICT_BLOCKED,
     "HTTP 400 WorkflowTriggerIsNotEnabled"},
    {&teams_type, 400, TEAMS_ERROR("MissingApiVersionParameter"), VERDICT_BLOCKED,
     "HTTP 400 MissingApiVersionParameter"},
    {&teams_type, 400, TEAMS_ERROR("InvalidRequestContent"), VERDICT_BAD_MESSAGE,
     "HTTP 400 InvalidRequestContent"},
    {&webhook_type, 204, "", VERDICT_ACCEPTED, "HTTP 204"},
    {&webhook_type, 401, "", VERDICT_BLOCKED, "HTTP 401"},
    {&webhook_type, 403, "", VERDICT_BLOCKED, "HTTP 403"},
    {&webhook_type, 408, "", VERDICT_RETRY, "HTTP 408"},
    {&webhook_type, 410, "", VERDICT_BLOCKED, "HTTP 410"},
    {&webhook_type, 418, "", VERDICT_UNSURE, "HTTP 418"},
    {&alertmanager_type, 422, "{\"code\":602}", VERDICT_BAD_MESSAGE, "HTTP 422 code 602"},
    {&slack_dm_type, 200, "{\"ok\": true, \"warning\":\"x\"}", VERDICT_ACCEPTED, "HTTP 200"},
    {&slack_dm_type, 200, "{\"ok\":true,\"message\":{\"te", VERDICT_ACCEPTED, "HTTP 200"},
    {&slack_dm_type, 200, "<html>", VERDICT_RETRY, DOUBTED},
    {&slack_dm_type, 200, API_ERROR("ratelimited"), VERDICT_RETRY, "HTTP 200 ratelimited"},
    {&slack_dm_type, 200, API_ERROR("no_text"), VERDICT_BAD_MESSAGE, "HTTP 200 no_text"},
    {&slack_dm_type, 200, API_ERROR("channel_not_found"), VERDICT_NO_RECIPIENT,
     "HTTP 200 channel_not_found"},
    {&slack_dm_type, 200, API_ERROR("token_revoked"), VERDICT_BLOCKED, "HTTP 200 token_revoked"},
    {&slack_dm_type, 200, API_ERROR("brand_new"), VERDICT_UNSURE, "HTTP 200 brand_new"},
    /* Echoes of secrets. */
    {&webhook_type, 404, "Cannot POST /hook/SecretPart", VERDICT_BLOCKED, "HTTP 404"},
    {&webhook_type, 404, "secretpart", VERDICT_BLOCKED, "HTTP 404"},
    {&webhook_type, 404, API_ERROR("no_SecretPart"), VERDICT_BLOCKED, "HTTP 404"},
    {&webhook_type, 503, "tokenword", VERDICT_RETRY, "HTTP 503"},
    {&webhook_type, 407, "hunter", VERDICT_RETRY, "HTTP 407"},
};

START_TEST(answers_are_sorted_and_quoted_safely)
{
    struct answer answer = judge(answers[_i].type, (struct response){.status = answers[_i].status,
                                                                     .body = answers[_i].body});

    ck_assert_int_eq(answer.verdict, answers[_i].verdict);
    ck_assert_str_eq(answer.text, answers[_i].text);
    ck_assert_int_eq(answer.remedy == NULL, answer.verdict == VERDICT_ACCEPTED);
}
END_TEST

START_TEST(no_answer_is_retried_and_may_have_been_posted)
{
    struct answer answer =
        judge(&teams_type, (struct response){.body = "", .failure = "no", .never_sent = _i});

    ck_assert_int_eq(answer.verdict, VERDICT_RETRY);
    ck_assert_str_eq(answer.text, "no");
    ck_assert_int_eq(answer.maybe_posted, !_i);
}
END_TEST

static const struct {
    const char *header;
    int64_t ms;
} delays[] = {
    {NULL, 0},
    {" 30 ", 30000},
    {"1.5", 1500},
    {"-5", 0},
    {"soon", 0},
    {"99999999999999999999999", DAY_MS},
    {"Mon, 25 Aug 2025 07:42:37 GMT", 60000},
    {"Monday, 25-Aug-25 07:42:37 GMT", 60000},
    {"Mon Aug 25 07:42:37 2025", 60000},
    {"Mon, 25 Aug 2025 07:00:00 GMT", 0},
    {"Tue, 25 Aug 2026 07:00:00 GMT", DAY_MS},
};

START_TEST(retry_after_is_read_and_clamped)
{
    struct response response = {.status = 429, .body = "", .retry_after = delays[_i].header};

    ck_assert_int_eq(judge(&slack_type, response).retry_after_ms, delays[_i].ms);
}
END_TEST

START_TEST(a_webhook_is_signed_as_the_published_vector_is)
{
    static const unsigned char secret[] = "MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw";
    struct destination_settings hook = destination_of(&webhook_type);

    hook.signing_key_length = (size_t)EVP_DecodeBlock(hook.signing_key, secret, sizeof(secret) - 1);

    char *published = webhook_signature_header(&hook, "msg_p5jXN8AQM9LWM0D4loKWxJek", 1614265330,
                                               "{\"test\": 2432232314}");
    struct request request = render(&hook, sample_event(), false);
    char *own = webhook_signature_header(&hook, "id1", NOW, request.body);

    ck_assert_str_eq(published,
                     "webhook-signature: v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=");
    ASSERT_HAS(request.body, "{\"version\":1,\"events\":[{\"id\":");
    ck_assert_str_eq(request.headers.items[0], "webhook-id: id1");
    ck_assert_str_eq(request.headers.items[1], "webhook-timestamp: 1756107697");
    ck_assert_str_eq(request.headers.items[2], own);
    request_free(&request);
    free(own);
    free(published);
}
END_TEST

#define TITLE "FAILED: train (42) exited with code 1 after 10m"

static const struct {
    const struct destination_type *type;
    bool plain;
    const char *has;
    const char *lacks;
} bodies[] = {
    {&slack_type, false,
     "{\"type\":\"header\",\"text\":{\"type\":\"plain_text\",\"text\":\"" TITLE
     "\",\"emoji\":false}}",
     "\"channel\""},
    {&slack_type, false, "\"mrkdwn\",\"text\":\"<@U012AB3CD> <@U2>\",\"verbatim\":true",
     "\"mrkdwn\":true"},
    {&slack_type, true, "SAST\\n<@U012AB3CD> <@U2>\",\"mrkdwn\":false", "blocks"},
    {&slack_dm_type, false, "\"channel\":\"U012AB3CD\"", "<@"},
    {&teams_type, false,
     "\"text\":\"<at>alice</at>\",\"mentioned\":{\"id\":\"U012AB3CD\",\"name\":\"alice\"}",
     "FactSet"},
    {&teams_type, false, "\"/home/alice/42.out\",\"fontType\":\"Monospace\"", "FactSet"},
    {&teams_type, true, "{\"type\":\"TextRun\",\"text\":\"" TITLE "\"}", "msteams"},
    {&alertmanager_type, false,
     "\"startsAt\":\"2025-08-25T07:41:10Z\",\"endsAt\":\"2025-08-25T07:56:37Z\"", "\"subject\""},
    {&stdout_type, false, "\nEnded 2025-08-25 09:41:10 SAST\n\n", "\033"},
};

START_TEST(each_service_gets_its_own_form)
{
    struct destination_settings destination = destination_of(bodies[_i].type);

    setenv("NO_COLOR", "1", 1);

    struct request request = render(&destination, sample_event(), bodies[_i].plain);

    ASSERT_HAS(request.body, bodies[_i].has);
    ASSERT_LACKS(request.body, bodies[_i].lacks);
    request_free(&request);
}
END_TEST

static json_t *labels_of(struct event event)
{
    struct destination_settings destination = destination_of(&alertmanager_type);
    struct request request = render(&destination, event, false);
    json_t *alerts = json_loads(request.body, 0, NULL);
    json_t *labels = json_incref(json_object_get(json_array_get(alerts, 0), "labels"));

    json_decref(alerts);
    request_free(&request);
    return labels;
}

START_TEST(two_daemons_agree_on_an_alerts_labels)
{
    struct event later = sample_event();

    later.observed_at += 30;
    later.failure_count = 2;
    later.snapshot.exit_code = 137;
    later.snapshot.name = NULL;
    job_note_memory(&later.job, 5, GIB);

    json_t *first = labels_of(sample_event());
    json_t *second = labels_of(later);

    ck_assert_str_eq(json_string_value(json_object_get(first, "alertname")), "jobherald_failed");
    ck_assert_str_eq(json_string_value(json_object_get(first, "event_id")),
                     hash128_hex(&later.id).text);
    ck_assert(json_equal(first, second));
    json_decref(first);
    json_decref(second);
}
END_TEST

static const struct {
    const char *body;
    enum answer_verdict verdict;
    const char *id;
} lookups[] = {
    {"{\"ok\":true,\"user\":{\"id\":\"U012AB3CD\"}}", VERDICT_ACCEPTED, "U012AB3CD"},
    {"{\"ok\":true,\"user\":{\"id\":\"U1><!here\"}}", VERDICT_UNSURE, ""},
    {API_ERROR("users_not_found"), VERDICT_NO_RECIPIENT, ""},
    {API_ERROR("missing_scope"), VERDICT_BLOCKED, ""},
};

START_TEST(a_member_is_found_by_address)
{
    struct destination_settings slack = destination_of(&slack_type);
    struct request request = slack_type.addressing->lookup_request(&slack, "a+b&c@example.org");
    struct response response = {.status = 200, .body = lookups[_i].body};
    struct label id;

    ck_assert_str_eq(request.url, "https://example.invalid/api/users.lookupByEmail"
                                  "?email=a%2Bb%26c%40example.org");
    ck_assert_ptr_null(request.body);
    ck_assert_str_eq(request.headers.items[0], "Authorization: Bearer xoxb-tokenword");
    ck_assert_int_eq(slack_type.addressing->judge_lookup(&slack, &response, NOW, &id).verdict,
                     lookups[_i].verdict);
    ck_assert_str_eq(id.text, lookups[_i].id);
    request_free(&request);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("destination");
    TCase *tests = tcase_create("destination");

    tcase_add_loop_test(tests, answers_are_sorted_and_quoted_safely, 0, ROWS(answers));
    tcase_add_loop_test(tests, no_answer_is_retried_and_may_have_been_posted, 0, 2);
    tcase_add_loop_test(tests, retry_after_is_read_and_clamped, 0, ROWS(delays));
    tcase_add_test(tests, a_webhook_is_signed_as_the_published_vector_is);
    tcase_add_loop_test(tests, each_service_gets_its_own_form, 0, ROWS(bodies));
    tcase_add_test(tests, two_daemons_agree_on_an_alerts_labels);
    tcase_add_loop_test(tests, a_member_is_found_by_address, 0, ROWS(lookups));
    suite_add_tcase(suite, tests);
    return suite;
}
