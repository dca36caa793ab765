/* Filesystems that come and go, fill up, hide their writes from inotify, or hang.
 *
 * Each test mounts in a namespace of its own, so nothing stays mounted however it ends. bindfs
 * stands in for a file server: a write to its backing folder is a write from another host. */
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/mount.h>
#include <unistd.h>

#include "support/faults.h"
#include "support/herald.h"
#include "support/writer.h"

/* Call before any thread starts. */
static void enter_mount_namespace(void)
{
    const char *user = sandbox_format("0 %u 1", geteuid());
    const char *group = sandbox_format("0 %u 1", getegid());

    if (unshare(CLONE_NEWNS) < 0) {
        if (unshare(CLONE_NEWUSER | CLONE_NEWNS) < 0)
            sandbox_skip(sandbox_format("no mount namespace: %s", strerror(errno)));
        sandbox_write("/proc/self/setgroups", "deny");
        sandbox_write("/proc/self/uid_map", user);
        sandbox_write("/proc/self/gid_map", group);
    }
    if (mount("none", "/", NULL, MS_REC | MS_PRIVATE, NULL) < 0)
        sandbox_skip(sandbox_format("mounting is not allowed: %s", strerror(errno)));
}

static void unmount_cb(void *path)
{
    umount2(path, MNT_DETACH);
}

static void mount_tmpfs(const char *path)
{
    sandbox_mkdir(path);
    ck_assert_int_eq(mount("none", path, "tmpfs", 0, "size=4m"), 0);
    sandbox_defer(unmount_cb, (void *)path);
}

static void end_bindfs_cb(void *bindfs)
{
    if (process_is_running(bindfs))
        process_kill(bindfs);
    umount2("shared", MNT_DETACH);
}

/* The kernel's cache of a file's attributes runs out by the machine's clock, not by the fake one.
 */
#define CACHED "attr_timeout=1,entry_timeout=1"
#define UNCACHED "attr_timeout=0,entry_timeout=0"

/* Shows server/ as shared/. */
static struct process *start_bindfs(const char *caching)
{
    if (access("/dev/fuse", R_OK | W_OK) < 0)
        sandbox_skip("/dev/fuse cannot be used");
    if (herald_command(&(struct process_options){.program = "bindfs"}, ARGS("--version")).status)
        sandbox_skip("bindfs is not installed");
    sandbox_mkdir("shared");
    sandbox_write("server/.mounted", "");

    struct process *bindfs =
        process_start(&(struct process_options){.program = "bindfs"},
                      ARGS("-f", "--no-allow-other", "-o", caching, "server", "shared"));

    sandbox_defer(end_bindfs_cb, bindfs);
    WAIT_UNTIL(access("shared/.mounted", F_OK) == 0 || !process_is_running(bindfs));
    if (!process_is_running(bindfs))
        sandbox_skip(sandbox_format("bindfs cannot mount: %s", process_stderr(bindfs)));
    return bindfs;
}

static struct receiver *configure(const char *keys)
{
    struct receiver *hook = RECEIVER(RECEIVER_WEBHOOK);

    HERALD_CONFIGURE(keys, receiver_section(hook, "hook"));
    return hook;
}

#define SHARED_WATCH "[watch shared]\ndirectory = shared\npoll_interval = 200ms\nsettle = 100ms\n"

static void fail_on_server(int id)
{
    sandbox_write(sandbox_format("server/%d.txt", id), fake_job_snapshot(FAKE_JOB(id)));
}

START_TEST(a_mount_over_the_directory_and_its_unmount_are_followed)
{
    enter_mount_namespace();

    struct receiver *hook = configure("poll_interval = 1h\n");

    fake_job_append(FAKE_JOB(1));
    herald_start();
    receiver_await_job(hook, 1);
    mount_tmpfs("captures");
    fake_job_append(FAKE_JOB(2));
    receiver_await_job(hook, 2);
    WAIT_UNTIL(umount("captures") == 0); /* the daemon does not keep it busy */
    fake_job_append(FAKE_JOB(3));
    receiver_await_job(hook, 3);
    ck_assert_str_eq(herald_all_told(hook), "1:failed 2:failed 3:failed");
}
END_TEST

START_TEST(every_writer_is_followed_where_inotify_is_blind)
{
    fake_clock_do_without();
    enter_mount_namespace();
    start_bindfs(CACHED);

    struct receiver *hook = configure(SHARED_WATCH);

    for (int id = 1; id <= HABIT_COUNT; id++)
        sandbox_write(sandbox_format("server/%d.txt", id),
                      fake_job_snapshot(FAKE_JOB(id, .state = "RUNNING")));
    fail_on_server(100);
    herald_start();
    receiver_await_job(hook, 100);
    /* TIMEOUT is as long as RUNNING, so a rewrite keeps the size. */
    for (int id = 1; id <= HABIT_COUNT; id++)
        writer_write((enum habit)(id - 1), sandbox_format("server/%d.txt", id),
                     fake_job_snapshot(FAKE_JOB(id, .state = "TIMEOUT", .reason = "None")));
    sandbox_write("server/deeper/101.txt", fake_job_snapshot(FAKE_JOB(101)));
    receiver_await_job(hook, 101);
    for (int id = 1; id <= HABIT_COUNT; id++)
        receiver_await_job(hook, id);
    ck_assert_int_eq(test_count(herald_all_told(hook), ":"), HABIT_COUNT + 2);
}
END_TEST

START_TEST(a_server_that_dies_and_is_mounted_again_loses_and_repeats_nothing)
{
    enter_mount_namespace();

    struct process *bindfs = start_bindfs(UNCACHED);
    struct receiver *hook = configure(SHARED_WATCH);

    fail_on_server(1);

    struct process *daemon = herald_start();

    receiver_await_job(hook, 1);
    process_kill(bindfs);
    fail_on_server(2);
    receiver_await_text(hook, "watch shared cannot be read");
    ck_assert_int_eq(umount2("shared", MNT_DETACH), 0);
    start_bindfs(UNCACHED);
    receiver_await_job(hook, 2);
    receiver_await_text(hook, "watch shared can be read again");
    ck_assert_str_eq(herald_all_told(hook), "1:failed 2:failed :recovered :watch_unreadable");
    process_stop(daemon);
}
END_TEST

START_TEST(a_hung_server_is_reported_and_caught_up_with)
{
    enter_mount_namespace();

    struct process *bindfs = start_bindfs(UNCACHED);
    struct receiver *hook = configure(SHARED_WATCH);

    fail_on_server(1);
    herald_start();
    receiver_await_job(hook, 1);
    faults_freeze(bindfs);
    fail_on_server(2);
    herald_catch_up(hook);
    ASSERT_HAS(receiver_await_text(hook, "watch shared cannot be read")->body, "does not answer");
    process_signal(bindfs, SIGCONT);
    receiver_await_job(hook, 2);
    receiver_await_text(hook, "watch shared can be read again");
    ck_assert_str_eq(herald_all_told(hook), "1:failed 2:failed :recovered :watch_unreadable");
}
END_TEST

START_TEST(a_hung_server_holds_up_neither_start_nor_reload_nor_stop)
{
    enter_mount_namespace();
    faults_freeze(start_bindfs(UNCACHED));

    struct receiver *hook = configure(SHARED_WATCH);
    /* The leak check at exit has to stop every thread, and would wait for the stuck ones. */
    struct process *daemon = herald_start_with(&(struct process_options){.may_leak = true}, NULL);

    herald_catch_up(hook);
    /* A changed watch gets a new reader, and the stuck one is left behind. */
    HERALD_CONFIGURE(SHARED_WATCH, "pattern = *.txt\n", receiver_section(hook, "hook"));
    process_signal(daemon, SIGHUP);
    process_await_stderr(daemon, "settings reloaded");
    herald_catch_up(hook);
    process_stop(daemon);
}
END_TEST

static void fill_disk(const char *path)
{
    static const char block[4096];
    int fd = creat(path, 0600);

    while (write(fd, block, sizeof(block)) > 0)
        continue;
    ck_assert_int_eq(errno, ENOSPC);
    close(fd);
}

/* The second round is killed while the disk is full, and tries to start on it. */
START_TEST(a_full_disk_delays_alerts_and_loses_none)
{
    enter_mount_namespace();
    mount_tmpfs("state");

    struct receiver *hook = configure("");
    struct process *daemon = herald_start();

    fake_job_append(FAKE_JOB(1));
    process_await_stderr(daemon, "sent job 1 ");
    fill_disk("state/ballast");
    fake_job_append(FAKE_JOB(2));
    process_await_stderr(daemon, "disk is full");
    fake_job_append(FAKE_JOB(3));
    if (_i) {
        process_kill(daemon);

        struct command_result refused = HERALD("run", "-c", "jobherald.ini");

        ASSERT_STATUS(refused, 1);
        ASSERT_HAS(refused.err, "disk is full");
    }
    ck_assert_int_eq(receiver_request_count(hook), 1);
    sandbox_remove("state/ballast");
    if (_i)
        herald_start();
    ck_assert_str_eq(herald_all_told(hook), "1:failed 2:failed 3:failed");
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("mount");
    TCase *tests = sandbox_add_case(suite, "mount");

    tcase_add_test(tests, a_mount_over_the_directory_and_its_unmount_are_followed);
    tcase_add_test(tests, every_writer_is_followed_where_inotify_is_blind);
    tcase_add_test(tests, a_server_that_dies_and_is_mounted_again_loses_and_repeats_nothing);
    tcase_add_test(tests, a_hung_server_is_reported_and_caught_up_with);
    tcase_add_test(tests, a_hung_server_holds_up_neither_start_nor_reload_nor_stop);
    tcase_add_loop_test(tests, a_full_disk_delays_alerts_and_loses_none, 0, 2);
    return suite;
}
