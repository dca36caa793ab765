/* kill -9: nothing is lost, and only a post in flight may be repeated. */
#include <stdlib.h>
#include <unistd.h>

#include "support/herald.h"

START_TEST(the_outbox_needs_no_capture_to_recover)
{
    struct receiver *hook = RECEIVER(RECEIVER_WEBHOOK, .signed_only = true);

    RECEIVER_SCRIPT(hook, .action = ANSWER_HANG, .times = 1);
    HERALD_CONFIGURE(receiver_section(hook, "hook"));
    fake_job_append(FAKE_JOB(1));

    struct process *daemon = herald_start();
    const struct request *in_flight = receiver_request(hook, 0);

    process_kill(daemon);
    sandbox_remove("captures/1.txt");
    fake_job_append(FAKE_JOB(2));
    herald_start();

    const struct request *repeat = receiver_await_job(hook, 1);

    ck_assert_str_eq(repeat->webhook_id, in_flight->webhook_id);
    ck_assert_str_eq(repeat->body, in_flight->body);
    ck_assert_str_ne(receiver_await_job(hook, 2)->webhook_id, in_flight->webhook_id);
}
END_TEST

START_TEST(what_was_answered_is_not_repeated)
{
    struct receiver *hook = RECEIVER(RECEIVER_WEBHOOK);

    HERALD_CONFIGURE(receiver_section(hook, "hook"));
    fake_job_append(FAKE_JOB(1));

    struct process *daemon = herald_start();

    herald_catch_up(hook);
    process_kill(daemon);
    herald_start();
    herald_catch_up(hook);
    ck_assert_int_eq(receiver_times_told(hook, 1), 1);
}
END_TEST

static void assert_repeats_are_whole_posts(struct receiver *hook, int job_id)
{
    const struct request *first = receiver_await_job(hook, job_id);
    const char *named = sandbox_format("(%d)", job_id);

    for (int i = 0; i < receiver_accepted_count(hook); i++) {
        const struct request *post = receiver_accepted(hook, i);

        if (strstr(post->text, named))
            ck_assert_str_eq(post->webhook_id, first->webhook_id);
    }
}

/* The pauses wait for nothing: they spread the kills over start-up, reading and posting. */
START_TEST(kills_at_random_moments_lose_nothing)
{
    enum {
        KILLS = 25,
        JOBS_PER_KILL = 8,
        LONGEST_PAUSE_US = 150 * 1000
    };
    struct receiver *hook = RECEIVER(RECEIVER_WEBHOOK, .signed_only = true);
    unsigned seed = 1;
    int jobs = 0;

    fake_clock_do_without();
    RECEIVER_SCRIPT(hook, .delay_ms = 20);
    HERALD_CONFIGURE(receiver_section(hook, "hook"));
    for (int i = 0; i < KILLS; i++) {
        struct process *daemon =
            i % 3 ? herald_start() : process_start(NULL, ARGS("run", "-c", "jobherald.ini"));

        while (jobs < (i + 1) * JOBS_PER_KILL)
            fake_job_append(FAKE_JOB(++jobs));
        usleep((useconds_t)(rand_r(&seed) % LONGEST_PAUSE_US));
        process_kill(daemon);
    }
    herald_start();
    herald_catch_up(hook);
    for (int id = 1; id <= jobs; id++)
        assert_repeats_are_whole_posts(hook, id);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("crash");
    TCase *tests = sandbox_add_case(suite, "crash");

    tcase_add_test(tests, the_outbox_needs_no_capture_to_recover);
    tcase_add_test(tests, what_was_answered_is_not_repeated);
    tcase_add_test(tests, kills_at_random_moments_lose_nothing);
    return suite;
}
