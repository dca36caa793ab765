#include "support/faults.h"

#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/herald.h"

const struct process_options *faults_options(void)
{
    static const struct process_options options = {.faults = true};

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
