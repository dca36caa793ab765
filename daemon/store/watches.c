#include "daemon/store/watches.h"

#include "daemon/store/sql.h"

#define MEMBER(name, type) FIELD(struct watch_status, name, FIELD_##type)

static const struct field fields[] = {
    MEMBER(name, TEXT),
    MEMBER(directory, TEXT),
    MEMBER(source, NUMBER),
    MEMBER(inotify, NUMBER),
    MEMBER(poll_interval_ms, NUMBER),
    MEMBER(caught_up, NUMBER),
    MEMBER(files, NUMBER),
    MEMBER(unusable_files, NUMBER),
    MEMBER(unreadable_files, NUMBER),
    MEMBER(last_capture_at, NUMBER),
    MEMBER(stale, NUMBER),
    MEMBER(problem, TEXT),
    FIELD_SINCE(3, struct watch_status, stale_cause, FIELD_TEXT),
    FIELD_SINCE(3, struct watch_status, stale_remedy, FIELD_TEXT),
    FIELD_SINCE(3, struct watch_status, accounting_problem, FIELD_TEXT),
    FIELD_SINCE(3, struct watch_status, logs, FIELD_TEXT),
    FIELD_SINCE(3, struct watch_status, logs_unread, FIELD_TEXT),
};

const struct fields watch_fields = {"watch", fields, ARRAY_SIZE(fields)};

void watches_save(struct store *store, const struct watch_status *rows, size_t count)
{
    sql_run(store, "DELETE FROM watches", NULL);
    for (size_t i = 0; i < count; i++)
        sql_run(store, "INSERT INTO watches ({watch}) VALUES ({?watch})",
                ARGS(OBJECT(&watch_fields, &rows[i])));
}

void watches_each(struct store *store, watch_status_f *visit, void *context)
{
    sqlite3_stmt *rows = sql_query(store, "SELECT {watch} FROM watches ORDER BY rowid",
                                   ARGS(COLUMNS(&watch_fields)));

    while (sql_row(store, rows)) {
        struct watch_status status;

        sql_object(rows, 0, &watch_fields, &status);
        visit(context, &status);
    }
}
