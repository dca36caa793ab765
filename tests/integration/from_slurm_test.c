/* `report --from-slurm`, with a stand-in for sacct that selects rows as slurmdbd does. */
#include <inttypes.h>
#include <jansson.h>
#include <signal.h>
#include <stdlib.h>
#include <time.h>

#include "support/fake_slurm.h"
#include "support/sandbox.h"
#include "support/test_main.h"

#define MINUTE INT64_C(60)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)

/* In this zone the clocks go back from 03:00 to 02:00 on 26 October 2025. */
#define ZONE "CET-1CEST,M3.5.0,M10.5.0/3"
#define DAY_1 INT64_C(1761343200) /* the start of 25 October */
#define DAY_2 (DAY_1 + DAY)
#define DAY_3 (DAY_2 + 25 * HOUR)
#define NOON (DAY_1 + 12 * HOUR)
#define PERIOD "--since", "2025-10-25", "--until", "2025-10-27"

/* What is left out is that of one owner's batch job, which ran for a minute and failed. */
struct row {
    int id;
    int64_t end;
    const char *state;
    const char *code;
    const char *label;
    int64_t seconds;
    int uid;
    const char *name; /* ~ stands for a newline */
    const char *account;
    const char *folder;
    const char *step_state; /* of one step besides the script */
    const char *step_code;
    bool never_ran;
    bool is_session;
};

static const char *time_text(int64_t moment)
{
    time_t seconds = moment;
    char text[32];

    strftime(text, sizeof(text), "%FT%T", localtime(&seconds));
    return sandbox_format("%s", text);
}

static int64_t number_member(const json_t *object, const char *name)
{
    return json_integer_value(json_object_get(object, name));
}

static const char *text_member(const json_t *object, const char *name)
{
    return json_string_value(json_object_get(object, name));
}

static const char *or_else(const char *text, const char *fallback)
{
    return text ? text : fallback;
}

/* A line of the file "rows" starts with the job's end and id. @ stands for the delimiter. */
static void add_line(const struct row *row, const char *step, const char *state, const char *code)
{
    int64_t seconds = row->never_ran ? 0 : row->seconds;
    const char *start = time_text(row->end - seconds);

    sandbox_append(
        "rows", sandbox_format(
                    "%" PRId64 " %d %d%s@%s%s@%d@user%d@%s@%s@%s@%s@%s@%02d:%02d:%02d@10:00:00@@@@"
                    "%s@main@%s@normal@cpu=2,gres/gpu=1,node=1@%s@%s@0:0@%s@alpha@\n",
                    row->end, row->id, row->id, step, row->label, step, row->uid, row->uid, state,
                    code, start, start, time_text(row->end), (int)(seconds / HOUR),
                    (int)(seconds / MINUTE % 60), (int)(seconds % 60),
                    row->never_ran ? "None assigned" : "node1", or_else(row->account, "physics"),
                    or_else(row->name, "job"), or_else(row->folder, "/home"), start));
}

static void add(struct row row)
{
    row.state = or_else(row.state, "FAILED");
    row.code = or_else(row.code, strcmp(row.state, "FAILED") == 0 ? "1:0" : "0:0");
    row.label = or_else(row.label, sandbox_format("%d", row.id));
    row.seconds = row.seconds ? row.seconds : MINUTE;
    row.uid = row.uid ? row.uid : 1001;
    add_line(&row, "", row.state, row.code);
    if (!row.never_ran && !row.is_session)
        add_line(&row, ".batch", row.state, row.code);
    if (row.step_state)
        add_line(&row, ".0", row.step_state, row.step_code);
}

/* The script "before" and the script "after" may spoil a call. */
static void set_up(void)
{
    setenv("TZ", ZONE, 1);
    tzset();
    sandbox_write("rows", "");
    sandbox_write("before", "");
    sandbox_write("after", "");
    sandbox_write("version", "slurm 22.05.8\n");
    fake_slurm_program("sacctmgr", "echo 'SlurmDBD configuration:\nPrivateData = none'");
    fake_slurm_program(
        "sacct", "[ \"$1\" != --version ] || exec cat version\n"
                 "while [ $# -gt 0 ]; do\n"
                 "    case $1 in\n"
                 "    --delimiter) d=$2 ;; --jobs) ids=,$2, ;;\n"
                 "    --starttime) since=${2#uts} ;; --endtime) until=${2#uts} ;;\n"
                 "    esac; shift\n"
                 "done\n"
                 ". ./before\n"
                 "awk -v d=$d -v ids=$ids -v since=$since -v until=$until '\n"
                 "    ids ? index(ids, \",\" $2 \",\") : $1 >= since && $1 <= until {\n"
                 "        sub(/^[^ ]* [^ ]* /, \"\"); gsub(/@/, d); gsub(/~/, \"\\n\"); print\n"
                 "    }' rows\n"
                 ". ./after");
}

/* Accounting then reaches back beyond both periods. */
static void add_old_job(void)
{
    add((struct row){999, .end = DAY_1 - 2 * DAY - 2 * HOUR, "COMPLETED"});
}

static struct process *start(struct process_options options, const char *const *args)
{
    options.env = ARGS(sandbox_format("PATH=%s:/usr/bin:/bin", sandbox_absolute("bin")), "TZ=" ZONE,
                       "TERM=xterm");
    return process_start(&options, args);
}

#define START(...) start((struct process_options){0}, ARGS("report", "--from-slurm", __VA_ARGS__))

static const char *output_of(struct process *process)
{
    ck_assert_msg(process_wait(process) == 0, "%s", process_stderr(process));
    return process_stdout(process);
}

static void free_json_cb(void *json)
{
    json_decref(json);
}

static json_t *json_of(struct process *process)
{
    json_t *json = json_loads(output_of(process), 0, NULL);

    ck_assert_ptr_nonnull(json);
    sandbox_defer(free_json_cb, json);
    return json;
}

/* "completed failed cancelled" */
static const char *counts_of(const json_t *sums)
{
    if (json_is_null(json_object_get(sums, "failed")))
        return "no data";
    return sandbox_format("%" PRId64 " %" PRId64 " %" PRId64, number_member(sums, "completed"),
                          number_member(sums, "failed"), number_member(sums, "cancelled"));
}

static const char *counts_of_day(const json_t *report, size_t day)
{
    return counts_of(json_array_get(json_object_get(report, "days"), day));
}

static double hours_of(const json_t *report, const char *name)
{
    return json_number_value(json_object_get(report, name));
}

/* The same, whether or not MaxQueryTimeRange refuses a whole day. */
START_TEST(each_end_counts_once_and_on_its_own_day)
{
    if (_i == 1)
        sandbox_write("before",
                      "[ $((until - since)) -le 50000 ] || { echo 'sacct: error: Too wide "
                      "of a date range in query' >&2; exit 95; }");
    add_old_job();
    add((struct row){1, .end = DAY_1 - 1});
    add((struct row){2, .end = DAY_1});
    add((struct row){3, .end = DAY_2 - 1, .name = "a~4|4|FAILED|~ JobState=COMPLETED"});
    add((struct row){4, .end = DAY_2, "COMPLETED", .seconds = 9 * HOUR});
    add((struct row){5, .end = DAY_2 + 2 * HOUR + 30 * MINUTE, "TIMEOUT"});
    add((struct row){6,
                     .end = DAY_2 + 3 * HOUR + 30 * MINUTE}); /* the clock shows the same again */
    add((struct row){7, .end = DAY_3 - 1, "CANCELLED by 0", .label = "7_[1-9:2,20%2]",
                     .never_ran = true});
    add((struct row){8, .end = DAY_3});
    add((struct row){10, .end = NOON, "COMPLETED", .label = "10+0"});
    add((struct row){11, .end = NOON, "COMPLETED", .label = "10+1", .is_session = true});

    json_t *report = json_of(START(PERIOD, "--json"));

    ck_assert_str_eq(counts_of_day(report, 0), "2 2 0");
    ck_assert_str_eq(counts_of_day(report, 1), "1 2 6");
    ck_assert_str_eq(counts_of(report), "3 4 6");
    ck_assert_str_eq(counts_of(json_object_get(report, "previous")), "0 1 0");
    ck_assert_str_eq(text_member(json_object_get(report, "previous"), "coverage"), "full");
    ck_assert(json_is_null(json_object_get(report, "hung_cpu_hours")));
    ck_assert(json_is_null(
        json_object_get(json_array_get(json_object_get(report, "days"), 0), "idle_gpu_hours")));
}
END_TEST

START_TEST(a_run_that_is_not_its_jobs_last_adds_only_hours)
{
    add_old_job();
    add((struct row){1, .end = NOON, "REQUEUED", .seconds = HOUR});
    add((struct row){1, .end = NOON + HOUR, "COMPLETED", .seconds = HOUR});
    add((struct row){2, .end = NOON, "NODE_FAIL", .seconds = HOUR});
    add((struct row){2, .end = DAY_3 + HOUR, "COMPLETED", .seconds = DAY_3 + HOUR - NOON});
    add((struct row){3, .end = NOON, "PREEMPTED", .seconds = HOUR});
    /* RequeueExit, and then a scrontab job, whose runs are due on the minute. */
    add((struct row){4, .end = NOON + 1, "REQUEUED", "3:0", .seconds = HOUR});
    add((struct row){4, .end = NOON + 1 + HOUR, "COMPLETED", .seconds = HOUR});
    add((struct row){5, .end = NOON, "REQUEUED", "3:0", .seconds = HOUR});
    add((struct row){5, .end = NOON + HOUR, "REQUEUED", "0:0", .seconds = HOUR});
    add((struct row){6, .end = DAY_2 - HOUR, "RESIZING", .seconds = HOUR});
    add((struct row){6, .end = DAY_2 + HOUR, .seconds = 2 * HOUR, .is_session = true});

    json_t *report = json_of(START(PERIOD, "--json"));

    ck_assert_str_eq(counts_of(report), "2 3 0");
    ck_assert_double_eq(hours_of(report, "requeued_gpu_hours"), 4);
    ck_assert_double_eq(hours_of(report, "failed_gpu_hours"), 5);
    ck_assert_double_eq(hours_of(report, "used_cpu_hours"), 2 * 11);
}
END_TEST

START_TEST(causes_have_the_daemons_names)
{
    if (_i == 1)
        sandbox_write("version", "slurm 25.11.0\n");
    add_old_job();
    add((struct row){1, .end = NOON, .code = "2:0"});
    add((struct row){2, .end = NOON, .code = "11:0"});
    add((struct row){3, .end = NOON, .code = "0:9"});
    add((struct row){4, .end = NOON, .step_state = "OUT_OF_MEMORY", .step_code = "0:125"});
    add((struct row){5, .end = NOON, .code = "42:0", .account = "other"});

    struct process *process = START(PERIOD, "--account", "physics", "--by", "cause", "--csv");
    const char *rows = output_of(process);

    ASSERT_HAS(rows, "\nexit 2,1,");
    ASSERT_HAS(rows, _i == 1 ? "\nexit 11,1," : "\nexit 11 or 139,1,");
    ASSERT_HAS(rows, "\nSIGKILL,1,");
    ASSERT_HAS(rows, "\nout of memory in a step,1,");
    ASSERT_LACKS(rows, "exit 42");
    ASSERT_HAS(process_stderr(process), "about 4 messages to a channel");
    ck_assert_int_eq(test_count(process_stderr(process), "cannot tell 11 from 139"), _i == 0);
}
END_TEST

START_TEST(days_before_the_first_record_have_no_data)
{
    add((struct row){1, .end = DAY_2 + HOUR, .seconds = 5 * HOUR});

    json_t *report = json_of(START(PERIOD, "--json"));

    ck_assert_str_eq(counts_of_day(report, 0), "no data");
    ck_assert_str_eq(counts_of_day(report, 1), "0 1 0");
    ck_assert_str_eq(text_member(report, "coverage"), "partial");
    ck_assert(json_is_null(json_object_get(report, "previous")));
}
END_TEST

START_TEST(messages_are_folded_as_the_daemon_would)
{
    add_old_job();
    /* A burst of three, and a digest. Both audiences: 4. */
    for (int i = 10; i > 0; i--)
        add((struct row){i, .end = NOON + i});
    /* An array's first failure, a summary after an hour, and one at its end. Both: 3. */
    for (int i = 0; i < 3; i++)
        add((struct row){20 + i, .end = DAY_2 - 3 * HOUR + i, .label = sandbox_format("20_%d", i)});
    add((struct row){23, .end = DAY_2 + HOUR, "COMPLETED", .label = "20_3"});
    /* A workflow's first failure, and its summary. Both: 2. */
    for (int i = 0; i < 4; i++)
        add((struct row){70 + i, NOON + i * 5 * MINUTE, .uid = 1008, .name = "nf-ALIGN",
                         .folder = sandbox_format("/rna/work/ab/%030d", i)});
    /* A doomed array's first failure, its warning, and its summary hours later. Both: 3. */
    for (int i = 0; i < 30; i++)
        add((struct row){100 + i, NOON + i / 5 * 20 * MINUTE, .uid = 1009,
                         .label = sandbox_format("100_%d", i)});
    /* The channel: 2. */
    add((struct row){30, .end = NOON, "CANCELLED by 1002", .uid = 1002});
    add((struct row){31, .end = NOON, .uid = 1003, .is_session = true});
    /* The owners: 3. */
    add((struct row){40, .end = NOON, "COMPLETED", .seconds = 2 * HOUR});
    add((struct row){41, .end = NOON, "COMPLETED", .step_state = "FAILED", .step_code = "3:0"});
    add((struct row){42, .end = NOON, "COMPLETED", .label = "42_0", .seconds = 50 * MINUTE});
    add((struct row){43, .end = NOON + HOUR, "COMPLETED", .label = "42_1"});
    /* A node's failure. The channel: 1. The owners: 2. */
    add((struct row){50, .end = NOON, "NODE_FAIL", .uid = 1004});
    add((struct row){51, .end = NOON, "NODE_FAIL", .uid = 1005});
    /* Nobody: a short success, a dependant, and a session's planned end. */
    add((struct row){60, .end = NOON, "COMPLETED"});
    add((struct row){61, .end = NOON, "CANCELLED", .uid = 1006, .never_ran = true});
    add((struct row){62, .end = NOON, "TIMEOUT", .seconds = 10 * HOUR, .uid = 1007,
                     .is_session = true});

    const char *text = output_of(START(PERIOD));

    ASSERT_HAS(text, "about 15 messages to a channel, and about 17 to the jobs' owners");
    ASSERT_HAS(text, "That is an estimate");
    ASSERT_HAS(text, "no hours of hung or idle jobs");
}
END_TEST

static const struct {
    const char *file;
    const char *script;
    const char *error;
} failures[] = {
    {"before", "echo Slurm accounting storage is disabled >&2; exit 1", "keeps no accounting"},
    {"after",
     "[ ${since:-0} -lt 1761429600 ] || { echo sacct: error: Connection reset >&2; exit 1; }",
     "the jobs of 2025-10-26, so there is no report: sacct: Connection reset. Check that slurmdbd"},
    {"after", "printf \"2${d}2${d}\"", "breaks off inside a row"},
    {"after", "echo sacct: error: Problem talking to the database >&2", "talking to the database"},
    {"before", "[ -z $ids ] || exit 3", "exit status 3"},
    {"before", "echo Too wide of a date range in query >&2; exit 95", "MaxQueryTimeRange"},
};

START_TEST(a_failure_gives_no_report)
{
    add((struct row){1, .end = NOON, "NODE_FAIL"});
    sandbox_write(failures[_i].file, failures[_i].script);

    struct process *process = START(PERIOD);

    ck_assert_int_eq(process_wait(process), 1);
    ck_assert_str_eq(process_stdout(process), "");
    ASSERT_HAS(process_stderr(process), failures[_i].error);
}
END_TEST

START_TEST(a_host_without_sacct_gets_advice)
{
    struct process_options options = {.env = ARGS("PATH=/nonexistent")};
    struct process *process = process_start(&options, ARGS("report", "--from-slurm"));

    ck_assert_int_eq(process_wait(process), 1);
    ASSERT_HAS(process_stderr(process), "sacct: not found in PATH. Run this on a host that has");
}
END_TEST

START_TEST(a_terminal_has_one_line_of_progress_until_ctrl_c)
{
    sandbox_write("before", "exec sleep 1000");

    struct process *process = start((struct process_options){.terminal = true},
                                    ARGS("report", "--from-slurm", "--html", PERIOD));

    process_await_stdout(process, "\r\033[Kreading 2025-10-22 to compare with, day 1 of 3, 0 jobs");
    process_signal(process, SIGINT);
    ck_assert_int_eq(process_wait(process), 1);
    ASSERT_HAS(process_stdout(process), "interrupted at 2025-10-22, so there is no report");
    ck_assert_int_eq(test_count(process_stdout(process), "\n"), 1);
}
END_TEST

static const struct {
    const char *sacctmgr;
    int status;
    const char *words;
} privacies[] = {
    {"echo 'PrivateData = none\nSlurmDBD configuration:\nPrivateData = jobs,usage'", 1,
     "accounting hides other users' jobs from you"},
    {"[ $1 = show ] || exec echo Operator; echo 'SlurmDBD configuration:\nPrivateData = jobs'", 0,
     "1 job ended"},
    {"exit 1", 0, "This report may be incomplete"},
};

START_TEST(hidden_jobs_are_not_passed_over)
{
    add((struct row){2, .end = DAY_1 - 2 * DAY - 2 * HOUR, .uid = 65534});
    add((struct row){1, .end = NOON, .uid = 65534});
    fake_slurm_program("sacctmgr", privacies[_i].sacctmgr);

    struct process *process =
        start((struct process_options){.as_nobody = true}, ARGS("report", "--from-slurm", PERIOD));

    ck_assert_int_eq(process_wait(process), privacies[_i].status);
    ASSERT_HAS(privacies[_i].status ? process_stderr(process) : process_stdout(process),
               privacies[_i].words);
    ck_assert_int_eq(test_count(process_stdout(process), "may be incomplete"), _i == 2);
}
END_TEST

START_TEST(the_page_has_the_estimate_and_no_hours_that_accounting_lacks)
{
    add_old_job();
    add((struct row){1, .end = NOON, .account = "<b>"});

    const char *page = output_of(START(PERIOD, "--html"));

    ASSERT_HAS(page, "<h1>Failed jobs took 100% of the CPU time");
    ASSERT_HAS(page, "<bdi>&#60;b&#62;</bdi>");
    ASSERT_HAS(page, "would have sent about 1 message to a channel");
    ck_assert_int_eq(test_count(page, ">no data</td>"), 2);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("from_slurm");
    TCase *tests = sandbox_add_case(suite, "from_slurm");

    tcase_add_checked_fixture(tests, set_up, NULL);
    tcase_add_loop_test(tests, each_end_counts_once_and_on_its_own_day, 0, 2);
    tcase_add_test(tests, a_run_that_is_not_its_jobs_last_adds_only_hours);
    tcase_add_loop_test(tests, causes_have_the_daemons_names, 0, 2);
    tcase_add_test(tests, days_before_the_first_record_have_no_data);
    tcase_add_test(tests, messages_are_folded_as_the_daemon_would);
    tcase_add_loop_test(tests, a_failure_gives_no_report, 0, ROWS(failures));
    tcase_add_test(tests, the_page_has_the_estimate_and_no_hours_that_accounting_lacks);
    tcase_add_test(tests, a_host_without_sacct_gets_advice);
    tcase_add_test(tests, a_terminal_has_one_line_of_progress_until_ctrl_c);
    tcase_add_loop_test(tests, hidden_jobs_are_not_passed_over, 0, ROWS(privacies));
    return suite;
}
