/* Mishaps of the watched directory, and of inotify. Those that need a mount are in mount_test.c. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support/faults.h"
#include "support/herald.h"

#define NO_POLLING "poll_interval = 1h\n"

static struct receiver *configure(const char *watch_keys)
{
    struct receiver *hook = RECEIVER(RECEIVER_WEBHOOK);

    HERALD_CONFIGURE(watch_keys, receiver_section(hook, "hook"));
    fake_job_append(FAKE_JOB(1));
    return hook;
}

static struct process *start_unprivileged(void)
{
    return herald_start_with(&(struct process_options){.obey_permissions = true}, NULL);
}

static void fail_in(const char *path, int id)
{
    sandbox_append(path, fake_job_snapshot(FAKE_JOB(id)));
}

/* Each of these puts the directory "new" where "captures" is. */
static void replace_by_renames(void)
{
    ck_assert(rename("captures", "old") == 0 && rename("new", "captures") == 0);
}

static void replace_in_one_step(void)
{
    ck_assert_int_eq(renameat2(AT_FDCWD, "new", AT_FDCWD, "captures", RENAME_EXCHANGE), 0);
}

static void replace_by_copying(void)
{
    sandbox_remove("captures");
    sandbox_copy("new/1.txt", "captures/1.txt");
    sandbox_copy("new/2.txt", "captures/2.txt");
}

static void replace_the_link(void)
{
    ck_assert(symlink("new", "link") == 0 && rename("link", "captures") == 0);
}

static void (*const replacements[])(void) = {replace_by_renames, replace_in_one_step,
                                             replace_by_copying, replace_the_link};

START_TEST(a_replaced_directory_is_read_and_watched)
{
    struct receiver *hook = configure(NO_POLLING);

    if (replacements[_i] == replace_the_link)
        ck_assert(rename("captures", "old") == 0 && symlink("old", "captures") == 0);
    herald_start();
    herald_catch_up(hook);
    fail_in("new/1.txt", 1);
    fail_in("new/2.txt", 2);
    replacements[_i]();
    receiver_await_job(hook, 2);
    ck_assert_str_eq(herald_all_told(hook), "1:failed 2:failed");
}
END_TEST

START_TEST(a_directory_that_goes_and_returns_is_reported_and_loses_nothing)
{
    struct receiver *hook = configure(NO_POLLING);

    herald_start();
    receiver_await_job(hook, 1);
    ck_assert_int_eq(rename("captures", "away"), 0);
    fail_in("away/2.txt", 2);
    ASSERT_HAS(receiver_await_text(hook, "cannot be read")->body, "No such file or directory");
    ck_assert_int_eq(rename("away", "captures"), 0);
    receiver_await_text(hook, "can be read again");
    ck_assert_str_eq(herald_all_told(hook), "1:failed 2:failed :recovered :watch_unreadable");
}
END_TEST

START_TEST(what_is_unreadable_is_reported_and_read_once_it_is_mended)
{
    static const char *const closed[] = {"a", "b/deeper", "c/deeper/job.txt"};
    struct receiver *hook =
        configure("[watch a]\ndirectory = a\n" NO_POLLING "[watch b]\ndirectory = b\n" NO_POLLING
                  "[watch c]\ndirectory = c\n" NO_POLLING);

    for (int i = 0; i < ROWS(closed); i++) {
        fail_in(sandbox_format("%c/deeper/job.txt", closed[i][0]), 2 + i);
        ck_assert_int_eq(chmod(closed[i], 0), 0);
    }
    start_unprivileged();
    for (int i = 0; i < ROWS(closed); i++) {
        const char *news = sandbox_format("watch %c cannot be read", closed[i][0]);

        ASSERT_HAS(receiver_await_text(hook, news)->body,
                   sandbox_format("/%s: Permission denied", closed[i]));
        ck_assert_int_eq(chmod(closed[i], 0700), 0);
    }
    for (int i = 0; i < ROWS(closed); i++)
        receiver_await_text(hook, sandbox_format("watch %c can be read again", closed[i][0]));
    ck_assert_str_eq(herald_all_told(hook),
                     "1:failed 2:failed 3:failed 4:failed :recovered :recovered :recovered "
                     ":watch_unreadable :watch_unreadable :watch_unreadable");
}
END_TEST

START_TEST(lost_and_found_is_left_alone)
{
    struct receiver *hook = configure(NO_POLLING);

    ck_assert_int_eq(mkdir("captures/lost+found", 0), 0);
    sandbox_mkdir("captures/deeper");

    struct process *daemon = start_unprivileged();

    herald_catch_up(hook);
    fail_in("captures/deeper/lost+found/2.txt", 2);
    ck_assert_str_eq(herald_all_told(hook), "1:failed");
    ASSERT_LACKS(process_stderr(daemon), "lost+found");
    ck_assert_int_eq(rmdir("captures/lost+found"), 0);
}
END_TEST

/* Two files take turns, because the kernel merges an event with an equal one before it. */
static void overflow_inotify(void)
{
    long limit = strtol(sandbox_read("/proc/sys/fs/inotify/max_queued_events"), NULL, 10);
    int fds[] = {creat("captures/.a", 0600), creat("captures/.b", 0600)};
    long written = 0;

    for (long i = 0; i < limit; i++)
        written += write(fds[i % 2], "x", 1);
    ck_assert(limit > 0 && written == limit);
    close(fds[0]);
    close(fds[1]);
}

START_TEST(an_overflow_of_inotifys_queue_loses_nothing)
{
    struct receiver *hook = configure(NO_POLLING);
    struct process *daemon = herald_start();

    fake_job_append(FAKE_JOB(2, .state = "RUNNING"));
    herald_catch_up(hook);
    faults_freeze(daemon);
    overflow_inotify();
    fail_in("captures/2.txt", 2);
    fail_in("captures/deeper/3.txt", 3);
    process_signal(daemon, SIGCONT);
    receiver_await_job(hook, 2);
    receiver_await_job(hook, 3);
    fail_in("captures/deeper/4.txt", 4);
    ck_assert_str_eq(herald_all_told(hook), "1:failed 2:failed 3:failed 4:failed");
}
END_TEST

/* With no watch at all, and with one for the root alone. The usual minute between polls would
 * outlast the wait. */
START_TEST(at_the_watch_limit_polling_takes_over)
{
    struct receiver *hook = configure("");

    faults_set(FAULT_WATCH_LIMIT, _i);

    struct process *daemon = faults_start_daemon();

    receiver_await_job(hook, 1);
    fail_in("captures/deeper/2.txt", 2);
    if (_i > 0)
        receiver_await_job(hook, 2);
    fail_in("captures/deeper/3.txt", 3);
    receiver_await_job(hook, 2);
    receiver_await_job(hook, 3);
    ck_assert_int_eq(test_count(process_stderr(daemon), "fs.inotify.max_user_watches"), 1);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("directory");
    TCase *tests = sandbox_add_case(suite, "directory");

    tcase_add_loop_test(tests, a_replaced_directory_is_read_and_watched, 0, ROWS(replacements));
    tcase_add_test(tests, a_directory_that_goes_and_returns_is_reported_and_loses_nothing);
    tcase_add_test(tests, what_is_unreadable_is_reported_and_read_once_it_is_mended);
    tcase_add_test(tests, lost_and_found_is_left_alone);
    tcase_add_test(tests, an_overflow_of_inotifys_queue_loses_nothing);
    tcase_add_loop_test(tests, at_the_watch_limit_polling_takes_over, 0, 2);
    return suite;
}
