/* A workflow's run is its first failure and a summary. The message model has the mutes, quiet
 * hours, outages and fallbacks. */
#include "support/audience.h"

#define ASK(...) HERALD(__VA_ARGS__, "-c", "jobherald.ini")
#define QUICK "[warnings]\nworkflow_quiet = 6s\n"
#define UUID "3f2a9c1e-7b4d-4e8a-9c55-0a1b2c3d4e5f"

/* `round` says when it was submitted: once the jobs of the round before had ended. */
#define STEP(id, round, ...)                                                                       \
    fake_job_append(FAKE_JOB(id, .user = "alice",                                                  \
                             .submitted = FAKE_JOB_SUBMITTED + (time_t)(round)*700, __VA_ARGS__))
#define RULE(id, round, rule, ...)                                                                 \
    STEP(id, round, .name = UUID, .comment = "rule_" rule, __VA_ARGS__)
#define SAMPLE(id, round, sample, ...)                                                             \
    STEP(id, round, .name = UUID, .comment = sandbox_format("rule_align_wildcards_S%d", sample),   \
         __VA_ARGS__)
#define PROCESS(id, round, process, ...)                                                           \
    STEP(id, round, .name = process, .log = "/data/rnaseq/work/3f/9a1c/.command.log", __VA_ARGS__)

enum {
    READ_MS = 1500,
    QUIET_MS = 10000,
    ROUNDS_A_DAY = 124,
};

static struct receiver *chat;
static struct process *herald;

static void start(const char *sections)
{
    chat = RECEIVER(RECEIVER_SLACK);
    HERALD_CONFIGURE(receiver_section(chat, "chat"), sections);
    herald = herald_start();
}

/* Skips the time while the daemon is stopped, and returns how many messages there are then. */
static int count_after(long seconds)
{
    static long skipped;

    fake_clock_advance(READ_MS);
    process_stop(herald);
    skipped += seconds;
    fake_clock_shift_date(skipped);
    herald = herald_start();
    fake_clock_advance(5000);
    return receiver_accepted_count(chat);
}

static const char *message(int index)
{
    return receiver_accepted(chat, index)->text;
}

START_TEST(twelve_steps_that_are_retried_make_two_messages)
{
    struct receiver *hook = RECEIVER(RECEIVER_WEBHOOK);

    start(receiver_section(hook, "hook"));
    for (int sample = 1; sample <= 12; sample++)
        SAMPLE(100 + sample, 0, sample, .state = "OUT_OF_MEMORY");
    ck_assert_int_eq(count_after(240), 1);
    ASSERT_HAS(message(0), "OUT OF MEMORY");
    ASSERT_HAS(ASK("queue").out, "waits for a summary");
    ASSERT_HAS(ASK("explain", "112").out, "waits for the next summary of its workflow's run");
    for (int sample = 1; sample <= 12; sample++)
        SAMPLE(200 + sample, 1, sample, .state = "PENDING", .has_not_run = true);
    ck_assert_int_eq(count_after(1200), 1);
    for (int sample = 1; sample <= 12; sample++)
        SAMPLE(200 + sample, 1, sample, .state = "COMPLETED");
    ck_assert_int_eq(count_after(240), 1);
    ck_assert_int_eq(count_after(30), 2);
    ASSERT_HAS(message(1), "ALL CLEAR: Snakemake run in alice: retries have completed all 12 steps "
                           "that failed\n");
    ASSERT_HAS(message(1), "Completed by a retry: rule align (samples S1, S2, S3, S4, S5, S6, S7, "
                           "S8, S9, S10, S11, S12): out of memory, jobs 101-112.");
    ASSERT_HAS(message(1), "/home/alice/slurm-112.out\nalice · physics · batch");
    ASSERT_HAS(ASK("explain", "112").out, "sent");
    ASSERT_HAS(ASK("explain", "101").out, "workflow_all_clear: Snakemake run in alice: retries");
    ck_assert_uint_eq(json_array_size(receiver_events(hook)), 12);
}
END_TEST

START_TEST(an_hourly_summary_is_not_repeated_and_the_all_clear_follows_it)
{
    start("");
    SAMPLE(101, 0, 1, .state = "FAILED");
    SAMPLE(102, 0, 2, .exit_code = 2);
    SAMPLE(103, 1, 1, .state = "COMPLETED");
    SAMPLE(104, 1, 2, .state = "PENDING", .has_not_run = true);
    ck_assert_int_eq(count_after(3600), 2);
    ASSERT_HAS(message(1),
               "2 steps failed, 1 since completed by a retry, 1 being retried; the run goes on");
    ASSERT_HAS(message(1), "Being retried: rule align (sample S2): exit 2, job 102.");
    SAMPLE(105, 1, 3, .state = "COMPLETED");
    ck_assert_int_eq(count_after(3600), 2);
    SAMPLE(104, 1, 2, .state = "COMPLETED");
    ck_assert_int_eq(count_after(270), 3);
    ASSERT_HAS(message(2), "ALL CLEAR");
    SAMPLE(106, 2, 4, .state = "FAILED");
    fake_clock_advance(READ_MS);
    ASSERT_LACKS(ASK("explain", "106").out, "workflow_all_clear");
}
END_TEST

START_TEST(a_folder_has_a_new_run_after_a_pause)
{
    start(QUICK);
    PROCESS(101, 0, "nf-ALIGN_(S1)", .state = "FAILED");
    receiver_await_job(chat, 101);
    PROCESS(201, ROUNDS_A_DAY, "nf-ALIGN_(S1)", .state = "COMPLETED");
    PROCESS(202, ROUNDS_A_DAY, "nf-ALIGN_(S2)", .state = "FAILED");
    ASSERT_HAS(receiver_await_job(chat, 202)->text, "FAILED: ");
    fake_clock_advance(QUIET_MS);
    ck_assert_int_eq(receiver_accepted_count(chat), 2);
}
END_TEST

START_TEST(ctrl_c_is_one_message_and_minimal_names_nothing)
{
    start("detail = minimal\n" QUICK);
    for (int sample = 1; sample <= 5; sample++)
        SAMPLE(100 + sample, 0, sample, .state = "CANCELLED");
    fake_clock_advance(QUIET_MS);
    ck_assert_int_eq(receiver_accepted_count(chat), 1);
    ASSERT_HAS(message(0), "SUMMARY: Snakemake run: 5 steps cancelled\n");
    ASSERT_HAS(message(0), "Not completed: cancelled, jobs 101-105.");
    ASSERT_LACKS(message(0), "align");
    ASSERT_LACKS(message(0), "/home");
}
END_TEST

START_TEST(a_channel_is_not_told_the_name_of_a_data_file)
{
    const char *lines = "Cause=missing_file\nCauseLabel=missing file\nCauseSummary=lacks a file\n"
                        "Facts=file:smith.bam\nFactSummary=could not open {file}\n";

    start(_i ? "detail = log\n" QUICK : QUICK);
    SAMPLE(101, 0, 1, .lines = lines);
    SAMPLE(102, 0, 2, .lines = lines);
    ck_assert_int_eq(strstr(message(1), "Job 102 could not open smith") != NULL, _i);
    ASSERT_HAS(message(1), "missing file, jobs 101-102.");
    ASSERT_HAS(message(0), "may retry");
    ASSERT_LACKS(message(1), "may retry");
}
END_TEST

START_TEST(what_is_dropped_gets_no_summary)
{
    start(QUICK);
    RULE(101, 0, "a", .state = "FAILED");
    RULE(102, 0, "b", .state = "FAILED");
    receiver_accepted(chat, 0);
    fake_clock_advance(READ_MS);
    ASSERT_STATUS(ASK("queue", "drop", "chat"), 0);
    fake_clock_advance(QUIET_MS);
    ck_assert_int_eq(receiver_accepted_count(chat), 1);
    RULE(103, 1, "c", .state = "OUT_OF_MEMORY");
    ASSERT_HAS(message(1), "\nFor job 103: It had 8 GiB. Raise mem_mb for that rule.\n");
    ASSERT_HAS(message(1), "SUMMARY: Snakemake run in alice: 3 steps failed");
    ASSERT_LACKS(message(1), "(null)");
    ASSERT_LACKS(message(1), "may retry");
}
END_TEST

/* The backup is older than the first failure, or than the all-clear too. */
START_TEST(a_restored_state_sends_the_all_clear_once)
{
    start(QUICK);
    ASSERT_STATUS(ASK("backup", "copy.db"), 0);
    RULE(101, 0, "a", .state = "FAILED");
    RULE(102, 1, "a", .state = _i ? "COMPLETED" : "RUNNING");
    fake_clock_advance(QUIET_MS);
    ck_assert_int_eq(receiver_accepted_count(chat), 1 + _i);
    process_stop(herald);
    ASSERT_STATUS(ASK("restore", "copy.db"), 0);
    RULE(102, 1, "a", .state = "COMPLETED");
    herald = herald_start();
    fake_clock_advance(QUIET_MS);
    ck_assert_int_eq(receiver_accepted_count(chat), 2);
    ASSERT_HAS(message(1), "ALL CLEAR");
}
END_TEST

START_TEST(a_restored_state_gives_no_all_clear_for_a_failure_that_waited)
{
    start(QUICK);
    ASSERT_STATUS(ASK("backup", "copy.db"), 0);
    RULE(101, 0, "a", .state = "FAILED");
    receiver_accepted(chat, 0);
    RULE(102, 0, "b", .state = "FAILED");
    WAIT_UNTIL(ASK("explain", "102").status == 0);
    process_stop(herald);
    ASSERT_STATUS(ASK("restore", "copy.db"), 0);
    RULE(103, 1, "a", .state = "COMPLETED");
    herald = herald_start();
    ASSERT_HAS(receiver_await_text(chat, "Snakemake run")->text,
               "2 steps failed, 1 since completed by a retry");
}
END_TEST

/* The backup is made while the second failure waits for the summary. */
START_TEST(a_restored_state_tells_of_the_retry_of_a_failure_that_was_sent_since)
{
    start(QUICK);
    RULE(101, 0, "a", .state = "FAILED");
    receiver_accepted(chat, 0);
    RULE(102, 0, "b", .state = "FAILED");
    RULE(103, 1, "b", .state = "RUNNING");
    WAIT_UNTIL(ASK("explain", "103").status == 0 && ASK("explain", "102").status == 0);
    ASSERT_STATUS(ASK("backup", "copy.db"), 0);
    ck_assert_int_eq(count_after(3600), 2);
    process_stop(herald);
    ASSERT_STATUS(ASK("restore", "copy.db"), 0);
    RULE(103, 1, "b", .state = "COMPLETED");
    herald = herald_start();
    ASSERT_HAS(message(2), "2 steps failed, 1 since completed by a retry");
}
END_TEST

/* In the second row the state is restored from before the run. */
START_TEST(a_summary_names_only_the_jobs_that_are_routed_to_its_reader)
{
    struct receiver *lab = RECEIVER(RECEIVER_SLACK);

    start(sandbox_format("%s" QUICK "[route all]\nto = chat\n"
                         "[route lab]\naccount = physics\nto = lab\n",
                         receiver_section(lab, "lab")));
    if (_i)
        ASSERT_STATUS(ASK("backup", "copy.db"), 0);
    SAMPLE(101, 0, 1, .state = "FAILED");
    SAMPLE(102, 0, 2, .state = "FAILED");
    RULE(103, 0, "call_wildcards_smith", .account = "clinic", .log = "/clinic/smith.log");
    SAMPLE(104, 1, 2, .account = "clinic");

    const char *text = receiver_await_text(lab, "SUMMARY")->text;

    ASSERT_LACKS(text, "smith");
    ASSERT_HAS(text, "2 steps failed");
    ASSERT_HAS(receiver_await_text(chat, "SUMMARY")->text, "rule call (sample smith)");
    if (!_i)
        return;
    WAIT_UNTIL(!ASK("queue", "--json").out[0]);
    process_stop(herald);
    ASSERT_STATUS(ASK("restore", "copy.db"), 0);
    SAMPLE(105, 0, 3, .state = "FAILED");
    herald = herald_start();
    ASSERT_LACKS(receiver_await_text(lab, "S3")->text, "smith");
}
END_TEST

/* While a failure waits, the lab loses its route, or its destination too for a while. */
START_TEST(a_channel_that_has_lost_its_route_is_told_only_of_what_it_was_owed)
{
    struct receiver *lab = RECEIVER(RECEIVER_SLACK);
    const char *lab_section = receiver_section(lab, "lab");
    const char *rest = "[route all]\nto = chat\n";

    start(sandbox_format("%s%s[route lab]\naccount = physics\nto = lab\n", lab_section, rest));
    SAMPLE(101, 0, 1, .state = "FAILED");
    SAMPLE(102, 0, 2, .state = "FAILED");
    RULE(103, 0, "call_wildcards_smith", .account = "clinic");
    fake_clock_advance(READ_MS);
    HERALD_CONFIGURE(receiver_section(chat, "chat"), _i ? "" : lab_section, rest);
    ck_assert_int_eq(count_after(300), 2);
    HERALD_CONFIGURE(receiver_section(chat, "chat"), lab_section, rest);
    herald_reload(herald);
    ASSERT_HAS(receiver_await_text(lab, "SUMMARY")->text, "2 steps failed");
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("workflow_runs");
    TCase *tests = sandbox_add_case(suite, "runs");

    tcase_add_test(tests, twelve_steps_that_are_retried_make_two_messages);
    tcase_add_test(tests, an_hourly_summary_is_not_repeated_and_the_all_clear_follows_it);
    tcase_add_test(tests, a_folder_has_a_new_run_after_a_pause);
    tcase_add_test(tests, ctrl_c_is_one_message_and_minimal_names_nothing);
    tcase_add_loop_test(tests, a_channel_is_not_told_the_name_of_a_data_file, 0, 2);
    tcase_add_test(tests, what_is_dropped_gets_no_summary);
    tcase_add_loop_test(tests, a_restored_state_sends_the_all_clear_once, 0, 2);
    tcase_add_test(tests, a_restored_state_gives_no_all_clear_for_a_failure_that_waited);
    tcase_add_test(tests, a_restored_state_tells_of_the_retry_of_a_failure_that_was_sent_since);
    tcase_add_loop_test(tests, a_summary_names_only_the_jobs_that_are_routed_to_its_reader, 0, 2);
    tcase_add_loop_test(tests, a_channel_that_has_lost_its_route_is_told_only_of_what_it_was_owed,
                        0, 2);
    return suite;
}
