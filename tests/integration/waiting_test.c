/* Jobs that wait on their owner's other jobs, from the collector to the event: drivers, and jobs
 * that a limit for each user holds back. */
#include "support/fake_slurm.h"
#include "support/herald.h"

#define USER_LIMIT "QOSMaxCpuPerUserLimit"

/* Job 1 is PENDING for `reason`. Its owner's job 2 is in the state `other`. */
static void stage(const char *reason, const char *other)
{
    fake_slurm_stage(
        sandbox_format("%s%s", fake_slurm_line(1, "PENDING", 0), fake_slurm_line(2, other, 0)),
        sandbox_format("%s%s",
                       fake_slurm_record(1, sandbox_format("PENDING Reason=%s", reason), 0, ""),
                       fake_slurm_record(2, other, 0, "")),
        NULL);
}

/* Each test has a process of its own. */
static long shift_seconds;

/* Each round is a new collector's, so only the files can carry the count. */
static void capture_after(int minutes)
{
    fake_clock_shift_date(shift_seconds += minutes * 60L);

    struct command_result result =
        herald_command(fake_slurm_options(), ARGS("capture", "captures", "--once"));

    ASSERT_STATUS(result, 0);
    sandbox_age("captures/1.txt", 0);
}

static const char *stuck(void)
{
    return HERALD("replay", "--events", "stuck", "captures").out;
}

static const struct {
    const char *reason;
    const char *other;
    bool is_stuck;
} waits[] = {
    {USER_LIMIT, "PENDING", true},
    {"QOSMaxGRESPerUser", "COMPLETED", true},
    {"MaxCpuRunMinsPerUser", "PENDING", true},
    {"AssocMaxJobsLimit", "PENDING", true},
    {USER_LIMIT, "RUNNING", false},
    {"MaxCpuPerAccount", "PENDING", false},
    {"QOSGrpCpuLimit", "PENDING", false},
    {"Priority", "PENDING", false},
};

START_TEST(a_long_wait_on_a_users_limit_is_stuck_if_nothing_of_theirs_runs)
{
    stage(waits[_i].reason, waits[_i].other);
    capture_after(0);
    capture_after(20);
    ck_assert_str_eq(stuck(), "");
    capture_after(11);
    if (waits[_i].is_stuck)
        ASSERT_HAS(stuck(), "STUCK: job1 (1) cannot start: it waits on a limit for each user");
    else
        ck_assert_str_eq(stuck(), "");
}
END_TEST

START_TEST(the_wait_counts_from_the_end_of_the_owners_last_job)
{
    struct receiver *hook = RECEIVER(RECEIVER_WEBHOOK);

    HERALD_CONFIGURE(receiver_section(hook, "hook"),
                     "[route all]\nevents = stuck, failed\nto = hook\n");
    stage("Priority", "PENDING");
    capture_after(0);
    stage(USER_LIMIT, "PENDING");
    capture_after(60);
    capture_after(20);
    stage(USER_LIMIT, "RUNNING");
    capture_after(1);
    stage(USER_LIMIT, "COMPLETED");
    capture_after(60);
    capture_after(29);

    struct process *daemon = herald_start();

    ck_assert_str_eq(herald_all_told(hook), "");
    process_stop(daemon);
    capture_after(5);
    capture_after(10);
    ASSERT_HAS(stuck(), "job1");
    herald_start();
    receiver_await_job(hook, 1);
    ck_assert_str_eq(herald_all_told(hook), "1:stuck");
}
END_TEST

START_TEST(a_stalled_jobs_file_is_seldom_rewritten)
{
    stage(USER_LIMIT, "PENDING");
    capture_after(0);
    capture_after(600);

    const char *file = sandbox_read("captures/1.txt");

    capture_after(60);
    ck_assert_str_eq(sandbox_read("captures/1.txt"), file);
    ck_assert_int_eq(test_count(file, "JobId="), 1);
}
END_TEST

START_TEST(a_drivers_entry_names_a_job_that_came_after_its_start)
{
    const char *child = "2|1001|PENDING|0|2026-01-02T03:09:00|0|N/A|N/A|0:00|10:00|2|N/A|main||"
                        "alice|N/A|800|\n";

    fake_slurm_stage(sandbox_format("%s%s", fake_slurm_line(1, "RUNNING", 0), child),
                     fake_slurm_record(1, "RUNNING", 0, ""), NULL);
    capture_after(0);
    ASSERT_HAS(sandbox_read("captures/1.txt"), "\nMayAwait=2\n");
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("waiting");
    TCase *tests = sandbox_add_case(suite, "waiting");

    tcase_add_loop_test(tests, a_long_wait_on_a_users_limit_is_stuck_if_nothing_of_theirs_runs, 0,
                        ROWS(waits));
    tcase_add_test(tests, the_wait_counts_from_the_end_of_the_owners_last_job);
    tcase_add_test(tests, a_stalled_jobs_file_is_seldom_rewritten);
    tcase_add_test(tests, a_drivers_entry_names_a_job_that_came_after_its_start);
    return suite;
}
