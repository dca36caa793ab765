#include "daemon/store/mutes.h"

#include "daemon/store/meta.h"
#include "daemon/store/sql.h"

void mutes_clear_settings(struct store *store)
{
    sql_run(store, "DELETE FROM mutes WHERE keys IS NULL", NULL);
}

int64_t mutes_next_id(struct store *store)
{
    int64_t id = meta_get_number(store, "last_mute", 0) + 1;

    meta_set_number(store, "last_mute", id);
    return id;
}

void mutes_add(struct store *store, const struct stored_mute *mute)
{
    sql_run(store,
            "INSERT INTO mutes (name, starts, until, keys, set_by, why) VALUES (?, ?, ?, ?, ?, ?)",
            ARGS(TEXT(mute->name), NUMBER(mute->starts), NUMBER(mute->until), TEXT(mute->keys),
                 TEXT(mute->set_by), TEXT(mute->why)));
}

bool mutes_remove(struct store *store, const char *id)
{
    return sql_run(store, "DELETE FROM mutes WHERE keys IS NOT NULL AND name = ?", ARGS(TEXT(id))) >
           0;
}

void mutes_each(struct store *store, int64_t now, mute_f *visit, void *context)
{
    sqlite3_stmt *rows = sql_query(
        store,
        "SELECT name, starts, until, keys, set_by, why FROM mutes WHERE until IS NULL OR until > ?",
        ARGS(NUMBER(now)));

    while (sql_row(store, rows))
        visit(context,
              &(struct stored_mute){sql_text(rows, 0), sql_number(rows, 1), sql_number(rows, 2),
                                    sql_text(rows, 3), sql_text(rows, 4), sql_text(rows, 5)});
}
