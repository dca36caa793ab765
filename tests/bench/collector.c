/* The collector on a large cluster, whose commands are stand-ins that print files. */
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/buffer.h"
#include "common/base/files.h"
#include "subject.h"

enum {
    JOBS = 100000,
    RUNNING_ONE_IN = 50,
    LATER_ROUNDS = 3,
};

#define SUBMITTED "2026-01-02T03:04:05"

/* Priorities and forecasts differ from one round to the next, as a scheduler's do. */
static void write_record(FILE *out, int id, const char *state, int round)
{
    fprintf(out,
            "JobId=%d JobName=train-%d\n   UserId=alice(1001) GroupId=alice(1001) MCS_label=N/A\n"
            "   Priority=%d Nice=0 Account=physics QOS=normal\n   JobState=%s Reason=Priority "
            "Dependency=(null)\n"
            "   Requeue=1 Restarts=0 BatchFlag=1 Reboot=0 ExitCode=0:0\n   DerivedExitCode=0:0\n"
            "   RunTime=00:00:00 TimeLimit=1-00:00:00 TimeMin=N/A\n   SubmitTime=" SUBMITTED
            " EligibleTime=" SUBMITTED "\n"
            "   AccrueTime=" SUBMITTED
            "\n   StartTime=2026-01-02T04:00:%02d EndTime=Unknown Deadline=N/A\n"
            "   SuspendTime=None SecsPreSuspend=0 LastSchedEval=2026-01-02T03:30:%02d "
            "Scheduler=Backfill\n"
            "   Partition=batch AllocNode:Sid=login1:4711\n   ReqNodeList=(null) "
            "ExcNodeList=(null)\n   NodeList=\n"
            "   NumNodes=1 NumCPUs=4 NumTasks=1 CPUs/Task=4 ReqB:S:C:T=0:0:*:*\n   "
            "TRES=cpu=4,mem=16G,node=1,billing=4\n"
            "   Socks/Node=* NtasksPerN:B:S:C=0:0:*:* CoreSpec=*\n   MinCPUsNode=4 "
            "MinMemoryNode=16G MinTmpDiskNode=0\n"
            "   Features=(null) DelayBoot=00:00:00\n   OverSubscribe=OK Contiguous=0 "
            "Licenses=(null) Network=(null)\n"
            "   Command=/home/alice/projects/language-models/run.sh\n   "
            "WorkDir=/home/alice/projects/language-models\n"
            "   StdErr=/home/alice/projects/language-models/slurm-%d.out\n   StdIn=/dev/null\n"
            "   StdOut=/home/alice/projects/language-models/slurm-%d.out\n   Power=\n\n",
            id, id, 1000 + round, state, round, round, id, id);
}

static void write_answers(void)
{
    FILE *queue = fopen("queue", "we");
    FILE *listings[] = {fopen("listing.0", "we"), fopen("listing.1", "we")};

    require(queue && listings[0] && listings[1], "cannot write the answers");
    for (int id = 1000000; id < 1000000 + JOBS; id++) {
        const char *state = id % RUNNING_ONE_IN ? "PENDING" : "RUNNING";

        fprintf(queue,
                "%d|1001|%s|0|" SUBMITTED "|0|" SUBMITTED "|" SUBMITTED
                "|0:00|1-00:00:00|%d|N/A|batch||alice|\n",
                id, state, id);
        write_record(listings[0], id, state, 0);
        write_record(listings[1], id, state, 1);
    }
    fclose(queue);
    fclose(listings[0]);
    fclose(listings[1]);
}

static void write_program(const char *path, const char *script)
{
    char *text = xasprintf("#!/bin/sh\n%s\n", script);

    require(files_replace(path, span_of(text), 0755) == 0, "cannot write %s", path);
    free(text);
}

/* Its CPU time so far, once the heartbeat shows one more good round. */
static double await_round(pid_t pid, struct buffer *heartbeat)
{
    for (;; sleep_until(now_seconds() + 0.05)) {
        struct buffer now = {0};

        files_read("captures/.heartbeat", 0, 4096, &now, &(struct stat){0});
        require(kill(pid, 0) == 0, "the collector has ended");
        if (now.length > 0 && !strstr(now.data, "good_round_ms=0") &&
            strcmp(now.data, buffer_text(heartbeat)) != 0) {
            buffer_free(heartbeat);
            *heartbeat = now;
            return subject_cpu_seconds(pid);
        }
        buffer_free(&now);
    }
}

/* Returns the CPU time of a later round, and the peak memory. */
static struct cost run_collector(const char *first_round)
{
    char *path = xasprintf("PATH=bin:%s", getenv("PATH"));
    struct buffer heartbeat = {0};

    unlink("captures/.heartbeat");

    pid_t pid = subject_start(
        COMMAND("env", path, JOBHERALD_PROGRAM, "capture", "captures", "--interval", "6s"));
    double first = await_round(pid, &heartbeat);
    double last = first;

    for (int round = 0; round < LATER_ROUNDS; round++)
        last = await_round(pid, &heartbeat);

    struct cost cost = {(last - first) / LATER_ROUNDS, subject_megabytes(pid, "VmHWM")};

    printf("  %s: %.1f CPU-s; a later one: %.2f; peak memory %.0f MB\n", first_round, first,
           cost.cpu_seconds, cost.megabytes);
    subject_finish(pid, SIGTERM);
    buffer_free(&heartbeat);
    free(path);
    return cost;
}

void bench_collector(void)
{
    printf("Collector: %d jobs, of which one in %d runs\n", JOBS, RUNNING_ONE_IN);
    write_answers();
    mkdir("bin", 0755);
    write_program("bin/squeue", "exec cat queue");
    write_program("bin/scontrol",
                  "[ \"$3\" != config ] || exec echo MinJobAge = 300 sec\n"
                  "if rm odd 2>/dev/null; then exec cat listing.1; fi; : >odd; exec cat listing.0");
    write_program("bin/sacct", "");
    write_program("bin/sinfo", "");
    write_program("bin/sstat", "");

    struct cost fresh = run_collector("The first round");
    struct cost restarted = run_collector("The first round after a restart");

    require(files_inode("captures/1000001.txt") > 0 && files_inode("captures/1099999.txt") > 0,
            "the collector wrote no files");
    print_target("a later round", MAX(fresh.cpu_seconds, restarted.cpu_seconds), 1.5, " s");
    print_target("memory", MAX(fresh.megabytes, restarted.megabytes) * 1e6 / (1 << 20), 64, " MiB");
    unlink("listing.0");
    unlink("listing.1");
}
