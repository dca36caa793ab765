/* An array whose first tasks all fail alike gets one early warning, and its look-alikes get none.
 */
#include "support/herald.h"

#define OF_ARRAY .array_job_id = 500, .user = "alice", .name = "sweep"
#define TASK(number, ...)                                                                          \
    fake_job_append(FAKE_JOB(501 + (number), OF_ARRAY,                                             \
                             .array_task_id = sandbox_format("%d", number), __VA_ARGS__))
#define MISSING(module)                                                                            \
    "Cause=python_module\nCauseLabel=missing Python module\nCauseSummary=lacks a module\n"         \
    "Facts=module:" module "\nFactSummary=could not import {module}\n"

enum {
    LOOK_MS = 3000 /* enough to read the captures, look at the array, and post */
};

static struct receiver *chat;
static struct process *herald;

static void start(const char *sections)
{
    chat = RECEIVER(RECEIVER_SLACK);
    HERALD_CONFIGURE(receiver_section(chat, "chat"), sections);
    herald = herald_start();
}

static void range(const char *tasks, const char *state)
{
    fake_job_append(
        FAKE_JOB(500, OF_ARRAY, .state = state, .array_task_id = tasks, .has_not_run = true));
}

static void fail_tasks(int first, int last)
{
    for (int number = first; number <= last; number++)
        TASK(number, .state = "FAILED");
}

static void doom(void)
{
    range("6-200", "PENDING");
    fail_tasks(1, 5);
}

static void start_after(long seconds)
{
    fake_clock_shift_date(seconds);
    herald = herald_start();
    fake_clock_advance(LOOK_MS);
}

START_TEST(the_warning_comes_once_between_the_first_failure_and_the_summary)
{
    struct receiver *hook = RECEIVER(RECEIVER_WEBHOOK);

    start(receiver_section(hook, "hook"));
    range("5-200", "PENDING");
    fail_tasks(1, 4);
    fake_clock_advance(LOOK_MS);
    ck_assert_int_eq(receiver_accepted_count(chat), 1);
    doom();

    const char *text = receiver_accepted(chat, 1)->text;

    ASSERT_HAS(text, "DOOMED: sweep (500) looks doomed (exit 1): 0 of 200 tasks completed, "
                     "5 failed, 195 waiting\n");
    ASSERT_HAS(text, "Tasks 1-5: exit 1.");
    ASSERT_HAS(text, "\nscancel 500");
    ASSERT_LACKS(text, "--array");
    ASSERT_HAS(HERALD("explain", "-c", "jobherald.ini", "500_3").out,
               "folded into the message about \"sweep (500) looks doomed");

    range("8-200", "PENDING");
    fail_tasks(6, 7);
    fake_clock_advance(LOOK_MS);
    process_stop(herald);
    start_after(3600);
    range("8-200", "CANCELLED");
    ASSERT_HAS(receiver_accepted(chat, 2)->text,
               "FINISHED: sweep (500): 0 of 200 tasks completed, 7 failed, 193 cancelled");
    ASSERT_LACKS(herald_all_told(hook), "array_");
}
END_TEST

START_TEST(another_cause_is_told_within_the_hour_but_is_no_second_warning)
{
    start("detail = minimal\n");
    doom();
    ASSERT_HAS(receiver_await_text(chat, "scancel 500")->text, "DOOMED: array 500 looks doomed");
    range("7-200", "PENDING");
    TASK(6, .state = "TIMEOUT");
    fake_clock_advance(LOOK_MS);
    process_stop(herald);
    start_after(3600);
    ASSERT_HAS(receiver_accepted(chat, 2)->text, "SO FAR: array 500: 0 of 200");
    ASSERT_LACKS(receiver_accepted(chat, 2)->text, "scancel");
}
END_TEST

/* Tasks 1 to 6, and the range that waits. */
static const struct {
    const char *waiting;
    struct fake_job four;
    struct fake_job fifth; /* as the four, if it has no state */
    struct fake_job sixth; /* it waits, if it has no state */
    const char *warning;   /* NULL for none */
} arrays[] = {
    {"7-11", {.state = "FAILED"}, .warning = "5 failed, 6 waiting"},
    {"7-10", {.state = "FAILED"}, .warning = NULL},
    {"7-50,52-60,6...", {.state = "FAILED"}, .warning = "0 tasks seen to complete, 5 failed"},
    {"7-99", {.state = "FAILED"}, .fifth = {.state = "FAILED", .exit_code = 2}},
    {"7-99", {.state = "FAILED"}, .sixth = {.state = "COMPLETED"}},
    {"7-99", {.state = "FAILED"}, .sixth = {.state = "CANCELLED"}, "Cancelled tasks: 6"},
    {"7-99", {.state = "FAILED"}, .sixth = {.state = "RUNNING"}, "1 running"},
    {"7-99", {.state = "FAILED"}, .sixth = {.state = "RUNNING", .nodes = "node002"}},
    {"7-99", {.state = "FAILED"}, .sixth = {.state = "RUNNING", .run_seconds = 3600}},
    {"7-99", {.state = "PREEMPTED"}, .warning = NULL},
    {"7-99", {.state = "COMPLETED", .lines = MISSING("einops")}, .warning = "5 exited with 0"},
    {"7-99", {.lines = MISSING("einops")}, .fifth = {.state = "FAILED", .lines = MISSING("timm")}},
};

/* Each array has an owner of its own, so that none waits for a digest. */
static void add_task(int array, int number, struct fake_job task)
{
    task.id = array + number;
    task.array_job_id = array;
    task.user = sandbox_format("user%d", array);
    if (!task.array_task_id)
        task.array_task_id = sandbox_format("%d", number);
    fake_job_append(task);
}

static int id_of(int row)
{
    return 1000 + 10 * row;
}

START_TEST(only_five_failures_alike_with_no_sign_of_success_are_doom)
{
    const struct fake_job waits = {.state = "PENDING"};

    start("[route all]\nto = chat\nevents = failures, completed_with_errors\n");
    for (int i = 0; i < ROWS(arrays); i++) {
        add_task(id_of(i), 0,
                 (struct fake_job){.state = "PENDING", .array_task_id = arrays[i].waiting});
        for (int number = 1; number <= 4; number++)
            add_task(id_of(i), number, arrays[i].four);
        add_task(id_of(i), 5, arrays[i].fifth.state ? arrays[i].fifth : arrays[i].four);
        add_task(id_of(i), 6, arrays[i].sixth.state ? arrays[i].sixth : waits);
    }
    fake_clock_advance(20000);
    for (int i = 0; i < ROWS(arrays); i++) {
        const char *command = sandbox_format("scancel %d", id_of(i));

        ck_assert_msg(receiver_times_shown(chat, command) == (arrays[i].warning != NULL), "row %d",
                      i);
        if (arrays[i].warning)
            ASSERT_HAS(receiver_await_text(chat, command)->text, arrays[i].warning);
    }
}
END_TEST

START_TEST(an_array_that_never_stops_changing_is_warned_of)
{
    start("");
    doom();
    for (int number = 6; number < 20; number++) {
        fake_clock_advance(900);
        TASK(number, .state = "FAILED");
    }
    ck_assert_int_eq(receiver_times_shown(chat, "scancel 500"), 1);
}
END_TEST

/* The warning is still owed when the daemon stops, and meanwhile task 6 may complete. */
START_TEST(a_warning_that_waited_offers_scancel_only_if_it_still_holds)
{
    bool completes = _i == 1;

    start("");
    RECEIVER_SCRIPT(chat, .status = 503, .if_body_has = "doomed");
    doom();
    receiver_request(chat, 1);
    process_stop(herald);
    receiver_clear_script(chat);
    TASK(6, .state = completes ? "COMPLETED" : "RUNNING");
    start_after(600);
    ASSERT_HAS(receiver_accepted(chat, 1)->text, "Tasks 1-5: exit 1.");
    ck_assert_int_eq(receiver_times_shown(chat, "scancel"), !completes);
}
END_TEST

START_TEST(a_route_that_follows_mail_type_waits_as_slurm_does)
{
    start("[route all]\nto = chat\nfollow_mail_type = yes\n");
    range("6-200", "PENDING");
    for (int number = 1; number <= 5; number++)
        TASK(number, .mail_type = "FAIL");
    fake_clock_advance(LOOK_MS);
    ck_assert_int_eq(receiver_accepted_count(chat), 0);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("doomed_array");
    TCase *tests = sandbox_add_case(suite, "doomed_array");

    tcase_add_test(tests, the_warning_comes_once_between_the_first_failure_and_the_summary);
    tcase_add_test(tests, another_cause_is_told_within_the_hour_but_is_no_second_warning);
    tcase_add_test(tests, only_five_failures_alike_with_no_sign_of_success_are_doom);
    tcase_add_test(tests, an_array_that_never_stops_changing_is_warned_of);
    tcase_add_loop_test(tests, a_warning_that_waited_offers_scancel_only_if_it_still_holds, 0, 2);
    tcase_add_test(tests, a_route_that_follows_mail_type_waits_as_slurm_does);
    return suite;
}
