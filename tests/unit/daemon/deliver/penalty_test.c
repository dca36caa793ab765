/* The waits after ntfy's 429, on a fake clock. */
#include "unit/daemon/deliver/scheduler_rig.h"

#define TOO_FAST "{\"code\":42901}"
#define QUOTA_USED "{\"code\":42908}"

static void start_refused(const char *body)
{
    open_rig("ntfy");
    rig.status = 429;
    rig.body = body;
    fail_jobs(1, 1, NULL);
}

static int64_t wait_before_ms(int post)
{
    ck_assert_int_lt(post, rig.post_count);
    return rig.posts[post].at_ms - rig.posts[post - 1].at_ms;
}

START_TEST(the_wait_doubles_up_to_an_hour_whatever_restarts_and_new_alerts_come)
{
    start_refused(TOO_FAST);
    for (int i = 0; i < 12; i++) {
        run_for(20 * MINUTE_MS);
        fail_jobs(2 + i, 1, NULL);
        restart();
    }
    for (int post = 1; post <= 12; post++)
        ck_assert_int_eq(wait_before_ms(post), MIN(5 * SECOND_MS << (post - 1), HOUR_MS));
}
END_TEST

START_TEST(a_used_quota_is_waited_for_by_the_hour_until_midnight)
{
    start_refused(QUOTA_USED);
    run_for(MINUTE_MS);
    restart();
    run_for(17 * HOUR_MS - 2 * MINUTE_MS);
    ck_assert_int_eq(wait_before_ms(1), HOUR_MS);
    ck_assert_int_eq(wait_before_ms(4), 8 * HOUR_MS);
    ck_assert_int_eq(rig.post_count, 6);
    ck_assert_int_eq(rig.posts[5].at_ms % DAY_MS, MINUTE_MS);
}
END_TEST

START_TEST(an_accepted_post_ends_the_penalty)
{
    start_refused(TOO_FAST);
    run_for(10 * MINUTE_MS);
    rig.status = 200;
    rig.body = "{\"id\":\"a\"}";
    run_for(HOUR_MS);
    ck_assert_int_eq(accepted_events(), 1);

    int next = rig.post_count;

    rig.status = 429;
    fail_jobs(2, 1, NULL);
    run_for(MINUTE_MS);
    ck_assert_int_eq(wait_before_ms(next + 1), 5 * SECOND_MS);
}
END_TEST

START_TEST(another_server_is_tried_soon_but_another_topic_is_not)
{
    start_refused(QUOTA_USED);
    run_for(SECOND_MS);
    text_replace(&rig.settings->destinations->url,
                 xstrdup(_i ? "http://127.0.0.1:2/t" : "http://127.0.0.1:1/other"));
    restart();
    run_for(2 * MINUTE_MS);
    ck_assert_int_eq(rig.post_count, 1 + _i);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("penalty");
    TCase *tests = sandbox_add_case(suite, "penalty");

    tcase_add_test(tests, the_wait_doubles_up_to_an_hour_whatever_restarts_and_new_alerts_come);
    tcase_add_test(tests, a_used_quota_is_waited_for_by_the_hour_until_midnight);
    tcase_add_test(tests, an_accepted_post_ends_the_penalty);
    tcase_add_loop_test(tests, another_server_is_tried_soon_but_another_topic_is_not, 0, 2);
    suite_add_tcase(suite, tests);
    return suite;
}
