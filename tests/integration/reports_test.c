/* What a report counts, on which day, and for which time it says that it has no data. */
#include <time.h>

#include "support/fake_slurm.h"
#include "support/herald.h"

#define REPORT(...) HERALD("report", "-c", "jobherald.ini", __VA_ARGS__).out
#define DOCUMENT(...) json_array_get(herald_parse_lines(REPORT("--json", __VA_ARGS__)), 0)

enum {
    MINUTE = 60,
    HOUR = 3600,
};

static long date_shift;

static int number_member(const json_t *object, const char *name)
{
    return (int)json_integer_value(json_object_get(object, name));
}

static time_t utc(const char *date)
{
    struct tm fields = {0};

    strptime(date, "%F %R", &fields);
    return timegm(&fields);
}

static void set_date(const char *date)
{
    setenv("TZ", "UTC", 1);
    fake_clock_start();
    date_shift += utc(date) - time(NULL);
    fake_clock_shift_date(date_shift);
}

/* The job runs for an hour, on 4 CPUs. */
static void end_at(const char *date, struct fake_job job)
{
    job.run_seconds = HOUR;
    job.submitted = utc(date) - HOUR - MINUTE;
    fake_job_append(job);
    sandbox_age(sandbox_format("captures/%d.txt", job.id), 0);
}

static struct process *start_and_read(void)
{
    struct process *daemon = herald_start();

    fake_clock_advance(3000);
    return daemon;
}

/* The failures of each day: "-" for no data, and with "?" if the day is partly covered. */
static const char *days(const char *since, const char *until)
{
    const json_t *list = json_object_get(DOCUMENT("--since", since, "--until", until), "days");
    const char *out = "";
    const json_t *day;
    size_t index;

    json_array_foreach (list, index, day) {
        bool is_full = strcmp(json_string_value(json_object_get(day, "coverage")), "full") == 0;

        if (json_is_null(json_object_get(day, "failed")))
            out = sandbox_format("%s -", out);
        else
            out = sandbox_format("%s %d%s", out, number_member(day, "failed"), is_full ? "" : "?");
    }
    return out + strspn(out, " ");
}

START_TEST(a_top_table_adds_up_to_the_failures)
{
    set_date("2026-04-02 12:00");
    HERALD_CONFIGURE("");
    for (int id = 1; id <= 12; id++)
        end_at("2026-04-01 10:00", FAKE_JOB(id, .partition = sandbox_format("p%d", id)));
    start_and_read();
    ASSERT_HAS(REPORT("--month=2026-04"), "     1  p10\n     2  (others)\n");
}
END_TEST

START_TEST(a_job_counts_when_it_ended_and_the_time_before_the_first_capture_has_no_data)
{
    set_date("2026-04-02 12:00");
    HERALD_CONFIGURE("");
    end_at("2026-03-29 10:00", FAKE_JOB(1));
    end_at("2026-03-31 23:59", FAKE_JOB(2, .state = "COMPLETED"));
    end_at("2026-03-31 12:00", FAKE_JOB(3, .state = "CANCELLED", .account = "bio"));
    end_at("2026-04-01 00:00", FAKE_JOB(4));
    start_and_read();
    end_at("2026-03-31 08:00", FAKE_JOB(5, .account = "bio"));
    fake_clock_advance(1000);

    ck_assert_str_eq(days("2026-03-27", "2026-04-04"), "- - 1? 0 1 1 0? -");
    ASSERT_HAS(REPORT("--month=2026-03"), "From 2026-03-01 through 2026-03-31, 4 jobs ended");
    ASSERT_HAS(REPORT("--month=2026-03"), "2026-03-01 to 2026-03-28: no data");
    ASSERT_HAS(REPORT("--since=2026-03-30", "--until=2026-04-01"),
               "through 2026-03-31, 3 jobs ended: 1 completed, 1 failed, 1 cancelled.\n"
               "4.0 CPU-hours and 0 GPU-hours went on failed jobs. That is 33.3% of the 12.0");
    ASSERT_HAS(REPORT("--month=2026-04"), "Since 2026-04-01");
    ASSERT_LACKS(REPORT("--month=2026-04"), "04-30");
    ASSERT_HAS(REPORT("--month=2026-02"), "2026-02-28, no data.");
    herald_assert_members(DOCUMENT("--month=2026-02"), "{'failed': null, 'used_cpu_hours': null}");
    herald_assert_members(DOCUMENT("--month=2026-03"), "{'coverage': 'partial', 'previous': null}");
    ASSERT_HAS(REPORT("--month=2026-03", "--by=account", "--csv"),
               "\nbio,2,0,1,1,50.00,,,,4.00,0.00,0.00,0.00,0.00,0.00,8.00,0.00,0.00,0.00,0,partial,"
               "none\n");
    herald_assert_members(DOCUMENT("--month=2026-04", "--by=cluster"),
                          "{'cluster': 'default', 'failed': 1, 'previous_failed': 2}");
    ASSERT_HAS(
        HERALD("report", "--socket=state/control.sock", "--month=2026-03", "--account=bio").out,
        "in account bio, 2 jobs ended");
    ASSERT_HAS(HERALD("report", "--socket=state/control.sock", "--month=2026-03", "--html").out,
               "<h1>Failed jobs took 50.0% of the CPU time</h1>");
    ASSERT_STATUS(HERALD("report", "--state-dir=state", "--html", "--json"), 2);
    ASSERT_STATUS(HERALD("report", "--state-dir=state", "--month=2026-13"), 2);
    ASSERT_STATUS(HERALD("report", "--state-dir=state", "--account=bio", "--account=chem"), 2);
    ASSERT_STATUS(HERALD("report", "--state-dir=state", "--account=b*"), 2);
    ASSERT_STATUS(HERALD("report", "--state-dir=state", "--account="), 2);
    ASSERT_STATUS(HERALD("report", "--state-dir=state", "--month=2026-03", "--since=1d"), 2);
}
END_TEST

/* Each array has an account of its own. */
static void show_tasks(int id, int array, const char *state, const char *tasks)
{
    fake_job_append(FAKE_JOB(id, .state = state, .array_job_id = array, .array_task_id = tasks,
                             .account = sandbox_format("array%d", array), .user = "alice",
                             .has_not_run = strcmp(state, "FAILED") != 0));
}

#define NO_TASKS "4294967294"

/* The first three are as Slurm 22.05 showed them, and the counts are those of its sacct. */
static void cancel_ranges(void)
{
    show_tasks(100, 100, "PENDING", "1-20");
    show_tasks(100, 100, "CANCELLED", "1-2,6,8-20");

    show_tasks(200, 200, "PENDING", "1-20");
    show_tasks(200, 200, "PENDING", "11-20");
    show_tasks(200, 200, "CANCELLED", NO_TASKS);

    show_tasks(300, 300, "PENDING", "1-10%2");
    show_tasks(300, 300, "CANCELLED", NO_TASKS);
    show_tasks(301, 300, "FAILED", "1");
    show_tasks(302, 300, "FAILED", "2");

    show_tasks(400, 400, "PENDING", "1-10");
    show_tasks(401, 400, "CANCELLED", "1-4");
    show_tasks(400, 400, "CANCELLED", NO_TASKS);

    show_tasks(500, 500, "PENDING",
               "1000-1001,2000-2001,3000-3001,4000-4001,5000-5001,6000-6001,"
               "7000-7001,8000-8001,9000-9001");
    show_tasks(500, 500, "CANCELLED", NO_TASKS);
}

/* Job 1's first run shows no end, and job 2's does. Job 3 is not requeued. */
static void requeue_jobs(void)
{
    const time_t again = FAKE_JOB_SUBMITTED + MINUTE + HOUR;

    fake_job_append(FAKE_JOB(1, .state = "RUNNING"));
    fake_job_append(FAKE_JOB(2, .state = "RUNNING"));
    fake_job_append(FAKE_JOB(2, .run_seconds = HOUR));
    for (int id = 1; id <= 2; id++) {
        fake_job_append(FAKE_JOB(id, .state = "PENDING", .restarts = 1, .submitted = again));
        fake_job_append(FAKE_JOB(id, .state = "COMPLETED", .restarts = 1, .submitted = again,
                                 .run_seconds = HOUR));
    }
    fake_job_append(FAKE_JOB(3, .run_seconds = HOUR));
}

#define LEG(...) FAKE_JOB(__VA_ARGS__, .account = "legs", .limit_seconds = HOUR)

START_TEST(ranges_requeued_jobs_and_planned_ends_count_as_in_sacct)
{
    HERALD_CONFIGURE("");
    cancel_ranges();
    requeue_jobs();
    fake_job_append(LEG(11, .state = "RUNNING", .user = "bob"));
    fake_job_append(LEG(12, .state = "PENDING", .user = "bob", .reason = "Dependency",
                        .dependency = "afterany:11(unfulfilled)"));
    start_and_read();
    fake_job_append(LEG(11, .state = "TIMEOUT", .user = "bob", .run_seconds = HOUR));
    fake_job_append(LEG(13, .state = "TIMEOUT", .run_seconds = HOUR));
    WAIT_UNTIL(number_member(DOCUMENT("--month=2025-08", "--account=legs"), "failed") == 2);

    const char *csv = REPORT("--month=2025-08", "--by=account", "--csv");

    ASSERT_HAS(csv, "\narray100,16,0,0,16,");
    ASSERT_HAS(csv, "\narray200,10,0,0,10,");
    ASSERT_HAS(csv, "\narray300,10,0,2,8,");
    ASSERT_HAS(csv, "\narray500,18,0,0,18,");
    ASSERT_HAS(csv, "\narray400,10,0,0,10,");
    ASSERT_HAS(csv,
               "\nphysics,3,2,1,0,33.33,,,,4.00,0.00,0.00,0.00,0.00,0.00,20.00,0.00,8.00,0.00,0,");
    ASSERT_HAS(csv,
               "\nlegs,2,0,2,0,100.00,,,,4.00,0.00,0.00,0.00,0.00,0.00,8.00,0.00,0.00,0.00,1,");
}
END_TEST

/* With a MinJobAge of some days, a step of the date within that is no gap. */
static struct process *start_collector(void)
{
    struct process *collector =
        process_start(fake_slurm_options(), ARGS("capture", "captures", "--interval=1s"));

    fake_clock_advance(100);
    return collector;
}

static void let_collector_reach(const char *date)
{
    set_date(date);
    fake_clock_advance(1000);
}

/* The collector rests from the 3rd to the 6th. From 1 on the daemon is down meanwhile, and 2 has
 * accounting. */
START_TEST(a_collectors_gap_has_no_data_unless_accounting_fills_it)
{
    set_date("2026-05-01 12:00");
    HERALD_CONFIGURE("");
    fake_slurm_stage("", "", NULL);
    sandbox_write("config", "MinJobAge = 180000 sec\n");
    fake_slurm_program("sacct", _i == 2 ? "exit 0" : "exit 1");

    struct process *collector = start_collector();
    struct process *daemon = start_and_read();

    if (_i > 0)
        process_stop(daemon);
    let_collector_reach("2026-05-03 12:00");
    process_stop(collector);
    set_date("2026-05-06 12:00");
    start_collector();
    let_collector_reach("2026-05-08 00:01");
    if (_i == 2)
        WAIT_UNTIL(!sandbox_file_has("captures/.heartbeat", ","));
    if (_i > 0)
        herald_start();
    fake_clock_advance(2000);
    ck_assert_str_eq(days("2026-04-30", "2026-05-08"),
                     _i == 2 ? "- 0? 0 0 0 0 0 0" : "- 0? 0 0? - - 0? 0");
}
END_TEST

START_TEST(a_script_covers_the_daemons_downtime_but_not_the_time_that_it_was_stale)
{
    set_date("2026-05-01 12:00");
    HERALD_CONFIGURE("stale_after = 10s\n");
    end_at("2026-05-01 11:00", FAKE_JOB(1));
    process_stop(start_and_read());
    set_date("2026-05-03 12:00");
    end_at("2026-05-03 11:00", FAKE_JOB(2));
    start_and_read();
    set_date("2026-05-06 12:00");
    fake_clock_advance(10000);
    end_at("2026-05-06 12:00", FAKE_JOB(3));
    fake_clock_advance(3000);
    ck_assert_str_eq(days("2026-05-01", "2026-05-07"), "1? 0 1? - - 1?");
}
END_TEST

START_TEST(a_cluster_without_data_makes_the_whole_partial_and_has_no_zeros)
{
    set_date("2026-05-04 12:00");
    sandbox_mkdir("beta");
    HERALD_CONFIGURE("[watch beta]\ndirectory = beta\ncluster = beta\n");
    end_at("2026-05-01 11:00", FAKE_JOB(1));
    end_at("2026-05-03 11:00", FAKE_JOB(2));
    start_and_read();
    ck_assert_str_eq(days("2026-05-02", "2026-05-04"), "0? 1?");

    const char *csv = REPORT("--since=2026-05-02", "--by=cluster", "--csv");

    ASSERT_HAS(csv, "\nbeta,,,,,,,,,,,,,,,,,,,,none,none\n");
    ASSERT_HAS(csv, ",full,partial\n");
    ASSERT_HAS(REPORT("--since=2026-05-02"), " on beta.");
}
END_TEST

static const char *monthly(struct receiver *receiver, const char *name, const char *filter)
{
    return sandbox_format("%sreport = monthly\n[route %s]\nevents = node_fail\n%sto = %s\n",
                          receiver_section(receiver, name), name, filter, name);
}

START_TEST(a_monthly_report_outlives_retention_for_each_scope_that_the_totals_can_answer)
{
    struct receiver *all = RECEIVER(RECEIVER_WEBHOOK);
    struct receiver *bio = RECEIVER(RECEIVER_WEBHOOK);
    struct receiver *alice = RECEIVER(RECEIVER_WEBHOOK);

    set_date("2026-02-27 12:00");
    HERALD_CONFIGURE("backfill = 1h\n", monthly(all, "all", ""),
                     monthly(bio, "bio", "account = bio\n"),
                     monthly(alice, "alice", "user = alice\n"));
    sandbox_write("conf.d/retention.ini", "[daemon]\nretention = 2d\n");
    end_at("2026-01-30 12:00", FAKE_JOB(1, .user = "alice"));
    end_at("2026-02-01 00:00", FAKE_JOB(2, .user = "alice"));
    end_at("2026-02-10 12:00", FAKE_JOB(3, .account = "bio"));
    process_stop(start_and_read());
    process_stop(start_and_read());
    ck_assert_str_eq(HERALD("history", "-c", "jobherald.ini", "--json").out, "");
    ASSERT_HAS(REPORT("--since=2026-02-01", "--until=2026-02-09", "--by=node"), "no data.");

    set_date("2026-03-01 00:30");
    start_and_read();
    ck_assert_int_eq(receiver_accepted_count(all), 0);
    set_date("2026-03-01 12:00");
    ASSERT_HAS(receiver_accepted(all, 0)->body,
               "in 2026-02, 2 jobs ended: 0 completed, 2 failed, 0 cancelled (the whole");
    ASSERT_HAS(receiver_accepted(bio, 0)->body,
               "1 job ended: 0 completed, 1 failed, 0 cancelled (");
    ASSERT_HAS(receiver_accepted(alice, 0)->body, "no jobs ended (part of the period has no data)");
    ASSERT_HAS(receiver_accepted(alice, 0)->body, "missing from 2026-02-01 00:00 to 2026-02-10");
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("reports");
    TCase *tests = sandbox_add_case(suite, "reports");

    tcase_add_test(tests,
                   a_job_counts_when_it_ended_and_the_time_before_the_first_capture_has_no_data);
    tcase_add_test(tests, ranges_requeued_jobs_and_planned_ends_count_as_in_sacct);
    tcase_add_loop_test(tests, a_collectors_gap_has_no_data_unless_accounting_fills_it, 0, 3);
    tcase_add_test(tests, a_script_covers_the_daemons_downtime_but_not_the_time_that_it_was_stale);
    tcase_add_test(tests, a_cluster_without_data_makes_the_whole_partial_and_has_no_zeros);
    tcase_add_test(tests,
                   a_monthly_report_outlives_retention_for_each_scope_that_the_totals_can_answer);
    tcase_add_test(tests, a_top_table_adds_up_to_the_failures);
    return suite;
}
