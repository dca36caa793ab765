#include "daemon/report/share.h"

#include "common/model/activity.h"
#include "common/model/cause.h"
#include "common/model/log_state.h"

const char *const outcome_names[] = {"completed", "failed", "cancelled"};
const char *const held_names[] = {"used", "failed", "idle", "hung", "requeued"};

void sums_add(struct sums *sums, const struct sums *more, double part)
{
    for (size_t i = 0; i < OUTCOME_COUNT; i++)
        sums->jobs[i] += more->jobs[i];
    sums->planned += more->planned;
    for (size_t i = 0; i < HELD_COUNT; i++) {
        sums->cpu_seconds[i] += part * more->cpu_seconds[i];
        sums->gpu_seconds[i] += part * more->gpu_seconds[i];
    }
}

int64_t sums_jobs(const struct sums *sums)
{
    return sums->jobs[OUTCOME_COMPLETED] + sums->jobs[OUTCOME_FAILED] +
           sums->jobs[OUTCOME_CANCELLED];
}

int64_t sums_whole_seconds(double seconds)
{
    return (int64_t)MIN(seconds, (double)(INT64_MAX / 2));
}

static void hold(struct sums *sums, enum held held, const struct snapshot *job, int64_t cpu_seconds,
                 int64_t gpu_seconds)
{
    sums->cpu_seconds[held] = (double)MAX(cpu_seconds, 0) * (double)MAX(job->cpus, 0);
    sums->gpu_seconds[held] = (double)MAX(gpu_seconds, 0) * (double)MAX(job->gpus, 0);
}

static int64_t idle_gpu_seconds(const struct job *run)
{
    return MAX(activity_gpu_unused_seconds(run), activity_quiet_seconds(run));
}

static enum outcome outcome_of(enum event_kind kind)
{
    if (kind == EVENT_COMPLETED)
        return OUTCOME_COMPLETED;
    if (kind == EVENT_CANCELLED)
        return OUTCOME_CANCELLED;
    return OUTCOME_FAILED;
}

static int64_t jobs_of(const struct snapshot *job)
{
    if (!snapshot_is_task_range(job))
        return 1;
    return MAX(task_list_count(job->array_task_id), 1);
}

static void add_end(struct share *share, const struct event *event)
{
    const struct snapshot *job = &event->snapshot;
    int64_t ran = job->sample.run_seconds;

    share->outcome = outcome_of(event->kind);
    share->sums.jobs[share->outcome] = jobs_of(job);
    hold(&share->sums, HELD_USED, job, ran, ran);
    if (share->outcome == OUTCOME_FAILED && event_is_planned(event))
        share->sums.planned = share->sums.jobs[OUTCOME_FAILED];
    else if (share->outcome == OUTCOME_FAILED)
        hold(&share->sums, HELD_FAILED, job, ran, ran);
}

struct share share_at(const struct event *event, int64_t at)
{
    const struct snapshot *job = &event->snapshot;
    const struct job *run = &event->job;
    int64_t hung = log_state_hung_seconds(run, job);
    struct share share = {.at = at,
                          .cluster = event->cluster,
                          .account = job->account,
                          .partition = job->partition,
                          .nodes = job->failed_node ? job->failed_node : job->nodes};
    struct sums *sums = &share.sums;

    if (event_kinds[event->kind].about == ABOUT_END) {
        add_end(&share, event);
        hold(sums, HELD_HUNG, job, hung, hung);
    }
    if (hung <= 0 && event->kind != EVENT_REQUEUED &&
        event_kind_in(EVENT_IDLE, MAX(run->raised, 0)))
        hold(sums, HELD_IDLE, job, activity_quiet_seconds(run), idle_gpu_seconds(run));

    if (sums->planned > 0) {
        share.cause_id = "planned";
        share.cause = label_printf("planned end");
    } else if (sums->jobs[OUTCOME_FAILED] > 0 || sums->cpu_seconds[HELD_HUNG] > 0) {
        struct cause cause = cause_of(event);

        share.cause_id = cause.id;
        share.cause = cause.name;
    } else if (sums->cpu_seconds[HELD_IDLE] + sums->gpu_seconds[HELD_IDLE] > 0) {
        share.cause = label_printf("idle");
    }
    return share;
}

void share_deduct_idle(struct share *share, const struct event *end, const struct event *idle)
{
    struct sums counted = share_at(idle, 0).sums;
    struct sums *sums = &share->sums;
    bool same_quiet = idle->job.quiet_since == end->job.quiet_since;

    if (same_quiet)
        sums->cpu_seconds[HELD_IDLE] =
            MAX(sums->cpu_seconds[HELD_IDLE] - counted.cpu_seconds[HELD_IDLE], 0);
    if (same_quiet || idle->job.gpu_unused_since == end->job.gpu_unused_since)
        sums->gpu_seconds[HELD_IDLE] =
            MAX(sums->gpu_seconds[HELD_IDLE] - counted.gpu_seconds[HELD_IDLE], 0);
}

void share_mark_requeued(struct share *share)
{
    struct sums *sums = &share->sums;

    memset(sums->jobs, 0, sizeof(sums->jobs));
    sums->planned = 0;
    sums->cpu_seconds[HELD_REQUEUED] = sums->cpu_seconds[HELD_USED];
    sums->gpu_seconds[HELD_REQUEUED] = sums->gpu_seconds[HELD_USED];
    sums->cpu_seconds[HELD_FAILED] = 0;
    sums->gpu_seconds[HELD_FAILED] = 0;
    if (sums->cpu_seconds[HELD_HUNG] + sums->cpu_seconds[HELD_IDLE] +
            sums->gpu_seconds[HELD_IDLE] ==
        0)
        share->cause = (struct label){""};
}
