/* An event stays owed through fallbacks, refusals, bursts, timeouts, storms and reloads. */
#include "support/audience.h"
#include "support/rules.h"

#define NO_SUCH_USER "550 5.1.1 No such user"

enum {
    READ_MS = 6000, /* enough to read a capture, wait for its cause, and post it */
};

/* Mail to alice is refused, and passed on to the channels' first member. */
static const struct audience *configure_fallback(const char *channel, const char *more)
{
    const struct audience *fallback = audience_start(channel);
    const struct audience *mail = audience_start("mail");

    MAIL_SCRIPT(mail->members->mail, .to = "RCPT*alice*", .line = NO_SUCH_USER);
    HERALD_CONFIGURE(fallback->sections, mail->sections, "fallback = ", channel, "\n", more);
    return fallback;
}

static const struct {
    const char *channel;
    const char *lines;
} requeues[] = {
    {"slack", "LeftNodes=gpu07\n"},
    {"list", "LeftNodes=gpu07\nRequeueCause=NODE_FAIL\n"},
};

START_TEST(a_requeue_that_cannot_be_mailed_is_posted_by_a_fallback_that_hears_of_failures)
{
    const char *name = requeues[_i].channel;
    const struct audience *fallback = configure_fallback(
        name, sandbox_format("[route owners]\nto = mail\nevents = requeued\n[route ops]\nto = %s\n",
                             name));

    herald_start();
    fake_job_append(FAKE_JOB(10101, .state = "PENDING", .user = "alice", .restarts = 1,
                             .lines = requeues[_i].lines));
    fake_clock_advance(READ_MS);
    ASSERT_SHOWN(fallback, "REQUEUED: train (10101)", 1);
    ASSERT_SHOWN(fallback, "its owner could not be reached", 1);
    herald_assert_members(herald_delivery("10101", "requeued", "mail"), "{'fate': 'passed_on'}");
    herald_assert_members(herald_delivery("10101", "requeued", name), "{'fate': 'sent'}");
    fake_job_append(FAKE_JOB(10102));
    fake_clock_advance(READ_MS);
    ASSERT_SHOWN(fallback, "FAILED: train (10102)", 1);
}
END_TEST

static void fail_job_and_array(void)
{
    fake_job_append(FAKE_JOB(10101, .user = "alice"));
    for (int task = 0; task <= 2; task++)
        fake_job_append(FAKE_JOB(50002 - task, .user = "alice", .array_job_id = 50000,
                                 .array_task_id = sandbox_format("%d", task), .name = "sweep"));
    fake_clock_advance(READ_MS);
}

START_TEST(a_muted_fallback_is_not_posted_to)
{
    bool is_by_command = _i;
    const struct audience *fallback = configure_fallback(
        "slack", is_by_command ? "[route owners]\nto = mail\n"
                               : "[route owners]\nto = mail\n[mute ops]\nto = slack\n");

    herald_start();
    if (is_by_command)
        HERALD_OUTPUT("mute", "--to", "slack", "--events", "failures", "--for", "1h");
    fail_job_and_array();
    ck_assert_str_eq(recipient_text(fallback->members), "");
    ASSERT_HAS(HERALD_OUTPUT("explain", "10101"), "muted");
    herald_assert_members(herald_delivery("50000_1", "failed", "slack"), "{'fate': 'dropped'}");
    ck_assert_str_eq(HERALD_OUTPUT("queue"), "Nothing is queued.\n");
}
END_TEST

START_TEST(a_mute_that_matches_no_failure_does_not_stop_the_fallback)
{
    const struct audience *fallback = configure_fallback(
        "slack", "[route owners]\nto = mail\n[mute ops]\nto = slack\nexit_code = !1\n");

    herald_start();
    fail_job_and_array();
    ASSERT_SHOWN(fallback, "train (10101)", 1);
    ASSERT_SHOWN(fallback, "--array=0-2", 1);
}
END_TEST

/* A reload ends the wait early. */
START_TEST(alerts_after_a_refused_address_are_kept_and_tried_later)
{
    const struct audience *mail = audience_start("mail");
    struct mail_server *server = mail->members->mail;

    MAIL_SCRIPT(server, .to = "RCPT*alice*", .line = NO_SUCH_USER, .times = 1);
    HERALD_CONFIGURE(mail->sections);

    struct process *daemon = herald_start();

    fake_job_append(FAKE_JOB(10100, .user = "alice"));
    process_await_stderr(daemon, "gave up on job 10100");
    fake_job_append(FAKE_JOB(10200, .user = "bob"));
    fail_job_and_array();
    ASSERT_SHOWN(mail, "train (10200)", 1);
    ck_assert_int_eq(mail_server_commands(server, "RCPT*alice*"), 1);
    ASSERT_HAS(HERALD_OUTPUT("queue"), "waits for another try");
    ASSERT_HAS(HERALD_OUTPUT("explain", "10101"), "queued for another try");
    ASSERT_HAS(HERALD_OUTPUT("status"), "5 queued for later");
    if (_i)
        herald_reload(daemon);
    else
        herald_restart(daemon, 6 * 3600);
    fake_clock_advance(READ_MS);
    ASSERT_SHOWN(mail, "train (10101)", 1);
    ASSERT_SHOWN(mail, "--array=0-2", 1);
    ck_assert_int_eq(recipient_count(mail->members), 2);
    ck_assert_str_eq(HERALD_OUTPUT("queue"), "Nothing is queued.\n");
}
END_TEST

START_TEST(warnings_do_not_use_up_the_burst_of_failures)
{
    const struct audience *all = audience_start(AUDIENCE_ALL);

    HERALD_CONFIGURE(all->sections,
                     "[route all]\nevents = failures, stuck\nto = " AUDIENCE_ALL "\n");
    herald_start();
    for (int id = 10001; id <= 10003; id++)
        fake_job_append(
            FAKE_JOB(id, .state = "PENDING", .user = "alice", .reason = "BadConstraints"));
    fake_clock_advance(READ_MS);
    ASSERT_SHOWN(all, "STUCK: ", 3);
    fake_job_append(FAKE_JOB(10004, .user = "alice"));
    fake_clock_advance(READ_MS);
    ASSERT_SHOWN(all, "FAILED: train (10004)", 1);
}
END_TEST

static const json_t *events_of(const struct request *post)
{
    return json_object_get(post->json, "events");
}

/* The webhook hangs, or its gateway gives up. */
static const struct answer too_slow[] = {
    {.action = ANSWER_HANG, .if_body_over = 20000},
    {.status = 504, .body = "Gateway Timeout", .if_body_over = 20000},
};

START_TEST(a_slow_webhook_gets_smaller_posts_with_the_same_event_ids)
{
    struct receiver *hook = RECEIVER(RECEIVER_WEBHOOK, .down = true);

    receiver_script(hook, too_slow[_i]);
    HERALD_CONFIGURE(receiver_section(hook, "hook"), "timeout = 2s\n");
    fake_job_append(FAKE_JOB(10000));
    process_await_stderr(herald_start(), "attempt 1 failed");
    for (int id = 10001; id <= 10100; id++)
        fake_job_append(FAKE_JOB(id));
    fake_clock_advance(READ_MS);
    receiver_listen(hook);
    WAIT_UNTIL(json_array_size(receiver_events(hook)) >= 1 + 100);

    const json_t *accepted = receiver_events(hook);
    const json_t *tried = events_of(receiver_request(hook, 1));

    ck_assert_uint_eq(json_array_size(accepted), 1 + 100);
    ck_assert_uint_eq(json_array_size(tried), 100);
    for (size_t i = 0; i < 100; i++)
        ck_assert_str_eq(rules_string(json_array_get(accepted, 1 + i), "id"),
                         rules_string(json_array_get(tried, i), "id"));
    ck_assert_str_ne(receiver_accepted(hook, 1)->webhook_id, receiver_request(hook, 1)->webhook_id);
    /* Posts of 100 and of 25 each time out twice, and none after them. */
    ck_assert_int_eq(receiver_request_count(hook) - receiver_accepted_count(hook), 4);
    ASSERT_HAS(HERALD_OUTPUT("status"), "101 sent");
}
END_TEST

/* Runs a line of a message in a shell, in another time zone than the daemon's. */
static const char *paste(const char *line)
{
    const char *script = sandbox_format("jobherald() { '%s' \"$@\" -c jobherald.ini; }\n%.*s",
                                        JOBHERALD_PROGRAM, (int)strcspn(line, "\n"), line);
    struct process_options shell = {.program = "/bin/sh", .env = ARGS("TZ=XXX+11")};
    struct command_result result = herald_command(&shell, ARGS("-c", script));

    ASSERT_STATUS(result, 0);
    return result.out;
}

START_TEST(a_storm_too_large_to_name_gives_a_command_that_lists_the_rest)
{
    const struct audience *chat = audience_start("ntfy");
    const int first = 2000000000;
    const int end = first + 2 * 2200; /* only even ids, so that they form no ranges */

    HERALD_CONFIGURE(chat->sections);
    for (int id = first; id < end; id += 2)
        fake_job_append(FAKE_JOB(id, .user = "alice", .state = id % 10 ? "FAILED" : "TIMEOUT"));

    struct process *daemon = herald_start();

    fake_clock_advance(READ_MS);
    herald_restart(daemon, 60);
    fake_clock_advance(READ_MS);
    ck_assert_int_eq(recipient_count(chat->members), 4);

    const char *digest = recipient_message(chat->members, 3);
    const char *told = recipient_text(chat->members);
    int named = 0;
    int counted = 0;

    ASSERT_HAS(digest, "2197 jobs of alice");
    ASSERT_HAS(digest, "jobherald history");

    const char *listed = paste(strstr(digest, "jobherald history"));

    for (int id = first; id < end; id += 2) {
        const char *label = sandbox_format("%d", id);

        if (strstr(told, label)) {
            named = id;
        } else {
            counted = id;
            ASSERT_HAS(listed, label);
        }
    }
    ASSERT_HAS(digest, sandbox_format("%d", named));
    ASSERT_LACKS(HERALD_OUTPUT("explain", sandbox_format("%d", named)), "counted");
    ASSERT_HAS(HERALD_OUTPUT("explain", sandbox_format("%d", counted)), "counted but not named");
    herald_assert_members(herald_delivery(sandbox_format("%d", counted), "failed", "ntfy"),
                          "{'fate': 'sent', 'only_counted': true}");
}
END_TEST

/* The digest has been tried, or has been given up and is then retried. */
START_TEST(a_list_that_becomes_mail_for_owners_sends_each_only_their_own)
{
    const struct audience *list = audience_start("list");
    struct mail_server *server = list->members->mail;
    bool is_given_up = _i;

    MAIL_SCRIPT(server, .to = "MAIL*", .line = "421 4.3.0 Later");
    HERALD_CONFIGURE(list->sections, is_given_up ? "give_up_after = 2s\n" : "");
    for (int id = 10001; id <= 10014; id++)
        fake_job_append(FAKE_JOB(id, .state = id % 2 ? "FAILED" : "NODE_FAIL"));

    struct process *daemon = herald_start();

    fake_clock_advance(READ_MS);
    HERALD_CONFIGURE(mail_server_section(server, "list"), "email = {user}@example.org\n");
    herald_reload(daemon);
    mail_server_clear_script(server);
    if (is_given_up)
        HERALD_OUTPUT("queue", "retry", "list");
    fake_clock_advance(READ_MS);
    ck_assert_int_eq(mail_server_count(server), 14);
    for (int id = 10001; id <= 10014; id++) {
        const struct mail *mail = mail_server_await(server, sandbox_format("train (%d)", id));

        ck_assert_str_eq(mail->recipients, sandbox_format("<user%d@example.org>", id));
        for (int other = 10001; other <= 10014; other++)
            ck_assert(text_names_job(mail->text, other) == (other == id));
    }
}
END_TEST

START_TEST(explain_keeps_a_reason_with_a_semicolon_whole)
{
    const struct audience *all = audience_start(AUDIENCE_ALL);

    HERALD_CONFIGURE(all->sections);
    herald_start();
    HERALD_OUTPUT("mute", "--to", "slack,mail", "--for", "1h", "--why", "disks; [route x] at five");
    fake_job_append(FAKE_JOB(7, .user = "alice"));
    WAIT_UNTIL(strstr(HERALD_OUTPUT("history"), "failed"));
    ck_assert_int_eq(test_count(HERALD_OUTPUT("explain", "7"), "disks; [route x] at five\n"), 2);
    ASSERT_HAS(HERALD_OUTPUT("explain", "--json", "7"), "at five; [destination ");
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("named_deliveries");
    TCase *tests = sandbox_add_case(suite, "named_deliveries");

    tcase_add_loop_test(
        tests, a_requeue_that_cannot_be_mailed_is_posted_by_a_fallback_that_hears_of_failures, 0,
        ROWS(requeues));
    tcase_add_loop_test(tests, a_muted_fallback_is_not_posted_to, 0, 2);
    tcase_add_test(tests, a_mute_that_matches_no_failure_does_not_stop_the_fallback);
    tcase_add_loop_test(tests, alerts_after_a_refused_address_are_kept_and_tried_later, 0, 2);
    tcase_add_test(tests, warnings_do_not_use_up_the_burst_of_failures);
    tcase_add_loop_test(tests, a_slow_webhook_gets_smaller_posts_with_the_same_event_ids, 0,
                        ROWS(too_slow));
    tcase_add_test(tests, a_storm_too_large_to_name_gives_a_command_that_lists_the_rest);
    tcase_add_loop_test(tests, a_list_that_becomes_mail_for_owners_sends_each_only_their_own, 0, 2);
    tcase_add_test(tests, explain_keeps_a_reason_with_a_semicolon_whole);
    return suite;
}
