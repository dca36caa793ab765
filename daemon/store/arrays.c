#include "daemon/store/arrays.h"

#include <inttypes.h>
#include <stdlib.h>

#include "common/model/task_list.h"
#include "daemon/store/sql.h"

#define OF_ARRAY " WHERE cluster = ?1 AND array_id = ?2"

_Static_assert(TASK_ENDING == 4 && TASK_COMPLETED == 5, "the indexes hold these numbers");

/* Slurm's ids wrap. Only a requeue gives one task a later submit time. */
static void forget_older_array(struct store *store, const char *cluster,
                               const struct snapshot *snapshot)
{
    const struct sql_value *args =
        ARGS(TEXT(cluster), TEXT(snapshot->array_job_id), NUMBER(snapshot->submit_time));

    if (snapshot->restarts <= 0 &&
        sql_run(store, "DELETE FROM arrays" OF_ARRAY " AND submit_time + 86400 < ?3", args) > 0)
        sql_run(store, "DELETE FROM array_records" OF_ARRAY " AND ?3", args);
}

void arrays_note(struct store *store, const struct origin *origin, const struct snapshot *snapshot,
                 const struct job *job, bool is_history, int64_t now_ms)
{
    struct cause cause;
    struct array_record record = array_record_of(snapshot, job, &cause);
    const char *range = snapshot_is_task_range(snapshot) ? record.tasks : NULL;

    forget_older_array(store, origin->cluster, snapshot);
    sql_run(
        store,
        "INSERT INTO array_records VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7) ON CONFLICT (array_id, "
        "cluster, job_id)"
        " DO UPDATE SET tasks = coalesce(?4, tasks), state = ?5, cause_id = ?6, cause_name = ?7",
        ARGS(TEXT(origin->cluster), TEXT(snapshot->array_job_id), TEXT(snapshot->job_id),
             TEXT(record.tasks), NUMBER(record.state), TEXT(record.cause_id),
             TEXT(record.cause_name)));
    /* The range shrinks, so the widest is kept. One that is cut short counts as wider than any. */
    sql_run(store,
            "INSERT INTO arrays VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11) ON CONFLICT "
            "(array_id, cluster)"
            " DO UPDATE SET submit_time = coalesce(min(submit_time, ?3), submit_time, ?3),"
            " tasks = CASE WHEN ?5 > task_count THEN ?4 ELSE tasks END, task_count = "
            "max(task_count, ?5),"
            " was_live = was_live OR ?6, source = ?7, is_history = is_history AND ?8,"
            " changed_at = max(changed_at, ?9), changed_ms = ?10, due_ms = ?11",
            ARGS(TEXT(origin->cluster), TEXT(snapshot->array_job_id), NUMBER(snapshot->submit_time),
                 TEXT(range),
                 NUMBER(!range                              ? 0
                        : task_list_count(range) == UNKNOWN ? INT32_MAX
                                                            : task_list_count(range)),
                 NUMBER(job->previous_state[0] || record.state < TASK_ENDING),
                 NUMBER(origin->source), NUMBER(is_history), NUMBER(origin->observed_at),
                 NUMBER(now_ms), NUMBER(now_ms + ARRAY_SETTLE_MS)));
}

void arrays_look_again(struct store *store, const char *cluster, const char *array_id,
                       int64_t due_ms)
{
    sql_run(store, "UPDATE arrays SET due_ms = ?3" OF_ARRAY,
            ARGS(TEXT(cluster), TEXT(array_id), NUMBER(due_ms)));
}

bool arrays_take_changed(struct store *store, const char *cluster, int64_t source, int64_t now_ms,
                         struct changed_array *array)
{
    const struct sql_value *args = ARGS(TEXT(cluster), NUMBER(source), NUMBER(now_ms));
    sqlite3_stmt *rows = sql_query(
        store,
        "SELECT array_id, submit_time, changed_at, changed_ms, is_history, EXISTS (SELECT 1 FROM "
        "array_records"
        " INDEXED BY live_records WHERE cluster = ?1 AND array_id = arrays.array_id AND state < 4)"
        " FROM arrays INDEXED BY changed_arrays WHERE source = ?2 AND due_ms <= ?3 LIMIT 1",
        args);

    if (!sql_row(store, rows))
        return false;
    *array = (struct changed_array){label_printf("%s", sql_text(rows, 0)),
                                    sql_number(rows, 1),
                                    sql_number(rows, 2),
                                    sql_number(rows, 3),
                                    sql_number(rows, 4) == 1,
                                    sql_number(rows, 5) == 1};
    sql_done(rows);
    arrays_look_again(store, cluster, array->id.text, UNKNOWN);
    return true;
}

struct array_tally arrays_tally(struct store *store, const char *cluster, const char *array_id)
{
    const struct sql_value *args = ARGS(TEXT(cluster), TEXT(array_id));
    struct array_tally tally = {0};
    sqlite3_stmt *rows = sql_query(store, "SELECT tasks, was_live FROM arrays" OF_ARRAY, args);

    while (sql_row(store, rows)) {
        if (sql_text(rows, 0))
            array_tally_add_range(&tally, sql_text(rows, 0));
        tally.was_seen_live = sql_number(rows, 1) == 1;
    }
    rows = sql_query(
        store,
        "SELECT tasks, state, cause_id, cause_name, job_id = array_id FROM array_records" OF_ARRAY,
        args);
    while (sql_row(store, rows))
        array_tally_add(&tally, &(struct array_record){sql_text(rows, 0),
                                                       (enum task_state)sql_number(rows, 1),
                                                       sql_text(rows, 2), sql_text(rows, 3),
                                                       sql_number(rows, 4) == 1});
    return tally;
}

struct strings arrays_clusters(struct store *store, const char *array_id)
{
    return sql_texts(store, "SELECT DISTINCT cluster FROM array_records WHERE array_id = ?",
                     ARGS(TEXT(array_id)));
}

struct event *arrays_any_task(struct store *store, const char *cluster, const char *array_id)
{
    struct event *task = jobs_find(store, cluster, array_id);

    if (task && task->snapshot.array_job_id)
        return task;
    event_destroy(task);

    char *job_id =
        sql_one_text(store, "SELECT job_id FROM jobs WHERE cluster = ? AND array_job_id = ?",
                     ARGS(TEXT(cluster), TEXT(array_id)));

    task = job_id ? jobs_find(store, cluster, job_id) : NULL;
    free(job_id);
    return task;
}

#define FAILED_RECORDS                                                                             \
    "SELECT job_id FROM array_records INDEXED BY failed_records" OF_ARRAY " AND state > 5"

char *arrays_failed_task(struct store *store, const char *cluster, const char *array_id,
                         int64_t task)
{
    struct label number = label_printf("%" PRId64, task);

    if (task == UNKNOWN)
        return sql_one_text(store, FAILED_RECORDS, ARGS(TEXT(cluster), TEXT(array_id)));
    return sql_one_text(store, FAILED_RECORDS " AND tasks = ?3",
                        ARGS(TEXT(cluster), TEXT(array_id), TEXT(number.text)));
}

#define OLD_ARRAYS                                                                                 \
    "(SELECT array_id, cluster FROM arrays WHERE changed_at < ?1 AND NOT EXISTS"                   \
    " (SELECT 1 FROM jobs WHERE array_job_id = array_id))"

bool arrays_prune(struct store *store, int64_t before)
{
    const struct sql_value *args = ARGS(NUMBER(before));

    if (sql_run(store,
                "DELETE FROM array_records WHERE (array_id, cluster, job_id) IN (SELECT array_id, "
                "cluster, job_id"
                " FROM " OLD_ARRAYS
                " CROSS JOIN array_records USING (array_id, cluster) LIMIT 5000)",
                args) > 0)
        return true;
    sql_run(
        store,
        "DELETE FROM folds WHERE event IS NULL AND held = 0 AND (array_id, cluster) IN " OLD_ARRAYS,
        args);
    sql_run(store, "DELETE FROM arrays WHERE (array_id, cluster) IN " OLD_ARRAYS, args);
    return false;
}

char *arrays_period(struct store *store, const char *cluster, const char *array_id,
                    int64_t *start_time, int64_t *end_time)
{
    const struct sql_value *args = ARGS(TEXT(array_id), TEXT(cluster));
    sqlite3_stmt *rows =
        sql_query(store,
                  "SELECT min(start_time), max(end_time), max(zone) FROM jobs INDEXED BY "
                  "jobs_by_array WHERE array_job_id = ? AND cluster = ?",
                  args);
    char *zone = NULL;

    if (sql_row(store, rows)) {
        *start_time = sql_number(rows, 0);
        *end_time = sql_number(rows, 1);
        zone = xstrdup(sql_text(rows, 2));
        sql_done(rows);
    }
    return zone;
}
