#include "daemon/store/windows.h"

#include "daemon/store/sql.h"

void windows_load(struct store *store, struct window *window)
{
    sqlite3_stmt *rows =
        sql_query(store,
                  "SELECT ends_ms, last_ms, count FROM windows"
                  " WHERE destination = ? AND route = ? AND owner = ?",
                  ARGS(TEXT(window->destination), TEXT(window->route), TEXT(window->owner)));

    window->ends_ms = window->last_ms = window->count = 0;
    while (sql_row(store, rows)) {
        window->ends_ms = sql_number(rows, 0);
        window->last_ms = sql_number(rows, 1);
        window->count = sql_number(rows, 2);
    }
}

void windows_save(struct store *store, const struct window *window)
{
    sql_run(store, "REPLACE INTO windows VALUES (?, ?, ?, ?, ?, ?)",
            ARGS(TEXT(window->destination), TEXT(window->route), TEXT(window->owner),
                 NUMBER(window->ends_ms), NUMBER(window->last_ms), NUMBER(window->count)));
}
