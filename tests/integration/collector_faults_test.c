/* A collector whose Slurm falters loses no detail, and one that dies is noticed. */
#include <unistd.h>

#include "support/fake_slurm.h"
#include "support/herald.h"

#define ONCE() herald_command(fake_slurm_options(), ARGS("capture", "captures", "--once"))
#define STATUS() HERALD("status", "-c", "jobherald.ini")

static struct process *start_collector(void)
{
    return process_start(fake_slurm_options(), ARGS("capture", "captures", "--interval", "100ms"));
}

static void stage_job(const char *state, int restarts)
{
    fake_slurm_stage(fake_slurm_line(1, state, restarts), fake_slurm_record(1, state, restarts, ""),
                     NULL);
}

static void assert_failure(const char *members)
{
    const json_t *events = herald_parse_lines(HERALD("replay", "--json", "captures").out);

    ck_assert_str_eq(herald_list_events(events), "1:failed");
    herald_assert_members(herald_find_event(events, 1), members);
}

#define WHOLE                                                                                      \
    "{'account': 'lab', 'name': 'job1', 'stdout': '/out', 'exit_code': 3, 'nodes': 'node1'}"

START_TEST(an_end_that_only_squeue_shows_keeps_what_was_known)
{
    stage_job(_i == 2 ? "PENDING" : "RUNNING", 0);
    ONCE();
    stage_job("FAILED", _i == 1);
    fake_slurm_program("scontrol", "echo Socket timed out >&2; exit 1");
    ONCE();
    assert_failure(WHOLE);
}
END_TEST

START_TEST(a_job_that_ends_between_the_commands_keeps_its_details)
{
    fake_slurm_stage(fake_slurm_line(1, "RUNNING", 0), fake_slurm_record(1, "RUNNING", 0, ""),
                     fake_slurm_line(1, "FAILED", 0));
    ONCE();
    assert_failure(WHOLE);
}
END_TEST

START_TEST(another_job_with_the_same_id_lends_nothing)
{
    stage_job("RUNNING", 1);
    ONCE();
    stage_job("FAILED", 0);
    fake_slurm_program("scontrol", "exit 1");
    ONCE();
    assert_failure("{'account': null, 'name': null}");
}
END_TEST

START_TEST(an_unknown_end_waits_for_scontrol_but_not_for_ever)
{
    stage_job("FAILED", 0);
    fake_slurm_program("scontrol",
                       _i ? "exit 1" : "[ $(grep -c squeue calls) -gt 2 ] && exec cat listing");
    start_collector();
    WAIT_UNTIL(access("captures/1.txt", F_OK) == 0);
    assert_failure(_i ? "{'account': null, 'exit_code': 3}" : WHOLE);
}
END_TEST

/* sinfo is asked after a round has dealt with its ends. */
START_TEST(a_delayed_end_is_written_when_slurm_forgets_the_job)
{
    stage_job("FAILED", 0);
    fake_slurm_program("scontrol", "exit 1");
    fake_slurm_program("sinfo", ": >before; : >after");
    start_collector();
    WAIT_UNTIL(access("captures/1.txt", F_OK) == 0);
    assert_failure("{'account': null, 'exit_code': 3}");
}
END_TEST

START_TEST(a_delayed_end_is_written_when_the_collector_stops)
{
    stage_job("FAILED", 0);
    fake_slurm_program("scontrol", "exit 1");

    struct process *collector =
        process_start(fake_slurm_options(), ARGS("capture", "captures", "--interval", "1h"));

    WAIT_UNTIL(strstr(sandbox_read("calls"), "sinfo"));
    ck_assert_int_eq(access("captures/1.txt", F_OK), -1);
    process_stop(collector);
    assert_failure("{'account': null, 'exit_code': 3}");
}
END_TEST

START_TEST(a_listing_that_breaks_off_gives_no_half_value)
{
    const char *record = fake_slurm_record(1, "FAILED", 0, "");
    const char *cut = strstr(record, _i ? "StdOut=/o" : "NodeList=node") + (_i ? 9 : 13);

    fake_slurm_stage(fake_slurm_line(1, "FAILED", 0),
                     sandbox_format("%.*s", (int)(cut - record), record), NULL);
    ONCE();
    assert_failure("{'nodes': 'node1', 'stdout': null}");
}
END_TEST

static const char *const deaths[] = {"has been silent", "is stopped", "has been failing"};

START_TEST(a_collector_is_missed_only_when_its_rounds_are)
{
    struct receiver *hook = RECEIVER(RECEIVER_WEBHOOK);

    HERALD_CONFIGURE(receiver_section(hook, "hook"));
    fake_slurm_stage("", "", NULL);
    herald_start();

    struct process *collector = start_collector();

    /* An idle cluster, for longer than a collector may fail. */
    WAIT_UNTIL(test_count(sandbox_read("calls"), "squeue") >= (_i ? 4 : 100));
    ck_assert_int_eq(receiver_request_count(hook), 0);
    if (_i == 0) {
        process_kill(collector);
        /* So far it might be in a slow round. */
        fake_clock_advance(30000);
        ck_assert_int_eq(receiver_request_count(hook), 0);
        ASSERT_STATUS(STATUS(), 0);
    } else if (_i == 1) {
        process_stop(collector);
    } else {
        sandbox_write("down", "");
    }
    ASSERT_HAS(receiver_await_text(hook, deaths[_i])->body, "watch_stale");
    ASSERT_STATUS(STATUS(), 1);

    if (_i == 0)
        sandbox_remove("captures/.heartbeat");
    else if (_i == 1)
        ck_assert_int_eq(ONCE().status, 0);
    else
        sandbox_remove("down");
    ASSERT_HAS(receiver_accepted(hook, 1)->body, "recovered");
    ASSERT_STATUS(STATUS(), 0);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("collector_faults");
    TCase *tests = sandbox_add_case(suite, "collector_faults");

    tcase_add_loop_test(tests, an_end_that_only_squeue_shows_keeps_what_was_known, 0, 3);
    tcase_add_test(tests, a_job_that_ends_between_the_commands_keeps_its_details);
    tcase_add_test(tests, another_job_with_the_same_id_lends_nothing);
    tcase_add_loop_test(tests, an_unknown_end_waits_for_scontrol_but_not_for_ever, 0, 2);
    tcase_add_test(tests, a_delayed_end_is_written_when_slurm_forgets_the_job);
    tcase_add_test(tests, a_delayed_end_is_written_when_the_collector_stops);
    tcase_add_loop_test(tests, a_listing_that_breaks_off_gives_no_half_value, 0, 2);
    tcase_add_loop_test(tests, a_collector_is_missed_only_when_its_rounds_are, 0, ROWS(deaths));
    return suite;
}
