/* Reloading, and the daemon's care of itself: health events, systemd, metrics, retention. */
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>

#include "support/herald.h"

#define QUERY(...) HERALD(__VA_ARGS__, "-c", "jobherald.ini")

static void reload(struct process *daemon)
{
    int before = test_count(process_notifications(daemon), "READY=1");

    process_signal(daemon, SIGHUP);
    WAIT_UNTIL(test_count(process_notifications(daemon), "READY=1") > before);
}

static int count_told(struct receiver *hook, const char *text)
{
    int count = 0;

    for (int i = 0; i < receiver_accepted_count(hook); i++)
        count += test_count(receiver_accepted(hook, i)->body, text);
    return count;
}

START_TEST(a_revoked_webhook_is_reported_and_its_queue_arrives_once_mended)
{
    struct receiver *revoked = RECEIVER(RECEIVER_SLACK);
    struct receiver *mended = RECEIVER(RECEIVER_SLACK);
    struct receiver *other = RECEIVER(RECEIVER_WEBHOOK);

    RECEIVER_SCRIPT(revoked, .status = 404, .body = "no_service");
    HERALD_CONFIGURE(receiver_section(revoked, "ops"), receiver_section(other, "other"));
    struct process *daemon = herald_start();
    for (int id = 101; id <= 103; id++) {
        fake_job_append(FAKE_JOB(id));
        receiver_await_job(other, id);
    }
    WAIT_UNTIL(count_told(other, "\"destination_blocked\"") == 1);
    ASSERT_STATUS(QUERY("status"), 1);
    ASSERT_HAS(QUERY("status").out, "Remedy: ");
    ASSERT_HAS(QUERY("explain", "103").out, "blocked: HTTP 404 no_service");
    ck_assert_int_eq(receiver_request_count(revoked), 1);

    reload(daemon);
    process_await_stderr(daemon, "still blocked");
    HERALD_CONFIGURE(receiver_section(mended, "ops"), receiver_section(other, "other"));
    reload(daemon);
    for (int id = 101; id <= 103; id++)
        receiver_await_job(mended, id);
    WAIT_UNTIL(count_told(other, "\"recovered\"") == 1);
    WAIT_UNTIL(QUERY("status").status == 0);
    ck_assert_int_eq(count_told(other, "\"destination_blocked\""), 1);
    ck_assert_int_eq(receiver_accepted_count(mended), 3);
}
END_TEST

START_TEST(a_destination_that_rejects_everything_is_not_healthy)
{
    struct receiver *rejecting = RECEIVER(RECEIVER_WEBHOOK);
    struct receiver *other = RECEIVER(RECEIVER_WEBHOOK);

    RECEIVER_SCRIPT(rejecting, .status = 400);
    HERALD_CONFIGURE(receiver_section(rejecting, "ops"), receiver_section(other, "other"));
    for (int id = 1; id <= 6; id++)
        fake_job_append(FAKE_JOB(id));
    struct process *daemon = herald_start();

    WAIT_UNTIL(count_told(other, "\"destination_blocked\"") == 1);
    ASSERT_STATUS(QUERY("status"), 1);
    ASSERT_HAS(QUERY("status").out, "blocked: HTTP 400");
    ck_assert_int_eq(count_told(other, "\"recovered\""), 0);

    receiver_clear_script(rejecting);
    WAIT_UNTIL(count_told(other, "\"recovered\"") == 1);
    WAIT_UNTIL(QUERY("status").status == 0);
    WAIT_UNTIL(json_array_size(receiver_events(rejecting)) >= 6);
    ASSERT_LACKS(process_stderr(daemon), "gave up");
}
END_TEST

START_TEST(one_closed_file_does_not_hide_the_loss_of_the_directory)
{
    const struct process_options unprivileged = {.obey_permissions = true};
    struct receiver *hook = RECEIVER(RECEIVER_WEBHOOK);

    HERALD_CONFIGURE(receiver_section(hook, "hook"));
    fake_job_append(FAKE_JOB(1));
    ck_assert_int_eq(chmod("captures/1.txt", 0), 0);
    herald_start_with(&unprivileged, ARGS("run", "-c", "jobherald.ini"));
    WAIT_UNTIL(count_told(hook, "Its other files are still read") == 1);
    ck_assert_int_eq(rename("captures", "moved"), 0);
    WAIT_UNTIL(count_told(hook, "\"watch_unreadable\"") == 2);
}
END_TEST

START_TEST(a_reload_changes_watches_and_destinations_and_repeats_nothing)
{
    struct receiver *hook = RECEIVER(RECEIVER_WEBHOOK);
    struct receiver *gone = RECEIVER(RECEIVER_WEBHOOK, .down = true);

    HERALD_CONFIGURE(receiver_section(hook, "hook"), receiver_section(gone, "gone"));
    fake_job_append(FAKE_JOB(1));
    sandbox_write("more/2.txt", fake_job_snapshot(FAKE_JOB(2)));
    struct process *daemon = herald_start();
    receiver_await_job(hook, 1);

    HERALD_CONFIGURE("pattern = *.txt\n[watch more]\ndirectory = more\n",
                     receiver_section(hook, "hook"));
    reload(daemon);
    receiver_await_job(hook, 2);
    process_await_stderr(daemon, "destination gone is not in the settings");
    ASSERT_HAS(QUERY("explain", "1").out, "removed from the settings");
    ASSERT_HAS(QUERY("status").out, "Destination gone (webhook): removed");

    HERALD_CONFIGURE(receiver_section(hook, "hook"));
    reload(daemon);
    sandbox_write("more/3.txt", fake_job_snapshot(FAKE_JOB(3)));
    ck_assert_str_eq(herald_all_told(hook), "1:failed 2:failed");
    ASSERT_LACKS(QUERY("status").out, "Watch more");
}
END_TEST

START_TEST(a_bad_reload_keeps_the_old_settings_and_shows)
{
    struct receiver *hook = RECEIVER(RECEIVER_WEBHOOK);

    HERALD_CONFIGURE(receiver_section(hook, "hook"));
    struct process *daemon = herald_start();
    HERALD_CONFIGURE("paterns = *\n");
    reload(daemon);
    fake_job_append(FAKE_JOB(1));
    receiver_await_job(hook, 1);
    ASSERT_STATUS(QUERY("status"), 1);
    ASSERT_HAS(QUERY("status").out, "the last reload failed: jobherald.ini:");
    process_await_notification(daemon, "STATUS=Not healthy: the last reload failed");

    HERALD_CONFIGURE(receiver_section(hook, "hook"));
    reload(daemon);
    ASSERT_STATUS(QUERY("status"), 0);
}
END_TEST

START_TEST(a_blind_watch_is_told_once_across_a_restart_and_recovers)
{
    struct receiver *hook = RECEIVER(RECEIVER_WEBHOOK);
    const char *kind = _i ? "\"watch_stale\"" : "\"watch_unreadable\"";

    HERALD_CONFIGURE(_i ? "stale_after = 3s\n" : "", receiver_section(hook, "hook"));
    if (!_i)
        sandbox_remove("captures");
    struct process *daemon = herald_start();
    WAIT_UNTIL(count_told(hook, kind) == 1);
    process_stop(daemon);
    herald_start();
    WAIT_UNTIL(strstr(QUERY("status").out, "NOT HEALTHY: watch main"));

    fake_job_append(FAKE_JOB(1));
    WAIT_UNTIL(count_told(hook, "\"recovered\"") == 1);
    ck_assert_int_eq(count_told(hook, kind), 1);
}
END_TEST

START_TEST(systemd_gets_pings_and_prometheus_gets_metrics)
{
    struct receiver *hook = RECEIVER(RECEIVER_WEBHOOK);
    const struct process_options watched = {.env = ARGS("WATCHDOG_USEC=300000")};

    HERALD_CONFIGURE(receiver_section(hook, "hook"));
    sandbox_write("conf.d/metrics.ini", "[daemon]\nmetrics_file = ../jobherald.prom\n");
    herald_copy_site("captures");
    struct process *daemon = herald_start_with(&watched, ARGS("run", "-c", "jobherald.ini"));
    WAIT_UNTIL(test_count(process_notifications(daemon), "WATCHDOG=1") >= 3);
    process_await_notification(daemon, "STATUS=Healthy; files watched: 5; alerts queued: 0");
    WAIT_UNTIL(sandbox_file_has(
        "jobherald.prom", "jobherald_deliveries_total{destination=\"hook\",outcome=\"sent\"} 3\n"));

    const char *metrics = sandbox_read("jobherald.prom");
    ASSERT_HAS(metrics, "jobherald_events_total{event=\"failed\"} 2\n");
    ASSERT_HAS(metrics, "jobherald_queue_length{destination=\"hook\"} 0\n");
    ASSERT_LACKS(metrics, "usrone001");
}
END_TEST

START_TEST(retention_spares_ids_and_what_is_queued)
{
    struct receiver *hook = RECEIVER(RECEIVER_WEBHOOK);

    HERALD_CONFIGURE(receiver_section(hook, "hook"));
    sandbox_write("conf.d/retention.ini", "[daemon]\nretention = 1s\n");
    fake_job_append(FAKE_JOB(1));
    herald_start();
    receiver_await_job(hook, 1);
    RECEIVER_SCRIPT(hook, .status = 503);
    fake_job_append(FAKE_JOB(2));
    fake_job_append(FAKE_JOB(3, .state = "COMPLETED"));
    WAIT_UNTIL(QUERY("explain", "3").status == 0);
    WAIT_UNTIL(QUERY("explain", "3").status == 1);
    ASSERT_STATUS(QUERY("explain", "1"), 1);
    ASSERT_HAS(QUERY("explain", "2").out, "queued");

    receiver_clear_script(hook);
    fake_job_append(FAKE_JOB(1));
    ck_assert_str_eq(herald_all_told(hook), "1:failed 2:failed");
}
END_TEST

START_TEST(a_report_is_sent_once_a_period_across_restarts)
{
    static const char *const states[] = {"COMPLETED", "COMPLETED", "FAILED", "FAILED", "CANCELLED"};
    const long period = (_i ? 7 : 1) * 86400L;
    struct receiver *slack = RECEIVER(RECEIVER_SLACK);
    struct receiver *hook = RECEIVER(RECEIVER_WEBHOOK);

    HERALD_CONFIGURE(receiver_section(slack, "slack"),
                     _i ? "report = weekly\n" : "report = daily\n", receiver_section(hook, "hook"),
                     "[route all]\nto = hook\n");
    fake_clock_start();
    for (int id = 1; id <= 5; id++)
        fake_job_append(FAKE_JOB(id, .state = states[id - 1], .submitted = time(NULL) - 660));
    struct process *daemon = herald_start();
    process_await_notification(daemon, "files watched: 5");
    process_stop(daemon);

    for (int start = 0; start < 3; start++) {
        fake_clock_shift_date(start < 2 ? period : 2 * period);
        daemon = herald_start();
        process_await_notification(daemon, "files watched: 5");
        receiver_accepted(slack, start / 2);
        process_stop(daemon);
    }
    ASSERT_HAS(receiver_accepted(slack, 0)->text,
               "5 jobs ended: 2 completed, 2 failed, 1 cancelled");
    ASSERT_HAS(receiver_accepted(slack, 0)->text, "Top causes: 2 x exit 1");
    ASSERT_HAS(receiver_accepted(slack, 1)->text, "no jobs ended");
    ck_assert_int_eq(receiver_accepted_count(slack), 2);
}
END_TEST

START_TEST(minimal_hides_the_name_of_a_watch_only_if_that_is_a_path)
{
    struct receiver *hook = RECEIVER(RECEIVER_WEBHOOK);

    HERALD_CONFIGURE("[watch /srv/x]\ndirectory = lost\n[watch other]\ndirectory = lost-too\n",
                     receiver_section(hook, "hook"), "detail = minimal\n");
    herald_start();
    WAIT_UNTIL(json_array_size(receiver_events(hook)) == 2);
    sandbox_mkdir("lost");
    fake_clock_advance(120000);
    ck_assert_uint_eq(json_array_size(receiver_events(hook)), 3);

    const char *events = sandbox_keep(json_dumps(receiver_events(hook), 0));

    ASSERT_LACKS(events, "srv");
    ASSERT_HAS(events, "\"summary\": \"a watch cannot be read\"");
    ASSERT_HAS(events, "\"summary\": \"a watch has recovered\"");
    ASSERT_HAS(events, "\"subject\": \"other\"");
    ASSERT_HAS(events, "\"summary\": \"watch other cannot be read\"");
    ASSERT_HAS(HERALD("history", "--events", "health", "-c", "jobherald.ini").out,
               "watch /srv/x cannot be read");
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("health");
    TCase *tests = sandbox_add_case(suite, "health");

    tcase_add_test(tests, a_revoked_webhook_is_reported_and_its_queue_arrives_once_mended);
    tcase_add_test(tests, a_destination_that_rejects_everything_is_not_healthy);
    tcase_add_test(tests, one_closed_file_does_not_hide_the_loss_of_the_directory);
    tcase_add_test(tests, a_reload_changes_watches_and_destinations_and_repeats_nothing);
    tcase_add_test(tests, a_bad_reload_keeps_the_old_settings_and_shows);
    tcase_add_loop_test(tests, a_blind_watch_is_told_once_across_a_restart_and_recovers, 0, 2);
    tcase_add_test(tests, minimal_hides_the_name_of_a_watch_only_if_that_is_a_path);
    tcase_add_test(tests, systemd_gets_pings_and_prometheus_gets_metrics);
    tcase_add_test(tests, retention_spares_ids_and_what_is_queued);
    tcase_add_loop_test(tests, a_report_is_sent_once_a_period_across_restarts, 0, 2);
    return suite;
}
