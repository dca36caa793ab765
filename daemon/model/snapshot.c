#include "model/snapshot.h"

#include "model/slurm_state.h"

#define SAMPLED(member)                                                                            \
    {                                                                                              \
#member, FIELD_NUMBER, offsetof(struct snapshot, sample.member), sizeof(int64_t), 1        \
    }
#define DERIVED(type, member, format, ...)                                                         \
    FIELD_SINCE(format, struct snapshot, member, FIELD_##type),
#define READ DERIVED

static const struct field fields[] = {
#include "model/fields.def"
    SAMPLED(captured_at),
    SAMPLED(run_seconds),
    SAMPLED(used_memory),
};

const struct fields snapshot_fields = {"snapshot", fields, ARRAY_SIZE(fields)};

#undef DERIVED
#undef READ
#define DERIVED(type, member, format, ...) {__VA_ARGS__},
#define READ(type, member, format, key, spelling, line, place, reader, ...) {__VA_ARGS__},
#define NOT_SHOWN .json = NULL

const struct field_display snapshot_displays[ARRAY_SIZE(fields)] = {
#include "model/fields.def"
};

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

int64_t snapshot_unix_submit_time(const struct snapshot *snapshot)
{
    return snapshot->submit_time == UNKNOWN ? UNKNOWN
                                            : span_number(span_of(snapshot->submitted_at));
}
