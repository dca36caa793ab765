/* Watching: what is noticed, what is left alone, and what counts as history. */
#include <unistd.h>

#include "support/herald.h"

/* Whatever arrives within a test was then noticed through inotify. */
#define NO_POLLING "poll_interval = 1h\n"

#define DEFAULT_BACKFILL "# backfill has its default\n"

static struct receiver *configure(const char *watch_keys)
{
    struct receiver *hook = RECEIVER(RECEIVER_WEBHOOK);

    HERALD_CONFIGURE(watch_keys, receiver_section(hook, "hook"),
                     "[route jobs]\nevents = failures, started\nto = hook\n");
    return hook;
}

static void fail_in(const char *path, int id)
{
    sandbox_write(path, fake_job_snapshot(FAKE_JOB(id)));
}

static void assert_failure_knows_its_past(struct receiver *hook)
{
    const struct request *post = receiver_await_text(hook, "(1) exited");

    herald_assert_members(herald_find_event(json_object_get(post->json, "events"), 1),
                          "{'previous_state': 'RUNNING', 'peak_memory_bytes': 2147483648}");
}

static void (*const writers[])(struct fake_job) = {fake_job_append, fake_job_overwrite};

START_TEST(a_job_is_followed_from_start_to_end)
{
    struct receiver *hook = configure(NO_POLLING);

    herald_start();
    writers[_i](FAKE_JOB(1, .state = "RUNNING", .max_ram = "2G"));
    receiver_await_job(hook, 1);
    writers[_i](FAKE_JOB(1));
    WAIT_UNTIL(receiver_times_told(hook, 1) == 2);
    fake_job_append(FAKE_JOB(1, .captured = FAKE_JOB_SUBMITTED + 700));
    ck_assert_str_eq(herald_all_told(hook), "1:failed 1:started");
    assert_failure_knows_its_past(hook);
}
END_TEST

START_TEST(polling_finds_what_inotify_cannot_see)
{
    struct receiver *hook = configure("poll_interval = 200ms\n");

    /* inotify tells a directory nothing of a write through a link in another directory. */
    sandbox_write("elsewhere/1.txt", fake_job_snapshot(FAKE_JOB(1, .state = "RUNNING")));
    ck_assert_int_eq(link("elsewhere/1.txt", "captures/1.txt"), 0);
    herald_start();
    herald_catch_up(hook);
    sandbox_append("elsewhere/1.txt", fake_job_snapshot(FAKE_JOB(1)));
    WAIT_UNTIL(receiver_times_told(hook, 1) == 2);
}
END_TEST

START_TEST(old_and_new_subdirectories_are_watched)
{
    struct receiver *hook = configure(NO_POLLING);

    fail_in("captures/2025/08/1.txt", 1);
    herald_start();
    receiver_await_job(hook, 1);
    fail_in("captures/2025/08/2.txt", 2);
    receiver_await_job(hook, 2);
    fail_in("captures/2026/01/3.txt", 3);
    receiver_await_job(hook, 3);
    fail_in("captures/2026/01/4.txt", 4);
    receiver_await_job(hook, 4);
}
END_TEST

static const struct {
    const char *keys;
    const char *told;
} selections[] = {
    {"", "1:failed 2:failed 3:failed"},
    {"pattern = *.txt\n", "1:failed 3:failed"},
    {"recursive = no\n", "1:failed 2:failed"},
};

START_TEST(only_selected_files_are_read)
{
    struct receiver *hook = configure(selections[_i].keys);

    fail_in("captures/1.txt", 1);
    fail_in("captures/2.log", 2);
    fail_in("captures/deeper/3.txt", 3);
    fail_in("captures/.4.txt", 4);
    fail_in("captures/5.tmp", 5);
    fail_in("elsewhere/6.txt", 6);
    ck_assert_int_eq(symlink("../elsewhere/6.txt", "captures/6.txt"), 0);
    herald_start();
    ck_assert_str_eq(herald_all_told(hook), selections[_i].told);
}
END_TEST

static const struct {
    const char *keys;
    const char *told;
} backfills[] = {
    {DEFAULT_BACKFILL, "3:failed"},
    {"backfill = 1d\n", "2:failed 3:failed"},
    {"backfill = all\n", "1:failed 2:failed 3:failed"},
    {"backfill = none\n", ""},
};

START_TEST(backfill_divides_history_from_news)
{
    static const int ages[] = {30 * 86400, 2 * 3600, 600};
    struct receiver *hook = configure(backfills[_i].keys);

    for (int id = 1; id <= ROWS(ages); id++) {
        fake_job_append(FAKE_JOB(id, .submitted = time(NULL) - ages[id - 1] - 660));
        sandbox_age(sandbox_format("captures/%d.txt", id), ages[id - 1]);
    }
    herald_start();
    ck_assert_str_eq(herald_all_told(hook), backfills[_i].told);
}
END_TEST

START_TEST(after_the_first_scan_everything_is_news_and_history_stays_quiet)
{
    struct receiver *hook = configure(DEFAULT_BACKFILL);

    fake_job_append(FAKE_JOB(1));
    sandbox_age("captures/1.txt", 86400);

    struct process *daemon = herald_start();

    herald_catch_up(hook);
    process_stop(daemon);
    ASSERT_HAS(process_stderr(daemon), "history");
    fake_job_append(FAKE_JOB(1));
    fake_job_append(FAKE_JOB(2));
    sandbox_age("captures/2.txt", 86400);

    herald_start();
    herald_catch_up(hook);
    ck_assert_int_eq(receiver_times_told(hook, 1), 0);
    ck_assert_int_eq(receiver_times_told(hook, 2), 1);
}
END_TEST

START_TEST(a_job_that_ends_while_the_daemon_is_down_keeps_its_past)
{
    struct receiver *hook = configure("");
    struct process *daemon = herald_start();

    fake_job_append(FAKE_JOB(1, .state = "RUNNING", .max_ram = "2G"));
    herald_catch_up(hook);
    process_stop(daemon);
    writers[_i](FAKE_JOB(1));

    herald_start();
    ck_assert_str_eq(herald_all_told(hook), "1:failed 1:started");
    assert_failure_knows_its_past(hook);
}
END_TEST

START_TEST(copies_and_renames_repeat_nothing)
{
    struct receiver *hook = configure("");

    herald_start();
    fake_job_append(FAKE_JOB(1));
    receiver_await_job(hook, 1);
    sandbox_copy("captures/1.txt", "captures/copy.txt");
    ck_assert_int_eq(rename("captures/1.txt", "captures/renamed.txt"), 0);
    ck_assert_str_eq(herald_all_told(hook), "1:failed");
}
END_TEST

START_TEST(a_directory_may_be_missing_at_the_start)
{
    struct receiver *hook = configure("");

    sandbox_remove("captures");

    struct process *daemon = herald_start();

    process_await_stderr(daemon, "No such file or directory");
    fake_job_append(FAKE_JOB(1));
    receiver_await_job(hook, 1);
}
END_TEST

START_TEST(watches_share_job_ids_only_within_a_cluster)
{
    struct receiver *hook = configure("[watch twin]\ndirectory = twin\n"
                                      "[watch other]\ndirectory = other\ncluster = other\n");

    fail_in("captures/1.txt", 1);
    fail_in("twin/1.txt", 1);
    fail_in("other/1.txt", 1);
    herald_start();
    WAIT_UNTIL(receiver_times_told(hook, 1) >= 2);
    fail_in("twin/2.txt", 2);
    receiver_await_job(hook, 2);
    ck_assert_str_eq(herald_all_told(hook), "1:failed 1:failed 2:failed");
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("watch");
    TCase *tests = sandbox_add_case(suite, "watch");

    tcase_add_loop_test(tests, a_job_is_followed_from_start_to_end, 0, ROWS(writers));
    tcase_add_test(tests, polling_finds_what_inotify_cannot_see);
    tcase_add_test(tests, old_and_new_subdirectories_are_watched);
    tcase_add_loop_test(tests, only_selected_files_are_read, 0, ROWS(selections));
    tcase_add_loop_test(tests, backfill_divides_history_from_news, 0, ROWS(backfills));
    tcase_add_test(tests, after_the_first_scan_everything_is_news_and_history_stays_quiet);
    tcase_add_loop_test(tests, a_job_that_ends_while_the_daemon_is_down_keeps_its_past, 0,
                        ROWS(writers));
    tcase_add_test(tests, copies_and_renames_repeat_nothing);
    tcase_add_test(tests, a_directory_may_be_missing_at_the_start);
    tcase_add_test(tests, watches_share_job_ids_only_within_a_cluster);
    return suite;
}
