#include "support/faults.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/herald.h"

const struct process_options *faults_options(void)
{
    static const char *env[] = {"LD_PRELOAD=" FAULTS_LIBRARY, NULL, NULL};
    static const struct process_options options = {.env = env};
    const char *inherited = getenv("ASAN_OPTIONS");
    /* AddressSanitizer otherwise insists on being the first library. */
    env[1] = sandbox_format("ASAN_OPTIONS=verify_asan_link_order=0:%s", inherited ? inherited : "");

    return &options;
}

struct process *faults_start_daemon(void)
{
    return herald_start_with(faults_options(), NULL);
}

void faults_set(const char *fault, long number)
{
    ck_assert_int_eq(symlink(sandbox_format("%ld", number), "fault.tmp"), 0);
    ck_assert_int_eq(rename("fault.tmp", fault), 0);
}

void faults_freeze(struct process *process)
{
    siginfo_t info;

    process_signal(process, SIGSTOP);
    ck_assert_int_eq(waitid(P_PID, (id_t)process_id(process), &info, WSTOPPED), 0);
}
