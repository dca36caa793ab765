/* Where a script's path ends, and its arguments begin. */
#include "common/model/snapshot.h"

#include "support/test_main.h"

static const struct {
    const char *command;
    const char *name;
    const char *work_dir;
    const char *script;
} rows[] = {
    {"/a/run.sh", "x", "/a", "/a/run.sh"},
    {"/a/run.sh --password hunter2", NULL, NULL, "/a/run.sh"},
    {"./run.sh hunter2", "run.sh", "/a", "./run.sh"},
    {"python train.py hunter2", "python", "/a", "python"},
    {"/bin/bash", "interactive", "/a", "/bin/bash"},
    {"/a/my work/run.sh hunter2", "x", "/a/my work", "/a/my work/run.sh"},
    {"/a/my work/bin/run.sh hunter2", NULL, "/a/my work/data", "/a/my work/bin/run.sh"},
    {"/a/my work/run 1/go.sh hunter2", "go.sh", "/b", "/a/my work/run 1/go.sh"},
    {"/a/my work/run 1 a=b/go.sh hunter2", "go.sh", "/a/my work/run 1 a=b",
     "/a/my work/run 1 a=b/go.sh"},
    {"/a/my run.sh hunter2", "my run.sh", "/a", "/a/my run.sh"},
    /* Arguments that end as the name does. */
    {"/a/run.sh hunter2 b/run.sh", "run.sh", "/a", "/a/run.sh"},
    {"/a/run.sh hunter2 b/go.sh", "go.sh", "/a", "/a/run.sh"},
    {"/a/run --password hunter2 b/go.sh", "go.sh", "/a", "/a/run"},
    {"/a/run hunter2 /b/go.sh", "go.sh", "/a", "/a/run"},
    {"/a/run hunter2 src/train.py", "train.py", "/a", "/a/run"},
    {"/a/run key=hunter2/train.py", "train.py", "/a", "/a/run"},
    {"/a/run hunter2 out/train", "train", "/a", "/a/run"},
    /* Nothing shows that this space is the path's. */
    {"/opt/My Tools/run.sh hunter2", "x", "/a", "/opt/My"},
};

START_TEST(the_script_has_no_arguments)
{
    struct snapshot job = {
        .command = rows[_i].command, .name = rows[_i].name, .work_dir = rows[_i].work_dir};
    struct span script = snapshot_script(&job);

    ck_assert_msg(span_is(script, rows[_i].script), "%.*s", (int)span_length(script), script.start);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("script");
    TCase *tests = tcase_create("script");

    tcase_add_loop_test(tests, the_script_has_no_arguments, 0, ROWS(rows));
    suite_add_tcase(suite, tests);
    return suite;
}
