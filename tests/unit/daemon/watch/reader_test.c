/* A reader and its directory: order, backfill, subdirectories, and a root that comes and goes. */
#include "daemon/watch/reader.h"

#include <sys/stat.h>

#include "common/base/clock.h"
#include "unit/daemon/watch/reader_rig.h"

enum {
    NOBODY = 65534
};

static void fail_in(const char *path, int id)
{
    sandbox_write(path, rig_snapshot(id, "FAILED"));
}

/* The file is old before the reader can see it. */
static void fail_long_ago(int id, int seconds)
{
    fail_in("staged", id);
    sandbox_age("staged", seconds);
    sandbox_mkdir("captures");
    ck_assert_int_eq(rename("staged", sandbox_format("captures/%d.txt", id)), 0);
}

START_TEST(routine_readings_wait_until_news_pulls_them_along)
{
    fake_job_append(FAKE_JOB(1, .state = "PENDING"));
    rig_start(NEVER, NEVER);
    fake_job_append(FAKE_JOB(1, .state = "PENDING"));
    ck_assert_str_eq(rig_sync(false), "1:PENDING ");

    int wakes = rig.wakes;
    fake_job_append(FAKE_JOB(1));
    WAIT_UNTIL(rig.wakes > wakes);
    ck_assert_str_eq(rig_take(false), "1:PENDING 1:PENDING 1:PENDING 1:FAILED ");
    sandbox_remove(FILE_1);
    ASSERT_LACKS(rig_sync(false), "gone");
    ASSERT_HAS(rig_take(true), "gone:1.txt");
}
END_TEST

START_TEST(an_append_that_can_wait_is_still_read_and_holds_up_no_end)
{
    fake_job_append(FAKE_JOB(1, .state = "RUNNING"));
    rig_start(NEVER, NEVER);
    fake_job_append(FAKE_JOB(1, .state = "RUNNING", .run_seconds = 330));
    RIG_AWAIT(rig.cursor.size == (int64_t)strlen(sandbox_read(FILE_1)));

    fake_job_append(FAKE_JOB(1, .state = "RUNNING", .run_seconds = 360));
    fake_job_append(FAKE_JOB(1));
    ASSERT_HAS(rig_sync(false), "1:FAILED");
}
END_TEST

START_TEST(a_backlog_is_read_oldest_first_but_history_last)
{
    fail_long_ago(1, 60);
    fail_long_ago(2, 2 * DAY);
    fail_long_ago(3, DAY);
    rig_create(NEVER, NEVER, clock_wall_ms() - HOUR_MS);
    rig_launch();
    RIG_AWAIT(rig.scanned);
    ck_assert_str_eq(rig_take(true), "1:FAILED 2:FAILED(history) 3:FAILED(history) ");
    fail_long_ago(4, DAY);
    RIG_AWAIT_TOLD("4:FAILED ");
}
END_TEST

START_TEST(an_empty_directory_keeps_the_first_scan_open)
{
    rig_create(NEVER, NEVER, clock_wall_ms() - HOUR_MS);
    rig_launch();
    rig_catch_up();
    ck_assert(!rig.scanned);
    ck_assert_int_eq(batch_queue_status(reader_batches(rig.reader)).newest_modified, UNKNOWN);
    fail_long_ago(1, _i ? DAY : 1);
    RIG_AWAIT(rig.scanned);
    ck_assert_str_eq(rig_take(true), _i ? "1:FAILED(history) " : "1:FAILED ");
}
END_TEST

START_TEST(subdirectories_are_followed_as_they_come_move_and_go)
{
    rig_start(NEVER, NEVER);
    fail_in("captures/a/b/1.txt", 1);
    RIG_AWAIT_TOLD("1:FAILED");
    ck_assert_int_eq(rename("captures/a", "captures/c"), 0);
    RIG_AWAIT_TOLD("gone:a/b/1.txt");
    fail_in("captures/c/b/2.txt", 2);
    RIG_AWAIT_TOLD("2:FAILED");
    ck_assert_int_eq(rename("captures/c", "outside"), 0);
    RIG_AWAIT_TOLD("gone:c/b/2.txt");
    WAIT_UNTIL(batch_queue_status(reader_batches(rig.reader)).files == 0);
}
END_TEST

START_TEST(links_fifos_and_hidden_files_are_left_alone)
{
    rig_start(NEVER, NEVER);
    fail_in("outside/1.txt", 1);
    fail_in("captures/.hidden/2.txt", 2);
    fail_in("captures/3.tmp", 3);
    ck_assert_int_eq(symlink("../outside/1.txt", FILE_1), 0);
    ck_assert_int_eq(symlink("../outside", "captures/directory"), 0);
    ck_assert_int_eq(mkfifo("captures/fifo", 0600), 0);
    ck_assert_str_eq(rig_sync(true), "");
    ck_assert_str_eq(batch_queue_status(reader_batches(rig.reader)).problem, "");
}
END_TEST

START_TEST(the_root_may_go_and_come_back)
{
    rig_start(NEVER, NEVER);
    if (_i)
        sandbox_remove("captures");
    else
        ck_assert_int_eq(rename("captures", "before"), 0);
    WAIT_UNTIL(rig.wakes > 0);
    ASSERT_HAS(batch_queue_status(reader_batches(rig.reader)).problem,
               "/captures: No such file or directory");
    fail_in(FILE_1, 1);
    RIG_AWAIT_TOLD("1:FAILED");
    fail_in("captures/2.txt", 2);
    RIG_AWAIT_TOLD("2:FAILED");
    ck_assert_str_eq(batch_queue_status(reader_batches(rig.reader)).problem, "");
}
END_TEST

/* inotify tells a directory nothing of a write through a link in another directory. */
static void write_unseen(int id, const char *state, int age)
{
    const char *path = sandbox_format("outside/%d.txt", id);

    sandbox_append(path, rig_snapshot(id, state));
    sandbox_age(path, age);
    sandbox_mkdir("captures");
    if (access(sandbox_format("captures/%d.txt", id), F_OK) != 0)
        ck_assert_int_eq(link(path, sandbox_format("captures/%d.txt", id)), 0);
}

START_TEST(polling_sees_live_jobs_sooner_than_long_ended_ones)
{
    enum {
        ENDED = 5
    };

    for (int id = 1; id <= ENDED; id++)
        write_unseen(id, "FAILED", DAY);
    write_unseen(9, "RUNNING", DAY);
    rig_start(SECOND_MS, NEVER);
    for (int id = 1; id <= ENDED; id++)
        write_unseen(id, "PENDING", 60);
    write_unseen(9, "TIMEOUT", 0);
    RIG_AWAIT_TOLD("9:TIMEOUT");
    /* The rare stat of one or two may have come by chance. */
    ck_assert_int_lt(test_count(rig_take(true), "PENDING"), ENDED);
}
END_TEST

START_TEST(quick_polling_skips_no_file)
{
    write_unseen(1, "FAILED", DAY);
    rig_start(50, NEVER);
    write_unseen(1, "PENDING", 0);
    RIG_AWAIT_TOLD("1:PENDING");
}
END_TEST

static void become_root_again(void *unused)
{
    (void)unused;
    ck_assert_int_eq(seteuid(0), 0);
}

/* Root may read anything. */
static void give_up_root(void)
{
    if (geteuid() != 0)
        return;
    ck_assert_int_eq(chown(".", NOBODY, NOBODY), 0);
    ck_assert_int_eq(chmod("..", 0711), 0);
    ck_assert_int_eq(seteuid(NOBODY), 0);
    sandbox_defer(become_root_again, NULL);
}

static const char *const locked_paths[] = {"captures", "captures/a", "captures/a/1.txt"};

START_TEST(what_cannot_be_read_is_named_and_stays_history)
{
    const char *locked = locked_paths[_i];

    give_up_root();
    fail_in("captures/a/1.txt", 1);
    sandbox_age("captures/a/1.txt", DAY);
    ck_assert_int_eq(chmod(locked, 0), 0);
    rig_create(NEVER, NEVER, clock_wall_ms() - HOUR_MS);
    rig_launch();
    rig_catch_up();
    ASSERT_HAS(batch_queue_status(reader_batches(rig.reader)).problem,
               sandbox_format("%s: Permission denied", locked));
    ck_assert_int_eq(batch_queue_status(reader_batches(rig.reader)).unreadable_files, _i > 0);
    ck_assert(!rig.scanned);

    ck_assert_int_eq(chmod(locked, 0700), 0);
    RIG_AWAIT(rig.scanned);
    ck_assert_str_eq(rig_take(true), "1:FAILED(history) ");
    WAIT_UNTIL(!batch_queue_status(reader_batches(rig.reader)).problem[0]);
    ck_assert_int_eq(test_count(sandbox_read("reader.log"), "cannot read"), _i > 0);
}
END_TEST

/* Leaves the reader paused on a full queue. */
static void start_on_a_large_backlog(int files)
{
    const char *text = rig_snapshot(1, "RUNNING");

    for (int i = 1; i <= files; i++)
        sandbox_write(sandbox_format("captures/%d.txt", i), text);
    rig_create(NEVER, NEVER, UNKNOWN);
    rig_launch();
    WAIT_UNTIL(rig.wakes > 0);
}

START_TEST(an_overflow_of_inotify_loses_nothing)
{
    long limit = strtol(sandbox_read("/proc/sys/fs/inotify/max_queued_events"), NULL, 10);
    const char *pair =
        sandbox_format("%s%s", rig_snapshot(1, "RUNNING"), rig_snapshot(2, "RUNNING"));

    /* The queue fills within this file, and until it drains the reader takes no events. */
    sandbox_write(FILE_1, sandbox_repeat(pair, 4000));
    rig_create(NEVER, NEVER, UNKNOWN);
    rig_launch();
    WAIT_UNTIL(rig.wakes > 0);

    int noise[] = {creat("captures/a.tmp", 0600), creat("captures/b.tmp", 0600)};
    for (long i = 0; i <= limit; i++)
        if (write(noise[i % 2], "x", 1) != 1)
            ck_abort_msg("cannot write");
    fail_in("captures/3.txt", 3);
    RIG_AWAIT_TOLD("3:FAILED");
}
END_TEST

START_TEST(a_backlog_larger_than_the_queue_arrives_whole_or_can_be_abandoned)
{
    enum {
        FILES = 3000
    };

    start_on_a_large_backlog(FILES);
    ck_assert(!batch_queue_status(reader_batches(rig.reader)).caught_up);
    if (_i == 0) {
        rig_catch_up();
        ck_assert_int_eq(batch_queue_status(reader_batches(rig.reader)).files, FILES);
        ck_assert_uint_eq(rig.snapshots, FILES);
    }
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("reader");
    TCase *tests = sandbox_add_case(suite, "reader");

    tcase_add_test(tests, routine_readings_wait_until_news_pulls_them_along);
    tcase_add_test(tests, an_append_that_can_wait_is_still_read_and_holds_up_no_end);
    tcase_add_test(tests, a_backlog_is_read_oldest_first_but_history_last);
    tcase_add_loop_test(tests, an_empty_directory_keeps_the_first_scan_open, 0, 2);
    tcase_add_test(tests, subdirectories_are_followed_as_they_come_move_and_go);
    tcase_add_test(tests, links_fifos_and_hidden_files_are_left_alone);
    tcase_add_loop_test(tests, the_root_may_go_and_come_back, 0, 2);
    tcase_add_test(tests, polling_sees_live_jobs_sooner_than_long_ended_ones);
    tcase_add_test(tests, quick_polling_skips_no_file);
    tcase_add_loop_test(tests, what_cannot_be_read_is_named_and_stays_history, 0,
                        ROWS(locked_paths));
    tcase_add_test(tests, an_overflow_of_inotify_loses_nothing);
    tcase_add_loop_test(tests, a_backlog_larger_than_the_queue_arrives_whole_or_can_be_abandoned, 0,
                        2);
    return suite;
}
