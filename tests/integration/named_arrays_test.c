/* Every failed task is named, whatever its array's summary meets on its way. */
#include <pwd.h>
#include <unistd.h>

#include "support/audience.h"

#define SUMMARY "FINISHED: sweep (50000): 1 of 10 tasks completed, 9 failed"
#define METRICS "[daemon]\nmetrics_file = ../metrics.prom\n"

enum {
    ARRAY = 50000,
    READ_MS = 3000, /* enough for the daemon to read a capture, and post what is due */
    LONG_NAME_BYTES = 300,
    OVER_AN_HOUR = 3700, /* seconds */
};

static const char *owner = "alice";

/* Of an array of tasks 0 to 9, whose last has the array's own id. */
static void end_tasks(int first, int last, const char *state)
{
    for (int task = first; task <= last; task++)
        fake_job_append(FAKE_JOB(task == 9 ? ARRAY : ARRAY + 1 + task, .state = state,
                                 .array_job_id = ARRAY, .user = owner, .name = "sweep",
                                 .array_task_id = sandbox_format("%d", task)));
    fake_clock_advance(READ_MS);
}

static struct process *start_with_array(void)
{
    fake_job_append(FAKE_JOB(ARRAY, .state = "PENDING", .array_task_id = "0-9", .user = owner,
                             .name = "sweep"));
    return herald_start();
}

static void assert_sent(const char *task, const char *destination)
{
    const json_t *delivery = herald_delivery(task, "failed", destination);

    herald_assert_members(delivery, "{'fate': 'folded', 'only_counted': false}");
    herald_assert_members(json_object_get(delivery, "told_by"), "{'fate': 'sent'}");
}

/* From two hours ago until in two hours. */
static const char *quiet_hours_now(void)
{
    char from[8];
    char until[8];

    strftime(from, sizeof(from), "%H:%M", localtime(&(time_t){time(NULL) - 7200}));
    strftime(until, sizeof(until), "%H:%M", localtime(&(time_t){time(NULL) + 7200}));
    return sandbox_format("quiet_hours = %s-%s\n", from, until);
}

static const char *const mutes[] = {
    "[mute successes]\nevents = progress\n", "[mute others]\nexit_code = !1\n",
    "", /* it begins afterwards */
};

START_TEST(a_mute_that_matches_no_failed_task_does_not_stop_their_summary)
{
    const struct audience *all = audience_start(AUDIENCE_ALL);

    HERALD_CONFIGURE(all->sections, mutes[_i]);

    struct process *daemon = start_with_array();

    end_tasks(0, 8, "FAILED");
    if (!*mutes[_i]) {
        HERALD_OUTPUT("mute", "--for", "10m");
        herald_restart(daemon, 0);
    }
    end_tasks(9, 9, "COMPLETED");
    ASSERT_SHOWN(all, "FAILED: sweep (50000_0)", 1);
    ASSERT_SHOWN(all, SUMMARY, 1);
    ASSERT_SHOWN(all, "--array=0-8", 1);
    assert_sent("50000_5", "mail");
    ASSERT_HAS(HERALD_OUTPUT("explain", "50000"), "which was sent");
    ASSERT_LACKS(HERALD_OUTPUT("explain", "50000_9"), "Not notified: muted");
    ck_assert_str_eq(HERALD_OUTPUT("queue"), "Nothing is queued.\n");
}
END_TEST

static const int array_counts[] = {14, 40};

START_TEST(each_array_that_an_admin_cancels_is_named)
{
    const struct audience *all = audience_start(AUDIENCE_ALL);
    const int end = ARRAY + 10 * array_counts[_i];

    HERALD_CONFIGURE(all->sections);
    for (int id = ARRAY; id < end; id += 10) {
        struct fake_job job = {id, "CANCELLED", .array_job_id = id, .lines = "CancelledBy=admin\n",
                               .user = sandbox_format("owner%d", (id - ARRAY) / 10)};

        job.array_task_id = "1-9";
        job.has_not_run = true;
        fake_job_append(job);
        job.id++;
        job.array_task_id = "0";
        job.has_not_run = false;
        fake_job_append(job);
    }
    herald_start();
    WAIT_UNTIL(mail_server_count(all->members[all->count - 1].mail) == array_counts[_i]);
    fake_clock_advance(READ_MS);
    for (int id = ARRAY; id < end; id += 10)
        ASSERT_SHOWN(all, sandbox_format("(%d): 0 of 10 tasks completed, 10 cancelled", id), 1);
    ASSERT_SHOWN(all, "Owners:", 0);
    ASSERT_SHOWN(all, "--array=0-9", array_counts[_i]);
    ck_assert_str_eq(HERALD_OUTPUT("queue"), "Nothing is queued.\n");
}
END_TEST

START_TEST(the_mornings_digest_keeps_an_arrays_whole_summary)
{
    const struct audience *all = audience_start(AUDIENCE_ALL);
    bool runs_on = _i;

    HERALD_CONFIGURE(all->sections, "[route all]\nto = " AUDIENCE_ALL "\n", quiet_hours_now());

    struct process *daemon = start_with_array();

    fake_job_append(FAKE_JOB(60000, .user = owner));
    end_tasks(0, 6, "FAILED");
    end_tasks(7, 8, "TIMEOUT");
    if (!runs_on)
        end_tasks(9, 9, "COMPLETED");
    ASSERT_SHOWN(all, "sweep", 0);
    ASSERT_HAS(HERALD_OUTPUT("queue"), "quiet hours");
    herald_restart(daemon, 3 * 3600);
    fake_clock_advance(READ_MS);
    AUDIENCE_EACH (member, all)
        ck_assert_int_eq(recipient_count(member), 1);
    ASSERT_SHOWN(all, "DIGEST: 3 events for jobs of alice\n", 1);
    ASSERT_SHOWN(all, "train (60000)", 1);
    ASSERT_SHOWN(all, "of 10 tasks completed, 9 failed", 1);
    ASSERT_SHOWN(all, "Tasks 0-6: exit 1.", 1);
    ASSERT_SHOWN(all, "--array=0-8", 1);
}
END_TEST

START_TEST(tasks_that_match_an_urgent_route_do_not_wait_for_the_morning)
{
    const struct audience *all = audience_start(AUDIENCE_ALL);
    bool runs_on = _i;

    HERALD_CONFIGURE(all->sections, "[route all]\nto = " AUDIENCE_ALL "\n", quiet_hours_now(),
                     "[route urgent]\nevents = out_of_memory\nto = " AUDIENCE_ALL "\n");

    struct process *daemon = start_with_array();

    end_tasks(0, 0, "FAILED");
    end_tasks(1, 4, "OUT_OF_MEMORY");
    ASSERT_SHOWN(all, "sweep (50000_1)", 1);
    if (runs_on) {
        daemon = herald_restart(daemon, OVER_AN_HOUR);
        fake_clock_advance(READ_MS);
    } else {
        end_tasks(5, 9, "COMPLETED");
    }
    ASSERT_SHOWN(all, "Tasks 1-4: out of memory.", 1);
    herald_assert_members(herald_delivery("50000_4", "out_of_memory", "slack"),
                          "{'route': 'urgent'}");
    herald_restart(daemon, 3 * 3600);
    fake_clock_advance(READ_MS);
    ASSERT_SHOWN(all, "Tasks 1-4: out of memory.", 1);
    ASSERT_SHOWN(all, "sweep (50000_0)", 1);
    ck_assert_str_eq(HERALD_OUTPUT("queue"), "Nothing is queued.\n");
}
END_TEST

START_TEST(failures_that_wait_for_a_summary_are_listed_and_can_be_dropped)
{
    const struct audience *chat = audience_start("slack");
    bool is_stopped = _i;

    HERALD_CONFIGURE(chat->sections);

    struct process *daemon = start_with_array();

    end_tasks(0, 3, "FAILED");
    ck_assert_int_eq(test_count(HERALD_OUTPUT("queue"), "waits for a summary"), 3);
    ck_assert_str_eq(herald_list_events(herald_parse_lines(HERALD_OUTPUT("queue", "--json"))),
                     "50002:failed 50003:failed 50004:failed");
    if (is_stopped)
        process_stop(daemon);
    ASSERT_HAS(HERALD_OUTPUT("queue", "drop", "slack"), "Dropped 3 events");
    if (is_stopped)
        daemon = herald_start();
    ck_assert_str_eq(HERALD_OUTPUT("queue"), "Nothing is queued.\n");
    herald_assert_members(herald_delivery("50000_2", "failed", "slack"), "{'fate': 'dropped'}");
    herald_restart(daemon, OVER_AN_HOUR);
    end_tasks(4, 9, "COMPLETED");
    ck_assert_int_eq(recipient_count(chat->members), 1);
}
END_TEST

START_TEST(what_waits_by_design_is_in_the_queue_but_not_in_its_metrics)
{
    const struct audience *chat = audience_start("slack");

    HERALD_CONFIGURE(chat->sections, "[route day]\nto = slack\nuser = !owl\n",
                     "[route night]\nto = slack\nuser = owl\n", quiet_hours_now());
    sandbox_write("conf.d/metrics.ini", METRICS);
    start_with_array();
    end_tasks(0, 3, "FAILED");
    fake_job_append(FAKE_JOB(60000, .user = "owl"));
    for (int id = 60001; id <= 60004; id++)
        fake_job_append(FAKE_JOB(id, .user = "bob"));
    fake_clock_advance(10000);

    const char *queue = HERALD_OUTPUT("queue");

    ck_assert_int_eq(test_count(queue, "waits for a summary"), 3);
    ck_assert_int_eq(test_count(queue, "waits for a digest"), 1);
    ck_assert_int_eq(test_count(queue, "quiet hours"), 1);
    ASSERT_HAS(sandbox_read("metrics.prom"), "queue_length{destination=\"slack\"} 0\n");
    ASSERT_HAS(sandbox_read("metrics.prom"), "queue_oldest_age_seconds{destination=\"slack\"} 0\n");
    ASSERT_HAS(HERALD_OUTPUT("status"), "5 queued for later");

    RECEIVER_SCRIPT(chat->members->chat, .status = 503);
    fake_job_append(FAKE_JOB(60005, .user = "carol"));
    WAIT_UNTIL(sandbox_file_has("metrics.prom", "queue_length{destination=\"slack\"} 1\n"));
    WAIT_UNTIL(!sandbox_file_has("metrics.prom", "age_seconds{destination=\"slack\"} 0\n"));
}
END_TEST

START_TEST(a_summary_that_was_given_up_is_sent_again_with_its_tasks)
{
    const struct audience *chat = audience_start("slack");

    HERALD_CONFIGURE(chat->sections, "give_up_after = 2s\n");

    struct process *daemon = start_with_array();

    end_tasks(0, 8, "FAILED");
    RECEIVER_SCRIPT(chat->members->chat, .status = 503);
    end_tasks(9, 9, "COMPLETED");
    process_await_stderr(daemon, "gave up on");
    herald_assert_members(herald_delivery("50000_5", "failed", "slack"), "{'fate': 'given_up'}");
    receiver_clear_script(chat->members->chat);
    HERALD_OUTPUT("queue", "retry", "slack");
    fake_clock_advance(READ_MS);
    ASSERT_SHOWN(chat, SUMMARY, 1);
    assert_sent("50000_5", "slack");
}
END_TEST

/* The destination is away while the array ends, or for longer than its give_up_after. */
START_TEST(a_removed_destination_is_still_owed_the_failures_that_wait_for_a_summary)
{
    const struct audience *chat = audience_start("slack");
    bool is_given_up = _i;

    HERALD_CONFIGURE(chat->sections, is_given_up ? "give_up_after = 2s\n" : "");

    struct process *daemon = start_with_array();

    end_tasks(0, 8, "FAILED");
    HERALD_CONFIGURE("");
    herald_reload(daemon);

    struct command_result status = HERALD("status", "-c", "jobherald.ini");

    ASSERT_STATUS(status, 1);
    ASSERT_HAS(status.out, "destination slack is not in the settings, but has 8 queued");
    ck_assert_int_eq(test_count(HERALD_OUTPUT("queue"), "waits for a summary"), 8);
    end_tasks(9, 9, "COMPLETED");
    if (is_given_up)
        process_await_stderr(daemon, "gave up on");
    HERALD_CONFIGURE(chat->sections);
    herald_reload(daemon);
    if (is_given_up)
        HERALD_OUTPUT("queue", "retry", "slack");
    fake_clock_advance(READ_MS);
    ASSERT_SHOWN(chat, SUMMARY, 1);
    assert_sent("50000_5", "slack");
}
END_TEST

/* The names differ only in their last byte. */
START_TEST(long_names_of_destinations_and_routes_get_their_arrays)
{
    const char *stem = sandbox_repeat("n", LONG_NAME_BYTES);
    struct receiver *chats[] = {RECEIVER(RECEIVER_SLACK), RECEIVER(RECEIVER_SLACK)};

    HERALD_CONFIGURE("");
    for (int i = 0; i < ROWS(chats); i++) {
        const char *name = sandbox_format("%s%d", stem, i);

        sandbox_append("jobherald.ini",
                       sandbox_format("%s[route %s]\nto = %s\n", receiver_section(chats[i], name),
                                      name, name));
    }

    struct process *daemon = start_with_array();

    end_tasks(0, 8, "FAILED");
    herald_restart(daemon, 0);
    end_tasks(9, 9, "COMPLETED");
    for (int i = 0; i < ROWS(chats); i++) {
        ASSERT_HAS(receiver_accepted(chats[i], 1)->text, SUMMARY);
        assert_sent("50000_5", sandbox_format("%s%d", stem, i));
    }
}
END_TEST

START_TEST(an_owner_can_choose_a_destination_with_a_long_name)
{
    const char *stem = sandbox_repeat("n", LONG_NAME_BYTES);
    const char *chosen = sandbox_format("%s2", stem);
    struct mail_server *usual = MAIL_SERVER(0);
    struct mail_server *other = MAIL_SERVER(0);

    owner = sandbox_format("%s", getpwuid(geteuid())->pw_name);
    HERALD_CONFIGURE(mail_server_section(usual, stem), "email = {user}@example.org\n",
                     mail_server_section(other, chosen), "email = {user}@example.org\n",
                     "[users]\nmay_choose = ", stem, ", ", chosen, "\n");
    start_with_array();
    HERALD_OUTPUT("me", "via", chosen);
    end_tasks(0, 8, "FAILED");
    end_tasks(9, 9, "COMPLETED");
    mail_server_await(other, SUMMARY);
    ck_assert_int_eq(mail_server_count(usual), 0);
}
END_TEST

START_TEST(an_overlong_array_id_does_not_stop_a_later_summary)
{
    const struct audience *all = audience_start(AUDIENCE_ALL);
    const char *record = fake_job_snapshot(FAKE_JOB(7, .array_job_id = 7, .array_task_id = "1"));
    const char *id = strstr(record, "ArrayJobId=") + strlen("ArrayJobId=");

    HERALD_CONFIGURE(all->sections);
    start_with_array();
    sandbox_write("captures/damaged.txt",
                  sandbox_format("%.*s%0100d%s", (int)(id - record), record, 0, id));
    fake_clock_advance(READ_MS);
    end_tasks(0, 8, "FAILED");
    end_tasks(9, 9, "COMPLETED");
    ASSERT_SHOWN(all, SUMMARY, 1);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("named_arrays");
    TCase *tests = sandbox_add_case(suite, "named_arrays");

    tcase_add_loop_test(tests, a_mute_that_matches_no_failed_task_does_not_stop_their_summary, 0,
                        ROWS(mutes));
    tcase_add_loop_test(tests, each_array_that_an_admin_cancels_is_named, 0, ROWS(array_counts));
    tcase_add_loop_test(tests, the_mornings_digest_keeps_an_arrays_whole_summary, 0, 2);
    tcase_add_loop_test(tests, tasks_that_match_an_urgent_route_do_not_wait_for_the_morning, 0, 2);
    tcase_add_loop_test(tests, failures_that_wait_for_a_summary_are_listed_and_can_be_dropped, 0,
                        2);
    tcase_add_test(tests, what_waits_by_design_is_in_the_queue_but_not_in_its_metrics);
    tcase_add_test(tests, a_summary_that_was_given_up_is_sent_again_with_its_tasks);
    tcase_add_loop_test(
        tests, a_removed_destination_is_still_owed_the_failures_that_wait_for_a_summary, 0, 2);
    tcase_add_test(tests, long_names_of_destinations_and_routes_get_their_arrays);
    tcase_add_test(tests, an_owner_can_choose_a_destination_with_a_long_name);
    tcase_add_test(sandbox_add_case(suite, "damaged"),
                   an_overlong_array_id_does_not_stop_a_later_summary);
    return suite;
}
