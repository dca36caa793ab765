/* The collector's looks at the logs of running jobs, and its reading of a log at a requeue. */
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "support/fake_slurm.h"
#include "support/faults.h"
#include "support/herald.h"

#define WORK "step 10/500 loss 0.91\nstep 20/500 loss 0.82\nstep 30/500 loss 0.73\n"
#define MORE_WORK "step 40/500 loss 0.64\nstep 50/500 loss 0.55\nstep 60/500 loss 0.46\n"
#define CRASH(last)                                                                                \
    "Traceback (most recent call last):\n  File \"/home/alice/fit.py\", line 3, in <module>\n"     \
    "    main()\n" last "\n"
#define OOM CRASH("torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB")
#define NO_MODULE CRASH("ModuleNotFoundError: No module named 'einops'")
#define NOTICE                                                                                     \
    "slurmstepd: error: *** JOB 1 ON node1 CANCELLED AT 2026-01-02T03:04:05 DUE TO JOB REQUEUE "   \
    "***\n"
#define BANNER "Using the settings in a.yaml\n"
#define OOM_CAUSE "Cause=gpu_out_of_memory\n"

#define STAGE(...) stage((const struct job[]){__VA_ARGS__, {0}})

enum {
    INTERVAL_SECONDS = 4,
    RAN_SECONDS = 1000, /* when a test begins */
};

struct job {
    int id;
    const char *state;     /* RUNNING */
    const char *log;       /* ID.log */
    const char *error_log; /* the same */
    const char *name;
    const char *ids;   /* more of the record's first line */
    const char *lines; /* more of the record */
    int restarts;
    int exit_code;
    int gpus;
    time_t started; /* RAN_SECONDS before the test */
    bool is_interactive;
};

static time_t began;

static const char *either(const char *text, const char *otherwise)
{
    return text ? text : otherwise;
}

static const char *civil(time_t moment)
{
    char text[32];

    strftime(text, sizeof(text), "%Y-%m-%dT%H:%M:%S", localtime(&moment));
    return sandbox_format("%s", text);
}

static void add_job(struct job job)
{
    const struct passwd *user = getpwuid(geteuid());
    const char *state = either(job.state, "RUNNING");
    bool waits = strcmp(state, "PENDING") == 0;
    bool is_live = waits || strcmp(state, "RUNNING") == 0;
    time_t started = job.started ? job.started : began - RAN_SECONDS;
    const char *submit = civil(began - RAN_SECONDS + job.restarts);
    const char *start = waits ? "Unknown" : civil(started);
    const char *end = is_live ? "Unknown" : civil(time(NULL));
    const char *nodes = waits ? "" : "node1";
    const char *log = either(job.log, sandbox_format("%d.log", job.id));

    if (log[0] != '/')
        log = sandbox_absolute(log);
    sandbox_append("queue",
                   sandbox_format("%d|%u|%s|%d|%s|%d|%s|%s|30:00|2:00:00|%d|N/A|main|%s|%s|\n",
                                  job.id, user->pw_uid, state, job.restarts, submit,
                                  job.exit_code * 256, start, end, job.id, nodes, user->pw_name));

    const char *record = sandbox_format(
        "JobId=%d%s JobName=%s\n   UserId=%s(%u) GroupId=lab(1001)\n   Priority=1 Account=lab\n"
        "   JobState=%s\n   Requeue=1 Restarts=%d BatchFlag=%d ExitCode=%d:0\n"
        "   RunTime=00:30:00 TimeLimit=02:00:00\n   SubmitTime=%s\n   StartTime=%s EndTime=%s\n%s"
        "   NodeList=%s\n   NumNodes=1 NumCPUs=2\n   TRES=cpu=2,node=1,gres/gpu=%d\n"
        "   Command=/job.sh\n   WorkDir=/nowhere\n   StdErr=%s\n   StdIn=/dev/null\n   "
        "StdOut=%s\n\n",
        job.id, either(job.ids, ""), either(job.name, "fit"), user->pw_name, user->pw_uid, state,
        job.restarts, !job.is_interactive, job.exit_code, submit, start, end, either(job.lines, ""),
        nodes, job.gpus, job.error_log ? sandbox_absolute(job.error_log) : log, log);

    sandbox_append("listing", record);
    sandbox_write(sandbox_format("job.%d", job.id), record);
}

static void stage(const struct job *jobs)
{
    sandbox_write("queue", "");
    sandbox_write("listing", "");
    for (; jobs->id; jobs++)
        add_job(*jobs);
}

/* The date is moved on, so that every file was made before any job started. */
static void begin(void)
{
    fake_clock_start();
    fake_clock_shift_date(86400);
    began = time(NULL);
    fake_slurm_stage("", "", NULL);
    fake_slurm_program("squeue", "cat queue");
    fake_slurm_program("sstat", "");
}

static void print_to(const char *path, const char *text)
{
    sandbox_append(path, text);
    sandbox_age(path, 0);
}

static struct process *start_with(const char *interval, const char *logs)
{
    struct process_options options = *fake_slurm_options();

    options.faults = true;

    struct process *collector =
        process_start(&options, ARGS("capture", "out", "--interval", interval, "--logs", logs));

    process_await_notification(collector, "STATUS=Jobs listed");
    return collector;
}

static struct process *start(void)
{
    return start_with(sandbox_format("%ds", INTERVAL_SECONDS), "facts");
}

static void next_round(void)
{
    fake_clock_advance(INTERVAL_SECONDS * 1000 + 100);
}

static void once(const char *interval, const char *logs)
{
    ASSERT_STATUS(
        herald_command(fake_slurm_options(),
                       ARGS("capture", "out", "--once", "--interval", interval, "--logs", logs)),
        0);
}

static const char *file_of(int id)
{
    return sandbox_read(sandbox_format("out/%d.txt", id));
}

/* From the last header in `text` on. */
static const char *from_last_header(const char *text)
{
    for (const char *next; (next = strstr(text + 1, "JOB DETAILS"));)
        text = next;
    return text;
}

static const char *last_entry(int id)
{
    return from_last_header(file_of(id));
}

/* The start of the job's first entry with that many restarts. */
static const char *first_entry(int id, int restarts)
{
    const char *file = file_of(id);
    const char *key = strstr(file, sandbox_format("Restarts=%d", restarts));

    ck_assert_ptr_nonnull(key);
    return from_last_header(sandbox_format("%.*s", (int)(key - file), file));
}

static void assert_about(const char *entry, const char *key, long wanted)
{
    ASSERT_HAS(entry, key);
    ck_assert_msg(labs(strtol(strstr(entry, key) + strlen(key), NULL, 10) - wanted) <= 2,
                  "%s is not about %ld in %s", key, wanted, entry);
}

START_TEST(an_error_stands_until_work_goes_on_and_leads_the_end)
{
    begin();
    print_to("1.log", WORK);
    print_to("2.log", WORK);
    STAGE({.id = 1}, {.id = 2});
    start();
    ASSERT_HAS(last_entry(1),
               sandbox_format("LogBytes=%zu\nLogAge=0\nLogWorkAge=0\n\nJobId=", strlen(WORK)));
    print_to("1.log", OOM);
    print_to("2.log", OOM);
    next_round();
    ASSERT_HAS(last_entry(2), OOM_CAUSE);
    print_to("2.log", MORE_WORK);
    next_round();
    next_round();
    ASSERT_HAS(last_entry(1), OOM_CAUSE);
    ASSERT_LACKS(last_entry(1), "Excerpt=");
    assert_about(last_entry(1), "CauseAge=", 3L * INTERVAL_SECONDS);
    ck_assert_int_eq(test_count(file_of(1), "JOB DETAILS"), 1);
    ASSERT_LACKS(file_of(2), "Cause");
    STAGE({.id = 1, .state = "CANCELLED"}, {.id = 2, .state = "CANCELLED"});
    next_round();
    ASSERT_HAS(last_entry(1), "JobState=CANCELLED");
    ASSERT_HAS(last_entry(1), OOM_CAUSE);
    assert_about(last_entry(1), "CauseAge=", 4L * INTERVAL_SECONDS);
    ASSERT_LACKS(file_of(2), "Cause");
}
END_TEST

START_TEST(a_single_round_takes_the_age_from_the_file_and_keeps_the_rules_for_ends)
{
    begin();
    for (int id = 1; id <= 9; id++) {
        sandbox_write(sandbox_format("%d.log", id), WORK OOM);
        sandbox_age(sandbox_format("%d.log", id), 400);
    }
    ck_assert_int_eq(symlink("1.log", "link"), 0);
    ck_assert_int_eq(mkfifo("pipe", 0600), 0);
    print_to("shared", OOM);
    print_to("left", OOM);
    print_to("reused", OOM);
    print_to("appended", OOM BANNER);
    sandbox_write("old", OOM);
    sandbox_age("old", 2 * RAN_SECONDS);
    STAGE({.id = 1}, {.id = 2, .is_interactive = true},
          {.id = 3, .ids = " HetJobId=3 HetJobOffset=0"},
          {.id = 4, .ids = " HetJobId=3 HetJobOffset=1", .log = "3.log"}, {.id = 5, .log = "link"},
          {.id = 6, .log = "pipe"}, {.id = 7, .log = "/dev/null"}, {.id = 8, .log = "missing"},
          {.id = 10, .log = "shared"}, {.id = 11, .log = "shared"}, {.id = 12, .log = "old"},
          {.id = 13, .log = "appended"}, {.id = 14, .log = "left"},
          {.id = 15, .state = "FAILED", .log = "left"}, {.id = 16, .log = "reused"});
    once("30s", "cause");
    ASSERT_HAS(last_entry(1), OOM_CAUSE);
    ASSERT_LACKS(last_entry(1), "Facts=");
    assert_about(last_entry(1), "CauseAge=", 400);
    ASSERT_HAS(last_entry(3), OOM_CAUSE);
    ASSERT_HAS(last_entry(16), OOM_CAUSE);
    ASSERT_LACKS(file_of(2), "Log");
    for (int id = 4; id <= 8; id++)
        ASSERT_LACKS(file_of(id), "Log");
    for (int id = 10; id <= 14; id++) {
        ASSERT_HAS(last_entry(id), "LogBytes=");
        ASSERT_LACKS(file_of(id), "Cause");
    }
    once("30s", "off");
    ASSERT_LACKS(last_entry(1), "Log");
    ck_assert_int_eq(test_count(file_of(1), OOM_CAUSE), 1);
}
END_TEST

START_TEST(after_a_restart_the_jobs_file_says_how_long_an_ends_cause_has_stood)
{
    begin();
    for (int id = 1; id <= 2; id++) {
        sandbox_write(sandbox_format("%d.log", id), WORK OOM);
        sandbox_age(sandbox_format("%d.log", id), 400);
    }
    STAGE({.id = 1}, {.id = 2});
    once("30s", "cause");
    print_to("1.log", NOTICE);
    print_to("2.log", MORE_WORK OOM NOTICE);
    STAGE({.id = 1, .state = "CANCELLED"}, {.id = 2, .state = "CANCELLED"});
    once("30s", "cause");
    ASSERT_HAS(last_entry(1), "JobState=CANCELLED");
    assert_about(last_entry(1), "CauseAge=", 400);
    ASSERT_HAS(last_entry(2), OOM_CAUSE);
    ASSERT_LACKS(last_entry(2), "CauseAge=");
}
END_TEST

START_TEST(a_log_is_followed_past_a_rename_and_a_sharer)
{
    begin();
    print_to("shared", WORK);
    STAGE({.id = 1, .log = "first"}, {.id = 2, .log = "shared"}, {.id = 3, .log = "shared"});
    start();
    print_to("first", OOM);
    print_to("second", NO_MODULE);
    print_to("shared", NO_MODULE);
    STAGE({.id = 1, .log = "second", .name = "new"}, {.id = 2, .log = "shared"},
          {.id = 3, .state = "FAILED", .log = "shared"});
    next_round();
    ASSERT_HAS(last_entry(1), OOM_CAUSE);
    next_round();
    ASSERT_LACKS(file_of(2), "Cause");
    print_to("shared", OOM);
    next_round();
    ASSERT_HAS(last_entry(2), OOM_CAUSE);
}
END_TEST

static int count_looked(int jobs)
{
    int count = 0;

    for (int id = 1; id <= jobs; id++)
        count += strstr(file_of(id), "LogBytes=") != NULL;
    return count;
}

START_TEST(single_rounds_take_twenty_logs_a_second_in_turn_and_the_largest_first)
{
    begin();
    for (int id = 1; id <= 6; id++)
        print_to(sandbox_format("%d.log", id), WORK);
    STAGE({.id = 1}, {.id = 2}, {.id = 3}, {.id = 4}, {.id = 5, .gpus = 8}, {.id = 6});
    once("150ms", "cause");
    ck_assert_int_eq(count_looked(6), 3);
    ASSERT_HAS(file_of(5), "LogBytes=");
    once("150ms", "cause");
    ck_assert_int_eq(count_looked(6), 6);
}
END_TEST

START_TEST(a_hung_file_costs_a_moment_and_starves_no_other)
{
    begin();
    print_to("1." FAULT_HUNG_NAME, OOM);
    print_to("2.log", OOM);
    print_to("3.log", OOM);
    faults_set(FAULT_HANG, 1);
    STAGE({.id = 1, .log = "1." FAULT_HUNG_NAME, .gpus = 8}, {.id = 2},
          {.id = 3, .state = "FAILED"});
    start();
    ASSERT_HAS(last_entry(3), OOM_CAUSE);
    ASSERT_LACKS(file_of(2), "Log");

    const char *heartbeat = sandbox_read("out/.heartbeat");

    WAIT_UNTIL(test_count(sandbox_read(FAULT_HANGS_BEGUN), "\n") == 2);

    int64_t hung_ms = sandbox_now_ms();

    WAIT_UNTIL(!sandbox_file_has("out/.heartbeat", heartbeat));
    ck_assert_int_lt(sandbox_now_ms() - hung_ms, 500);
    ASSERT_HAS(last_entry(2), OOM_CAUSE);
    ASSERT_LACKS(file_of(1), "Log");
    faults_set(FAULT_HANG, 0);
    next_round();
    ASSERT_HAS(last_entry(1), OOM_CAUSE);
}
END_TEST

START_TEST(sstat_measures_a_job_with_an_error_first)
{
    begin();
    print_to("1.log", OOM);
    print_to("2.log", WORK);
    STAGE({.id = 1}, {.id = 2});
    fake_slurm_program("sstat", "echo \"$7\" >>asked");
    start_with("100ms", "cause");
    WAIT_UNTIL(test_count(sandbox_read("asked"), "1") >= 3);
    ASSERT_LACKS(sandbox_format("\n%s", sandbox_read("asked")), "\n2");
}
END_TEST

START_TEST(follow_looks_too_and_measures_only_the_job_with_an_error_in_each_round)
{
    begin();
    print_to("1.log", OOM);
    print_to("2.log", WORK);
    STAGE({.id = 1}, {.id = 2});
    fake_slurm_program("sstat", "echo \"$7\" >>asked");
    ck_assert_int_eq(symlink("home/.local/state/jobherald/follow/captures", "out"), 0);
    process_start(
        &(struct process_options){.env = ARGS(fake_slurm_options()->env[0], "XDG_STATE_HOME=",
                                              sandbox_format("HOME=%s", sandbox_absolute("home")))},
        ARGS("follow", "--interval=1s"));
    WAIT_UNTIL(sandbox_file_has("asked", "1\n1\n1\n"));
    ASSERT_LACKS(sandbox_read("asked"), "2");
    ASSERT_HAS(last_entry(1), OOM_CAUSE);
    ASSERT_HAS(last_entry(2), "LogWorkAge=");
}
END_TEST

/* What the jobs write in a second run that no round sees, after a first that ran out of memory.
 */
static const struct {
    const char *text;
    bool truncates;
    int exit_code;
    const char *cause;
} second_runs[] = {
    {OOM NOTICE, false, 0, OOM_CAUSE},
    {OOM NOTICE, true, 0, OOM_CAUSE},
    {NO_MODULE BANNER, false, 42, "Cause=missing_python_module\n"},
    {NO_MODULE "exit was 1\n" NOTICE, false, 0, "Cause=missing_python_module\n"},
    {BANNER NOTICE, false, 0, NULL},
    {BANNER, false, 42, NULL},
    {"", false, 42, NULL},
};

static void stage_second_runs(const char *state, int restarts)
{
    STAGE({0});
    for (int i = 0; i < ROWS(second_runs); i++)
        add_job((struct job){i + 1, state, .restarts = restarts,
                             .exit_code = restarts == 2 ? second_runs[i].exit_code : 0,
                             .started = restarts ? time(NULL) : 0});
}

START_TEST(a_requeue_has_the_cause_of_the_last_run_and_of_no_other)
{
    begin();
    stage_second_runs("RUNNING", 0);
    start();
    for (int id = 1; id <= ROWS(second_runs); id++)
        print_to(sandbox_format("%d.log", id), OOM NOTICE);
    stage_second_runs("PENDING", 1);
    next_round();
    for (int i = 0; i < ROWS(second_runs); i++) {
        const char *log = sandbox_format("%d.log", i + 1);

        ASSERT_HAS(last_entry(i + 1), OOM_CAUSE);
        ASSERT_LACKS(last_entry(i + 1), "CauseAge=");
        if (second_runs[i].truncates)
            sandbox_write(log, "");
        if (*second_runs[i].text)
            print_to(log, second_runs[i].text);
    }
    stage_second_runs("PENDING", 2);
    next_round();
    for (int i = 0; i < ROWS(second_runs); i++) {
        if (second_runs[i].cause)
            ASSERT_HAS(last_entry(i + 1), second_runs[i].cause);
        else
            ASSERT_LACKS(last_entry(i + 1), "Cause");
    }
    stage_second_runs("RUNNING", 2);
    next_round();
    for (int id = 1; id <= ROWS(second_runs); id++) {
        ASSERT_HAS(last_entry(id), "LogBytes=");
        ASSERT_LACKS(last_entry(id), "Cause");
    }
}
END_TEST

START_TEST(a_job_that_already_runs_again_keeps_its_two_runs_apart)
{
    begin();
    print_to("1.log", WORK);
    print_to("2.log", OOM);
    print_to("3.log", WORK);
    print_to("4.log", OOM);
    STAGE({.id = 1}, {.id = 2}, {.id = 3},
          {.id = 4, .lines = sandbox_format("   PreemptTime=%s\n", civil(began))});
    start();
    print_to("1.log", OOM NOTICE BANNER);
    sandbox_write("2.log", "");
    print_to("2.log", BANNER);
    sandbox_write("3.log", "");
    print_to("3.log", NO_MODULE);
    print_to("4.log", NOTICE);
    STAGE({0});
    for (int id = 1; id <= 4; id++)
        add_job((struct job){id, .restarts = 1, .started = time(NULL)});
    next_round();
    for (int id = 1; id <= 2; id++) {
        ASSERT_HAS(first_entry(id, 1), OOM_CAUSE);
        ASSERT_LACKS(first_entry(id, 1), "Age=");
        ASSERT_LACKS(last_entry(id), "Cause");
    }
    ASSERT_HAS(first_entry(3, 1), "Cause=missing_python_module");
    ASSERT_HAS(first_entry(3, 1), "CauseAge=");
    ASSERT_LACKS(first_entry(4, 1), "Cause");
}
END_TEST

/* Job 1 was preempted, job 2 lost its node, and job 3 requeued itself. */
START_TEST(a_run_that_accounting_shows_as_interrupted_has_no_cause)
{
    begin();
    fake_slurm_program(
        "sacct",
        sandbox_format("[ \"$1\" != --version ] || exec echo slurm 25.11.0\n"
                       "printf '1 PREEMPTED\\n2 NODE_FAIL\\n3 REQUEUED\\n' |\n"
                       "awk -v format=\"${5#*=}\" -v delimiter=\"$7\" '{\n"
                       "  v[\"JobIDRaw\"] = v[\"JobID\"] = $1; v[\"State\"] = $2\n"
                       "  v[\"UID\"] = 0; v[\"User\"] = \"root\"; v[\"NodeList\"] = \"node1\"\n"
                       "  v[\"Submit\"] = v[\"Start\"] = v[\"End\"] = \"%s\"\n"
                       "  count = split(format, names, \",\")\n"
                       "  for (i = 1; i <= count; i++) printf \"%%s%%s\", v[names[i]], delimiter\n"
                       "  print \"\" }'",
                       civil(began - RAN_SECONDS)));
    STAGE({0});
    for (int id = 1; id <= 3; id++) {
        print_to(sandbox_format("%d.log", id), OOM NOTICE);
        add_job((struct job){id, "PENDING", .restarts = 1});
    }
    once("30s", "cause");
    for (int id = 1; id <= 3; id++) {
        ASSERT_HAS(file_of(id), "RequeueCause=");
        ck_assert_int_eq(test_count(file_of(id), OOM_CAUSE), id == 3);
    }
}
END_TEST

START_TEST(a_timeout_says_how_far_it_got_if_facts_may_be_told)
{
    const char *bars = " 24%|##   | 240/1000 [28:48<1:31:12,  7.20s/it]\r"
                       " 25%|##   | 250/1000 [30:00<1:30:00,  7.20s/it]\n";

    begin();
    for (int id = 1; id <= 3; id++)
        print_to(sandbox_format("%d.log", id), bars);
    STAGE({.id = 1, .state = "TIMEOUT"}, {.id = 2, .state = "CANCELLED"});
    once("30s", "facts");
    ASSERT_HAS(file_of(1), "LogPercent=25\nLogSecondsLeft=5400\n");
    ASSERT_LACKS(file_of(2), "Log");
    STAGE({.id = 3, .state = "TIMEOUT"});
    once("30s", "cause");
    ASSERT_LACKS(file_of(3), "Log");
}
END_TEST

START_TEST(an_error_that_work_in_the_other_file_outlived_is_not_why_slurm_ended_the_run)
{
    const char *logged = "ERROR:root:no plot\n" CRASH("KeyError: 'lr'");

    begin();
    print_to("1.err", logged);
    print_to("2.err", OOM);
    print_to("3.err", logged);
    STAGE({1, .error_log = "1.err"}, {2, .error_log = "2.err"}, {3, .error_log = "3.err"});
    start();
    next_round();
    next_round();
    for (int id = 1; id <= 3; id++)
        print_to(sandbox_format("%d.log", id), WORK);
    next_round();
    print_to("1.err", NOTICE);
    print_to("2.err", NOTICE);
    print_to("3.err", OOM NOTICE);
    STAGE({1, "TIMEOUT", .error_log = "1.err"}, {2, "PENDING", .error_log = "2.err", .restarts = 1},
          {3, "TIMEOUT", .error_log = "3.err"});
    next_round();
    ASSERT_HAS(last_entry(1), "JobState=TIMEOUT");
    ASSERT_LACKS(last_entry(1), "Cause");
    ASSERT_HAS(last_entry(2), "Restarts=1");
    ASSERT_LACKS(last_entry(2), "Cause");
    ASSERT_HAS(last_entry(3), OOM_CAUSE);
}
END_TEST

START_TEST(why_says_what_a_running_jobs_log_ends_in)
{
    begin();
    sandbox_write("1.log", WORK NO_MODULE);
    sandbox_age("1.log", 360);
    print_to("2.log", NO_MODULE WORK);
    STAGE({.id = 1}, {.id = 2});

    const char *hung = herald_command(fake_slurm_options(), ARGS("why", "1")).out;

    ASSERT_HAS(hung, "Its log ends in an error: it could not import the Python module einops");
    ASSERT_HAS(hung, "It last wrote 6m ago");
    ASSERT_HAS(hung, "| ModuleNotFoundError");

    const char *healthy = herald_command(fake_slurm_options(), ARGS("why", "2")).out;

    ASSERT_HAS(healthy, "RUNNING: fit (2)");
    ASSERT_LACKS(healthy, "einops");
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("running_logs");
    TCase *tests = sandbox_add_case(suite, "running_logs");

    tcase_add_test(tests, an_error_stands_until_work_goes_on_and_leads_the_end);
    tcase_add_test(tests, a_single_round_takes_the_age_from_the_file_and_keeps_the_rules_for_ends);
    tcase_add_test(tests, after_a_restart_the_jobs_file_says_how_long_an_ends_cause_has_stood);
    tcase_add_test(tests, a_log_is_followed_past_a_rename_and_a_sharer);
    tcase_add_test(tests, single_rounds_take_twenty_logs_a_second_in_turn_and_the_largest_first);
    tcase_add_test(tests, a_hung_file_costs_a_moment_and_starves_no_other);
    tcase_add_test(tests, sstat_measures_a_job_with_an_error_first);
    tcase_add_test(tests, follow_looks_too_and_measures_only_the_job_with_an_error_in_each_round);
    tcase_add_test(tests, a_requeue_has_the_cause_of_the_last_run_and_of_no_other);
    tcase_add_test(tests, a_job_that_already_runs_again_keeps_its_two_runs_apart);
    tcase_add_test(tests, a_run_that_accounting_shows_as_interrupted_has_no_cause);
    tcase_add_test(tests, a_timeout_says_how_far_it_got_if_facts_may_be_told);
    tcase_add_test(tests,
                   an_error_that_work_in_the_other_file_outlived_is_not_why_slurm_ended_the_run);
    tcase_add_test(tests, why_says_what_a_running_jobs_log_ends_in);
    return suite;
}
