/* Host notes, as this release writes them and as release 1.1 left them. */
#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/follow/folder.h"
#include "common/base/process.h"
#include "daemon/store/lock.h"
#include "support/sandbox.h"
#include "support/test_main.h"

static const char *this_host(void)
{
    static char host[72];

    ck_assert_int_eq(gethostname(host, sizeof(host) - 1), 0);
    return host;
}

static const struct {
    const char *text;
    const char *host;
    int64_t pid;
} notes[] = {
    {"login1\nsome-boot\n42\n4711\n", "login1", 4711},
    {"4711 login1\n", "login1", 4711}, /* the `pid` of a follow of 1.1 */
    {"login1", "login1", UNKNOWN},     /* beside the socket of a daemon of 1.1 */
    {"", "", UNKNOWN},
};

START_TEST(a_note_gives_its_host_and_process)
{
    struct host_note note;

    sandbox_write("note", notes[_i].text);
    ck_assert(host_note_read("note", &note));
    ck_assert_str_eq(note.host, notes[_i].host);
    ck_assert_int_eq(note.pid, notes[_i].pid);
}
END_TEST

START_TEST(a_written_note_has_the_lines_that_release_1_1_reads_in_a_claim)
{
    struct stat directory;

    ck_assert_int_eq(stat(".", &directory), 0);
    ck_assert_int_eq(host_note_write("note", 0600), 0);

    const char *text = sandbox_read("note");
    const char *start = sandbox_format("%s\n", this_host());

    ck_assert_int_eq(strncmp(text, start, strlen(start)), 0);
    ASSERT_HAS(text, sandbox_format("\n%lld\n%d\n", (long long)directory.st_dev, getpid()));
    ck_assert_int_eq(test_count(text, "\n"), 4);
}
END_TEST

START_TEST(a_follow_of_release_1_1_is_respected_and_stopped_and_its_note_then_blocks_nothing)
{
    struct state_lock lock;
    struct error err;

    /* The child inherits the lock, and so stands in for the old process. */
    ck_assert_int_eq(state_lock_take(&lock, "follow", &err), 0);
    signal(SIGTERM, SIG_DFL);

    pid_t old = process_fork_dependant("old-follow");

    if (old == 0)
        _exit(pause());
    ck_assert_int_gt(old, 0);
    state_lock_release(&lock, "follow");
    sandbox_write("follow/pid", sandbox_format("%d %s\n", old, this_host()));

    ck_assert_int_eq(folder_take("follow", NULL, &lock, &err), -1);
    ASSERT_HAS(err.text, sandbox_format("runs here on %s, as process %d.", this_host(), old));
    ck_assert_int_eq(runner_stop("follow", &err), 1);

    int status = process_reap(old);

    ck_assert(WIFSIGNALED(status) && WTERMSIG(status) == SIGTERM);
    /* Taking a folder clears old ones out of the user's home. */
    setenv("XDG_STATE_HOME", sandbox_absolute("home"), 1);
    ck_assert_int_eq(folder_take("follow", NULL, &lock, &err), 0);
    state_lock_release(&lock, "follow");
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("lock");
    TCase *tests = sandbox_add_case(suite, "lock");

    tcase_add_loop_test(tests, a_note_gives_its_host_and_process, 0, ROWS(notes));
    tcase_add_test(tests, a_written_note_has_the_lines_that_release_1_1_reads_in_a_claim);
    tcase_add_test(
        tests, a_follow_of_release_1_1_is_respected_and_stopped_and_its_note_then_blocks_nothing);
    return suite;
}
