#include "daemon/store/resends.h"

#include "daemon/store/event_row.h"
#include "daemon/store/sql.h"

#define THIS_ONE " WHERE destination = ?1 AND due_ms = ?2 AND message = ?3"
#define KEY(destination, resend)                                                                   \
    TEXT(destination), NUMBER((resend)->due_ms), TEXT((resend)->message.text)

void resends_add(struct store *store, const struct outbox_message *message, int64_t now,
                 int64_t now_ms, int64_t due_ms)
{
    sql_run(store,
            "REPLACE INTO resends SELECT ?1, ?2, ?3, min(event), max(event), ?4, ?5"
            " FROM deliveries INDEXED BY outbox"
            " WHERE fate = 'queued' AND destination = ?1 AND message = ?3",
            ARGS(TEXT(message->destination), NUMBER(due_ms), TEXT(message->id.text), NUMBER(now),
                 NUMBER(now_ms)));
}

bool resends_first(struct store *store, const char *destination, struct resend *resend)
{
    sqlite3_stmt *rows =
        sql_query(store,
                  "SELECT message, first_event, last_event, sent_at, sent_ms, due_ms"
                  " FROM resends WHERE destination = ? ORDER BY due_ms LIMIT 1",
                  ARGS(TEXT(destination)));

    if (!sql_row(store, rows))
        return false;
    *resend = (struct resend){label_printf("%s", sql_text(rows, 0)),
                              sql_number(rows, 1),
                              sql_number(rows, 2),
                              sql_number(rows, 3),
                              sql_number(rows, 4),
                              sql_number(rows, 5)};
    sql_done(rows);
    return true;
}

struct event_list resends_events(struct store *store, const char *destination,
                                 const struct resend *resend)
{
    return event_list_from_rows(
        store,
        sql_query(store,
                  "SELECT " EVENT_COLUMNS " FROM events WHERE seq IN (SELECT event FROM deliveries"
                  " WHERE event BETWEEN ? AND ? AND destination = ? AND message = ?) ORDER BY seq",
                  ARGS(EVENT_TABLES, NUMBER(resend->first_event), NUMBER(resend->last_event),
                       TEXT(destination), TEXT(resend->message.text))));
}

void resends_move(struct store *store, const char *destination, const struct resend *resend,
                  int64_t due_ms)
{
    if (due_ms == UNKNOWN)
        sql_run(store, "DELETE FROM resends" THIS_ONE, ARGS(KEY(destination, resend)));
    else
        sql_run(store, "UPDATE OR REPLACE resends SET due_ms = ?4" THIS_ONE,
                ARGS(KEY(destination, resend), NUMBER(due_ms)));
}

void resends_forget(struct store *store, const char *destination)
{
    sql_run(store, "DELETE FROM resends WHERE destination = ?", ARGS(TEXT(destination)));
}
