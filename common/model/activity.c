#include "common/model/activity.h"

#include <sys/param.h>

#define MAX_CPU_SECONDS (INT64_MAX / 100) /* so that a percentage cannot overflow */

enum {
    ENOUGH_SAMPLES = 3,
    /* Waiting costs a little CPU time too: one second in this many counts as none. */
    QUIET_CPU_SHARE = 200,
    /* Likewise the few bytes of a thread that only shows that the program is alive. */
    QUIET_BYTES_EACH_SECOND = 256,
    MAX_GPU_PERCENT = 100 * 1000 * 1000, /* so that their sum cannot overflow */
};

static int64_t io_bytes(const struct activity *now)
{
    return MIN(now->read_bytes, INT64_MAX / 2) + MIN(MAX(now->written_bytes, 0), INT64_MAX / 2);
}

static bool has_worked(const struct job *job, const struct activity *now, int64_t at)
{
    int64_t seconds = at - job->quiet_since;
    int64_t cpu = now->cpu_seconds - job->quiet_cpu_seconds;
    int64_t bytes = io_bytes(now) - job->quiet_io_bytes;
    /* CPU time comes in whole seconds, so even a trickle adds one now and then. */
    int64_t quiet_cpu = seconds / QUIET_CPU_SHARE + (seconds >= MINUTE);

    return cpu < 0 || cpu > quiet_cpu || bytes < 0 || bytes / QUIET_BYTES_EACH_SECOND > seconds ||
           now->step_changes != job->step_changes || now->gpu_percent > 0;
}

static void note_quiet(struct job *job, const struct activity *now, int64_t at)
{
    if (now->read_bytes != job->read_bytes || now->written_bytes != job->written_bytes)
        job->io_changed_at = at;
    if (now->cpu_seconds == UNKNOWN || now->read_bytes == UNKNOWN) {
        job->quiet_samples = 0;
    } else if (job->quiet_samples <= 0 || has_worked(job, now, at)) {
        job->quiet_since = at;
        job->quiet_cpu_seconds = now->cpu_seconds;
        job->quiet_io_bytes = io_bytes(now);
        job->quiet_samples = 1;
    } else {
        job->quiet_samples++;
    }
    job->read_bytes = now->read_bytes;
    job->written_bytes = now->written_bytes;
    job->step_changes = now->step_changes;
}

/* A job that waits for a remote service uses little, but its log shows that it gets on. */
static void note_logged_work(struct job *job, const struct sample *sample)
{
    const struct log_sample *log = &sample->log;

    if (log->is_seen && log->work_age != UNKNOWN &&
        sample->run_seconds - log->work_age > job->quiet_since)
        job->quiet_samples = 0;
}

static void note_gpus(struct job *job, const struct activity *now, int64_t at)
{
    /* A GPU's use is that of a moment, so a gap between samples could hide any amount. */
    const int64_t longest_gap = 15 * MINUTE;

    job->peak_gpu_memory = MAX(job->peak_gpu_memory, now->gpu_memory);
    if (now->gpu_percent != 0 || at - job->activity_at > longest_gap)
        job->gpu_unused_samples = 0;
    if (now->gpu_percent == UNKNOWN)
        return;
    job->gpu_percent_sum = MAX(job->gpu_percent_sum, 0) + MIN(now->gpu_percent, MAX_GPU_PERCENT);
    job->gpu_samples = MAX(job->gpu_samples, 0) + 1;
    if (now->gpu_percent > 0)
        return;
    if (job->gpu_unused_samples <= 0)
        job->gpu_unused_since = at;
    job->gpu_unused_samples = MAX(job->gpu_unused_samples, 0) + 1;
}

/* Waiting is a driver's work, so idleness begins when its last job is seen to have ended. */
static void note_waiting(struct job *job, const struct activity *now, int64_t at)
{
    if (now->later_job > 0 || job->may_be_waiting == 1)
        job->waited_until = at;
    if (now->later_job > 0)
        job->gpu_unused_samples = 0;
    job->may_be_waiting = now->later_job > 0 ? 1 : UNKNOWN;
}

/* CPU time comes in whole seconds, so a rate over less than a minute would be mostly noise. */
static void note_cpu_time(struct job *job, int64_t cpu_seconds, int64_t at)
{
    int64_t seconds = at - MAX(job->minute_since, 0);
    int64_t used = MIN(cpu_seconds - MAX(job->minute_cpu_seconds, 0), MAX_CPU_SECONDS);

    job->cpu_seconds = MAX(job->cpu_seconds, cpu_seconds);
    job->cpu_sampled_at = MAX(job->cpu_sampled_at, at);
    if (seconds < MINUTE || used < 0)
        return;
    job->peak_cpu_percent = MAX(job->peak_cpu_percent, used * 100 / seconds);
    job->minute_since = at;
    job->minute_cpu_seconds = cpu_seconds;
}

void activity_note(struct job *job, const struct sample *sample, bool has_ended)
{
    const struct activity *now = &sample->activity;
    int64_t at = sample->run_seconds;

    if (!has_ended && at > job->activity_at)
        note_logged_work(job, sample);
    if (!now->is_measured)
        return;
    if (now->cpu_seconds != UNKNOWN)
        note_cpu_time(job, now->cpu_seconds, at);
    /* Accounting's word on the ended run outweighs any sample, also one that is read again. */
    if (now->is_partial != UNKNOWN && (has_ended || (at > job->activity_at && !job_has_ended(job))))
        job->is_partial = now->is_partial;
    if (has_ended || at <= job->activity_at)
        return;
    note_quiet(job, now, at);
    note_gpus(job, now, at);
    job->activity_at = at;
    note_waiting(job, now, at);
}

bool activity_is_quiet_since(const struct job *job, int64_t moment)
{
    return job->quiet_samples >= ENOUGH_SAMPLES && job->quiet_since <= moment &&
           job->activity_at > moment;
}

int64_t activity_quiet_seconds(const struct job *job)
{
    if (job->quiet_samples < ENOUGH_SAMPLES)
        return 0;
    return job->activity_at - MAX(job->quiet_since, job->waited_until);
}

int64_t activity_gpu_unused_seconds(const struct job *job)
{
    return job->gpu_unused_samples >= ENOUGH_SAMPLES ? job->activity_at - job->gpu_unused_since : 0;
}

int64_t activity_gpu_percent(const struct job *job, int64_t gpus)
{
    if (job->gpu_samples <= 0 || gpus <= 0)
        return UNKNOWN;
    return MIN(job->gpu_percent_sum / job->gpu_samples / gpus, 100);
}

bool activity_shows_hang(const struct job *job, int64_t run_seconds)
{
    return activity_quiet_seconds(job) >= MAX(MIN(run_seconds / 4, HOUR), MINUTE);
}
