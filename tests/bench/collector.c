/* The collector on a large cluster, whose commands are stand-ins that print files. */
#include <pwd.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/buffer.h"
#include "common/base/files.h"
#include "common/base/units.h"
#include "subject.h"

enum {
    FIRST_ID = 1000000,
    JOBS = 100000,
    RUNNING_ONE_IN = 50,
    LATER_ROUNDS = 3,
    MAX_OWNERS = 16,
    /* With logs, the interval is the usual one, because it decides how many a round looks at. */
    LOG_INTERVAL_SECONDS = 30,
    BAR_ONE_IN = 4, /* of the running jobs */
    REDRAWS_A_SECOND = 10,
    LOG_START_SECONDS = 900, /* so each log is longer than one look reads */
};

struct owner {
    uid_t uid;
    struct label login;
};

struct cluster {
    struct owner owners[MAX_OWNERS];
    int owner_count;
    char logs[32];   /* a directory that every owner can enter */
    int log_seconds; /* how long the running jobs have written */
};

struct rounds {
    double cpu_seconds; /* of the collector */
    double all_seconds; /* with its children, of which the stand-ins are some */
};

#define SUBMITTED "2026-01-02T03:04:05"

/* Only root can read as other users. */
static void find_owners(struct cluster *cluster)
{
    for (const struct passwd *user; cluster->owner_count < MAX_OWNERS && (user = getpwent());)
        if (geteuid() == 0 || user->pw_uid == geteuid())
            cluster->owners[cluster->owner_count++] =
                (struct owner){user->pw_uid, label_printf("%s", user->pw_name)};
    endpwent();
    require(cluster->owner_count > 0, "this user is not in the list of users");
}

static const struct owner *owner_of(const struct cluster *cluster, int id)
{
    return &cluster->owners[id / RUNNING_ONE_IN % cluster->owner_count];
}

static struct label log_of(const struct cluster *cluster, int id)
{
    return label_printf("%s/slurm-%d.out", cluster->logs, id);
}

static void print_second(FILE *log, int id, int second)
{
    double loss = 2 + 100.0 / (second + 50);

    if (id / RUNNING_ONE_IN % BAR_ONE_IN != 0) {
        fprintf(log,
                "2026-01-02 04:%02d:%02d INFO epoch 1 | step %d/90000 | loss %.4f | lr 3.0e-04 | "
                "1843 tokens/s\n",
                second / 60 % 60, second % 60, second, loss);
        return;
    }
    for (int step = second * REDRAWS_A_SECOND; step < (second + 1) * REDRAWS_A_SECOND; step++)
        fprintf(log,
                "\rEpoch 1: %3d%%|##        | %d/90000 [%02d:%02d<2:10:00, 10.00it/s, loss=%.3f]",
                step / 900, step, second / 60, second % 60, loss);
}

static void grow_logs(struct cluster *cluster, int seconds)
{
    for (int id = FIRST_ID; id < FIRST_ID + JOBS; id += RUNNING_ONE_IN) {
        FILE *log = fopen(log_of(cluster, id).text, "ae");

        require(log && fchown(fileno(log), owner_of(cluster, id)->uid, (gid_t)-1) == 0,
                "cannot write a log");
        for (int second = 0; second < seconds; second++)
            print_second(log, id, cluster->log_seconds + second);
        fclose(log);
    }
    cluster->log_seconds += seconds;
}

/* Priorities and forecasts differ from one round to the next, as a scheduler's do. */
static void write_record(FILE *out, const struct cluster *cluster, int id, const char *state,
                         int round)
{
    const struct owner *owner = owner_of(cluster, id);
    struct label log = log_of(cluster, id);

    fprintf(out,
            "JobId=%d JobName=train-%d\n   UserId=%s(%u) GroupId=alice(1001) MCS_label=N/A\n"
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
            "   StdErr=%s\n   StdIn=/dev/null\n"
            "   StdOut=%s\n   Power=\n\n",
            id, id, owner->login.text, owner->uid, 1000 + round, state, round, round, log.text,
            log.text);
}

static void write_answers(const struct cluster *cluster)
{
    FILE *queue = fopen("queue", "we");
    FILE *listings[] = {fopen("listing.0", "we"), fopen("listing.1", "we")};

    require(queue && listings[0] && listings[1], "cannot write the answers");
    for (int id = FIRST_ID; id < FIRST_ID + JOBS; id++) {
        const char *state = id % RUNNING_ONE_IN ? "PENDING" : "RUNNING";

        fprintf(queue,
                "%d|%u|%s|0|" SUBMITTED "|0|" SUBMITTED "|" SUBMITTED
                "|0:00|1-00:00:00|%d|N/A|batch||%s|\n",
                id, owner_of(cluster, id)->uid, state, id, owner_of(cluster, id)->login.text);
        write_record(listings[0], cluster, id, state, 0);
        write_record(listings[1], cluster, id, state, 1);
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

/* Of the children that it has reaped. */
static double children_cpu_seconds(pid_t pid)
{
    enum {
        FIELDS_BEFORE = 14
    }; /* from the end of the program's name on */
    struct buffer text = {0};

    files_read(label_printf("/proc/%d/stat", pid).text, 0, 4096, &text, &(struct stat){0});

    struct span fields = span_of(strrchr(buffer_text(&text), ')'));

    for (int i = 0; i < FIELDS_BEFORE; i++)
        span_split(&fields, ' ');

    int64_t ticks = span_number(span_split(&fields, ' '));

    ticks += span_number(span_split(&fields, ' '));
    buffer_free(&text);
    return (double)ticks / (double)sysconf(_SC_CLK_TCK);
}

/* Its CPU time so far, once the heartbeat shows one more good round. */
static struct rounds await_round(pid_t pid, struct buffer *heartbeat)
{
    for (;; sleep_until(now_seconds() + 0.05)) {
        struct buffer now = {0};

        files_read("captures/.heartbeat", 0, 4096, &now, &(struct stat){0});
        require(kill(pid, 0) == 0, "the collector has ended");
        if (now.length > 0 && !strstr(now.data, "good_round_ms=0") &&
            strcmp(now.data, buffer_text(heartbeat)) != 0) {
            buffer_free(heartbeat);
            *heartbeat = now;

            double own = subject_cpu_seconds(pid);

            return (struct rounds){own, own + children_cpu_seconds(pid)};
        }
        buffer_free(&now);
    }
}

/* The mean of the next rounds, which follow those of `so_far`. `growing` may be NULL. */
static struct rounds measure_rounds(pid_t pid, struct buffer *heartbeat, struct rounds *so_far,
                                    struct cluster *growing)
{
    struct rounds before = *so_far;

    for (int round = 0; round < LATER_ROUNDS; round++) {
        if (growing)
            grow_logs(growing, LOG_INTERVAL_SECONDS);
        *so_far = await_round(pid, heartbeat);
    }
    return (struct rounds){(so_far->cpu_seconds - before.cpu_seconds) / LATER_ROUNDS,
                           (so_far->all_seconds - before.all_seconds) / LATER_ROUNDS};
}

static pid_t start_collector(int interval_seconds, const char *logs)
{
    char *path = xasprintf("PATH=bin:%s", getenv("PATH"));

    unlink("captures/.heartbeat");

    pid_t pid =
        subject_start(COMMAND("env", path, JOBHERALD_PROGRAM, "capture", "captures", "--interval",
                              label_printf("%ds", interval_seconds).text, "--logs", logs));

    free(path);
    return pid;
}

/* Raises `peak` to its peak memory, in MiB. */
static void stop_collector(pid_t pid, struct buffer *heartbeat, double *peak)
{
    double mebibytes = subject_megabytes(pid, "VmHWM");

    printf("; peak memory %.0f MiB\n", mebibytes);
    subject_finish(pid, SIGTERM);
    buffer_free(heartbeat);
    *peak = MAX(*peak, mebibytes);
}

/* Returns the cost of a later round. */
static struct rounds run_without_logs(const char *first_round, double *peak)
{
    struct buffer heartbeat = {0};
    pid_t pid = start_collector(6, "off");
    struct rounds so_far = await_round(pid, &heartbeat);

    printf("  %s: %.1f CPU-s", first_round, so_far.cpu_seconds);

    struct rounds later = measure_rounds(pid, &heartbeat, &so_far, NULL);

    printf("; a later one: %.2f, and %.2f with children", later.cpu_seconds, later.all_seconds);
    stop_collector(pid, &heartbeat, peak);
    return later;
}

static void require_work_was_seen(void)
{
    for (int id = FIRST_ID; id < FIRST_ID + JOBS; id += RUNNING_ONE_IN) {
        struct buffer file = {0};

        files_read(label_printf("captures/%d.txt", id).text, 0, 1 << 20, &file, &(struct stat){0});
        require(strstr(buffer_text(&file), "LogWorkAge=") && !strstr(buffer_text(&file), "Cause="),
                "job %d is not seen to work", id);
        buffer_free(&file);
    }
}

/* Returns the CPU time of a later round, with children. It takes four rounds to see every log. */
static double run_with_logs(struct cluster *cluster, double *peak)
{
    struct buffer heartbeat = {0};

    grow_logs(cluster, LOG_START_SECONDS);

    pid_t pid = start_collector(LOG_INTERVAL_SECONDS, "facts");
    struct rounds so_far = await_round(pid, &heartbeat);
    struct rounds first_looks = measure_rounds(pid, &heartbeat, &so_far, cluster);
    struct rounds later = measure_rounds(pid, &heartbeat, &so_far, cluster);

    printf("  With the logs of %d owners, and children: a round of first looks %.2f CPU-s; a later "
           "one %.2f",
           cluster->owner_count, first_looks.all_seconds, later.all_seconds);
    stop_collector(pid, &heartbeat, peak);
    require_work_was_seen();
    return later.all_seconds;
}

void bench_collector(void)
{
    struct cluster cluster = {.logs = "/tmp/bench-logs-XXXXXX"};
    double peak = 0;

    printf("Collector: %d jobs, of which one in %d runs\n", JOBS, RUNNING_ONE_IN);
    require(mkdtemp(cluster.logs) && chmod(cluster.logs, 0755) == 0,
            "cannot make a directory for the logs");
    find_owners(&cluster);
    write_answers(&cluster);
    mkdir("bin", 0755);
    write_program("bin/squeue", "exec cat queue");
    write_program("bin/scontrol",
                  "[ \"$3\" != config ] || exec echo MinJobAge = 300 sec\n"
                  "if rm odd 2>/dev/null; then exec cat listing.1; fi; : >odd; exec cat listing.0");
    write_program("bin/sacct", "");
    write_program("bin/sinfo", "");
    write_program("bin/sstat", "");

    struct rounds fresh = run_without_logs("The first round", &peak);
    struct rounds restarted = run_without_logs("The first round after a restart", &peak);
    double with_logs = run_with_logs(&cluster, &peak);

    require(files_inode("captures/1000001.txt") > 0 && files_inode("captures/1099999.txt") > 0,
            "the collector wrote no files");
    print_target("a later round", MAX(fresh.cpu_seconds, restarted.cpu_seconds), 1.5, " s");
    print_target("the logs' part of a round",
                 with_logs - (fresh.all_seconds + restarted.all_seconds) / 2, 0.5, " s");
    print_target("memory", peak, 64, " MiB");
    remove_tree(cluster.logs);
    unlink("listing.0");
    unlink("listing.1");
}
