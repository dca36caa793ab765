/* What `check` finds in a watched directory. */
#include "cli/directory_check.h"

#include <errno.h>

#include "support/sandbox.h"
#include "support/test_main.h"

START_TEST(files_captures_and_jobs_are_counted)
{
    struct watch_settings watch = {.directory = sandbox_keep(xstrdup("c")), .recursive = true};

    fake_clock_start(); /* so that the check never runs out of time */
    strings_add(&watch.patterns, "*.txt");
    sandbox_copy(CAPTURES_DIR "/site/242645.txt", "c/a.txt");
    sandbox_copy(CAPTURES_DIR "/site/242645.txt", "c/copy.txt");
    sandbox_copy(CAPTURES_DIR "/site/67830.txt", "c/sub/new.txt");
    sandbox_write("c/notes.txt", "Some notes.\n");
    sandbox_write("c/other.log", "");
    sandbox_age("c/a.txt", 100);
    sandbox_age("c/copy.txt", 100);
    sandbox_age("c/notes.txt", 100);

    const struct directory_check *check = sandbox_keep(directory_check_watches(&watch, 1));

    ck_assert(check->answered && check->listed_all && check->read_all);
    ck_assert_int_eq(check->files, 4);
    ck_assert_int_eq(check->others, 1);
    ck_assert_int_eq(check->captures, 3);
    ck_assert_int_eq(check->jobs, 2);
    ck_assert_str_eq(check->newest, "sub/new.txt");
    ck_assert_int_eq(check->unusable, 1);
    ASSERT_HAS(check->examples[0], "notes.txt: ");
    strings_free(&watch.patterns);
}
END_TEST

START_TEST(each_watch_has_its_own_error)
{
    struct watch_settings watches[] = {{.directory = sandbox_keep(xstrdup("missing"))},
                                       {.directory = sandbox_keep(xstrdup("file"))}};

    fake_clock_start();
    sandbox_write("file", "");

    const struct directory_check *checks =
        sandbox_keep(directory_check_watches(watches, ARRAY_SIZE(watches)));

    ck_assert_int_eq(checks[0].error, ENOENT);
    ck_assert_int_eq(checks[1].error, ENOTDIR);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("directory check");
    TCase *tests = sandbox_add_case(suite, "directory check");

    tcase_add_test(tests, files_captures_and_jobs_are_counted);
    tcase_add_test(tests, each_watch_has_its_own_error);
    return suite;
}
