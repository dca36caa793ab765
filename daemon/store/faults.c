#include "daemon/store/faults.h"

#include "daemon/store/sql.h"

int64_t faults_started_ms(struct store *store, const char *subject, enum event_kind kind)
{
    return sql_one_number(store, "SELECT started_ms FROM episodes WHERE subject = ? AND kind = ?",
                          ARGS(TEXT(subject), NUMBER(kind)));
}

void faults_open(struct store *store, const char *subject, enum event_kind kind, int64_t now_ms)
{
    sql_run(store, "REPLACE INTO episodes VALUES (?, ?, ?)",
            ARGS(TEXT(subject), NUMBER(kind), NUMBER(now_ms)));
}

void faults_close(struct store *store, const char *subject, enum event_kind kind)
{
    sql_run(store, "DELETE FROM episodes WHERE subject = ? AND kind = ?",
            ARGS(TEXT(subject), NUMBER(kind)));
}

struct strings faults_subjects(struct store *store, enum event_kind kind)
{
    return sql_texts(store, "SELECT subject FROM episodes WHERE kind = ?", ARGS(NUMBER(kind)));
}

void faults_close_unwatched(struct store *store)
{
    sql_run(store,
            "DELETE FROM episodes WHERE kind IN (?, ?)"
            " AND subject NOT IN (SELECT name FROM watches)",
            ARGS(NUMBER(EVENT_WATCH_STALE), NUMBER(EVENT_WATCH_UNREADABLE)));
}
