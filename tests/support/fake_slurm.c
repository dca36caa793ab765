#include "support/fake_slurm.h"

#include <sys/stat.h>

#include "support/sandbox.h"

void fake_slurm_program(const char *name, const char *script)
{
    const char *path = sandbox_format("bin/%s", name);

    sandbox_write(path,
                  sandbox_format("#!/bin/sh\necho \"%s $*\" >>calls\n"
                                 "case $1 in --local | --clusters=*) cluster=$1; shift; esac\n%s\n",
                                 name, script));
    ck_assert_int_eq(chmod(path, 0755), 0);
}

/* The collector passes no variables on. Perl waits in sleep(), which the fake clock replaces. */
const char *fake_slurm_delay(int seconds)
{
    fake_clock_start();
    return sandbox_format("LD_PRELOAD='%s' %s perl -e 'sleep %d'\n", CLOCK_LIBRARY,
                          fake_clock_variable(), seconds);
}

const struct process_options *fake_slurm_options(void)
{
    static const char *env[] = {NULL, "SQUEUE_STATES=PD", "SLURM_TIME_FORMAT=relative",
                                "SLURM_CONF=/the/slurm.conf", NULL};
    static const struct process_options options = {.env = env};

    env[0] = sandbox_format("PATH=%s:/usr/bin:/bin", sandbox_absolute("bin"));
    return &options;
}

void fake_slurm_stage(const char *before, const char *listing, const char *after)
{
    sandbox_write("before", before);
    sandbox_write("listing", listing);
    sandbox_write("after", after ? after : before);
    sandbox_write("calls", "");
    fake_slurm_program("squeue",
                       "env >environment\n"
                       "[ ! -e down ] || { echo Unable to contact >&2; exit 1; }\n"
                       "if rm asked 2>/dev/null; then cat after; else cat before; : >asked; fi");
    fake_slurm_program("scontrol",
                       "[ \"$2\" != config ] || exec cat config\n"
                       "[ \"$2\" = -d ] || set -- - \"$@\"\n"
                       "[ -n \"$5\" ] || exec cat listing\n"
                       "cat job.$5 2>/dev/null || { echo Invalid job id >&2; exit 1; }");
    fake_slurm_program("sacct", "echo Slurm accounting storage is disabled >&2; exit 1");
    fake_slurm_program("sinfo", "[ ! -e nodes ] || cat nodes");
    fake_slurm_program("sstat", "printf "
                                "'1.batch|2097152|mem=2097152\\n1.0|1048576|cpu=00:00:01,mem="
                                "3145728,vmem=9\\n1.extern||\\n'");
}

const char *fake_slurm_line(int id, const char *state, int restarts)
{
    return sandbox_format("%d|1001|%s|%d|" FAKE_SLURM_SUBMITTED "|768|" FAKE_SLURM_SUBMITTED
                          "|" FAKE_SLURM_SUBMITTED "|0:05|10:00|%d|N/A|main|node1|alice|\n",
                          id, state, restarts, id);
}

const char *fake_slurm_record(int id, const char *state, int restarts, const char *comment)
{
    static int calls;

    calls++;
    return sandbox_format(
        "JobId=%d JobName=job%d\n   UserId=alice(1001) GroupId=alice(1001)\n   Priority=%d "
        "Account=lab\n"
        "   JobState=%s\n   Requeue=1 Restarts=%d BatchFlag=1 ExitCode=3:0\n"
        "   RunTime=00:00:05 TimeLimit=00:10:00\n   SubmitTime=" FAKE_SLURM_SUBMITTED "\n"
        "   StartTime=2026-01-02T04:00:%02d EndTime=Unknown\n   NodeList=node1\n   NumNodes=1\n"
        "   Command=/job.sh\n   WorkDir=/\n   Comment=%s\n"
        "   StdErr=/err\n   StdIn=/dev/null\n   StdOut=/out\n\n",
        id, id, calls, state, restarts, calls % 60, comment);
}
