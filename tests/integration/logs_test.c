/* A job's log on its way to an alert, sstat's share of the controller, and `diagnose`. */
#include <iconv.h>

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support/fake_slurm.h"
#include "support/herald.h"

#define OOM "torch.OutOfMemoryError: CUDA out of memory. token=hunter2 JobId=9 JobName=x <html>\n"

/* Job `id` of this user, which started at the start of 2026 and logs to the file "log". The sed
 * script `edit` then changes its record. */
static void stage_edited(int id, const char *state, int restarts, const char *edit)
{
    const char *uid = sandbox_format("%d", (int)geteuid());
    const char *script = sandbox_format("s,1001,%s,g;s,=/out,=%s,;s,=/err,=/dev/null,;%s", uid,
                                        sandbox_absolute("log"), edit);

    fake_slurm_stage(fake_slurm_line(id, state, restarts),
                     fake_slurm_record(id, state, restarts, ""), NULL);
    ASSERT_STATUS(herald_command(&(struct process_options){.program = "/bin/sed"},
                                 ARGS("-i", script, "before", "listing", "after")),
                  0);
}

static void capture_edited(int id, const char *state, int restarts, const char *logs,
                           const char *edit)
{
    stage_edited(id, state, restarts, edit);

    struct command_result result =
        herald_command(fake_slurm_options(), ARGS("capture", "captures", "--once", "--logs", logs));

    ASSERT_STATUS(result, 0);
}

static void capture(int id, const char *state, int restarts, const char *logs)
{
    capture_edited(id, state, restarts, logs, "");
}

START_TEST(the_line_goes_only_where_both_ends_ask_for_it)
{
    struct receiver *plain = RECEIVER(RECEIVER_WEBHOOK);
    struct receiver *trusted = RECEIVER(RECEIVER_SLACK);

    sandbox_write("log", OOM);
    capture(11, "FAILED", 0, "off");
    capture(12, "FAILED", 0, "cause");
    capture(13, "FAILED", 0, "quote");
    ASSERT_LACKS(sandbox_read("captures/11.txt"), "Cause");
    ASSERT_LACKS(sandbox_read("captures/12.txt"), "torch");
    ASSERT_LACKS(sandbox_read("captures/13.txt"), "hunter2");
    HERALD_CONFIGURE(
        receiver_section(plain, "plain"), receiver_section(trusted, "trusted"),
        "detail = log\n[route all]\nto = plain\n[route gpus]\nto = trusted\ncause = gpu_*\n");
    herald_start();
    ck_assert_str_eq(herald_all_told(plain), "11:failed 12:failed 13:failed");
    ASSERT_HAS(receiver_await_job(trusted, 13)->text, "From the log: torch.\u200BOutOfMemoryError");
    ASSERT_HAS(receiver_await_job(trusted, 12)->text,
               "FAILED: job12 (12) ran out of GPU memory after 5s");
    ck_assert_int_eq(receiver_accepted_count(trusted), 2);
    herald_assert_members(herald_find_event(receiver_events(plain), 11), "{'cause': 'exit_code'}");
    herald_assert_members(herald_find_event(receiver_events(plain), 13),
                          "{'cause': 'gpu_out_of_memory'}");
    for (int i = 0; i < receiver_accepted_count(plain); i++)
        ASSERT_LACKS(receiver_accepted(plain, i)->body, "torch");
    ASSERT_LACKS(HERALD("history", "--state-dir", "state", "--json").out, "torch");
    ASSERT_LACKS(HERALD("explain", "--state-dir", "state", "--json", "13").out, "torch");
    ASSERT_HAS(HERALD("history", "--state-dir", "state").out, "GPU out of memory");
    ASSERT_HAS(HERALD("report", "--state-dir", "state", "--since=2025-01-01").out,
               "GPU out of memory");
}
END_TEST

START_TEST(what_is_no_log_of_this_run_costs_only_the_cause)
{
    sandbox_write("other", OOM);
    if (_i == 0) {
        ck_assert_int_eq(symlink("other", "log"), 0);
    } else if (_i == 1) {
        ck_assert_int_eq(mkfifo("log", 0600), 0);
    } else if (_i == 2) {
        sandbox_write("log", OOM);
        ck_assert_int_eq(truncate("log", (off_t)1 << 36), 0);
    } else if (_i == 3) {
        sandbox_write("log", OOM);
        sandbox_age("log", 20 * 365 * 86400);
    }
    capture(1, "FAILED", 0, "quote");
    ASSERT_HAS(sandbox_read("captures/1.txt"), "JobState=FAILED");
    ASSERT_LACKS(sandbox_read("captures/1.txt"), "Cause");
}
END_TEST

/* Stages job 1 as `capture` does, but with every time of its record set to `moment`. */
static void stage_at(const char *state, time_t moment)
{
    char civil[32];

    strftime(civil, sizeof(civil), "%Y-%m-%dT%H:%M:%S", localtime(&moment));

    const char *script =
        sandbox_format("s,1001,%d,g;s,=/out,=%s,;s,=/err,=/dev/null,;s,2026-01-0[0-9T:]*,%s,g",
                       (int)geteuid(), sandbox_absolute("log"), civil);

    fake_slurm_stage(fake_slurm_line(1, state, 0), fake_slurm_record(1, state, 0, ""), NULL);
    ASSERT_STATUS(herald_command(&(struct process_options){.program = "/bin/sed"},
                                 ARGS("-i", script, "before", "listing", "after")),
                  0);
}

/* Slurm's answer says that it waits, but it has started and crashed by the time its log is seen. */
START_TEST(what_a_job_writes_just_after_it_was_seen_waiting_is_its_own)
{
    fake_clock_start();

    time_t now = time(NULL);

    sandbox_write("log", OOM);
    sandbox_age("log", 0);
    stage_at("PENDING", now);

    struct process *collector = process_start(
        fake_slurm_options(), ARGS("capture", "captures", "--interval", "5s", "--logs", "cause"));

    WAIT_UNTIL(sandbox_file_has("captures/1.txt", "JobState=PENDING"));
    stage_at("FAILED", now);
    WAIT_UNTIL(sandbox_file_has("captures/1.txt", "JobState=FAILED"));
    process_stop(collector);
    ASSERT_HAS(sandbox_read("captures/1.txt"), "gpu_out_of_memory");
}
END_TEST

static const struct {
    const char *log;
    int age_seconds;
    const char *other;
    bool is_named;
} r_outputs[] = {
    {"", 0, "> 1\n", true},
    {"", 3600, "", false},
    {"", 0, "Execution halted\n", false},
    {OOM, 0, "", false},
};

START_TEST(an_error_in_the_rout_file_of_this_run_is_found_and_named)
{
    fake_clock_start();
    sandbox_write("log", r_outputs[_i].log);
    sandbox_write("other.Rout", r_outputs[_i].other);
    sandbox_write("model.Rout", "> f()\nError in f() : no rows\nExecution halted\n");
    sandbox_age("log", 0);
    sandbox_age("other.Rout", 0);
    sandbox_age("model.Rout", r_outputs[_i].age_seconds);
    stage_at("FAILED", time(NULL) - 10);
    ASSERT_STATUS(
        herald_command(&(struct process_options){.program = "/bin/sed"},
                       ARGS("-i",
                            sandbox_format("s,WorkDir=[^ ]*,WorkDir=%s,", sandbox_absolute(".")),
                            "before", "listing", "after")),
        0);
    ASSERT_STATUS(herald_command(fake_slurm_options(),
                                 ARGS("capture", "captures", "--once", "--logs", "facts")),
                  0);
    ck_assert_int_eq(sandbox_file_has("captures/1.txt", "Cause=r_error"), r_outputs[_i].is_named);
    ck_assert_int_eq(sandbox_file_has("captures/1.txt", "model.Rout"), r_outputs[_i].is_named);
}
END_TEST

START_TEST(sstat_is_asked_about_ten_jobs_a_second_in_turn)
{
    const char *lines = "";
    const char *records = "";

    for (int id = 101; id <= 130; id++) {
        lines = sandbox_format("%s%s", lines, fake_slurm_line(id, "RUNNING", 0));
        records = sandbox_format("%s%s", records, fake_slurm_record(id, "RUNNING", 0, ""));
    }
    fake_slurm_stage(lines, records, NULL);
    fake_slurm_program("sstat", "echo \"$7,\" >>asked_about");

    int64_t began_ms = sandbox_now_ms();
    struct process *collector =
        process_start(fake_slurm_options(), ARGS("capture", "out", "--interval", "200ms"));

    WAIT_UNTIL(sandbox_file_has("asked_about", "101,"));
    process_stop(collector);

    const char *asked = sandbox_read("asked_about");

    ck_assert_int_le(test_count(asked, ","), (sandbox_now_ms() - began_ms) / 100 + 3);
    for (int id = 102; id <= 130; id++)
        ck_assert(strstr(asked, sandbox_format("%d,", id)));
}
END_TEST

START_TEST(a_sites_signature_says_whether_its_cause_is_shared)
{
    sandbox_write("site", sandbox_format("[tape]\nname = tape\nsummary = lost its tape\n"
                                         "match = ^No tape\nshared = %s\n",
                                         _i ? "yes" : "no"));
    sandbox_write("log", "No tape\n");
    stage_edited(1, "FAILED", 0, "");
    ASSERT_STATUS(
        herald_command(fake_slurm_options(), ARGS("capture", "captures", "--once", "--logs",
                                                  "cause", "--signatures", "site")),
        0);
    ASSERT_HAS(sandbox_read("captures/1.txt"), "Cause=tape\n");
    ck_assert_int_eq(sandbox_file_has("captures/1.txt", "CauseShared=yes\n"), _i);
}
END_TEST

START_TEST(diagnose_prints_the_cause_and_says_if_there_is_none)
{
    sandbox_write("bad", sandbox_format("%s" OOM, sandbox_repeat("epoch 1\n", 30000)));
    sandbox_write("good", "epoch 1\n");
    sandbox_write_bytes("wide", "\xff\xfeM\0e\0m\0o\0r\0y\0E\0r\0r\0o\0r\0", 24);

    struct command_result result = HERALD("diagnose", "--json", "bad", "good", "wide");

    ASSERT_STATUS(result, 0);
    herald_assert_members(
        json_array_get(herald_parse_lines(result.out), 0),
        "{'file': 'bad', 'cause': 'gpu_out_of_memory', 'summary': 'ran out of GPU memory'}");
    herald_assert_members(json_array_get(herald_parse_lines(result.out), 1),
                          "{'cause': null, 'summary': null, 'advice': null, 'line': null}");
    herald_assert_members(json_array_get(herald_parse_lines(result.out), 2),
                          "{'line': 'MemoryError'}");
    ASSERT_HAS(HERALD("diagnose", "bad").out, "Lower the batch size");
    ck_assert_int_eq(HERALD("diagnose", "good").status, 1);
    ASSERT_HAS(HERALD("diagnose", "gone").err, "gone: No such file");
    ck_assert_int_eq(HERALD("diagnose", "--signatures", "good", "bad").status, 2);
}
END_TEST

START_TEST(diagnose_finds_a_loss_that_was_a_number_only_at_the_start)
{
    const char *rest = sandbox_repeat(
        "a report that is padded, so that few of them fill the tail: loss nan\n", 20000);

    sandbox_write("diverged", sandbox_format("the tail: loss 2.31\n%s", rest));
    sandbox_write("never", rest);

    struct command_result result = HERALD("diagnose", "--completed", "diverged", "never");

    ASSERT_HAS(result.out, "diverged: the job saw its loss turn to NaN");
    ASSERT_HAS(result.out, "never: no cause found");
}
END_TEST

START_TEST(diagnose_names_the_thing_and_its_place)
{
    sandbox_write("crash", "  File \"src/fit.py\", line 8, in f\n    g()\nIndexError: token=a\n");
    sandbox_write("module", "ERROR: Unable to locate a modulefile for 'gsl/9'\n");
    sandbox_write("silent", "reading\n");

    const json_t *found =
        herald_parse_lines(HERALD("diagnose", "--json", "crash", "module", "silent").out);

    herald_assert_members(json_array_get(found, 0),
                          "{'summary': 'stopped with an IndexError at fit.py line 8', "
                          "'advice': null, 'location': 'src/fit.py:8', "
                          "'facts': {'exception': 'IndexError', 'script': 'fit.py', 'line': '8'}}");
    herald_assert_members(json_array_get(found, 2),
                          "{'cause': null, 'location': null, 'excerpt': ['reading']}");
    ASSERT_HAS(HERALD("diagnose", "crash").out, "  > g()\n  > IndexError: token=***\n");
    ASSERT_HAS(HERALD("diagnose", "module").out, "module spider gsl/9");
}
END_TEST

static const struct {
    const char *charset;
    const char *mark;
} log_encodings[] = {
    {"UTF-8", ""},    {"UTF-8", "\uFEFF"},    {"ISO-8859-1", ""}, {"WINDOWS-1252", ""},
    {"UTF-16LE", ""}, {"UTF-16LE", "\uFEFF"}, {"UTF-16BE", ""},   {"UTF-16BE", "\uFEFF"},
    {"UTF-32LE", ""}, {"UTF-32LE", "\uFEFF"}, {"UTF-32BE", ""},   {"UTF-32BE", "\uFEFF"},
};

static void write_encoded(const char *path, const char *charset, const char *text)
{
    char *in = sandbox_keep(strdup(text));
    size_t left = strlen(in);
    size_t room = 4 * left;
    char *bytes = sandbox_keep(calloc(1, room));
    char *end = bytes;
    iconv_t converter = iconv_open(charset, "UTF-8");

    ck_assert_uint_eq(iconv(converter, &in, &left, &end, &room), 0);
    iconv_close(converter);
    sandbox_write_bytes(path, bytes, (size_t)(end - bytes));
}

/* Only the end of the long log is read, but its start shows the encoding. */
START_TEST(diagnose_reads_each_encoding)
{
    const char *charset = log_encodings[_i].charset;
    const char *mark = log_encodings[_i].mark;
    const char *line = "ModuleNotFoundError: No module named 'zoë'";

    write_encoded("short", charset, sandbox_format("%s%s\r\n", mark, line));
    write_encoded("long", charset,
                  sandbox_format("%s%s%s\n", mark, sandbox_repeat("epoch 1\n", 30000), line));

    struct command_result result = HERALD("diagnose", "short", "long");

    ASSERT_STATUS(result, 0);
    ck_assert_int_eq(test_count(result.out, sandbox_format("  > %s\n", line)), 2);
}
END_TEST

START_TEST(the_end_of_a_huge_warning_is_no_cause_but_the_next_line_is)
{
    const char *log =
        sandbox_format("WARNING: %s CUDA out of memory\n%s", sandbox_repeat("and so on ", 70000),
                       _i ? "MemoryError\n" : "");

    sandbox_write("log", log);
    write_encoded("wide", "UTF-32LE", log);
    capture(1, "COMPLETED", 0, "cause");
    ASSERT_LACKS(sandbox_read("captures/1.txt"), "gpu_out_of_memory");
    ck_assert_int_eq(sandbox_file_has("captures/1.txt", "Cause=out_of_memory"), _i);
    ck_assert_int_eq(test_count(HERALD("diagnose", "--completed", "log", "wide").out,
                                _i ? "ran out of memory" : "no cause found"),
                     2);
}
END_TEST

START_TEST(a_path_that_slurm_has_expanded_is_opened_as_it_is)
{
    sandbox_write("log%j", OOM);
    sandbox_write("log12", OOM);
    capture_edited(11, "FAILED", 0, "cause",
                   "s,/log$,&%j,;s,^   WorkDir=,   SubmitLine=sbatch job.sh\\n&,");
    capture_edited(12, "FAILED", 0, "cause", "s,/log$,&%j,");
    ASSERT_HAS(sandbox_read("captures/11.txt"), "Cause=gpu_out_of_memory");
    ASSERT_HAS(sandbox_read("captures/12.txt"), "Cause=gpu_out_of_memory");
}
END_TEST

START_TEST(a_job_that_is_held_after_a_failure_gets_its_logs_cause)
{
    capture(11, "RUNNING", 0, "cause");
    sandbox_write("log", OOM);
    capture(11, "REQUEUE_HOLD", 1, "cause");

    const char *alert = HERALD("replay", "captures").out;

    ASSERT_HAS(alert, "FAILED: job11 (11) ran out of GPU memory");
    ASSERT_HAS(alert, "scontrol release 11");
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("logs");
    TCase *tests = sandbox_add_case(suite, "logs");

    tcase_add_test(tests, the_line_goes_only_where_both_ends_ask_for_it);
    tcase_add_loop_test(tests, what_is_no_log_of_this_run_costs_only_the_cause, 0, 5);
    tcase_add_loop_test(tests, an_error_in_the_rout_file_of_this_run_is_found_and_named, 0,
                        ROWS(r_outputs));
    tcase_add_test(tests, diagnose_finds_a_loss_that_was_a_number_only_at_the_start);
    tcase_add_test(tests, diagnose_names_the_thing_and_its_place);
    tcase_add_test(tests, sstat_is_asked_about_ten_jobs_a_second_in_turn);
    tcase_add_test(tests, diagnose_prints_the_cause_and_says_if_there_is_none);
    tcase_add_loop_test(tests, diagnose_reads_each_encoding, 0, ROWS(log_encodings));
    tcase_add_test(tests, what_a_job_writes_just_after_it_was_seen_waiting_is_its_own);
    tcase_add_loop_test(tests, the_end_of_a_huge_warning_is_no_cause_but_the_next_line_is, 0, 2);
    tcase_add_test(tests, a_path_that_slurm_has_expanded_is_opened_as_it_is);
    tcase_add_test(tests, a_job_that_is_held_after_a_failure_gets_its_logs_cause);
    tcase_add_loop_test(tests, a_sites_signature_says_whether_its_cause_is_shared, 0, 2);
    return suite;
}
