/* E-mail, against a stand-in for the mail server. */
#include <signal.h>

#include <unistd.h>

#include "support/herald.h"
#include "support/mail_server.h"

#define OWNERS "email = {user}@example.org\n"
#define LIST "to = ops@example.org\n"
#define TRUSTED "ca_file = mail-ca.pem\n"

static const char *explain(int job_id)
{
    return HERALD("explain", "-c", "jobherald.ini", sandbox_format("%d", job_id)).out;
}

START_TEST(an_owner_gets_the_whole_alert_as_text_and_html)
{
    struct mail_server *server = MAIL_SERVER(0);

    HERALD_CONFIGURE(mail_server_section(server, "mail"), OWNERS);
    sandbox_copy(SITE_DIR "/242645.txt", "captures/242645.txt");
    herald_start();

    const struct mail *mail = mail_server_mail(server, 0);

    ck_assert_str_eq(mail->recipients, "<usrone001@example.org>");
    ck_assert_str_eq(mail->text, HERALD("replay", "captures").out);
    ck_assert_str_eq(mail_header(mail, "Subject"),
                     "FAILED: lm-finetune (242645) exited with code 1 after 37s");
    ck_assert_str_eq(mail_header(mail, "From"), "hpc@example.org");
    ck_assert_str_eq(mail_header(mail, "To"), "usrone001@example.org");
    ck_assert_str_eq(mail_header(mail, "Auto-Submitted"), "auto-generated");
    ck_assert_str_eq(mail_header(mail, "X-Auto-Response-Suppress"), "OOF, AutoReply");
    ASSERT_HAS(mail->html, "/home/usrone001/thesis/lm/slurm-242645.out");
    WAIT_UNTIL(strstr(explain(242645), "SMTP 250"));
}
END_TEST

START_TEST(names_beyond_ascii_are_encoded)
{
    struct mail_server *server = MAIL_SERVER(0);

    HERALD_CONFIGURE(
        "[destination mail]\ntype = email\nfrom = Rechenzentrum Köln <hpc@example.org>\n" LIST
        "url = ",
        mail_server_url(server));
    fake_job_append(FAKE_JOB(101, .name = "模型训练模型训练模型训练模型训练🚀"));
    fake_job_append(FAKE_JOB(102, .name = "=?UTF-8?B?eA==?="));
    herald_start();
    ck_assert_str_eq(mail_header(mail_server_await(server, "(101)"), "From"),
                     "Rechenzentrum Köln <hpc@example.org>");
    ASSERT_HAS(mail_header(mail_server_await(server, "(101)"), "Subject"), "模型训练🚀 (101)");
    ASSERT_HAS(mail_header(mail_server_await(server, "(102)"), "Subject"),
               "=?UTF-8?B?eA==?= (102)");
}
END_TEST

START_TEST(mails_about_one_job_or_array_form_a_thread_across_restarts)
{
    struct mail_server *server = MAIL_SERVER(0);
    int array = _i ? 100 : 0;

    HERALD_CONFIGURE(mail_server_section(server, "mail"), OWNERS,
                     "[route all]\nto = mail\nevents = started, failed\narrays = each\n");

    struct process *daemon = herald_start();

    fake_job_append(FAKE_JOB(101, .user = "alice", .state = "RUNNING", .array_job_id = array,
                             .array_task_id = "1"));
    process_await_stderr(daemon, ": sent ");
    process_stop(daemon);
    herald_start();
    fake_job_append(
        FAKE_JOB(101 + _i, .user = "alice", .array_job_id = array, .array_task_id = "2"));

    const char *first = mail_header(mail_server_mail(server, 0), "Message-ID");
    const struct mail *second = mail_server_await(server, "FAILED");

    fake_job_append(FAKE_JOB(200, .user = "alice"));
    ck_assert_str_eq(mail_header(mail_server_mail(server, 0), "References"), "");
    ck_assert_str_eq(mail_header(second, "In-Reply-To"), first);
    ck_assert_str_eq(mail_header(second, "References"), first);
    ck_assert_str_ne(mail_header(second, "Message-ID"), first);
    ck_assert_str_eq(mail_header(mail_server_await(server, "(200)"), "References"), "");
}
END_TEST

START_TEST(a_retry_keeps_its_message_id)
{
    struct mail_server *server = MAIL_SERVER(0);

    MAIL_SCRIPT(server, ".", .line = "", .times = 1);
    MAIL_SCRIPT(server, "RCPT*", "451 4.3.0 Later", .every = 2);
    HERALD_CONFIGURE(mail_server_section(server, "mail"), OWNERS);
    fake_job_append(FAKE_JOB(101));
    herald_start();
    ck_assert_str_eq(mail_header(mail_server_mail(server, 1), "Message-ID"),
                     mail_header(mail_server_mail(server, 0), "Message-ID"));
    ck_assert_int_eq(mail_server_commands(server, "RCPT*"), 3);
}
END_TEST

START_TEST(one_owners_451_delays_only_that_owner)
{
    struct mail_server *server = MAIL_SERVER(0);

    MAIL_SCRIPT(server, "RCPT TO:<alice@*", .line = "451 4.2.0 Mailbox busy");
    HERALD_CONFIGURE(mail_server_section(server, "mail"), OWNERS);
    fake_job_append(FAKE_JOB(101, .user = "alice"));
    fake_job_append(FAKE_JOB(102, .user = "alice"));

    struct process *daemon = herald_start();

    WAIT_UNTIL(mail_server_commands(server, "RCPT TO:<alice@*") >= 4);
    fake_job_append(FAKE_JOB(103, .user = "bob"));
    ASSERT_HAS(mail_server_mail(server, 0)->text, "(103)");
    ASSERT_HAS(explain(101), "SMTP 451 4.2.0 Mailbox busy");
    process_stop(daemon);
    mail_server_clear_script(server);
    daemon = herald_start();
    mail_server_await(server, "(101)");
    mail_server_await(server, "(102)");
    ASSERT_LACKS(process_stderr(daemon), "blocked");
}
END_TEST

START_TEST(an_owner_who_is_always_put_off_goes_to_the_fallback_in_the_end)
{
    struct mail_server *server = MAIL_SERVER(0);
    struct receiver *chat = RECEIVER(RECEIVER_SLACK);

    MAIL_SCRIPT(server, "RCPT TO:<alice@*", .line = "452 4.2.2 Over quota");
    HERALD_CONFIGURE(mail_server_section(server, "mail"),
                     OWNERS "give_up_after = 1s\nfallback = chat\n", receiver_section(chat, "chat"),
                     "[route all]\nto = mail\n");
    fake_job_append(FAKE_JOB(101, .user = "alice"));
    herald_start();
    ASSERT_HAS(receiver_await_job(chat, 101)->text, "Over quota");
    ck_assert_int_gt(mail_server_commands(server, "RCPT*"), 1);
}
END_TEST

static const char *const unknown[] = {
    "550 No such user", "550 5.1.1 User unknown in relay recipient table",
    "550 5.7.1 <alice@example.org>: Recipient address rejected: Account closed",
    "550 <relaying.sender@example.org> unknown"};

START_TEST(an_unknown_owner_falls_back_and_is_not_tried_again_until_a_reload)
{
    struct mail_server *server = MAIL_SERVER(0);

    MAIL_SCRIPT(server, "RCPT TO:<alice@*", .line = unknown[_i]);
    HERALD_CONFIGURE(mail_server_section(server, "mail"), OWNERS "fallback = list\n",
                     mail_server_section(server, "list"), LIST, "[route all]\nto = mail\n");
    fake_job_append(FAKE_JOB(101, .user = "alice"));

    struct process *daemon = herald_start();

    ASSERT_HAS(mail_server_await(server, "(101)")->text, "could not be reached by mail: SMTP 550");
    fake_job_append(FAKE_JOB(102, .user = "alice"));
    fake_job_append(FAKE_JOB(103, .user = "bob"));
    ck_assert_str_eq(mail_server_await(server, "(102)")->recipients, "<ops@example.org>");
    ck_assert_str_eq(mail_server_await(server, "(103)")->recipients, "<bob@example.org>");
    ck_assert_int_eq(mail_server_commands(server, "RCPT TO:<alice@*"), 1);
    mail_server_clear_script(server);
    process_signal(daemon, SIGHUP);
    process_await_stderr(daemon, "settings reloaded");
    fake_job_append(FAKE_JOB(104, .user = "alice"));
    ck_assert_str_eq(mail_server_await(server, "(104)")->recipients, "<alice@example.org>");
}
END_TEST

static const struct {
    const char *command;
    const char *reply;
    const char *keys;
    const char *remedy;
} blocks[] = {
    {"RCPT*", "554 5.7.1 Relay access denied", OWNERS, "does not relay"},
    {"RCPT*", "454 4.7.1 Relay access denied", OWNERS, "does not relay"},
    {"RCPT*", "550 Relaying denied", LIST, "does not relay"},
    {"RCPT*", "550 5.1.1 User unknown", LIST, "Check to"},
    {"RCPT*", "553 5.1.8 Sender address rejected", OWNERS, "Check from"},
    {"RCPT*", "550 5.1.0 <hpc@example.org>: Sender address rejected: User unknown", OWNERS,
     "Check from"},
    {"MAIL*", "550 5.7.1 Not you", OWNERS, "Check from"},
    {"MAIL*", "530 5.7.0 Authentication required", OWNERS, "wants TLS or a login"},
    {"DATA", "550 5.4.5 Daily user sending limit exceeded", OWNERS "fallback = hook\n", "quota"},
    {".", "554 5.2.252 SendAsDenied", OWNERS, "SMTP 554 5.2.252"},
    {"RCPT TO:<b@*", "550 5.4.5 Daily user sending limit exceeded",
     "to = a@example.org, b@example.org\n", "quota"},
    {"AUTH*", "535 5.7.139 Off", OWNERS TRUSTED MAIL_LOGIN_KEYS, "SMTP 535 5.7.139"},
    {"AUTH*", "535 5.7.8 Bad " MAIL_PASSWORD, OWNERS TRUSTED MAIL_LOGIN_KEYS, "login was refused"},
};

START_TEST(a_refused_relay_sender_or_login_blocks_and_keeps_the_queue)
{
    struct mail_server *server = MAIL_SERVER(.starttls = true);
    struct receiver *hook = RECEIVER(RECEIVER_WEBHOOK);

    MAIL_SCRIPT(server, blocks[_i].command, .line = blocks[_i].reply);
    HERALD_CONFIGURE(mail_server_section(server, "mail"), blocks[_i].keys,
                     receiver_section(hook, "hook"));
    fake_job_append(FAKE_JOB(101));

    struct process *daemon = herald_start();

    WAIT_UNTIL(receiver_accepted_count(hook) > 1);
    ASSERT_HAS(receiver_accepted(hook, 1)->body, "destination_blocked");
    ASSERT_HAS(receiver_accepted(hook, 1)->body, blocks[_i].remedy);
    mail_server_clear_script(server);
    process_signal(daemon, SIGHUP);
    mail_server_await(server, "(101)");
    ASSERT_LACKS(process_stderr(daemon), MAIL_PASSWORD);
    ck_assert(!sandbox_file_has("state/jobherald.db-wal", MAIL_PASSWORD));
}
END_TEST

static const struct {
    bool starttls;
    const char *keys;
    const char *output;
} logins[] = {
    {true, LIST TRUSTED MAIL_LOGIN_KEYS, "ok, SMTP 250"},
    {true, LIST MAIL_LOGIN_KEYS, "certificate is not trusted"},
    {false, LIST MAIL_LOGIN_KEYS, "offers no STARTTLS"},
};

START_TEST(under_sudo_a_test_goes_to_the_user_who_ran_it)
{
    struct process_options options = {.env = ARGS("SUDO_USER=ada")};

    HERALD_CONFIGURE("[destination mail]\ntype = email\nfrom = a@example.org\n"
                     "[user grace]\nemail = grace@example.org\n");

    const char *out = herald_command(&options, ARGS("test", "-c", "jobherald.ini")).out;

    ck_assert_int_eq(test_count(out, " for ada\n"), getuid() == 0);
}
END_TEST

START_TEST(a_password_goes_only_over_verified_tls)
{
    struct mail_server *server = MAIL_SERVER(.starttls = logins[_i].starttls);

    HERALD_CONFIGURE(mail_server_section(server, "mail"), logins[_i].keys);

    struct command_result result = HERALD("test", "-c", "jobherald.ini");

    ASSERT_HAS(result.out, logins[_i].output);
    ASSERT_LACKS(result.out, "Check that a mail server listens");
    ASSERT_STATUS(result, _i > 0);
    ck_assert_int_eq(mail_server_commands(server, "AUTH*"), _i == 0);
    ck_assert_int_eq(mail_server_count(server), _i == 0);
    ck_assert(_i > 0 || (mail_server_mail(server, 0)->is_encrypted &&
                         mail_server_mail(server, 0)->has_login));
}
END_TEST

static const struct {
    const char *offer;
    const char *chosen;
    const char *output;
} offers[] = {
    {"GSSAPI NTLM PLAIN", "AUTH PLAIN", "ok, SMTP 250"},
    {"GSSAPI CRAM-MD5", "AUTH CRAM-MD5", "login was refused"},
    {"GSSAPI", NULL, "no way to log in with a password"},
};

START_TEST(the_login_is_by_password_whatever_else_is_offered)
{
    struct mail_server *server = MAIL_SERVER(.starttls = true);

    MAIL_SCRIPT(server, "EHLO*",
                .line =
                    sandbox_format("250-mail\r\n250-STARTTLS\r\n250 AUTH %s", offers[_i].offer));
    HERALD_CONFIGURE(mail_server_section(server, "mail"), LIST TRUSTED MAIL_LOGIN_KEYS);
    ASSERT_HAS(HERALD("test", "-c", "jobherald.ini").out, offers[_i].output);
    ck_assert_int_eq(mail_server_commands(server, "AUTH*"), offers[_i].chosen != NULL);
    ck_assert(!offers[_i].chosen || mail_server_commands(server, offers[_i].chosen) == 1);
}
END_TEST

START_TEST(the_greeting_has_a_dot_unless_the_url_names_it)
{
    struct mail_server *server = MAIL_SERVER(0);

    HERALD_CONFIGURE("[destination mail]\ntype = email\nfrom = hpc@example.org\n" LIST "url = ",
                     mail_server_url(server), _i ? "/mine" : "");
    ASSERT_STATUS(HERALD("test", "-c", "jobherald.ini"), 0);
    ck_assert_int_eq(mail_server_commands(server, _i ? "EHLO mine" : "EHLO *.*"), 1);
}
END_TEST

/* Two destinations have the login, and each of 20 failures goes to both. */
START_TEST(microsoft_365_gets_30_mails_a_minute_and_a_relay_gets_them_at_once)
{
    struct mail_server *server =
        MAIL_SERVER(.starttls = true, .name = _i ? "AM0.outlook.office365.com" : NULL);

    HERALD_CONFIGURE(mail_server_section(server, "mail"), OWNERS TRUSTED MAIL_LOGIN_KEYS,
                     mail_server_section(server, "copy"), OWNERS TRUSTED MAIL_LOGIN_KEYS);
    for (int job = 101; job <= 120; job++)
        fake_job_append(FAKE_JOB(job));

    struct process *daemon = herald_start();

    fake_clock_advance(5000);
    if (_i) {
        process_stop(daemon);
        herald_start();
        fake_clock_advance(54000);
        ck_assert_int_le(mail_server_count(server), 30);
        ck_assert_int_ge(mail_server_count(server), 28);
        fake_clock_advance(31000);
    }
    ck_assert_int_eq(mail_server_count(server), 40);
}
END_TEST

START_TEST(a_slow_server_delays_nobody_else_and_gets_the_mail_once)
{
    struct mail_server *server = MAIL_SERVER(0);
    struct receiver *chat = RECEIVER(RECEIVER_SLACK);

    MAIL_SCRIPT(server, ".", .is_held = true);
    HERALD_CONFIGURE(mail_server_section(server, "mail"), OWNERS "timeout = 1s\n",
                     receiver_section(chat, "chat"));
    fake_job_append(FAKE_JOB(101));
    herald_start();
    WAIT_UNTIL(mail_server_commands(server, ".") == 1);
    /* At one a second, these outlast the timeout. */
    for (int job = 102; job <= 104; job++) {
        fake_job_append(FAKE_JOB(job));
        receiver_await_job(chat, job);
    }
    mail_server_clear_script(server);
    mail_server_await(server, "(104)");
    ck_assert_int_eq(mail_server_commands(server, "."), 4);
}
END_TEST

START_TEST(silence_before_the_mail_times_out_and_after_it_is_not_waited_for)
{
    struct mail_server *server = MAIL_SERVER(0);

    MAIL_SCRIPT(server, _i ? "QUIT" : "RCPT*", .is_held = true);
    HERALD_CONFIGURE(mail_server_section(server, "mail"), _i ? LIST : LIST "timeout = 1s\n");
    ASSERT_HAS(HERALD("test", "-c", "jobherald.ini").out,
               _i ? "ok, SMTP 250" : "timed out waiting for the mail server");
}
END_TEST

START_TEST(a_list_goes_on_without_an_address_that_is_unknown)
{
    struct mail_server *server = MAIL_SERVER(0);

    MAIL_SCRIPT(server, "RCPT TO:<b@*", .line = "550 5.1.1 User unknown");
    HERALD_CONFIGURE(mail_server_section(server, "mail"),
                     "to = a@example.org, b@example.org, c@example.org\n");
    ASSERT_HAS(HERALD("test", "-c", "jobherald.ini").out,
               "FAILED, SMTP 250, but it takes no mail for b@example.org");
    fake_job_append(FAKE_JOB(101));
    fake_job_append(FAKE_JOB(102));
    herald_start();
    ck_assert_str_eq(mail_server_mail(server, 2)->recipients, "<a@example.org><c@example.org>");
    ck_assert_int_eq(mail_server_commands(server, "RCPT TO:<b@*"), 2);
}
END_TEST

START_TEST(a_list_waits_only_so_long_for_one_address)
{
    struct mail_server *server = MAIL_SERVER(0);

    MAIL_SCRIPT(server, "RCPT TO:<b@*", .line = "452 4.2.2 Over quota");
    HERALD_CONFIGURE(mail_server_section(server, "mail"), "to = a@example.org, b@example.org\n");
    fake_job_append(FAKE_JOB(101));
    herald_start();
    WAIT_UNTIL(mail_server_commands(server, "RCPT TO:<b@*") >= 5);
    ck_assert_str_eq(mail_server_mail(server, 0)->recipients, "<a@example.org>");
    ck_assert_int_eq(mail_server_commands(server, "RCPT TO:<b@*"), 11);
}
END_TEST

START_TEST(one_closed_account_blocks_nobody)
{
    struct mail_server *server = MAIL_SERVER(0);

    MAIL_SCRIPT(server, "RCPT TO:<alice@*",
                .line = "554 5.7.1 Recipient address rejected: Access denied");
    HERALD_CONFIGURE(mail_server_section(server, "mail"), OWNERS);
    fake_job_append(FAKE_JOB(101, .user = "alice"));

    struct process *daemon = herald_start();

    process_await_stderr(daemon, "SMTP 554");
    fake_job_append(FAKE_JOB(102, .user = "bob"));
    mail_server_await(server, "(102)");
    process_await_stderr(daemon, "alice@example.org is left out");
}
END_TEST

START_TEST(status_is_not_healthy_while_every_owner_is_put_off)
{
    struct mail_server *server = MAIL_SERVER(0);

    MAIL_SCRIPT(server, "RCPT*", .line = "451 4.3.0 Lookup failure");
    HERALD_CONFIGURE(mail_server_section(server, "mail"), OWNERS);
    fake_job_append(FAKE_JOB(101));
    fake_job_append(FAKE_JOB(102));
    herald_start();
    WAIT_UNTIL(strstr(HERALD("status", "-c", "jobherald.ini").out,
                      "NOT HEALTHY: destination mail is retrying"));
}
END_TEST

START_TEST(a_lists_digest_is_taken_apart_when_the_destination_becomes_per_owner)
{
    struct mail_server *server = MAIL_SERVER(0);

    MAIL_SCRIPT(server, "RCPT*", .line = "451 4.3.0 Later");
    HERALD_CONFIGURE(mail_server_section(server, "mail"), LIST);
    for (int job = 101; job <= 120; job++)
        fake_job_append(FAKE_JOB(job));

    struct process *daemon = herald_start();

    process_await_stderr(daemon, "SMTP 451");
    process_stop(daemon);
    mail_server_clear_script(server);
    HERALD_CONFIGURE(mail_server_section(server, "mail"), OWNERS);
    herald_start();
    for (int job = 101; job <= 120; job++)
        ck_assert_str_eq(mail_server_await(server, sandbox_format("(%d)", job))->recipients,
                         sandbox_format("<user%d@example.org>", job));
}
END_TEST

START_TEST(whoever_is_not_in_slack_gets_a_mail_and_nobody_gets_both)
{
    struct mail_server *server = MAIL_SERVER(0);
    struct receiver *api = RECEIVER(RECEIVER_SLACK_API);

    receiver_add_member(api, "alice@example.org", "U0ALICE01");
    HERALD_CONFIGURE(receiver_section(api, "dm"), OWNERS "fallback = mail\n",
                     mail_server_section(server, "mail"), OWNERS);
    fake_job_append(FAKE_JOB(101, .user = "alice"));
    herald_start();
    receiver_await_job(api, 101);
    fake_job_append(FAKE_JOB(102, .user = "bob"));
    ck_assert_str_eq(mail_server_mail(server, 0)->recipients, "<bob@example.org>");
    ASSERT_LACKS(mail_server_mail(server, 0)->text, "could not be reached");
}
END_TEST

START_TEST(run_takes_an_address)
{
    struct mail_server *server = MAIL_SERVER(0);

    fake_job_append(FAKE_JOB(101, .user = "alice"));
    herald_start_with(NULL, ARGS("run", "captures", "--smtp", mail_server_url(server), "--email",
                                 _i ? "{user}@example.org" : "me@example.org"));
    ck_assert_str_eq(mail_server_mail(server, 0)->recipients,
                     _i ? "<alice@example.org>" : "<me@example.org>");
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("email");
    TCase *tests = sandbox_add_case(suite, "email");

    tcase_add_test(tests, an_owner_gets_the_whole_alert_as_text_and_html);
    tcase_add_test(tests, names_beyond_ascii_are_encoded);
    tcase_add_test(tests, under_sudo_a_test_goes_to_the_user_who_ran_it);
    tcase_add_loop_test(tests, mails_about_one_job_or_array_form_a_thread_across_restarts, 0, 2);
    tcase_add_test(tests, a_retry_keeps_its_message_id);
    tcase_add_test(tests, a_list_waits_only_so_long_for_one_address);
    tcase_add_test(tests, one_closed_account_blocks_nobody);
    tcase_add_test(tests, status_is_not_healthy_while_every_owner_is_put_off);
    tcase_add_test(tests, one_owners_451_delays_only_that_owner);
    tcase_add_test(tests, an_owner_who_is_always_put_off_goes_to_the_fallback_in_the_end);
    tcase_add_loop_test(tests, an_unknown_owner_falls_back_and_is_not_tried_again_until_a_reload, 0,
                        ROWS(unknown));
    tcase_add_loop_test(tests, a_refused_relay_sender_or_login_blocks_and_keeps_the_queue, 0,
                        ROWS(blocks));
    tcase_add_loop_test(tests, a_password_goes_only_over_verified_tls, 0, ROWS(logins));
    tcase_add_loop_test(tests, the_login_is_by_password_whatever_else_is_offered, 0, ROWS(offers));
    tcase_add_loop_test(tests, the_greeting_has_a_dot_unless_the_url_names_it, 0, 2);
    tcase_add_loop_test(tests, microsoft_365_gets_30_mails_a_minute_and_a_relay_gets_them_at_once,
                        0, 2);
    tcase_add_test(tests, a_slow_server_delays_nobody_else_and_gets_the_mail_once);
    tcase_add_loop_test(tests, silence_before_the_mail_times_out_and_after_it_is_not_waited_for, 0,
                        2);
    tcase_add_test(tests, a_list_goes_on_without_an_address_that_is_unknown);
    tcase_add_test(tests, a_lists_digest_is_taken_apart_when_the_destination_becomes_per_owner);
    tcase_add_test(tests, whoever_is_not_in_slack_gets_a_mail_and_nobody_gets_both);
    tcase_add_loop_test(tests, run_takes_an_address, 0, 2);
    return suite;
}
