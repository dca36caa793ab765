/* States that earlier releases made, in this release's daemon. Each dump says what it holds. */
#include <sqlite3.h>

#include "support/herald.h"
#include "support/mail_server.h"

#define FORMATS SOURCE_DIR "/tests/formats/"
#define QUERY(...) HERALD(__VA_ARGS__, "--state-dir", "state").out

enum {
    MINUTE = 60,
    MINUTE_MS = 60000,
};

/* Loads the dump, and sets the date to a minute after its daemon's last start. Returns how far
 * that shifts the date. */
static long load_dump(const char *name)
{
    sqlite3 *db;
    sqlite3_stmt *row;

    sandbox_mkdir("state");
    ck_assert_int_eq(sqlite3_open("state/state.db", &db), SQLITE_OK);
    ck_assert_int_eq(sqlite3_exec(db, sandbox_read(name), NULL, NULL, NULL), SQLITE_OK);
    sqlite3_prepare_v2(db, "SELECT value FROM meta WHERE key = 'started_at'", -1, &row, NULL);
    ck_assert_int_eq(sqlite3_step(row), SQLITE_ROW);
    fake_clock_start();

    long shift = sqlite3_column_int64(row, 0) + MINUTE - time(NULL);

    fake_clock_shift_date(shift);
    sqlite3_finalize(row);
    sqlite3_close(db);
    return shift;
}

static const char *route_to(const char *name)
{
    return sandbox_format("[route %s]\naccount = %s\nto = %s\n", name, name, name);
}

/* Adds a destination and its route to the settings. */
static struct receiver *add_receiver(enum receiver_kind kind, const char *name)
{
    struct receiver *receiver = RECEIVER(kind);

    sandbox_append("jobherald.ini", receiver_section(receiver, name));
    sandbox_append("jobherald.ini", route_to(name));
    return receiver;
}

static const char *told(struct receiver *hook)
{
    return herald_list_events(receiver_events(hook));
}

START_TEST(all_that_release_1_1_owed_is_sent_once)
{
    struct mail_server *mail = MAIL_SERVER(0);

    HERALD_CONFIGURE(mail_server_section(mail, "mail"),
                     "email = {user}@example.org\nfallback = chat\n", route_to("mail"));

    struct receiver *hook = add_receiver(RECEIVER_WEBHOOK, "hook");
    struct receiver *picky = add_receiver(RECEIVER_WEBHOOK, "picky");
    struct receiver *halves = add_receiver(RECEIVER_WEBHOOK, "halves");
    struct receiver *gone = add_receiver(RECEIVER_WEBHOOK, "gone");
    struct receiver *chat = add_receiver(RECEIVER_SLACK, "chat");
    struct receiver *down = add_receiver(RECEIVER_SLACK, "down");
    struct receiver *night = add_receiver(RECEIVER_SLACK, "night");

    load_dump(FORMATS "2_busy.sql");
    herald_start();
    fake_clock_advance(2 * MINUTE_MS);

    ck_assert_str_eq(told(hook), "102:failed 103:failed 104:failed");
    ck_assert_str_eq(receiver_request(hook, 0)->webhook_id, "msg_b1a0d62149197e0c6ee4918e79c9bdc2");
    ck_assert_str_eq(told(picky), "704:failed");
    ck_assert_str_eq(told(halves), "711:failed 712:failed 713:failed 714:failed");
    ck_assert_int_eq(receiver_accepted_count(halves), 2);
    ck_assert_int_eq(receiver_accepted_count(night), 1);
    ck_assert_int_eq(receiver_times_told(night, 131), 1);
    ck_assert_int_eq(receiver_times_told(night, 132), 1);
    ck_assert_int_eq(mail_server_count(mail), 1);
    ASSERT_HAS(mail_server_mail(mail, 0)->text, "(801)");

    ck_assert_int_eq(receiver_times_shown(down, "(601) exited"), 1);
    ck_assert_int_eq(receiver_times_told(down, 602), 1);
    ck_assert_int_eq(receiver_times_shown(down, "(500_0) started"), 1);
    ck_assert_int_eq(receiver_times_shown(down, "(500_0) exited"), 1);
    ck_assert_int_eq(receiver_times_shown(down, "--array=0-2"), 1);
    ck_assert_int_eq(receiver_times_shown(down, "Completed tasks: 3-4"), 1);
    ck_assert_int_eq(receiver_accepted_count(down), 5);

    /* The open fold waits for its array's end, and the next failure is no first one. */
    ck_assert_int_eq(receiver_accepted_count(chat), 1);
    ck_assert_int_eq(receiver_times_told(chat, 211), 1);
    fake_job_append(
        FAKE_JOB(400, .user = "bob", .account = "chat", .array_job_id = 400, .array_task_id = "4"));
    ASSERT_HAS(receiver_accepted(chat, 1)->text, "--array=0-2,4");
    ASSERT_HAS(receiver_accepted(chat, 1)->text, "Completed tasks: 3");

    ck_assert_int_eq(receiver_request_count(gone), 0);
    ASSERT_STATUS(HERALD("queue", "retry", "gone", "-c", "jobherald.ini"), 0);
    fake_clock_advance(2 * MINUTE_MS);
    ck_assert_str_eq(told(gone), "111:failed");
    ck_assert_int_eq(receiver_accepted_count(chat), 2);
    ck_assert_str_eq(QUERY("queue", "--json"), "");
}
END_TEST

/* A job's fields are packed under numbers, so this fails if one of those changes its meaning. */
START_TEST(the_jobs_of_release_1_2_read_as_they_did)
{
    load_dump(FORMATS "3.sql");

    const json_t *events = herald_parse_lines(QUERY("history", "--json", "--last", "1000"));
    char *rest = sandbox_keep(strdup(sandbox_read(FORMATS "3.jsonl")));
    size_t count = 0;

    for (size_t i = 0; i < json_array_size(events); i++) {
        const json_t *event = json_array_get(events, i);

        if (json_is_string(json_object_get(event, "job_id"))) {
            herald_assert_members(event, strsep(&rest, "\n"));
            count++;
        }
    }
    ck_assert_uint_eq(count, 19);
}
END_TEST

START_TEST(all_that_release_1_2_owed_is_sent_once)
{
    HERALD_CONFIGURE("");

    struct receiver *webhook = add_receiver(RECEIVER_WEBHOOK, "webhook");
    struct receiver *chat = add_receiver(RECEIVER_SLACK, "chat");

    load_dump(FORMATS "3.sql");
    fake_job_append(FAKE_JOB(201, .user = "ann", .account = "chat"));
    fake_job_append(FAKE_JOB(901, .account = "chat"));
    fake_job_append(
        FAKE_JOB(400, .user = "bob", .account = "chat", .array_job_id = 400, .array_task_id = "4"));
    herald_start();
    fake_clock_advance(6 * MINUTE_MS);

    ck_assert_str_eq(told(webhook), "902:failed 242645:failed");
    ck_assert_int_eq(receiver_times_told(chat, 201), 0);
    ck_assert_int_eq(receiver_times_told(chat, 901), 0);
    ck_assert_int_eq(receiver_times_told(chat, 903), 1);
    ck_assert_int_eq(receiver_times_told(chat, 702), 1);
    ck_assert_int_eq(receiver_times_shown(chat, "--array=0-2,4"), 1);
    ck_assert_str_eq(QUERY("queue", "--json"), "");
}
END_TEST

static const char *const from_release_1_0[] = {FORMATS "1_waiting.sql", FORMATS "2_from_1.sql"};

START_TEST(an_array_that_ended_in_release_1_0_keeps_its_tasks_after_a_requeue)
{
    struct receiver *chat = RECEIVER(RECEIVER_SLACK);
    struct fake_job task = FAKE_JOB(102, .user = "ann", .array_job_id = 100, .array_task_id = "1",
                                    .state = "COMPLETED", .restarts = 1,
                                    .submitted = FAKE_JOB_SUBMITTED + 20 * MINUTE);

    load_dump(from_release_1_0[_i]);
    HERALD_CONFIGURE(receiver_section(chat, "chat"));
    herald_start();
    fake_job_append(task);
    herald_catch_up(chat);
    ck_assert_str_eq(QUERY("explain", "--failed-tasks", "100"), "0,2\n");
    ck_assert_int_eq(herald_count_messages(chat), 0);
}
END_TEST

START_TEST(a_job_that_waited_in_release_1_0_is_named_when_it_is_stuck)
{
    struct receiver *chat = RECEIVER(RECEIVER_SLACK);

    load_dump(from_release_1_0[_i]);
    HERALD_CONFIGURE(receiver_section(chat, "chat"),
                     "[route all]\nto = chat\nevents = failures, warnings\n");
    herald_start();
    fake_job_append(FAKE_JOB(11, .user = "pat"));
    receiver_await_job(chat, 11);
    fake_job_append(
        FAKE_JOB(12, .user = "pat", .state = "PENDING", .reason = "DependencyNeverSatisfied",
                 .dependency = "afterok:11(failed)", .captured = FAKE_JOB_SUBMITTED + 20 * MINUTE));
    receiver_await_text(chat, "(12)");
}
END_TEST

/* What the releases made of job 101's failure, with no submit time. */
#define UNTIMED_ID "X'90e1a35f07af2c178800c49a9402f61d'"

/* Makes job 101 of the loaded state one whose submit time could not be read. */
static void forget_submit_time(void)
{
    const char *sql =
        "INSERT INTO event_ids VALUES (" UNTIMED_ID ");"
        "UPDATE events SET id = " UNTIMED_ID ", submit_time = NULL WHERE job_id = '101';"
        "UPDATE progress SET run_submit_time = NULL WHERE job_id = '101'";
    sqlite3 *db;

    ck_assert_int_eq(sqlite3_open("state/state.db", &db), SQLITE_OK);
    ck_assert_int_eq(sqlite3_exec(db, sql, NULL, NULL, NULL), SQLITE_OK);
    sqlite3_close(db);
}

static void append_untimed_failure(const char *user)
{
    const char *text = fake_job_snapshot(FAKE_JOB(101, .user = user));
    const char *date = strstr(text, "SubmitTime=") + strlen("SubmitTime=");

    sandbox_append("captures/101.txt", sandbox_format("%.*s25 Aug %s", (int)(date - text), text,
                                                      date + strlen("2025-08-25T")));
}

START_TEST(an_old_event_with_no_submit_time_hides_only_its_own_owners)
{
    struct receiver *hook = RECEIVER(RECEIVER_WEBHOOK);

    load_dump(from_release_1_0[_i]);
    forget_submit_time();
    HERALD_CONFIGURE(receiver_section(hook, "hook"));
    herald_start();
    append_untimed_failure("bob");
    append_untimed_failure("ann");
    append_untimed_failure("bob");
    ck_assert_str_eq(herald_all_told(hook), "101:failed");
    herald_assert_members(herald_find_event(receiver_events(hook), 101), "{'user': 'bob'}");
}
END_TEST

static const char *const of_each_release[] = {FORMATS "1_waiting.sql", FORMATS "2_busy.sql"};

START_TEST(a_watch_of_an_earlier_release_reads_back_to_its_last_run_after_a_move)
{
    struct receiver *hook = RECEIVER(RECEIVER_WEBHOOK);

    fake_clock_shift_date(load_dump(of_each_release[_i]) + 180L * MINUTE);
    HERALD_CONFIGURE("backfill = 1h\n", receiver_section(hook, "new"));
    fake_job_append(FAKE_JOB(9001, .captured = time(NULL) - 120 * MINUTE));
    sandbox_age("captures/9001.txt", 120 * MINUTE);
    fake_job_append(FAKE_JOB(9002, .captured = time(NULL) - 600 * MINUTE));
    sandbox_age("captures/9002.txt", 600 * MINUTE);
    herald_start();
    ck_assert_str_eq(herald_all_told(hook), "9001:failed");
}
END_TEST

static int64_t number_in_state(const char *query)
{
    sqlite3 *db;
    sqlite3_stmt *row;

    ck_assert_int_eq(sqlite3_open("state/state.db", &db), SQLITE_OK);
    sqlite3_prepare_v2(db, query, -1, &row, NULL);
    ck_assert_int_eq(sqlite3_step(row), SQLITE_ROW);

    int64_t number = sqlite3_column_int64(row, 0);

    sqlite3_finalize(row);
    sqlite3_close(db);
    return number;
}

static const struct {
    const char *dump;
    const char *destination; /* which the dump owes something */
    const char *step;
} ways_back[] = {
    {FORMATS "1.sql", "webhook", "capture-logs.conf"},
    {FORMATS "2_busy.sql", "hook", "jobherald/follow*.\n2. Install release 1.1"},
};

START_TEST(the_copy_from_an_upgrade_is_restored_in_its_format)
{
    struct receiver *hook = RECEIVER(RECEIVER_WEBHOOK);

    load_dump(ways_back[_i].dump);
    HERALD_CONFIGURE(receiver_section(hook, ways_back[_i].destination));

    struct process *daemon = herald_start();

    fake_job_append(FAKE_JOB(800001));
    fake_clock_advance(2 * MINUTE_MS);
    process_stop(daemon);

    const char *before = told(hook);
    const char *copy = sandbox_format("state/state.db.format-%d", _i + 1);

    ASSERT_HAS(before, ":failed 800001:failed");
    ASSERT_HAS(QUERY("restore", copy), ways_back[_i].step);
    ck_assert_int_eq(number_in_state("PRAGMA user_version"), _i + 1);
    herald_start();
    fake_clock_advance(2 * MINUTE_MS);
    ck_assert_str_eq(herald_all_told(hook), before);
}
END_TEST

START_TEST(the_past_of_an_earlier_release_is_reported_by_its_ends)
{
    load_dump(of_each_release[_i]);
    ASSERT_HAS(QUERY("report", "--month=2025-07"), "no data.");
    ASSERT_HAS(QUERY("report", "--month=2025-08"), _i ? "34 jobs ended" : "4 jobs ended");
    ASSERT_HAS(QUERY("report"), "no jobs ended.");
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("upgrade");
    TCase *tests = sandbox_add_case(suite, "upgrade");

    tcase_add_test(tests, all_that_release_1_1_owed_is_sent_once);
    tcase_add_test(tests, the_jobs_of_release_1_2_read_as_they_did);
    tcase_add_test(tests, all_that_release_1_2_owed_is_sent_once);
    tcase_add_loop_test(tests, an_array_that_ended_in_release_1_0_keeps_its_tasks_after_a_requeue,
                        0, ROWS(from_release_1_0));
    tcase_add_loop_test(tests, a_job_that_waited_in_release_1_0_is_named_when_it_is_stuck, 0,
                        ROWS(from_release_1_0));
    tcase_add_loop_test(tests, an_old_event_with_no_submit_time_hides_only_its_own_owners, 0,
                        ROWS(from_release_1_0));
    tcase_add_loop_test(tests,
                        a_watch_of_an_earlier_release_reads_back_to_its_last_run_after_a_move, 0,
                        ROWS(of_each_release));
    tcase_add_loop_test(tests, the_copy_from_an_upgrade_is_restored_in_its_format, 0,
                        ROWS(ways_back));
    tcase_add_loop_test(tests, the_past_of_an_earlier_release_is_reported_by_its_ends, 0,
                        ROWS(of_each_release));
    return suite;
}
