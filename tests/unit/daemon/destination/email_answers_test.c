/* Whom a mail server's reply blames, and which servers limit a login. */
#include "daemon/destination/email_answers.h"
#include "daemon/transport/own_name.h"
#include "support/test_main.h"

#define SUBMISSION "STOREDRV.Submission.Exception:"

static struct answer judge(const char *url, struct response response)
{
    static char from[] = "HPC <hpc@example.org>";
    struct destination_settings destination = {.url = xstrdup(url), .from = from};
    struct answer answer = email_judge_for_owner(&destination, &response, 0);

    free(destination.url);
    return answer;
}

static struct answer judge_reply(enum smtp_step step, const char *reply)
{
    return judge("smtp://localhost",
                 (struct response){strtol(reply, NULL, 10), reply + 4, .step = step});
}

static const struct {
    const char *reply;
    enum answer_verdict verdict;
    const char *cause;
} of_the_sender[] = {
    {"535 5.7.139 Authentication unsuccessful, basic authentication is disabled", VERDICT_BLOCKED,
     "Password logins are off"},
    {"550 5.7.30 Basic authentication is not supported for Client Submission", VERDICT_BLOCKED,
     "Password logins are off"},
    {"534 5.7.9 Application-specific password required", VERDICT_BLOCKED, "app password"},
    {"550 5.4.5 Daily user sending limit exceeded", VERDICT_BLOCKED, "quota"},
    {"550 5.4.5 No more today", VERDICT_BLOCKED, "quota"},
    {"550 5.7.0 Daily SMTP relay limit exceeded for user", VERDICT_BLOCKED, "quota"},
    {"454 4.7.0 Throttling failure: Daily message quota exceeded", VERDICT_BLOCKED, "quota"},
    {"554 5.2.0 " SUBMISSION "SubmissionQuotaExceededException", VERDICT_BLOCKED, "quota"},
    {"554 5.7.1 <alice@example.org>: Recipient address rejected: You have exceeded your quota",
     VERDICT_BLOCKED, "quota"},
    {"554 5.2.2 mailbox full; " SUBMISSION "QuotaExceededException", VERDICT_BLOCKED,
     "own mailbox is full"},
    {"552 5.2.2 <HPC@example.org>: Mailbox is full", VERDICT_BLOCKED, "own mailbox is full"},
    {"554 5.2.252 SendAsDenied; a@example.org not allowed to send as hpc@example.org",
     VERDICT_BLOCKED, "send as from"},
    {"550 5.7.60 SMTP; Client does not have permissions to send as this sender", VERDICT_BLOCKED,
     "send as from"},
    {"553 5.7.1 <hpc@example.org>: Sender address rejected: not owned by user a", VERDICT_BLOCKED,
     "send as from"},
    {"550 5.2.251 Sender throttled due to continuous mailbox full errors", VERDICT_BLOCKED,
     "throttled"},
    {"550 5.2.255 Sender throttled due to continuous invalid recipients errors", VERDICT_BLOCKED,
     "throttled"},
    {"550 5.1.8 Access denied, bad outbound sender", VERDICT_BLOCKED, "barred"},
    {"550 5.7.1 Sending rate exceeded", VERDICT_BLOCKED, "rate limit"},
    {"450 4.7.1 Error: too much mail from 192.0.2.1", VERDICT_RETRY, "rate limit"},
    {"432 4.3.2 Concurrent connections limit exceeded", VERDICT_RETRY, "rate limit"},
};

START_TEST(a_reply_that_blames_the_sender_does_so_at_every_command)
{
    const char *reply = of_the_sender[_i].reply;

    for (enum smtp_step step = SMTP_LOGIN; step <= SMTP_MESSAGE; step++) {
        struct answer answer = judge_reply(step, reply);

        ck_assert_int_eq(answer.verdict, of_the_sender[_i].verdict);
        ASSERT_HAS(answer.remedy, of_the_sender[_i].cause);
        ASSERT_HAS(answer.text,
                   label_printf("SMTP %.*s", 4 + (int)strcspn(reply + 4, " "), reply).text);
        ck_assert(!answer.may_be_message && !answer.blames_recipient);
    }
}
END_TEST

static const struct {
    const char *reply;
    enum smtp_step step;
    enum answer_verdict verdict;
    const char *cause;
} look_alikes[] = {
    {"554 5.2.2 mailbox full", SMTP_MESSAGE, VERDICT_BLOCKED, "own mailbox"},
    {"552 5.2.2 mailbox full", SMTP_SENDER, VERDICT_BLOCKED, "own mailbox"},
    {"554 5.2.2 mailbox full", SMTP_RECIPIENT, VERDICT_NO_RECIPIENT, "recipient's mailbox"},
    {"552 5.2.2 Mailbox full", SMTP_MESSAGE, VERDICT_NO_RECIPIENT, "recipient's mailbox"},
    {"554 5.2.2 <alice@example.org> Quota exceeded", SMTP_MESSAGE, VERDICT_NO_RECIPIENT,
     "recipient's mailbox"},
    {"554 5.2.2 mailbox full; STOREDRV.Deliver.Exception:QuotaExceededException", SMTP_MESSAGE,
     VERDICT_NO_RECIPIENT, "recipient's mailbox"},
    {"452 4.2.2 The email account that you tried to reach is over quota", SMTP_RECIPIENT,
     VERDICT_RECIPIENT_LATER, "later"},
    {"450 4.2.1 The user has reached a daily limit", SMTP_RECIPIENT, VERDICT_RECIPIENT_LATER,
     "later"},
    {"550 5.2.121 Recipient's per hour message receive limit from specific sender exceeded",
     SMTP_RECIPIENT, VERDICT_NO_RECIPIENT, "this address"},
    {"550 daily.quota@example.org is unknown", SMTP_RECIPIENT, VERDICT_NO_RECIPIENT,
     "this address"},
    {"552 5.3.4 Message size exceeds fixed limit", SMTP_MESSAGE, VERDICT_BAD_MESSAGE, "this mail"},
    {"535 5.7.139 Authentication unsuccessful, the user credentials were incorrect", SMTP_LOGIN,
     VERDICT_BLOCKED, "Check username"},
    {"421 4.7.0 Try again later, closing connection. (EHLO)", SMTP_GREETING, VERDICT_RETRY,
     "greets with"},
    {"504 5.5.2 <node1>: Helo command rejected: need fully-qualified hostname", SMTP_RECIPIENT,
     VERDICT_BLOCKED, "greets with"},
};

START_TEST(similar_words_can_blame_the_recipient_or_the_mail)
{
    struct answer answer = judge_reply(look_alikes[_i].step, look_alikes[_i].reply);

    ck_assert_int_eq(answer.verdict, look_alikes[_i].verdict);
    ASSERT_HAS(answer.remedy, look_alikes[_i].cause);
}
END_TEST

START_TEST(of_a_reply_to_a_login_only_the_codes_are_quoted)
{
    ck_assert_str_eq(judge_reply(SMTP_LOGIN, "535 5.7.8 c2VjcmV0 is wrong").text, "SMTP 535 5.7.8");
    ck_assert_str_eq(judge_reply(SMTP_LOGIN, "535 c2VjcmV0 is wrong").text, "SMTP 535");
}
END_TEST

static const struct {
    const char *url;
    struct label server_name;
    int limit;
} servers[] = {
    {"smtp://smtp.office365.com:587", {""}, 30},
    {"smtp://SMTP-mail.outlook.com/login1.example.org", {""}, 30},
    {"smtp://alias.example.org:587", {"AM0PR01CA0001.outlook.office365.com"}, 30},
    {"smtp://example-org.mail.protection.outlook.com", {"AM1.mail.protection.outlook.com"}, 0},
    {"smtp://smtp.office365.com.example.org", {"exchange.example.org"}, 0},
};

START_TEST(only_microsoft_365_limits_a_login)
{
    struct response response = {250, "", .step = SMTP_MESSAGE,
                                .server_name = servers[_i].server_name};

    ck_assert_int_eq(judge(servers[_i].url, response).login_limit, servers[_i].limit);
}
END_TEST

static const char *const greetings[][2] = {
    {"login1.hpc.example.net", "login1.hpc.example.net"},
    {"login1", "example.org"},
    {"localhost.localdomain", "example.org"},
    {"login1.localdomain", "example.org"},
    {"login_1.example.net", "example.org"},
    {"192.0.2.1", "example.org"},
    {"", "example.org"},
};

START_TEST(the_greeting_is_a_full_host_name_or_else_the_senders_domain)
{
    char *name = own_name_choose(greetings[_i][0], "HPC <hpc@example.org>");

    ck_assert_str_eq(name, greetings[_i][1]);
    free(name);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("email_answers");
    TCase *tests = tcase_create("email_answers");

    tcase_add_loop_test(tests, a_reply_that_blames_the_sender_does_so_at_every_command, 0,
                        ROWS(of_the_sender));
    tcase_add_loop_test(tests, similar_words_can_blame_the_recipient_or_the_mail, 0,
                        ROWS(look_alikes));
    tcase_add_test(tests, of_a_reply_to_a_login_only_the_codes_are_quoted);
    tcase_add_loop_test(tests, only_microsoft_365_limits_a_login, 0, ROWS(servers));
    tcase_add_loop_test(tests, the_greeting_is_a_full_host_name_or_else_the_senders_domain, 0,
                        ROWS(greetings));
    suite_add_tcase(suite, tests);
    return suite;
}
