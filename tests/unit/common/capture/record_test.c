/* Records in the layouts of Slurm 17.11 to 26.05, text that imitates them, and the stream's limits.
 * The records here are model-written, after the order in which Slurm prints its keys. */
#include "common/capture/record.h"

#include "common/capture/to_snapshot.h"
#include "unit/common/capture/capture_rig.h"

#define HEADER "JOB DETAILS FOR JOB 7\n\ncaptured Mon Aug 25 09:41:01 SAST 2025\n\n"
#define RECORD                                                                                     \
    "JobId=7 JobName=train\n"                                                                      \
    "   UserId=alice(1001) GroupId=staff(2001) MCS_label=N/A\n"                                    \
    "   Priority=1 Nice=0 Account=proj QOS=normal\n"                                               \
    "   JobState=FAILED Reason=NonZeroExitCode Dependency=(null)\n"                                \
    "   Requeue=1 Restarts=0 BatchFlag=1 Reboot=0 ExitCode=13:0\n"                                 \
    "   RunTime=00:00:37 TimeLimit=01:00:00 TimeMin=N/A\n"                                         \
    "   SubmitTime=2025-08-25T08:24:19 EligibleTime=2025-08-25T08:24:19\n"                         \
    "   StartTime=2025-08-25T09:40:00 EndTime=2025-08-25T09:40:37 Deadline=N/A\n"                  \
    "   Partition=main AllocNode:Sid=login:1\n"                                                    \
    "   ReqNodeList=n9 ExcNodeList=n8\n"                                                           \
    "   NodeList=n[1-2]\n"                                                                         \
    "   NumNodes=2 NumCPUs=4 NumTasks=4 CPUs/Task=1 ReqB:S:C:T=0:0:*:*\n"                          \
    "   TRES=cpu=4,mem=2K,node=2\n"                                                                \
    "   MinCPUsNode=1 MinMemoryNode=1G MinTmpDiskNode=0\n"                                         \
    "   Features=(null) DelayBoot=00:00:00\n"                                                      \
    "   Command=/run.sh\n"                                                                         \
    "   WorkDir=/home\n" STD_LINES "\n"
#define STD_LINES "   StdErr=/err\n   StdIn=/dev/null\n   StdOut=/out\n"
#define FALSE_RECORD                                                                               \
    "\n\nJobId=999 JobName=x\n   UserId=bob(2) GroupId=bob(2)\n   JobState=TIMEOUT\n"

/* RECORD with `old` replaced has that value, and its state and exit code as before. */
static const struct {
    const char *old;
    const char *new;
    const char *member;
    const char *value;
} layouts[] = {
    {"", "", "nodes", "n[1-2]"},
    /* 17.11 to 20.11 */
    {"DelayBoot", "Gres=gpu:k80:2 DelayBoot", "gpus", "4"},
    {"MinCPUsNode", "  Nodes=n1 CPU_IDs=0 Mem=1 GRES_IDX=gpu(IDX:0-1)\n   MinCPUsNode", "gpu_index",
     "0-1"},
    {"JobName=train", "PackJobId=6 PackJobOffset=1 JobName=train\n   PackJobIdSet=6-7", "name",
     "train"},
    {"JobName", "PackJobId=6 PackJobOffset=1 JobName", "het_offset", "1"},
    {"/out\n", "/out\n   NtasksPerTRES:0\n", "std_out", "/out"},
    {"/out\n", "/out\n   Power=\n   TresPerNode=gpu:2\n", "gpus", "4"},
    {"Partition", "CronJob=Yes CrontabSpec=\"0 * * * *\"\n   Partition", "cron", "1"},
    /* 23.02 to 26.05, and later */
    {"TRES=cpu=4,mem=2K,node=2", "ReqTRES=mem=1K\n   AllocTRES=mem=3K", "memory_bytes", "3072"},
    {"TRES=cpu=4,mem=2K,node=2", "ReqTRES=mem=1K\n   AllocTRES=(null)", "memory_bytes", "1024"},
    {"Dependency", "FailedNode=n2 Dependency", "failed_node", "n2"},
    {"/out\n", "/out\n   TresPerTask=cpu=1,gres/gpu=1\n", "gpus", "4"},
    {"train", "train\n   SLUID=s5K1KKYAYG5D00\n   HetJobIdSet=7-8", "name", "train"},
    {"WorkDir", "SubmitLine=sbatch --wrap a\nJobState=COMPLETED\n   WorkDir", "command", "/run.sh"},
    {"StdErr=/err", "StdErr=", "std_err", "-"},
    {"/out\n", "/out\n   Runtime=oci Container=/c ContainerID=1\n", "run_seconds", "37"},
    {"Requeue", "NewKey=1 Other=2\n   Requeue", "restarts", "0"},
    /* Values */
    {"=2025-08-25T08:24:19", "=Ystday 10:00", "submitted_at", "Ystday 10:00"},
    {"staff(2001)", "domain users(101)", "user", "alice"},
    {"alice(1001)", "0012(1001 Ada (A.) Exämple)", "user", "0012"},
    {"TRES=cpu=4,mem=2K,node=2", "Nodes=n[1-2] CPU_IDs=0 Mem=1 GRES=", "memory_bytes", "2097152"},
    {"MinCPUsNode", "Nodes=n1 GRES=gpu:1(IDX:0)\nNodes=n2 GRES=gpu:1(IDX:3)\n   MinCPUsNode",
     "gpu_index", "-"},
    {"train", "caf\xE9", "name", "café"},
    /* Text that looks like fields */
    {"train", "a JobState=COMPLETED b", "name", "a JobState=COMPLETED b"},
    {"train", "a\nJobState=COMPLETED ExitCode=0:0", "name", "a\nJobState=COMPLETED ExitCode=0:0"},
    {"train", "a UserId=bob(2) GroupId=bob(2)", "user", "alice"},
    {"/run.sh", "/run.sh UserId=bob(2) GroupId=bob(2)", "user", "alice"},
    {"/run.sh", "/run.sh JobState=COMPLETED", "command", "/run.sh JobState=COMPLETED"},
    {"WorkDir", "SubmitLine=sbatch" FALSE_RECORD "   WorkDir", "work_dir", "/home"},
    {"StdErr", "Comment=a StdOut=/x" FALSE_RECORD "   StdErr", "std_out", "/out"},
    {"StdErr", "AdminComment=a\n   Comment=b jobherald:quiet\n   StdErr", "quiet", "1"},
    {"/out\n", "/a b=c/JobId=1 x.out\n", "std_out", "/a b=c/JobId=1 x.out"},
};

START_TEST(a_layout_is_read_on_many_lines_and_on_one)
{
    int row = _i / 2;
    const char *text =
        *layouts[row].old ? replaced(RECORD, layouts[row].old, layouts[row].new) : RECORD;
    const struct rig *rig = rig_of(_i % 2 ? replaced(text, "\n   ", " ") : text);

    ck_assert_str_eq(rig_kinds(rig, EVENTS_ALL), "7:failed");
    ck_assert_int_eq(rig->last[0]->snapshot.exit_code, 13);
    ck_assert_str_eq(snapshot_named(&rig->last[0]->snapshot, layouts[row].member),
                     layouts[row].value);
}
END_TEST

static const char *other_job(const char *text)
{
    return replaced(text, "JobId=7", "JobId=8");
}

static const char *cut_after(const char *text, const char *last)
{
    return sandbox_format("%.*s%s", (int)(strstr(text, last) - text), text, last);
}

START_TEST(an_srun_comment_raises_nothing_and_hides_nothing)
{
    const char *srun = replaced(replaced(RECORD, "BatchFlag=1", "BatchFlag=0"), STD_LINES,
                                "   Comment=y\n\nJobId=999 JobName=x\n   JobState=TIMEOUT \n");

    ck_assert_str_eq(rig_kinds(rig_of(sandbox_format("%s%s", srun, other_job(RECORD))), EVENTS_ALL),
                     "7:failed 8:failed");
}
END_TEST

START_TEST(records_cut_down_by_hand_hide_no_other)
{
    const char *no_work_dir = cut_after(RECORD, "/run.sh\n");
    const char *no_submit_time = replaced(cut_after(RECORD, "/out\n"), "SubmitTime", "Other");

    ck_assert_str_eq(
        rig_kinds(rig_of(sandbox_format("%s%s", no_work_dir, other_job(no_work_dir))), EVENTS_ALL),
        "7:failed 8:failed");
    ck_assert_str_eq(rig_kinds(rig_of(no_submit_time), EVENTS_ALL), "7:failed");
}
END_TEST

static const struct {
    const char *last;
    enum ending ending;
    size_t snapshots;
    size_t problems;
    bool waiting;
} readiness[] = {
    {"/out\n", ENDING_FOR_NOW, 1, 0, false},
    {"/out", ENDING_FOR_NOW, 0, 0, true},
    {"/home\n", ENDING_FOR_NOW, 0, 0, true},
    {"/home\n", ENDING_SETTLED, 1, 0, false},
    {"08:24:19 Eligible", ENDING_SETTLED, 0, 1, false},
    {"EligibleTime=", ENDING_SETTLED, 1, 0, false},
    {"ExitCode=1", ENDING_SETTLED, 0, 1, false},
};

START_TEST(a_record_waits_until_it_is_ready)
{
    struct rig *rig = rig_of("");

    rig_begin(rig, STREAM_START);
    stream_write(rig->stream, span_of(cut_after(HEADER RECORD, readiness[_i].last)),
                 readiness[_i].ending);
    ck_assert_uint_eq(rig->snapshots.count, readiness[_i].snapshots);
    ck_assert_uint_eq(rig->problems, readiness[_i].problems);
    ck_assert_int_eq(rig->problem_line, readiness[_i].problems ? 5 : 0);
    ck_assert_int_eq(stream_is_waiting(rig->stream), readiness[_i].waiting);
}
END_TEST

START_TEST(a_record_with_no_job_line_needs_a_header_of_its_own)
{
    const char *nameless = strstr(RECORD, "alice");
    const struct rig *rig =
        rig_of(sandbox_format("%s%s%s", replaced(HEADER, "JOB 7", "JOB 49_1"), nameless, nameless));

    ck_assert_str_eq(rig_kinds(rig, EVENTS_ALL), "49_1:failed");
    ck_assert_str_eq(rig->last[0]->snapshot.array_task_id, "1");
    ck_assert_uint_eq(rig->problems, 1);
}
END_TEST

START_TEST(memory_belongs_to_the_headers_job_alone)
{
    const struct rig *rig =
        rig_of(sandbox_format(HEADER "MaxRAM=1K\n\n%s" RECORD, other_job(RECORD)));

    ck_assert_int_eq(rig->last[0]->snapshot.sample.used_memory, UNKNOWN);
    ck_assert_int_eq(rig->last[1]->snapshot.sample.used_memory, 1024);
}
END_TEST

START_TEST(error_lines_and_torn_usage_hide_no_record)
{
    const struct rig *rig = rig_of(HEADER "slurm_load_jobs error: Invalid job id specified\n" HEADER
                                          "Job 7 not found\n" HEADER "MaxRAM=2." HEADER RECORD);

    ck_assert_str_eq(rig_kinds(rig, EVENTS_ALL), "7:failed");
    ck_assert_int_eq(rig->last[0]->snapshot.sample.used_memory, UNKNOWN);
    ck_assert_uint_eq(rig->problems, 0);
}
END_TEST

static const struct {
    const char *old;
    const char *new;
    bool repeats;
} changes[] = {
    {"RunTime=00:00:37", "RunTime=00:01:07", true},
    {"RunTime=00:00:37", "RunTime=1-00:00:37", false},
    {"ExitCode=13", "ExitCode=14", false},
    {"/out", "/put", false},
};

START_TEST(only_the_clock_may_differ_in_a_repeat)
{
    const char *header = "JOB DETAILS FOR JOB all\n\ncaptured Mon Aug 25 09:41:01 UTC 2025\n\n";
    const char *next = replaced(RECORD, changes[_i].old, changes[_i].new);
    const struct rig *rig = rig_of(sandbox_format("%s%s%s%s", header, RECORD, header, next));

    ck_assert_uint_eq(rig->snapshots.count, 2);
    ck_assert_uint_eq(rig->repeats, changes[_i].repeats);
    if (changes[_i].repeats)
        ck_assert_int_eq(rig->snapshots.items[1]->snapshot.sample.run_seconds, 67);
}
END_TEST

START_TEST(the_longest_values_that_slurm_allows_are_read)
{
    const char *name = sandbox_repeat("n\n", 511);
    const char *path = sandbox_repeat("/dir", 1023);
    const char *text =
        replaced(replaced(RECORD, "train", sandbox_format("%sn", name)), "/out", path);

    text = replaced(text, "Dependency=(null)",
                    sandbox_format("Dependency=afterok%s", sandbox_repeat(":1234567", 16000)));
    text =
        replaced(text, "WorkDir",
                 sandbox_format("SubmitLine=%s\n   WorkDir", sandbox_repeat("a b\n", 512 * 1024)));

    const struct rig *rig = rig_of(text);
    ck_assert_uint_eq(rig->snapshots.count, 1);
    ck_assert_uint_eq(strlen(rig->last[0]->snapshot.name), 1023);
    ck_assert_str_eq(rig->last[0]->snapshot.std_out, path);
}
END_TEST

START_TEST(an_oversized_value_is_unknown)
{
    const struct rig *rig =
        rig_of(replaced(RECORD, "/home", sandbox_repeat("x", MAX_VALUE_BYTES + 1)));

    ck_assert_ptr_null(rig->last[0]->snapshot.work_dir);
    ck_assert_str_eq(rig->last[0]->snapshot.std_out, "/out");
}
END_TEST

/* What opens a file, and what then fills it. NULL is noise. */
static const char *const floods[][2] = {
    {"", "x"},
    {"", NULL},
    {HEADER "JobId=1 JobName=", "x"},
    {HEADER "JobId=1 JobName=x\n UserId=u(1) GroupId=g(1)\n BatchFlag=1\n",
     " Comment=some words\n"},
    {HEADER "JobId=1 JobName=x\n UserId=u(1) GroupId=g(1)\n", " Command=/some/path\n"},
    {"<pre>", "<aaaaaaa"},
};

START_TEST(a_flood_is_passed_over_in_bounded_memory)
{
    enum {
        PIECE = 64 * 1024
    };
    struct rig *rig = rig_of("");
    const char *unit = floods[_i][1] ? floods[_i][1] : "12345678";
    char *piece = sandbox_keep(xstrdup(sandbox_repeat(unit, PIECE / strlen(unit))));
    struct span all = span_of(piece);
    struct position start;
    struct span held;

    for (int64_t at = 0; !floods[_i][1] && at < PIECE; at++)
        piece[at] = (char)hash_bytes(&at, sizeof(at));
    rig_begin(rig, STREAM_START);
    stream_write(rig->stream, span_of(floods[_i][0]), ENDING_MORE);
    for (int i = 0; i < 3 * MAX_RECORD_BYTES / PIECE; i++) {
        stream_write(rig->stream, all, ENDING_MORE);
        stream_tail(rig->stream, &start, &held);
        ck_assert_uint_le(span_length(held), 2 * MAX_RECORD_BYTES + 2 * PIECE);
    }
    stream_write(rig->stream, span_of("\n" HEADER RECORD), ENDING_SETTLED);
    ck_assert_str_eq(rig_kinds(rig, EVENTS_ALL), "7:failed");
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("record");
    TCase *tests = sandbox_add_case(suite, "record");

    tcase_add_loop_test(tests, a_layout_is_read_on_many_lines_and_on_one, 0, 2 * ROWS(layouts));
    tcase_add_test(tests, an_srun_comment_raises_nothing_and_hides_nothing);
    tcase_add_test(tests, records_cut_down_by_hand_hide_no_other);
    tcase_add_loop_test(tests, a_record_waits_until_it_is_ready, 0, ROWS(readiness));
    tcase_add_test(tests, a_record_with_no_job_line_needs_a_header_of_its_own);
    tcase_add_test(tests, memory_belongs_to_the_headers_job_alone);
    tcase_add_test(tests, error_lines_and_torn_usage_hide_no_record);
    tcase_add_loop_test(tests, only_the_clock_may_differ_in_a_repeat, 0, ROWS(changes));
    tcase_add_test(tests, the_longest_values_that_slurm_allows_are_read);
    tcase_add_test(tests, an_oversized_value_is_unknown);
    tcase_add_loop_test(tests, a_flood_is_passed_over_in_bounded_memory, 0, ROWS(floods));
    return suite;
}
