/* Storms, outages and the pace, on a fake clock. */
#include "common/model/array.h"
#include "daemon/deliver/group.h"
#include "daemon/store/retention.h"
#include "daemon/store/sql.h"
#include "unit/daemon/deliver/scheduler_rig.h"

START_TEST(a_storm_is_three_alerts_and_a_digest_across_a_restart)
{
    open_rig("slack");
    fail_jobs(1, 500, "alice");
    run_for(10 * SECOND_MS);
    restart();
    fail_jobs(1, 1000, "alice");
    run_for(HOUR_MS);
    ck_assert_int_eq(rig.post_count, 4);
    ck_assert_int_eq(rig.posts[3].events, 997);
    ck_assert_int_eq(rig.posts[3].at_ms, START_MS + MINUTE_MS);
}
END_TEST

START_TEST(a_storm_that_outlasts_its_window_stays_grouped)
{
    open_rig("slack");
    for (int id = 0; id < 1000; id += 10) {
        fail_jobs(id + 1, 10, "alice");
        run_for(SECOND_MS);
    }
    run_for(HOUR_MS);
    ck_assert_int_eq(rig.post_count, 5);
    ck_assert_int_eq(accepted_events(), 1000);

    fail_jobs(2000, 1, "alice");
    run_for(1);
    ck_assert_int_eq(accepted_events(), 1001);
}
END_TEST

START_TEST(another_owner_goes_ahead_of_a_storm)
{
    open_rig("slack");
    fail_jobs(1, 1000, "alice");
    run_for(100);
    fail_jobs(5000, 1, "bob");
    run_for(SECOND_MS);
    ck_assert_int_eq(rig.post_count, 2);
    ASSERT_HAS(rig.last_body, "5000");
}
END_TEST

START_TEST(a_node_that_takes_down_300_owners_is_one_digest)
{
    open_rig(_i ? "teams" : "slack");
    fail_jobs(1001, 300, NULL);
    run_for(HOUR_MS);
    ck_assert_int_eq(rig.post_count, 1);
    ck_assert_int_eq(accepted_events(), 300);
}
END_TEST

/* The reader hands a backlog over in parts, wherever it happens to be. */
START_TEST(the_same_failures_in_two_parts_are_a_few_posts)
{
    open_rig(_i % 2 ? "teams" : "slack");
    int first_part = 1 + _i / 2 * 7;

    fail_jobs(1001, first_part, NULL);
    run_for(100);
    fail_jobs(1001 + first_part, 300 - first_part, NULL);
    run_for(HOUR_MS);
    ck_assert_int_eq(rig.post_count, 2);
    ck_assert_int_eq(accepted_events(), 300);
}
END_TEST

static const char *const chats[] = {"slack", "teams"};

START_TEST(a_day_of_outage_clears_in_two_posts)
{
    open_rig(chats[_i]);
    rig.status = 503;
    for (int hour = 0; hour < 24; hour++) {
        fail_jobs(1 + hour * 20, 20, NULL);
        run_for(HOUR_MS);
    }
    int failed = rig.post_count;
    rig.status = 200;
    run_for(10 * MINUTE_MS);
    ck_assert_int_eq(rig.post_count - failed, 2);
    ck_assert_str_eq(rig.posts[failed].id.text, rig.posts[0].id.text);
    ck_assert_int_eq(accepted_events(), 480);
}
END_TEST

START_TEST(teams_never_gets_over_25_posts_in_300_seconds)
{
    unsigned seed = (unsigned)_i;
    int jobs = 0;

    open_rig("teams");
    while (jobs < 300) {
        rig.status = rand_r(&seed) % 4 == 0 ? 503 : 200;
        fail_jobs(++jobs, 1, NULL);
        run_for(1 + rand_r(&seed) % (8 * SECOND_MS));
        if (rand_r(&seed) % 50 == 0)
            restart();
    }
    rig.status = 200;
    run_for(HOUR_MS);
    ck_assert_int_eq(accepted_events(), jobs);
    ck_assert_int_gt(rig.post_count, 50);
    for (int i = 25; i < rig.post_count; i++)
        ck_assert_int_gt(rig.posts[i].at_ms - rig.posts[i - 25].at_ms, 300 * SECOND_MS);
}
END_TEST

START_TEST(quick_retries_leave_teams_no_long_silence)
{
    open_rig("teams");
    rig.settings->destinations[0].retry_max_ms = SECOND_MS;
    rig.status = 503;
    fail_jobs(1, 1, NULL);
    run_for(4 * MINUTE_MS);
    rig.status = 200;
    run_for(30 * SECOND_MS);
    ck_assert_int_eq(accepted_events(), 1);
    ck_assert_int_le(rig.post_count, 25);
}
END_TEST

START_TEST(alertmanager_hears_an_alert_again_until_it_ends)
{
    open_rig("alertmanager");
    fail_jobs(1, 3, NULL);
    run_for(1);

    const char *end =
        sandbox_format("\"endsAt\":\"%s\"", utc_label(START_MS / SECOND_MS + 2 * HOUR).text);

    run_for(20 * MINUTE_MS);
    restart();
    run_for(DAY_MS);
    ck_assert_int_eq(test_count(rig.last_body, end), 3);
    ck_assert_int_eq(rig.posts[1].at_ms, START_MS + MINUTE_MS);
    ck_assert_int_le(rig.post_count, 25);
    ck_assert_int_gt(rig.posts[rig.post_count - 1].at_ms, START_MS + 100 * MINUTE_MS);
    ck_assert_int_lt(rig.posts[rig.post_count - 1].at_ms, START_MS + 2 * HOUR_MS);
    ck_assert_int_eq(counters_get(rig.store, FATE_SENT, "d"), 3);
}
END_TEST

static void prune_all(const struct cycle *cycle)
{
    while (retention_prune(rig.store, 1, cycle->now + DAY, cycle->now_ms + DAY_MS))
        continue;
}

START_TEST(the_answer_to_a_pruned_message_ends_no_other)
{
    open_rig("webhook");
    fail_jobs(1, 1, NULL);

    struct cycle cycle = begin();
    struct abandonment drop = {MESSAGE_DROPPED, "by the test", cycle.now, .before_ms = INT64_MAX};

    scheduler_apply_answers(rig.scheduler, &cycle);
    scheduler_plan(rig.scheduler, &cycle);
    scheduler_end_cycle(rig.scheduler, true);
    await_answer();
    messages_abandon(rig.store, "d", &drop);
    sql_run(rig.store, "UPDATE events SET observed_at = 1", NULL);
    prune_all(&cycle);
    ck_assert_int_eq(sql_one_number(rig.store, "SELECT count(*) FROM messages", NULL), 0);

    int64_t other = messages_create(rig.store, "other").id;

    scheduler_apply_answers(rig.scheduler, &cycle);
    ck_assert_int_eq(messages_state(rig.store, other), MESSAGE_TRYING);
    commit(&cycle);
}
END_TEST

START_TEST(retention_deletes_an_empty_group_that_has_lost_its_key)
{
    open_rig("slack");

    struct cycle cycle = begin();
    struct delivery_group group = group_latest(&cycle, GROUP_KIND_OWNER, "d", "", "alice");

    groups_save(rig.store, &group);
    group_renew(&group);
    groups_save(rig.store, &group);
    sql_run(rig.store, "INSERT INTO arrays (cluster, array_id, changed_at) VALUES ('c', '7', ?)",
            ARGS(NUMBER(cycle.now + DAY)));
    prune_all(&cycle);
    ck_assert_int_eq(sql_one_number(rig.store, "SELECT count(*) FROM arrays", NULL), 1);
    ck_assert_int_eq(sql_one_number(rig.store, "SELECT count(*) FROM delivery_groups", NULL), 0);
    commit(&cycle);
}
END_TEST

static struct snapshot failed_task(const char *job_id, const char *owner)
{
    struct snapshot task;

    fields_reset(&snapshot_fields, &task);
    task.job_id = task.array_task_id = job_id;
    task.array_job_id = "7";
    task.state = "FAILED";
    task.user = owner;
    task.quiet = 0;
    return task;
}

static void fail_task(const char *job_id, const char *owner)
{
    struct cycle cycle = begin();
    struct snapshot task = failed_task(job_id, owner);
    struct job job = job_blank();
    struct event event = event_of_job(EVENT_FAILED, "default", &task, &job);

    enqueue_event(&cycle, &event);
    commit(&cycle);
    run_for(10 * SECOND_MS);
}

START_TEST(an_array_that_reuses_an_id_has_a_first_failure_of_its_own)
{
    open_rig("slack");
    fail_task("8", "alice");
    fail_task("9", "bob");
    ck_assert_int_eq(rig.post_count, 2);
    ASSERT_HAS(rig.last_body, "bob");
}
END_TEST

START_TEST(a_summary_does_not_overtake_a_first_task_that_completed_with_errors)
{
    open_rig("slack");
    rig.settings->routes->filter.events |= EVENT_BIT(EVENT_COMPLETED_WITH_ERRORS);

    struct cycle cycle = begin();
    struct snapshot task = failed_task("8", "alice");
    struct job job = job_blank();
    struct array_tally tally = {0};
    struct event first = event_of_job(EVENT_COMPLETED_WITH_ERRORS, "default", &task, &job);
    struct event *summary = event_of_array(EVENT_ARRAY_FINISHED, "default", &task, &tally, 1);

    enqueue_event(&cycle, &first);
    enqueue_event(&cycle, summary);
    event_destroy(summary);
    commit(&cycle);
    run_for(MINUTE_MS);
    ck_assert_int_eq(rig.post_count, 2);
    ASSERT_HAS(rig.last_body, "FINISHED");
}
END_TEST

START_TEST(the_summary_of_an_array_that_reuses_an_id_is_for_its_own_owner)
{
    open_rig("slack");
    fail_task("8", "alice");
    fail_task("9", "alice");

    struct cycle cycle = begin();
    struct snapshot task = failed_task("10", "bob");
    struct array_tally tally = {0};
    struct event *summary = event_of_array(EVENT_ARRAY_FINISHED, "default", &task, &tally, 1);

    enqueue_event(&cycle, summary);
    event_destroy(summary);

    char *owner =
        sql_one_text(rig.store, "SELECT owner FROM delivery_groups WHERE summary NOTNULL", NULL);

    ck_assert_pstr_eq(sandbox_keep(owner), "bob");
    commit(&cycle);
}
END_TEST

START_TEST(back_off_doubles_within_its_bounds)
{
    const struct destination_settings destination = {
        .retry_min_ms = 1000, .retry_max_ms = 300000, .give_up_after_ms = DAY_MS};

    ck_assert_int_eq(pacing_backoff(&destination, 1, 0), 1000);
    ck_assert_int_eq(pacing_backoff(&destination, 4, 0), 8000);
    ck_assert_int_eq(pacing_backoff(&destination, 4, 1), 12000);
    ck_assert_int_eq(pacing_backoff(&destination, 1000, 0), 300000);
    ck_assert_int_eq(pacing_backoff(&destination, 1000, 1), 240000);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("scheduler");
    TCase *tests = sandbox_add_case(suite, "scheduler");

    tcase_add_test(tests, a_storm_is_three_alerts_and_a_digest_across_a_restart);
    tcase_add_test(tests, a_storm_that_outlasts_its_window_stays_grouped);
    tcase_add_test(tests, another_owner_goes_ahead_of_a_storm);
    tcase_add_loop_test(tests, a_node_that_takes_down_300_owners_is_one_digest, 0, 2);
    tcase_add_loop_test(tests, the_same_failures_in_two_parts_are_a_few_posts, 0, 8);
    tcase_add_loop_test(tests, a_day_of_outage_clears_in_two_posts, 0, ROWS(chats));
    tcase_add_loop_test(tests, teams_never_gets_over_25_posts_in_300_seconds, 1, 4);
    tcase_add_test(tests, quick_retries_leave_teams_no_long_silence);
    tcase_add_test(tests, alertmanager_hears_an_alert_again_until_it_ends);
    tcase_add_test(tests, the_answer_to_a_pruned_message_ends_no_other);
    tcase_add_test(tests, retention_deletes_an_empty_group_that_has_lost_its_key);
    tcase_add_test(tests, an_array_that_reuses_an_id_has_a_first_failure_of_its_own);
    tcase_add_test(tests, the_summary_of_an_array_that_reuses_an_id_is_for_its_own_owner);
    tcase_add_test(tests, a_summary_does_not_overtake_a_first_task_that_completed_with_errors);
    tcase_add_test(tests, back_off_doubles_within_its_bounds);
    return suite;
}
