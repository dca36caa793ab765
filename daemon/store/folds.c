#include "daemon/store/folds.h"

#include <stdlib.h>

#include "daemon/store/event_row.h"
#include "daemon/store/sql.h"

static struct label label_in(sqlite3_stmt *rows, int column)
{
    return label_printf("%s", sql_text(rows, column));
}

struct folds folds_open(struct store *store, const char *cluster, const char *array_id,
                        const char *destination)
{
    const struct sql_value *args = ARGS(TEXT(cluster), TEXT(array_id), TEXT(destination));
    struct folds folds = {0};
    sqlite3_stmt *rows = sql_query(store,
                                   "SELECT id, destination, route, owner, mention, told, held, "
                                   "due_ms, soon_ms FROM folds INDEXED BY open_folds"
                                   " WHERE event IS NULL AND cluster = ?1 AND array_id = ?2 AND "
                                   "(?3 IS NULL OR destination = ?3 COLLATE NOCASE)",
                                   args);

    while (sql_row(store, rows)) {
        folds.items = array_grow(folds.items, folds.count, sizeof(*folds.items));
        folds.items[folds.count++] =
            (struct fold){sql_number(rows, 0), label_in(rows, 1),        label_in(rows, 2),
                          label_in(rows, 3),   sql_number(rows, 4) == 1, sql_number(rows, 5),
                          sql_number(rows, 6), sql_number(rows, 7),      sql_number(rows, 8)};
    }
    return folds;
}

void folds_save(struct store *store, const char *cluster, const char *array_id, struct fold *fold)
{
    sql_run(store, "REPLACE INTO folds VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, NULL)",
            ARGS(NUMBER(fold->id), TEXT(fold->destination.text), TEXT(cluster), TEXT(array_id),
                 TEXT(fold->route.text), TEXT(fold->owner.text), NUMBER(fold->mention),
                 NUMBER(fold->told), NUMBER(fold->held), NUMBER(fold->due_ms),
                 NUMBER(fold->soon_ms)));
    fold->id = sqlite3_last_insert_rowid(store->db);
}

void folds_close(struct store *store, int64_t fold, int64_t event)
{
    sql_run(store, "UPDATE folds SET event = ? WHERE id = ?", ARGS(NUMBER(event), NUMBER(fold)));
}

int64_t folds_add_closed(struct store *store, int64_t event)
{
    sql_run(store, "INSERT INTO folds (event) VALUES (?)", ARGS(NUMBER(event)));
    return sqlite3_last_insert_rowid(store->db);
}

bool folds_first_due(struct store *store, int64_t now_ms, char **cluster, struct label *array_id)
{
    const struct sql_value *args = ARGS(NUMBER(now_ms));
    sqlite3_stmt *rows = sql_query(store,
                                   "SELECT cluster, array_id FROM folds INDEXED BY due_folds WHERE "
                                   "event IS NULL AND due_ms <= ? LIMIT 1",
                                   args);

    if (!sql_row(store, rows))
        return false;
    *cluster = xstrdup(sql_text(rows, 0));
    *array_id = label_in(rows, 1);
    sql_done(rows);
    return true;
}

bool folds_find_telling(struct store *store, const char *destination, const char *cluster,
                        const char *job_id, int64_t kinds, struct telling *telling)
{
    const struct sql_value *args =
        ARGS(TEXT(job_id), TEXT(cluster), NUMBER(kinds), TEXT(destination));
    sqlite3_stmt *rows =
        sql_query(store,
                  "SELECT event, fold, fate = 'queued' AND message IS NULL, mention, owner FROM "
                  "deliveries WHERE event ="
                  " (SELECT max(seq) FROM events INDEXED BY events_by_job WHERE job_id = ? AND "
                  "cluster = ? AND (1 << kind) & ?)"
                  " AND destination = ? AND fate IN ('queued', 'sent', 'passed_on', 'folded')",
                  args);

    if (!sql_row(store, rows))
        return false;
    *telling = (struct telling){sql_number(rows, 0), sql_number(rows, 1), sql_number(rows, 2) == 1,
                                sql_number(rows, 3) == 1, label_in(rows, 4)};
    sql_done(rows);
    return true;
}

int64_t folds_last_task_due(struct store *store, const struct fold *fold, const char *array_id,
                            int64_t now_ms)
{
    return sql_one_number(
        store,
        "SELECT coalesce(max(due_ms), ?4) FROM deliveries INDEXED BY outbox_by_owner"
        " CROSS JOIN events ON seq = event WHERE fate = 'queued' AND message IS NULL"
        " AND destination = ?1 AND owner = ?2 AND array_job_id = ?3 AND due_ms > ?4"
        " AND topic IS NULL",
        ARGS(TEXT(fold->destination.text), TEXT(fold->owner.text), TEXT(array_id), NUMBER(now_ms)));
}

void folds_take_in(struct store *store, int64_t fold, int64_t event, const char *destination)
{
    sql_run(store,
            "UPDATE deliveries SET fate = 'folded', fold = ? WHERE event = ? AND destination = ?",
            ARGS(NUMBER(fold), NUMBER(event), TEXT(destination)));
}

struct event *folds_take_held(struct store *store, int64_t now_ms, struct delivery *delivery,
                              struct strings *texts)
{
    const struct sql_value *args = ARGS(EVENT_TABLES, NUMBER(now_ms));
    sqlite3_stmt *rows =
        sql_query(store,
                  "SELECT " EVENT_COLUMNS ", event, destination, route, owner, mention, topic FROM "
                  "deliveries INDEXED BY held_deliveries"
                  " CROSS JOIN events ON seq = event WHERE fate = 'held' AND due_ms <= ? ORDER BY "
                  "due_ms, event LIMIT 1",
                  args);
    struct event event;

    if (!sql_row(store, rows))
        return NULL;

    int column = event_from_row(store, rows, &event);
    struct event *copy = event_copy(&event);

    *delivery = (struct delivery){
        .event = sql_number(rows, column),
        .destination = strings_take(texts, xstrdup(sql_text(rows, column + 1))),
        .route = strings_take(texts, xstrdup(sql_text(rows, column + 2))),
        .owner = strings_take(texts, xstrdup(sql_text(rows, column + 3))),
        .mention = sql_number(rows, column + 4) == 1,
        .topic = strings_take(texts, xstrdup(sql_text(rows, column + 5))),
        .due_ms = now_ms,
    };
    sql_done(rows);
    sql_run(store, "DELETE FROM deliveries WHERE event = ? AND destination = ?",
            ARGS(NUMBER(delivery->event), TEXT(delivery->destination)));
    return copy;
}

bool folds_owe_any(struct store *store)
{
    return sql_one_number(
               store,
               "SELECT EXISTS (SELECT 1 FROM folds WHERE event IS NULL AND due_ms IS NOT NULL)"
               " OR EXISTS (SELECT 1 FROM deliveries WHERE fate = 'held')",
               NULL) == 1;
}
