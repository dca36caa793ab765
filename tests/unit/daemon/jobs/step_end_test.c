/* Which values of DerivedExitCode, and which findings, show that a step failed in this run. */
#include "daemon/message/alert.h"
#include "support/fake_job.h"
#include "unit/common/capture/capture_rig.h"

#define WELL "1:completed"
#define BADLY "1:completed 1:completed_with_errors"

static const struct {
    const char *waiting; /* DerivedExitCode while the run waited; NULL if that was not seen */
    struct fake_job end;
    const char *events;
    const char *says;
    const char *never_says;
} ends[] = {
#define COMPLETED(code, ...)                                                                       \
    {                                                                                              \
        .id = 1, .state = "COMPLETED", .derived_exit_code = code, __VA_ARGS__                      \
    }
    /* A helper was stopped. */
    {NULL, COMPLETED("0:15"), WELL, "completed after", "step"},
    {NULL, COMPLETED("0:9"), WELL, "completed after", "step"},
    {NULL, COMPLETED("0:2"), WELL, "completed after", "step"},
    {NULL, COMPLETED("143:0"), WELL, "completed after", "step"},
    {NULL, {.id = 1, .derived_exit_code = "0:9"}, "1:failed", "code 1 after", "step"},
    /* A step failed. */
    {NULL, COMPLETED("0:11"), BADLY, "a step was killed by SIGSEGV", "memory"},
    {NULL, COMPLETED("0:125"), BADLY, "a step ran out of memory", "killed"},
    {NULL, COMPLETED("139:0"), BADLY, "a step exited with code 139", "code 11"},
    {NULL, COMPLETED("0:9", .lines = "FailedStep=0\nStepExitCode=0:9\n"), BADLY,
     "step 0 was killed by SIGKILL", "a step"},
    {NULL,
     {.id = 1, .exit_code = 137, .derived_exit_code = "0:9"},
     "1:failed",
     "One of its steps was killed by SIGKILL",
     "SIGTERM"},
    /* An earlier run's step failed. */
    {NULL, COMPLETED("3:0", .restarts = 1), WELL, "completed after", "step"},
    {"0:125", COMPLETED("0:125", .restarts = 1), WELL, "completed after", "memory"},
    {"0:125",
     {.id = 1, .derived_exit_code = "0:125", .restarts = 1},
     "1:failed",
     "code 1 after",
     "memory"},
    /* The last run's step failed. */
    {"0:15", COMPLETED("3:0", .restarts = 1), BADLY, "a step exited with code 3", "SIGTERM"},
    {"0:0",
     {.id = 1, .derived_exit_code = "0:125", .restarts = 1},
     "1:failed",
     "ran out of memory in a job step",
     "code 1"},
    {"3:0", COMPLETED("3:0", .restarts = 1, .lines = "FailedStep=1\nStepExitCode=3:0\n"), BADLY,
     "step 1 exited with code 3", "a step"},
    /* sacct may have taken 128 off. */
    {NULL,
     {.id = 1, .exit_code = 127, .lines = "ExitCodeOr=255\n"},
     "1:failed",
     "exited with code 127 or 255 after",
     "PATH"},
    {NULL,
     {.id = 1, .exit_code = 11, .lines = "ExitCodeOr=139\nCause=tape_offline\n"},
     "1:failed",
     "exit 11 or 139",
     "SIGSEGV"},
    {NULL, COMPLETED("200:0", .lines = "FailedStep=0\nStepExitCode=11:0\nStepExitCodeOr=139\n"),
     BADLY, "step 0 exited with code 11 or 139", "code 200"},
    {NULL, COMPLETED("200:0", .lines = "FailedStep=0\nStepExitCode=11:0\nStepExitCodeOr=139\n"),
     BADLY, "accounting cannot tell exit 11 from 139.", "200"},
    {NULL,
     {.id = 1, .exit_code = 1, .lines = "ExitCodeOr=129\n"},
     "1:failed",
     "\nSlurm's accounting cannot tell exit 1 from 129.\n",
     "SIGHUP"},
    /* The log may show which it was. */
    {NULL,
     {.id = 1, .exit_code = 1, .lines = "ExitCodeOr=129\nCause=python_exception\n"},
     "1:failed",
     "\nexit 1 · ",
     "129"},
    {NULL,
     {.id = 1, .exit_code = 11, .lines = "ExitCodeOr=139\nCause=segmentation_fault\n"},
     "1:failed",
     "\nexit 139 · ",
     "cannot tell"},
    {NULL,
     {.id = 1, .exit_code = 2, .lines = "ExitCodeOr=130\nCause=python_exception\n"},
     "1:failed",
     "cannot tell exit 2 from 130",
     "exit 2 · "},
};

START_TEST(a_step_is_blamed_only_if_it_failed_in_this_run)
{
    const char *before = "";

    if (ends[_i].waiting)
        before = fake_job_snapshot(
            FAKE_JOB(1, .state = "PENDING", .restarts = 1, .derived_exit_code = ends[_i].waiting));

    const struct rig *rig = rig_of(sandbox_format("%s%s", before, fake_job_snapshot(ends[_i].end)));
    struct message message = alert_compose(rig->events.items[rig->events.count - 1], false);
    const char *text = sandbox_keep(message_text(&message, false));

    message_free(&message);
    ck_assert_str_eq(rig_kinds(rig, EVENTS_ENDS | EVENT_BIT(EVENT_COMPLETED_WITH_ERRORS)),
                     ends[_i].events);
    ASSERT_HAS(text, ends[_i].says);
    ASSERT_LACKS(text, ends[_i].never_says);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("step_end");
    TCase *tests = sandbox_add_case(suite, "step_end");

    tcase_add_loop_test(tests, a_step_is_blamed_only_if_it_failed_in_this_run, 0, ROWS(ends));
    return suite;
}
