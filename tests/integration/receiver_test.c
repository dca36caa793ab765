/* The receiver itself. The other tests prove little unless it really refuses what it should. */
#include <curl/curl.h>

#include "support/herald.h"

#define JSON_TYPE "Content-Type: application/json; charset=utf-8"
#define SLACK_TEXT(object) "{'text':'t','blocks':[{'type':'section','text':" object "}]}"
#define CARD(version, element)                                                                     \
    "{'type':'message','attachments':[{'contentUrl':null,"                                         \
    "'contentType':'application/vnd.microsoft.card.adaptive','content':{'type':'AdaptiveCard',"    \
    "'$schema':'s','version':'" version "','body':[" element "]}}]}"
#define RUN(text) "{'type':'RichTextBlock','inlines':[{'type':'TextRun','text':'" text "'}]}"

/* Sends `body`, with " for each ', or a GET if it is NULL. Returns the status, or minus libcurl's
 * error. The reply is left in the file "reply". */
static long send_request(const char *url, const char *const *headers, const char *body)
{
    CURL *curl = curl_easy_init();
    FILE *reply = fopen("reply", "we");
    struct curl_slist *list = NULL;
    long status = 0;

    for (; *headers; headers++)
        list = curl_slist_append(list, *headers);
    if (body) {
        char *json = sandbox_keep(strdup(body));

        for (char *quote = strchr(json, '\''); quote; quote = strchr(quote, '\''))
            *quote = '"';
        curl_easy_setopt(curl, CURLOPT_POSTFIELDS, json);
    }
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_PROXY, "");
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, list);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, reply);

    CURLcode result = curl_easy_perform(curl);

    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
    curl_easy_cleanup(curl);
    curl_slist_free_all(list);
    fclose(reply);
    return result == CURLE_OK ? status : -(long)result;
}

static long post(struct receiver *receiver, const char *body)
{
    return send_request(receiver_url(receiver), ARGS(JSON_TYPE), body);
}

static const struct {
    enum receiver_kind kind;
    int status;
    const char *body;
    const char *violation;
} bodies[] = {
    {RECEIVER_SLACK, 200, SLACK_TEXT("{'type':'plain_text','text':'&lt;!here&gt; mine'}"), NULL},
    {RECEIVER_SLACK, 400, "{'text':'caf\xe9'}", "UTF-8"},
    {RECEIVER_SLACK, 400, "{'text':'<!channel>'}", "live markup"},
    {RECEIVER_SLACK, 400, "{'text':'a &am'}", "cut entity"},
    {RECEIVER_SLACK, 400, "{'text':'mine'}", "user text"},
    {RECEIVER_SLACK, 400, SLACK_TEXT("{'type':'plain_text','text':''}"), "0 characters"},
    {RECEIVER_SLACK, 400, SLACK_TEXT("{'type':'mrkdwn','text':'x'}"), "without verbatim"},
    {RECEIVER_TEAMS, 202, CARD("1.4", RUN("mine")), NULL},
    {RECEIVER_TEAMS, 202, "{'text':'x'}", "envelope"},
    {RECEIVER_TEAMS, 202, CARD("1.5", RUN("x")), "version"},
    {RECEIVER_TEAMS, 202, CARD("1.4", RUN("{{DATE(x)}}")), "date function"},
    {RECEIVER_TEAMS, 202, CARD("1.4", "{'type':'Table'}"), "Table"},
    {RECEIVER_TEAMS, 202, CARD("1.4", "{'type':'TextBlock','text':'mine'}"), "user text"},
    {RECEIVER_TEAMS, 202, CARD("1.4", "{'type':'TextBlock','text':'x','color':'red'}"), "color"},
    {RECEIVER_TEAMS, 202, CARD("1.4", "{'type':'RichTextBlock','wrap':true}"), "wrap"},
    {RECEIVER_TEAMS, 202, CARD("1.4", "{'type':'FactSet','facts':[{'title':'a','value':1}]}"),
     "two strings"},
    {RECEIVER_WEBHOOK, 400, "{'version':1,'events':[]}", "0 events"},
    {RECEIVER_WEBHOOK, 400, "{'version':1,'events':[{'job_id':7}]}", "job_id"},
};

START_TEST(bodies_are_judged)
{
    struct receiver *receiver = RECEIVER(bodies[_i].kind);

    receiver_mark_user_text(receiver, "mine");
    ck_assert_int_eq(post(receiver, bodies[_i].body), bodies[_i].status);
    if (bodies[_i].violation)
        ASSERT_HAS(receiver_take_violations(receiver), bodies[_i].violation);
    else
        ASSERT_HAS(receiver_accepted(receiver, 0)->text, "mine");
}
END_TEST

START_TEST(the_url_and_content_type_are_judged)
{
    struct receiver *slack = RECEIVER(RECEIVER_SLACK);

    send_request(sandbox_format("%s?x", receiver_url(slack)), ARGS(JSON_TYPE), "{'text':'x'}");
    ASSERT_HAS(receiver_take_violations(slack), "the URL was changed");
    send_request(receiver_url(slack), ARGS("Content-Type: text/plain"), "{'text':'x'}");
    ASSERT_HAS(receiver_take_violations(slack), "content type");
}
END_TEST

START_TEST(slack_counts_characters_not_bytes)
{
    struct receiver *slack = RECEIVER(RECEIVER_SLACK);

    for (size_t length = 3000; length <= 3001; length++)
        post(slack, sandbox_format(SLACK_TEXT("{'type':'plain_text','text':'%s'}"),
                                   sandbox_repeat("é", length)));
    ck_assert_str_eq(receiver_take_violations(slack),
                     "a text object has 3001 characters, not 1 to 3000\n");
}
END_TEST

START_TEST(teams_limits_pace_size_and_authorization)
{
    struct receiver *teams = RECEIVER(RECEIVER_TEAMS);

    ck_assert_uint_ge(strlen(receiver_url(teams)), 300);
    for (int i = 0; i < 26; i++)
        ck_assert_int_eq(post(teams, CARD("1.4", RUN("x"))), 202);
    ck_assert_str_eq(receiver_take_violations(teams), "26 posts within 300 s\n");
    post(teams, sandbox_format(CARD("1.4", RUN("%s")), sandbox_repeat("x", 13000)));
    ASSERT_HAS(receiver_take_violations(teams), "bytes");
    ck_assert_int_eq(send_request(receiver_url(teams), ARGS("Authorization: Bearer x"), "{}"), 401);
    ASSERT_HAS(receiver_take_violations(teams), "Authorization");
}
END_TEST

START_TEST(the_published_signature_verifies_and_no_other)
{
    struct receiver *hook = RECEIVER(RECEIVER_WEBHOOK, .signed_only = true);
    const char *const *headers =
        ARGS("webhook-id: msg_p5jXN8AQM9LWM0D4loKWxJek", "webhook-timestamp: 1614265330",
             "webhook-signature: v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=");

    send_request(receiver_url(hook), headers, "{'test': 2432232314}");

    const char *violations = receiver_take_violations(hook);

    ASSERT_LACKS(violations, "signature");
    ASSERT_HAS(violations, "webhook-timestamp is not now");
    send_request(receiver_url(hook), headers, "{'test': 2432232315}");
    ASSERT_HAS(receiver_take_violations(hook), "the signature is wrong");
}
END_TEST

START_TEST(the_web_api_fails_with_200)
{
    struct receiver *api = RECEIVER(RECEIVER_SLACK_API);
    const char *const *headers = ARGS(JSON_TYPE, "Authorization: Bearer " RECEIVER_TOKEN);
    const char *look_up = sandbox_format("%susers.lookupByEmail?email=a%%40b", receiver_url(api));

    ck_assert_int_eq(send_request(look_up, headers, NULL), 200);
    ASSERT_HAS(sandbox_read("reply"), "users_not_found");
    receiver_add_member(api, "a@b", "U1");
    send_request(look_up, headers, NULL);
    ASSERT_HAS(sandbox_read("reply"), "\"id\":\"U1\"");
    receiver_allow_mention(api, "<@U1>");
    send_request(sandbox_format("%schat.postMessage", receiver_url(api)), headers,
                 "{'channel':'U1','text':'<@U1>'}");
    ck_assert_int_eq(receiver_accepted_count(api), 1);
}
END_TEST

START_TEST(the_script_is_followed_in_order)
{
    struct receiver *slack = RECEIVER(RECEIVER_SLACK, .down = true);

    ck_assert_int_eq(post(slack, "{'text':'x'}"), -CURLE_COULDNT_CONNECT);
    receiver_listen(slack);
    RECEIVER_SCRIPT(slack, .status = 410, .if_body_has = "gone");
    RECEIVER_SCRIPT(slack, .status = 503, .times = 1);
    RECEIVER_SCRIPT(slack, .action = ANSWER_CLOSE, .times = 1);
    RECEIVER_SCRIPT(slack, .action = ANSWER_RESET, .times = 1);
    ck_assert_int_eq(post(slack, "{'text':'x'}"), 503);
    ck_assert_int_eq(post(slack, "{'text':'x'}"), -CURLE_GOT_NOTHING);
    ck_assert_int_eq(post(slack, "{'text':'x'}"), -CURLE_RECV_ERROR);
    ck_assert_int_eq(post(slack, "{'text':'gone'}"), 410);
    ck_assert_int_eq(post(slack, "{'text':'x'}"), 200);
    ck_assert_int_eq(receiver_accepted_count(slack), 1);
}
END_TEST

START_TEST(a_time_of_day_names_no_job)
{
    struct receiver *slack = RECEIVER(RECEIVER_SLACK);

    post(slack, "{'text':'job 17 ended 2025-08-25 13:30:17'}");
    ck_assert_int_eq(receiver_times_told(slack, 13), 0);
    ck_assert_int_eq(receiver_times_told(slack, 25), 0);
    ck_assert_int_eq(receiver_times_told(slack, 17), 1);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("receiver");
    TCase *tests = sandbox_add_case(suite, "receiver");

    tcase_add_loop_test(tests, bodies_are_judged, 0, ROWS(bodies));
    tcase_add_test(tests, the_url_and_content_type_are_judged);
    tcase_add_test(tests, slack_counts_characters_not_bytes);
    tcase_add_test(tests, teams_limits_pace_size_and_authorization);
    tcase_add_test(tests, the_published_signature_verifies_and_no_other);
    tcase_add_test(tests, the_web_api_fails_with_200);
    tcase_add_test(tests, the_script_is_followed_in_order);
    tcase_add_test(tests, a_time_of_day_names_no_job);
    return suite;
}
