#include "common/model/activity.h"

#include <sys/param.h>

enum {
    ENOUGH_SAMPLES = 3,
    /* Waiting costs a little CPU time too: one second in this many counts as none. */
    QUIET_CPU_SHARE = 200,
    MAX_GPU_PERCENT = 100 * 1000 * 1000, /* so that their sum cannot overflow */
};

static void note_quiet(struct job *job, const struct activity *now, int64_t at)
{
    bool io_changed =
        now->read_bytes != job->read_bytes || now->written_bytes != job->written_bytes;
    int64_t used = now->cpu_seconds - job->quiet_cpu_seconds;

    if (io_changed)
        job->io_changed_at = at;
    if (now->cpu_seconds == UNKNOWN || now->read_bytes == UNKNOWN) {
        job->quiet_samples = 0;
    } else if (job->quiet_samples <= 0 || io_changed || now->step_changes != job->step_changes ||
               now->gpu_percent > 0 || used < 0 ||
               used > (at - job->quiet_since) / QUIET_CPU_SHARE) {
        job->quiet_since = at;
        job->quiet_cpu_seconds = now->cpu_seconds;
        job->quiet_samples = 1;
    } else {
        job->quiet_samples++;
    }
    job->read_bytes = now->read_bytes;
    job->written_bytes = now->written_bytes;
    job->step_changes = now->step_changes;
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

void activity_note(struct job *job, const struct sample *sample, bool has_ended)
{
    const struct activity *now = &sample->activity;
    int64_t at = sample->run_seconds;

    if (!now->is_measured)
        return;
    if (now->cpu_seconds != UNKNOWN) {
        job->cpu_seconds = MAX(job->cpu_seconds, now->cpu_seconds);
        job->cpu_sampled_at = MAX(job->cpu_sampled_at, at);
    }
    if (has_ended || at <= job->activity_at)
        return;
    note_quiet(job, now, at);
    note_gpus(job, now, at);
    job->activity_at = at;
}

int64_t activity_quiet_seconds(const struct job *job)
{
    return job->quiet_samples >= ENOUGH_SAMPLES ? job->activity_at - job->quiet_since : 0;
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
