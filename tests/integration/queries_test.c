/* status, explain, history, queue and report, on what a real daemon has stored. */
#include <sys/stat.h>
#include <unistd.h>

#include "support/herald.h"

#define QUERY(...) HERALD(__VA_ARGS__, "-c", "jobherald.ini")
#define SLURM_DIR CAPTURES_DIR "/slurm-22.05"

static struct process *read_the_site(struct receiver *hook, const char *more_settings)
{
    HERALD_CONFIGURE(receiver_section(hook, "hook"), more_settings);
    herald_copy_site("captures");

    struct process *daemon = herald_start();

    WAIT_UNTIL(json_array_size(herald_parse_lines(
                   QUERY("history", "--json", "--events", "failures,completed").out)) == 5);
    WAIT_UNTIL(strstr(QUERY("queue").out, "Nothing is queued"));
    return daemon;
}

static const json_t *only_object(struct command_result result)
{
    const json_t *lines = herald_parse_lines(result.out);

    ck_assert_uint_eq(json_array_size(lines), 1);
    return json_array_get(lines, 0);
}

START_TEST(status_is_healthy_only_while_the_daemon_runs)
{
    struct process *daemon = read_the_site(
        RECEIVER(RECEIVER_WEBHOOK), "[mute now]\nuser = x\n[mute past]\nuntil = 2020-01-01\n");

    sandbox_write("captures/sacct.txt", "JobID|State\n1|FAILED\n");
    WAIT_UNTIL(strstr(QUERY("status").out, "sacct.txt: looks like sacct output"));
    WAIT_UNTIL(strstr(QUERY("status").out, "6 files"));

    struct command_result status = QUERY("status");
    ASSERT_STATUS(status, 0);
    ASSERT_HAS(status.out, "0 queued, 3 sent");
    ASSERT_HAS(status.out, "Mute now");
    ASSERT_LACKS(status.out, "Mute past");
    herald_assert_members(only_object(QUERY("status", "--json")),
                          "{'healthy': true, 'running': true}");

    process_kill(daemon);
    status = QUERY("status");
    ASSERT_STATUS(status, 1);
    ASSERT_HAS(status.out, "NOT HEALTHY: the daemon is not running");
}
END_TEST

START_TEST(explain_says_who_was_told_and_why_not)
{
    read_the_site(RECEIVER(RECEIVER_WEBHOOK), "[mute theirs]\nuser = usrtwo002\n");

    struct command_result told = QUERY("explain", "242645");
    ASSERT_STATUS(told, 0);
    ASSERT_HAS(told.out, "captures/242645.txt");
    ASSERT_HAS(told.out, "2025-08-25 09:41:01 SAST  RUNNING");
    ASSERT_HAS(told.out, "hook, by route default: sent");
    ASSERT_HAS(told.out, "HTTP 20");
    ASSERT_HAS(QUERY("explain", "67830").out, "Nobody was notified: muted by [mute theirs]");
    ASSERT_HAS(QUERY("explain", "152421").out, "does not take the event completed");

    /* The next tick saves this. Until then, a backlog is the likelier reason. */
    WAIT_UNTIL(strstr(QUERY("status", "--json").out, "\"caught_up\": true"));

    struct command_result unknown = QUERY("explain", "7");
    ASSERT_STATUS(unknown, 1);
    ASSERT_HAS(unknown.out, "No capture of it was written");
    ASSERT_STATUS(QUERY("explain", "seven"), 2);
}
END_TEST

START_TEST(explain_finds_tasks_components_and_history)
{
    HERALD_CONFIGURE("backfill = 1h\n");
    sandbox_write("conf.d/retention.ini", "[daemon]\nretention = 36500d\n");
    sandbox_copy(SLURM_DIR "/heterogeneous.txt", "captures/h.txt");
    sandbox_age("captures/h.txt", 7200);

    struct process *daemon = herald_start();

    process_await_stderr(daemon, "first scan done");
    sandbox_copy(SLURM_DIR "/array-cancel-pending.txt", "captures/a.txt");
    process_await_stdout(daemon, "50_1");
    WAIT_UNTIL(QUERY("explain", "52+1").status == 0);

    ASSERT_HAS(QUERY("explain", "52+1").out, "Nobody was notified: history");
    herald_assert_members(only_object(QUERY("explain", "50_1", "--json")), "{'label': '50_1'}");
    herald_assert_members(only_object(QUERY("explain", "50_7", "--json")),
                          "{'label': '50_[3,7,9]'}");
    ck_assert_uint_eq(json_array_size(herald_parse_lines(QUERY("explain", "50", "--json").out)), 2);
    ASSERT_STATUS(QUERY("explain", "50_8"), 1);
}
END_TEST

static const struct {
    const char *flag;
    const char *value;
    const char *events;
} searches[] = {
    {"--user", "usrtwo002", "67830:cancelled"},
    {"--user", "usr*,!usrtwo002", "242645:failed 1331858:failed"},
    {"--account", "nlpgroup", "242645:failed 1331858:failed"},
    {"--node", "srvrocgpu[011-012]", "67830:cancelled"},
    {"--since", "1h", "67830:cancelled 242645:failed 1331858:failed"},
    {"--since", "2999-01-01", ""},
};

START_TEST(history_filters)
{
    process_stop(read_the_site(RECEIVER(RECEIVER_WEBHOOK), ""));
    for (int i = 0; i < ROWS(searches); i++) {
        struct command_result found =
            QUERY("history", "--json", "--events", "failures", searches[i].flag, searches[i].value);

        ck_assert_str_eq(herald_list_events(herald_parse_lines(found.out)), searches[i].events);
    }
}
END_TEST

START_TEST(report_adds_up_and_names_no_person)
{
    read_the_site(RECEIVER(RECEIVER_WEBHOOK), "");

    const json_t *report = only_object(QUERY("report", "--json", "--since=2025-01-01"));
    herald_assert_members(report, "{'completed': 2, 'failed': 2, 'cancelled': 1,"
                                  " 'causes': [{'name': 'exit 1', 'failed': 2}],"
                                  " 'nodes': [{'name': 'srvrocgpu010', 'failed': 2}]}");
    ck_assert_double_eq_tol(json_number_value(json_object_get(report, "failed_cpu_hours")),
                            (4 * 37 + 8 * 361) / 3600.0, 1e-6);
    ck_assert_double_eq_tol(json_number_value(json_object_get(report, "failed_gpu_hours")),
                            (2 * 37 + 361) / 3600.0, 1e-6);
    ASSERT_HAS(QUERY("report", "--since=2025-01-01").out, "██");
    ASSERT_LACKS(QUERY("report", "--since=2025-01-01").out, "usrone001");
}
END_TEST

static size_t widest_line(const char *text)
{
    size_t widest = 0;

    for (size_t width = 0; *text; text++) {
        width = *text == '\n' ? 0 : width + ((*text & 0xC0) != 0x80);
        widest = width > widest ? width : widest;
    }
    return widest;
}

START_TEST(output_fits_a_narrow_terminal)
{
    static const char *const commands[] = {"history", "report"};
    const struct process_options narrow = {.env = ARGS("COLUMNS=60")};

    read_the_site(RECEIVER(RECEIVER_WEBHOOK), "");
    for (int i = 0; i < ROWS(commands); i++) {
        size_t width = widest_line(
            herald_command(&narrow, ARGS(commands[i], "--since=2025-08-25", "--state-dir", "state"))
                .out);

        ck_assert_uint_le(width, 60);
        ck_assert_uint_gt(width, 40);
    }
}
END_TEST

START_TEST(queries_need_no_secret_no_sound_settings_and_no_right_to_write)
{
    static const char *const files[] = {"state/state.db", "state/state.db-wal",
                                        "state/state.db-shm", "state/lock"};
    const struct process_options member = {.obey_permissions = true};
    struct stat status;

    ck_assert_int_eq(mkdir("state", 0750), 0);
    ck_assert_int_eq(chmod("state", 0750), 0);

    struct process *daemon = read_the_site(RECEIVER(RECEIVER_WEBHOOK), "");

    if (_i == 1)
        process_stop(daemon);
    if (_i == 2)
        process_kill(daemon);
    sandbox_append("jobherald.ini", "[destination x]\ntype = slack\nurl_file = closed\nbroken\n");
    for (int i = 0; i < ROWS(files); i++) {
        ck_assert_int_eq(stat(files[i], &status), 0);
        ck_assert_uint_eq(status.st_mode & 0777, 0640);
        ck_assert_int_eq(chmod(files[i], 0440), 0);
    }
    ck_assert_int_eq(chmod("state", 0550), 0);

    struct command_result explained =
        herald_command(&member, ARGS("explain", "242645", "-c", "jobherald.ini"));
    struct command_result health = herald_command(&member, ARGS("status", "-c", "jobherald.ini"));
    ck_assert_int_eq(chmod("state", 0750), 0);
    ASSERT_STATUS(explained, 0);
    ASSERT_HAS(explained.out, "sent");
    ASSERT_STATUS(health, _i == 0 ? 0 : 1);
}
END_TEST

START_TEST(a_queue_is_dropped_with_the_daemon_running_or_stopped)
{
    struct receiver *hook = RECEIVER(RECEIVER_WEBHOOK, .down = true);

    HERALD_CONFIGURE(receiver_section(hook, "hook"));
    fake_job_append(FAKE_JOB(41));
    struct process *daemon = herald_start();
    WAIT_UNTIL(strstr(QUERY("queue").out, "Connection refused"));
    herald_assert_members(only_object(QUERY("queue", "--json")),
                          "{'job_id': '41', 'destination': 'hook'}");
    if (_i == 0)
        process_stop(daemon);
    ASSERT_HAS(QUERY("queue", "drop", "hook").out, "Dropped 1 event");
    ASSERT_HAS(QUERY("explain", "41").out, "dropped");

    receiver_listen(hook);
    if (_i == 0)
        herald_start();
    herald_catch_up(hook);
    ck_assert_int_eq(receiver_times_told(hook, 41), 0);
}
END_TEST

START_TEST(replay_shows_where_other_settings_would_send)
{
    HERALD_CONFIGURE("[destination lab]\ntype = slack\nurl_file = closed\n"
                     "[route nlp]\naccount = nlpgroup\nto = lab\n");

    struct command_result replayed = QUERY("replay", SITE_DIR "/242645.txt", SITE_DIR "/67830.txt");
    ASSERT_STATUS(replayed, 0);
    ASSERT_HAS(replayed.out, "-> lab, by route nlp");
    ASSERT_HAS(replayed.out, "-> nobody: [route nlp] excludes it by account");
    ck_assert_int_eq(access("state", F_OK), -1);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("queries");
    TCase *tests = sandbox_add_case(suite, "queries");

    tcase_add_test(tests, status_is_healthy_only_while_the_daemon_runs);
    tcase_add_test(tests, explain_says_who_was_told_and_why_not);
    tcase_add_test(tests, explain_finds_tasks_components_and_history);
    tcase_add_test(tests, history_filters);
    tcase_add_test(tests, report_adds_up_and_names_no_person);
    tcase_add_test(tests, output_fits_a_narrow_terminal);
    tcase_add_loop_test(tests, queries_need_no_secret_no_sound_settings_and_no_right_to_write, 0,
                        3);
    tcase_add_loop_test(tests, a_queue_is_dropped_with_the_daemon_running_or_stopped, 0, 2);
    tcase_add_test(tests, replay_shows_where_other_settings_would_send);
    return suite;
}
