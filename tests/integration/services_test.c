/* ntfy, Mattermost, Discord, Telegram, Matrix and Google Chat: what is particular to each. */
#include "support/herald.h"

static const struct {
    enum receiver_kind kind;
    const char *keys;
    const char *mention;
} mentions[] = {
    {RECEIVER_MATTERMOST, "", "@alice"},
    {RECEIVER_MATTERMOST, "mattermost_id = @a.smith", "@a.smith"},
    {RECEIVER_DISCORD, "discord_id = 80351110224678912", "<@80351110224678912>"},
    {RECEIVER_TELEGRAM, "telegram_id = 4711", "tg://user?id=4711"},
    {RECEIVER_TELEGRAM, "telegram_id = @asmith", "@asmith"},
    {RECEIVER_MATRIX, "matrix_id = @alice:example.org", "@alice:example.org"},
    {RECEIVER_GOOGLE_CHAT, "google_chat_id = users/1234", "<users/1234>"},
};

START_TEST(the_owner_is_mentioned_but_never_everyone)
{
    struct receiver *chat = RECEIVER(mentions[_i].kind);

    receiver_allow_mention(chat, mentions[_i].mention);
    HERALD_CONFIGURE(receiver_section(chat, "chat"),
                     "[route all]\nto = chat\nmention = owner\n[user alice]\n", mentions[_i].keys);
    fake_job_append(FAKE_JOB(101, .user = "alice"));
    fake_job_append(FAKE_JOB(102, .user = "all"));
    herald_start();
    ASSERT_HAS(receiver_await_job(chat, 101)->text, mentions[_i].mention);
    ASSERT_LACKS(receiver_await_job(chat, 102)->text, "@");
}
END_TEST

static const struct {
    enum receiver_kind kind;
    unsigned status;
    const char *body;
    const char *logged;
} answers[] = {
    {RECEIVER_NTFY, 400, "{\"code\":40009,\"error\":\"invalid request: topic invalid\"}",
     "is blocked: HTTP 400 code 40009"},
    {RECEIVER_NTFY, 403, "{\"code\":40301,\"error\":\"forbidden\"}", "access token"},
    {RECEIVER_NTFY, 400, "{\"code\":40014,\"error\":\"invalid request: attachments\"}",
     "as plain text"},
    {RECEIVER_NTFY, 429, "{\"code\":42901}", "next in 5s"},
    {RECEIVER_NTFY, 200, "<html>Sign in</html>", "not the service's usual answer"},
    {RECEIVER_MATTERMOST, 501, "{}", "is blocked: HTTP 501"},
    {RECEIVER_MATTERMOST, 400, "{}", "as plain text"},
    {RECEIVER_DISCORD, 404, "{\"message\":\"Unknown Webhook\",\"code\":10015}",
     "does not know this webhook"},
    {RECEIVER_DISCORD, 400, "{\"code\":220001}", "is a forum"},
    {RECEIVER_DISCORD, 400, "{\"code\":50035}", "as plain text"},
    {RECEIVER_DISCORD, 403, "{\"code\":40333}", "Cloudflare"},
    {RECEIVER_DISCORD, 429, "{\"retry_after\":6.5}", "next in 7s"},
    {RECEIVER_TELEGRAM, 400, "{\"ok\":false,\"description\":\"Bad Request: chat not found\"}",
     "does not know this chat"},
    {RECEIVER_TELEGRAM, 400, "{\"ok\":false,\"parameters\":{\"migrate_to_chat_id\":-1002}}",
     "id is now -1002"},
    {RECEIVER_TELEGRAM, 400,
     "{\"ok\":false,\"description\":\"Bad Request: have no write access to the chat\"}",
     "is blocked: HTTP 400 Bad Request: have no write access"},
    {RECEIVER_TELEGRAM, 400, "{\"ok\":false,\"description\":\"Bad Request: message is too long\"}",
     "as plain text"},
    {RECEIVER_TELEGRAM, 401, "{\"ok\":false,\"description\":\"Unauthorized\"}", "BotFather"},
    {RECEIVER_TELEGRAM, 429, "{\"ok\":false,\"parameters\":{\"retry_after\":31}}", "next in 31s"},
    {RECEIVER_MATRIX, 401, "{\"errcode\":\"M_UNKNOWN_TOKEN\",\"error\":\"No\"}",
     "is blocked: HTTP 401 M_UNKNOWN_TOKEN"},
    {RECEIVER_MATRIX, 401, "{\"errcode\":\"M_UNKNOWN_TOKEN\"}", "compatibility token"},
    {RECEIVER_MATRIX, 413, "{\"errcode\":\"M_TOO_LARGE\"}", "as plain text"},
    {RECEIVER_MATRIX, 429, "{\"errcode\":\"M_LIMIT_EXCEEDED\",\"retry_after_ms\":9000}",
     "next in 9s"},
    {RECEIVER_GOOGLE_CHAT, 403, "{\"error\":{\"code\":403,\"status\":\"PERMISSION_DENIED\"}}",
     "with key and token"},
    {RECEIVER_GOOGLE_CHAT, 400,
     "{\"error\":{\"code\":400,\"status\":\"INVALID_ARGUMENT\","
     "\"details\":[{},{\"reason\":\"API_KEY_INVALID\"}]}}",
     "is blocked: HTTP 400"},
    {RECEIVER_GOOGLE_CHAT, 400, "{\"error\":{\"code\":400,\"status\":\"INVALID_ARGUMENT\"}}",
     "HTTP 400 INVALID_ARGUMENT; trying it"},
};

START_TEST(errors_are_judged_by_the_services_own_rules)
{
    struct receiver *chat = RECEIVER(answers[_i].kind);

    RECEIVER_SCRIPT(chat, .status = answers[_i].status, .body = answers[_i].body, .times = 1);
    HERALD_CONFIGURE(receiver_section(chat, "chat"));
    fake_job_append(FAKE_JOB(101));
    process_await_stderr(herald_start(), answers[_i].logged);
    if (strstr(answers[_i].logged, "plain"))
        ASSERT_HAS(receiver_await_job(chat, 101)->text, "slurm-101.out");
}
END_TEST

START_TEST(a_retry_has_the_same_idempotency_key_and_another_message_has_not)
{
    static const enum receiver_kind kinds[] = {RECEIVER_MATRIX, RECEIVER_GOOGLE_CHAT,
                                               RECEIVER_NTFY};
    struct receiver *chat = RECEIVER(kinds[_i]);
    const char *keys[3];

    RECEIVER_SCRIPT(chat, .action = ANSWER_CLOSE, .times = 1);
    HERALD_CONFIGURE(receiver_section(chat, "chat"));
    fake_job_append(FAKE_JOB(101));
    fake_job_append(FAKE_JOB(102));
    herald_start();
    for (int i = 0; i < ROWS(keys); i++) {
        const struct request *post = receiver_request(chat, i);

        keys[i] = kinds[_i] == RECEIVER_NTFY
                      ? json_string_value(json_object_get(post->json, "sequence_id"))
                      : post->target;
    }
    ck_assert_str_eq(keys[0], keys[1]);
    ck_assert_str_ne(keys[1], keys[2]);
}
END_TEST

START_TEST(run_takes_discord_and_ntfy)
{
    struct receiver *discord = RECEIVER(RECEIVER_DISCORD);
    struct receiver *ntfy = RECEIVER(RECEIVER_NTFY);

    sandbox_write("topic.url", receiver_url(ntfy));
    fake_job_append(FAKE_JOB(101));
    herald_start_with(
        NULL, ARGS("run", "captures", "--discord", receiver_url(discord), "--ntfy", "@topic.url"));
    receiver_await_job(discord, 101);
    receiver_await_job(ntfy, 101);
}
END_TEST

static const struct {
    const char *section;
    int status;
    const char *message;
} mistakes[] = {
    {"type = slack\nurl = https://discord.com/api/webhooks/1/a", 0,
     "belongs to type discord, and not to slack"},
    {"type = slack\nurl = https://h/hooks/abcdefghijklmnopqrstuvwxy1", 0,
     "belongs to type mattermost"},
    {"type = webhook\nurl = https://ntfy.sh/a", 0, "belongs to type ntfy"},
    {"type = teams\nurl = https://chat.googleapis.com/v1/spaces/a", 0,
     "belongs to type google_chat"},
    {"type = discord\nurl = https://hooks.slack.com/services/a", 0, "belongs to type slack"},
    {"type = slack\nurl = https://api.telegram.org/bot1:a/sendMessage", 0,
     "belongs to type telegram"},
    {"type = slack\nurl = smtp://localhost", 2, "belongs to type email"},
    {"type = discord\nurl = https://discord.com/api/webhooks/1/a/slack", 2, "remove /slack"},
    {"type = ntfy\nurl = https://ntfy.sh/", 2, "must end in a topic"},
    {"type = telegram\nroom = 1", 2, "needs token_file"},
    {"type = telegram\nroom = ops\ntoken_file = token", 2, "the chat's number"},
    {"type = matrix\nurl = https://h\ntoken_file = token\nroom = \"#ops:h\"", 2, "starts with !"},
    {"type = matrix\nurl = https://h\ntoken_file = token\nroom = #ops:h", 2,
     "starts with ! and not #"},
    {"type = email\nto = a@h", 2, "needs from"},
    {"type = email\nfrom = a@h", 2, "needs email = "},
    {"type = email\nfrom = a@h\nto = {user}@h", 2, "use the key email"},
    {"type = email\nfrom = a@h\nto = a@h\nemail = {user}@h", 2,
     "email does not apply to type email with the key to"},
    {"type = email\nfrom = a@h\nto = a@h\nusername = a", 2, "both username and password_file"},
    {"type = email\nfrom = a@h\nto = a@h\nurl = smtp://a:b@h", 2, "could be sent without TLS"},
    {"type = email\nfrom = a@h\nemail = {user}@h\nfallback = dm\n[destination dm]\ntype = "
     "slack_dm\ntoken_file = token\nfallback = d",
     2, "lead back"},
    {"type = stdout\n[user a]\ndiscord_id = alice#1", 2, "Copy User ID"},
    {"type = stdout\n[link a]\nurl = https://h/{jobid}", 2,
     "unknown placeholder \"jobid\"; did you mean \"job_id\"?"},
    {"type = stdout\n[link a]\nurl = javascript:1", 2, "must start with https://"},
    {"type = stdout\n[link]\nurl = https://h/", 2, "needs a name"},
};

START_TEST(check_says_what_is_wrong)
{
    sandbox_write("token", "1:a");
    HERALD_CONFIGURE("[destination d]\n", mistakes[_i].section);

    struct command_result result = HERALD("check", "-c", "jobherald.ini");

    ASSERT_HAS(result.err, mistakes[_i].message);
    ASSERT_STATUS(result, mistakes[_i].status);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("services");
    TCase *tests = sandbox_add_case(suite, "services");

    tcase_add_loop_test(tests, the_owner_is_mentioned_but_never_everyone, 0, ROWS(mentions));
    tcase_add_loop_test(tests, errors_are_judged_by_the_services_own_rules, 0, ROWS(answers));
    tcase_add_loop_test(tests, a_retry_has_the_same_idempotency_key_and_another_message_has_not, 0,
                        3);
    tcase_add_test(tests, run_takes_discord_and_ntfy);
    tcase_add_loop_test(tests, check_says_what_is_wrong, 0, ROWS(mistakes));
    return suite;
}
