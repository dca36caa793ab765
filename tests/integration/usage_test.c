/* The collector's figures for running jobs, where sstat repeats steps, hides them or reads 0. */
#include "support/fake_slurm.h"
#include "support/herald.h"

/* Captures jobs 1 and 2, which run on `nodes`, while sstat prints `rows` and squeue lists `steps`.
 * With no `steps`, that listing fails. */
static void capture(const char *nodes, const char *rows, const char *steps)
{
    const char *lines =
        sandbox_format("%s%s", fake_slurm_line(1, "RUNNING", 0), fake_slurm_line(2, "RUNNING", 0));
    const char *records = sandbox_format("%s%s", fake_slurm_record(1, "RUNNING", 0, ""),
                                         fake_slurm_record(2, "RUNNING", 0, ""));

    fake_slurm_stage(lines, records, NULL);
    sandbox_write("rows", rows);
    if (steps)
        sandbox_write("steps", steps);
    fake_slurm_program("sstat", "cat rows");
    fake_slurm_program(
        "squeue",
        sandbox_format("[ $1 != --steps ] || exec cat steps\nsed 's/node1/%s/' before", nodes));

    struct command_result result =
        herald_command(fake_slurm_options(), ARGS("capture", "out", "--once"));

    ASSERT_STATUS(result, 0);
}

#define ROW(step, more) step "|1024|cpu=00:00:07,fs/disk=5,mem=2048" more "|fs/disk=1\n"

START_TEST(an_arrays_task_that_is_printed_twice_counts_once)
{
    capture("node1", ROW("1.batch", "") ROW("2.batch", "") ROW("1.batch", ""), NULL);
    ASSERT_HAS(sandbox_read("out/1.txt"), "TotalRAM=2K\nCPUSeconds=7\n");
    ASSERT_LACKS(sandbox_read("calls"), "--steps");
}
END_TEST

START_TEST(a_step_that_sstat_leaves_out_makes_the_counters_unknown)
{
    capture("node[1-2]", ROW("1.batch", "") ROW("2.batch", "") ROW("2.0", ""),
            "1|9_1.0|node[1-2]|\n1|9_1.batch|node1|\n2|2.0|node[1-2]|\n2|2.batch|node1|\n");
    ASSERT_HAS(sandbox_read("out/1.txt"), "TotalRAM=2K\nPartlyMeasured=1\n");
    ASSERT_HAS(sandbox_read("out/2.txt"), "TotalRAM=4K\nCPUSeconds=14\n");
    ASSERT_HAS(sandbox_read("out/2.txt"), "PartlyMeasured=0\n");
}
END_TEST

START_TEST(without_the_list_of_steps_the_counters_are_unknown)
{
    capture("node[1-2]", ROW("1.batch", "") ROW("1.0", ""), NULL);
    ASSERT_HAS(sandbox_read("out/1.txt"), "TotalRAM=4K\nPartlyMeasured=1\n");
}
END_TEST

#define GPU(percent) ",gres/gpumem=8G,gres/gpuutil=" #percent

START_TEST(a_gpus_use_of_zero_counts_only_on_a_node_that_has_shown_more)
{
    /* The newest job has the first turn. */
    capture("node1",
            _i ? ROW("2.batch", GPU(90)) ROW("1.batch", GPU(0))
               : ROW("2.batch", GPU(0)) ROW("1.batch", GPU(0)),
            NULL);
    ck_assert_int_eq(sandbox_file_has("out/1.txt", "GPUPercent=0\n"), _i);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("usage");
    TCase *tests = sandbox_add_case(suite, "usage");

    tcase_add_test(tests, an_arrays_task_that_is_printed_twice_counts_once);
    tcase_add_test(tests, a_step_that_sstat_leaves_out_makes_the_counters_unknown);
    tcase_add_test(tests, without_the_list_of_steps_the_counters_are_unknown);
    tcase_add_loop_test(tests, a_gpus_use_of_zero_counts_only_on_a_node_that_has_shown_more, 0, 2);
    return suite;
}
