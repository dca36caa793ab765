/* Arrays, chains and nodes, as a channel and a program are told of them. */
#include "support/fake_slurm.h"
#include "support/herald.h"
#include <string.h>

#define QUERY(command, ...) HERALD(command, "-c", "jobherald.ini", __VA_ARGS__).out
#define OF_ARRAY .array_job_id = 500, .user = "alice", .name = "sweep"

static struct receiver *chat;
static struct receiver *hook;

static struct process *start(const char *chat_keys)
{
    chat = RECEIVER(RECEIVER_SLACK);
    hook = RECEIVER(RECEIVER_WEBHOOK);
    HERALD_CONFIGURE(receiver_section(chat, "chat"), receiver_section(hook, "hook"),
                     "[route hook]\nto = hook\nevents = failures, array_finished, nodes\n",
                     "[route chat]\nto = chat\n", chat_keys);
    return herald_start();
}

/* Of an array of tasks 0 to 9, whose last has the array's own id. */
static void task(int number, const char *state, int restarts)
{
    fake_job_append(FAKE_JOB(number == 9 ? 500 : 501 + number, OF_ARRAY, .state = state,
                             .array_task_id = sandbox_format("%d", number), .restarts = restarts,
                             .submitted = FAKE_JOB_SUBMITTED + restarts * 900,
                             .mail_type = "FAIL"));
}

static void range(const char *tasks, const char *state)
{
    fake_job_append(
        FAKE_JOB(500, OF_ARRAY, .state = state, .array_task_id = tasks, .mail_type = "FAIL"));
}

static int count_messages(void)
{
    herald_catch_up(chat);
    return herald_count_messages(chat);
}

static const struct {
    const char *keys;
    int messages;
} ways[] = {{"", 2}, {"follow_mail_type = yes\nevents = failures\n", 1}};

START_TEST(a_sweep_is_its_first_failure_and_a_summary_across_a_restart)
{
    struct process *daemon = start(ways[_i].keys);

    range("0-9%4 ArrayTaskThrottle=4", "PENDING");
    task(1, "FAILED", 0);
    herald_catch_up(hook);
    task(2, "FAILED", 0);
    task(3, "TIMEOUT", 0);
    task(4, "FAILED", 0);
    herald_catch_up(hook);
    process_kill(daemon);
    herald_start();
    task(4, "COMPLETED", 1);
    task(0, "COMPLETED", 0);
    for (int number = 5; number < 9; number++)
        task(number, "COMPLETED", 0);
    fake_job_append(FAKE_JOB(500, OF_ARRAY, .array_task_id = "9 ArrayTaskThrottle=4"));

    const char *text = receiver_await_text(chat, "FINISHED")->text;

    ASSERT_HAS(text, "FINISHED: sweep (500): 6 of 10 tasks completed, 4 failed\n");
    ASSERT_HAS(text, "Tasks 1-2,9: exit 1.");
    ASSERT_HAS(text, "Tasks that failed, and were then requeued: 4\n");
    ASSERT_HAS(text, "Submit again with --array=1-3,9%4\n");
    ck_assert_str_eq(QUERY("explain", "--failed-tasks", "500"), "1-3,9%4\n");
    ASSERT_HAS(QUERY("explain", "500_2"), "folded into the message about \"sweep (500)");
    ck_assert_str_eq(herald_all_told(hook),
                     "500:array_finished 500:failed 502:failed 503:failed 504:timeout 505:failed");
    ck_assert_int_eq(_i == 0 ? count_messages() : receiver_accepted_count(chat), ways[_i].messages);
    herald_assert_members(
        json_object_get(
            json_array_get(
                herald_parse_lines(
                    HERALD("replay", "--json", "--events", "array_finished", "captures").out),
                0),
            "array"),
        "{'total': 10, 'completed_tasks': '0,4-8', 'failed_tasks': '1-3,9'}");
}
END_TEST

START_TEST(a_summary_follows_a_first_failure_that_waits_for_a_digest)
{
    start("burst = 1\ngroup_window = 5s\n");
    fake_job_append(FAKE_JOB(1, .user = "alice"));
    receiver_await_job(chat, 1);
    range("8-9", "PENDING");
    task(8, "FAILED", 0);
    task(9, "FAILED", 0);
    receiver_await_text(chat, "FINISHED");
    ck_assert_int_eq(receiver_accepted_count(chat), 3);
    ASSERT_HAS(receiver_accepted(chat, 1)->text, "FAILED: sweep");
}
END_TEST

START_TEST(each_task_is_told_where_a_route_asks)
{
    start("arrays = each\n");
    range("2-9", "PENDING");
    task(0, "FAILED", 0);
    task(1, "FAILED", 0);
    receiver_await_text(chat, "500_0");
    receiver_await_text(chat, "500_1");
}
END_TEST

START_TEST(failures_of_an_array_that_runs_on_wait_an_hour_at_most)
{
    struct process *daemon = start("");

    range("3-9", "PENDING");
    task(0, "FAILED", 0);
    herald_catch_up(chat);
    task(1, "FAILED", 0);
    task(2, "RUNNING", 0);
    ck_assert_int_eq(count_messages(), 1);
    process_stop(daemon);
    fake_clock_shift_date(3600);
    herald_start();
    ASSERT_HAS(receiver_await_text(chat, "SO FAR")->text,
               "0 of 10 tasks completed, 2 failed, 1 running, 7 waiting\n");
}
END_TEST

START_TEST(quick_tasks_whose_range_was_never_seen_are_waited_for)
{
    start("");
    task(0, "RUNNING", 0);
    task(0, "FAILED", 0);
    task(1, "FAILED", 0);
    task(9, "FAILED", 0);
    fake_clock_advance(10000);
    for (int number = 2; number < 9; number++)
        task(number, "FAILED", 0);
    ASSERT_HAS(receiver_await_text(chat, "FINISHED")->text, "0 of 10 tasks completed, 10 failed");
    ck_assert_int_eq(count_messages(), 2);
}
END_TEST

START_TEST(ends_alone_show_no_total)
{
    start("group_window = 1s\n");
    task(2, "FAILED", 0);
    task(9, "FAILED", 0);
    ASSERT_HAS(receiver_await_text(chat, "SO FAR")->text, ": 0 tasks seen to complete, 2 failed\n");
}
END_TEST

START_TEST(a_list_that_is_too_long_becomes_a_command)
{
    for (int number = 0; number < 400; number++)
        fake_job_append(FAKE_JOB(number == 399 ? 500 : 501 + number, OF_ARRAY,
                                 .state = number % 2 ? "FAILED" : "COMPLETED",
                                 .array_task_id = sandbox_format("%d", number)));
    start("");
    ASSERT_HAS(receiver_await_text(chat, "FINISHED")->text,
               "--array=$(jobherald explain --failed-tasks 500)");
    ck_assert_int_eq(test_count(QUERY("explain", "--failed-tasks", "500"), ","), 199);
}
END_TEST

#define CRASH                                                                                      \
    "Cause=python_exception\nCauseLabel=Python ValueError\nCauseSummary=stopped with a Python "    \
    "ValueError\n"

/* Its script went on after the error, and so exited with 0. */
static void crash(int number)
{
    fake_job_append(FAKE_JOB(number == 9 ? 500 : 501 + number, OF_ARRAY, .state = "COMPLETED",
                             .array_task_id = sandbox_format("%d", number), .lines = CRASH));
}

static const json_t *replayed_summary(void)
{
    const char *out = HERALD("replay", "--json", "--events", "array_finished", "captures").out;

    return json_array_get(herald_parse_lines(out), 0);
}

static const char *const hearers_of_errors[] = {
    "events = failures, warnings\n",
    "events = completed_with_errors\n",
    "events = warnings, completed, array_finished\n",
    "events = failures, warnings\n[mute failures]\nevents = failures\nto = chat\n",
};

#define ADVICE "[advice ours]\nevents = warnings\ncause = python_exception\ntext = Ask Kim.\n"

START_TEST(tasks_that_exit_with_0_after_an_error_are_the_first_and_a_summary)
{
    struct process *daemon = start(sandbox_format("%s" ADVICE, hearers_of_errors[_i]));

    range("0-9", "PENDING");
    crash(0);
    receiver_await_text(chat, "COMPLETED WITH ERRORS: sweep (500_0)");
    crash(1);
    herald_catch_up(hook);
    process_stop(daemon);
    herald_start();
    for (int number = 2; number <= 9; number++)
        crash(number);

    const char *text = receiver_await_text(chat, "FINISHED")->text;

    ASSERT_HAS(text, ": 0 of 10 tasks completed, 10 exited with 0 after an error\n");
    ASSERT_HAS(text, "Tasks 0-9: Python ValueError.\nSubmit again with --array=0-9\n");
    ASSERT_HAS(text, "Ask Kim.");
    ck_assert_int_eq(herald_count_messages(chat), 2);
    ck_assert_str_eq(QUERY("explain", "--failed-tasks", "500"), "0-9\n");
    ASSERT_HAS(QUERY("explain", "500"), "Python ValueError: 500_[0-9]");
    ck_assert_str_eq(QUERY("queue", "--json"), "");
}
END_TEST

START_TEST(an_error_that_shows_late_counts_but_changes_no_id)
{
    range("7-9", "PENDING");
    for (int number = 7; number <= 9; number++)
        task(number, "COMPLETED", 0);

    const json_t *healthy = replayed_summary();

    crash(8);

    const json_t *summary = replayed_summary();

    herald_assert_members(json_object_get(healthy, "array"),
                          "{'completed': 3, 'completed_with_errors': 0, 'resubmit': ''}");
    herald_assert_members(json_object_get(summary, "array"),
                          "{'completed_tasks': '7,9', 'completed_with_errors': 1, 'failed': 0,"
                          " 'completed_with_errors_tasks': '8', 'resubmit': '8'}");
    ck_assert(json_equal(json_object_get(summary, "id"), json_object_get(healthy, "id")));
}
END_TEST

static void assert_none(struct command_result result, int status, const char *why)
{
    ck_assert_str_eq(result.out, "none\n");
    ck_assert_int_eq(result.status, status);
    ASSERT_HAS(result.err, why);
}

#define FAILED_TASKS(...) HERALD("explain", "--failed-tasks", __VA_ARGS__)

START_TEST(with_no_task_to_run_again_the_list_is_not_empty)
{
    start("events = array_finished\n");
    range("8-9", "PENDING");
    task(8, "COMPLETED", 0);
    task(9, "COMPLETED", 0);
    ASSERT_LACKS(receiver_await_text(chat, "2 of 2 tasks completed\n")->text, "--array");
    assert_none(FAILED_TASKS("-c", "jobherald.ini", "500"), 1, "500 has no task to run again");
    assert_none(FAILED_TASKS("-c", "jobherald.ini", "77"), 1, "77 is not a known array");
    assert_none(FAILED_TASKS("--socket", "state/control.sock", "500"), 1, "has no task");
    assert_none(FAILED_TASKS("--socket", "absent", "500"), 1, "no daemon answers");
    assert_none(FAILED_TASKS("-c", "jobherald.ini"), 2, "name one job");
}
END_TEST

/* Tasks 4 to 10 are cancelled, and only leave the range. */
START_TEST(tasks_that_left_no_record_are_to_be_run_again_once_the_array_has_finished)
{
    struct process *daemon = start("events = array_finished\n");

    range("1-10%1 ArrayTaskThrottle=1", "PENDING");
    task(1, "COMPLETED", 0);
    task(2, "FAILED", 0);
    range("3 ArrayTaskThrottle=1", "RUNNING");
    herald_catch_up(hook);
    ck_assert_str_eq(QUERY("explain", "--failed-tasks", "500"), "2%1\n");
    range("3 ArrayTaskThrottle=1", "COMPLETED");
    herald_catch_up(hook);
    process_stop(daemon);
    fake_clock_shift_date(60);
    herald_start();

    const char *text = receiver_await_text(chat, "FINISHED")->text;

    ASSERT_HAS(text, ": 2 of 10 tasks completed, 1 failed, 7 not seen\n");
    ASSERT_HAS(text, "Not seen, perhaps cancelled while waiting: 4-10\n"
                     "Submit again with --array=2,4-10%1\n");
    ck_assert_str_eq(FAILED_TASKS("--socket", "state/control.sock", "500").out, "2,4-10%1\n");
    herald_assert_members(json_object_get(replayed_summary(), "array"),
                          "{'unseen_tasks': '4-10', 'resubmit': '2,4-10%1'}");
}
END_TEST

START_TEST(a_task_that_completed_with_errors_blocks_nothing)
{
    start("events = failures, warnings\n");
    fake_job_append(FAKE_JOB(601, .state = "PENDING", .reason = "Dependency",
                             .dependency = "afterok:500_*(unfulfilled)"));
    range("8-9", "PENDING");
    crash(8);
    crash(9);
    ASSERT_LACKS(receiver_await_text(chat, "FINISHED")->text, "Blocks");
}
END_TEST

static void wait_for(int id, const char *dependency, const char *state)
{
    fake_job_append(FAKE_JOB(id, .state = state, .user = "alice", .name = sandbox_format("j%d", id),
                             .dependency = dependency,
                             .reason = strstr(dependency, "(failed)") ? "DependencyNeverSatisfied"
                                                                      : "Dependency"));
}

START_TEST(a_failure_names_only_the_jobs_that_can_no_longer_start)
{
    start("events = failures, stuck\n");
    wait_for(43, "afterok:42(unfulfilled)", "PENDING");
    wait_for(44, "afterok:7(unfulfilled),afterok:43(unfulfilled)", "PENDING");
    wait_for(45, "afterok:43(unfulfilled)?afterok:44(unfulfilled)", "PENDING");
    wait_for(46, "afterany:42(unfulfilled)", "PENDING");
    wait_for(47, "afternotok:42(unfulfilled)", "PENDING");
    wait_for(48, "afterok:42(unfulfilled)?afterok:7(unfulfilled)", "PENDING");
    wait_for(49, "afterany:43(unfulfilled)", "PENDING");
    wait_for(50, "afterok:46(unfulfilled)", "PENDING");
    herald_catch_up(hook);
    wait_for(43, "afterok:42(failed)", "PENDING");
    herald_catch_up(hook);
    fake_job_append(FAKE_JOB(42, .user = "alice"));
    ASSERT_HAS(receiver_await_job(chat, 42)->text,
               "Blocks 3 waiting jobs: j43, j44, j45. scancel 43 44 45\n");
    wait_for(60, "afternotok:9(failed)", "PENDING");
    receiver_await_job(chat, 60);
    wait_for(60, "afternotok:9(failed)", "CANCELLED");
    receiver_await_job(hook, 60);
    ck_assert_int_eq(count_messages(), 2);
    ASSERT_HAS(QUERY("explain", "43"), "folded into the message about \"train (42)");
}
END_TEST

START_TEST(aftercorr_blocks_only_the_same_task)
{
    start("");
    fake_job_append(FAKE_JOB(600, .user = "alice", .state = "PENDING", .name = "next",
                             .array_job_id = 600, .array_task_id = "0-9",
                             .dependency = "aftercorr:500_*(unfulfilled)"));
    wait_for(601, "afterok:500_*(unfulfilled)", "PENDING");
    wait_for(602, "afterok:500_4(unfulfilled)", "PENDING");
    wait_for(603, "afterok:600_*(unfulfilled)", "PENDING");
    wait_for(604, "afterok:600_4(unfulfilled)", "PENDING");
    range("4-9", "PENDING");
    herald_catch_up(hook);
    task(3, "FAILED", 0);
    ASSERT_HAS(receiver_await_text(chat, "500_3")->text,
               "Blocks 3 waiting jobs: next, j601, j603. scancel 600_3 601 603\n");
}
END_TEST

START_TEST(a_nodes_failure_names_that_node_and_what_it_blocks)
{
    start("");
    wait_for(88, "afterok:87(unfulfilled)", "PENDING");
    herald_catch_up(hook);
    fake_job_append(FAKE_JOB(86, .state = "NODE_FAIL", .nodes = "node2"));
    fake_job_append(FAKE_JOB(87, .user = "alice", .state = "NODE_FAIL", .nodes = "node[2-3]"));

    const char *text = receiver_await_text(chat, "NODE FAILURE")->text;

    ASSERT_HAS(text, "2 jobs killed on node2\n");
    ASSERT_HAS(text, "Job 87: Blocks 1 waiting job: j88. scancel 88");
}
END_TEST

static void see_nodes(const char *lines)
{
    fake_slurm_stage("", "", NULL);
    sandbox_write("nodes", lines);
    ck_assert_int_eq(
        herald_command(fake_slurm_options(), ARGS("capture", "captures", "--once")).status, 0);
}

START_TEST(a_rack_is_one_message_and_power_saving_is_none)
{
    static const char others[] = "old|idle+drain|2020-01-01T00:00:00|long ago\n"
                                 "nap|idle+powered_down|Unknown|none\n"
                                 "nap2|idle+drain+power_down|Unknown|none\n"
                                 "nap3|down+cloud+powered_down|Unknown|none\n";
    const char *down = others;

    start("events = failures, nodes\n");
    for (int i = 1; i <= 32; i++)
        down = sandbox_format("%sr%02d|down+not_responding|Unknown|Not responding\n", down, i);
    see_nodes(down);
    see_nodes(down);
    ASSERT_HAS(receiver_await_text(chat, "NODE DOWN")->text,
               "NODE DOWN: 32 nodes, r[01-32]\nSlurm's reason: Not responding");
    see_nodes(sandbox_format("%sr01|idle|Unknown|Not responding\n", others));
    ASSERT_HAS(receiver_await_text(chat, "NODE BACK")->text, "r01 is back in service");
    ASSERT_LACKS(receiver_await_text(chat, "NODE BACK")->text, "Not responding");
    ck_assert_int_eq(count_messages(), 2);
    ck_assert_int_eq(test_count(QUERY("history", "--events", "nodes"), "node_"), 33);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("work");
    TCase *tests = sandbox_add_case(suite, "work");

    tcase_add_loop_test(tests, a_sweep_is_its_first_failure_and_a_summary_across_a_restart, 0,
                        ROWS(ways));
    tcase_add_test(tests, a_summary_follows_a_first_failure_that_waits_for_a_digest);
    tcase_add_test(tests, each_task_is_told_where_a_route_asks);
    tcase_add_test(tests, failures_of_an_array_that_runs_on_wait_an_hour_at_most);
    tcase_add_test(tests, quick_tasks_whose_range_was_never_seen_are_waited_for);
    tcase_add_test(tests, ends_alone_show_no_total);
    tcase_add_test(tests, a_list_that_is_too_long_becomes_a_command);
    tcase_add_loop_test(tests, tasks_that_exit_with_0_after_an_error_are_the_first_and_a_summary, 0,
                        ROWS(hearers_of_errors));
    tcase_add_test(tests, an_error_that_shows_late_counts_but_changes_no_id);
    tcase_add_test(tests, with_no_task_to_run_again_the_list_is_not_empty);
    tcase_add_test(tests,
                   tasks_that_left_no_record_are_to_be_run_again_once_the_array_has_finished);
    tcase_add_test(tests, a_task_that_completed_with_errors_blocks_nothing);
    tcase_add_test(tests, a_failure_names_only_the_jobs_that_can_no_longer_start);
    tcase_add_test(tests, aftercorr_blocks_only_the_same_task);
    tcase_add_test(tests, a_nodes_failure_names_that_node_and_what_it_blocks);
    tcase_add_test(tests, a_rack_is_one_message_and_power_saving_is_none);
    return suite;
}
