/* `jobherald restore`: what it refuses, what it keeps, and what the next start sends. */
#include <sys/stat.h>
#include <unistd.h>

#include "support/herald.h"

#define ASK(...) HERALD(__VA_ARGS__, "-c", "jobherald.ini")
#define DATABASE "state/state.db"
#define KEPT DATABASE ".before-restore-1"

enum mishap {
    MISHAP_NONE,
    MISHAP_DAMAGED,
    MISHAP_DELETED,
    MISHAP_STARTED_AFRESH, /* deleted, and a daemon has taken all captures for history */
    MISHAP_COUNT,
};

static const char *succeed(struct command_result result)
{
    ASSERT_STATUS(result, 0);
    return result.out;
}

static void fail_job(int id)
{
    fake_job_append(FAKE_JOB(id, .nodes = sandbox_format("node%d", id)));
}

static void await_empty_queue(void)
{
    WAIT_UNTIL(!ASK("queue", "--json").out[0]);
}

static void suffer(enum mishap mishap)
{
    if (mishap == MISHAP_DAMAGED)
        ck_assert_int_eq(truncate(DATABASE, 5000), 0);
    if (mishap >= MISHAP_DELETED) {
        sandbox_remove(DATABASE);
        sandbox_remove(DATABASE "-wal");
    }
    if (mishap == MISHAP_STARTED_AFRESH) {
        sandbox_write("afresh.ini", "[daemon]\nstate_dir = state\n"
                                    "[watch main]\ndirectory = captures\nbackfill = none\n");
        fake_clock_shift_date(3600);

        struct process *daemon = herald_start_with(NULL, ARGS("run", "-c", "afresh.ini"));

        process_await_stderr(daemon, "first scan done");
        process_stop(daemon);
    }
}

/* Job 701 is sent before the backup, and job 702 is in its queue. Job 703 is sent after it. Job 704
 * reaches only one destination. Job 705 fails during the outage. */
START_TEST(each_destination_gets_each_alert_once)
{
    struct receiver *hook = RECEIVER(RECEIVER_WEBHOOK);
    struct receiver *chat = RECEIVER(RECEIVER_SLACK);

    HERALD_CONFIGURE(receiver_section(hook, "hook"), receiver_section(chat, "chat"),
                     "[route all]\nto = hook, chat\nevents = failures\n");

    struct process *daemon = herald_start();

    fail_job(701);
    receiver_await_job(chat, 701);
    await_empty_queue();
    RECEIVER_SCRIPT(chat, .status = 503);
    fail_job(702);
    receiver_await_job(hook, 702);
    succeed(ASK("backup", "copy"));
    receiver_clear_script(chat);
    fail_job(703);
    receiver_await_job(chat, 703);
    await_empty_queue();
    RECEIVER_SCRIPT(chat, .status = 503);
    fail_job(704);
    process_await_stderr(daemon, "sent job 704 ");
    process_stop(daemon);
    receiver_clear_script(chat);
    fail_job(705);

    suffer((enum mishap)_i);
    succeed(ASK("restore", "copy"));
    herald_start();
    herald_catch_up(chat);
    ck_assert_str_eq(herald_all_told(hook),
                     "701:failed 702:failed 703:failed 704:failed 705:failed");
    for (int job = 701; job <= 705; job++)
        ck_assert_msg(receiver_times_told(chat, job) == 1, "job %d: %d times", job,
                      receiver_times_told(chat, job));
    ck_assert_str_eq(herald_list_events(herald_parse_lines(ASK("history", "--json").out)),
                     "701:failed 702:failed 703:failed 704:failed 705:failed");
}
END_TEST

static struct process *start_and_back_up(struct receiver *receiver)
{
    HERALD_CONFIGURE(receiver_section(receiver, "ops"));

    struct process *daemon = herald_start();

    herald_catch_up(receiver);
    await_empty_queue();
    succeed(ASK("backup", "copy"));
    return daemon;
}

START_TEST(with_no_evidence_all_since_the_backup_is_sent)
{
    struct receiver *hook = RECEIVER(RECEIVER_WEBHOOK);
    struct process *daemon = start_and_back_up(hook);

    fail_job(1);
    receiver_await_job(hook, 1);
    process_stop(daemon);
    fail_job(2);
    sandbox_remove("state");
    ASSERT_HAS(succeed(ASK("restore", "copy")), "sent again");
    herald_start();
    ck_assert_str_eq(herald_all_told(hook), "1:failed 1:failed 2:failed");
}
END_TEST

START_TEST(what_is_raised_again_keeps_its_date)
{
    struct receiver *hook = RECEIVER(RECEIVER_WEBHOOK);
    struct process *daemon = start_and_back_up(hook);

    fail_job(1);
    process_await_stderr(daemon, "sent job 1 ");
    process_stop(daemon);
    suffer((enum mishap)_i);
    fake_clock_shift_date(3L * 86400);
    fail_job(2);
    succeed(ASK("restore", "copy"));
    herald_start();
    ck_assert_str_eq(herald_all_told(hook), "1:failed 2:failed");
    ck_assert_str_eq(
        herald_list_events(herald_parse_lines(ASK("history", "--json", "--since", "1d").out)),
        "2:failed");
}
END_TEST

/* A second restore must pass on what the first one learnt. */
START_TEST(an_unsent_alert_outlives_its_capture_and_a_muted_one_stays_quiet)
{
    struct receiver *hook = RECEIVER(RECEIVER_WEBHOOK);
    struct process *daemon = start_and_back_up(hook);

    succeed(ASK("mute", "--user", "user1", "--for", "1h"));
    RECEIVER_SCRIPT(hook, .status = 503);
    fail_job(1);
    fail_job(2);
    WAIT_UNTIL(ASK("explain", "1").status == 0 && ASK("explain", "2").status == 0);
    process_kill(daemon);
    sandbox_remove("captures/2.txt");
    receiver_clear_script(hook);
    for (int i = 0; i <= _i; i++)
        succeed(ASK("restore", "copy"));
    herald_start();
    ck_assert_str_eq(herald_all_told(hook), "2:failed");
}
END_TEST

static void show_task(int task, const char *state)
{
    fake_job_append(FAKE_JOB(100 + task, .user = "ann", .array_job_id = 100, .state = state,
                             .array_task_id = sandbox_format("%d", task)));
}

/* After the backup, the first failure is sent. In the later rows a second waits for the summary. */
START_TEST(a_running_array_gets_its_summary)
{
    struct receiver *chat = RECEIVER(RECEIVER_SLACK);
    bool has_second = _i >= MISHAP_COUNT;

    for (int task = 0; task < 3; task++)
        show_task(task, "RUNNING");

    struct process *daemon = start_and_back_up(chat);

    show_task(1, "FAILED");
    receiver_await_text(chat, "(100_1) exited");
    show_task(2, has_second ? "FAILED" : "COMPLETED");
    herald_catch_up(chat);
    process_stop(daemon);

    suffer((enum mishap)(_i % MISHAP_COUNT));
    succeed(ASK("restore", "copy"));
    daemon = herald_start();
    herald_catch_up(chat);
    show_task(0, "COMPLETED");
    fake_clock_advance(120 * 1000);
    ck_assert_int_eq(receiver_times_shown(chat, has_second ? "--array=1-2" : "--array=1"), 1);
    ck_assert_int_eq(receiver_times_shown(chat, "(100_1) exited"), 1);

    int count = herald_count_messages(chat);

    process_stop(daemon);
    suffer((enum mishap)(_i % MISHAP_STARTED_AFRESH));
    succeed(ASK("restore", "copy"));
    herald_start();
    fake_clock_advance(120 * 1000);
    ck_assert_int_eq(herald_count_messages(chat), count);
    ck_assert_str_eq(ASK("queue", "--json").out, "");
}
END_TEST

/* Jobs 1 and 2 ran at the backup. Job 1 has ended since, and its capture is gone. Job 2 is captured
 * once more, and then really vanishes. */
START_TEST(a_job_that_ran_at_the_backup_has_not_vanished)
{
    struct receiver *hook = RECEIVER(RECEIVER_WEBHOOK);

    HERALD_CONFIGURE(receiver_section(hook, "hook"), "[warnings]\nvanished_after = 1m\n",
                     "[route all]\nto = hook\nevents = failures, vanished\n");
    fake_job_append(FAKE_JOB(1, .state = "RUNNING"));
    fake_job_append(FAKE_JOB(2, .state = "RUNNING"));

    struct process *daemon = herald_start();

    herald_catch_up(hook);
    await_empty_queue();
    succeed(ASK("backup", "copy"));
    process_stop(daemon);
    sandbox_remove("captures/1.txt");
    fake_clock_advance(60 * 1000);
    succeed(ASK("restore", "copy"));
    herald_start();
    fake_job_append(FAKE_JOB(2, .state = "RUNNING", .run_seconds = 400));
    for (int round = 0; round < 12; round++) {
        fake_job_append(FAKE_JOB(3, .state = "RUNNING", .run_seconds = 400 + 15 * round));
        fake_clock_advance(15 * 1000);
    }
    ck_assert_str_eq(herald_all_told(hook), "2:vanished");
}
END_TEST

static void assert_refused(struct command_result result, int status, const char *words)
{
    ASSERT_STATUS(result, status);
    ASSERT_HAS(result.err, words);
    ck_assert_int_ne(access(KEPT, F_OK), 0);
    ck_assert_int_ne(access(DATABASE ".restoring", F_OK), 0);
    ASSERT_STATUS(ASK("explain", "1"), 0);
}

START_TEST(a_restore_that_cannot_work_changes_nothing)
{
    struct receiver *hook = RECEIVER(RECEIVER_WEBHOOK);
    struct process *daemon = start_and_back_up(hook);

    fail_job(1);
    receiver_await_job(hook, 1);
    assert_refused(ASK("restore", "copy"), 1, "already running");
    process_stop(daemon);

    sandbox_write("empty", "");
    sandbox_copy("copy", "cut");
    ck_assert_int_eq(truncate("cut", 20000), 0);
    assert_refused(ASK("restore", "missing"), 1, "missing: cannot read it");
    assert_refused(ASK("restore", "empty"), 1, "not a jobherald database");
    assert_refused(ASK("restore", "jobherald.ini"), 1, "not a database");
    assert_refused(ASK("restore", "cut"), 1, "damaged");
    assert_refused(ASK("restore", DATABASE), 2, "not the database itself");
    assert_refused(ASK("restore"), 2, "name the copy");
}
END_TEST

/* The files are what a restore that was killed leaves. */
START_TEST(the_replaced_state_is_kept_whole_and_can_be_restored)
{
    struct receiver *hook = RECEIVER(RECEIVER_WEBHOOK);
    struct process *daemon = start_and_back_up(hook);

    fail_job(1);
    process_await_stderr(daemon, "sent job 1 ");
    process_kill(daemon);
    sandbox_write(DATABASE ".restoring", "half a copy");
    sandbox_write(DATABASE ".restoring-journal", "half a journal");
    ASSERT_HAS(succeed(ASK("restore", "copy")), KEPT);
    ASSERT_STATUS(ASK("explain", "1"), 1);
    ck_assert_int_ne(access("copy-wal", F_OK), 0);

    ASSERT_HAS(succeed(ASK("restore", KEPT)), DATABASE ".before-restore-2");
    ASSERT_STATUS(ASK("explain", "1"), 0);
    herald_start();
    ck_assert_str_eq(herald_all_told(hook), "1:failed");
}
END_TEST

static const mode_t modes[][2] = {{0700, 0600}, {0750, 0640}};

START_TEST(the_database_is_as_private_as_its_directory)
{
    struct stat status;

    process_stop(start_and_back_up(RECEIVER(RECEIVER_WEBHOOK)));
    ck_assert_int_eq(chmod("state", modes[_i][0]), 0);
    ck_assert_int_eq(chmod("copy", 0666), 0);
    succeed(ASK("restore", "copy"));
    ck_assert_int_eq(stat(DATABASE, &status), 0);
    ck_assert_int_eq(status.st_mode & 0777, modes[_i][1]);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("restore");
    TCase *tests = sandbox_add_case(suite, "restore");

    tcase_add_loop_test(tests, each_destination_gets_each_alert_once, 0, MISHAP_COUNT);
    tcase_add_loop_test(tests, what_is_raised_again_keeps_its_date, 0, MISHAP_DELETED);
    tcase_add_test(tests, with_no_evidence_all_since_the_backup_is_sent);
    tcase_add_loop_test(tests, an_unsent_alert_outlives_its_capture_and_a_muted_one_stays_quiet, 0,
                        2);
    tcase_add_loop_test(tests, a_running_array_gets_its_summary, 0, MISHAP_COUNT + 2);
    tcase_add_test(tests, a_job_that_ran_at_the_backup_has_not_vanished);
    tcase_add_test(tests, a_restore_that_cannot_work_changes_nothing);
    tcase_add_test(tests, the_replaced_state_is_kept_whole_and_can_be_restored);
    tcase_add_loop_test(tests, the_database_is_as_private_as_its_directory, 0, ROWS(modes));
    return suite;
}
