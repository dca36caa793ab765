/* A launcher's job in the daemon, the queries and the collector. */
#include <regex.h>
#include <unistd.h>

#include "support/fake_slurm.h"
#include "support/herald.h"

#define LAUNCHERS CAPTURES_DIR "/launchers/"
#define UUID "5b0e7c14-2a9d-4f63-8e11-c07a9d3be642"
#define SESSION "portal-session-ends.txt"

static bool matches(const char *pattern, const char *text)
{
    regex_t regex;

    ck_assert_int_eq(regcomp(&regex, pattern, REG_EXTENDED), 0);

    bool found = regexec(&regex, text, 0, NULL, 0) == 0;

    regfree(&regex);
    return found;
}

static void edit_answers(const char *script)
{
    struct command_result result = herald_command(&(struct process_options){.program = "/bin/sed"},
                                                  ARGS("-i", script, "before", "listing", "after"));

    ASSERT_STATUS(result, 0);
}

#define STEP(id, sample, ...)                                                                      \
    FAKE_JOB(id, .name = UUID, .user = "ada", .comment = "rule_align_wildcards_" sample,           \
             __VA_ARGS__)

START_TEST(the_event_object_and_the_queries_have_the_step_unless_detail_is_minimal)
{
    struct receiver *hook = RECEIVER(RECEIVER_WEBHOOK);
    struct receiver *discreet = RECEIVER(RECEIVER_WEBHOOK);

    HERALD_CONFIGURE(receiver_section(hook, "hook"), receiver_section(discreet, "discreet"),
                     "detail = minimal\n");
    herald_start();
    fake_job_append(STEP(7, "S7", .state = "OUT_OF_MEMORY"));
    ASSERT_HAS(receiver_await_job(hook, 7)->text, "Snakemake rule align (sample S7)");

    const char *hidden = receiver_await_job(discreet, 7)->text;

    ck_assert_msg(!matches("align|S7|" UUID, hidden), "%s", hidden);

    const char *history = HERALD("history", "-c", "jobherald.ini", "--json").out;

    herald_assert_members(herald_find_event(herald_parse_lines(history), 7),
                          "{'workflow': {'launcher': 'snakemake', 'run': '" UUID "', "
                          "'step': 'align', 'sample': 'S7'}}");
    ASSERT_HAS(HERALD("history", "-c", "jobherald.ini").out, "Snakemake rule align (sample S7)");
    ASSERT_HAS(HERALD("explain", "-c", "jobherald.ini", "7").out,
               "Job 7 (Snakemake rule align (sample S7))");
}
END_TEST

START_TEST(the_summary_of_a_submitit_array_lists_its_tasks_without_a_command)
{
    const char *text =
        HERALD("replay", "--events", "array_finished", LAUNCHERS "array-of-submitit.txt").out;

    ASSERT_HAS(text, "FINISHED: submitit job (94): 2 of 5 tasks completed");
    ASSERT_HAS(text, "\nTasks that did not succeed: 1,3-4\n");
    ASSERT_LACKS(text, "--array");
}
END_TEST

/* A job that has used no CPU for an hour, and whose log has ended in an error for as long. */
static const char *warnings_of(const char *name, bool has_error)
{
    sandbox_write("job.txt", "");
    for (int minutes = 10; minutes <= 70; minutes += 20) {
        const char *lines = "MaxRAM=1G\nCPUSeconds=5\nDiskRead=1\nDiskWrite=1\n";
        int age = minutes * 60 - 5;

        if (has_error)
            lines =
                sandbox_format("%sCause=x\nLogBytes=9\nLogAge=%d\nCauseAge=%d\n", lines, age, age);
        sandbox_append("job.txt",
                       fake_job_snapshot(FAKE_JOB(7, .name = name, .state = "RUNNING",
                                                  .run_seconds = minutes * 60, .lines = lines)));
    }
    return herald_list_events(
        herald_parse_lines(HERALD("replay", "--json", "--events", "idle,hung", "job.txt").out));
}

START_TEST(a_session_is_interactive_and_neither_idle_nor_hung)
{
    ck_assert_str_eq(warnings_of("train", false), "7:idle");
    ck_assert_str_eq(warnings_of("train", true), "7:hung");
    ck_assert_str_eq(warnings_of("sys/dashboard/sys/jupyter", false), "");
    ck_assert_str_eq(warnings_of("sys/dashboard/sys/jupyter", true), "");
    herald_assert_members(
        herald_find_event(herald_parse_lines(HERALD("replay", "--json", LAUNCHERS SESSION).out),
                          7106),
        "{'interactive': true}");
}
END_TEST

#define NO_MODULE "ModuleNotFoundError: No module named 'pysam'\n"

static const struct {
    const char *job_log;
    const char *name;
    const char *rule_log;
    int age_seconds; /* of the rule's log; the job ran from 100 to 50 seconds ago */
    const char *says;
} rule_logs[] = {
    {"snakemake-9.log", UUID, NO_MODULE, 60,
     "module pysam.*activates\\. The error is in .*align_S7.log"},
    {"snakemake-7.log", UUID, NO_MODULE, 60, "module pysam.*align_S7.log"},
    {"snakemake-9.log", UUID, "read 5 lines\nwrote 0\n", 60,
     "\\) failed after.*align_S7.log.*wrote 0"},
    /* An earlier job wrote it, or a retry. */
    {"snakemake-9.log", UUID, NO_MODULE, 3600, "\\) failed after.*align_S7.log"},
    {"snakemake-9.log", UUID, NO_MODULE, 0, "\\) failed after 5s\nThe error is in .*align_S7.log"},
    /* This job ran the whole workflow, so its alert must name the rule. */
    {"snakemake-9.log", "driver", NO_MODULE, 60, "driver \\(1\\) failed in the rule align"},
};

static const char *time_ago(int seconds)
{
    time_t moment = time(NULL) - seconds;
    char civil[32];

    strftime(civil, sizeof(civil), "%FT%T", localtime(&moment));
    return sandbox_format("%s", civil);
}

START_TEST(the_cause_comes_from_the_rules_own_log)
{
    sandbox_write("log", sandbox_read(sandbox_format(LAUNCHERS "%s", rule_logs[_i].job_log)));
    sandbox_write("logs/align_S7.log", rule_logs[_i].rule_log);
    sandbox_age("log", 50);
    sandbox_age("logs/align_S7.log", rule_logs[_i].age_seconds);
    fake_slurm_stage(fake_slurm_line(1, "FAILED", 0),
                     fake_slurm_record(1, "FAILED", 0, "rule_align_wildcards_S7"), NULL);
    edit_answers(
        sandbox_format("s,1001,%d,g;s,=job1,=%s,;s,WorkDir=.*,WorkDir=%s,;s,=/out,=%s,;"
                       "s,=/err,=/dev/null,;s,2026-01-0[0-9T:]*,%s,g;s,EndTime=.*,EndTime=%s,",
                       (int)geteuid(), rule_logs[_i].name, sandbox_absolute("."),
                       sandbox_absolute("log"), time_ago(100), time_ago(50)));
    ASSERT_STATUS(herald_command(fake_slurm_options(),
                                 ARGS("capture", "captures", "--once", "--logs", "quote")),
                  0);

    const char *capture = sandbox_read("captures/1.txt");
    const char *text = sandbox_format("%s%s", HERALD("replay", "captures").out, capture);

    ck_assert_msg(matches(rule_logs[_i].says, text), "no %s in:\n%s", rule_logs[_i].says, text);
    if (strcmp(rule_logs[_i].name, UUID) == 0)
        ASSERT_LACKS(capture, "Error in rule");
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("launchers");
    TCase *tests = sandbox_add_case(suite, "launchers");

    tcase_add_test(tests, the_event_object_and_the_queries_have_the_step_unless_detail_is_minimal);
    tcase_add_test(tests, the_summary_of_a_submitit_array_lists_its_tasks_without_a_command);
    tcase_add_test(tests, a_session_is_interactive_and_neither_idle_nor_hung);
    tcase_add_loop_test(tests, the_cause_comes_from_the_rules_own_log, 0, ROWS(rule_logs));
    suite_add_tcase(suite, tests);
    return suite;
}
