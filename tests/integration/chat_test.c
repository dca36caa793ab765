/* Each service's pace and size limits. The receivers judge every message on the way. */
#include <stdlib.h>

#include "support/herald.h"

static const enum receiver_kind chats[] = {RECEIVER_SLACK, RECEIVER_TEAMS};

/* The number of jobs that the accepted messages stand for. A digest's first number is its count. */
static long jobs_told(struct receiver *chat)
{
    long jobs = 0;

    for (int i = 0; i < receiver_accepted_count(chat); i++) {
        const char *text = receiver_accepted(chat, i)->text;
        const char *number = text + strcspn(text, "0123456789");

        jobs += number > text && number[-1] == '(' ? 1 : strtol(number, NULL, 10);
    }
    return jobs;
}

START_TEST(posts_are_a_second_apart)
{
    struct receiver *chat = RECEIVER(chats[_i]);

    HERALD_CONFIGURE(receiver_section(chat, "ops"));
    for (int id = 1001; id <= 1004; id++)
        fake_job_append(FAKE_JOB(id));
    herald_start();

    /* Three gaps, less an allowance for a first request that was slow to arrive. */
    ck_assert_int_ge(receiver_accepted(chat, 3)->at_ms - receiver_accepted(chat, 0)->at_ms, 2000);
}
END_TEST

START_TEST(a_crowd_becomes_a_few_digests_with_true_counts)
{
    struct receiver *chat = RECEIVER(chats[_i]);
    const char *name = sandbox_repeat("long&", 200);

    HERALD_CONFIGURE(receiver_section(chat, "ops"));
    for (int id = 1001; id <= 1300; id++)
        fake_job_append(FAKE_JOB(id, .name = name, .nodes = sandbox_format("node%d", id)));
    herald_start();
    WAIT_UNTIL(jobs_told(chat) >= 300);
    ck_assert_int_eq(jobs_told(chat), 300);
    ck_assert_int_le(receiver_accepted_count(chat), 10);
}
END_TEST

START_TEST(an_owners_burst_is_followed_by_one_digest)
{
    struct receiver *slack = RECEIVER(RECEIVER_SLACK);

    HERALD_CONFIGURE(receiver_section(slack, "ops"),
                     "[route all]\nto = ops\nburst = 2\ngroup_window = 3s\n");
    for (int id = 1001; id <= 1006; id++)
        sandbox_append("captures/all.txt", fake_job_snapshot(FAKE_JOB(id, .user = "alice")));
    herald_start();
    WAIT_UNTIL(jobs_told(slack) >= 6);
    ck_assert_int_eq(jobs_told(slack), 6);
    ck_assert_int_eq(receiver_accepted_count(slack), 3);
}
END_TEST

START_TEST(long_and_hostile_job_text_stays_text_within_the_limits)
{
    struct receiver *chat = RECEIVER(chats[_i]);
    const char *name = sandbox_format(
        "<!channel> *bold* {{DATE(2025-01-01T00:00:00Z)}} \xff\033 %s", sandbox_repeat("é<&", 230));

    receiver_mark_user_text(chat, "*bold*");
    HERALD_CONFIGURE(receiver_section(chat, "ops"));
    fake_job_append(FAKE_JOB(4242, .name = name, .log = sandbox_repeat("/<@U1>&\"", 500)));
    herald_start();
    ASSERT_HAS(receiver_await_job(chat, 4242)->text, "*bold*");
    ck_assert_int_eq(receiver_request_count(chat), 1);
}
END_TEST

START_TEST(a_webhook_gets_every_event_in_batches_of_at_most_100)
{
    struct receiver *hook = RECEIVER(RECEIVER_WEBHOOK);

    HERALD_CONFIGURE(receiver_section(hook, "hook"));
    for (int id = 1; id <= 250; id++)
        sandbox_append("captures/all.txt", fake_job_snapshot(FAKE_JOB(id, .user = "alice")));
    herald_start();
    receiver_await_job(hook, 250);
    herald_catch_up(hook);
    for (int id = 1; id <= 250; id++)
        ck_assert_int_eq(receiver_times_told(hook, id), 1);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("chat");
    TCase *tests = sandbox_add_case(suite, "chat");

    tcase_add_loop_test(tests, posts_are_a_second_apart, 0, ROWS(chats));
    tcase_add_loop_test(tests, a_crowd_becomes_a_few_digests_with_true_counts, 0, ROWS(chats));
    tcase_add_test(tests, an_owners_burst_is_followed_by_one_digest);
    tcase_add_loop_test(tests, long_and_hostile_job_text_stays_text_within_the_limits, 0,
                        ROWS(chats));
    tcase_add_test(tests, a_webhook_gets_every_event_in_batches_of_at_most_100);
    return suite;
}
