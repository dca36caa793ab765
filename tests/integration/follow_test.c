/* `jobherald follow`, against stand-ins for Slurm's commands. tests/system/follow_test.sh has the
 * real ones. */
#include <pwd.h>
#include <signal.h>
#include <unistd.h>

#include "support/fake_slurm.h"
#include "support/faults.h"
#include "support/herald.h"
#include "support/mail_server.h"

#define FOLLOW(...) process_start(at_home(), ARGS("follow", "--interval=100ms", __VA_ARGS__))
#define ASK(...) herald_command(at_home(), ARGS(__VA_ARGS__))
#define FOLDER "home/.local/state/jobherald/follow"

static const struct process_options *at_home(void)
{
    static const char *env[4];
    static const struct process_options options = {.env = env};

    env[0] = fake_slurm_options()->env[0];
    env[1] = sandbox_format("HOME=%s", sandbox_absolute("home"));
    env[2] = "XDG_STATE_HOME=";
    return &options;
}

static const char *replace(const char *text, const char *old, const char *new)
{
    const char *at = strstr(text, old);

    return at ? sandbox_format("%.*s%s%s", (int)(at - text), text, new,
                               replace(at + strlen(old), old, new))
              : text;
}

static const char *as_mine(const char *text)
{
    text = replace(replace(text, "1001", sandbox_format("%u", geteuid())), "alice",
                   getpwuid(geteuid())->pw_name);
    return replace(replace(text, "=/out", sandbox_format("=%s", sandbox_absolute("out"))), "=/err",
                   sandbox_format("=%s", sandbox_absolute("out")));
}

/* Jobs 1 and 2 are in these states; NULL for one that Slurm does not know. */
static void stage(const char *first, const char *second)
{
    const char *states[] = {first, second};
    const char *lines = "";

    for (int i = 0; i < ROWS(states); i++) {
        if (!states[i])
            continue;
        sandbox_write("next", as_mine(fake_slurm_record(i + 1, states[i], 0, "")));
        ck_assert_int_eq(rename("next", sandbox_format("job.%d", i + 1)), 0);
        lines = sandbox_format("%s%s", lines, as_mine(fake_slurm_line(i + 1, states[i], 0)));
    }
    sandbox_write("next", lines);
    ck_assert_int_eq(rename("next", "queue"), 0);
}

static void start_slurm(const char *first, const char *second)
{
    fake_slurm_stage("", "", NULL);
    fake_slurm_program("squeue", "cat queue");
    stage(first, second);
}

static int calls(const char *command)
{
    return test_count(sandbox_read("calls"), command);
}

START_TEST(it_spares_the_controller_and_tells_a_cancellation_by_anyone_unknown)
{
    start_slurm("RUNNING", "PENDING");

    struct process *follow = FOLLOW(NULL);

    WAIT_UNTIL(calls("--user") >= 6);
    ck_assert_int_eq(calls("show job"), 2);
    stage("RUNNING", "CANCELLED");
    process_await_stdout(follow, "CANCELLED: job2 (2) was cancelled after");
    stage("FAILED", "CANCELLED");
    process_await_stdout(follow, "FAILED: job1 (1) exited with code 3");
    ck_assert_int_eq(calls("show job"), 4);
    ck_assert_int_eq(calls("show job\n") + calls("sinfo") + calls("sstat"), 0);
    WAIT_UNTIL(sandbox_file_has(FOLDER "/captures/.heartbeat", "period_ms=400\n"));
    ASSERT_STATUS(ASK("status"), 0);
}
END_TEST

START_TEST(a_quiet_job_is_not_told)
{
    start_slurm("FAILED", "RUNNING");
    sandbox_write("job.1", as_mine(fake_slurm_record(1, "FAILED", 0, "test, jobherald:quiet")));

    struct process *follow = FOLLOW(NULL);

    WAIT_UNTIL(sandbox_file_has(FOLDER "/captures/1.txt", "FAILED"));
    stage("FAILED", "FAILED");
    process_await_stdout(follow, "job2 (2)");
    ASSERT_LACKS(process_stdout(follow), "job1");
}
END_TEST

static const struct {
    const char *first;
    const char *second;
    int status;
    const char *printed;
} ends[] = {
    {"COMPLETED", "COMPLETED", 0, "job2 (2) completed"},
    {"COMPLETED", "CANCELLED", 1, "job2 (2) was cancelled"},
    {"TIMEOUT", "COMPLETED", 1, "TIMEOUT: job1 (1)"},
};

START_TEST(named_jobs_are_told_however_they_end_and_again_when_asked_again)
{
    start_slurm(ends[_i].first, "RUNNING");

    struct process *follow = FOLLOW("1", "2");

    process_await_stdout(follow, "job1 (1)");
    ck_assert(process_is_running(follow));
    stage(ends[_i].first, ends[_i].second);
    ck_assert_int_eq(process_wait(follow), ends[_i].status);
    ASSERT_HAS(process_stdout(follow), ends[_i].printed);
    ASSERT_HAS(ASK("explain", "2").out, "sent");

    struct command_result again = ASK("follow", "1", "2");

    ASSERT_STATUS(again, ends[_i].status);
    ASSERT_HAS(again.out, ends[_i].printed);
}
END_TEST

START_TEST(only_named_jobs_are_told_and_an_unknown_one_is_an_error)
{
    start_slurm("FAILED", "RUNNING");

    struct command_result result = ASK("follow", "7");

    ASSERT_STATUS(result, 1);
    ASSERT_HAS(result.err, "knows no job 7 of yours");
    ck_assert_str_eq(result.out, "");
}
END_TEST

static void stop_cb(void *unused)
{
    (void)unused;
    ASK("follow", "--stop");
}

START_TEST(another_destination_is_told_what_a_refusing_one_was_not)
{
    struct receiver *wrong = RECEIVER(RECEIVER_WEBHOOK, .down = true);
    struct receiver *phone = RECEIVER(RECEIVER_NTFY);

    start_slurm("FAILED", "COMPLETED");

    struct process *first = FOLLOW("1", "2", "--webhook", receiver_url(wrong));

    process_await_stdout(first, "job1 (1)");
    ck_assert_str_eq(ASK("follow", "2", "1", "--stop").out, "Stopped.\n");
    process_wait(first);
    ASSERT_STATUS(ASK("follow", "1", "2", "--ntfy", receiver_url(phone)), 1);
    ck_assert_int_eq(receiver_times_told(phone, 1), 1);
}
END_TEST

START_TEST(what_could_never_tell_anything_does_not_start)
{
    start_slurm("RUNNING", NULL);
    ASSERT_STATUS(ASK("follow", "--events", "health"), 2);
    sandbox_write(FOLDER "/state/state.db", sandbox_repeat("no database", 1000));
    sandbox_defer(stop_cb, NULL);
    ASSERT_STATUS(ASK("follow", "--detach", "--ntfy", receiver_url(RECEIVER(RECEIVER_NTFY))), 1);
}
END_TEST

START_TEST(a_cancellation_is_told_when_accounting_is_late)
{
    start_slurm("RUNNING", "CANCELLED");
    fake_slurm_program("sacct", "true");
    process_await_stdout(FOLLOW(NULL), "job2 (2) was cancelled after");
}
END_TEST

START_TEST(the_logs_line_is_printed_but_sent_only_when_asked)
{
    struct receiver *phone = RECEIVER(RECEIVER_NTFY);

    start_slurm("FAILED", NULL);
    sandbox_write("job.1",
                  replace(sandbox_read("job.1"), "EndTime=Unknown", "EndTime=2099-01-01T00:00:00"));
    sandbox_write("out", "ModuleNotFoundError: No module named 'zarr', for patient_17\n");

    struct command_result result =
        ASK("follow", "1", "--ntfy", receiver_url(phone), _i ? "--quote" : NULL);

    ASSERT_HAS(result.out, "From the log: ModuleNotFoundError");
    ck_assert_int_eq(receiver_accepted_count(phone), 1);
    ASSERT_HAS(receiver_accepted(phone, 0)->text, "zarr");
    ck_assert_int_eq(strstr(receiver_accepted(phone, 0)->text, "patient_17") != NULL, _i);
}
END_TEST

static pid_t child_named(const struct process *follow, const char *name)
{
    pid_t pid = process_id(follow);
    const char *list =
        herald_command(
            &(struct process_options){.program = "/bin/sh"},
            ARGS("-c", sandbox_format("grep -ls '(%s) [^Z] %d ' /proc/[0-9]*/stat", name, pid)))
            .out;

    return *list ? (pid_t)strtol(list + strlen("/proc/"), NULL, 10) : 0;
}

START_TEST(either_child_is_started_again_and_neither_outlives_it)
{
    const char *name = _i ? "jh-daemon" : "jh-collector";

    start_slurm("RUNNING", "RUNNING");

    struct process *follow = FOLLOW(NULL);

    WAIT_UNTIL(ASK("explain", "2").status == 0);
    ck_assert_int_gt(child_named(follow, name), 0);
    kill(child_named(follow, name), SIGKILL);
    stage("FAILED", "RUNNING");
    process_await_stdout(follow, "(1)");
    ASSERT_HAS(process_stderr(follow), "died of signal 9");
    WAIT_UNTIL(strstr(ASK("explain", "1").out, ": sent"));
    process_kill(follow);
    WAIT_UNTIL(strstr(ASK("status").out, "not running"));
    stage("FAILED", "FAILED");
    follow = FOLLOW(NULL);
    process_await_stdout(follow, "(2)");
    ASSERT_LACKS(process_stdout(follow), "(1)");
}
END_TEST

START_TEST(a_detached_one_runs_until_it_is_stopped_and_a_second_says_where)
{
    struct receiver *phone = RECEIVER(RECEIVER_NTFY);

    start_slurm("RUNNING", NULL);
    sandbox_write("topic.url", receiver_url(phone));
    sandbox_defer(stop_cb, NULL);
    ASSERT_STATUS(ASK("follow", "--detach"), 2);
    ASSERT_STATUS(ASK("follow", "--ntfy", "@topic.url", "--detach", "--interval=100ms"), 0);

    struct command_result second = ASK("follow", "--ntfy", "@topic.url", "--detach");

    ASSERT_STATUS(second, 1);
    ASSERT_HAS(second.err, "already runs here on ");
    ASSERT_HAS(second.err, "To stop it, run jobherald follow --stop");
    ck_assert_int_eq(receiver_request_count(phone), 1);
    ASSERT_HAS(receiver_accepted(phone, 0)->text, "following all the jobs of");
    stage("FAILED", NULL);
    receiver_await_job(phone, 1);
    ck_assert_str_eq(ASK("follow", "--stop").out, "Stopped.\n");
    ASSERT_HAS(ASK("status").out, "not running");
    ck_assert_str_eq(ASK("follow", "--stop").out, "No follow is running.\n");
    ck_assert(!sandbox_file_has(FOLDER "/log", RECEIVER_URL_SECRET));
}
END_TEST

START_TEST(on_a_shared_home_another_host_is_told_which_has_it)
{
    struct process_options on_nfs = *at_home();

    on_nfs.faults = true;
    start_slurm("FAILED", NULL);
    faults_set(FAULT_NFS_HOST, 1);
    process_await_stdout(process_start(&on_nfs, ARGS("follow")), "(1)");
    faults_set(FAULT_NFS_HOST, 2);
    for (int stops = 0; stops < 2; stops++) {
        struct command_result second =
            herald_command(&on_nfs, ARGS("follow", stops ? "--stop" : NULL));

        ASSERT_STATUS(second, 1);
        ASSERT_HAS(second.err, "runs on the host host1");
    }
}
END_TEST

static const struct {
    unsigned status;
    const char *if_body_has;
} losses[] = {{503, NULL}, {404, NULL}, {400, "job1"}};

/* It is retried, blocked, or given up. */
START_TEST(an_alert_that_is_not_delivered_is_an_error)
{
    struct receiver *hook = RECEIVER(RECEIVER_WEBHOOK);

    start_slurm("COMPLETED", "COMPLETED");
    RECEIVER_SCRIPT(hook, .status = losses[_i].status, .if_body_has = losses[_i].if_body_has);

    struct process *follow = FOLLOW("1", "2", "--webhook", receiver_url(hook));

    for (int waits = 0; waits < 13 && process_is_running(follow); waits++)
        fake_clock_advance(10000);
    ck_assert_int_eq(process_wait(follow), 1);
    ASSERT_HAS(process_stderr(follow), "not every alert could be sent");
    ASSERT_LACKS(process_stdout(follow), "STALE");
    receiver_clear_script(hook);
    ASSERT_STATUS(ASK("follow", "1", "2", "--webhook", receiver_url(hook)), 0);
    ck_assert_int_eq(receiver_times_told(hook, 1), 1);
}
END_TEST

START_TEST(one_that_is_stopped_fails_only_if_an_alert_is_owed)
{
    struct receiver *hook = RECEIVER(RECEIVER_WEBHOOK, .down = _i);

    start_slurm("FAILED", NULL);

    struct process *follow = FOLLOW("--webhook", receiver_url(hook));

    process_await_stdout(follow, "(1)");
    process_signal(follow, SIGTERM);
    ck_assert_int_eq(process_wait(follow), _i);
}
END_TEST

static void detach(const char *const *args)
{
    sandbox_defer(stop_cb, NULL);

    struct command_result result = herald_command(at_home(), args);

    ASSERT_STATUS(result, 0);
}

#define DETACH(...) detach(ARGS("follow", "--detach", "--interval=1s", __VA_ARGS__))

static bool has_ended(void)
{
    return strstr(ASK("status").out, "not running");
}

START_TEST(a_detached_one_outlasts_an_outage_or_a_block_and_then_ends)
{
    struct receiver *phone = RECEIVER(RECEIVER_NTFY);

    start_slurm("RUNNING", NULL);
    DETACH("1", "--ntfy", receiver_url(phone));
    RECEIVER_SCRIPT(phone, .status = _i ? 404 : 503);
    stage("COMPLETED", NULL);
    fake_clock_advance(130000);
    ck_assert(!has_ended());
    /* A blocked destination is not tried for ten minutes. */
    if (_i)
        return;
    receiver_clear_script(phone);
    for (int waits = 0; waits < 20 && !has_ended(); waits++)
        fake_clock_advance(15000);
    ck_assert_int_eq(receiver_accepted_count(phone), 2);
    ASSERT_HAS(receiver_accepted(phone, 1)->text, "job1 (1) completed");
    ck_assert(has_ended());
}
END_TEST

START_TEST(it_does_not_detach_if_the_greeting_is_refused)
{
    struct receiver *phone = RECEIVER(RECEIVER_NTFY, .down = _i);

    start_slurm("RUNNING", NULL);
    RECEIVER_SCRIPT(phone, .status = 404);
    sandbox_defer(stop_cb, NULL);

    struct command_result result = ASK("follow", "--detach", "--ntfy", receiver_url(phone));

    ASSERT_STATUS(result, 1);
    ASSERT_HAS(result.err,
               _i ? "Check the URL's host and port" : "HTTP 404. Nothing is at this URL");
    ASSERT_LACKS(result.err, RECEIVER_URL_SECRET);
    ck_assert_str_eq(ASK("follow", "--stop").out, "No follow is running.\n");
}
END_TEST

START_TEST(no_greeting_goes_to_a_server_whose_quota_is_being_waited_for)
{
    struct receiver *phone = RECEIVER(RECEIVER_NTFY);

    start_slurm("RUNNING", NULL);
    DETACH("--ntfy", receiver_url(phone));
    RECEIVER_SCRIPT(phone, .status = 429, .body = "{\"code\":42908}");
    stage("FAILED", NULL);
    receiver_request(phone, 1);
    ASK("follow", "--stop");
    DETACH("--ntfy", receiver_url(phone), "--interval=1m");
    fake_clock_advance(70000);
    ck_assert_int_eq(receiver_request_count(phone), 2);
}
END_TEST

/* The named job ends meanwhile, so the first good round is also the last. */
START_TEST(a_detached_one_says_when_it_is_blind_and_when_it_sees_again)
{
    struct receiver *phone = RECEIVER(RECEIVER_NTFY);
    struct mail_server *server = MAIL_SERVER(0);

    start_slurm("RUNNING", NULL);
    DETACH("--ntfy", receiver_url(phone), "--email={user}@example.org", "--smtp",
           mail_server_url(server), _i ? "1" : NULL);
    fake_clock_advance(10000);
    ck_assert_int_eq(receiver_accepted_count(phone), 1);
    fake_slurm_program("squeue", "echo Unable to contact >&2; exit 1");

    const char *text = receiver_await_text(phone, "follow has not seen your jobs")->text;

    ASSERT_HAS(text, "Unable to contact");
    ASSERT_LACKS(text, "heartbeat");
    ASSERT_LACKS(text, "capture");
    mail_server_await(server, "STALE");
    stage("COMPLETED", NULL);
    fake_slurm_program("squeue", "cat queue");
    receiver_await_text(phone, "follow sees your jobs again");
    mail_server_await(server, "RECOVERED");
    WAIT_UNTIL(has_ended() == _i);
}
END_TEST

static void stage_task(int id, int array, int task, const char *state)
{
    const char *line = replace(fake_slurm_line(id, state, 0), sandbox_format("|%d|N/A|", id),
                               sandbox_format("|%d|%d|", array, task));
    const char *record =
        replace(fake_slurm_record(id, state, 0, ""), " JobName",
                sandbox_format(" ArrayJobId=%d ArrayTaskId=%d JobName", array, task));

    sandbox_write("queue", sandbox_format("%s%s", sandbox_read("queue"), as_mine(line)));
    sandbox_write(sandbox_format("job.%d", id), as_mine(record));
}

/* 15 is the task's own id. */
START_TEST(a_named_array_is_summed_up_and_a_named_task_is_told_alone)
{
    start_slurm(NULL, NULL);
    stage_task(11, 2, 1, "COMPLETED");
    stage_task(12, 2, 2, "COMPLETED");
    stage_task(2, 2, 3, "COMPLETED");
    stage_task(15, 3, 5, "COMPLETED");
    stage_task(3, 3, 6, "FAILED");

    struct process *follow = FOLLOW("2", _i ? "15" : "3_5");

    process_await_stdout(follow, "(3_5) completed");
    fake_clock_advance(25000);
    ck_assert_int_eq(process_wait(follow), 0);
    ck_assert_int_eq(test_count(process_stdout(follow), "FINISHED"), 1);
    ASSERT_HAS(process_stdout(follow), "3 tasks");
    ASSERT_LACKS(process_stdout(follow), "(2_1)");
    ASSERT_LACKS(process_stdout(follow), "3_6");
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("follow");
    TCase *tests = sandbox_add_case(suite, "follow");

    tcase_add_test(tests, it_spares_the_controller_and_tells_a_cancellation_by_anyone_unknown);
    tcase_add_loop_test(tests, named_jobs_are_told_however_they_end_and_again_when_asked_again, 0,
                        ROWS(ends));
    tcase_add_test(tests, a_quiet_job_is_not_told);
    tcase_add_test(tests, only_named_jobs_are_told_and_an_unknown_one_is_an_error);
    tcase_add_test(tests, another_destination_is_told_what_a_refusing_one_was_not);
    tcase_add_test(tests, what_could_never_tell_anything_does_not_start);
    tcase_add_test(tests, a_cancellation_is_told_when_accounting_is_late);
    tcase_add_loop_test(tests, the_logs_line_is_printed_but_sent_only_when_asked, 0, 2);
    tcase_add_loop_test(tests, either_child_is_started_again_and_neither_outlives_it, 0, 2);
    tcase_add_test(tests, a_detached_one_runs_until_it_is_stopped_and_a_second_says_where);
    tcase_add_test(tests, on_a_shared_home_another_host_is_told_which_has_it);
    tests = sandbox_add_case(suite, "delivery");
    tcase_add_loop_test(tests, an_alert_that_is_not_delivered_is_an_error, 0, ROWS(losses));
    tcase_add_loop_test(tests, one_that_is_stopped_fails_only_if_an_alert_is_owed, 0, 2);
    tcase_add_loop_test(tests, a_detached_one_outlasts_an_outage_or_a_block_and_then_ends, 0, 2);
    tcase_add_loop_test(tests, it_does_not_detach_if_the_greeting_is_refused, 0, 2);
    tcase_add_test(tests, no_greeting_goes_to_a_server_whose_quota_is_being_waited_for);
    tcase_add_loop_test(tests, a_detached_one_says_when_it_is_blind_and_when_it_sees_again, 0, 2);
    tcase_add_loop_test(tests, a_named_array_is_summed_up_and_a_named_task_is_told_alone, 0, 2);
    return suite;
}
