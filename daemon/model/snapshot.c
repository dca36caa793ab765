#include "model/snapshot.h"

#include "model/slurm_state.h"

#define TEXT(member) FIELD(struct snapshot, member, FIELD_TEXT)
#define NUMBER(member) FIELD(struct snapshot, member, FIELD_NUMBER)
#define SAMPLED(member)                                                                            \
    {                                                                                              \
#member, FIELD_NUMBER, offsetof(struct snapshot, sample.member), sizeof(int64_t)           \
    }

/* The names are columns of the database. */
static const struct field fields[] = {
    TEXT(job_id),         TEXT(array_job_id),
    TEXT(array_task_id),  TEXT(het_job_id),
    TEXT(het_offset),     TEXT(name),
    TEXT(user),           TEXT(account),
    TEXT(partition),      TEXT(qos),
    TEXT(nodes),          TEXT(failed_node),
    TEXT(state),          TEXT(reason),
    TEXT(dependency),     TEXT(submitted_at),
    TEXT(started_at),     TEXT(ended_at),
    TEXT(zone),           TEXT(command),
    TEXT(work_dir),       TEXT(std_out),
    TEXT(std_err),        TEXT(gpu_type),
    TEXT(gpu_index),      NUMBER(submit_time),
    NUMBER(start_time),   NUMBER(end_time),
    NUMBER(restarts),     NUMBER(exit_code),
    NUMBER(signal),       NUMBER(step_exit_code),
    NUMBER(step_signal),  NUMBER(limit_seconds),
    NUMBER(node_count),   NUMBER(cpus),
    NUMBER(gpus),         NUMBER(memory_bytes),
    NUMBER(mail_events),  NUMBER(batch),
    NUMBER(cron),         NUMBER(quiet),
    SAMPLED(captured_at), SAMPLED(run_seconds),
    SAMPLED(used_memory),
};

const struct fields snapshot_fields = {fields, ARRAY_SIZE(fields)};

bool snapshot_is_task_range(const struct snapshot *snapshot)
{
    return snapshot->array_task_id && strpbrk(snapshot->array_task_id, ",-.");
}

struct label snapshot_label(const struct snapshot *snapshot)
{
    if (snapshot->array_job_id && snapshot->array_task_id) {
        enum {
            LONGEST = 36
        };
        size_t length = strcspn(snapshot->array_task_id, "%");
        int shown = (int)MIN(length, LONGEST);

        if (!snapshot_is_task_range(snapshot))
            return label_printf("%.12s_%.*s", snapshot->array_job_id, shown,
                                snapshot->array_task_id);
        return label_printf("%.12s_[%.*s%s]", snapshot->array_job_id, shown,
                            snapshot->array_task_id, length > LONGEST ? "..." : "");
    }
    if (snapshot->het_job_id && snapshot->het_offset)
        return label_printf("%.12s+%.12s", snapshot->het_job_id, snapshot->het_offset);
    return label_printf("%s", snapshot->job_id);
}

bool snapshot_has_run(const struct snapshot *snapshot)
{
    enum state_class class = slurm_state_find(snapshot->state)->class;

    if (class == STATE_WAITING || class == STATE_HELD_FLAG)
        return false;
    /* Slurm gives a job that never ran a start time all the same, but no nodes. */
    return class != STATE_ENDED || snapshot->nodes || snapshot->sample.run_seconds != 0;
}

int64_t snapshot_wait_seconds(const struct snapshot *snapshot)
{
    int64_t until = snapshot->start_time != UNKNOWN ? snapshot->start_time : snapshot->end_time;

    if (snapshot->submit_time == UNKNOWN || until < snapshot->submit_time)
        return UNKNOWN;
    return until - snapshot->submit_time;
}
