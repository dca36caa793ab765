#include "collector/named_jobs.h"

#include <inttypes.h>

#include "common/base/buffer.h"
#include "common/model/task_list.h"

struct named_job {
    int64_t id;
    int64_t task;       /* or UNKNOWN */
    int64_t het_job_id; /* of a component, or UNKNOWN */
};

/* The components of a heterogeneous job have ids in a row. */
static struct named_job read_label(const char *label)
{
    struct span rest = span_of(label);
    struct named_job job = {span_take_number(&rest), UNKNOWN, UNKNOWN};

    if (span_take_byte(&rest, '+')) {
        job.het_job_id = job.id;
        job.id += span_number(rest);
    } else if (span_take_byte(&rest, '_')) {
        job.task = span_number(rest);
    }
    return job;
}

/* A list that Slurm has cut short may hold any task. */
static bool may_hold_task(const struct squeue_row *row, int64_t task)
{
    if (row->array_task_id != UNKNOWN)
        return row->array_task_id == task;

    char *list = span_length(row->array_tasks) > 0
                     ? xstrndup(row->array_tasks.start, span_length(row->array_tasks))
                     : NULL;
    bool may_hold = task_list_count(list) == UNKNOWN || task_list_holds(list, task);

    free(list);
    return may_hold;
}

static bool names(struct named_job job, const struct squeue_row *row)
{
    if (job.het_job_id != UNKNOWN)
        return job.id == row->id && job.het_job_id == row->het_job_id;
    if (job.task != UNKNOWN)
        return job.id == row->array_job_id && may_hold_task(row, job.task);
    return job.id == row->id || job.id == row->array_job_id || job.id == row->het_job_id;
}

bool named_jobs_hold(const struct strings *labels, const struct squeue_row *row)
{
    for (size_t i = 0; i < labels->count; i++)
        if (names(read_label(labels->items[i]), row))
            return true;
    return labels->count == 0;
}

char *named_jobs_ids(const struct strings *labels)
{
    struct buffer ids = {0};

    for (size_t i = 0; i < labels->count; i++)
        buffer_printf_item(&ids, ",", "%" PRId64, read_label(labels->items[i]).id);
    return buffer_take(&ids);
}
