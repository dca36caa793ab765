#include "daemon/store/faults.h"

#include "daemon/store/sql.h"

int64_t faults_started_ms(struct store *store, const char *subject, enum event_kind kind)
{
    return sql_one_number(store, "SELECT started_ms FROM episodes WHERE subject = ? AND kind = ?",
                          ARGS(TEXT(subject), NUMBER(kind)));
}

void faults_open(struct store *store, const char *subject, enum event_kind kind, int64_t now_ms,
                 const char *channel, bool is_muted)
{
    sql_run(store, "REPLACE INTO episodes VALUES (?, ?, ?, ?, ?)",
            ARGS(TEXT(subject), NUMBER(kind), NUMBER(now_ms), TEXT(channel), NUMBER(is_muted)));
}

char *faults_channel(struct store *store, const char *subject, enum event_kind kind)
{
    return sql_one_text(store, "SELECT channel FROM episodes WHERE subject = ? AND kind = ?",
                        ARGS(TEXT(subject), NUMBER(kind)));
}

bool faults_is_muted(struct store *store, const char *subject, enum event_kind kind)
{
    return sql_one_number(store, "SELECT is_muted FROM episodes WHERE subject = ? AND kind = ?",
                          ARGS(TEXT(subject), NUMBER(kind))) == 1;
}

void faults_rename_destination(struct store *store, const char *old, const char *new)
{
    sql_run(store,
            "UPDATE OR REPLACE episodes SET subject = ? WHERE subject = ? AND kind IN (?, ?)",
            ARGS(TEXT(new), TEXT(old), NUMBER(EVENT_DESTINATION_BLOCKED), NUMBER(EVENT_UNHEALTHY)));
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
