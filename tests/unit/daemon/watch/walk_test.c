/* Which files a walk finds, and which it leaves alone. */
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "daemon/watch/walk.h"
#include "support/sandbox.h"
#include "support/test_main.h"

static const struct {
    const char *patterns;
    const char *name;
    bool wanted;
} names[] = {
    {"", "1.txt", true},
    {"*", "1", true},
    {"*", ".1.txt", false},
    {"*", "1.tmp", false},
    {"*.txt", "1.txt", true},
    {"*.txt", "txt", false},
    {"*.txt", "1.txt.gz", false},
    {"*.txt, job-[0-9]*", "job-7", true},
    {"*.txt, job-[0-9]*", "job-x", false},
    {"*.t?t", "1.txt", true},
};

START_TEST(names_are_matched_against_globs)
{
    struct strings patterns = {0};

    strings_add_split(&patterns, names[_i].patterns);
    ck_assert_int_eq(walk_wants(&patterns, names[_i].name), names[_i].wanted);
    strings_free(&patterns);
}
END_TEST

struct findings {
    struct strings paths;
    size_t limit;
    int error;
};

static bool file_cb(void *context, const struct walk_file *file)
{
    struct findings *findings = context;
    struct stat status;

    ck_assert_int_eq(fstatat(file->directory_fd, file->name, &status, 0), 0);
    strings_add(&findings->paths, file->path);
    return findings->paths.count != findings->limit;
}

static void error_cb(void *context, const char *path, int error)
{
    (void)path;
    ((struct findings *)context)->error = error;
}

static bool run(struct findings *findings, const char *root, bool recursive)
{
    struct walker walker = {
        .recursive = recursive, .file = file_cb, .error = error_cb, .context = findings};

    return walk(&walker, root);
}

START_TEST(only_regular_files_outside_dot_directories_are_found)
{
    struct findings findings = {0};

    sandbox_write("tree/1", "");
    sandbox_write("tree/a/b/2", "");
    sandbox_write("tree/.hidden/3", "");
    ck_assert_int_eq(mkfifo("tree/fifo", 0600), 0);
    ck_assert_int_eq(symlink("1", "tree/link"), 0);
    ck_assert_int_eq(symlink(".", "tree/loop"), 0);
    ck_assert_int_eq(symlink("tree", "root"), 0);
    ck_assert(run(&findings, "root", _i));
    ck_assert_str_eq(sandbox_keep(strings_join(&findings.paths, " ")), _i ? "1 a/b/2" : "1");
    ck_assert_int_eq(findings.error, 0);
    strings_free(&findings.paths);
}
END_TEST

START_TEST(a_walk_can_be_stopped)
{
    struct findings findings = {.limit = 1};

    sandbox_write("tree/1", "");
    sandbox_write("tree/2", "");
    sandbox_write("tree/a/3", "");
    ck_assert(!run(&findings, "tree", true));
    ck_assert_uint_eq(findings.paths.count, 1);
    strings_free(&findings.paths);
}
END_TEST

START_TEST(a_missing_root_and_too_deep_a_tree_are_reported)
{
    struct findings findings = {0};

    run(&findings, "tree", true);
    ck_assert_int_eq(findings.error, ENOENT);
    sandbox_write(sandbox_format("tree/%s1", sandbox_repeat("d/", WALK_MAX_DEPTH)), "");
    sandbox_write(sandbox_format("tree/%s2", sandbox_repeat("d/", WALK_MAX_DEPTH + 1)), "");
    run(&findings, "tree", true);
    ck_assert_int_eq(findings.error, ENAMETOOLONG);
    ck_assert_uint_eq(findings.paths.count, 1);
    strings_free(&findings.paths);
}
END_TEST

START_TEST(a_path_is_not_opened_through_a_link)
{
    int here = open(".", O_PATH);
    const char *name;

    sandbox_write("real/1", "");
    ck_assert_int_eq(symlink("real", "link"), 0);
    ck_assert_int_eq(walk_open_parent(here, "link/1", &name), -1);
    ck_assert(walk_is_gone(errno));
    ck_assert_int_eq(close(walk_open_parent(here, "real/1", &name)), 0);
    ck_assert_str_eq(name, "1");
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("walk");
    TCase *tests = sandbox_add_case(suite, "walk");

    tcase_add_loop_test(tests, names_are_matched_against_globs, 0, ROWS(names));
    tcase_add_loop_test(tests, only_regular_files_outside_dot_directories_are_found, 0, 2);
    tcase_add_test(tests, a_walk_can_be_stopped);
    tcase_add_test(tests, a_missing_root_and_too_deep_a_tree_are_reported);
    tcase_add_test(tests, a_path_is_not_opened_through_a_link);
    return suite;
}
