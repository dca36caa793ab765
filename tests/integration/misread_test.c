/* Records whose meaning is easy to misjudge: those of captures/misread, and others of each kind. */
#include <regex.h>
#include <stdlib.h>
#include <string.h>

#include "support/herald.h"

#define MISREAD CAPTURES_DIR "/misread/"
#define EVENTS "failures,completed,requeued,stuck"

/* `says` and `never_says` are extended regular expressions, or "-". */
struct reading {
    const char *events;
    const char *says;
    const char *never_says;
};

static bool matches(const char *pattern, const char *text)
{
    bool any_case = strncmp(pattern, "(?i)", 4) == 0;
    regex_t regex;

    ck_assert_int_eq(
        regcomp(&regex, pattern + (any_case ? 4 : 0), REG_EXTENDED | (any_case ? REG_ICASE : 0)),
        0);

    bool found = regexec(&regex, text, 0, NULL, 0) == 0;

    regfree(&regex);
    return found;
}

static void assert_reading(const char *path, struct reading wanted)
{
    const json_t *events =
        herald_parse_lines(HERALD("replay", "--json", "--events", EVENTS, path).out);
    const char *text = HERALD("replay", "--events", EVENTS, path).out;
    const char *kinds = "";

    for (size_t i = 0; i < json_array_size(events); i++)
        kinds =
            sandbox_format("%s%s%s", kinds, i ? "," : "",
                           json_string_value(json_object_get(json_array_get(events, i), "event")));
    ck_assert_msg(strcmp(kinds, wanted.events) == 0, "%s gives \"%s\"", path, kinds);
    ck_assert_msg(strcmp(wanted.says, "-") == 0 || matches(wanted.says, text), "no %s in:\n%s",
                  wanted.says, text);
    ck_assert_msg(strcmp(wanted.never_says, "-") == 0 || !matches(wanted.never_says, text),
                  "%s in:\n%s", wanted.never_says, text);
}

START_TEST(each_row_of_the_table_holds)
{
    char *table = sandbox_keep(strdup(sandbox_read(CAPTURES_DIR "/misread.tsv")));
    int rows = 0;

    strsep(&table, "\n");
    for (char *line; (line = strsep(&table, "\n")) && *line; rows++) {
        const char *file = strsep(&line, "\t");
        struct reading wanted = {.events = strsep(&line, "\t")};

        wanted.says = strsep(&line, "\t");
        wanted.never_says = strsep(&line, "\t");
        assert_reading(sandbox_format(MISREAD "%s", file), wanted);
    }
    ck_assert_int_eq(rows, 21);
}
END_TEST

#define EPILOG "epilog-exit-code.txt"
#define CRON "scrontab-exit-code.txt"
#define DENIED "stuck-account-denied.txt"
#define AS_FAILED "s/COMPLETING/FAILED/;"
#define REASON(text) "s/Reason=[^ ]*/Reason=" text "/;"
#define LOG(path) AS_FAILED "s,slurm-6101.out," path ",;"

/* Each is a record of the folder, changed by a sed script. */
static const struct {
    const char *file;
    const char *script;
    struct reading wanted;
} variants[] = {
    {EPILOG,
     REASON("TimeLimit") "s/=1:0/=0:15/;s/00:06:52/01:00:09/",
     {"timeout", "limit of 1h", "-"}},
    {EPILOG, REASON("OutOfMemory") "s/=1:0/=0:125/", {"out_of_memory", "--mem=6G", "-"}},
    {EPILOG, REASON("None") "s/=1:0/=0:0/", {"", "-", "-"}},
    {EPILOG, REASON("None") "s/=1:0/=0:15/", {"cancelled", "was cancelled after 6m", "-"}},
    {EPILOG, REASON("None"), {"cancelled", "-", "-"}},
    {EPILOG, REASON("None") "s/00:06:52/00:00:00/", {"", "-", "-"}},
    {EPILOG,
     REASON("None") "s/=1:0$/=0:15\\n   PreemptTime=2026-03-02T09:06:52/",
     {"preempted", "-", "-"}},
    {EPILOG, "H;1h;$!d;x;p;" AS_FAILED, {"failed", "code 1", "-"}},
    {"signal-usr1-near-limit.txt",
     "s/^JobId=/Cause=no_gpu\\nCauseSummary=found no GPU\\n\\n&/",
     {"failed", "SIGUSR1.*\nIts log ends in an error: it found no GPU", "--time="}},
    {CRON, "s/=23:0/=0:0/", {"", "-", "-"}},
    {CRON, "s/=23:0/=0:9/", {"failed", "SIGKILL", "requeued"}},
    {CRON, "H;1h;$!d;x;p", {"failed", "after 43s", "-"}},
    {CRON,
     "H;1h;$!d;x;p;s/Restarts=12/Restarts=13/;s/Restarts=11/Restarts=12/;s/03-02/03-03/g;s/Mar  "
     "2/Mar  3/g",
     {"failed,failed", "-", "-"}},
    {DENIED,
     "s/PENDING/RESV_DEL_HOLD/;" REASON("ReservationDeleted"),
     {"stuck", "reservation was deleted", "-"}},
    {DENIED, REASON("QOSMaxGRESPerJob"), {"stuck", "more resources", "-"}},
    {DENIED, REASON("AssocGrpCPUMinutesLimit"), {"stuck", "budget", "-"}},
    {DENIED, REASON("AssocGrpCPURunMinutesLimit"), {"", "-", "-"}},
    {DENIED, REASON("QOSMaxJobsPerUserLimit"), {"", "-", "-"}},
    {DENIED,
     REASON("uid_5_not_in_group_permitted_to_use_this_partition_(staff)._groups_allowed:_staff"),
     {"stuck", "in no group that may use this partition", "-"}},
    {DENIED,
     REASON("uid_5_not_in_group_permitted_to_use") "s/Partition=[a-z]*/Partition=a,b/",
     {"", "-", "-"}},
    {DENIED, REASON("JobHeldAdmin"), {"", "-", "-"}},
    {DENIED, "s/Partition=[a-z]*/Partition=a,b/", {"", "-", "-"}},
    {"preempted-then-requeued.txt", "", {"requeued", "It left n0", "-"}},
    {"preempted-then-requeued.txt",
     "s/ PreemptTime=[^ ]*/ PreemptTime=None/",
     {"requeued", "-", "(?i)preempt"}},
    {EPILOG, LOG("%3a.out"), {"failed", "/4294967294\\.out", "%"}},
    {EPILOG, LOG("%8j-%%-%s.out"), {"failed", "/00006101-%-batch\\.out", "-"}},
    {EPILOG,
     LOG("a%j-100%%.out") "s,^   WorkDir=,   SubmitLine=sbatch mesh.sh\\n&,",
     {"failed", "/a%j-100%%\\.out", "-"}},
    {EPILOG, LOG("%N.out"), {"failed", "Log, probably: .*/n014\\.out", "%"}},
    {EPILOG, AS_FAILED "s/=1:0/=127:0/", {"failed", "shared library is probably", "not found"}},
    {EPILOG, AS_FAILED "s/=1:0/=139:0/", {"failed", "SIGSEGV", "128"}},
    {EPILOG,
     AS_FAILED "s/=1:0$/=1:0\\n   DerivedExitCode=0:11/",
     {"failed", "steps was killed by SIGSEGV", "-"}},
    {EPILOG, AS_FAILED "s/=1:0/=0:10/", {"failed", "SIGUSR1", "limit"}},
    {EPILOG, AS_FAILED "s/00:06:52/00:00:02/", {"failed", "-", "first minute|start-up"}},
    {EPILOG, AS_FAILED "s/ JobName=mesh//", {"failed", "mesh\\.sh \\(6101\\)", "-"}},
    {EPILOG,
     AS_FAILED "s/ JobName=mesh//;s/Command=.*/Command=(null)/",
     {"failed", "slurm-6101\\.out \\(6101\\)", "-"}},
    {EPILOG,
     AS_FAILED "s/EligibleTime=[^ "
               "]*/EligibleTime=2026-03-02T08:00:05/;s/SubmitTime=2026-03/SubmitTime=2026-02/",
     {"failed", "Waited 1h in the queue", "-"}},
    {"afternotok.txt", "s/afternotok/afterok/", {"cancelled", "job 23, did not succeed", "-"}},
};

START_TEST(so_do_others_of_each_kind)
{
    struct command_result changed =
        herald_command(&(struct process_options){.program = "/bin/sed"},
                       ARGS(variants[_i].script, sandbox_format(MISREAD "%s", variants[_i].file)));

    ASSERT_STATUS(changed, 0);
    sandbox_write("variant.txt", changed.out);
    assert_reading("variant.txt", variants[_i].wanted);
}
END_TEST

START_TEST(an_epilogs_capture_is_told_once_after_two_minutes)
{
    struct receiver *hook = RECEIVER(RECEIVER_WEBHOOK);

    HERALD_CONFIGURE(receiver_section(hook, "hook"));
    sandbox_copy(MISREAD EPILOG, "captures/6101.txt");
    ASSERT_HAS(HERALD("check", "-c", "jobherald.ini").out, "never show an end");

    struct process *daemon = herald_start();

    WAIT_UNTIL(strstr(HERALD("status", "-c", "jobherald.ini").out, "never show an end"));
    ck_assert_str_eq(herald_all_told(hook), "");
    process_stop(daemon);
    fake_clock_shift_date(125);
    herald_start();
    receiver_await_job(hook, 6101);
    sandbox_append("captures/6101.txt",
                   herald_command(&(struct process_options){.program = "/bin/sed"},
                                  ARGS(AS_FAILED, MISREAD EPILOG))
                       .out);
    ck_assert_str_eq(herald_all_told(hook), "6101:failed");
}
END_TEST

START_TEST(a_requeue_is_routed_by_the_node_that_it_left)
{
    struct receiver *hook = RECEIVER(RECEIVER_WEBHOOK);

    HERALD_CONFIGURE(receiver_section(hook, "hook"), "[route failures]\nto = hook\n",
                     "[route requeues]\nto = hook\nevents = requeued\nnode = bad1\n");
    herald_start();
    for (int id = 1; id <= 2; id++) {
        fake_job_append(FAKE_JOB(id, .state = "RUNNING", .nodes = id == 1 ? "bad1" : "good1"));
        fake_job_append(
            FAKE_JOB(id, .state = "PENDING", .restarts = 1, .submitted = FAKE_JOB_SUBMITTED + 900));
    }
    ck_assert_str_eq(herald_all_told(hook), "1:requeued");
}
END_TEST

START_TEST(a_job_that_is_captured_as_completing_again_and_again_is_told)
{
    struct receiver *hook = RECEIVER(RECEIVER_WEBHOOK);

    HERALD_CONFIGURE(receiver_section(hook, "hook"));
    herald_start();
    for (int seconds = 0; seconds <= 150; seconds += 30) {
        time_t captured = FAKE_JOB_SUBMITTED + 700 + seconds;

        fake_clock_shift_date(seconds);
        fake_job_append(FAKE_JOB(1, .state = "COMPLETING", .reason = "NonZeroExitCode",
                                 .exit_code = 3, .captured = captured));
        sandbox_age("captures/1.txt", 0);
        fake_job_append(FAKE_JOB(2, .state = "COMPLETING", .captured = captured));
        fake_clock_advance(2000);
        if (seconds == 90)
            ck_assert_str_eq(herald_all_told(hook), "");
    }
    ck_assert_str_eq(herald_all_told(hook), "1:failed");
    ck_assert_str_eq(herald_list_events(herald_parse_lines(
                         HERALD("replay", "--json", "captures/1.txt", "captures/2.txt").out)),
                     "1:failed");
}
END_TEST

static void append_task(int task, const char *state, int restarts, int exit_code)
{
    bool is_held = strcmp(state, "REQUEUE_HOLD") == 0;

    fake_job_append(FAKE_JOB(9 - task, .user = "ann", .array_job_id = 7,
                             .array_task_id = sandbox_format("%d", task), .state = state,
                             .reason = is_held ? "job_requeued_in_held_state" : NULL,
                             .has_not_run = is_held, .restarts = restarts, .exit_code = exit_code));
}

START_TEST(a_task_that_is_held_after_a_failure_is_in_its_arrays_summary)
{
    struct receiver *chat = RECEIVER(RECEIVER_SLACK);

    HERALD_CONFIGURE(receiver_section(chat, "chat"));
    herald_start();
    fake_job_append(FAKE_JOB(7, .user = "ann", .array_task_id = "0-2", .state = "PENDING"));
    append_task(0, "REQUEUE_HOLD", 1, 3);
    receiver_await_text(chat, "scontrol release 7_0");
    append_task(1, "REQUEUE_HOLD", 1, 3);
    append_task(2, "COMPLETED", 0, 0);
    receiver_await_text(chat, "1 of 3 tasks completed, 2 failed");
    append_task(0, "COMPLETED", 1, 0);
    ASSERT_HAS(HERALD("replay", "--events", "array_finished", "captures").out,
               "2 of 3 tasks completed, 1 failed");
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("misread");
    TCase *tests = sandbox_add_case(suite, "misread");

    tcase_add_test(tests, each_row_of_the_table_holds);
    tcase_add_loop_test(tests, so_do_others_of_each_kind, 0, ROWS(variants));
    tcase_add_test(tests, an_epilogs_capture_is_told_once_after_two_minutes);
    tcase_add_test(tests, a_requeue_is_routed_by_the_node_that_it_left);
    tcase_add_test(tests, a_job_that_is_captured_as_completing_again_and_again_is_told);
    tcase_add_test(tests, a_task_that_is_held_after_a_failure_is_in_its_arrays_summary);
    return suite;
}
