#include "daemon/store/arrays.h"

#include <stdlib.h>

#include "daemon/store/sql.h"

#define OF_ARRAY " WHERE cluster = ?1 AND array_id = ?2"

enum {
    SETTLE_MS = 1000,            /* from an array's last change until it is looked at */
    LONGEST_UNSETTLED_MS = 10000 /* an array that never settles is looked at so often */
};

_Static_assert(TASK_RUNNING == 3 && TASK_ENDING == 4 && TASK_COMPLETED == 5 &&
                   TASK_WITH_ERRORS == 9 && TASK_CONTINUED == 10,
               "the SQL uses these numbers");

static void load_array(void *context, const char *cluster, const char *id,
                       struct array_facts *facts)
{
    const struct origin *origin = context;
    const struct sql_value *args = ARGS(TEXT(cluster), TEXT(id));
    sqlite3_stmt *rows = sql_query(
        origin->store,
        "SELECT submit_time, changed_at, tasks, task_count, was_live, first_start, last_end,"
        " is_awaited FROM arrays" OF_ARRAY,
        args);

    if (!sql_row(origin->store, rows))
        return;
    *facts = (struct array_facts){sql_number(rows, 0),        sql_number(rows, 1),
                                  xstrdup(sql_text(rows, 2)), sql_number(rows, 3),
                                  sql_number(rows, 4) == 1,   sql_number(rows, 5),
                                  sql_number(rows, 6),        sql_number(rows, 7) == 1};
    sql_done(rows);
}

static void save_array(void *context, const char *cluster, const struct array_facts *facts,
                       const struct snapshot *task, const struct array_record *record)
{
    const struct origin *origin = context;

    sql_run(origin->store,
            "INSERT INTO array_records VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, 0, ?8, ?9)"
            " ON CONFLICT (array_id, cluster, job_id) DO UPDATE"
            " SET tasks = coalesce(?4, tasks), state = ?5, cause_id = ?6, cause_name = ?7,"
            " had_failed = had_failed OR state BETWEEN 6 AND 9, facts = ?8, example = ?9",
            ARGS(TEXT(cluster), TEXT(task->array_job_id), TEXT(task->job_id), TEXT(record->tasks),
                 NUMBER(record->state), TEXT(record->cause_id), TEXT(record->cause_name),
                 TEXT(record->facts), TEXT(record->example)));
    sql_run(origin->store,
            "INSERT INTO arrays VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?10, ?13, "
            "?14, ?15)"
            " ON CONFLICT (array_id, cluster) DO UPDATE"
            " SET submit_time = ?3, tasks = ?4, task_count = ?5, was_live = ?6, source = ?7,"
            " is_history = is_history AND ?8, changed_at = ?9, changed_ms = ?10,"
            " first_start = ?13, last_end = ?14, is_awaited = ?15,"
            " unsettled_ms = coalesce(unsettled_ms, ?10),"
            " due_ms = min(?11, coalesce(unsettled_ms, ?10) + ?12)",
            ARGS(TEXT(cluster), TEXT(task->array_job_id), NUMBER(facts->submit_time),
                 TEXT(facts->range), NUMBER(facts->range_size), NUMBER(facts->was_live),
                 NUMBER(origin->source), NUMBER(origin->is_history), NUMBER(facts->changed_at),
                 NUMBER(origin->now_ms), NUMBER(origin->now_ms + SETTLE_MS),
                 NUMBER(LONGEST_UNSETTLED_MS), NUMBER(facts->first_start), NUMBER(facts->last_end),
                 NUMBER(facts->is_awaited)));
}

static void forget_array(void *context, const char *cluster, const char *id)
{
    const struct origin *origin = context;
    const struct sql_value *args = ARGS(TEXT(cluster), TEXT(id));

    sql_run(origin->store, "DELETE FROM arrays" OF_ARRAY, args);
    sql_run(origin->store, "DELETE FROM array_records" OF_ARRAY, args);
}

static struct array_tally tally_array(void *origin, const char *cluster, const char *id)
{
    return arrays_tally(((struct origin *)origin)->store, cluster, id);
}

static struct seen_job *find_task(void *origin, const char *cluster, const char *id)
{
    return arrays_any_task(((struct origin *)origin)->store, cluster, id);
}

struct array_store arrays_tracker_store(struct origin *origin)
{
    return (struct array_store){load_array,  save_array, forget_array,
                                tally_array, find_task,  origin};
}

void arrays_look_again(struct store *store, const char *cluster, const char *array_id,
                       int64_t due_ms)
{
    sql_run(store, "UPDATE arrays SET due_ms = ?3, unsettled_ms = NULL" OF_ARRAY,
            ARGS(TEXT(cluster), TEXT(array_id), NUMBER(due_ms)));
}

bool arrays_take_changed(struct store *store, const char *cluster, int64_t source, int64_t now_ms,
                         struct changed_array *array)
{
    const struct sql_value *args = ARGS(TEXT(cluster), NUMBER(source), NUMBER(now_ms));
    sqlite3_stmt *rows = sql_query(
        store,
        "SELECT array_id, changed_at, changed_ms, is_history, EXISTS (SELECT 1 FROM array_records"
        " INDEXED BY live_records WHERE cluster = ?1 AND array_id = arrays.array_id AND state < 4)"
        " FROM arrays INDEXED BY changed_arrays WHERE source = ?2 AND due_ms <= ?3 LIMIT 1",
        args);

    if (!sql_row(store, rows))
        return false;
    *array = (struct changed_array){label_printf("%s", sql_text(rows, 0)), sql_number(rows, 1),
                                    sql_number(rows, 2), sql_number(rows, 3) == 1,
                                    .is_live = sql_number(rows, 4) == 1};
    /* A label may cut a damaged id short, and the array would then stay due for ever. */
    char *whole_id = xstrdup(sql_text(rows, 0));

    sql_done(rows);
    array->is_settled = now_ms >= array->changed_ms + SETTLE_MS;
    arrays_look_again(store, cluster, whole_id,
                      array->is_settled ? UNKNOWN : array->changed_ms + SETTLE_MS);
    free(whole_id);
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
    rows = sql_query(store,
                     "SELECT tasks, state, cause_id, cause_name, job_id = array_id, had_failed, "
                     "facts, example "
                     "FROM array_records" OF_ARRAY,
                     args);
    while (sql_row(store, rows))
        array_tally_add(
            &tally, &(struct array_record){sql_text(rows, 0), (enum task_state)sql_number(rows, 1),
                                           sql_text(rows, 2), sql_text(rows, 3), sql_text(rows, 6),
                                           sql_text(rows, 7), sql_number(rows, 4) == 1,
                                           sql_number(rows, 5) == 1});
    return tally;
}

struct strings arrays_clusters(struct store *store, const char *array_id)
{
    return sql_texts(store, "SELECT DISTINCT cluster FROM array_records WHERE array_id = ?",
                     ARGS(TEXT(array_id)));
}

struct seen_job *arrays_any_task(struct store *store, const char *cluster, const char *array_id)
{
    struct seen_job *task = jobs_find(store, cluster, array_id);

    if (task && task->snapshot.array_job_id)
        return task;
    seen_job_destroy(task);

    char *job_id =
        sql_one_text(store, "SELECT job_id FROM jobs WHERE cluster = ? AND array_job_id = ?",
                     ARGS(TEXT(cluster), TEXT(array_id)));

    task = job_id ? jobs_find(store, cluster, job_id) : NULL;
    free(job_id);
    return task;
}

#define BAD_RECORDS                                                                                \
    "SELECT job_id FROM array_records INDEXED BY failed_records" OF_ARRAY " AND state > 5"
#define FAILED_RECORDS BAD_RECORDS " AND state != 9"

char *arrays_failed_task(struct store *store, const char *cluster, const char *array_id,
                         int64_t task)
{
    if (task == UNKNOWN)
        return sql_one_text(store, FAILED_RECORDS, ARGS(TEXT(cluster), TEXT(array_id)));
    return sql_one_text(store, FAILED_RECORDS " AND tasks = CAST(?3 AS TEXT)",
                        ARGS(TEXT(cluster), TEXT(array_id), NUMBER(task)));
}

char *arrays_task_to_resubmit(struct store *store, const char *cluster, const char *array_id,
                              int64_t task)
{
    return sql_one_text(store, BAD_RECORDS " AND state != 10 AND tasks = CAST(?3 AS TEXT)",
                        ARGS(TEXT(cluster), TEXT(array_id), NUMBER(task)));
}

bool arrays_has_completed_task(struct store *store, const char *cluster, const char *array_id)
{
    return sql_one_number(store, "SELECT 1 FROM array_records" OF_ARRAY " AND state = 5 LIMIT 1",
                          ARGS(TEXT(cluster), TEXT(array_id))) == 1;
}

/* Frees `job_ids`. */
static struct seen_jobs find_tasks(struct store *store, const char *cluster, struct strings job_ids)
{
    struct seen_jobs tasks = {.items = xcalloc(job_ids.count + 1, sizeof(struct seen_job *))};

    for (size_t i = 0; i < job_ids.count; i++) {
        struct seen_job *task = jobs_find(store, cluster, job_ids.items[i]);

        if (task)
            tasks.items[tasks.count++] = task;
    }
    strings_free(&job_ids);
    return tasks;
}

struct seen_jobs arrays_tasks_of_cause(struct store *store, const char *cluster,
                                       const char *array_id, const char *cause_name, int64_t limit)
{
    return find_tasks(
        store, cluster,
        sql_texts(store, BAD_RECORDS " AND cause_name = ?3 LIMIT ?4",
                  ARGS(TEXT(cluster), TEXT(array_id), TEXT(cause_name), NUMBER(limit))));
}

struct seen_jobs arrays_running_tasks(struct store *store, const char *cluster,
                                      const char *array_id, int64_t limit)
{
    return find_tasks(store, cluster,
                      sql_texts(store,
                                "SELECT job_id FROM array_records INDEXED BY live_records" OF_ARRAY
                                " AND state < 4 AND state = 3 LIMIT ?3",
                                ARGS(TEXT(cluster), TEXT(array_id), NUMBER(limit))));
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
