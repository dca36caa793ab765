#include "collector/owners.h"

#include <stdlib.h>

#include "common/base/calendar.h"
#include "common/model/dependency.h"

/* One call of sbatch: a job, an array or a heterogeneous job. */
struct submission {
    int64_t id;
    int64_t submit_time; /* civil seconds; a requeue renews it */
    int64_t awaited_id;  /* of the job whose end it waits for: see awaited_id_of */
    int32_t session;
    bool was_requeued;
};

struct owner {
    struct submission *live; /* the latest first */
    size_t live_count;
    bool is_running;
    int64_t last_end; /* civil seconds, or 0 */
};

static int64_t civil_time(struct span text)
{
    return civil_take(&text);
}

/* UNKNOWN if the job waits for no end, and INT64_MAX if it may wait for any. */
static int64_t awaited_id_of(struct span list)
{
    struct condition first = {0};

    if (span_starts(list, "singleton"))
        return INT64_MAX;
    /* "after" waits only for a start. */
    if (!dependency_take(&list, &first) || span_is(first.type, "after"))
        return UNKNOWN;
    return span_number(span_of(first.job_id.text));
}

static struct submission submission_of(const struct squeue_row *row)
{
    struct submission submission = {row->id, civil_time(row->submitted_at),
                                    awaited_id_of(row->dependency), (int32_t)row->session,
                                    row->restarts > 0};

    if (row->het_job_id > 0)
        submission.id = row->het_job_id;
    else if (row->array_job_id > 0)
        submission.id = row->array_job_id;
    return submission;
}

/* `seen` has the ids of the arrays and heterogeneous jobs that have been noted. Plain jobs are left
 * out of it, because there may be very many. */
static bool is_first_part(const struct squeue_row *row, int64_t submission_id, struct map *seen)
{
    if (row->het_job_id <= 0 && submission_id == row->id && span_is(row->array_tasks, "N/A"))
        return true;
    if (map_find(seen, MAP_KEY(submission_id)))
        return false;
    map_get(seen, MAP_KEY(submission_id), 0);
    return true;
}

static void note_job(struct owner *owner, const struct squeue_row *row, struct map *seen)
{
    enum state_class class = squeue_row_class(row);
    struct submission submission = submission_of(row);

    if (class == STATE_ENDED) {
        if (span_length(row->nodes) > 0)
            owner->last_end = MAX(owner->last_end, civil_time(row->ended_at));
        return;
    }
    owner->is_running |= class != STATE_WAITING && class != STATE_HELD_FLAG;
    /* A COMPLETING job has done its work, and may stay in the queue for ever. */
    if (span_is(row->state, "COMPLETING") || !is_first_part(row, submission.id, seen))
        return;
    owner->live = array_grow(owner->live, owner->live_count, sizeof(submission));
    owner->live[owner->live_count++] = submission;
}

static int compare_latest_first(const void *first, const void *second)
{
    int64_t first_time = ((const struct submission *)first)->submit_time;
    int64_t second_time = ((const struct submission *)second)->submit_time;

    return (first_time < second_time) - (first_time > second_time);
}

static void read_list(struct owners *owners)
{
    struct map seen = {0};
    struct squeue_row row;

    for (size_t i = 0; i < owners->list->count; i++)
        if (job_list_row(&owners->list->jobs[i], AFTER, &row))
            note_job(map_get(&owners->by_uid, MAP_KEY(row.uid), sizeof(struct owner)), &row, &seen);
    map_free(&seen);
    MAP_EACH (struct owner, owner, &owners->by_uid)
        if (owner->live)
            qsort(owner->live, owner->live_count, sizeof(*owner->live), compare_latest_first);
    owners->is_read = true;
}

static const struct owner *find_owner(struct owners *owners, int64_t uid)
{
    if (!owners->is_read)
        read_list(owners);
    return map_get(&owners->by_uid, MAP_KEY(uid), sizeof(struct owner));
}

/* True if `other` waits for the end of the driver, or of a job that came after it. A chain of such
 * jobs leads either to the driver, or to a job that is free to run and counts by itself. */
static bool is_chained_behind(const struct submission *driver, const struct submission *other)
{
    return other->awaited_id >= driver->id;
}

/* `other` has a submit time that is not before the driver's start. */
static bool may_have_submitted(const struct submission *driver, int64_t start_time,
                               const struct submission *other)
{
    bool is_same_second = other->submit_time == start_time;

    /* The time proves nothing here, but Slurm gives its ids in order. */
    if ((is_same_second || other->was_requeued) && other->id < driver->id)
        return false;
    /* Jobs that are submitted together often start at once. A job's script has its own session. */
    if (is_same_second && other->session > 0 && other->session == driver->session)
        return false;
    return other->id != driver->id;
}

int64_t owners_find_later_job(struct owners *owners, const struct squeue_row *running)
{
    const struct owner *owner = find_owner(owners, running->uid);
    struct submission driver = submission_of(running);
    int64_t start_time = civil_time(running->started_at);

    for (size_t i = 0; i < owner->live_count && owner->live[i].submit_time >= start_time; i++)
        if (may_have_submitted(&driver, start_time, &owner->live[i]) &&
            !is_chained_behind(&driver, &owner->live[i]))
            return owner->live[i].id;
    return UNKNOWN;
}

bool owners_has_run_since(struct owners *owners, int64_t uid, int64_t since)
{
    const struct owner *owner = find_owner(owners, uid);

    return owner->is_running || owner->last_end >= since;
}

void owners_free(struct owners *owners)
{
    MAP_EACH (struct owner, owner, &owners->by_uid)
        free(owner->live);
    map_free(&owners->by_uid);
}
