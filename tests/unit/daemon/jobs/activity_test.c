/* What a job's samples and findings raise, and what its alert then says. */
#include "daemon/message/alert.h"
#include "support/fake_job.h"
#include "unit/common/capture/capture_rig.h"

#define QUIET "CPUSeconds=50\nDiskRead=1000\nDiskWrite=7\n"
#define DRIVING QUIET "MayAwait=2\n"
#define WORKED(ago) "LogBytes=10807\nLogAge=0\nLogWorkAge=" #ago "\n"
#define BUSY(cpu) "CPUSeconds=" #cpu "\nDiskRead=1000\nDiskWrite=7\n"

/* Four samples, ten minutes apart, of a running job with a GPU. */
static const struct {
    const char *lines[4];
    const char *says; /* NULL if it is not idle */
} samples[] = {
    {{QUIET, QUIET, QUIET, QUIET},
     "has used no CPU and done no I/O for 30m\nIt holds 1 GPU for another 1h 29m. If it has hung, "
     "cancel it:\nscancel 1\n"},
    {{QUIET, QUIET "DiskWrite=3607\n", QUIET "DiskWrite=7207\n", QUIET "DiskWrite=10807\n"},
     "has used no CPU and done next to no I/O for 30m"},
    {{QUIET, QUIET "DiskWrite=3607\n", QUIET "DiskWrite=7207\n",
      QUIET "DiskWrite=10807\n" WORKED(20)},
     NULL},
    {{QUIET, QUIET, QUIET, QUIET WORKED(1850)}, "no CPU"},
    {{QUIET, BUSY(51), BUSY(52), BUSY(53)}, "no CPU"},
    {{QUIET, QUIET, "", QUIET}, "no CPU"},
    {{QUIET, QUIET, QUIET, ""}, NULL},
    {{DRIVING, DRIVING, DRIVING, DRIVING}, NULL},
    {{DRIVING, QUIET, QUIET, QUIET}, NULL},
    {{QUIET "GPUPercent=0\n", QUIET "GPUPercent=0\n", QUIET "GPUPercent=0\n",
      DRIVING "GPUPercent=0\n"},
     NULL},
    {{QUIET, "", "", QUIET}, NULL},
    {{QUIET, QUIET, QUIET, BUSY(90)}, NULL},
    {{QUIET, QUIET, QUIET, BUSY(3)}, NULL},
    {{QUIET, QUIET, QUIET, QUIET "DiskWrite=900000\n"}, NULL},
    {{QUIET, QUIET, QUIET, QUIET "StepChanges=2\n"}, NULL},
    {{QUIET, QUIET, QUIET "GPUPercent=90\n", QUIET}, NULL},
    {{QUIET, QUIET, "PartlyMeasured=1\n", QUIET}, NULL},
    {{"AveDiskRead=1G\n", "AveDiskRead=1G\n", "AveDiskRead=1G\n", "AveDiskRead=1G\n"}, NULL},
    {{BUSY(1) "GPUPercent=0\n", BUSY(601) "GPUPercent=0\n", BUSY(1201) "GPUPercent=0\n",
      BUSY(1801) "GPUPercent=0\n"},
     "has left its GPUs unused for 30m"},
    {{BUSY(1) "GPUPercent=0\n", BUSY(601), BUSY(1201) "GPUPercent=0\n",
      BUSY(1801) "GPUPercent=0\n"},
     NULL},
};

static const char *last_alert(const struct rig *rig)
{
    struct message message = alert_compose(rig->events.items[rig->events.count - 1], false);
    const char *text = sandbox_keep(message_text(&message, false));

    message_free(&message);
    return text;
}

START_TEST(idleness_needs_samples_that_show_it)
{
    const char *text = "";

    for (int i = 0; i < 4; i++)
        text = sandbox_format("%s%s", text,
                              fake_job_snapshot(FAKE_JOB(1, .state = "RUNNING", .gpus = 1,
                                                         .run_seconds = 60 + i * 600,
                                                         .lines = samples[_i].lines[i])));

    struct rig *rig = rig_read(rig_of(text), span_of(text));

    ck_assert_str_eq(rig_kinds(rig, EVENTS_ALL),
                     samples[_i].says ? "1:started 1:idle" : "1:started");
    if (samples[_i].says)
        ASSERT_HAS(last_alert(rig), samples[_i].says);
}
END_TEST

/* It waits for another job for `driving` of its samples, and reaches its time limit. */
static const struct rig *drive_until_timeout(int driving)
{
    const char *text = "";

    for (int i = 0; i < 10; i++)
        text = sandbox_format(
            "%s%s", text,
            fake_job_snapshot(FAKE_JOB(1, .state = "RUNNING", .run_seconds = 60 + i * 600,
                                       .lines = i < driving ? DRIVING : QUIET)));
    return rig_of(sandbox_format(
        "%s%s", text, fake_job_snapshot(FAKE_JOB(1, .state = "TIMEOUT", .run_seconds = 7200))));
}

START_TEST(a_driver_has_hung_only_if_it_stays_quiet_after_its_last_job)
{
    const struct rig *waited = drive_until_timeout(10);
    const struct rig *hung = drive_until_timeout(3);

    ck_assert_str_eq(rig_kinds(waited, EVENTS_ALL), "1:started 1:timeout");
    ASSERT_LACKS(last_alert(waited), "hung");
    ck_assert_str_eq(rig_kinds(hung, EVENTS_ALL), "1:started 1:idle 1:timeout");
    ASSERT_HAS(last_alert(hung),
               "had probably hung\nIt used no CPU and did no I/O in its last 1h,");
}
END_TEST

#define ONE_THREAD .cpus = 16, .memory_mb = 12288, .lines = "TotalRAM=410M\nCPUSeconds=590\n"
#define GPU_FULL                                                                                   \
    "Cause=gpu_out_of_memory\nCauseSummary=ran out of GPU memory\nCauseAdvice=Lower "              \
    "it.\nCauseLine=Job 7 secret\n"

static const struct {
    struct fake_job job;
    const char *events;
    const char *says;
    const char *never_says;
} ends[] = {
    {{.id = 1, .state = "COMPLETED", ONE_THREAD},
     "1:completed",
     "Used 1 of 16 CPUs and 0.4 of 12 GiB. Try -c 2 --mem=1G.\n",
     "Peak"},
    {{.id = 1, .state = "TIMEOUT", ONE_THREAD, .limit_seconds = 600},
     "1:timeout",
     "Used 1 of 16 CPUs",
     "Peak"},
    {{.id = 1, .state = "FAILED", ONE_THREAD}, "1:failed", "code 1", "Used"},
    {{.id = 1, .state = "COMPLETED", ONE_THREAD, .run_seconds = 20},
     "1:completed",
     "completed",
     "Used"},
    {{.id = 1, .state = "COMPLETED", .lines = "TotalRAM=5G\nCPUSeconds=1500\n"},
     "1:completed",
     "Peak RAM 5 of 8",
     "Used"},
    {{.id = 1, .run_seconds = 41, .lines = GPU_FULL},
     "1:failed",
     "FAILED: train (1) ran out of GPU memory after 41s\nLower it.\n",
     "secret"},
    {{.id = 1, .lines = "Cause=tape_offline\n"}, "1:failed", "failed (tape offline) after", "code"},
    {{.id = 1, .signal = 125, .lines = GPU_FULL}, "1:failed", "ran out of memory", "GPU"},
    {{.id = 1, .state = "TIMEOUT", .limit_seconds = 600, .lines = GPU_FULL},
     "1:timeout",
     "TIMEOUT: train (1) ran out of GPU memory, and then hung until it timed out after 10m\nLower "
     "it.\n",
     "--time"},
    {{.id = 1, .state = "CANCELLED", .lines = GPU_FULL},
     "1:cancelled",
     "Its log ends in an error: it ran out of GPU",
     "secret"},
    {{.id = 1, .state = "COMPLETED", .lines = GPU_FULL},
     "1:completed 1:completed_with_errors",
     "exited with 0 after 10m, but ran out of GPU",
     "secret"},
    {{.id = 1, .state = "COMPLETED", .lines = "FailedStep=2\nStepExitCode=3:0\n"},
     "1:completed 1:completed_with_errors",
     "but step 2 exited with code 3",
     "Used"},
    {{.id = 1, .state = "COMPLETED", .derived_exit_code = "0:9", .lines = "StepExitCode=0:0\n"},
     "1:completed",
     "completed",
     "step"},
    {{.id = 1, .state = "CANCELLED", .lines = "CancelledBy=user1\n"},
     "1:cancelled",
     "was cancelled by its owner after",
     "admin"},
    {{.id = 1, .state = "CANCELLED", .lines = "CancelledBy=ops\n"},
     "1:cancelled",
     "by ops (an admin)",
     "itself"},
    {{.id = 1, .state = "CANCELLED", .lines = "CancelledBy=root\n"},
     "1:cancelled",
     "by root (an admin, or Slurm itself)",
     "owner"},
    {{.id = 1,
      .state = "PENDING",
      .restarts = 1,
      .lines = "RequeueCause=NODE_FAIL\nLeftNodes=n7\n"},
     "1:requeued",
     "after a node failure\nIt left n7.",
     "preempt"},
    {{.id = 1, .comment = "x\nCause=forged\nCancelledBy=root"}, "1:failed", "code 1", "forged"},
};

START_TEST(an_end_is_told_with_what_was_learned)
{
    const struct rig *rig = rig_of(fake_job_snapshot(ends[_i].job));

    ck_assert_str_eq(rig_kinds(rig, EVENTS_ALL), ends[_i].events);
    ASSERT_HAS(last_alert(rig), ends[_i].says);
    ASSERT_LACKS(last_alert(rig), ends[_i].never_says);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("activity");
    TCase *tests = sandbox_add_case(suite, "activity");

    tcase_add_loop_test(tests, idleness_needs_samples_that_show_it, 0, ROWS(samples));
    tcase_add_loop_test(tests, an_end_is_told_with_what_was_learned, 0, ROWS(ends));
    tcase_add_test(tests, a_driver_has_hung_only_if_it_stays_quiet_after_its_last_job);
    return suite;
}
