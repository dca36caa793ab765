/* The ways in which alerts can stop without an error, each beside its healthy look-alike. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "support/fake_slurm.h"
#include "support/faults.h"
#include "support/herald.h"
#include "support/mail_server.h"

#define QUERY(...) HERALD(__VA_ARGS__, "-c", "jobherald.ini")
#define QUICK "[warnings]\nvanished_after = 8s\n"
#define METRICS "[daemon]\nmetrics_file = ../metrics/jobherald.prom\n"
#define OWNERS "email = {user}@example.org\n"

enum {
    LONG_ENOUGH_MS = 20000, /* for QUICK */
    A_WHILE_AGO = 5,        /* seconds */
};

static int count_told(struct receiver *receiver, const char *text)
{
    int count = 0;

    for (int i = 0; i < receiver_accepted_count(receiver); i++)
        count += strstr(receiver_accepted(receiver, i)->body, text) != NULL;
    return count;
}

static const json_t *status_json(void)
{
    return json_array_get(herald_parse_lines(QUERY("status", "--json").out), 0);
}

static void with_metrics(void)
{
    sandbox_mkdir("metrics");
    sandbox_write("conf.d/metrics.ini", METRICS);
}

static bool metrics_have(const char *line)
{
    return sandbox_file_has("metrics/jobherald.prom", sandbox_format("\njobherald_%s\n", line));
}

static void assert_unhealthy(const char *text)
{
    struct command_result status = QUERY("status");

    ASSERT_STATUS(status, 1);
    ASSERT_HAS(status.out, "NOT HEALTHY");
    ASSERT_HAS(QUERY("status", "--json").out, text);
}

static void assert_healthy(void)
{
    struct command_result status = QUERY("status");

    ASSERT_STATUS(status, 0);
}

START_TEST(a_script_that_stops_while_a_job_runs_is_told_once_across_a_restart)
{
    struct receiver *hook = RECEIVER(RECEIVER_WEBHOOK);

    HERALD_CONFIGURE(receiver_section(hook, "hook"), QUICK);
    with_metrics();

    struct process *daemon = herald_start();

    for (int i = 0; i < 4; i++) {
        fake_job_append(FAKE_JOB(1, .state = "RUNNING", .run_seconds = 300 + i));
        fake_clock_advance(3000);
    }
    fake_clock_advance(4000);
    ck_assert_int_eq(receiver_request_count(hook), 0);
    ASSERT_HAS(receiver_await_text(hook, "has had no capture for 8s")->body, "watch_stale");
    assert_unhealthy("jobs were running");
    ck_assert(metrics_have("healthy 0"));

    process_stop(daemon);
    herald_start();
    fake_clock_advance(LONG_ENOUGH_MS);
    assert_unhealthy("jobs were running");
    ck_assert_int_eq(receiver_request_count(hook), 1);

    fake_job_append(FAKE_JOB(1, .state = "COMPLETED"));
    WAIT_UNTIL(count_told(hook, "\"recovered\"") == 1);
    fake_clock_advance(LONG_ENOUGH_MS);
    assert_healthy();
    ck_assert_int_eq(receiver_request_count(hook), 2);
}
END_TEST

enum arrival {
    JUNK,
    JUNK_AGAIN,
    LINKS,
    MISNAMED,
    /* These are harmless. */
    NOTHING,
    ONE_NOTE,
    OWN_LOG,
    OLD_COPY,
    OTHER_WATCHS,
    ARRIVAL_COUNT
};

static const char *const causes[ARRIVAL_COUNT] = {
    [JUNK] = "cannot be used",
    [JUNK_AGAIN] = "2.txt cannot be used",
    [LINKS] = "is a link",
    [MISNAMED] = "2.log does not match the watch's pattern",
};

/* The file comes whole and with the fake clock's time, whenever the daemon looks. */
static void move_in(const char *name, int age)
{
    struct timespec then = {.tv_sec = time(NULL) - age};

    ck_assert_int_eq(
        utimensat(AT_FDCWD, "staged", (struct timespec[]){then, then}, AT_SYMLINK_NOFOLLOW), 0);
    ck_assert_int_eq(rename("staged", sandbox_format("captures/%s", name)), 0);
}

static void put_file(const char *name, const char *text, int age)
{
    sandbox_write("staged", text);
    move_in(name, age);
}

static void put_link(const char *name)
{
    ck_assert_int_eq(symlink("../elsewhere", "staged"), 0);
    move_in(name, 0);
}

static void arrive(enum arrival arrival)
{
    const char *capture = fake_job_snapshot(FAKE_JOB(2, .state = "COMPLETED"));

    if (arrival == JUNK || arrival == JUNK_AGAIN || arrival == ONE_NOTE)
        put_file("2.txt", "scontrol: command not found\n", 0);
    if (arrival == JUNK)
        put_file("3.txt", "scontrol: command not found\n", 0);
    if (arrival == JUNK_AGAIN) {
        fake_clock_advance(8000);
        put_file("2.txt", "scontrol: command not found, again\n", 0);
    }
    if (arrival == LINKS) {
        sandbox_write("elsewhere", capture);
        put_link("2.txt");
        put_link("3.txt");
    }
    if (arrival == MISNAMED)
        put_file("2.log", capture, 0);
    if (arrival == OLD_COPY)
        put_file("2.log", capture, 2 * A_WHILE_AGO);
    if (arrival == OWN_LOG) {
        put_file("cron.log", "no jobs\n", 0);
        put_file("cron.log.1", "no jobs\n", 0);
    }
    if (arrival == OTHER_WATCHS)
        put_file("2.gpu", capture, 0);
}

START_TEST(an_idle_watch_is_stale_only_if_captures_arrive_in_vain)
{
    struct receiver *hook = RECEIVER(RECEIVER_WEBHOOK);

    HERALD_CONFIGURE("pattern = *.txt\n", receiver_section(hook, "hook"), QUICK,
                     _i == OTHER_WATCHS ? "[watch gpu]\ndirectory = captures\npattern = *.gpu\n"
                                        : "");
    fake_clock_start();
    fake_job_append(FAKE_JOB(1, .state = "COMPLETED"));
    fake_job_append(FAKE_JOB(9, .state = "PENDING"));
    sandbox_age("captures/1.txt", A_WHILE_AGO);
    sandbox_age("captures/9.txt", A_WHILE_AGO);
    herald_start();
    arrive(_i);
    fake_clock_advance(LONG_ENOUGH_MS);
    if (!causes[_i]) {
        assert_healthy();
        ck_assert_int_eq(receiver_request_count(hook), 0);
        return;
    }
    ck_assert_int_eq(count_told(hook, "watch_stale"), 1);
    ck_assert_int_eq(count_told(hook, causes[_i]), 1);
    assert_unhealthy(causes[_i]);
    fake_job_append(FAKE_JOB(4, .state = "COMPLETED"));
    WAIT_UNTIL(count_told(hook, "\"recovered\"") == 1);
    assert_healthy();
}
END_TEST

static void write_heartbeat(int round, const char *lines)
{
    sandbox_write(
        "captures/.heartbeat",
        sandbox_format("jobherald heartbeat\ngood_round_ms=%d\nperiod_ms=30000\n%s", round, lines));
    fake_clock_advance(3000);
}

/* tests/system/collector_units_test.sh has the collector's side, which needs another user. */
START_TEST(a_collector_that_sees_no_jobs_is_not_healthy)
{
    struct receiver *hook = RECEIVER(RECEIVER_WEBHOOK);

    HERALD_CONFIGURE(_i == 1 ? "stale_after = 1h\n" : "", receiver_section(hook, "hook"));
    herald_start();
    write_heartbeat(1, "");
    assert_healthy();
    write_heartbeat(2, _i == 2 ? "sees_no_jobs=1\nonce=1\n" : "sees_no_jobs=1\n");
    ASSERT_HAS(receiver_await_text(hook, "sees no other")->body, "as root");
    assert_unhealthy("Run jobherald capture as root");

    /* It has been started again, and has yet to ask Slurm. */
    write_heartbeat(0, "");
    assert_unhealthy("PrivateData=jobs");
    write_heartbeat(3, "");
    WAIT_UNTIL(count_told(hook, "\"recovered\"") == 1);
    assert_healthy();
    ck_assert_int_eq(receiver_request_count(hook), 2);
}
END_TEST

static const struct {
    const char *events; /* of the one route, which leads to the second channel */
    bool is_muted;      /* the fault, but not its recovery */
    int first_hears;    /* so many messages */
    int second_hears;
} recoveries[] = {
    {"failures", false, 2, 0},    {"failures", true, 0, 0},   {"health", false, 0, 2},
    {"watch_stale", false, 0, 1}, {"recovered", false, 2, 1},
};

START_TEST(the_first_channel_hears_of_a_recovery_only_if_it_heard_of_the_fault)
{
    struct receiver *first = RECEIVER(RECEIVER_SLACK);
    struct receiver *second = RECEIVER(RECEIVER_SLACK);

    HERALD_CONFIGURE(
        receiver_section(first, "first"), receiver_section(second, "second"),
        sandbox_format("[route r]\nto = second\nevents = %s\n", recoveries[_i].events));
    sandbox_write("conf.d/mute.ini",
                  recoveries[_i].is_muted ? "[mute m]\nevents = watch_stale\n" : "");

    struct process *daemon = herald_start();

    write_heartbeat(1, "sees_no_jobs=1\n");
    fake_clock_advance(LONG_ENOUGH_MS);
    assert_unhealthy("PrivateData=jobs");
    process_stop(daemon);
    herald_start();
    write_heartbeat(2, "");
    fake_clock_advance(LONG_ENOUGH_MS);
    assert_healthy();
    ck_assert_int_eq(receiver_accepted_count(first), recoveries[_i].first_hears);
    ck_assert_int_eq(receiver_accepted_count(second), recoveries[_i].second_hears);
}
END_TEST

/* In the second case the fault ends under the mute. */
START_TEST(a_fault_that_outlasts_a_mute_is_told_once_after_it)
{
    struct receiver *hook = RECEIVER(RECEIVER_WEBHOOK);

    HERALD_CONFIGURE(receiver_section(hook, "hook"));
    herald_start();
    ASSERT_STATUS(QUERY("mute", "--events", "all", "--for", "30s"), 0);
    write_heartbeat(1, "sees_no_jobs=1\n");
    fake_clock_advance(10000);
    assert_unhealthy("PrivateData=jobs");
    if (_i == 1)
        write_heartbeat(2, "");
    ck_assert_int_eq(receiver_request_count(hook), 0);
    fake_clock_advance(2 * LONG_ENOUGH_MS);
    ck_assert_int_eq(count_told(hook, "watch_stale"), _i == 0);
    ck_assert_int_eq(receiver_request_count(hook), _i == 0);
}
END_TEST

START_TEST(a_commands_mute_holds_back_the_news_of_a_blocked_destination)
{
    struct receiver *revoked = RECEIVER(RECEIVER_SLACK);
    struct receiver *hook = RECEIVER(RECEIVER_WEBHOOK);

    RECEIVER_SCRIPT(revoked, .status = 404, .body = "no_service");
    HERALD_CONFIGURE(receiver_section(revoked, "ops"), receiver_section(hook, "hook"));
    herald_start();
    ASSERT_STATUS(QUERY("mute", "--events", "health", "--for", "1h"), 0);
    fake_job_append(FAKE_JOB(1));
    fake_clock_advance(5000);
    assert_unhealthy("no_service");
    ck_assert_int_eq(count_told(hook, "destination_blocked"), 0);
}
END_TEST

START_TEST(accounting_that_is_down_is_a_warning_and_none_at_all_is_not)
{
    HERALD_CONFIGURE("");
    fake_slurm_stage(fake_slurm_line(1, "FAILED", 0), fake_slurm_record(1, "FAILED", 0, ""), NULL);
    if (_i > 0)
        fake_slurm_program("sacct", "echo Connection refused >&2; exit 1");
    herald_start();
    if (_i == 2)
        herald_command(fake_slurm_options(), ARGS("capture", "captures", "--once"));
    else
        process_start(fake_slurm_options(), ARGS("capture", "captures"));
    fake_clock_advance(5000);
    ASSERT_HAS(sandbox_read("calls"), "sacct");

    struct command_result status = QUERY("status");

    ASSERT_STATUS(status, 0);
    ck_assert_int_eq(test_count(status.out, "accounting is down"), _i > 0);
    ck_assert_int_eq(test_count(status.out, "who cancelled a job"), _i > 0);
}
END_TEST

START_TEST(a_failed_reload_is_told_if_nobody_fixes_it)
{
    struct receiver *hook = RECEIVER(RECEIVER_WEBHOOK);

    HERALD_CONFIGURE(receiver_section(hook, "hook"));

    struct process *daemon = herald_start();

    sandbox_write("conf.d/bad.ini", "[daemon]\nretension = 1d\n");
    process_signal(daemon, SIGHUP);
    fake_clock_advance(290000);
    assert_unhealthy("a restart would fail");
    ck_assert_int_eq(receiver_request_count(hook), 0);
    ASSERT_HAS(receiver_await_text(hook, "the last reload failed")->body, "\"unhealthy\"");
    sandbox_remove("conf.d/bad.ini");
    process_signal(daemon, SIGHUP);
    receiver_await_text(hook, "the settings load again");
    assert_healthy();
}
END_TEST

/* In the first case the disk is full under an idle daemon, whose commits still fit. */
START_TEST(a_state_that_cannot_be_saved_shows_everywhere_and_is_told_once)
{
    const char *summary = _i == 2 ? "cannot write its database" : "disk is full";
    struct receiver *chat = RECEIVER(RECEIVER_SLACK);

    HERALD_CONFIGURE(receiver_section(chat, "chat"), "[route r]\nto = chat\nevents = failures\n");
    with_metrics();

    struct process *daemon = faults_start_daemon();

    WAIT_UNTIL(metrics_have("healthy 1"));
    RECEIVER_SCRIPT(chat, .status = 503, .times = 1);
    if (_i == 0) {
        faults_set(FAULT_DISK_FULL, 1);
    } else {
        faults_set(FAULT_WRITE_ERROR, _i == 1 ? ENOSPC : EIO);
        fake_job_append(FAKE_JOB(1));
    }
    fake_clock_advance(2000);
    assert_unhealthy(summary);
    ck_assert(metrics_have("healthy 0"));
    process_await_notification(daemon, "STATUS=Not healthy");
    receiver_await_text(chat, summary);
    fake_clock_advance(40000);
    assert_unhealthy(summary);
    ck_assert_int_eq(receiver_accepted_count(chat), 1);
    ASSERT_HAS(HERALD("run", "-c", "jobherald.ini").err, "already running");

    faults_set(FAULT_DISK_FULL, 0);
    faults_set(FAULT_WRITE_ERROR, 0);
    receiver_await_text(chat, "the database is being saved again");
    assert_healthy();
    ck_assert(metrics_have("healthy 1"));
    ck_assert_int_eq(receiver_times_told(chat, 1), _i > 0);
    ck_assert_int_eq(count_told(chat, summary), 1);
    ASSERT_HAS(QUERY("history", "--events", "health").out, summary);
}
END_TEST

START_TEST(a_server_that_refuses_every_owner_is_not_healthy)
{
    struct mail_server *server = MAIL_SERVER(0);
    struct receiver *chat = RECEIVER(RECEIVER_SLACK);

    HERALD_CONFIGURE(mail_server_section(server, "mail"), OWNERS "fallback = chat\n",
                     receiver_section(chat, "chat"), "[route all]\nto = mail\n");
    MAIL_SCRIPT(server, "RCPT TO:<gone*", .line = "550 5.1.1 No such user");
    herald_start();
    fake_job_append(FAKE_JOB(100, .user = "alice"));
    mail_server_await(server, "(100)");
    for (int job = 101; job <= 104; job++) {
        fake_clock_advance(3000);
        assert_healthy();
        fake_job_append(FAKE_JOB(job, .user = sandbox_format("gone%d", job == 101 ? 102 : job)));
        receiver_await_job(chat, job);
    }
    receiver_await_text(chat, "destination mail is refusing every owner");
    assert_unhealthy("No such user");

    fake_job_append(FAKE_JOB(105, .user = "bob"));
    receiver_await_text(chat, "destination mail is healthy again");
    assert_healthy();
}
END_TEST

/* Three or more healthy destinations share one line, which has no room for it. */
START_TEST(what_was_given_up_is_shown_while_it_can_be_retried)
{
    struct receiver *hook = RECEIVER(RECEIVER_WEBHOOK, .down = true);

    HERALD_CONFIGURE(receiver_section(hook, "hook"), "give_up_after = 1s\n",
                     "[destination a]\ntype = stdout\n[destination b]\ntype = stdout\n");
    fake_job_append(FAKE_JOB(1));

    struct process *daemon = herald_start();

    process_await_stderr(daemon, "gave up");
    receiver_listen(hook);
    fake_job_append(FAKE_JOB(2));
    receiver_await_job(hook, 2);
    fake_clock_shift_date(3 * 86400L);
    fake_clock_advance(2000);
    assert_healthy();
    ASSERT_HAS(QUERY("status").out, "1 given up");
    QUERY("queue", "retry", "hook");
    receiver_await_job(hook, 1);
    ASSERT_LACKS(QUERY("status").out, "given up");
}
END_TEST

START_TEST(failures_that_reach_nobody_are_counted_by_reason)
{
    HERALD_CONFIGURE("[destination lab-physics]\ntype = stdout\n"
                     "[route labs]\nto = lab-{account}\nqos = normal\n"
                     "[mute old]\nuser = mallory\n[mute today]\nuser = bob\nuntil = 2099-01-01\n");
    with_metrics();
    fake_job_append(FAKE_JOB(1));
    fake_job_append(FAKE_JOB(2, .account = "biology"));
    fake_job_append(FAKE_JOB(3, .account = "biology"));
    fake_job_append(FAKE_JOB(4, .account = "biology", .state = "COMPLETED"));
    fake_job_append(FAKE_JOB(5, .user = "mallory"));
    fake_job_append(FAKE_JOB(6, .user = "bob"));
    fake_job_append(FAKE_JOB(7, .qos = "long"));
    herald_start();
    fake_clock_advance(3000);
    herald_assert_members(json_object_get(status_json(), "unheard_failures"),
                          "{'no_destination': 2, 'muted_for_ever': 1, 'muted': 1, 'no_route': 1, "
                          "'declined': 0}");
    ASSERT_HAS(QUERY("status").out, "2 because a route named no destination that exists");
    ck_assert(metrics_have("unheard_failures_total{reason=\"no_destination\"} 2"));
}
END_TEST

START_TEST(metrics_that_cannot_be_written_are_a_warning)
{
    HERALD_CONFIGURE("");
    with_metrics();
    herald_start();
    WAIT_UNTIL(metrics_have("healthy 1"));
    ASSERT_LACKS(QUERY("status").out, "metrics");
    sandbox_remove("metrics");
    fake_clock_advance(32000);
    assert_healthy();
    ASSERT_HAS(QUERY("status").out, "Warning: metrics_file cannot be written");
    sandbox_mkdir("metrics");
    fake_clock_advance(32000);
    ASSERT_LACKS(QUERY("status").out, "metrics");
}
END_TEST

START_TEST(a_long_wait_shows_the_next_try_and_is_told_after_half_an_hour)
{
    struct receiver *busy = RECEIVER(RECEIVER_WEBHOOK);
    struct receiver *other = RECEIVER(RECEIVER_WEBHOOK);
    char expected[32];

    RECEIVER_SCRIPT(busy, .status = 429, .headers = ARGS("Retry-After", "86400"));
    HERALD_CONFIGURE(receiver_section(busy, "busy"), receiver_section(other, "other"));
    fake_job_append(FAKE_JOB(1));
    herald_start();
    receiver_request(busy, 0);
    fake_clock_advance(100);

    time_t tomorrow = time(NULL) + 86400;
    const json_t *queued = json_array_get(herald_parse_lines(QUERY("queue", "--json").out), 0);
    const json_t *destinations = json_object_get(status_json(), "destinations");
    const char *shown = json_string_value(json_object_get(queued, "next_try_at"));
    struct tm utc = {0};

    ck_assert_ptr_nonnull(strptime(shown, "%Y-%m-%dT%H:%M:%SZ", &utc));

    time_t next_try = timegm(&utc);

    ck_assert_int_le(labs(next_try - tomorrow), 2);
    herald_assert_members(json_array_get(destinations, 0),
                          sandbox_format("{'next_try_at': '%s'}", shown));
    herald_assert_members(json_array_get(destinations, 1), "{'next_try_at': null}");
    strftime(expected, sizeof(expected), "%Y-%m-%d %H:%M:%S", localtime(&next_try));
    ASSERT_HAS(QUERY("status").out, sandbox_format("Next try: %s", expected));
    ASSERT_HAS(QUERY("queue").out, sandbox_format("Next try of busy: %s", expected));

    fake_clock_advance(1790000);
    ck_assert_int_eq(receiver_request_count(other), 1);
    receiver_await_text(other, "destination busy is retrying");
}
END_TEST

static const struct {
    const char *text;
    bool is_heard;
} audiences[] = {
    {"", false},
    {"[destination hook]\ntype = stdout\n[route r]\nto = hook\nevents = failures\n", false},
    {"[destination hook]\ntype = stdout\n", true},
    {"[destination chat]\ntype = slack\nurl = https://127.0.0.1/x\n[route r]\nto = mail\n", true},
    {"[destination hook]\ntype = stdout\n[mute m]\nevents = all\n", false},
    {"[destination hook]\ntype = stdout\n[mute m]\nevents = all\nuntil = 2099-01-01\n", true},
};

START_TEST(check_and_status_say_if_nobody_would_hear_of_health)
{
    HERALD_CONFIGURE(mail_server_section(MAIL_SERVER(0), "mail"), OWNERS, audiences[_i].text);
    herald_start();
    assert_healthy();
    ck_assert_int_eq(test_count(QUERY("check").out, "nobody would hear"), !audiences[_i].is_heard);
    ck_assert_int_eq(test_count(QUERY("status").out, "nobody would hear"), !audiences[_i].is_heard);
}
END_TEST

START_TEST(status_says_if_a_command_has_muted_health_for_ever)
{
    HERALD_CONFIGURE("[destination hook]\ntype = stdout\n");
    herald_start();
    ASSERT_STATUS(QUERY("mute", "--events", "all", "--for", "1h"), 0);
    ASSERT_LACKS(QUERY("status").out, "nobody would hear");
    ASSERT_STATUS(QUERY("mute", "--events", "all", "--until", "forever"), 0);
    ASSERT_HAS(QUERY("status").out, "nobody would hear");
    ASSERT_STATUS(QUERY("unmute", "2"), 0);
    ASSERT_LACKS(QUERY("status").out, "nobody would hear");
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("blind");
    TCase *watches = sandbox_add_case(suite, "watches");
    TCase *daemon = sandbox_add_case(suite, "daemon");
    TCase *mutes = sandbox_add_case(suite, "mutes");
    TCase *delivery = sandbox_add_case(suite, "delivery");

    tcase_add_test(watches, a_script_that_stops_while_a_job_runs_is_told_once_across_a_restart);
    tcase_add_loop_test(watches, an_idle_watch_is_stale_only_if_captures_arrive_in_vain, 0,
                        ARRIVAL_COUNT);
    tcase_add_loop_test(watches, a_collector_that_sees_no_jobs_is_not_healthy, 0, 3);
    tcase_add_loop_test(watches,
                        the_first_channel_hears_of_a_recovery_only_if_it_heard_of_the_fault, 0,
                        ROWS(recoveries));
    tcase_add_loop_test(mutes, a_fault_that_outlasts_a_mute_is_told_once_after_it, 0, 2);
    tcase_add_loop_test(watches, accounting_that_is_down_is_a_warning_and_none_at_all_is_not, 0, 3);
    tcase_add_test(daemon, a_failed_reload_is_told_if_nobody_fixes_it);
    tcase_add_loop_test(daemon, a_state_that_cannot_be_saved_shows_everywhere_and_is_told_once, 0,
                        3);
    tcase_add_test(daemon, metrics_that_cannot_be_written_are_a_warning);
    tcase_add_loop_test(daemon, check_and_status_say_if_nobody_would_hear_of_health, 0,
                        ROWS(audiences));
    tcase_add_test(mutes, status_says_if_a_command_has_muted_health_for_ever);
    tcase_add_test(mutes, a_commands_mute_holds_back_the_news_of_a_blocked_destination);
    tcase_add_test(delivery, a_server_that_refuses_every_owner_is_not_healthy);
    tcase_add_test(delivery, what_was_given_up_is_shown_while_it_can_be_retried);
    tcase_add_test(delivery, failures_that_reach_nobody_are_counted_by_reason);
    tcase_add_test(delivery, a_long_wait_shows_the_next_try_and_is_told_after_half_an_hour);
    return suite;
}
