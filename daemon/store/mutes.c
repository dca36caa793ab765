#include "store/mutes.h"

#include "store/sql.h"

void mutes_clear(struct store *store)
{
    sql_run(store, "DELETE FROM mutes", NULL);
}

void mutes_add(struct store *store, const char *name, int64_t until)
{
    sql_run(store, "INSERT INTO mutes VALUES (?, ?)", ARGS(TEXT(name), NUMBER(until)));
}

void mutes_in_force(struct store *store, int64_t now, mute_f *visit, void *context)
{
    sqlite3_stmt *rows = sql_query(
        store, "SELECT name, until FROM mutes WHERE until IS NULL OR until > ?", ARGS(NUMBER(now)));

    while (sql_row(store, rows))
        visit(context, sql_text(rows, 0), sql_number(rows, 1));
}
