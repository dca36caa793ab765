/* What the collector's looks at a live job's log raise, and what the alerts then say. */
#include "daemon/message/alert.h"
#include "daemon/message/digest.h"
#include "support/fake_job.h"
#include "unit/common/capture/capture_rig.h"

#define GPU_FULL                                                                                   \
    "Cause=gpu_out_of_memory\nCauseSummary=ran out of GPU memory\nCauseAdvice=Lower it.\n"
#define NAN_LOSS "Cause=diverged\nCauseSummary=saw its loss turn to NaN\n"
#define LOOKED(age) "LogBytes=900\nLogAge=" #age "\n"
#define DEAD(age) LOOKED(age) GPU_FULL "CauseAge=" #age "\n"
#define DIVERGING(age) LOOKED(0) NAN_LOSS "CauseAge=" #age "\n"
#define CPU(seconds) "CPUSeconds=" #seconds "\nDiskRead=1000\nDiskWrite=7\n"
#define BIG .gpus = 32, .cpus = 64, .node_count = 4, .nodes = "n[1-4]", .limit_seconds = 42 * HOUR

enum {
    LOOKS = 4
};

/* A job's snapshots after 10, 12, 14 and 16 minutes. */
static const char *running(int id, const char *const lines[LOOKS])
{
    const char *text = "";

    for (int i = 0; i < LOOKS; i++)
        text = sandbox_format(
            "%s%s", text,
            fake_job_snapshot(FAKE_JOB(id, .state = "RUNNING", BIG, .user = "ann",
                                       .run_seconds = 600 + i * 120, .lines = lines[i])));
    return text;
}

static const char *text_of(struct message message)
{
    const char *text = sandbox_keep(message_text(&message, false));

    message_free(&message);
    return text;
}

static struct event *last_event(const struct rig *rig)
{
    return rig->events.items[rig->events.count - 1];
}

static const char *last_alert(const struct rig *rig)
{
    return text_of(alert_compose(last_event(rig), false));
}

#define QUIET_AND_DEAD                                                                             \
    {                                                                                              \
        DEAD(0) CPU(9), DEAD(120) CPU(9), DEAD(240) CPU(9), DEAD(360) CPU(9)                       \
    }
#define BUSY_AND_DEAD                                                                              \
    {                                                                                              \
        DEAD(0) CPU(9), DEAD(120) CPU(99), DEAD(240) CPU(199), DEAD(360) CPU(299)                  \
    }

static const struct {
    const char *lines[LOOKS];
    const char *events;
    const char *says;
    const char *never_says;
} warnings[] = {
    {QUIET_AND_DEAD, "1:started 1:hung",
     "HUNG: train (1) ran out of GPU memory 6m ago, and is still running\nIt has written nothing "
     "since, and holds 32 GPUs on 4 nodes for another 41h.\nscancel 1\nLower it.\n",
     "survived"},
    {BUSY_AND_DEAD, "1:started 1:hung",
     "41h. It is still busy, so it may have survived the error.\n", "scancel"},
    {{CPU(9), CPU(99), CPU(199), DEAD(360) CPU(299) "RankGone=1\n"},
     "1:started 1:hung",
     "41h.\nscancel 1\n",
     "survived"},
    {{"", "", "", DEAD(360)}, "1:started 1:hung", "41h. It may have survived the error", "scancel"},
    /* Two quiet samples are too few. One second of CPU time may be only rounding. */
    {{CPU(9), CPU(9), "", DEAD(310)}, "1:started 1:hung", "It may have survived", "busy"},
    {{CPU(9), CPU(9), CPU(9), DEAD(360) CPU(10)}, "1:started 1:hung", "scancel 1", "busy"},
    /* A later job of its owner's excuses idleness, and no error. */
    {{CPU(9), CPU(9), CPU(9), DEAD(360) CPU(9) "MayAwait=7\n"},
     "1:started 1:hung",
     "scancel 1",
     "survived"},
    {{"", "", "", LOOKED(3) GPU_FULL "CauseAge=360\n"},
     "1:started 1:hung",
     "It has shown no progress since",
     "written nothing"},
    {{"", DEAD(59), DEAD(179), DEAD(299)}, "1:started", "started", "GPU memory"},
    /* Work went on after the error; or nobody has looked since. */
    {{DEAD(0), DEAD(120), LOOKED(5), LOOKED(125)}, "1:started", "started", "HUNG"},
    {{DEAD(0), DEAD(120), CPU(9), CPU(9)}, "1:started", "started", "HUNG"},
    /* A silent solver, and the error of a run before. */
    {{LOOKED(600), LOOKED(720), LOOKED(840), LOOKED(960)}, "1:started", "started", "HUNG"},
    {{GPU_FULL, LOOKED(720), LOOKED(840), LOOKED(960)}, "1:started", "started", "HUNG"},
    {{LOOKED(0), DIVERGING(0), DIVERGING(120), DIVERGING(240)},
     "1:started 1:diverged",
     "DIVERGED: train (1) saw its loss turn to NaN 2m ago, and is still running\nIt holds 32 GPUs "
     "on 4 nodes for another 41h. If it cannot recover by itself, cancel it:\nscancel 1\n",
     "error"},
    {{LOOKED(0), DIVERGING(0), LOOKED(0), DIVERGING(20)}, "1:started", "started", "NaN"},
};

START_TEST(a_live_log_warns_only_when_its_trouble_lasts)
{
    const struct rig *rig = rig_of(running(1, warnings[_i].lines));

    ck_assert_str_eq(rig_kinds(rig, EVENTS_ALL), warnings[_i].events);
    ASSERT_HAS(last_alert(rig), warnings[_i].says);
    ASSERT_LACKS(last_alert(rig), warnings[_i].never_says);
}
END_TEST

START_TEST(a_job_that_still_runs_is_not_said_to_have_stopped)
{
    const char *lines[LOOKS] = {"", "", "",
                                LOOKED(360) "Cause=python_exception\n"
                                            "CauseSummary=stopped with a KeyError\nCauseAge=360\n"};

    ASSERT_HAS(last_alert(rig_of(running(1, lines))),
               "(1) reported a KeyError 6m ago, and is still running");
}
END_TEST

START_TEST(a_hung_job_is_not_also_idle)
{
    const char *text = "";

    for (int i = 1; i < 10; i++)
        text = sandbox_format(
            "%s%s", text,
            fake_job_snapshot(FAKE_JOB(
                1, .state = "RUNNING", .run_seconds = i * 600,
                .lines = i % 2 ? sandbox_format(LOOKED(0) GPU_FULL CPU(9) "CauseAge=%d\n", i * 600)
                               : CPU(9))));
    ck_assert_str_eq(rig_kinds(rig_of(text), EVENTS_ALL), "1:started 1:hung");
}
END_TEST

START_TEST(a_digest_offers_scancel_only_for_jobs_with_a_second_sign)
{
    const struct rig *rig = rig_of(sandbox_format(
        "%s%s%s", running(1, (const char *[])QUIET_AND_DEAD),
        running(2, (const char *[])BUSY_AND_DEAD), running(3, (const char *[])QUIET_AND_DEAD)));
    struct event *hung[] = {rig->events.items[1], rig->events.items[3], rig->events.items[5]};

    ASSERT_HAS(text_of(digest_compose(&(struct event_list){hung, 3}, false)), "\nscancel 1 3\n");
}
END_TEST

START_TEST(a_digest_names_an_incidents_cause_once_whether_or_not_a_job_hung)
{
    const struct rig *rig =
        rig_of(sandbox_format("%s%s", running(1, (const char *[])QUIET_AND_DEAD),
                              fake_job_snapshot(FAKE_JOB(2, .lines = GPU_FULL))));
    struct event_list hit = {rig->events.items + 1, 2};

    hit.items[0]->is_in_incident = hit.items[1]->is_in_incident = true;
    ASSERT_HAS(text_of(digest_compose(&hit, false)), "hit too (gpu out of memory), so");
}
END_TEST

#define ENDS(how, ...)                                                                             \
    {                                                                                              \
        .id = 1, .state = how, BIG, .user = "ann", __VA_ARGS__                                     \
    }

/* Each ends a run that was told as `hung`, after an error in its tenth minute. */
static const struct {
    struct fake_job job;
    const char *says;
    const char *never_says;
} ends[] = {
    {ENDS("TIMEOUT", .run_seconds = 42 * HOUR, .lines = GPU_FULL "CauseAge=150600\n"),
     "TIMEOUT: train (1) ran out of GPU memory, and then hung until it timed out after 1d 18h\nIt "
     "held 32 GPUs on 4 nodes for 41h after the error.\nLower it.\n",
     "--time"},
    {ENDS("CANCELLED", .run_seconds = 4200, .lines = GPU_FULL "CauseAge=3600\nCancelledBy=ops\n"),
     "CANCELLED: train (1) ran out of GPU memory, and then hung until it was cancelled by ops (an "
     "admin) after 1h 10m\nIt held 32 GPUs on 4 nodes for 1h after the error.\n",
     "Its log ends"},
    {ENDS("FAILED", .run_seconds = 2400, .lines = GPU_FULL "CauseAge=1800\n"),
     "and then hung until it failed after 40m\nIt held 32 GPUs on 4 nodes for 30m after",
     "scancel"},
    /* It survived that error, and then met another. */
    {ENDS("FAILED", .run_seconds = 2400, .lines = "Cause=disk_full\nCauseSummary=filled a disk\n"),
     "FAILED: train (1) filled a disk after 40m\n", "held"},
    {ENDS("COMPLETED", .run_seconds = 2400, .lines = GPU_FULL "CauseAge=1800\n"),
     "exited with 0 after 40m, but ran out of GPU memory", "held"},
};

START_TEST(the_end_of_a_hung_job_leads_with_the_error)
{
    const struct rig *rig = rig_of(sandbox_format(
        "%s%s", running(1, (const char *[])QUIET_AND_DEAD), fake_job_snapshot(ends[_i].job)));

    ASSERT_HAS(last_alert(rig), ends[_i].says);
    ASSERT_LACKS(last_alert(rig), ends[_i].never_says);
}
END_TEST

static const struct {
    int limit_seconds;
    const char *lines;
    const char *says;
} timeouts[] = {
    {60, "LogPercent=15\nLogSecondsLeft=340\n",
     "hit its time limit of 1m when it was 15% done\nAt that pace it needs about 7m. Try "
     "--time=00:09:00, or save checkpoints.\n"},
    {4 * HOUR, "LogPercent=95\nLogSecondsLeft=760\n", "about 4h 10m. Try --time=05:10:00, or"},
    {DAY, "LogPercent=0\nLogSecondsLeft=9000000\n",
     "under 1% done\nAt that pace it needs about 105d 4h."},
    {HOUR, "LogPercent=0\nLogSecondsLeft=99999999999\n", "try --time=02:00:00"},
    {HOUR, "", "try --time=02:00:00"},
    {HOUR, NAN_LOSS "LogPercent=15\nLogSecondsLeft=340\n",
     "saw its loss turn to NaN, and ran on until it timed out after 1h\n"},
};

START_TEST(a_timeout_suggests_the_time_that_its_progress_implies)
{
    int limit = timeouts[_i].limit_seconds;

    ASSERT_HAS(last_alert(rig_of(fake_job_snapshot(
                   FAKE_JOB(1, .state = "TIMEOUT", .run_seconds = limit, .limit_seconds = limit,
                            .lines = timeouts[_i].lines)))),
               timeouts[_i].says);
}
END_TEST

#define NO_MODULE(name)                                                                            \
    "Cause=missing_python_module\nCauseSummary=lacks a module\nFacts=module:" name "\n"
#define TRIED(size) GPU_FULL "Facts=size:" size "\n"

/* What the collector found at each of four requeues. */
static const struct {
    const char *found[4];
    int run_seconds; /* 0: no run is seen */
    int told_at;     /* the requeue that raises it, or 0 */
} loops[] = {
    {{GPU_FULL, GPU_FULL, GPU_FULL, GPU_FULL}, 40, 2},
    {{GPU_FULL, GPU_FULL, GPU_FULL, GPU_FULL}, 0, 2},
    {{TRIED("2 GiB"), TRIED("3 GiB"), "", ""}, 40, 2},
    {{NO_MODULE("a"), NO_MODULE("b"), NO_MODULE("c"), NO_MODULE("c")}, 40, 4},
    {{GPU_FULL, "", GPU_FULL, NO_MODULE("a")}, 40, 0},
    {{GPU_FULL, GPU_FULL, GPU_FULL, GPU_FULL}, HOUR, 0},
    {{"", "", "", ""}, 40, 0},
    {{NAN_LOSS, NAN_LOSS, NAN_LOSS, NAN_LOSS}, 40, 0},
    {{GPU_FULL "RequeueCause=PREEMPTED\n", GPU_FULL "RequeueCause=PREEMPTED\n",
      GPU_FULL "RequeueCause=NODE_FAIL\n", GPU_FULL "RequeueCause=NODE_FAIL\n"},
     40,
     0},
    {{"Cause=time_limit\n", "Cause=time_limit\n", "Cause=time_limit\n", "Cause=time_limit\n"},
     40,
     0},
};

START_TEST(two_short_runs_with_one_error_are_a_loop_and_are_told_once)
{
    const char *text = "";
    time_t submitted = FAKE_JOB_SUBMITTED;
    int seconds = loops[_i].run_seconds;

    for (int run = 0; run < 4; run++) {
        const char *seen = fake_job_snapshot(FAKE_JOB(1, .state = "RUNNING", .restarts = run,
                                                      .submitted = submitted, .run_seconds = 10));

        submitted += 60 + seconds;
        text = sandbox_format(
            "%s%s%s", text, seconds ? seen : "",
            fake_job_snapshot(FAKE_JOB(1, .state = "PENDING", .restarts = run + 1,
                                       .submitted = submitted, .lines = loops[_i].found[run])));
    }

    const struct rig *rig = rig_read(rig_of(text), span_of(text));

    ck_assert_str_eq(rig_kinds(rig, EVENT_BIT(EVENT_RESTART_LOOP)),
                     loops[_i].told_at ? "1:restart_loop" : "");
    for (size_t i = 0; i < rig->events.count; i++) {
        const struct event *event = rig->events.items[i];

        if (event->kind != EVENT_RESTART_LOOP)
            continue;
        ck_assert_int_eq(event->snapshot.restarts, loops[_i].told_at);
        ASSERT_HAS(text_of(alert_compose(event, false)),
                   " in two runs in a row, and was requeued\nEach run holds 4 CPUs and 8 GiB. The "
                   "next will probably end in the same way.\nscancel 1\n");
    }
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("log_state");
    TCase *tests = sandbox_add_case(suite, "log_state");

    tcase_add_loop_test(tests, a_live_log_warns_only_when_its_trouble_lasts, 0, ROWS(warnings));
    tcase_add_test(tests, a_job_that_still_runs_is_not_said_to_have_stopped);
    tcase_add_test(tests, a_hung_job_is_not_also_idle);
    tcase_add_test(tests, a_digest_offers_scancel_only_for_jobs_with_a_second_sign);
    tcase_add_loop_test(tests, the_end_of_a_hung_job_leads_with_the_error, 0, ROWS(ends));
    tcase_add_loop_test(tests, a_timeout_suggests_the_time_that_its_progress_implies, 0,
                        ROWS(timeouts));
    tcase_add_loop_test(tests, two_short_runs_with_one_error_are_a_loop_and_are_told_once, 0,
                        ROWS(loops));
    tcase_add_test(tests, a_digest_names_an_incidents_cause_once_whether_or_not_a_job_hung);
    return suite;
}
