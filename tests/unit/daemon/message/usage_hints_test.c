/* Advice on a job's request: what is safe to paste, and when there is none. */
#include "daemon/message/alert.h"
#include "unit/common/capture/capture_rig.h"

/* A job that ran for an hour. `shape` has its lines from NumNodes on. */
static const char *snapshot_of(const char *state, const char *run_time, const char *usage,
                               const char *shape, const char *last_line)
{
    return sandbox_format(
        "JOB DETAILS FOR JOB 1\n\ncaptured 2026-03-02T%s\n\n%s\nJobId=1 JobName=a\n"
        "   UserId=ada(1) GroupId=lab(2)\n   JobState=%s Reason=None\n"
        "   Requeue=1 Restarts=0 BatchFlag=1 ExitCode=0:0\n   RunTime=%s TimeLimit=09:00:00\n"
        "   SubmitTime=2026-03-02T00:00:00\n   NodeList=n1\n%s   Command=/a\n   WorkDir=/\n"
        "   StdErr=/o\n   StdIn=/dev/null\n   StdOut=/o\n   %s\n\n",
        run_time, usage, state, run_time, shape, last_line ? last_line : "Power=");
}

static const char *last_alert(const char *text)
{
    const struct rig *rig = rig_of(text);
    struct message message = alert_compose(rig->events.items[rig->events.count - 1], false);
    const char *alert = sandbox_keep(message_text(&message, false));

    message_free(&message);
    return alert;
}

#define SHAPE(nodes, cpus, tasks, each, memory, request, sharing)                                  \
    "   NumNodes=" #nodes " NumCPUs=" #cpus " NumTasks=" #tasks " CPUs/Task=" #each "\n"           \
    "   AllocTRES=cpu=" #cpus ",mem=" #memory ",node=" #nodes "\n   MinCPUsNode=1 " request "\n"   \
    "   OverSubscribe=" sharing "\n"
#define ONE_NODE(sharing) SHAPE(1, 16, 1, 16, 64G, "MinMemoryNode=64G", sharing)
#define FOUR_NODES SHAPE(4, 4, 4, 1, 720G, "MinMemoryNode=180G", "OK")
#define BY_CPU SHAPE(1, 16, 16, 1, 192G, "MinMemoryCPU=12G", "OK")
#define SIXTEEN_TASKS SHAPE(1, 16, 16, 1, 192G, "MinMemoryNode=192G", "OK")
#define RAM(task, total) "MaxRAM=" #task "\nTotalRAM=" #total "\n"
#define ONE_CPU "CPUSeconds=3500\n"

static const struct {
    const char *usage;
    const char *shape;
    const char *says;
    const char *last_line;
} completed[] = {
    {RAM(4G, 4G) ONE_CPU, ONE_NODE("OK"), "Used 1 of 16 CPUs and 4 of 64 GiB. Try -c 2 --mem=6G.\n",
     NULL},
    /* Whole nodes, in the spellings before 26.05 and from it on. */
    {ONE_CPU, ONE_NODE("NO"), "Used 1 of 16 CPUs.\n", NULL},
    {ONE_CPU, ONE_NODE("NO Exclusive=NODE"), "Used 1 of 16 CPUs.\n", NULL},
    {ONE_CPU, ONE_NODE("NO Exclusive=NO"), "Used 1 of 16 CPUs. Try -c 2.\n", NULL},
    {ONE_CPU, SHAPE(1, 128, 1, 4, 8G, "MinMemoryNode=8G", "OK"), "Used 1 of 128 CPUs.\n", NULL},
    {ONE_CPU, SHAPE(1, 32, 1, 16, 8G, "MinMemoryNode=8G", "OK"), "Try -c 2.\n", NULL},
    {ONE_CPU, ONE_NODE("OK"), "Used 1 of 16 CPUs.\n", "CpusPerTres=gres/gpu:8"},
    {ONE_CPU, SHAPE(1, 16, 1, 16, 64G, "MinMemoryCPU=4G", "OK"), "Try -c 2 --mem-per-cpu=32G.\n",
     NULL},
    {"CPUSeconds=0\n" RAM(4G, 4G), ONE_NODE("OK"), "Used 4 of 64 GiB. Try --mem=6G.\n", NULL},
    /* Any one node may have held nearly all of it. */
    {RAM(40G, 44G), FOUR_NODES, "Used 44 of 720 GiB. Try --mem=66G.\n", NULL},
    {RAM(40G, 160G), FOUR_NODES, "Used 160 of 720 GiB.\n", NULL},
    {RAM(40G, 40G), FOUR_NODES, "\nPeak RAM at least 40 GiB.\n", NULL},
    {RAM(4G, 4G) ONE_CPU "PartlyMeasured=1\n", ONE_NODE("OK"), "\nPeak RAM at least 4 GiB.\n",
     NULL},
    /* A step gets the memory of its own CPUs alone. */
    {RAM(2G, 32G), BY_CPU, "Try --mem-per-cpu=3G.\n", NULL},
    {RAM(10G, 12G), BY_CPU, "Used 12 of 192 GiB.\n", NULL},
};

START_TEST(advice_never_lowers_a_request_below_what_was_used)
{
    ASSERT_HAS(last_alert(snapshot_of("COMPLETED", "01:00:00", completed[_i].usage,
                                      completed[_i].shape, completed[_i].last_line)),
               completed[_i].says);
}
END_TEST

static const struct {
    const char *while_running; /* after ten minutes */
    const char *at_end;
    const char *says;
} runs[] = {
    {"CPUSeconds=600\n", ONE_CPU, "Try -c 2.\n"},
    {"CPUSeconds=3000\n", ONE_CPU, "Try -c 6.\n"},
    {"CPUSeconds=9000\n" RAM(1G, 1G), "CPUSeconds=9100\n", "\nPeak RAM 1 of 64 GiB"},
    {RAM(1G, 1G) "PartlyMeasured=1\n", RAM(4G, 4G) "PartlyMeasured=0\n", "Try --mem=6G.\n"},
    {RAM(1G, 1G) "PartlyMeasured=1\n", "", "\nPeak RAM at least 1 GiB.\n"},
};

START_TEST(advice_heeds_the_whole_run)
{
    const char *running =
        snapshot_of("RUNNING", "00:10:00", runs[_i].while_running, ONE_NODE("OK"), NULL);
    const char *ended = snapshot_of("COMPLETED", "01:00:00", runs[_i].at_end, ONE_NODE("OK"), NULL);

    ASSERT_HAS(last_alert(sandbox_format("%s%s", running, ended)), runs[_i].says);
}
END_TEST

/* Without accounting, the last figures are those of a sample. */
static const struct {
    const char *sampled_at;
    const char *usage;
    const char *shape;
    const char *says;
} samples[] = {
    {"00:59:30", RAM(1G, 1G), ONE_NODE("OK"), "Used 1 of 64 GiB. Try --mem=2G.\n"},
    {"00:35:00", RAM(1G, 1G) "CPUSeconds=2100\n", ONE_NODE("OK"), "1h\nPeak RAM 1 of 64 GiB"},
    /* Sixteen tasks, of which at least one was larger before the sample. */
    {"00:59:30", RAM(10G, 12G), SIXTEEN_TASKS, "1h\nPeak RAM 12 of 192 GiB"},
    {"00:59:30", RAM(2G, 3G), SIXTEEN_TASKS, "Used 3 of 192 GiB. Try --mem=48G.\n"},
};

START_TEST(advice_allows_for_what_samples_miss)
{
    const char *running =
        snapshot_of("RUNNING", samples[_i].sampled_at, samples[_i].usage, samples[_i].shape, NULL);
    const char *ended = snapshot_of("COMPLETED", "01:00:00", "", samples[_i].shape, NULL);

    ASSERT_HAS(last_alert(sandbox_format("%s%s", running, ended)), samples[_i].says);
}
END_TEST

START_TEST(more_memory_is_more_than_was_seen)
{
    const char *usage = _i ? RAM(100G, 100G) : RAM(60G, 60G);

    ASSERT_HAS(last_alert(snapshot_of("OUT_OF_MEMORY", "01:00:00", usage, ONE_NODE("OK"), NULL)),
               _i ? "Try --mem=150G." : "Try --mem=96G.");
}
END_TEST

static const struct {
    const char *last_line;
    const char *events;
} gpus[] = {
    {"TresPerNode=gres/gpu:a100:1", "1:started 1:idle 1:completed"},
    {"TresPerNode=gres/gpu:1g.10gb:1", "1:started 1:completed"},
    {"TresPerNode=gres/gpu:nvidia_h100_80gb_hbm3_3g.40gb:1", "1:started 1:completed"},
};

START_TEST(a_mig_slice_is_never_called_unused)
{
    const char *text = "";

    for (int minutes = 0; minutes < 60; minutes += 10)
        text =
            sandbox_format("%s%s", text,
                           snapshot_of("RUNNING", sandbox_format("00:%02d:00", minutes),
                                       sandbox_format("CPUSeconds=%d\nGPUPercent=0\nGPUMemory=8G\n",
                                                      minutes * 900),
                                       ONE_NODE("OK"), gpus[_i].last_line));
    text = sandbox_format(
        "%s%s", text, snapshot_of("COMPLETED", "01:00:00", "", ONE_NODE("OK"), gpus[_i].last_line));
    ck_assert_str_eq(rig_kinds(rig_of(text), EVENTS_ALL), gpus[_i].events);
    ck_assert_int_eq(strstr(last_alert(text), "0% of its GPU") != NULL, _i == 0);
}
END_TEST

START_TEST(a_warning_of_the_time_limit_leaves_time_to_act)
{
    const char *text =
        snapshot_of("RUNNING", _i ? "08:58:01" : "08:58:00", "", ONE_NODE("OK"), NULL);

    ck_assert_str_eq(rig_kinds(rig_of(text), EVENTS_ALL),
                     _i ? "1:started" : "1:started 1:time_high");
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("usage_hints");
    TCase *tests = sandbox_add_case(suite, "usage_hints");

    tcase_add_loop_test(tests, advice_never_lowers_a_request_below_what_was_used, 0,
                        ROWS(completed));
    tcase_add_loop_test(tests, advice_heeds_the_whole_run, 0, ROWS(runs));
    tcase_add_loop_test(tests, advice_allows_for_what_samples_miss, 0, ROWS(samples));
    tcase_add_loop_test(tests, more_memory_is_more_than_was_seen, 0, 2);
    tcase_add_loop_test(tests, a_mig_slice_is_never_called_unused, 0, ROWS(gpus));
    tcase_add_loop_test(tests, a_warning_of_the_time_limit_leaves_time_to_act, 0, 2);
    return suite;
}
