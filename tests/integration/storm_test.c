/* Many failures at once become few posts, with true counts. */
#include <stdlib.h>

#include "support/herald.h"

/* The number of events in a post: the first number of a digest's title, else one. */
static long events_in(const struct request *post)
{
    const char *after_heading = strchr(post->text, ':');
    char *after_number;

    ck_assert_ptr_nonnull(after_heading);
    long count = strtol(after_heading + 1, &after_number, 10);
    return strncmp(after_number, " jobs", 5) == 0 ? count : 1;
}

static long events_told(struct receiver *chat)
{
    long total = 0;

    for (int i = 0; i < receiver_accepted_count(chat); i++)
        total += events_in(receiver_accepted(chat, i));
    return total;
}

static void fail_jobs(int first, int count, const char *owner)
{
    for (int id = first; id < first + count; id++)
        fake_job_append(
            FAKE_JOB(id, .user = owner, .exit_code = id % 10 ? 1 : 127, .no_job_id_line = true));
}

START_TEST(a_thousand_failures_are_few_posts_and_delay_no_other_owner)
{
    struct receiver *slack = RECEIVER(RECEIVER_SLACK);

    HERALD_CONFIGURE(receiver_section(slack, "slack"),
                     "[route all]\nto = slack\ngroup_window = 12s\n");
    herald_start();
    fail_jobs(10001, 500, "alice");
    fake_job_append(FAKE_JOB(7, .user = "bob"));
    fail_jobs(10501, 500, "alice");
    WAIT_UNTIL(events_told(slack) == 1001);

    int posts = receiver_accepted_count(slack);
    ck_assert_int_le(posts, 5 + 1);
    ASSERT_HAS(receiver_await_text(slack, "bob")->text, "train (7) exited with code 1");
    ck_assert_ptr_ne(receiver_await_text(slack, "bob"), receiver_accepted(slack, posts - 1));

    const char *digest = receiver_accepted(slack, posts - 1)->text;
    ASSERT_HAS(digest, "jobs of alice");
    ASSERT_HAS(digest, " x exit 127");
    ASSERT_HAS(digest, "897 x exit 1: ");
    ASSERT_HAS(digest, "Nodes: node001");
    ASSERT_HAS(digest, "/home/alice/slurm-");
}
END_TEST

START_TEST(a_window_survives_kill_9)
{
    struct receiver *slack = RECEIVER(RECEIVER_SLACK);

    HERALD_CONFIGURE(receiver_section(slack, "slack"),
                     "[route all]\nto = slack\nburst = 1\ngroup_window = 8s\n");
    fail_jobs(1, 3, "alice");
    struct process *daemon = herald_start();
    process_await_stderr(daemon, "sent job");
    process_kill(daemon);
    fail_jobs(4, 3, "alice");
    herald_start();
    ASSERT_HAS(receiver_accepted(slack, 1)->text, "5 jobs of alice");
}
END_TEST

/* How many posts that takes depends on where the reader's batches end, so
 * unit/deliver/scheduler_test.c counts them. */
START_TEST(digests_count_each_of_300_owners_once)
{
    struct receiver *chat = RECEIVER(_i ? RECEIVER_TEAMS : RECEIVER_SLACK);

    HERALD_CONFIGURE(receiver_section(chat, "chat"));
    for (int id = 1001; id <= 1300; id++)
        fake_job_append(FAKE_JOB(id, .state = "NODE_FAIL"));
    herald_start();
    WAIT_UNTIL(events_told(chat) >= 300);
    ck_assert_int_eq(events_told(chat), 300);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("storm");
    TCase *tests = sandbox_add_case(suite, "storm");

    tcase_add_test(tests, a_thousand_failures_are_few_posts_and_delay_no_other_owner);
    tcase_add_test(tests, a_window_survives_kill_9);
    tcase_add_loop_test(tests, digests_count_each_of_300_owners_once, 0, 2);
    return suite;
}
