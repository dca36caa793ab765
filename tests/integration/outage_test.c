/* An incident through the daemon: who hears of it, what it withdraws, and what owners are told. */
#include "support/audience.h"

#define FAULT                                                                                      \
    .lines = "Cause=filesystem_fault\nCauseLabel=filesystem fault\n"                               \
             "CauseSummary=could not read or write a file\nCauseAdvice=Check your paths.\n"
#define NO_MODULE                                                                                  \
    .lines = "Cause=unknown_module\nCauseLabel=module not loaded\nFacts=env_module:gcc/12\n"
#define HIT "Other people's jobs were hit too"
#define FAIL(id, node, ...)                                                                        \
    fake_job_append(FAKE_JOB(id, .nodes = node, .run_seconds = 20, __VA_ARGS__))

enum {
    READ_MS = 3000
};

static struct receiver *chat;
static struct receiver *hook;

static void configure(const char *sections)
{
    chat = RECEIVER(RECEIVER_SLACK);
    hook = RECEIVER(RECEIVER_WEBHOOK);
    HERALD_CONFIGURE(receiver_section(chat, "chat"), receiver_section(hook, "hook"), sections);
}

static const char *member(const json_t *object, const char *name)
{
    return json_string_value(json_object_get(object, name));
}

static const json_t *only_event(const json_t *events, const char *kind)
{
    const json_t *found = NULL;

    for (size_t i = 0; i < json_array_size(events); i++) {
        if (strcmp(member(json_array_get(events, i), "event"), kind) == 0) {
            ck_assert_ptr_null(found);
            found = json_array_get(events, i);
        }
    }
    return found;
}

START_TEST(a_channel_hears_once_and_owners_are_told_of_the_others)
{
    configure("");

    struct process *daemon = herald_start();

    FAIL(1, "n1", FAULT);
    FAIL(2, "n2", .signal = 53);
    ASSERT_HAS(receiver_await_job(chat, 1)->text, "Check your paths.");
    daemon = herald_restart(daemon, 5);
    FAIL(3, "n3", FAULT, .partition = "gpu");

    const char *text = receiver_await_text(chat, "INCIDENT")->text;

    ASSERT_HAS(text, "filesystem fault and launch failed: 3 jobs of 3 owners on 3 nodes");
    ASSERT_HAS(text, "It began at 2025-08-25 08:01:20");
    ASSERT_HAS(text, "Partitions: batch, gpu\nNodes: n[1-3]");
    ASSERT_LACKS(text, "train");
    text = receiver_await_text(chat, "train (3)")->text;
    ASSERT_HAS(text, HIT);
    ASSERT_LACKS(text, "Check your paths.");

    herald_restart(daemon, 5);
    FAIL(4, "n4", .signal = 53);
    FAIL(5, "n5", .exit_code = 2);
    ASSERT_HAS(receiver_await_text(chat, "train (4)")->text, HIT);
    ASSERT_LACKS(receiver_await_text(chat, "train (5)")->text, HIT);
    fake_clock_advance(READ_MS);
    ck_assert_int_eq(receiver_times_shown(chat, "INCIDENT"), 1);
    ck_assert_ptr_null(only_event(receiver_events(hook), "incident"));
    ASSERT_HAS(HERALD_OUTPUT("explain", "1"), "It is part of an incident");
}
END_TEST

START_TEST(a_backlog_and_replay_give_the_same_event)
{
    configure("detail = minimal\n[route all]\nevents = incident\nto = hook, chat\n");
    for (int id = 1; id <= 6; id++)
        FAIL(id, sandbox_format("n%d", id), NO_MODULE);
    herald_start();
    ASSERT_HAS(receiver_accepted(chat, 0)->text, "module not loaded (gcc/12): 6 jobs of 6 owners");
    ASSERT_LACKS(receiver_accepted(hook, 0)->body, "gcc");

    const json_t *sent = only_event(receiver_events(hook), "incident");
    const json_t *replayed = only_event(
        herald_parse_lines(HERALD("replay", "--json", "--events", "incident", "captures").out),
        "incident");

    ck_assert_str_eq(member(sent, "id"), member(replayed, "id"));
    herald_assert_members(replayed,
                          "{'cause': 'unknown_module', 'partition': 'batch', 'nodes': 'n[1-6]',"
                          " 'incident': {'began_at': '2025-08-25T08:01:20', 'jobs': 6, 'owners': 6,"
                          " 'nodes': 6, 'cleared_nodes': null, 'causes': [{'id': 'unknown_module',"
                          " 'jobs': 6, 'facts': {'env_module': 'gcc/12'}}]}}");
}
END_TEST

/* They met the error at the same moment, and are seen to hang a quarter of an hour apart. */
START_TEST(jobs_that_hang_count_from_their_error)
{
    configure("");
    for (int id = 1; id <= 3; id++)
        fake_job_append(FAKE_JOB(
            id, .state = "RUNNING", .nodes = sandbox_format("n%d", id),
            .run_seconds = 20 + 900 * id,
            .lines = sandbox_format("Cause=filesystem_fault\nLogBytes=90\nLogAge=%d\nCauseAge=%d\n",
                                    900 * id, 900 * id)));
    herald_start();
    ASSERT_HAS(receiver_await_text(chat, "INCIDENT")->text, "It began at 2025-08-25 08:01:20");
    ASSERT_HAS(receiver_await_text(chat, "train (3)")->text, HIT);
}
END_TEST

START_TEST(typos_in_output_folders_are_no_incident)
{
    configure("");
    for (int id = 1; id <= 3; id++)
        FAIL(id, sandbox_format("n%d", id), .signal = 53, .log = sandbox_format("/typo%d/log", id));
    herald_start();
    receiver_await_job(chat, 3);
    fake_clock_advance(READ_MS);
    ck_assert_int_eq(receiver_times_shown(chat, "INCIDENT"), 0);
    FAIL(4, "n4", .signal = 53, .log = "/typo1/log");
    ASSERT_HAS(receiver_await_text(chat, "INCIDENT")->text, "4 jobs of 4 owners");
}
END_TEST

START_TEST(history_posts_nothing)
{
    chat = RECEIVER(RECEIVER_SLACK);
    HERALD_CONFIGURE("backfill = 1h\n", receiver_section(chat, "chat"));
    for (int id = 1; id <= 3; id++) {
        FAIL(id, sandbox_format("n%d", id), FAULT, .submitted = time(NULL) - 7200);
        sandbox_age(sandbox_format("captures/%d.txt", id), 7000);
    }
    herald_start();
    fake_clock_advance(READ_MS);
    ASSERT_HAS(HERALD_OUTPUT("history", "--events", "incident"), "3 jobs of 3 owners");
    ASSERT_HAS(HERALD_OUTPUT("history", "--events", "incident"), "  -    incident  -     -  ");
    ck_assert_int_eq(receiver_accepted_count(chat), 0);
}
END_TEST

static const struct {
    const char *sections;
    int before; /* messages once it has hit the partition batch, and once it has hit gpu too */
    int after;
} filters[] = {
    {"partition = gpu\n", 0, 1},     {"partition = !gpu\n", 1, 1},
    {"partition = !batch\n", 0, 1},  {"cause = launch_failed\n", 0, 1},
    {"cause = disk_full\n", 0, 0},   {"[mute m]\npartition = batch\n", 0, 1},
    {"[mute m]\nnode = n1\n", 1, 1}, {"[mute m]\ncluster = default\n", 0, 0},
};

START_TEST(a_route_takes_any_part_and_a_mute_must_take_all)
{
    configure(sandbox_format("[route r]\nevents = incident\nto = chat\n%s", filters[_i].sections));
    for (int id = 1; id <= 3; id++)
        FAIL(id, sandbox_format("n%d", id), FAULT);
    herald_start();
    fake_clock_advance(READ_MS);
    ck_assert_int_eq(receiver_accepted_count(chat), filters[_i].before);
    FAIL(4, "g1", .signal = 53, .partition = "gpu");
    fake_clock_advance(READ_MS);
    ck_assert_int_eq(receiver_accepted_count(chat), filters[_i].after);
}
END_TEST

enum suspects_fate {
    WAS_SENT,
    WAITS_FOR_QUIET_HOURS,
    WAITS_FOR_THE_SERVICE,
    FATES
};

START_TEST(an_incident_withdraws_the_suspect_that_it_explains)
{
    char quiet[40] = "off";

    fake_clock_start();
    if (_i == WAITS_FOR_QUIET_HOURS) {
        size_t length = strftime(quiet, 20, "%H:%M-", localtime(&(time_t){time(NULL) - 3600}));

        strftime(quiet + length, 20, "%H:%M", localtime(&(time_t){time(NULL) + 3600}));
    }
    configure(
        sandbox_format("[route r]\nevents = warnings\nto = chat, hook\nquiet_hours = %s\n", quiet));
    if (_i == WAITS_FOR_THE_SERVICE)
        RECEIVER_SCRIPT(chat, .status = 503);

    struct process *daemon = herald_start();

    for (int id = 1; id <= 3; id++) {
        FAIL(id, "n1", .signal = 53);
        FAIL(10 + id, "g1", .lines = "Cause=gpu_fault\n");
    }
    fake_clock_advance(READ_MS);
    FAIL(4, "n2", .signal = 53);
    FAIL(5, "n3", .signal = 53);
    fake_clock_advance(READ_MS);
    receiver_clear_script(chat);
    herald_restart(daemon, 7200);
    ASSERT_HAS(receiver_await_text(chat, "n1 looked suspect at first")->text, "not at fault");
    receiver_await_text(chat, "on g1");
    fake_clock_advance(READ_MS);
    ck_assert_int_eq(receiver_times_shown(chat, "on n1"), _i == WAS_SENT);
    ck_assert_uint_eq(json_array_size(receiver_events(hook)), 3);

    const char *history = HERALD_OUTPUT("history", "--events", "node_suspect", "--node", "n1");

    ASSERT_HAS(history, "withdrawn, because an incident explains it: launch failed");
    ASSERT_LACKS(HERALD_OUTPUT("history", "--node", "g1"), "withdrawn");
    ASSERT_HAS(HERALD_OUTPUT("explain", "3", "--json"), "for n1 was withdrawn");
}
END_TEST

START_TEST(a_digest_and_a_doomed_array_say_that_others_are_hit)
{
    configure("[route r]\nevents = failures\nto = chat\nburst = 1\ngroup_window = 10s\n");
    herald_start();
    for (int id = 1; id <= 3; id++)
        FAIL(id, "n1", FAULT, .user = "alice");
    fake_clock_advance(READ_MS);
    FAIL(4, "n2", FAULT);
    FAIL(5, "n3", FAULT);

    const char *text = receiver_await_text(chat, "2 jobs of alice")->text;

    ASSERT_HAS(text, HIT " (filesystem fault)");
    ASSERT_LACKS(text, "Check your paths.");

    fake_job_append(FAKE_JOB(500, .array_job_id = 500, .user = "bob", .state = "PENDING",
                             .array_task_id = "6-200", .has_not_run = true));
    for (int task = 1; task <= 5; task++)
        FAIL(500 + task, "n4", FAULT, .array_job_id = 500, .user = "bob",
             .array_task_id = sandbox_format("%d", task));
    text = receiver_await_text(chat, "DOOMED")->text;
    ASSERT_HAS(text, HIT);
    ASSERT_HAS(text, "scontrol hold 500");
    ASSERT_LACKS(text, "scancel");
}
END_TEST

START_TEST(a_workflows_summary_says_that_others_are_hit)
{
    configure("[warnings]\nworkflow_quiet = 6s\n");
    for (int id = 1; id <= 3; id++)
        FAIL(id, "n1", FAULT, .user = "alice", .name = "3f2a9c1e-7b4d-4e8a-9c55-0a1b2c3d4e5f",
             .comment = sandbox_format("rule_align_wildcards_S%d", id));
    FAIL(4, "n2", FAULT);
    FAIL(5, "n3", FAULT);
    herald_start();

    const char *text = receiver_await_text(chat, "SUMMARY")->text;

    ASSERT_HAS(text, HIT " (filesystem fault)");
    ASSERT_LACKS(text, "Check your paths.");
}
END_TEST

static void restore_and_start(struct process *daemon)
{
    process_stop(daemon);
    receiver_clear_script(chat);
    HERALD_OUTPUT("restore", "copy");
    herald_start();
}

/* The failures are owed too, so the restored state does not raise them again. */
START_TEST(a_restore_keeps_an_unsent_incident_and_suspect)
{
    configure("[route r]\nevents = failures, warnings\nto = chat\n");
    RECEIVER_SCRIPT(chat, .status = 503);

    struct process *daemon = herald_start();

    HERALD_OUTPUT("backup", "copy");
    for (int id = 1; id <= 3; id++) {
        FAIL(id, sandbox_format("n%d", id), FAULT);
        FAIL(10 + id, "g1", .lines = "Cause=gpu_fault\n");
    }
    fake_clock_advance(READ_MS);
    restore_and_start(daemon);
    ASSERT_HAS(receiver_await_text(chat, "INCIDENT")->text, "3 jobs of 3 owners");
    receiver_await_text(chat, "NODE SUSPECT");
    for (int id = 4; id <= 6; id++)
        FAIL(id, sandbox_format("n%d", id), FAULT);
    ASSERT_HAS(receiver_await_text(chat, "train (6)")->text, HIT);
    ck_assert_int_eq(receiver_times_shown(chat, "INCIDENT"), 1);
    ck_assert_int_eq(receiver_times_shown(chat, "NODE SUSPECT"), 1);
}
END_TEST

/* The backup is older than the incident, or has it in its queue. */
START_TEST(a_restored_incident_is_not_repeated_and_still_spreads)
{
    configure("[route all]\nevents = incident\nto = chat\n"
              "[route gpu]\nevents = incident\npartition = gpu\nto = hook\n");
    RECEIVER_SCRIPT(chat, .status = 503);

    struct process *daemon = herald_start();

    if (_i == 0)
        HERALD_OUTPUT("backup", "copy");
    for (int id = 1; id <= 3; id++)
        FAIL(id, sandbox_format("n%d", id), FAULT);
    receiver_request(chat, 0);
    if (_i == 1)
        HERALD_OUTPUT("backup", "copy");
    receiver_clear_script(chat);
    process_await_stderr(daemon, "sent filesystem_fault (incident)");
    restore_and_start(daemon);
    FAIL(4, "g1", FAULT, .partition = "gpu");
    ASSERT_HAS(receiver_accepted(hook, 0)->body, "4 jobs of 4 owners");
    fake_clock_advance(READ_MS);
    ck_assert_int_eq(receiver_accepted_count(chat), 1);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("outage");
    TCase *tests = sandbox_add_case(suite, "outage");

    tcase_add_test(tests, a_channel_hears_once_and_owners_are_told_of_the_others);
    tcase_add_test(tests, a_backlog_and_replay_give_the_same_event);
    tcase_add_test(tests, typos_in_output_folders_are_no_incident);
    tcase_add_test(tests, history_posts_nothing);
    tcase_add_loop_test(tests, a_route_takes_any_part_and_a_mute_must_take_all, 0, ROWS(filters));
    tcase_add_test(tests, a_digest_and_a_doomed_array_say_that_others_are_hit);
    tcase_add_test(tests, a_workflows_summary_says_that_others_are_hit);
    tcase_add_loop_test(tests, an_incident_withdraws_the_suspect_that_it_explains, 0, FATES);
    tcase_add_test(tests, jobs_that_hang_count_from_their_error);
    tcase_add_test(tests, a_restore_keeps_an_unsent_incident_and_suspect);
    tcase_add_loop_test(tests, a_restored_incident_is_not_repeated_and_still_spreads, 0, 2);
    return suite;
}
