/* The state machine and the patterns across jobs: which snapshots raise which events. */
#include "support/fake_job.h"
#include "unit/common/capture/capture_rig.h"

#define LATER(seconds) (FAKE_JOB_SUBMITTED + (seconds))
#define PENDING .id = 1, .state = "PENDING"
#define RUNNING .id = 1, .state = "RUNNING"
#define FAILED .id = 1, .state = "FAILED"
#define SECOND_RUN .restarts = 1, .submitted = LATER(1000)
#define HELD                                                                                       \
    .state = "REQUEUE_HOLD", .reason = "job_requeued_in_held_state", SECOND_RUN, .has_not_run = true
#define NEVER_STARTS .reason = "DependencyNeverSatisfied"
/* A job of its own owner that fails at once on node001, `seconds` into the day's work. */
#define CRASH(job, seconds) .id = (job), .run_seconds = 10, .submitted = LATER(seconds)

enum {
    MAX_STEPS = 8
};

struct story {
    const char *title;
    struct fake_job steps[MAX_STEPS];
    const char *events;
};

static const struct story stories[] = {
    {"a plain run", {{PENDING}, {RUNNING}, {RUNNING}, {FAILED}, {FAILED}}, "1:started 1:failed"},
    {"a flag hides the outcome", {{.id = 1, .state = "COMPLETING", .exit_code = 3}}, ""},
    {"so does a new state", {{.id = 1, .state = "HIBERNATING"}, {FAILED}}, "1:failed"},
    {"a suspension", {{RUNNING}, {.id = 1, .state = "SUSPENDED"}, {RUNNING}}, "1:started"},
    {"the exit code changes after the end",
     {{.id = 1, .state = "NODE_FAIL"}, {.id = 1, .state = "NODE_FAIL", .signal = 15}},
     "1:node_fail"},
    {"a late live snapshot", {{FAILED}, {RUNNING, .run_seconds = 7100}, {PENDING}}, "1:failed"},
    {"a requeue raises its count before it resets the submit time",
     {{RUNNING},
      {.id = 1, .state = "COMPLETING", .restarts = 1},
      {PENDING, SECOND_RUN},
      {RUNNING, SECOND_RUN},
      {FAILED, SECOND_RUN}},
     "1:started 1:requeued 1:started 1:failed"},
    {"each run fails", {{FAILED}, {FAILED, SECOND_RUN}}, "1:failed 1:requeued 1:failed"},
    {"an earlier run's end comes late",
     {{RUNNING, SECOND_RUN}, {RUNNING}, {FAILED}, {FAILED, SECOND_RUN}},
     "1:requeued 1:started 1:failed 1:failed"},
    {"first seen after a requeue",
     {{PENDING, SECOND_RUN}, {RUNNING, SECOND_RUN}},
     "1:requeued 1:started"},
    {"but not if it is held", {{PENDING, SECOND_RUN, .reason = "JobHeldAdmin"}}, ""},
    {"nor if it has ended", {{FAILED, SECOND_RUN}}, "1:failed"},
    {"a held requeue",
     {{RUNNING}, {.id = 1, .state = "SPECIAL_EXIT", SECOND_RUN}},
     "1:started 1:requeued"},
    {"a hold for an exit code",
     {{RUNNING}, {.id = 1, .state = "SPECIAL_EXIT", .exit_code = 42, SECOND_RUN}},
     "1:started 1:requeued 1:stuck"},
    {"a deliberate hold", {{RUNNING}, {.id = 1, HELD}}, "1:started 1:requeued"},
    {"a deliberate hold after a failure that was told",
     {{FAILED}, {.id = 1, HELD, .exit_code = 1}},
     "1:failed 1:requeued"},
    {"an expedited failure, first seen held", {{.id = 1, HELD, .exit_code = 3}}, "1:failed"},
    {"an expedited crash", {{RUNNING}, {.id = 1, HELD, .signal = 11}}, "1:started 1:failed"},
    {"a deliberate hold after a cancellation", {{.id = 1, HELD, .signal = 15}}, ""},
    {"an expedited failure is released, and fails again",
     {{RUNNING},
      {.id = 1, .state = "EXPEDITING", .restarts = 1, .exit_code = 3},
      {.id = 1, HELD, .exit_code = 3},
      {PENDING, SECOND_RUN, .exit_code = 3},
      {RUNNING, SECOND_RUN},
      {FAILED, SECOND_RUN}},
     "1:started 1:failed 1:started 1:failed"},
    {"ids wrap", {{FAILED}, {FAILED, .submitted = LATER(90 * DAY)}}, "1:failed 1:failed"},
    {"ids wrap after a requeue",
     {{FAILED, SECOND_RUN}, {RUNNING, .submitted = LATER(90 * DAY)}},
     "1:failed 1:started"},
    {"the older job of an id is read last",
     {{RUNNING, .submitted = LATER(90 * DAY)}, {FAILED, SECOND_RUN}},
     "1:started 1:failed"},

    {"memory, once a run",
     {{RUNNING, .max_ram = "7.1G"},
      {RUNNING, .max_ram = "7.3G"},
      {RUNNING, .max_ram = "1G"},
      {RUNNING, .max_ram = "7.9G"},
      {RUNNING, SECOND_RUN, .max_ram = "7.3G"}},
     "1:started 1:memory_high 1:requeued 1:started 1:memory_high"},
    {"memory under the mark", {{RUNNING, .max_ram = "7.1G"}}, "1:started"},
    {"one node's memory says nothing of two",
     {{RUNNING, .max_ram = "8G", .node_count = 2}},
     "1:started"},
    {"time under the mark", {{RUNNING, .run_seconds = 6479}}, "1:started"},
    {"time, once a run",
     {{RUNNING, .run_seconds = 6480},
      {RUNNING, .run_seconds = 7000},
      {RUNNING, SECOND_RUN, .run_seconds = 6480}},
     "1:started 1:time_high 1:requeued 1:started 1:time_high"},
    {"stuck, once a run",
     {{PENDING, NEVER_STARTS},
      {PENDING},
      {PENDING, NEVER_STARTS},
      {PENDING, NEVER_STARTS, SECOND_RUN}},
     "1:stuck 1:requeued 1:stuck"},
    {"a hold is not stuck", {{PENDING, .reason = "JobHeldUser"}}, ""},
};

static const struct story node_stories[] = {
    {"once a streak",
     {{CRASH(1, 0)}, {CRASH(2, 60)}, {CRASH(3, 120)}, {CRASH(4, 180)}, {CRASH(5, 1900)}},
     "node001:node_suspect"},
    {"in any order", {{CRASH(1, 1800)}, {CRASH(2, 0)}, {CRASH(3, 900)}}, "node001:node_suspect"},
    {"again in the next streak",
     {{CRASH(1, 0)},
      {CRASH(2, 1)},
      {CRASH(3, 2)},
      {CRASH(4, DAY)},
      {CRASH(5, DAY)},
      {CRASH(6, DAY)}},
     "node001:node_suspect node001:node_suspect"},
    {"an old failure that is read late hides no new one",
     {{CRASH(1, DAY), .user = "a"}, {CRASH(2, 0), .user = "a"}, {CRASH(3, DAY)}, {CRASH(4, DAY)}},
     "node001:node_suspect"},
    {"not for one owner, or two",
     {{CRASH(1, 0), .user = "a"},
      {CRASH(2, 1), .user = "a"},
      {CRASH(3, 2), .user = "a"},
      {CRASH(4, 3)}},
     ""},
    {"not for one owner's failures far apart",
     {{CRASH(1, 1700), .user = "a"}, {CRASH(2, 0), .user = "a"}, {CRASH(3, 900)}},
     ""},
    {"not beyond the window", {{CRASH(1, 0)}, {CRASH(2, 900)}, {CRASH(3, 1801)}}, ""},
    {"not for a job that ran a while",
     {{CRASH(1, 0)}, {CRASH(2, 0)}, {.id = 3, .run_seconds = 301}},
     ""},
    {"not for a cancellation",
     {{CRASH(1, 0)}, {CRASH(2, 0)}, {CRASH(3, 0), .state = "CANCELLED"}},
     ""},
    {"only the node that they share",
     {{CRASH(1, 0), .nodes = "n[1-2]"},
      {CRASH(2, 0), .nodes = "n[2-3]"},
      {CRASH(3, 0), .nodes = "n2"}},
     "n2:node_suspect"},
};

/* Reads the steps twice, which must raise nothing more. */
static struct rig *play(const struct fake_job *steps)
{
    const char *text = "";

    for (size_t i = 0; i < MAX_STEPS && steps[i].id; i++)
        text = sandbox_format("%s%s", text, fake_job_snapshot(steps[i]));

    struct rig *rig = rig_of(text);
    size_t count = rig->events.count;
    ck_assert_uint_eq(rig_read(rig, span_of(text))->events.count, count);
    return rig;
}

#define PLAY(...) play((const struct fake_job[MAX_STEPS]){__VA_ARGS__})

static void check_story(const struct story *story, int64_t kinds)
{
    const char *events = rig_kinds(play(story->steps), kinds);

    ck_assert_msg(strcmp(events, story->events) == 0, "%s: \"%s\"", story->title, events);
}

START_TEST(a_job_raises_each_event_once_a_run)
{
    check_story(&stories[_i], EVENTS_ALL);
}
END_TEST

START_TEST(a_node_is_suspect_when_three_owners_fail_early)
{
    check_story(&node_stories[_i], EVENT_BIT(EVENT_NODE_SUSPECT));
}
END_TEST

START_TEST(the_end_remembers_its_own_run)
{
    const struct rig *rig =
        PLAY({RUNNING, .max_ram = "2G"}, {RUNNING, .max_ram = "1G", .run_seconds = 400},
             {.id = 1, .state = "COMPLETING"}, {FAILED}, {FAILED, SECOND_RUN});
    const struct job *first = &rig->events.items[1]->job;

    ck_assert_str_eq(rig_kinds(rig, EVENTS_ALL), "1:started 1:failed 1:requeued 1:failed");
    ck_assert_str_eq(first->previous_state, "RUNNING");
    ck_assert_int_eq(first->peak_memory, INT64_C(2) << 30);
    ck_assert_int_eq(first->sampled_run_seconds, 400);
    ck_assert_int_eq(rig->events.items[3]->job.peak_memory, UNKNOWN);
}
END_TEST

START_TEST(a_late_snapshot_does_not_move_a_job_back)
{
    const struct rig *rig = PLAY({RUNNING, .run_seconds = 500}, {RUNNING}, {PENDING});

    ck_assert_str_eq(rig->jobs[0].base_state, "RUNNING");
    ck_assert_int_eq(rig->jobs[0].last_run_seconds, 500);
}
END_TEST

START_TEST(run_time_outweighs_a_clock_that_was_set_back)
{
    const struct rig *rig = PLAY({RUNNING, .captured = LATER(9000)},
                                 {RUNNING, .captured = LATER(7000), .run_seconds = 6500});

    ck_assert_str_eq(rig_kinds(rig, EVENTS_ALL), "1:started 1:time_high");
}
END_TEST

START_TEST(a_job_vanishes_once_a_run_and_can_still_end)
{
    struct rig *rig = PLAY({RUNNING});

    tracker_vanish(&rig->tracker, &rig->jobs[0], &rig->last[0]->snapshot);
    tracker_vanish(&rig->tracker, &rig->jobs[0], &rig->last[0]->snapshot);
    rig_read(rig, span_of(fake_job_snapshot((struct fake_job){FAILED})));
    ck_assert_str_eq(rig_kinds(rig, EVENTS_ALL), "1:started 1:vanished 1:failed");
}
END_TEST

START_TEST(a_scripts_failures_are_counted_by_owner_and_day)
{
    const struct rig *rig =
        PLAY({CRASH(1, 0), .user = "a"}, {CRASH(2, 60), .user = "a"}, {CRASH(3, 90), .user = "b"},
             {CRASH(4, DAY), .user = "a"}, {CRASH(5, 30), .user = "a"});
    const int64_t counts[] = {1, 2, 1, 1, UNKNOWN};

    ck_assert_uint_eq(rig->events.count, ARRAY_SIZE(counts));
    for (size_t i = 0; i < ARRAY_SIZE(counts); i++)
        ck_assert_int_eq(rig->events.items[i]->failure_count, counts[i]);
}
END_TEST

/* Ids are stored for ever and compared between hosts. */
START_TEST(an_id_is_hashed_from_this_very_text)
{
    struct hash128 wanted = hash128_printf("failed\ndefault\n1\n1\n%d", LATER(1000));

    ck_assert_mem_eq(&PLAY({FAILED, SECOND_RUN})->events.items[0]->id, &wanted, sizeof(wanted));
}
END_TEST

static const char *untimed(struct fake_job job)
{
    return replaced(fake_job_snapshot(job), "SubmitTime=2025-08-25T", "SubmitTime=25 Aug ");
}

START_TEST(with_no_submit_time_the_owner_tells_two_jobs_of_an_id_apart)
{
    const char *text = sandbox_format(
        "%s%s%s%s", untimed((struct fake_job){FAILED, .user = "ann"}),
        untimed((struct fake_job){FAILED, .user = "ann", .captured = LATER(900)}),
        untimed((struct fake_job){RUNNING, .user = "bob", .captured = LATER(DAY)}),
        untimed((struct fake_job){FAILED, .user = "bob", .captured = LATER(DAY + 60)}));
    const struct rig *rig = rig_read(rig_of(text), span_of(text));
    struct hash128 first = hash128_printf("failed\ndefault\n1\n0\n-1");
    struct hash128 second = hash128_printf("failed\ndefault\n1\n0\nowner bob");

    ck_assert_str_eq(rig_kinds(rig, EVENTS_ALL), "1:failed 1:started 1:failed");
    ck_assert_mem_eq(&rig->events.items[0]->id, &first, sizeof(first));
    ck_assert_mem_eq(&rig->events.items[2]->id, &second, sizeof(second));
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("tracker");
    TCase *tests = sandbox_add_case(suite, "tracker");

    tcase_add_loop_test(tests, a_job_raises_each_event_once_a_run, 0, ROWS(stories));
    tcase_add_loop_test(tests, a_node_is_suspect_when_three_owners_fail_early, 0,
                        ROWS(node_stories));
    tcase_add_test(tests, the_end_remembers_its_own_run);
    tcase_add_test(tests, a_late_snapshot_does_not_move_a_job_back);
    tcase_add_test(tests, run_time_outweighs_a_clock_that_was_set_back);
    tcase_add_test(tests, a_job_vanishes_once_a_run_and_can_still_end);
    tcase_add_test(tests, a_scripts_failures_are_counted_by_owner_and_day);
    tcase_add_test(tests, an_id_is_hashed_from_this_very_text);
    tcase_add_test(tests, with_no_submit_time_the_owner_tells_two_jobs_of_an_id_apart);
    return suite;
}
