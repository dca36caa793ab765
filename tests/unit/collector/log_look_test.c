/* Looks at a running job's two files, and the end that follows them. */
#include <sys/inotify.h>
#include <unistd.h>

#include "collector/capture_entry.h"
#include "collector/findings.h"
#include "collector/logs/log_end.h"
#include "collector/logs/log_look.h"
#include "common/capture/stream.h"
#include "support/fake_job.h"
#include "support/sandbox.h"
#include "support/test_main.h"

#define WORK "step 10/500 loss 0.91\nstep 20/500 loss 0.82\nstep 30/500 loss 0.73\n"
#define CRASH(last)                                                                                \
    "Traceback (most recent call last):\n  File \"/home/alice/fit.py\", line 3, in <module>\n"     \
    "    main()\n" last "\n"
#define OOM CRASH("torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB")
#define NO_MODULE CRASH("ModuleNotFoundError: No module named 'einops'")
#define WARNING "fit.py:9: UserWarning: this call is deprecated\n"

static struct signatures *signatures;
static struct log_request request;
static struct log_findings seen;
static long looks;

static void destroy(void *object)
{
    signatures_destroy(object);
}

static void begin(void)
{
    static char err[] = "err";
    static char out[] = "out";
    struct error failure;

    fake_clock_start();
    signatures = signatures_load(NULL, &failure);
    sandbox_defer(destroy, signatures);
    seen = log_findings_none();
    request = (struct log_request){LOG_FOR_LOOK,
                                   .paths = {err, out},
                                   .is_runs_own = {true, true},
                                   .task_count = 2,
                                   .started_at = time(NULL) - 1000,
                                   .was_ended_by_slurm = true,
                                   .status = &seen.status};
}

static void print_to(const char *path, const char *text, int seconds_ago)
{
    sandbox_append(path, text);
    sandbox_age(path, seconds_ago);
}

static const char *id_of(const struct log_cause *cause)
{
    return cause->signature == UNKNOWN ? "-" : signatures->items[cause->signature].id;
}

/* Returns the cause that stands, and lets half a minute pass. */
static const char *look(void)
{
    seen = log_look(signatures, &request);
    request.standing = log_findings_standing(&seen);
    fake_clock_shift_date(30 * ++looks);
    return id_of(&seen.cause);
}

static struct log_findings end(void)
{
    request.purpose = LOG_FOR_END;
    return log_end_read(signatures, &request);
}

static int64_t cause_age(void)
{
    return seen.status.looked_at - seen.status.cause_at;
}

static const struct {
    int work_seconds_ago; /* the error came 20 seconds ago */
    bool is_one_look;
    const char *cause;
} other_files[] = {
    {25, true, "gpu_out_of_memory"},
    {19, true, "gpu_out_of_memory"},
    {10, true, "-"},
    {19, false, "gpu_out_of_memory"},
    {10, false, "-"},
};

START_TEST(work_in_the_other_file_clears_an_error_only_if_it_is_later)
{
    begin();
    print_to("err", OOM, other_files[_i].is_one_look ? 20 : 0);
    if (!other_files[_i].is_one_look)
        look();
    print_to("out", WORK,
             other_files[_i].work_seconds_ago + (other_files[_i].is_one_look ? 0 : 10));
    ck_assert_str_eq(look(), other_files[_i].cause);
    print_to("err", WARNING, 0);
    ck_assert_str_eq(look(), other_files[_i].cause);
    ck_assert_int_eq(seen.status.bytes, strlen(OOM WORK WARNING));
}
END_TEST

static const struct {
    int64_t run_seconds;
    const char *output;
    const char *cause;
} brief_runs[] = {
    {10, "done\n", "command_not_found"},
    {11, "done\n", "-"},
    {UNKNOWN, "done\n", "-"},
    {1, WORK, "-"},
    {1, NULL, "-"},
};

START_TEST(a_failed_start_needs_a_brief_run_and_no_work_in_either_file)
{
    begin();
    request.was_ended_by_slurm = false;
    request.run_seconds = brief_runs[_i].run_seconds;
    print_to("err", "slurm_script: line 3: pyhton3: command not found\n", 0);
    if (brief_runs[_i].output)
        print_to("out", brief_runs[_i].output, 0);

    struct log_findings findings = end();

    ck_assert_str_eq(id_of(&findings.cause), brief_runs[_i].cause);
}
END_TEST

#define GONE "srun: error: node1: task 1: Exited with exit code 1\n"
#define LAST_STEP "step 40/500 loss 0.64\n"

/* The output file is written 15 seconds after the error file, and again before the next look. */
static const struct {
    const char *error;
    const char *output;
    const char *later;
    const char *cause;
} late_lines[] = {
    {OOM, WORK "node1:4:9 [0] NCCL INFO net.cc:5 -> 6\n", "", "gpu_out_of_memory"},
    {OOM, WORK "heartbeat 7\n", "heartbeat 8\n", "gpu_out_of_memory"},
    {OOM, WORK "heartbeat 7\n", LAST_STEP, "-"},
    {OOM, "", "2026/01/02 10:00:00.123, 100 %, 512 MiB\n", "gpu_out_of_memory"},
    {OOM GONE, WORK, "", "gpu_out_of_memory"},
    {OOM GONE, "", LAST_STEP, "gpu_out_of_memory"},
    {OOM GONE, "", WORK, "-"},
    {OOM, "", LAST_STEP, "-"},
};

START_TEST(chatter_and_the_other_ranks_last_steps_in_the_other_file_clear_no_error)
{
    begin();
    print_to("err", late_lines[_i].error, 20);
    print_to("out", late_lines[_i].output, 5);
    look();
    print_to("out", late_lines[_i].later, 0);
    ck_assert_str_eq(look(), late_lines[_i].cause);
}
END_TEST

START_TEST(the_first_error_stands_until_there_is_work_or_the_file_is_another)
{
    begin();
    ck_assert_str_eq(look(), "-");
    ck_assert_int_eq(seen.status.bytes, UNKNOWN);
    print_to("out", OOM, 5);
    look();
    print_to("err", NO_MODULE, 0);
    ck_assert_str_eq(look(), "gpu_out_of_memory");
    ck_assert_int_eq(cause_age(), 35);
    ck_assert_int_eq(seen.status.worked_at, UNKNOWN);
    print_to("out", WORK NO_MODULE, 7);
    ck_assert_str_eq(look(), "missing_python_module");
    ck_assert_int_eq(cause_age(), 7);
    sandbox_write("out", "");
    ck_assert_str_eq(look(), "-");
    print_to("new", OOM, 0);
    ck_assert_int_eq(rename("new", "out"), 0);
    ck_assert_str_eq(look(), "gpu_out_of_memory");
}
END_TEST

START_TEST(a_write_is_dated_between_two_looks_whatever_the_servers_clock_says)
{
    begin();
    look();
    print_to("out", OOM, _i ? 3600 : -3600);
    look();
    ck_assert_int_eq(cause_age(), _i ? 30 : 0);
    look();
    ck_assert_int_eq(cause_age(), _i ? 60 : 30);
}
END_TEST

START_TEST(only_a_changed_file_is_opened_and_only_its_end_is_read)
{
    int watcher = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    char events[256];

    begin();
    print_to("out", sandbox_format(WORK "%s", sandbox_repeat(WARNING, 2000)), 0);
    ck_assert_int_ge(inotify_add_watch(watcher, "out", IN_CLOSE_NOWRITE), 0);
    look();
    ck_assert_int_gt(read(watcher, events, sizeof(events)), 0);
    look();
    ck_assert_int_lt(read(watcher, events, sizeof(events)), 0);
    ck_assert_int_eq(seen.status.worked_at, UNKNOWN);
    close(watcher);
}
END_TEST

START_TEST(a_launchers_word_that_a_rank_has_gone_holds_until_the_rest_go_or_work_follows)
{
    begin();
    print_to("err", OOM, 0);
    look();
    ck_assert(!log_status_has_lost_rank(&seen.status));
    print_to("err", "srun: error: node1: task 1: Exited with exit code 1\n", 0);
    look();
    look();
    ck_assert(log_status_has_lost_rank(&seen.status));
    if (_i == 0)
        print_to("err", "srun: error: node2: task 0: Exited with exit code 1\n", 0);
    else
        print_to("out", WORK, 0);
    look();
    print_to("err", WARNING, 0);
    look();
    ck_assert(!log_status_has_lost_rank(&seen.status));
}
END_TEST

START_TEST(sruns_word_of_a_task_may_come_before_that_tasks_last_lines)
{
    begin();
    print_to("err", "srun: error: node1: task 0: Exited with exit code 1\n" WORK OOM, 0);
    ck_assert_str_eq(look(), "gpu_out_of_memory");
}
END_TEST

static const struct {
    const char *rest;
    const char *cause;
    bool has_stood;
} ends[] = {
    {"", "gpu_out_of_memory", true},
    {"Waiting for the other ranks\n", "gpu_out_of_memory", true},
    {WORK, "-", false},
    {WORK OOM, "gpu_out_of_memory", false},
};

START_TEST(an_end_has_the_cause_that_stood_unless_work_followed)
{
    begin();
    print_to("out", OOM, 0);
    look();
    print_to("out", ends[_i].rest, 0);

    struct log_findings found = end();

    ck_assert_str_eq(id_of(&found.cause), ends[_i].cause);
    ck_assert_int_eq(found.status.cause_at, ends[_i].has_stood ? seen.status.cause_at : UNKNOWN);
}
END_TEST

START_TEST(a_divergence_holds_until_numbers_return_and_an_error_outweighs_it)
{
    begin();
    print_to("out", WORK WORK, 0);
    ck_assert_str_eq(look(), "-");
    for (int step = 40; step < 500; step += 10)
        print_to("out", sandbox_format("step %d/500 loss nan\n", step), 0);
    ck_assert_str_eq(look(), "diverged");
    print_to("out", "step 500/500 loss nan\n", 0);
    ck_assert_str_eq(look(), "diverged");
    ck_assert_int_eq(cause_age(), 30);
    ck_assert_int_eq(end().status.cause_at, seen.status.cause_at);
    request.purpose = LOG_FOR_LOOK;
    print_to(_i ? "err" : "out", _i ? OOM : WORK, 0);
    ck_assert_str_eq(look(), _i ? "gpu_out_of_memory" : "-");
}
END_TEST

static void count_repeat_cb(void *context, const struct snapshot *snapshot, bool repeated)
{
    *(int *)context += repeated && snapshot->sample.log.bytes > 0;
}

START_TEST(a_healthy_jobs_entries_are_repeats_to_the_parser)
{
    struct stream *stream = stream_create();
    struct buffer text = {0};
    int repeats = 0;

    begin();
    for (int round = 0; round < 3; round++) {
        struct capture_entry entry = {0};
        struct buffer lines = {0};

        print_to("out", _i ? OOM : WORK, 0);
        look();
        buffer_add(&entry.text,
                   strstr(fake_job_snapshot(FAKE_JOB(1, .state = "RUNNING")), HEADER_MARK));
        entry_summarise(buffer_span(&entry.text), &entry.summary);
        findings_add_look(signatures, LOGS_QUOTE,
                          (struct look_findings){&seen.status, request.standing, time(NULL), 40},
                          &lines);
        entry_add_findings(&entry, buffer_span(&lines));
        buffer_add(&text, buffer_text(&entry.text));
        buffer_free(&entry.text);
        buffer_free(&lines);
    }
    stream_begin(stream, (struct parser_sink){count_repeat_cb, .context = &repeats}, STREAM_START);
    stream_write(stream, buffer_span(&text), ENDING_SETTLED);
    ck_assert_int_eq(repeats, _i ? 0 : 2);
    /* No error is older than the run. */
    ck_assert_int_eq(test_count(buffer_text(&text), "CauseAge=40\n"), _i ? 2 : 0);
    stream_destroy(stream);
    buffer_free(&text);
}
END_TEST

START_TEST(any_bytes_from_a_child_are_put_in_bounds)
{
    struct buffer lines = {0};

    begin();
    memset(&seen, _i ? 0x80 : 0x7f, sizeof(seen));
    log_findings_confine(&seen, signatures);
    ck_assert_ptr_null(log_findings_standing(&seen));
    seen.cause.signature = 0;
    findings_add_log(signatures, LOGS_QUOTE, &seen, &lines);
    ASSERT_LACKS(buffer_text(&lines), "LogPercent=");
    buffer_free(&lines);
    seen.cause.signature = UNKNOWN;
    print_to("out", WORK, 0);
    look();
    ck_assert_int_eq(seen.status.bytes, strlen(WORK));
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("log_look");
    TCase *tests = sandbox_add_case(suite, "log_look");

    tcase_add_loop_test(tests, work_in_the_other_file_clears_an_error_only_if_it_is_later, 0,
                        ROWS(other_files));
    tcase_add_loop_test(tests,
                        chatter_and_the_other_ranks_last_steps_in_the_other_file_clear_no_error, 0,
                        ROWS(late_lines));
    tcase_add_loop_test(tests, a_failed_start_needs_a_brief_run_and_no_work_in_either_file, 0,
                        ROWS(brief_runs));
    tcase_add_test(tests, the_first_error_stands_until_there_is_work_or_the_file_is_another);
    tcase_add_loop_test(tests, a_write_is_dated_between_two_looks_whatever_the_servers_clock_says,
                        0, 2);
    tcase_add_test(tests, only_a_changed_file_is_opened_and_only_its_end_is_read);
    tcase_add_loop_test(tests, an_end_has_the_cause_that_stood_unless_work_followed, 0, ROWS(ends));
    tcase_add_loop_test(tests, a_divergence_holds_until_numbers_return_and_an_error_outweighs_it, 0,
                        2);
    tcase_add_loop_test(tests, a_healthy_jobs_entries_are_repeats_to_the_parser, 0, 2);
    tcase_add_loop_test(tests, any_bytes_from_a_child_are_put_in_bounds, 0, 2);
    tcase_add_loop_test(
        tests, a_launchers_word_that_a_rank_has_gone_holds_until_the_rest_go_or_work_follows, 0, 2);
    tcase_add_test(tests, sruns_word_of_a_task_may_come_before_that_tasks_last_lines);
    return suite;
}
