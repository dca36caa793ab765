#include "common/model/job.h"

#include <endian.h>
#include <sys/param.h>

#include "common/base/hash.h"
#include "common/model/event_kind.h"

#define NUMBER(member) FIELD(struct job, member, FIELD_NUMBER)
#define CHARS(member) FIELD(struct job, member, FIELD_CHARS)

static const struct field fields[] = {
    NUMBER(run_restarts),
    NUMBER(run_submit_time),
    NUMBER(raised),
    CHARS(base_state),
    CHARS(previous_state),
    NUMBER(shown),
    NUMBER(last_captured_at),
    NUMBER(last_run_seconds),
    NUMBER(seen_at),
    NUMBER(peak_memory),
    NUMBER(sampled_run_seconds),
    NUMBER(slot_seconds),
    FIELD(struct job, memory_slots, FIELD_BYTES),
    NUMBER(known_gpus),
    NUMBER(known_mail_events),
    CHARS(known_gpu_type),
    CHARS(known_gpu_index),
    FIELD_SINCE(2, struct job, written_at, FIELD_NUMBER),
    FIELD_SINCE(2, struct job, peak_covers, FIELD_NUMBER),
    FIELD_SINCE(2, struct job, first_name, FIELD_NUMBER),
    FIELD_SINCE(2, struct job, run_preempted, FIELD_NUMBER),
    FIELD_SINCE(2, struct job, follows_preemption, FIELD_NUMBER),
    FIELD_SINCE(2, struct job, known_tasks, FIELD_CHARS),
    FIELD_SINCE(2, struct job, activity_at, FIELD_NUMBER),
    FIELD_SINCE(2, struct job, cpu_seconds, FIELD_NUMBER),
    FIELD_SINCE(2, struct job, cpu_sampled_at, FIELD_NUMBER),
    FIELD_SINCE(2, struct job, read_bytes, FIELD_NUMBER),
    FIELD_SINCE(2, struct job, written_bytes, FIELD_NUMBER),
    FIELD_SINCE(2, struct job, step_changes, FIELD_NUMBER),
    FIELD_SINCE(2, struct job, io_changed_at, FIELD_NUMBER),
    FIELD_SINCE(2, struct job, quiet_since, FIELD_NUMBER),
    FIELD_SINCE(2, struct job, quiet_cpu_seconds, FIELD_NUMBER),
    FIELD_SINCE(2, struct job, quiet_samples, FIELD_NUMBER),
    FIELD_SINCE(2, struct job, gpu_percent_sum, FIELD_NUMBER),
    FIELD_SINCE(2, struct job, gpu_samples, FIELD_NUMBER),
    FIELD_SINCE(2, struct job, gpu_unused_since, FIELD_NUMBER),
    FIELD_SINCE(2, struct job, gpu_unused_samples, FIELD_NUMBER),
    FIELD_SINCE(2, struct job, peak_gpu_memory, FIELD_NUMBER),
    FIELD_SINCE(3, struct job, owner_hash, FIELD_NUMBER),
    FIELD_SINCE(3, struct job, peak_task_memory, FIELD_NUMBER),
    FIELD_SINCE(3, struct job, peak_cpu_percent, FIELD_NUMBER),
    FIELD_SINCE(3, struct job, minute_since, FIELD_NUMBER),
    FIELD_SINCE(3, struct job, minute_cpu_seconds, FIELD_NUMBER),
    FIELD_SINCE(3, struct job, is_partial, FIELD_NUMBER),
    FIELD_SINCE(3, struct job, unjudged_order, FIELD_NUMBER),
    FIELD_SINCE(3, struct job, first_steps_status, FIELD_NUMBER),
    FIELD_SINCE(3, struct job, only_hearsay, FIELD_NUMBER),
};

const struct fields job_fields = {"job", fields, ARRAY_SIZE(fields)};

struct job job_blank(void)
{
    struct job job;

    fields_reset(&job_fields, &job);
    job.raised = 0;
    job.slot_seconds = 1;
    return job;
}

bool job_has_ended(const struct job *job)
{
    return (job->raised & EVENTS_ENDS) != 0;
}

/* A slot counts KiB, little-endian because it is stored. */
int64_t job_memory_slot(const struct job *job, size_t slot)
{
    uint32_t stored;

    memcpy(&stored, job->memory_slots + slot * sizeof(stored), sizeof(stored));
    return (int64_t)le32toh(stored) * 1024;
}

static void set_memory_slot(struct job *job, size_t slot, int64_t bytes)
{
    uint32_t stored = htole32((uint32_t)MIN(bytes / 1024, (int64_t)UINT32_MAX));

    memcpy(job->memory_slots + slot * sizeof(stored), &stored, sizeof(stored));
}

static void double_slot_length(struct job *job)
{
    for (size_t slot = 0; slot < MEMORY_SLOTS; slot++) {
        int64_t first = 2 * slot < MEMORY_SLOTS ? job_memory_slot(job, 2 * slot) : 0;
        int64_t second = 2 * slot < MEMORY_SLOTS ? job_memory_slot(job, 2 * slot + 1) : 0;

        set_memory_slot(job, slot, MAX(first, second));
    }
    job->slot_seconds *= 2;
}

void job_note_memory(struct job *job, int64_t run_seconds, int64_t bytes)
{
    job->peak_memory = MAX(job->peak_memory, bytes);
    if (run_seconds == UNKNOWN)
        return;
    job->sampled_run_seconds = MAX(job->sampled_run_seconds, run_seconds);
    job->slot_seconds = MAX(job->slot_seconds, 1);
    while (run_seconds / job->slot_seconds >= MEMORY_SLOTS)
        double_slot_length(job);

    size_t slot = (size_t)(run_seconds / job->slot_seconds);
    if (bytes > job_memory_slot(job, slot))
        set_memory_slot(job, slot, bytes);
}

#define MAX_CPU_SECONDS (INT64_MAX / 100) /* so that a percentage cannot overflow */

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
    /* Waiting is a driver's work, so the count begins when its last job has ended. */
    if (now->later_job > 0)
        job->quiet_samples = job->gpu_unused_samples = 0;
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

void job_fill_gaps(const struct job *job, struct snapshot *snapshot)
{
    if (snapshot->gpus <= 0 && job->known_gpus > 0)
        snapshot->gpus = job->known_gpus;
    if (snapshot->array_job_id && !snapshot->array_task_id && job->known_tasks[0])
        snapshot->array_task_id = job->known_tasks;
    if (snapshot->mail_events == UNKNOWN)
        snapshot->mail_events = job->known_mail_events;
}

void job_note_owner(struct job *job, const struct snapshot *snapshot)
{
    if (snapshot->user)
        job->owner_hash = snapshot_owner_hash(snapshot);
}

bool job_has_other_owner(const struct job *job, const struct snapshot *snapshot)
{
    return job->owner_hash != UNKNOWN && snapshot->user &&
           job->owner_hash != snapshot_owner_hash(snapshot);
}

bool job_was_renamed(const struct job *job, const struct snapshot *snapshot)
{
    return job->first_name != UNKNOWN && snapshot->name &&
           job->first_name != hash_text(snapshot->name);
}

struct owned_job {
    struct seen_job seen;
    char *text; /* of the snapshot */
    char cluster[];
};

struct seen_job *seen_job_copy(const struct seen_job *seen)
{
    size_t size = strlen(seen->cluster) + 1;
    struct owned_job *copy = xrealloc(NULL, sizeof(*copy) + size);

    copy->seen = *seen;
    copy->seen.cluster = memcpy(copy->cluster, seen->cluster, size);
    copy->text = fields_own_text(&snapshot_fields, &copy->seen.snapshot);
    return &copy->seen;
}

void seen_job_destroy(struct seen_job *seen)
{
    if (seen)
        free(((struct owned_job *)seen)->text);
    free(seen);
}

void seen_jobs_add(struct seen_jobs *list, const struct seen_job *seen)
{
    list->items = array_grow(list->items, list->count, sizeof(struct seen_job *));
    list->items[list->count++] = seen_job_copy(seen);
}

void seen_jobs_free(struct seen_jobs *list)
{
    for (size_t i = 0; i < list->count; i++)
        seen_job_destroy(list->items[i]);
    free(list->items);
    *list = (struct seen_jobs){0};
}
