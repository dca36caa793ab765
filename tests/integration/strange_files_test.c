/* What `replay` and the daemon do with files that are no captures, or no files at all. */
#include <sys/stat.h>
#include <unistd.h>

#include "support/herald.h"

#define BYTES(text) text, sizeof(text) - 1

static const struct {
    const char *bytes;
    size_t size;
    const char *cause;
} others[] = {
    {BYTES("\x1F\x8B\x08\0\0\0"), "gzip"},
    {BYTES("\177ELF\2\1\1\0\0\0\0\0"), "binary data"},
    {BYTES("JobID|State|ExitCode\n7|FAILED|1:0\n"), "sacct"},
    {BYTES("  JOBID PARTITION NAME\n      7 main train\n"), "squeue"},
    {BYTES("epoch 1\nslurmstepd: error: JobId=7 JobState=FAILED\n"), "job's log"},
    {BYTES("slurm_load_jobs error: Invalid job id specified\n"), "Invalid job id"},
    {BYTES("{\"jobs\": []}\n"), "JSON"},
    {BYTES(""), "empty"},
};

static void assert_job_1_failed(struct command_result result)
{
    ck_assert_str_eq(herald_list_events(herald_parse_lines(result.out)), "1:failed");
}

START_TEST(another_kind_of_file_is_named_once_with_its_cause)
{
    sandbox_write_bytes("captures/0.txt", others[_i].bytes, others[_i].size);
    fake_job_append(FAKE_JOB(1));

    /* It is a failure only when it was asked for by name. */
    struct command_result found = HERALD("replay", "--json", "captures");
    struct command_result named = HERALD("replay", "--json", "captures/0.txt", "captures/1.txt");

    ASSERT_STATUS(found, 0);
    ASSERT_STATUS(named, 1);
    for (int i = 0; i < 2; i++) {
        struct command_result result = i ? named : found;

        assert_job_1_failed(result);
        ck_assert_int_eq(test_count(result.err, "captures/0.txt"), 1);
        ASSERT_HAS(result.err, others[_i].cause);
    }
}
END_TEST

static void make_non_files(void)
{
    fake_job_append(FAKE_JOB(1));
    sandbox_write("outside.txt", fake_job_snapshot(FAKE_JOB(2)));
    ck_assert_int_eq(mkfifo("captures/fifo", 0600), 0);
    ck_assert_int_eq(symlink("loop", "captures/loop"), 0);
    ck_assert_int_eq(symlink(".", "captures/here"), 0);
    ck_assert_int_eq(symlink("/dev/zero", "captures/zero"), 0);
    ck_assert_int_eq(symlink("../outside.txt", "captures/link.txt"), 0);
}

START_TEST(pipes_devices_and_links_in_a_directory_are_passed_over)
{
    make_non_files();

    struct command_result result = HERALD("replay", "--json", "captures");

    ASSERT_STATUS(result, 0);
    assert_job_1_failed(result);
}
END_TEST

static const char *const non_files[][2] = {
    {"captures/fifo", "empty"}, {"captures/zero", "a device"}, {"captures/loop", "symbolic links"}};

START_TEST(one_that_is_named_fails_without_blocking)
{
    make_non_files();

    struct command_result result = HERALD("replay", "--json", non_files[_i][0], "captures/1.txt");

    ASSERT_STATUS(result, 1);
    assert_job_1_failed(result);
    ASSERT_HAS(result.err, non_files[_i][0]);
    ASSERT_HAS(result.err, non_files[_i][1]);
}
END_TEST

START_TEST(a_link_that_is_named_is_followed)
{
    make_non_files();
    ASSERT_HAS(HERALD("replay", "captures/link.txt").out, "FAILED: train (2)");
}
END_TEST

START_TEST(the_daemon_logs_a_new_state_once_and_reads_past_a_long_line)
{
    sandbox_write("captures/1.txt", sandbox_repeat("a long line ", 1024 * 1024));
    fake_job_append(FAKE_JOB(1, .state = "HIBERNATING"));
    fake_job_append(FAKE_JOB(1, .state = "HIBERNATING", .reason = "Other"));
    fake_job_append(FAKE_JOB(1));

    struct process *daemon = herald_start_with(NULL, ARGS("run", "captures"));

    process_await_stdout(daemon, "FAILED: train (1)");
    process_stop(daemon);
    ck_assert_int_eq(test_count(process_stderr(daemon), "HIBERNATING"), 1);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("strange files");
    TCase *tests = sandbox_add_case(suite, "strange files");

    tcase_add_loop_test(tests, another_kind_of_file_is_named_once_with_its_cause, 0, ROWS(others));
    tcase_add_test(tests, pipes_devices_and_links_in_a_directory_are_passed_over);
    tcase_add_loop_test(tests, one_that_is_named_fails_without_blocking, 0, ROWS(non_files));
    tcase_add_test(tests, a_link_that_is_named_is_followed);
    tcase_add_test(tests, the_daemon_logs_a_new_state_once_and_reads_past_a_long_line);
    return suite;
}
