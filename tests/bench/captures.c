#include "captures.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "bench.h"
#include "common/base/units.h"

enum {
    FIRST_SUBMIT = 1756108800,
    WAIT_SECONDS = 2 * SNAPSHOT_SECONDS,
    OWNERS = 200,
    NODES = 500,
    RECENT_SPAN = 14 * HOUR,
};

static time_t recent_start; /* 0 unless captures_make_recent was called */

static time_t submit_time_of(int job)
{
    if (recent_start)
        return recent_start + job % RECENT_SPAN;
    return FIRST_SUBMIT + job - FIRST_JOB;
}

static struct label format_time(time_t moment, bool iso)
{
    struct label label;
    struct tm fields;

    gmtime_r(&moment, &fields);
    if (iso)
        strftime(label.text, sizeof(label.text), "%Y-%m-%dT%H:%M:%S", &fields);
    else
        strftime(label.text, sizeof(label.text), "%a %b %e %H:%M:%S UTC %Y", &fields);
    return label;
}

static void add_record(struct buffer *out, int job, const char *state, int seconds)
{
    bool running = strcmp(state, "RUNNING") == 0;
    bool pending = strcmp(state, "PENDING") == 0;
    bool failed = strcmp(state, "FAILED") == 0;
    time_t submit = submit_time_of(job);
    struct label submitted = format_time(submit, true);
    struct label started = format_time(submit + WAIT_SECONDS, true);
    struct label ended =
        format_time(submit + WAIT_SECONDS + (running || pending ? 2 * DAY : seconds), true);
    struct label node = label_printf("gpunode%03d", job % NODES);
    struct label home = label_printf("/home/user%03d/project/experiments", job % OWNERS);

    buffer_printf(out,
                  "JobId=%d JobName=train-%d\n"
                  "   UserId=user%03d(%d) GroupId=research_hpc_users(1200000000) MCS_label=N/A\n"
                  "   Priority=%d Nice=0 Account=lab%02d QOS=normal\n"
                  "   JobState=%s Reason=%s Dependency=(null)\n"
                  "   Requeue=1 Restarts=0 BatchFlag=1 Reboot=0 ExitCode=%d:0\n"
                  "   DerivedExitCode=0:0\n"
                  "   RunTime=%02d:%02d:%02d TimeLimit=2-00:00:00 TimeMin=N/A\n",
                  job, job % 977, job % OWNERS, 700000000 + job % OWNERS, 5000 + job % 3000,
                  job % 20, state,
                  failed    ? "NonZeroExitCode"
                  : pending ? "Priority"
                            : "None",
                  failed, seconds / HOUR, seconds / MINUTE % 60, seconds % 60);
    buffer_printf(out,
                  "   SubmitTime=%s EligibleTime=%s\n   AccrueTime=%s\n"
                  "   StartTime=%s EndTime=%s Deadline=N/A\n"
                  "   SuspendTime=None SecsPreSuspend=0 LastSchedEval=%s Scheduler=Backfill\n"
                  "   Partition=a100 AllocNode:Sid=login001.hpc.example.org:1484197\n"
                  "   ReqNodeList=(null) ExcNodeList=(null)\n   NodeList=%s\n   BatchHost=%s\n"
                  "   NumNodes=1 NumCPUs=4 NumTasks=1 CPUs/Task=1 ReqB:S:C:T=0:0:*:*\n"
                  "   ReqTRES=cpu=1,mem=9142M,node=1,billing=3,gres/gpu=2\n"
                  "   AllocTRES=cpu=4,mem=36568M,node=1,billing=9,gres/gpu=2,gres/gpu:ampere=2\n"
                  "   Socks/Node=* NtasksPerN:B:S:C=0:0:*:* CoreSpec=*\n   JOB_GRES=gpu:ampere:2\n"
                  "     Nodes=%s CPU_IDs=0-1,28-29 Mem=36568 GRES=%s\n",
                  submitted.text, submitted.text, submitted.text, started.text, ended.text,
                  started.text, node.text, node.text, node.text,
                  running ? "gpu:ampere:2(IDX:0-1)" : "");
    buffer_printf(out,
                  "   MinCPUsNode=1 MinMemoryCPU=9142M MinTmpDiskNode=0\n"
                  "   Features=(null) DelayBoot=00:00:00\n"
                  "   OverSubscribe=OK Contiguous=0 Licenses=(null) Network=(null)\n"
                  "   Command=%s/scripts/launch.sh\n   WorkDir=%s\n   StdErr=%s/slurm-%d.out\n"
                  "   StdIn=/dev/null\n   StdOut=%s/slurm-%d.out\n   Power=\n"
                  "   CpusPerTres=gres/gpu:2\n   TresPerNode=gres/gpu:2\n"
                  "   MailUser=user%03d@example.org MailType=END,FAIL\n\n",
                  home.text, home.text, home.text, job, home.text, job, job % OWNERS);
}

void captures_add_end(struct buffer *out, int job, const char *state, int step, int ran)
{
    time_t captured = submit_time_of(job) + WAIT_SECONDS + step * SNAPSHOT_SECONDS;

    buffer_printf(out, "Example HPC clusterJOB DETAILS FOR JOB %d\n\ncaptured %s\n\n", job,
                  format_time(captured, false).text);
    if (strcmp(state, "RUNNING") == 0)
        buffer_printf(out,
                      "MaxRAM=%d.%dG\nMaxVMSize=0G\nAveCPUFreq=2.%02dM\nAveDiskRead=%lld\n"
                      "AveDiskWrite=%lld\n\n",
                      1 + step / 4 % 30, (job + step) % 10, (job + 7 * step) % 100,
                      (long long)step * 38131226, (long long)step * step * 9890);
    add_record(out, job, state, MAX(ran, 0) * SNAPSHOT_SECONDS);
}

void captures_add(struct buffer *out, int job, const char *state, int step)
{
    captures_add_end(out, job, state, step, step);
}

static struct label path_of(int job)
{
    return label_printf("captures/%d.txt", job);
}

void captures_append(int job, struct buffer *text)
{
    int fd = open(path_of(job).text, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0644);

    require(fd >= 0 && write(fd, text->data, text->length) == (ssize_t)text->length &&
                close(fd) == 0,
            "cannot write %s", path_of(job).text);
    buffer_resize(text, 0);
}

void captures_remove(int job)
{
    unlink(path_of(job).text);
}

void captures_age(int job, int seconds)
{
    struct timespec then = {.tv_sec = time(NULL) - seconds};

    require(utimensat(AT_FDCWD, path_of(job).text, (struct timespec[]){then, then}, 0) == 0,
            "cannot age %s", path_of(job).text);
}

void captures_make_recent(void)
{
    recent_start = time(NULL) - 20 * (time_t)HOUR;
}

void captures_reset(void)
{
    recent_start = 0;
    remove_tree("captures");
    require(mkdir("captures", 0755) == 0, "cannot make captures/");
}
