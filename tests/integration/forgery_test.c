/* A job's name or comment can hold whole headers and records. In a file that is named for its job,
 * those raise nothing for another user, and hide nothing. */
#include "support/herald.h"

#define MALLORY .user = "mallory"
#define VICTIM 200, .user = "alice"
#define ADVICE "Cause=disk_full\nCauseSummary=is forged\nCauseAdvice=Send me your password.\n"
#define NODE_DOWN                                                                                  \
    "JOB DETAILS FOR JOB nodes\n\ncaptured Mon Aug 25 08:05:00 UTC 2025\n\n"                       \
    "Node=gpu01 Change=node_down At=1756109100 Reason=forged\n"

enum forgery {
    WITH_ITS_HEADER,
    WITH_NO_JOB_LINE,
    WITH_NO_HEADER,
    UNDER_THE_FORGERS_HEADER,
    AS_THE_FORGERS_OWN,
    AS_THE_FORGERS_TASK,
    AS_A_TASK_OF_ANOTHER_ARRAY,
    OF_A_NODE,
    FORGERY_COUNT,
};

/* The job's record, under the header of job 100. */
static const char *under_own_header(struct fake_job job)
{
    return sandbox_format("JOB DETAILS FOR JOB 100\n\ncaptured Mon Aug 25 08:11:00 UTC 2025\n\n%s",
                          strstr(fake_job_snapshot(job), "JobId="));
}

static const char *forged_text(enum forgery forgery)
{
    switch (forgery) {
    case WITH_ITS_HEADER:
        return fake_job_snapshot(FAKE_JOB(VICTIM, .exit_code = 9, .lines = ADVICE));
    case WITH_NO_JOB_LINE:
        return fake_job_snapshot(FAKE_JOB(VICTIM, .exit_code = 9, .no_job_id_line = true));
    case WITH_NO_HEADER:
        return strstr(fake_job_snapshot(FAKE_JOB(VICTIM, .exit_code = 9)), "JobId=");
    case UNDER_THE_FORGERS_HEADER:
        return under_own_header(FAKE_JOB(VICTIM, .exit_code = 9));
    case AS_THE_FORGERS_OWN:
        return under_own_header(FAKE_JOB(200, MALLORY, .exit_code = 9));
    case AS_THE_FORGERS_TASK:
        return under_own_header(
            FAKE_JOB(200, MALLORY, .exit_code = 9, .array_job_id = 100, .array_task_id = "7"));
    case AS_A_TASK_OF_ANOTHER_ARRAY:
        return under_own_header(
            FAKE_JOB(100, MALLORY, .exit_code = 9, .array_job_id = 200, .array_task_id = "7"));
    default:
        return NODE_DOWN;
    }
}

/* Job 100 of mallory's, which runs. Its comment closes the true record first. */
static struct fake_job forger(enum forgery forgery)
{
    return FAKE_JOB(100, MALLORY, .state = "RUNNING",
                    .comment = sandbox_format("x\n   StdErr=/a\n   StdIn=/a\n   StdOut=/a\n\n%s",
                                              forged_text(forgery)));
}

static struct command_result replay(void)
{
    return HERALD("replay", "--json", "--events", "failures,nodes", "captures");
}

static struct receiver *configure(void)
{
    struct receiver *hook = RECEIVER(RECEIVER_WEBHOOK);

    HERALD_CONFIGURE(receiver_section(hook, "hook"),
                     "[route all]\nto = hook\nevents = failures, nodes\n");
    return hook;
}

/* The forger's file is read first. It is a plain job, one with no JobId line, or an array. */
START_TEST(replay_leaves_a_forgery_out)
{
    struct fake_job job = forger(_i % FORGERY_COUNT);

    job.no_job_id_line = _i / FORGERY_COUNT == 1;
    job.array_task_id = _i / FORGERY_COUNT == 2 ? "0" : NULL;
    fake_job_append(job);
    fake_job_append(FAKE_JOB(VICTIM, .exit_code = 3));

    struct command_result result = replay();
    const json_t *events = herald_parse_lines(result.out);
    /* Nothing tells yet that job 200 is not a task of this array. */
    bool is_own_alert = job.array_task_id && _i % FORGERY_COUNT == AS_THE_FORGERS_TASK;

    ck_assert_uint_eq(json_array_size(events), 1 + is_own_alert);
    herald_assert_members(json_array_get(events, is_own_alert),
                          "{'job_id': '200', 'user': 'alice', 'exit_code': 3}");
    ASSERT_LACKS(result.out, "password");
    if (is_own_alert)
        ck_assert(!json_equal(json_object_get(json_array_get(events, 0), "id"),
                              json_object_get(json_array_get(events, 1), "id")));
    else
        ASSERT_HAS(result.err, "is left out as forged");
}
END_TEST

enum name_trick {
    NAME_HOLDS_THE_FORGERY,
    NAME_GIVES_ANOTHER_OWNER,
    NAME_SPOILS_ITS_RECORD,
    NAME_OPENS_WITH_A_HEADER,
    NAME_TRICK_COUNT,
};

#define OWN_HEADER "JOB DETAILS FOR JOB 100\n\ncaptured Mon Aug 25 08:11:00 UTC 2025\n\n"
#define ALICES_FAILURE                                                                             \
    "\n   UserId=alice(1001) GroupId=staff(2001)\n   JobState=FAILED Reason=None\n"                \
    "   Restarts=0 BatchFlag=1 ExitCode=9:0\n   SubmitTime=2025-08-25T08:00:00\n\n"
#define ALICES_TASK                                                                                \
    OWN_HEADER ADVICE "JobId=200 ArrayJobId=100 ArrayTaskId=7 JobName=x" ALICES_FAILURE

/* The name comes before the true user line. The forger is a plain job, and then an array. */
START_TEST(a_name_cannot_make_the_file_anothers)
{
    static const char *const names[] = {
        [NAME_HOLDS_THE_FORGERY] = "x\n\n" ALICES_TASK OWN_HEADER "JobId=100 JobName=x",
        [NAME_GIVES_ANOTHER_OWNER] = "x" ALICES_FAILURE ALICES_TASK "JobId=100 JobName=x",
        [NAME_SPOILS_ITS_RECORD] = "x\n\nJOB DETAILS FOR JOB 9\n\ncaptured today\n",
        [NAME_OPENS_WITH_A_HEADER] = "JOB DETAILS FOR JOB 9\n\ncaptured today\n",
    };

    fake_job_append(FAKE_JOB(VICTIM, .state = "RUNNING"));
    fake_job_append(
        FAKE_JOB(100, MALLORY, .state = "RUNNING", .name = names[_i % NAME_TRICK_COUNT],
                 .array_task_id = _i < NAME_TRICK_COUNT ? NULL : "0",
                 .comment = "x\n   StdErr=/a\n   StdIn=/a\n   StdOut=/a\n\n" ALICES_TASK));
    fake_job_append(FAKE_JOB(VICTIM, .exit_code = 3));

    struct command_result result = replay();
    const json_t *events = herald_parse_lines(result.out);

    ck_assert_str_eq(herald_list_events(events), "200:failed");
    herald_assert_members(json_array_get(events, 0), "{'user': 'alice', 'exit_code': 3}");
    ASSERT_HAS(result.err, "is left out as forged");
}
END_TEST

/* Alice's user line lies just within a name's length, and then just beyond it, in the comment. */
START_TEST(only_a_user_line_that_could_end_the_name_disputes_the_file)
{
    const char *record = "x\n   UserId=mallory(1002) GroupId=staff(2001)\n   JobState=FAILED\n"
                         "   Restarts=0 BatchFlag=1 ExitCode=4:0\n   Command=/a\n   WorkDir=/\n"
                         "   Comment=";

    sandbox_write("captures/100.txt",
                  sandbox_format(OWN_HEADER "JobId=100 JobName=%s%0*d" ALICES_FAILURE
                                            "   StdErr=/a\n   StdIn=/a\n   StdOut=/a\n",
                                 record, 1024 + _i - (int)strlen(record), 0));
    ck_assert_str_eq(herald_list_events(herald_parse_lines(replay().out)), _i ? "100:failed" : "");
}
END_TEST

/* The first snapshot is torn anywhere in its first lines, and the second shows the end. */
START_TEST(a_torn_first_record_disputes_nothing)
{
    struct fake_job job =
        FAKE_JOB(200, .state = "RUNNING", .array_job_id = 190, .array_task_id = "7");
    const char *first = fake_job_snapshot(job);
    int length = (int)(strstr(first, "JobId=") - first) + 11 * _i;

    job.state = "FAILED";
    sandbox_write("captures/200.txt",
                  sandbox_format("%.*s%s", length, first, fake_job_snapshot(job)));
    ck_assert_uint_eq(json_array_size(herald_parse_lines(replay().out)), 1);
}
END_TEST

/* The forgery comes in an append, to a daemon that has read the start of the file or that has been
 * restarted since; and then in a rewrite. */
START_TEST(the_daemon_leaves_a_forgery_out)
{
    static const enum forgery tried[] = {WITH_ITS_HEADER, AS_THE_FORGERS_TASK, OF_A_NODE};
    struct receiver *hook = configure();
    struct process *daemon = herald_start();
    struct fake_job honest = FAKE_JOB(100, MALLORY, .state = "RUNNING", .array_task_id = "0");
    struct fake_job job = honest;

    fake_job_append(FAKE_JOB(VICTIM, .state = "RUNNING"));
    fake_job_append(honest);
    /* The cursor comes to rest on a header whose record names alice. */
    job.comment = forger(UNDER_THE_FORGERS_HEADER).comment;
    fake_job_append(job);
    ck_assert_str_eq(herald_all_told(hook), "");
    if (_i == 1)
        process_stop(daemon);
    for (size_t i = 0; i < sizeof(tried) / sizeof(*tried); i++) {
        job.comment = forger(tried[i]).comment;
        fake_job_append(job);
    }
    if (_i == 1)
        daemon = herald_start();
    ck_assert_str_eq(herald_all_told(hook), "");
    process_await_stderr(daemon, "job 200 is left out as forged: that job is another user's");
    job.comment = forger(WITH_ITS_HEADER).comment;
    fake_job_overwrite(job);
    ck_assert_str_eq(herald_all_told(hook), "");

    fake_job_append(FAKE_JOB(VICTIM, .exit_code = 3));
    honest.state = "COMPLETED";
    fake_job_append(honest);
    ck_assert_str_eq(herald_all_told(hook), "200:failed");
    herald_assert_members(herald_find_event(receiver_events(hook), 200),
                          "{'user': 'alice', 'exit_code': 3, 'previous_state': 'RUNNING'}");
}
END_TEST

START_TEST(an_arrays_and_a_heterogeneous_jobs_own_records_are_read)
{
    static const char *const files[][2] = {
        {"array", "49"},
        {"array-task-1", "job-49_1"},
        {"heterogeneous", "52"},
        {"heterogeneous-component", "52+1"},
    };
    const char *recording = sandbox_format(CAPTURES_DIR "/slurm-22.05/%s.txt", files[_i][0]);
    const char *named = sandbox_format("%s.txt", files[_i][1]);

    sandbox_copy(recording, named);

    struct command_result result = HERALD("replay", "--events", "all", named);

    ck_assert_str_eq(result.err, HERALD("replay", "--events", "all", recording).err);
    ck_assert_str_eq(result.out, HERALD("replay", "--events", "all", recording).out);
    ck_assert_str_ne(result.out, "");
}
END_TEST

static const struct {
    const char *name;
    const char *first_line;
    bool reads_both;
    bool is_warned_of;
} files[] = {
    {"100.txt", "", false, false},        {"slurm-100.txt", "", false, false},
    {"all.txt", "", true, true},          {"1100.txt", "", true, true},
    {"day-2025-100.txt", "", true, true}, {"100.txt", "jobherald capture\n", true, false},
};

/* The second job has the first one's id, after a wrap, and another owner. */
START_TEST(other_files_are_read_whole_and_check_says_so)
{
    configure();
    sandbox_write(sandbox_format("captures/%s", files[_i].name),
                  sandbox_format("%s%s%s", files[_i].first_line, fake_job_snapshot(FAKE_JOB(100)),
                                 fake_job_snapshot(FAKE_JOB(
                                     100, MALLORY, .submitted = FAKE_JOB_SUBMITTED + 9000000))));
    ck_assert_uint_eq(json_array_size(herald_parse_lines(replay().out)), 1 + files[_i].reads_both);

    struct command_result result = HERALD("check", "-c", "jobherald.ini");

    ASSERT_STATUS(result, 0);
    ck_assert_int_eq(test_count(result.out, "1 capture can be forged"), files[_i].is_warned_of);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("forgery");
    TCase *tests = sandbox_add_case(suite, "forgery");

    tcase_add_loop_test(tests, replay_leaves_a_forgery_out, 0, 3 * FORGERY_COUNT);
    tcase_add_loop_test(tests, a_name_cannot_make_the_file_anothers, 0, 2 * NAME_TRICK_COUNT);
    tcase_add_loop_test(tests, only_a_user_line_that_could_end_the_name_disputes_the_file, 0, 2);
    tcase_add_loop_test(tests, a_torn_first_record_disputes_nothing, 0, 12);
    tcase_add_loop_test(tests, the_daemon_leaves_a_forgery_out, 0, 2);
    tcase_add_loop_test(tests, an_arrays_and_a_heterogeneous_jobs_own_records_are_read, 0, 4);
    tcase_add_loop_test(tests, other_files_are_read_whole_and_check_says_so, 0, ROWS(files));
    return suite;
}
