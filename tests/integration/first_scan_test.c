/* What a watch takes for history when it first reads a directory: copies of old captures, and a
 * directory that it knew under another path. */
#include <stdio.h>

#include "support/herald.h"

#define DEFAULT_BACKFILL "# backfill has its default\n"
#define ASK(...) HERALD(__VA_ARGS__, "-c", "jobherald.ini").out

enum {
    HOUR = 3600,
    DAY = 24 * HOUR,
    WAIT_AND_RUN = 660, /* of a fake job */
};

static struct receiver *configure(const char *watch_keys)
{
    struct receiver *hook = RECEIVER(RECEIVER_WEBHOOK);

    fake_clock_start();
    HERALD_CONFIGURE(watch_keys, receiver_section(hook, "hook"),
                     "[route all]\nevents = failures, warnings, started, array_finished\n"
                     "to = hook\n");
    return hook;
}

static struct fake_job ended_ago(struct fake_job job, int seconds)
{
    job.submitted = time(NULL) - seconds - WAIT_AND_RUN;
    job.nodes = sandbox_format("node%d", job.id);
    return job;
}

/* As a plain `cp` would leave it, a moment before the start. */
static void copy_in(const char *name, const char *text)
{
    const char *path = sandbox_format("captures/%s", name);

    sandbox_append(path, text);
    sandbox_age(path, 1);
}

static void copy_job(struct fake_job job, int seconds_ago)
{
    copy_in(sandbox_format("%d.txt", job.id), fake_job_snapshot(ended_ago(job, seconds_ago)));
}

static const char *without_header(struct fake_job job)
{
    return strstr(fake_job_snapshot(job), "JobId=");
}

static const struct {
    const char *keys;
    const char *told;
} backfills[] = {
    {DEFAULT_BACKFILL, "3:failed 4:failed"},
    {"backfill = 7d\n", "2:failed 3:failed 4:failed"},
    {"backfill = all\n", "1:failed 2:failed 3:failed 4:failed 5:failed"},
};

/* Job 3 may have ended just now, in a zone far to the west. */
START_TEST(a_copied_capture_goes_by_its_own_time)
{
    struct receiver *hook = configure(backfills[_i].keys);

    copy_job(FAKE_JOB(1), 60 * DAY);
    copy_job(FAKE_JOB(2), 2 * DAY);
    copy_job(FAKE_JOB(3), 20 * HOUR);
    copy_job(FAKE_JOB(4), 60);
    copy_in("5.txt", without_header(ended_ago(FAKE_JOB(5), 60 * DAY)));
    herald_start();
    ck_assert_str_eq(herald_all_told(hook), backfills[_i].told);
}
END_TEST

START_TEST(a_copied_capture_is_not_reported_as_this_weeks)
{
    struct receiver *hook = configure(DEFAULT_BACKFILL);

    copy_job(FAKE_JOB(1), 60 * DAY);
    copy_job(FAKE_JOB(2), 60 * DAY);
    sandbox_age("captures/2.txt", 2 * DAY);
    copy_job(FAKE_JOB(3), 3 * DAY);
    copy_in("all.txt", fake_job_snapshot(ended_ago(FAKE_JOB(4), 60 * DAY)));
    copy_in("all.txt", fake_job_snapshot(ended_ago(FAKE_JOB(5), 60)));
    herald_start();
    ck_assert_str_eq(herald_all_told(hook), "5:failed");
    ck_assert_str_eq(
        herald_list_events(herald_parse_lines(ASK("history", "--json", "--since", "7d"))),
        "3:failed 5:failed");
    ASSERT_HAS(ASK("explain", "1"), "Nobody was notified: history");
}
END_TEST

START_TEST(a_copied_array_gets_no_summary_and_a_running_job_is_followed)
{
    struct receiver *hook = configure(DEFAULT_BACKFILL);
    struct fake_job running = ended_ago(FAKE_JOB(7, .state = "RUNNING"), 5 * DAY);

    copy_job(FAKE_JOB(11, .array_job_id = 10, .array_task_id = "1", .state = "RUNNING"), 9 * DAY);
    copy_job(FAKE_JOB(11, .array_job_id = 10, .array_task_id = "1"), 9 * DAY);
    copy_job(FAKE_JOB(10, .array_job_id = 10, .array_task_id = "2"), 9 * DAY);
    copy_in("7.txt", fake_job_snapshot(running));
    herald_start();
    fake_clock_advance(60 * 1000);
    ck_assert_str_eq(herald_all_told(hook), "");

    running.state = "FAILED";
    running.captured = time(NULL);
    fake_job_append(running);
    ck_assert_str_eq(herald_all_told(hook), "7:failed");
}
END_TEST

START_TEST(a_capture_with_no_time_goes_by_its_file)
{
    struct receiver *hook = configure(DEFAULT_BACKFILL);
    char *text = sandbox_keep(strdup(without_header(FAKE_JOB(1))));

    memcpy(strstr(text, "EndTime=") + strlen("EndTime="), "Ystday", strlen("Ystday"));
    copy_in("1.txt", text);
    herald_start();
    ck_assert_str_eq(herald_all_told(hook), "1:failed");
}
END_TEST

static void watch_at(const char *name, const char *keys, struct receiver *hook)
{
    sandbox_write("jobherald.ini", sandbox_format("[daemon]\nstate_dir = state\n[watch %s]\n%s%s",
                                                  name, keys, receiver_section(hook, "hook")));
}

static void fail_in(const char *directory, int id, int seconds_ago)
{
    const char *path = sandbox_format("%s/%d.txt", directory, id);

    sandbox_write(path, fake_job_snapshot(ended_ago(FAKE_JOB(id), seconds_ago)));
    sandbox_age(path, seconds_ago);
}

static const struct {
    const char *name;
    bool runs_on; /* with the old path, after the move */
    const char *told;
} moves[] = {
    {"main", false, "1:failed 3:failed"},
    {"main", true, "1:failed 3:failed"},
    {"other", false, "1:failed"},
};

/* Job 2 is from before the last run, and was never in the old directory. */
START_TEST(a_watch_whose_directory_was_moved_reads_back_to_its_last_run)
{
    struct receiver *hook = RECEIVER(RECEIVER_WEBHOOK);

    fake_clock_start();
    fail_in("old", 9, 2 * DAY);
    watch_at("main", "directory = old\n", hook);

    struct process *daemon = herald_start();

    process_await_stderr(daemon, "first scan done");
    process_stop(daemon);
    fake_clock_shift_date(3 * DAY);
    fail_in("old", 1, 10);
    daemon = herald_start();
    receiver_await_job(hook, 1);
    fake_clock_advance(2000);
    process_stop(daemon);

    fake_clock_shift_date(6 * DAY);
    ck_assert_int_eq(rename("old", "captures"), 0);
    fail_in("captures", 2, 4 * DAY);
    fail_in("captures", 3, 2 * DAY);
    if (moves[_i].runs_on) {
        daemon = herald_start();
        fake_clock_advance(2000);
        process_stop(daemon);
    }
    watch_at(moves[_i].name, "directory = captures\n", hook);
    daemon = herald_start();
    process_await_stderr(daemon, "first scan done");
    ck_assert_str_eq(herald_all_told(hook), moves[_i].told);
}
END_TEST

START_TEST(a_watch_whose_pattern_changed_reads_back_to_its_last_run)
{
    struct receiver *hook = RECEIVER(RECEIVER_WEBHOOK);

    fake_clock_start();
    fail_in("captures", 1, 10);
    watch_at("main", "directory = captures\npattern = 1.*\n", hook);

    struct process *daemon = herald_start();

    process_await_stderr(daemon, "sent job 1 ");
    process_stop(daemon);
    fake_clock_shift_date(3 * DAY);
    fail_in("captures", 2, 2 * DAY);
    fail_in("captures", 3, 9 * DAY);
    watch_at("main", "directory = captures\n", hook);
    process_await_stderr(herald_start(), "first scan done");
    ck_assert_str_eq(herald_all_told(hook), "1:failed 2:failed");
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("first_scan");
    TCase *tests = sandbox_add_case(suite, "first_scan");

    tcase_add_loop_test(tests, a_copied_capture_goes_by_its_own_time, 0, ROWS(backfills));
    tcase_add_test(tests, a_copied_capture_is_not_reported_as_this_weeks);
    tcase_add_test(tests, a_copied_array_gets_no_summary_and_a_running_job_is_followed);
    tcase_add_test(tests, a_capture_with_no_time_goes_by_its_file);
    tcase_add_loop_test(tests, a_watch_whose_directory_was_moved_reads_back_to_its_last_run, 0,
                        ROWS(moves));
    tcase_add_test(tests, a_watch_whose_pattern_changed_reads_back_to_its_last_run);
    return suite;
}
