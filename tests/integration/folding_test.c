/* An event that is folded into another's message loses nothing: not its mention, its hour or its
 * name.
 */
#include <time.h>

#include "support/herald.h"
#include "support/mail_server.h"

#define ALICE .user = "alice"
#define BLOCKED_BY_42 .dependency = "afterok:42(failed)", .reason = "DependencyNeverSatisfied"

enum {
    READ_MS = 6000 /* enough to read a capture, wait for its cause, and post it */
};

static struct receiver *start(const char *sections)
{
    struct receiver *chat = RECEIVER(RECEIVER_SLACK);

    HERALD_CONFIGURE(receiver_section(chat, "chat"), sections);
    herald_start();
    return chat;
}

/* A route for those events, whose quiet hours began an hour ago. */
static const char *quiet_route(const char *events, int seconds_left)
{
    char from[8];
    char until[8];

    fake_clock_start();
    strftime(from, sizeof(from), "%H:%M", localtime(&(time_t){time(NULL) - 3600}));
    strftime(until, sizeof(until), "%H:%M", localtime(&(time_t){time(NULL) + seconds_left}));
    return sandbox_format("[route %s]\nto = chat\nevents = %s\nquiet_hours = %s-%s\n", events,
                          events, from, until);
}

START_TEST(a_stuck_job_mentions_its_owner_though_a_cancellation_has_named_it)
{
    struct receiver *chat = start("[route all]\nto = chat\nevents = failures, stuck\n"
                                  "mention = owner\n[user alice]\nslack_id = U012AB3CD\n");

    receiver_allow_mention(chat, "<@U012AB3CD>");
    fake_job_append(
        FAKE_JOB(43, ALICE, .state = "PENDING", .dependency = "afterok:42(unfulfilled)"));
    fake_clock_advance(READ_MS);
    fake_job_append(FAKE_JOB(42, ALICE, .state = "CANCELLED"));
    ASSERT_LACKS(receiver_await_text(chat, "scancel 43")->body, "<@U012AB3CD>");
    fake_job_append(FAKE_JOB(43, ALICE, .state = "PENDING", BLOCKED_BY_42));
    ASSERT_HAS(receiver_await_text(chat, "STUCK: train (43)")->body, "<@U012AB3CD>");
}
END_TEST

START_TEST(a_completion_does_not_wait_for_the_quiet_hours_of_its_warning)
{
    struct receiver *chat =
        start(sandbox_format("%s[route urgent]\nto = chat\nevents = completed\n",
                             quiet_route("completed_with_errors", 7200)));

    fake_job_append(FAKE_JOB(42, ALICE, .state = "COMPLETED", .derived_exit_code = "1:0"));
    ASSERT_HAS(receiver_accepted(chat, 0)->text, "COMPLETED: train (42)");
}
END_TEST

START_TEST(a_cancellation_does_not_wait_for_the_quiet_hours_of_its_stuck)
{
    struct receiver *chat = start(sandbox_format(
        "%s[route urgent]\nto = chat\nevents = cancelled\n", quiet_route("stuck", 7200)));

    fake_job_append(FAKE_JOB(43, ALICE, .state = "PENDING", BLOCKED_BY_42));
    fake_clock_advance(READ_MS);
    fake_job_append(FAKE_JOB(43, ALICE, .state = "CANCELLED", .has_not_run = true, BLOCKED_BY_42));
    ASSERT_HAS(receiver_accepted(chat, 0)->text, "CANCELLED: train (43)");
}
END_TEST

START_TEST(a_dependant_does_not_wait_for_the_longer_quiet_hours_of_its_parent)
{
    struct receiver *chat =
        start(sandbox_format("%s%s", quiet_route("failed", 7200), quiet_route("stuck", 90)));

    fake_job_append(FAKE_JOB(42, ALICE));
    fake_job_append(FAKE_JOB(43, ALICE, .state = "PENDING", BLOCKED_BY_42));
    fake_clock_advance(90 * 1000);
    ASSERT_HAS(receiver_accepted(chat, 0)->text, "STUCK: train (43)");
}
END_TEST

START_TEST(a_fallback_names_the_completed_tasks_that_its_own_summary_left_out)
{
    struct mail_server *mail = MAIL_SERVER(0);

    MAIL_SCRIPT(mail, .to = "RCPT*alice*", .line = "550 5.1.1 No such user");

    struct receiver *chat = start(
        sandbox_format("%semail = {user}@example.org\nfallback = chat\n[route ops]\nto = chat\n"
                       "[route owners]\nto = mail\nevents = completed\n",
                       mail_server_section(mail, "mail")));

    fake_job_append(
        FAKE_JOB(501, ALICE, .array_job_id = 500, .array_task_id = "0", .state = "COMPLETED"));
    fake_job_append(FAKE_JOB(500, ALICE, .array_job_id = 500, .array_task_id = "1"));
    ASSERT_LACKS(receiver_await_text(chat, "1 of 2 tasks completed")->text, "Completed tasks");
    ASSERT_HAS(receiver_await_text(chat, "COMPLETED: train (500_0)")->text, "could not be reached");
}
END_TEST

START_TEST(a_dependant_stays_told_though_a_later_summary_is_given_up)
{
    struct mail_server *mail = MAIL_SERVER(0);

    start(sandbox_format("%semail = {user}@example.org\n[route owners]\nto = mail\n",
                         mail_server_section(mail, "mail")));
    fake_job_append(
        FAKE_JOB(43, ALICE, .state = "PENDING", .dependency = "afterok:500_*(unfulfilled)"));
    fake_job_append(
        FAKE_JOB(500, ALICE, .array_job_id = 500, .array_task_id = "1", .state = "RUNNING"));
    fake_clock_advance(READ_MS);
    fake_job_append(FAKE_JOB(501, ALICE, .array_job_id = 500, .array_task_id = "0"));
    mail_server_await(mail, "scancel 43");
    MAIL_SCRIPT(mail, .to = "RCPT*alice*", .line = "550 5.1.1 No such user");
    fake_job_append(FAKE_JOB(500, ALICE, .array_job_id = 500, .array_task_id = "1"));
    WAIT_UNTIL(mail_server_commands(mail, "RCPT*") == 2);
    fake_job_append(FAKE_JOB(43, ALICE, .state = "CANCELLED", .has_not_run = true,
                             .dependency = "afterok:500_*(failed)",
                             .reason = "DependencyNeverSatisfied"));
    fake_clock_advance(READ_MS);
    ASSERT_HAS(HERALD("explain", "-c", "jobherald.ini", "43").out,
               "folded into the message about \"train (500_0)");
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("folding");
    TCase *tests = sandbox_add_case(suite, "folding");

    tcase_add_test(tests, a_stuck_job_mentions_its_owner_though_a_cancellation_has_named_it);
    tcase_add_test(tests, a_completion_does_not_wait_for_the_quiet_hours_of_its_warning);
    tcase_add_test(tests, a_cancellation_does_not_wait_for_the_quiet_hours_of_its_stuck);
    tcase_add_test(tests, a_dependant_does_not_wait_for_the_longer_quiet_hours_of_its_parent);
    tcase_add_test(tests, a_fallback_names_the_completed_tasks_that_its_own_summary_left_out);
    tcase_add_test(tests, a_dependant_stays_told_though_a_later_summary_is_given_up);
    return suite;
}
