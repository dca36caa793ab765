#include "daemon/store/shares.h"

#include "common/base/text.h"
#include "daemon/report/end_time.h"
#include "daemon/store/end_notes.h"
#include "daemon/store/packing.h"
#include "daemon/store/sql.h"

#define SHARES                                                                                     \
    "SELECT kind, ended_at, standing, cpu_seconds, gpu_seconds, idle_cpu_seconds,"                 \
    " idle_gpu_seconds," WHOLE(                                                                    \
        "events") ", {event} FROM events LEFT JOIN end_notes ON event = seq"

enum column {
    KIND,
    ENDED_AT,
    STANDING,
    CPU_SECONDS,
    GPU_SECONDS,
    IDLE_CPU_SECONDS,
    IDLE_GPU_SECONDS,
    JOB,
    EVENT,
};

int64_t shares_time_of(const struct event *event)
{
    if (event_kinds[event->kind].about == ABOUT_END || event->kind == EVENT_IDLE ||
        event->kind == EVENT_REQUEUED)
        return end_time_of(event);
    return UNKNOWN;
}

/* The array's records, unless they are of a later array with the same id. */
#define RECORDS                                                                                    \
    "SELECT array_records.tasks FROM arrays CROSS JOIN array_records USING (array_id, cluster)"    \
    " WHERE cluster = ?1 AND array_id = ?2 AND coalesce(submit_time <= ?3 + 86400, 1)"             \
    " AND array_records.tasks IS NOT NULL"

/* The tasks of an ended range that no other record stands for. After `scancel 5_[1-9]` a range
 * lists no tasks, so the event has those of an earlier capture, and some may have left it since. */
static int64_t count_tasks(struct store *store, const struct event *end)
{
    const struct snapshot *range = &end->snapshot;
    const struct sql_value *args = ARGS(TEXT(end->cluster), TEXT(range->array_job_id),
                                        NUMBER(range->submit_time), TEXT(range->job_id));
    /* The event's own list may be cut short. */
    char *whole = sql_one_text(store, RECORDS " AND job_id = ?4", args);
    const char *list = range->array_task_id;
    struct array_tally tally = {0};

    if (whole && task_list_count(list) == UNKNOWN)
        list = whole;
    if (list)
        array_tally_add_range(&tally, list);
    free(whole);
    if (array_tally_count(&tally, TASK_BIT(TASK_UNSEEN)) == 0) {
        array_tally_free(&tally);
        return 1;
    }

    bool is_arrays_own = text_equal(range->job_id, range->array_job_id);
    sqlite3_stmt *rows = sql_query(store, RECORDS " AND job_id != ?4", args);

    /* Other ranges were split off the array's own, and so their lists are the newer ones. */
    while (sql_row(store, rows)) {
        struct array_record other = {.tasks = sql_text(rows, 0), .state = TASK_COMPLETED};

        if (is_arrays_own || task_list_count(other.tasks) == 1)
            array_tally_add(&tally, &other);
    }

    int64_t count = array_tally_count(&tally, TASK_BIT(TASK_UNSEEN));

    array_tally_free(&tally);
    return count;
}

static struct share share_of_row(struct store *store, sqlite3_stmt *rows, const struct event *event)
{
    struct share share = share_at(event, sql_number(rows, ENDED_AT));
    struct sums *sums = &share.sums;

    if (sums_jobs(sums) > 0 && snapshot_is_task_range(&event->snapshot))
        sums->jobs[share.outcome] = count_tasks(store, event);
    if (sql_number(rows, CPU_SECONDS) != UNKNOWN) {
        sums->cpu_seconds[HELD_USED] = (double)sql_number(rows, CPU_SECONDS);
        sums->gpu_seconds[HELD_USED] = (double)sql_number(rows, GPU_SECONDS);
    }
    if (sql_number(rows, IDLE_CPU_SECONDS) != UNKNOWN) {
        sums->cpu_seconds[HELD_IDLE] = (double)sql_number(rows, IDLE_CPU_SECONDS);
        sums->gpu_seconds[HELD_IDLE] = (double)sql_number(rows, IDLE_GPU_SECONDS);
    }
    if (sql_number(rows, STANDING) == END_REQUEUED)
        share_mark_requeued(&share);
    return share;
}

/* `rows` are of SHARES. */
static void visit_shares(struct store *store, sqlite3_stmt *rows, share_f *visit, void *context)
{
    struct buffer texts = {0};

    while (sql_row(store, rows)) {
        int64_t kind = sql_number(rows, KIND);
        int64_t standing = sql_number(rows, STANDING);

        if (kind < 0 || kind >= EVENT_KIND_COUNT || standing == END_REPLACED ||
            (kind == EVENT_REQUEUED && standing == UNKNOWN))
            continue;

        struct seen_job job = packing_read(store, rows, JOB, &texts);
        struct event event = {
            .kind = (enum event_kind)kind, .snapshot = job.snapshot, .job = job.job};

        sql_object(rows, EVENT, &event_fields, &event);
        if (store->failed)
            continue;

        struct share share = share_of_row(store, rows, &event);

        visit(context, &share, &event);
    }
    buffer_free(&texts);
}

/* No event is observed before it ends, so the index on observed_at serves. */
void shares_each(struct store *store, struct stretch stretch, share_f *visit, void *context)
{
    visit_shares(
        store,
        sql_query(store, SHARES " WHERE observed_at >= ?1 AND ended_at >= ?1 AND ended_at < ?2",
                  ARGS(COLUMNS(&event_fields), NUMBER(stretch.since), NUMBER(stretch.before))),
        visit, context);
}

void shares_of_event(struct store *store, int64_t sequence, share_f *visit, void *context)
{
    visit_shares(store,
                 sql_query(store, SHARES " WHERE seq = ? AND ended_at IS NOT NULL",
                           ARGS(COLUMNS(&event_fields), NUMBER(sequence))),
                 visit, context);
}
