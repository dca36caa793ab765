/* Prints the lines of tests/captures/site/242645.txt, in their order, with other values. */
#include "support/fake_job.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "support/sandbox.h"

static const struct {
    const char *state;
    const char *reason;
} usual_reasons[] = {
    {"PENDING", "Priority"},          {"FAILED", "NonZeroExitCode"}, {"TIMEOUT", "TimeLimit"},
    {"OUT_OF_MEMORY", "OutOfMemory"}, {"NODE_FAIL", "NodeDown"},     {"DEADLINE", "DeadLine"},
};

static bool is(const struct fake_job *job, const char *state)
{
    return strcmp(job->state, state) == 0;
}

static const char *text_or(const char *text, const char *otherwise)
{
    return text ? text : otherwise;
}

static int number_or(int number, int otherwise)
{
    return number ? number : otherwise;
}

static const char *usual_reason(const struct fake_job *job)
{
    for (size_t i = 0; i < sizeof(usual_reasons) / sizeof(usual_reasons[0]); i++) {
        if (is(job, usual_reasons[i].state))
            return usual_reasons[i].reason;
    }
    return "None";
}

static void fill_in_defaults(struct fake_job *job)
{
    job->state = text_or(job->state, "FAILED");
    job->reason = text_or(job->reason, usual_reason(job));
    job->exit_code = number_or(job->exit_code, is(job, "FAILED") && job->signal == 0);
    job->derived_exit_code = text_or(job->derived_exit_code, "0:0");
    job->name = text_or(job->name, "train");
    job->user = text_or(job->user, sandbox_format("user%d", job->id));
    job->account = text_or(job->account, "physics");
    job->qos = text_or(job->qos, "normal");
    job->partition = text_or(job->partition, "batch");
    job->command = text_or(job->command, sandbox_format("/home/%s/run.sh", job->user));
    job->mail_user = text_or(job->mail_user, sandbox_format("%s@example.org", job->user));
    job->nodes = text_or(job->nodes, "node001");
    job->node_count = number_or(job->node_count, 1);
    job->cpus = number_or(job->cpus, 4);
    job->memory_mb = number_or(job->memory_mb, 8192);
    job->wait_seconds = number_or(job->wait_seconds, 60);
    job->limit_seconds = number_or(job->limit_seconds, 7200);
    if (!is(job, "PENDING") && !job->has_not_run)
        job->run_seconds = number_or(job->run_seconds, is(job, "RUNNING") ? 300 : 600);
    if (!job->submitted)
        job->submitted = FAKE_JOB_SUBMITTED;
    if (!job->captured)
        job->captured = job->submitted + job->wait_seconds + job->run_seconds;
}

static const char *slurm_time(time_t when)
{
    struct tm parts;
    char text[32];

    strftime(text, sizeof(text), "%Y-%m-%dT%H:%M:%S", gmtime_r(&when, &parts));
    return sandbox_format("%s", text);
}

static const char *slurm_duration(int seconds)
{
    int days = seconds / 86400;

    return sandbox_format("%s%02d:%02d:%02d", days ? sandbox_format("%d-", days) : "",
                          seconds / 3600 % 24, seconds / 60 % 60, seconds % 60);
}

static void print_envelope(FILE *out, const struct fake_job *job)
{
    struct tm parts;
    char date[64];

    strftime(date, sizeof(date), "%a %b %e %H:%M:%S UTC %Y", gmtime_r(&job->captured, &parts));
    fprintf(out, "UCT HPC clusterJOB DETAILS FOR JOB %d\n\ncaptured %s\n\n", job->id, date);
    if (job->max_ram && is(job, "RUNNING"))
        fprintf(out,
                "MaxRAM=%s\nMaxVMSize=0G\nAveCPUFreq=1M\nAveDiskRead=2038131226\n"
                "AveDiskWrite=1539890\n\n",
                job->max_ram);
    if (job->lines)
        fprintf(out, "%s\n", job->lines);
}

static void print_identity(FILE *out, const struct fake_job *job)
{
    if (!job->no_job_id_line) {
        fprintf(out, "JobId=%d ", job->id);
        if (job->array_task_id)
            fprintf(out, "ArrayJobId=%d ArrayTaskId=%s ", number_or(job->array_job_id, job->id),
                    job->array_task_id);
        fprintf(out, "JobName=%s\n   UserId=", job->name);
    }
    fprintf(out, "%s(700000001 Ada Example) GroupId=hpc_users(1200000000) MCS_label=N/A\n",
            job->user);
    fprintf(out, "   Priority=7603 Nice=0 Account=%s QOS=%s\n", job->account, job->qos);
    fprintf(out, "   JobState=%s Reason=%s Dependency=%s\n", job->state, job->reason,
            job->dependency ? job->dependency : "(null)");
    fprintf(out, "   Requeue=1 Restarts=%d BatchFlag=%d Reboot=0 ExitCode=%d:%d\n", job->restarts,
            !job->is_interactive, job->exit_code, job->signal);
    fprintf(out, "   DerivedExitCode=%s\n", job->derived_exit_code);
}

static void print_times(FILE *out, const struct fake_job *job)
{
    const char *submitted = slurm_time(job->submitted);
    const char *eligible = slurm_time(job->submitted + job->held_seconds);
    time_t start = job->submitted + job->wait_seconds;
    time_t end = start + (is(job, "RUNNING") ? job->limit_seconds : job->run_seconds);

    if (job->dependency && is(job, "PENDING"))
        eligible = "Unknown";
    fprintf(out, "   RunTime=%s TimeLimit=%s TimeMin=N/A\n", slurm_duration(job->run_seconds),
            slurm_duration(job->limit_seconds));
    fprintf(out, "   SubmitTime=%s EligibleTime=%s\n   AccrueTime=%s\n", submitted, eligible,
            submitted);
    if (is(job, "PENDING"))
        fputs("   StartTime=Unknown EndTime=Unknown Deadline=N/A\n", out);
    else
        fprintf(out, "   StartTime=%s EndTime=%s Deadline=N/A\n", slurm_time(start),
                slurm_time(end));
    fprintf(out, "   SuspendTime=None SecsPreSuspend=0 LastSchedEval=%s Scheduler=Main\n",
            slurm_time(start));
}

static void print_node_details(FILE *out, const struct fake_job *job)
{
    const char *gres = job->gpus ? sandbox_format("gpu:ampere:%d", job->gpus) : "(null)";

    fprintf(out, "   JOB_GRES=%s\n     Nodes=%s CPU_IDs=0-%d Mem=%d GRES=", gres, job->nodes,
            job->cpus / job->node_count - 1, job->memory_mb / job->node_count);
    if (job->gpus && is(job, "RUNNING"))
        fprintf(out, "%s(IDX:%s)", gres,
                job->gpus > 1 ? sandbox_format("0-%d", job->gpus - 1) : "0");
    fputc('\n', out);
}

/* "gpu01" for "gpu[01-04]". */
static const char *first_host(const char *list)
{
    int stem = (int)strcspn(list, "[,");
    const char *range = list + stem + (list[stem] == '[');

    return sandbox_format("%.*s%.*s", stem, list, (int)strspn(range, "0123456789"), range);
}

static void print_resources(FILE *out, const struct fake_job *job)
{
    bool placed = !is(job, "PENDING") && !job->has_not_run;
    const char *tres = sandbox_format("cpu=%d,mem=%dM,node=%d,billing=%d%s", job->cpus,
                                      job->memory_mb, job->node_count, job->cpus,
                                      job->gpus ? sandbox_format(",gres/gpu=%d", job->gpus) : "");

    fprintf(out, "   Partition=%s AllocNode:Sid=login001:1484197\n", job->partition);
    fprintf(out, "   ReqNodeList=(null) ExcNodeList=(null)\n   NodeList=%s\n",
            placed ? job->nodes : "");
    if (placed)
        fprintf(out, "   BatchHost=%s\n", first_host(job->nodes));
    fprintf(out, "   NumNodes=%d NumCPUs=%d NumTasks=1 CPUs/Task=%d ReqB:S:C:T=0:0:*:*\n",
            job->node_count, job->cpus, job->cpus);
    fprintf(out, "   ReqTRES=%s\n   AllocTRES=%s", tres, placed ? tres : "(null)");
    if (placed && job->gpus)
        fprintf(out, ",gres/gpu:ampere=%d", job->gpus);
    fputs("\n   Socks/Node=* NtasksPerN:B:S:C=0:0:*:* CoreSpec=*\n", out);
    if (placed)
        print_node_details(out, job);
    fprintf(out, "   MinCPUsNode=1 MinMemoryNode=%dM MinTmpDiskNode=0\n",
            job->memory_mb / job->node_count);
    fputs("   Features=(null) DelayBoot=00:00:00\n"
          "   OverSubscribe=OK Contiguous=0 Licenses=(null) Network=(null)\n",
          out);
}

static void print_paths(FILE *out, const struct fake_job *job)
{
    const char *log =
        text_or(job->log, sandbox_format("/home/%s/slurm-%d.out", job->user, job->id));

    fprintf(out, "   Command=%s\n   WorkDir=/home/%s\n", job->command, job->user);
    if (job->comment)
        fprintf(out, "   Comment=%s \n", job->comment);
    fprintf(out, "   StdErr=%s\n   StdIn=/dev/null\n   StdOut=%s\n   Power=\n", log, log);
    if (job->gpus)
        fprintf(out, "   TresPerNode=gres/gpu:%d\n", job->gpus);
    if (job->mail_type)
        fprintf(out, "   MailUser=%s MailType=%s\n", job->mail_user, job->mail_type);
    fputc('\n', out);
}

const char *fake_job_snapshot(struct fake_job job)
{
    char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);

    ck_assert_ptr_nonnull(out);
    fill_in_defaults(&job);
    print_envelope(out, &job);
    print_identity(out, &job);
    print_times(out, &job);
    print_resources(out, &job);
    print_paths(out, &job);
    fclose(out);
    return sandbox_keep(text);
}

void fake_job_append(struct fake_job job)
{
    sandbox_append(sandbox_format("captures/%d.txt", job.id), fake_job_snapshot(job));
}

void fake_job_overwrite(struct fake_job job)
{
    sandbox_write(sandbox_format("captures/%d.txt", job.id), fake_job_snapshot(job));
}
