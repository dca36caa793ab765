/* Every way of writing a capture gives the same alerts. */
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support/herald.h"
#include "support/rules.h"
#include "support/writer.h"

enum {
    SHORTER = 1,
    SAME_SIZE,
    LONGER,
    SAME_SIZE_AND_TIME, /* as after cp -p or rsync -t */
};

static struct receiver *configure(void)
{
    struct receiver *hook = RECEIVER(RECEIVER_WEBHOOK);

    HERALD_CONFIGURE("poll_interval = 1h\nsettle = 100ms\n", receiver_section(hook, "hook"));
    return hook;
}

static const char *path_of(int id)
{
    return sandbox_format("captures/%d.txt", id);
}

static const char *snapshot_of_size(int id, const char *state, int size)
{
    struct fake_job job = FAKE_JOB(id, .state = state, .command = "/", .max_ram = "2G");

    job.command = sandbox_repeat("/", (size_t)size + 1 - strlen(fake_job_snapshot(job)));
    return fake_job_snapshot(job);
}

static void write_end(enum habit habit, int id)
{
    static const int sizes[] = {
        [SHORTER] = 1900, [SAME_SIZE] = 2000, [LONGER] = 2100, [SAME_SIZE_AND_TIME] = 2000};
    struct stat old;

    ck_assert_int_eq(stat(path_of(id), &old), 0);
    writer_write(habit, path_of(id), snapshot_of_size(id, "FAILED", sizes[id]));
    if (id == SAME_SIZE_AND_TIME)
        ck_assert_int_eq(
            utimensat(AT_FDCWD, path_of(id), (struct timespec[]){old.st_atim, old.st_mtim}, 0), 0);
}

START_TEST(an_end_is_told_once_whatever_the_habit_and_size)
{
    enum habit habit = (enum habit)(_i % HABIT_COUNT);
    bool while_down = _i >= HABIT_COUNT;
    struct receiver *hook = configure();
    struct process *daemon = herald_start();

    for (int id = SHORTER; id <= SAME_SIZE_AND_TIME; id++)
        writer_write(habit, path_of(id), snapshot_of_size(id, "RUNNING", 2000));
    herald_catch_up(hook);
    if (while_down)
        process_stop(daemon);
    for (int id = SHORTER; id <= SAME_SIZE_AND_TIME; id++)
        write_end(habit, id);
    if (while_down)
        herald_start();
    for (int id = SHORTER; id <= SAME_SIZE_AND_TIME; id++) {
        receiver_await_job(hook, id);
        herald_assert_members(herald_find_event(receiver_events(hook), id),
                              "{'previous_state': 'RUNNING', 'peak_memory_bytes': 2147483648}");
        write_end(habit, id);
    }
    ck_assert_str_eq(herald_all_told(hook), "1:failed 2:failed 3:failed 4:failed");
}
END_TEST

static void assert_whole_or_absent(const json_t *event, const char *name, const char *whole)
{
    if (!json_is_null(json_object_get(event, name)))
        ck_assert_str_eq(rules_string(event, name), whole);
}

/* One job for each byte. The pause lasts until the daemon has given up waiting for the rest. */
START_TEST(a_write_may_pause_at_any_byte)
{
    enum {
        FIRST = 1000,
        LAST = 999
    };
    struct receiver *hook = configure();
    struct fake_job job = FAKE_JOB(FIRST, .exit_code = 127, .user = "ada", .log = "/home/ada/log");
    const int size = (int)strlen(fake_job_snapshot(job));

    herald_start();
    for (job.id = FIRST; job.id < FIRST + size; job.id++)
        sandbox_write_bytes(path_of(job.id), fake_job_snapshot(job), (size_t)(job.id - FIRST));
    job.id = LAST;
    sandbox_write_bytes(path_of(LAST), fake_job_snapshot(job), (size_t)size / 2);
    receiver_await_job(hook, LAST);
    for (job.id = FIRST; job.id < FIRST + size; job.id++)
        sandbox_append(path_of(job.id), fake_job_snapshot(job) + (job.id - FIRST));
    for (int id = FIRST; id < FIRST + size; id++)
        receiver_await_job(hook, id);
    herald_catch_up(hook);

    const json_t *events = receiver_events(hook);

    ck_assert_int_eq(test_count(herald_list_events(events), ":"), size + 1);
    for (size_t i = 0; i <= (size_t)size; i++) {
        const json_t *event = json_array_get(events, i);

        herald_assert_members(event, "{'event': 'failed', 'exit_code': 127, 'user': 'ada'}");
        assert_whole_or_absent(event, "nodes", "node001");
        assert_whole_or_absent(event, "stdout", "/home/ada/log");
    }
}
END_TEST

START_TEST(a_writer_may_keep_the_file_open_and_write_byte_by_byte)
{
    struct receiver *hook = RECEIVER(RECEIVER_WEBHOOK);

    HERALD_CONFIGURE("poll_interval = 1h\nsettle = 1h\n", receiver_section(hook, "hook"));
    herald_start();
    herald_catch_up(hook);

    int fd = open(path_of(1), O_WRONLY | O_CREAT | O_CLOEXEC, 0600);

    for (const char *byte = fake_job_snapshot(FAKE_JOB(1)); *byte; byte++)
        ck_assert_int_eq(write(fd, byte, 1), 1);
    receiver_await_job(hook, 1);
    herald_assert_members(herald_find_event(receiver_events(hook), 1),
                          "{'stdout': '/home/user1/slurm-1.out'}");
    close(fd);
    herald_catch_up(hook);
    ck_assert_int_eq(receiver_times_told(hook, 1), 1);
}
END_TEST

START_TEST(a_writer_may_go_on_in_a_file_that_was_rotated_away)
{
    struct receiver *hook = configure();

    fake_job_append(FAKE_JOB(1, .state = "RUNNING"));
    herald_start();
    herald_catch_up(hook);
    writer_write(HABIT_ROTATE, path_of(1), "");
    sandbox_append("captures/1.txt.1", fake_job_snapshot(FAKE_JOB(1)));
    receiver_await_job(hook, 1);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("writer");
    TCase *tests = sandbox_add_case(suite, "writer");

    tcase_add_loop_test(tests, an_end_is_told_once_whatever_the_habit_and_size, 0, 2 * HABIT_COUNT);
    tcase_add_test(tests, a_write_may_pause_at_any_byte);
    tcase_add_test(tests, a_writer_may_keep_the_file_open_and_write_byte_by_byte);
    tcase_add_test(tests, a_writer_may_go_on_in_a_file_that_was_rotated_away);
    return suite;
}
