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
    FIELD_SINCE(3, struct job, quiet_io_bytes, FIELD_NUMBER),
    FIELD_SINCE(3, struct job, may_be_waiting, FIELD_NUMBER),
    FIELD_SINCE(3, struct job, waited_until, FIELD_NUMBER),
    FIELD_SINCE(3, struct job, error_at, FIELD_NUMBER),
    FIELD_SINCE(3, struct job, writes_after_error, FIELD_NUMBER),
    FIELD_SINCE(3, struct job, rank_gone, FIELD_NUMBER),
    FIELD_SINCE(3, struct job, diverged_at, FIELD_NUMBER),
    FIELD_SINCE(3, struct job, done_percent, FIELD_NUMBER),
    FIELD_SINCE(3, struct job, seconds_left, FIELD_NUMBER),
    FIELD_SINCE(3, struct job, crashed_runs, FIELD_NUMBER),
    FIELD_SINCE(3, struct job, crash_hash, FIELD_NUMBER),
    FIELD_SINCE(3, struct job, earlier_seconds, FIELD_NUMBER),
    FIELD_SINCE(3, struct job, showed_dependency, FIELD_NUMBER),
    FIELD_SINCE(3, struct job, known_notify, FIELD_NUMBER),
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

int64_t job_seconds_until_requeue(const struct job *run, const struct snapshot *next)
{
    if (!event_kind_in(EVENT_STARTED, run->raised))
        return 0;
    if (next->submit_time == UNKNOWN || run->last_captured_at == UNKNOWN)
        return run->last_run_seconds;
    return MAX(run->last_run_seconds, 0) + MAX(next->submit_time - run->last_captured_at, 0);
}

bool job_was_requeued_by_cluster(const struct job *run, const struct snapshot *next)
{
    return run->run_preempted == 1 || next->failed_node ||
           span_in_list(span_of(next->requeue_cause), "NODE_FAIL,PREEMPTED");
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

void job_fill_gaps(const struct job *job, struct snapshot *snapshot)
{
    if (snapshot->gpus <= 0 && job->known_gpus > 0)
        snapshot->gpus = job->known_gpus;
    if (snapshot->array_job_id && !snapshot->array_task_id && job->known_tasks[0])
        snapshot->array_task_id = job->known_tasks;
    if (snapshot->mail_events == UNKNOWN)
        snapshot->mail_events = job->known_mail_events;
    if (job->known_notify == 1)
        snapshot->notify = 1;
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
