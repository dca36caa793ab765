/* From accounting's rows for a job and its steps, through the collector, to the alerts. The rows
 * are in the shapes that Slurm 22.05 and 26.05 gave. */
#include "support/fake_slurm.h"
#include "support/herald.h"

/* The rows are in the file "rows", as "JobIDRaw|State|ExitCode|DerivedExitCode|Submit|Start|End",
 * with times as seconds. The job was submitted at second 5. */
#define SACCT                                                                                      \
    "[ \"$1\" != --version ] || exec cat version\n"                                                \
    "exec awk -F'|' -v format=\"${5#*=}\" -v delimiter=\"$7\" -v only=\"$8\" '\n"                  \
    "function at(s) { return s == \"\" ? \"Unknown\" : sprintf(\"2026-01-02T03:04:%02d\", s) }\n"  \
    "only == \"--allocations\" && ($1 != 1 || $2 == \"RESIZING\") { next }\n"                      \
    "{ v[\"JobIDRaw\"] = v[\"JobID\"] = $1; v[\"State\"] = $2; v[\"ExitCode\"] = $3\n"             \
    "  v[\"DerivedExitCode\"] = $4; v[\"Submit\"] = at($5); v[\"Start\"] = at($6)\n"               \
    "  v[\"End\"] = at($7); v[\"Elapsed\"] = sprintf(\"00:00:%02d\", $7 - $6)\n"                   \
    "  v[\"UID\"] = 1001; v[\"User\"] = \"alice\"; v[\"JobName\"] = \"job1\"\n"                    \
    "  v[\"NodeList\"] = \"node1\"; v[\"Partition\"] = \"main\"; v[\"WorkDir\"] = \"/\"\n"         \
    "  v[\"Timelimit\"] = \"00:10:00\"; count = split(format, names, \",\")\n"                     \
    "  for (i = 1; i <= count; i++) printf \"%s%s\", v[names[i]], delimiter; print \"\" }' rows"

static void sed(const char *script, const char *path)
{
    ASSERT_STATUS(
        herald_command(&(struct process_options){.program = "/bin/sed"}, ARGS("-i", script, path)),
        0);
}

/* Job 1 as the controller shows it; with a `state` of NULL it has been forgotten. */
static void stage(const char *state, const char *code, const char *derived)
{
    if (state)
        fake_slurm_stage(fake_slurm_line(1, state, 0), fake_slurm_record(1, state, 0, ""), NULL);
    else
        fake_slurm_stage("", "", NULL);
    if (state)
        sed(sandbox_format("s/ExitCode=3:0/ExitCode=%s\\n   DerivedExitCode=%s/", code, derived),
            "listing");
    fake_slurm_program("sacct", SACCT);
}

/* One round, which also looks for missed ends. */
static void capture(const char *version, const char *rows)
{
    sandbox_write("version", sandbox_format("slurm %s\n", version));
    sandbox_write("rows", rows);
    sandbox_write("captures/.accounted", sandbox_format("%lld\n", (long long)time(NULL) - 60));
    ASSERT_STATUS(herald_command(fake_slurm_options(), ARGS("capture", "captures", "--once")), 0);
}

#define REPLAY(...) HERALD("replay", "--events", "failures,completed,warnings", __VA_ARGS__).out

static const char *events(void)
{
    return herald_list_events(herald_parse_lines(REPLAY("--json", "captures")));
}

#define OLD "22.05.8"
#define NEW "26.05.3"

/* The steps of a job that completed at second 30. */
static const struct {
    const char *version;
    const char *derived;
    const char *steps;
    const char *says; /* NULL if all is well */
} steps[] = {
    {OLD, "0:9", "1.0|CANCELLED by 1001|0:9||6|6|20\n", NULL},
    {OLD, "0:2", "1.0|CANCELLED|0:2||6|6|20\n", NULL},
    {OLD, "0:15", "1.0|CANCELLED|0:15||6|6|30\n", NULL},
    {OLD, "0:9", "1.0|CANCELLED|0:9||6|6|30\n", NULL},
    {OLD, "143:0", "1.0|FAILED|15:0||6|6|30\n", NULL},
    {OLD, "1:0", "1.0|FAILED|1:0||6|6|34\n", NULL},
    {NEW, "0:15", "1.0|CANCELLED|0:15||6|6|30\n1.1|CANCELLED|||||30\n", NULL},
    {NEW, "6:0", "1.0|CANCELLED|||||30\n1.1|FAILED|6:0||6|6|9\n", "step 1 exited with code 6\n"},
    {OLD, "1:0", "1.0|FAILED|1:0||6|6|31\n", "step 0 exited with code 1\n"},
    {OLD, "0:9", "1.0|CANCELLED|0:9||6|6|20\n", "step 0 was killed by SIGKILL"},
    {OLD, "0:15", "1.0|CANCELLED|0:15||6|6|30\n1.1|CANCELLED|0:11||6|6|9\n",
     "step 1 was killed by SIGSEGV"},
    {OLD, "0:125", "1.0|OUT_OF_MEMORY|0:125||6|6|31\n", "step 0 ran out of memory"},
    {OLD, "139:0", "1.0|FAILED|11:0||6|6|9\n", "step 0 exited with code 139\n"},
    {OLD, "128:0", "1.0|FAILED|0:0||6|6|9\n", "step 0 exited with code 128\n"},
    {OLD, "255:0", "1.0|FAILED|127:0||6|6|9\n", "step 0 exited with code 255\n"},
    {OLD, "20:0", "1.0|FAILED|11:0||6|6|9\n1.1|FAILED|20:0||9|9|9\n", "with code 11\n"},
    {OLD, "200:0", "1.0|FAILED|11:0||6|6|9\n1.1|FAILED|72:0||9|9|9\n", "with code 11 or 139\n"},
    {OLD, "139:0", "1.0|FAILED|11:0||6|6|9\n1.1|FAILED|11:0||9|9|9\n", "with code 11 or 139\n"},
    {NEW, "139:0", "1.0|FAILED|11:0||6|6|9\n1.1|FAILED|139:0||9|9|9\n", "with code 11\n"},
};

START_TEST(only_a_step_that_failed_is_told_and_with_its_whole_code)
{
    stage("COMPLETED", "0:0", steps[_i].derived);
    capture(steps[_i].version,
            sandbox_format("1|COMPLETED|0:0|%s|5|5|30\n1.batch|COMPLETED|0:0||5|5|30\n%s",
                           steps[_i].derived, steps[_i].steps));
    if (steps[_i].says) {
        ck_assert_str_eq(events(), "1:completed 1:completed_with_errors");
        ASSERT_HAS(REPLAY("captures"), steps[_i].says);
    } else {
        ck_assert_str_eq(events(), "1:completed");
        ASSERT_LACKS(REPLAY("captures"), "step");
    }
}
END_TEST

#define FAILED(code) "1|FAILED|" code "|0:0|5|5|30\n1.batch|FAILED|" code "||5|5|30\n"
#define FIRST_RUN "1|REQUEUED|0:0|139:0|1|1|5\n1.0|FAILED|11:0||1|1|2\n"

static const struct {
    const char *version;
    const char *rows;
    const char *says;
    const char *never_says;
} forgotten[] = {
    {OLD, FAILED("11:0"), "exited with code 11 or 139 after", "SIGSEGV"},
    {OLD, FAILED("127:0"), "exited with code 127 or 255 after", "PATH"},
    {OLD, FAILED("0:0"), "exited with code 128 after", " or "},
    {OLD, FAILED("0:9"), "was killed by SIGKILL", "code"},
    {"25.05.4", FAILED("1:0"), "exited with code 1 or 129 after", "SIGHUP"},
    {"25.11.0", FAILED("127:0"), "PATH", "255"},
    {NEW, FAILED("139:0"), "exited with code 139 (probably SIGSEGV", " or "},
    {OLD, "1|FAILED|11:0|139:0|5|5|30\n1.batch|FAILED|11:0||5|5|30\n1.0|FAILED|11:0||6|6|30\n",
     "exited with code 139 (probably SIGSEGV", "code 11"},
    /* DerivedExitCode is the first run's. */
    {OLD, FIRST_RUN "1|COMPLETED|0:0|139:0|5|9|30\n1.0|COMPLETED|0:0||9|9|30\n", "completed after",
     "step"},
    {OLD, FIRST_RUN "1|COMPLETED|0:0|139:0|5|9|30\n1.0|FAILED|11:0||9|9|20\n",
     "step 0 exited with code 11 or 139", "a step"},
    {OLD, FIRST_RUN "1|FAILED|11:0|139:0|5|9|30\n1.batch|FAILED|11:0||9|9|30\n",
     "exited with code 11 or 139 after", "SIGSEGV"},
};

START_TEST(a_forgotten_jobs_code_is_whole_or_said_to_be_in_doubt)
{
    stage(NULL, NULL, NULL);
    capture(forgotten[_i].version, forgotten[_i].rows);
    ASSERT_HAS(REPLAY("captures"), forgotten[_i].says);
    ASSERT_LACKS(REPLAY("captures"), forgotten[_i].never_says);
}
END_TEST

START_TEST(what_scontrol_showed_while_the_job_completed_settles_its_code)
{
    stage("COMPLETING", "139:0", "0:0");
    capture(OLD, "");
    stage(NULL, NULL, NULL);
    capture(OLD, FAILED("11:0"));
    ASSERT_HAS(REPLAY("captures"), "exited with code 139 (probably");
}
END_TEST

START_TEST(accounting_tells_whether_a_job_that_stays_completing_was_cancelled)
{
    stage("COMPLETING", "0:0", "0:0");
    capture(OLD, _i ? "1|CANCELLED by 0|0:0|0:0|5|5|30\n" : "1|COMPLETED|0:0|0:0|5|5|30\n");
    if (_i)
        ASSERT_HAS(REPLAY("captures"), "was cancelled by root");
    else
        ck_assert_str_eq(events(), "");
}
END_TEST

static const char *const resized[][2] = {
    {OLD, "1|RESIZING|0:0|0:0|5|5|10\n1.batch|RESIZING|0:0||5|5|10\n1.0|FAILED|3:0||6|6|7\n"
          "1|RESIZING|0:0|3:0|10|5|20\n1|CANCELLED by 1001|0:0|3:0|20|5|30\n"},
    {NEW, "1|RESIZING|0:0|0:0|5|5|10\n1.batch|CANCELLED|0:15||5|5|30\n1.0|FAILED|3:0||6|6|7\n"
          "2|RUNNING|0:0|0:0|7|7|\n1|RESIZING|0:0|3:0|10|10|20\n"
          "1|CANCELLED by 1001|0:0|3:0|20|20|30\n"},
};

static void assert_one_cancellation(void)
{
    ck_assert_str_eq(events(), "1:cancelled");
    ck_assert_int_eq(test_count(sandbox_read("captures/1.txt"), "JobState=CANCELLED"), 1);
    ASSERT_HAS(REPLAY("captures"), "was cancelled by its owner");
    ASSERT_HAS(sandbox_read("captures/1.txt"), "FailedStep=0\nStepExitCode=3:0\n");
}

START_TEST(a_resized_job_ends_once_with_its_canceller)
{
    stage("CANCELLED", "0:15", "3:0");
    capture(resized[_i][0], resized[_i][1]);
    stage(NULL, NULL, NULL);
    capture(resized[_i][0], resized[_i][1]);
    assert_one_cancellation();
}
END_TEST

START_TEST(a_resized_jobs_missed_end_is_that_of_its_one_run)
{
    stage("RUNNING", "0:0", "0:0");
    capture(resized[_i][0], "");
    stage(NULL, NULL, NULL);
    capture(resized[_i][0], resized[_i][1]);
    capture(resized[_i][0], resized[_i][1]);
    assert_one_cancellation();
    ASSERT_HAS(REPLAY("captures"), "after 25s");
}
END_TEST

/* The job was resized at second 3 and requeued at second 5, and its second run reused the row. */
START_TEST(a_run_after_a_resized_one_ends_once_and_has_only_its_own_steps)
{
    const char *rows =
        "1|RESIZING|0:0|3:0|1|1|3\n1.0|FAILED|3:0||1|1|2\n1|COMPLETED|0:0|3:0|3|1|30\n";

    stage("COMPLETED", "0:0", "3:0");
    sed("s/Restarts=0/Restarts=1/", "listing");
    sed("s/COMPLETED|0/COMPLETED|1/", "before");
    sed("s/COMPLETED|0/COMPLETED|1/", "after");
    capture(OLD, rows);
    stage(NULL, NULL, NULL);
    capture(OLD, rows);
    ck_assert_int_eq(test_count(sandbox_read("captures/1.txt"), "JobState=COMPLETED"), 1);
    ASSERT_LACKS(REPLAY("captures"), "step");
}
END_TEST

START_TEST(a_requeued_run_is_no_end_while_the_next_has_no_row)
{
    fake_slurm_stage(fake_slurm_line(1, "PENDING", 1), fake_slurm_record(1, "PENDING", 1, ""),
                     NULL);
    fake_slurm_program("sacct", SACCT);
    capture(OLD, _i ? "1|PREEMPTED|0:0|0:0|1|1|5\n" : "1|NODE_FAIL|0:0|0:0|1|1|5\n");
    ASSERT_HAS(sandbox_read("captures/1.txt"), "JobState=PENDING");
    ASSERT_LACKS(sandbox_read("captures/1.txt"), _i ? "JobState=PREEMPTED" : "JobState=NODE_FAIL");
}
END_TEST

#define TO_PLACEHOLDER "s/job1/allocation/; s/\"main\"/\"\"/; s/= 1001/= 0/; s/alice/root/"

START_TEST(a_placeholder_already_gives_the_failed_step_and_the_canceller)
{
    stage(_i ? "CANCELLED" : "COMPLETED", "0:0", _i ? "0:0" : "3:0");
    sed(TO_PLACEHOLDER, "bin/sacct");
    capture(OLD, _i ? "1|CANCELLED by 1001|0:0|0:0|5|6|30\n"
                    : "1|COMPLETED|0:0|3:0|5|6|30\n1.1|FAILED|3:0||6|6|9\n");
    ASSERT_HAS(REPLAY("captures"), _i ? "by its owner" : "step 1 exited with code 3");
}
END_TEST

/* Each turns the job's row into one that must wait for a later round. */
static const char *const too_early[] = {
    TO_PLACEHOLDER,
    "s/2026-01-02T/2999-01-02T/",
};

START_TEST(a_placeholder_or_an_end_after_the_listing_does_not_take_the_records_place)
{
    const char *rows = "1|FAILED|3:0|0:0|5|6|30\n";

    stage(NULL, NULL, NULL);
    sed(too_early[_i], "bin/sacct");
    capture(OLD, rows);
    ck_assert(!sandbox_file_has("captures/1.txt", "JobId=1"));
    stage("FAILED", "3:0", "0:0");
    capture(OLD, rows);
    ASSERT_HAS(REPLAY("captures"), "FAILED: job1 (1)");
    ASSERT_HAS(REPLAY("captures"), "/err");
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("accounting");
    TCase *tests = sandbox_add_case(suite, "accounting");

    /* So that sacct never runs out of time. */
    tcase_add_checked_fixture(tests, fake_clock_start, NULL);
    tcase_add_loop_test(tests, only_a_step_that_failed_is_told_and_with_its_whole_code, 0,
                        ROWS(steps));
    tcase_add_loop_test(tests, a_forgotten_jobs_code_is_whole_or_said_to_be_in_doubt, 0,
                        ROWS(forgotten));
    tcase_add_loop_test(tests, accounting_tells_whether_a_job_that_stays_completing_was_cancelled,
                        0, 2);
    tcase_add_test(tests, what_scontrol_showed_while_the_job_completed_settles_its_code);
    tcase_add_loop_test(tests, a_resized_job_ends_once_with_its_canceller, 0, ROWS(resized));
    tcase_add_loop_test(tests, a_resized_jobs_missed_end_is_that_of_its_one_run, 0, ROWS(resized));
    tcase_add_test(tests, a_run_after_a_resized_one_ends_once_and_has_only_its_own_steps);
    tcase_add_loop_test(tests, a_requeued_run_is_no_end_while_the_next_has_no_row, 0, 2);
    tcase_add_loop_test(tests,
                        a_placeholder_or_an_end_after_the_listing_does_not_take_the_records_place,
                        0, ROWS(too_early));
    tcase_add_loop_test(tests, a_placeholder_already_gives_the_failed_step_and_the_canceller, 0, 2);
    return suite;
}
