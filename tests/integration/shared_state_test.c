/* A state on a shared filesystem, which preload/faults.c pretends. tests/nfs has the real thing. */
#include <errno.h>
#include <unistd.h>

#include "support/faults.h"
#include "support/herald.h"

#define ON_HOST(number, ...) on_host(number, ARGS(__VA_ARGS__, "-c", "jobherald.ini"))

static struct command_result on_host(long number, const char *const *args)
{
    faults_set(FAULT_NFS_HOST, number);
    return herald_command(faults_options(), args);
}

static struct process *start_on_host(long number)
{
    faults_set(FAULT_NFS_HOST, number);
    return faults_start_daemon();
}

static struct process *tell_of_a_job(struct receiver *hook)
{
    HERALD_CONFIGURE("poll_interval = 100ms\n", receiver_section(hook, "hook"));
    fake_job_append(FAKE_JOB(1));

    struct process *daemon = start_on_host(1);

    process_await_stderr(daemon, "sent job 1 ");
    return daemon;
}

START_TEST(another_host_is_refused_with_the_remedy)
{
    struct receiver *hook = RECEIVER(RECEIVER_WEBHOOK);
    struct process *daemon = tell_of_a_job(hook);
    const struct command_result refused[] = {ON_HOST(2, "run"), ON_HOST(2, "status"),
                                             ON_HOST(2, "history"),
                                             ON_HOST(2, "queue", "drop", "hook")};

    for (int i = 0; i < ROWS(refused); i++) {
        ASSERT_STATUS(refused[i], 1);
        ASSERT_HAS(refused[i].err, "in use on the host host1");
        ASSERT_HAS(refused[i].err, "state/host");
    }
    ASSERT_HAS(ON_HOST(1, "history").out, "failed");
    ASSERT_HAS(process_stderr(daemon), "not on a local disk");
    ck_assert_str_eq(herald_all_told(hook), "1:failed");
}
END_TEST

START_TEST(a_state_moves_after_a_stop_or_when_its_claim_is_removed)
{
    struct receiver *hook = RECEIVER(RECEIVER_WEBHOOK);

    process_stop(tell_of_a_job(hook));
    ASSERT_HAS(ON_HOST(2, "history").out, "failed");
    process_kill(start_on_host(2));
    process_kill(start_on_host(2));
    ASSERT_STATUS(ON_HOST(3, "run"), 1);
    sandbox_remove("state/host");
    start_on_host(3);
    ck_assert_str_eq(herald_all_told(hook), "1:failed");
}
END_TEST

START_TEST(a_daemon_whose_claim_was_taken_stops_writing)
{
    struct receiver *hook = RECEIVER(RECEIVER_WEBHOOK);
    struct process *daemon = tell_of_a_job(hook);

    sandbox_write("claim", "host2\n");
    ck_assert_int_eq(rename("claim", "state/host"), 0);
    process_await_stderr(daemon, "in use on the host host2");
    fake_job_append(FAKE_JOB(2));
    sandbox_remove("state/host");
    process_await_stderr(daemon, "can be saved again");
    ck_assert_str_eq(herald_all_told(hook), "1:failed 2:failed");
}
END_TEST

START_TEST(the_loss_of_the_mapped_file_is_survived)
{
    struct receiver *hook = RECEIVER(RECEIVER_WEBHOOK);
    struct process *daemon = tell_of_a_job(hook);

    ck_assert_int_eq(truncate("state/state.db-shm", 0), 0);
    fake_job_append(FAKE_JOB(2));
    process_await_stderr(daemon, "SIGBUS");
    ck_assert_str_eq(herald_all_told(hook), "1:failed 2:failed");
}
END_TEST

static const struct {
    int error;
    const char *logged;
} write_errors[] = {
    {EIO, "disk I/O error: Input/output error. "},
    {EINPROGRESS, "disk I/O error. "},
};

START_TEST(an_io_error_names_only_a_possible_cause_and_passes)
{
    struct receiver *hook = RECEIVER(RECEIVER_WEBHOOK);
    struct process *daemon = tell_of_a_job(hook);

    faults_set(FAULT_WRITE_ERROR, write_errors[_i].error);
    fake_job_append(FAKE_JOB(2));
    process_await_stderr(daemon, "cannot save the database");
    ASSERT_LACKS(process_stderr(daemon), "in progress");
    ASSERT_HAS(process_stderr(daemon), write_errors[_i].logged);
    faults_set(FAULT_WRITE_ERROR, 0);
    ck_assert_str_eq(herald_all_told(hook), "1:failed 2:failed");
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("shared_state");
    TCase *tests = sandbox_add_case(suite, "shared_state");

    tcase_add_test(tests, another_host_is_refused_with_the_remedy);
    tcase_add_test(tests, a_state_moves_after_a_stop_or_when_its_claim_is_removed);
    tcase_add_test(tests, a_daemon_whose_claim_was_taken_stops_writing);
    tcase_add_test(tests, the_loss_of_the_mapped_file_is_survived);
    tcase_add_loop_test(tests, an_io_error_names_only_a_possible_cause_and_passes, 0,
                        ROWS(write_errors));
    return suite;
}
