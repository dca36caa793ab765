/* How one file is read: every way of writing it, and files that are no captures. */
#include "unit/daemon/watch/reader_rig.h"

static void append(const char *text)
{
    sandbox_append(FILE_1, text);
}

static void overwrite(const char *text)
{
    sandbox_write(FILE_1, text);
}

static void overwrite_longer(const char *text)
{
    overwrite(sandbox_format("%s%s", text, sandbox_repeat("\n", 4000)));
}

/* Returns the descriptor, still open. */
static int write_in_place(const char *text, size_t length)
{
    int fd = open(FILE_1, O_WRONLY);

    ck_assert_int_eq(write(fd, text, length), (ssize_t)length);
    return fd;
}

static void overwrite_same_size(const char *text)
{
    size_t size = strlen(sandbox_read(FILE_1));

    close(write_in_place(sandbox_format("%s%s", text, sandbox_repeat("\n", size)), size));
}

static void rename_over(const char *text)
{
    sandbox_write("captures/1.tmp", text);
    ck_assert_int_eq(rename("captures/1.tmp", FILE_1), 0);
}

static void delete_and_create(const char *text)
{
    sandbox_remove(FILE_1);
    overwrite(text);
}

static void rotate(const char *text)
{
    ck_assert_int_eq(rename(FILE_1, "captures/1.txt.1"), 0);
    overwrite(text);
}

static void (*const writers[])(const char *) = {
    append,      overwrite,         overwrite_longer, overwrite_same_size,
    rename_over, delete_and_create, rotate,
};

START_TEST(every_writer_is_followed)
{
    overwrite(sandbox_repeat(rig_snapshot(1, "RUNNING"), 2));
    rig_start(NEVER, NEVER);
    ck_assert_uint_eq(rig.snapshots, 2);
    ck_assert_int_eq(rig.cursor.ended, 0);
    writers[_i](rig_snapshot(1, "FAILED"));
    RIG_AWAIT_TOLD("1:FAILED");
    rig_sync(true);
    ck_assert_str_eq(sandbox_read("reader.log"), "");
}
END_TEST

START_TEST(an_append_is_read_from_the_last_snapshot)
{
    append(rig_snapshot(1, "PENDING"));
    append(rig_snapshot(1, "RUNNING"));
    rig_start(NEVER, NEVER);
    append(rig_snapshot(1, "FAILED"));
    ck_assert_str_eq(rig_sync(true), "1:PENDING 1:RUNNING 1:RUNNING 1:FAILED ");
    ck_assert_int_eq(rig.cursor.size, (int64_t)strlen(sandbox_read(FILE_1)));
    ck_assert_int_eq(rig.cursor.ended, 1);
}
END_TEST

START_TEST(a_listing_has_ended_only_if_all_its_jobs_have)
{
    static const struct fake_job running = {.id = 1, .state = "RUNNING", .captured = 1756200000};
    static const struct fake_job failed = {.id = 2, .captured = 1756200000};

    sandbox_append("captures/all.txt", fake_job_snapshot(running));
    sandbox_append("captures/all.txt", fake_job_snapshot(failed));
    rig_start(NEVER, NEVER);
    ck_assert_uint_eq(rig.snapshots, 2);
    ck_assert_int_eq(rig.cursor.ended, 0);
}
END_TEST

START_TEST(a_write_torn_anywhere_shows_only_what_is_true)
{
    const char *text = rig_snapshot(1, "FAILED");
    int fd;

    append(rig_snapshot(1, "RUNNING"));
    rig_start(NEVER, NEVER);
    fd = open(FILE_1, O_WRONLY | O_APPEND);
    for (size_t at = 0, length; text[at]; at += length) {
        length = MIN(strlen(text + at), 37 + (size_t)_i);
        ck_assert_int_eq(write(fd, text + at, length), (ssize_t)length);
        rig_sync(true);
        ck_assert_str_eq(rig.problem, "");
    }
    close(fd);

    const char *told = rig_sync(true);
    ck_assert_int_ge(test_count(told, "1:FAILED "), 1);
    ck_assert_int_eq(test_count(told, "1:FAILED ") + test_count(told, "1:RUNNING "),
                     test_count(told, " "));
}
END_TEST

static void write_cut_before(const char *key)
{
    const char *text = rig_snapshot(1, "FAILED");

    sandbox_write_bytes(FILE_1, text, (size_t)(strstr(text, key) - text));
}

START_TEST(an_unfinished_record_waits_with_no_stamp)
{
    write_cut_before("WorkDir=");
    rig_start(NEVER, NEVER);
    ck_assert_str_eq(rig_sync(true), "");
    ck_assert_uint_eq(rig.file_batches, 1);
    ck_assert_int_eq(rig.cursor.stamp, 0);
}
END_TEST

START_TEST(an_unfinished_record_is_used_once_it_has_settled)
{
    write_cut_before("WorkDir=");
    rig_create(NEVER, 50, 0);
    rig_launch();
    RIG_AWAIT(rig.scanned);
    ck_assert_str_eq(rig_take(true), "1:FAILED ");
    RIG_AWAIT(rig.cursor.stamp != 0);
}
END_TEST

START_TEST(a_record_cut_too_early_is_a_problem_until_it_is_completed)
{
    write_cut_before("ExitCode=");
    rig_start(NEVER, 20);
    RIG_AWAIT(rig.problem[0]);
    ASSERT_HAS(rig.problem, "line ");
    ASSERT_HAS(sandbox_read("reader.log"), "/captures/1.txt: line ");
    append(strstr(rig_snapshot(1, "FAILED"), "ExitCode="));
    RIG_AWAIT_TOLD("1:FAILED");
    ck_assert_str_eq(rig.problem, "");
}
END_TEST

START_TEST(a_rewrite_in_place_waits_for_the_close_or_for_settle)
{
    const char *text = rig_snapshot(2, "FAILED");
    bool closes = _i == 0;

    overwrite(rig_snapshot(1, "FAILED"));
    rig_start(NEVER, closes ? NEVER : 50);

    int fd = write_in_place(text, strlen(text));
    if (closes) {
        ck_assert_str_eq(rig_sync(true), "1:FAILED ");
        close(fd);
    }
    RIG_AWAIT_TOLD("2:FAILED");
}
END_TEST

START_TEST(a_file_that_needs_decoding_is_read_from_its_start)
{
    const char *text =
        sandbox_format("%s%s", rig_snapshot(1, "PENDING"), rig_snapshot(1, "FAILED"));
    size_t length = strlen(text);
    char *wide = sandbox_keep(xcalloc(length, 2));

    for (size_t i = 0; i < length; i++)
        wide[2 * i] = text[i];
    sandbox_write_bytes(FILE_1, wide, 2 * length);
    rig_start(NEVER, NEVER);
    ck_assert_str_eq(rig_take(true), "1:PENDING 1:FAILED ");
    ck_assert_int_eq(rig.cursor.offset, 0);
}
END_TEST

START_TEST(a_huge_file_comes_in_pieces_and_lets_fresh_changes_pass)
{
    enum {
        PAIRS = 10000
    };
    const char *pair =
        sandbox_format("%s%s", rig_snapshot(1, "RUNNING"), rig_snapshot(2, "RUNNING"));

    sandbox_write("captures/all.txt", sandbox_repeat(pair, PAIRS));
    sandbox_append("captures/all.txt", rig_snapshot(1, "FAILED"));
    rig_create(NEVER, NEVER, UNKNOWN);
    rig_launch();
    /* Nothing is taken yet, so the full queue holds the reader in its first pass. */
    WAIT_UNTIL(rig.wakes > 0);
    sandbox_write("captures/3.txt", rig_snapshot(3, "TIMEOUT"));
    RIG_AWAIT_TOLD("1:FAILED");
    ASSERT_HAS(strstr(rig_take(true), "3:TIMEOUT"), "1:FAILED");
    ck_assert_uint_gt(rig.snapshots, 2 * PAIRS);
    ck_assert_uint_lt(rig.snapshots, 2 * PAIRS + 20);
    ck_assert_uint_lt(rig.largest_batch, 2000);
}
END_TEST

START_TEST(a_file_that_is_no_capture_is_named_once)
{
    /* The second is too long for one pass, so its verdict must outlast the first. */
    overwrite(sandbox_repeat("slurmstepd: some output\n", _i ? 600000 : 1));
    sandbox_write("captures/empty.txt", "");
    sandbox_age("captures/empty.txt", 60);
    rig_start(NEVER, 20);
    RIG_AWAIT(rig.problem[0]);
    ASSERT_HAS(rig.problem, "a job's log");
    append("more output\n");
    RIG_AWAIT(rig.cursor.size % 24 == 12);
    ASSERT_HAS(rig.problem, "a job's log");
    ck_assert_int_eq(batch_queue_status(reader_batches(rig.reader)).unusable_files, 1);

    rig_stop(NULL);
    append("more output\n");
    rig_create(NEVER, 20, UNKNOWN);
    reader_restore(rig.reader, "1.txt", &rig.cursor, (struct file_problem){rig.problem, UNKNOWN});
    rig_launch();
    RIG_AWAIT(rig.cursor.size > 0 && rig.cursor.size % 24 == 0);
    ck_assert_int_eq(test_count(sandbox_read("reader.log"), "\n"), 1);

    append(rig_snapshot(1, "FAILED"));
    RIG_AWAIT_TOLD("1:FAILED");
    ck_assert_str_eq(rig.problem, "");
    WAIT_UNTIL(batch_queue_status(reader_batches(rig.reader)).unusable_files == 0);
}
END_TEST

START_TEST(a_restored_file_is_read_only_as_far_as_it_changed)
{
    append(rig_snapshot(1, "PENDING"));
    append(rig_snapshot(1, "RUNNING"));
    rig_start(NEVER, NEVER);
    RIG_AWAIT(rig.cursor.stamp != 0);
    rig_stop(NULL);
    if (_i)
        append(rig_snapshot(1, "FAILED"));
    rig_create(NEVER, NEVER, UNKNOWN);
    reader_restore(rig.reader, "1.txt", &rig.cursor, (struct file_problem){NULL, UNKNOWN});
    reader_restore(rig.reader, "2.txt", &rig.cursor, (struct file_problem){NULL, UNKNOWN});
    rig_launch();
    rig_catch_up();
    ck_assert_uint_eq(rig.file_batches, (size_t)_i);
    ck_assert_uint_eq(rig.snapshots, _i ? 2 : 0);
    ASSERT_HAS(rig_take(true), "gone:2.txt");
    ck_assert_int_eq(batch_queue_status(reader_batches(rig.reader)).files, 1);
    ck_assert_int_eq(batch_queue_status(reader_batches(rig.reader)).newest_modified,
                     rig.cursor.modified);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("read file");
    TCase *tests = sandbox_add_case(suite, "read file");

    tcase_add_loop_test(tests, every_writer_is_followed, 0, ROWS(writers));
    tcase_add_test(tests, an_append_is_read_from_the_last_snapshot);
    tcase_add_test(tests, a_listing_has_ended_only_if_all_its_jobs_have);
    tcase_add_loop_test(tests, a_write_torn_anywhere_shows_only_what_is_true, 0, 3);
    tcase_add_test(tests, an_unfinished_record_waits_with_no_stamp);
    tcase_add_test(tests, an_unfinished_record_is_used_once_it_has_settled);
    tcase_add_test(tests, a_record_cut_too_early_is_a_problem_until_it_is_completed);
    tcase_add_loop_test(tests, a_rewrite_in_place_waits_for_the_close_or_for_settle, 0, 2);
    tcase_add_test(tests, a_file_that_needs_decoding_is_read_from_its_start);
    tcase_add_test(tests, a_huge_file_comes_in_pieces_and_lets_fresh_changes_pass);
    tcase_add_loop_test(tests, a_file_that_is_no_capture_is_named_once, 0, 2);
    tcase_add_loop_test(tests, a_restored_file_is_read_only_as_far_as_it_changed, 0, 2);
    return suite;
}
