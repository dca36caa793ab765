/* The state directory: one daemon at a time, writes that fail, and a database that is unfit. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

#include "support/herald.h"
#include <poll.h>

#define DATABASE "state/state.db"

enum {
    PAGE_BYTES = 4096,
    USER_VERSION_OFFSET = 60, /* in SQLite's file header */
    APPLICATION_ID_OFFSET = 68,
};

static struct process *start_and_tell_of_a_job(struct receiver *hook)
{
    HERALD_CONFIGURE(receiver_section(hook, "hook"));
    fake_job_append(FAKE_JOB(1));

    struct process *daemon = herald_start();

    process_await_stderr(daemon, "sent job 1 ");
    return daemon;
}

START_TEST(a_second_daemon_is_refused_and_the_first_goes_on)
{
    struct receiver *hook = RECEIVER(RECEIVER_WEBHOOK);

    start_and_tell_of_a_job(hook);

    struct command_result second = HERALD("run", "-c", "jobherald.ini");

    ASSERT_STATUS(second, 1);
    ASSERT_HAS(second.err, "already running");
    ck_assert_str_eq(herald_all_told(hook), "1:failed");
}
END_TEST

static void limit_file_size(const struct process *daemon, rlim_t bytes)
{
    struct rlimit limit;

    ck_assert_int_eq(prlimit(process_id(daemon), RLIMIT_FSIZE, NULL, &limit), 0);
    limit.rlim_cur = bytes < limit.rlim_max ? bytes : limit.rlim_max;
    ck_assert_int_eq(prlimit(process_id(daemon), RLIMIT_FSIZE, &limit, NULL), 0);
}

/* The limit leaves room for the daemon's log, and none for the database. */
START_TEST(an_answer_that_cannot_be_saved_yet_causes_no_repeat)
{
    struct receiver *hook = RECEIVER(RECEIVER_WEBHOOK);
    struct process *daemon = start_and_tell_of_a_job(hook);

    RECEIVER_SCRIPT(hook, .delay_ms = 1000, .times = 1);
    fake_job_append(FAKE_JOB(2));
    receiver_await_job(hook, 2);
    limit_file_size(daemon, PAGE_BYTES);
    fake_job_append(FAKE_JOB(3));
    process_await_stderr(daemon, "cannot save the database");
    /* The fault lasts beyond the answer, which the daemon can then only hold in memory. */
    fake_clock_advance(2000);
    ck_assert_int_eq(receiver_request_count(hook), 2);
    limit_file_size(daemon, RLIM_INFINITY);
    process_await_stderr(daemon, "can be saved again");
    ck_assert_str_eq(herald_all_told(hook), "1:failed 2:failed 3:failed");
}
END_TEST

static const struct {
    off_t offset;
    size_t garbage; /* bytes to write there; 0 cuts the file off there */
    bool after_kill;
    const char *complaint;
} damages[] = {
    {0, 16, false, "A damaged database"},
    {PAGE_BYTES, 4 * PAGE_BYTES, false, "A damaged database"},
    {3 * PAGE_BYTES, 0, false, "A damaged database"},
    {0, 0, false, "the file is empty"},
    {0, 0, true, "the file is empty"},
    {USER_VERSION_OFFSET + 3, 1, false, "written by a newer jobherald"},
    {APPLICATION_ID_OFFSET, 4, false, "not a jobherald database"},
};

static void damage(off_t offset, size_t garbage)
{
    int fd = open(DATABASE, O_WRONLY | O_CLOEXEC);

    if (garbage > 0)
        ck_assert(pwrite(fd, sandbox_repeat("x", garbage), garbage, offset) == (ssize_t)garbage);
    else
        ck_assert_int_eq(ftruncate(fd, offset), 0);
    close(fd);
}

static void assert_same_bytes(const char *path, const char *other)
{
    struct command_result cmp =
        herald_command(&(struct process_options){.program = "cmp"}, ARGS(path, other));

    ASSERT_STATUS(cmp, 0);
}

START_TEST(an_unfit_database_is_refused_and_kept)
{
    struct process *daemon = start_and_tell_of_a_job(RECEIVER(RECEIVER_WEBHOOK));

    if (damages[_i].after_kill)
        process_kill(daemon);
    else
        process_stop(daemon);
    damage(damages[_i].offset, damages[_i].garbage);
    sandbox_copy(DATABASE, "before.db");
    sandbox_copy(DATABASE "-wal", "before.db-wal");

    /* Twice, as systemd would try again. */
    for (int i = 0; i < 2; i++) {
        struct command_result refused = HERALD("run", "-c", "jobherald.ini");

        ASSERT_STATUS(refused, 1);
        ASSERT_HAS(refused.err, DATABASE);
        ASSERT_HAS(refused.err, damages[_i].complaint);
    }
    assert_same_bytes(DATABASE, "before.db");
    assert_same_bytes(DATABASE "-wal", "before.db-wal");
}
END_TEST

/* The recovery that docs/operating.md describes. */
START_TEST(a_fresh_state_tells_what_backfill_reaches_under_the_same_ids)
{
    struct receiver *hook = RECEIVER(RECEIVER_WEBHOOK);
    struct process *daemon = start_and_tell_of_a_job(hook);

    fake_job_append(FAKE_JOB(2, .submitted = time(NULL) - 660));
    receiver_await_job(hook, 2);
    process_stop(daemon);
    sandbox_age("captures/1.txt", 86400);
    fake_job_append(FAKE_JOB(3, .submitted = time(NULL) - 660));
    HERALD_CONFIGURE("backfill = 6h\n", receiver_section(hook, "hook"));
    ck_assert_int_eq(rename("state", "state.damaged"), 0);
    herald_start();
    ck_assert_str_eq(herald_all_told(hook), "1:failed 2:failed 2:failed 3:failed");

    const json_t *events = receiver_events(hook);
    const char *id = json_string_value(json_object_get(herald_find_event(events, 2), "id"));

    ck_assert_int_eq(test_count(sandbox_keep(json_dumps(events, 0)), id), 2);
}
END_TEST

static const char *const state_files[] = {DATABASE, DATABASE "-wal", DATABASE "-shm", "state/lock",
                                          "state"};

START_TEST(what_is_deleted_under_the_daemon_is_written_back)
{
    struct receiver *hook = RECEIVER(RECEIVER_WEBHOOK);
    struct process *daemon = start_and_tell_of_a_job(hook);

    RECEIVER_SCRIPT(hook, .status = 503);
    if (_i + 1 < ROWS(state_files))
        sandbox_remove(state_files[_i]);
    else
        ck_assert_int_eq(rename("state", "elsewhere"), 0);
    fake_job_append(FAKE_JOB(2));
    WAIT_UNTIL(access(state_files[_i], F_OK) == 0);
    WAIT_UNTIL(strstr(HERALD("queue", "-c", "jobherald.ini").out, "503"));
    ASSERT_HAS(HERALD("run", "-c", "jobherald.ini").err, "already running");
    process_kill(daemon);
    sandbox_remove("captures/2.txt");
    receiver_clear_script(hook);
    herald_start();
    ck_assert_str_eq(herald_all_told(hook), "1:failed 2:failed");
}
END_TEST

START_TEST(a_database_that_is_put_in_its_place_is_kept_aside)
{
    struct receiver *hook = RECEIVER(RECEIVER_WEBHOOK);
    struct process *daemon = start_and_tell_of_a_job(hook);

    sandbox_write("backup", "an old backup");
    ck_assert_int_eq(rename("backup", DATABASE), 0);
    process_await_stderr(daemon, "state.db was deleted or replaced");
    ck_assert_str_eq(sandbox_read(DATABASE ".replaced"), "an old backup");
    ck_assert_str_eq(herald_all_told(hook), "1:failed");
}
END_TEST

static bool has_state_open(const struct process *process)
{
    return sandbox_file_has(sandbox_format("/proc/%d/maps", process_id(process)), "state.db-shm");
}

/* Nobody reads the terminal, which is as good as Ctrl-S. */
START_TEST(a_query_that_waits_for_its_terminal_has_closed_the_state)
{
    HERALD_CONFIGURE("[destination out]\ntype = stdout\n");
    for (int id = 1; id <= 400; id++)
        sandbox_append("captures/all.txt", fake_job_snapshot(FAKE_JOB(id)));
    process_await_stdout(herald_start(), "(400)");

    int master = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
    struct pollfd output = {master, POLLIN, 0};

    ck_assert_int_eq(unlockpt(master), 0);

    struct process *history =
        process_start(&(struct process_options){.program = "sh"},
                      ARGS("-c", "exec \"$0\" history --json -c jobherald.ini >\"$1\"",
                           JOBHERALD_PROGRAM, ptsname(master)));

    WAIT_UNTIL(poll(&output, 1, 0) == 1 && (output.revents & POLLIN));
    ck_assert(!has_state_open(history));
    process_kill(history);
    close(master);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("state");
    TCase *tests = sandbox_add_case(suite, "state");

    tcase_add_test(tests, a_second_daemon_is_refused_and_the_first_goes_on);
    tcase_add_test(tests, an_answer_that_cannot_be_saved_yet_causes_no_repeat);
    tcase_add_loop_test(tests, an_unfit_database_is_refused_and_kept, 0, ROWS(damages));
    tcase_add_test(tests, a_fresh_state_tells_what_backfill_reaches_under_the_same_ids);
    tcase_add_loop_test(tests, what_is_deleted_under_the_daemon_is_written_back, 0,
                        ROWS(state_files));
    tcase_add_test(tests, a_database_that_is_put_in_its_place_is_kept_aside);
    tcase_add_test(tests, a_query_that_waits_for_its_terminal_has_closed_the_state);
    return suite;
}
