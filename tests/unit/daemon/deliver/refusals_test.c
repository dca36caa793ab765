/* An event is given up only if it is at fault itself, or has been tried for give_up_after. */
#include "unit/daemon/deliver/scheduler_rig.h"

static const char *const types[] = {"webhook", "slack", "teams"};
static const long refusals[] = {400, 409, 413, 421, 403, 500};

static int64_t given_up(void)
{
    return counters_get(rig.store, FATE_GIVEN_UP, "d");
}

static struct destination_state state(void)
{
    return destinations_load(rig.store, "d");
}

/* The fake service tells them by their owners. */
static void fail_poisoned(int first, int count)
{
    for (int id = first; id < first + count; id++)
        fail_jobs(id, 1, sandbox_format("poison%d", id));
}

START_TEST(only_the_event_that_a_service_rejects_is_given_up)
{
    open_rig(types[_i % 2]);
    rig.rejects = "user1013";
    rig.rejects_with = refusals[_i / 2];
    fail_jobs(1001, 20, NULL);
    run_for(2 * HOUR_MS);
    ck_assert_int_eq(accepted_events(), 19);
    ck_assert_int_eq(given_up(), 1);
    ck_assert_int_eq(deliveries_count_owed(rig.store, "d"), 0);
    ck_assert(!state().blocked);
}
END_TEST

START_TEST(a_destination_that_refuses_everything_is_blocked_and_keeps_its_queue)
{
    /* The first six rounds have each status once, and each type twice. */
    open_rig(types[(_i + _i / 6) % 3]);
    rig.status = refusals[_i % 6];
    fail_jobs(1, 500, NULL);
    for (int hour = 0; hour < 6; hour++) {
        fail_jobs(1000 + hour, 1, NULL);
        run_for(HOUR_MS);
    }
    ck_assert(state().blocked);
    ck_assert_int_le(rig.post_count, 250);

    int refused = rig.post_count;
    rig.status = 200;
    run_for(15 * MINUTE_MS);
    ck_assert_int_eq(accepted_events(), 506);
    ck_assert_int_eq(given_up(), 0);
    ck_assert_int_le(rig.post_count - refused, 10);
    ck_assert(!state().blocked);
}
END_TEST

START_TEST(five_seconds_of_400_after_an_outage_lose_nothing_and_cost_little_time)
{
    open_rig("webhook");
    rig.status = 503;
    fail_jobs(1, _i ? 2000 : 1, NULL);
    run_for(2 * SECOND_MS);
    rig.status = 400;
    run_for(5 * SECOND_MS);
    rig.status = 200;
    run_for(10 * SECOND_MS);
    ck_assert_int_eq(accepted_events(), _i ? 2000 : 1);
}
END_TEST

START_TEST(refused_events_hold_up_no_later_one)
{
    open_rig(types[_i]);
    rig.rejects = "poison";
    fail_poisoned(1, 8);
    run_for(HOUR_MS);
    ck_assert_int_eq(given_up(), 0);
    fail_jobs(100, 1, NULL);
    run_for(2 * SECOND_MS);
    ck_assert_int_eq(accepted_events(), 1);
    run_for(HOUR_MS);
    ck_assert_int_eq(given_up(), 8);
}
END_TEST

START_TEST(the_newest_of_a_refused_batch_is_tried_first)
{
    open_rig("webhook");
    rig.rejects = "poison";
    fail_poisoned(1, 99);
    fail_jobs(100, 1, NULL);
    run_for(1);
    ck_assert_int_eq(accepted_events(), 1);
}
END_TEST

START_TEST(one_unknown_answer_is_retried_like_any_other)
{
    open_rig("webhook");
    rig.status = 503;
    fail_jobs(1, 6, NULL);
    while (rig.post_count < 3)
        run_for(100);
    rig.status = 409;
    while (rig.post_count < 4)
        run_for(100);
    rig.status = 200;
    run_for(MINUTE_MS);
    ck_assert_int_eq(rig.post_count, 5);
    ck_assert_str_eq(rig.posts[4].id.text, rig.posts[0].id.text);
    ck_assert_int_ge(rig.posts[4].at_ms - rig.posts[3].at_ms, 8 * SECOND_MS);
}
END_TEST

/* Each good spell is long enough for what was set aside to be tried again. */
START_TEST(spells_of_refusing_everything_lose_nothing)
{
    unsigned seed = (unsigned)_i;
    int jobs = 0;

    open_rig(types[_i % 2]);
    for (int spell = 0; spell < 30; spell++) {
        int count = 1 + rand_r(&seed) % 40;
        int64_t accepted = accepted_events();

        rig.status = spell % 2 ? 200 : refusals[rand_r(&seed) % ROWS(refusals)];
        fail_jobs(1 + jobs, count, NULL);
        jobs += count;
        run_for(1 + rand_r(&seed) % MINUTE_MS);
        if (rig.status == 200 && accepted_events() > accepted)
            run_for(2 * SECOND_MS);
        if (rand_r(&seed) % 5 == 0)
            restart();
    }
    rig.status = 200;
    run_for(HOUR_MS);
    ck_assert_int_eq(given_up(), 0);
    ck_assert_int_eq(accepted_events(), jobs);
}
END_TEST

START_TEST(a_blocked_destination_is_probed_slowly_and_gives_up_only_what_was_tried)
{
    open_rig("webhook");
    rig.status = 404;
    fail_jobs(1, 5, NULL);
    run_for(HOUR_MS);
    ck_assert_int_eq(rig.post_count, 6);
    fail_jobs(6, 150, NULL);
    run_for(7 * DAY_MS - HOUR_MS - 1);
    ck_assert_int_eq(given_up(), 0);
    run_for(11 * MINUTE_MS);
    ck_assert_int_eq(given_up(), 5);
    run_for(2 * HOUR_MS);
    ck_assert_int_eq(given_up(), 155);
    ck_assert_int_eq(rig.posts[rig.post_count - 1].events, 50);
}
END_TEST

START_TEST(a_refusal_revives_nothing_that_was_dropped_in_flight)
{
    open_rig("webhook");
    rig.status = 400;
    fail_jobs(1, 10, NULL);

    struct cycle cycle = begin();
    struct abandonment drop = {MESSAGE_DROPPED, "by the test", cycle.now, .before_ms = INT64_MAX};

    scheduler_apply_answers(rig.scheduler, &cycle);
    scheduler_plan(rig.scheduler, &cycle);
    scheduler_end_cycle(rig.scheduler, true);
    await_answer();
    ck_assert_int_eq(messages_abandon(rig.store, "d", &drop), 10);
    commit(&cycle);
    run_for(HOUR_MS);
    ck_assert_int_eq(rig.post_count, 1);
    ck_assert_int_eq(deliveries_count_owed(rig.store, "d"), 0);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("refusals");
    TCase *tests = sandbox_add_case(suite, "refusals");

    tcase_add_loop_test(tests, only_the_event_that_a_service_rejects_is_given_up, 0,
                        2 * ROWS(refusals));
    tcase_add_loop_test(tests, a_destination_that_refuses_everything_is_blocked_and_keeps_its_queue,
                        0, test_is_thorough() ? 18 : 6);
    tcase_add_loop_test(
        tests, five_seconds_of_400_after_an_outage_lose_nothing_and_cost_little_time, 0, 2);
    tcase_add_loop_test(tests, refused_events_hold_up_no_later_one, 0, 2);
    tcase_add_test(tests, the_newest_of_a_refused_batch_is_tried_first);
    tcase_add_test(tests, one_unknown_answer_is_retried_like_any_other);
    tcase_add_loop_test(tests, spells_of_refusing_everything_lose_nothing, 0,
                        test_is_thorough() ? 8 : 3);
    tcase_add_test(tests, a_blocked_destination_is_probed_slowly_and_gives_up_only_what_was_tried);
    tcase_add_test(tests, a_refusal_revives_nothing_that_was_dropped_in_flight);
    return suite;
}
