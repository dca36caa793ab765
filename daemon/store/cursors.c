#include "store/cursors.h"

#include "store/sql.h"

#define MEMBER(name) FIELD(struct cursor, name, FIELD_NUMBER)

static const struct field fields[] = {
    MEMBER(stamp),     MEMBER(inode),    MEMBER(size),    MEMBER(offset), MEMBER(line),
    MEMBER(tail_hash), MEMBER(modified), MEMBER(showing), MEMBER(ended),
};

const struct fields cursor_fields = {fields, ARRAY_SIZE(fields)};

struct source sources_register(struct store *store, const struct watch_settings *watch,
                               int64_t cutoff_ms, int64_t now)
{
    char *patterns = strings_join(&watch->patterns, ",");
    char *selection = xasprintf("%s%s", watch->recursive ? "**/" : "", patterns);
    struct source source = {.id = UNKNOWN};

    sql_run(store,
            "INSERT OR IGNORE INTO sources (directory, cluster, selection, cutoff, scanned)"
            " SELECT ?1, ?2, ?3, coalesce(min(cutoff), ?4), 0 FROM sources"
            " WHERE directory = ?1 AND cluster = ?2",
            ARGS(TEXT(watch->directory), TEXT(watch->cluster), TEXT(selection), NUMBER(cutoff_ms)));

    sqlite3_stmt *rows =
        sql_query(store,
                  "SELECT id, cutoff, scanned FROM sources"
                  " WHERE directory = ? AND cluster = ? AND selection = ?",
                  ARGS(TEXT(watch->directory), TEXT(watch->cluster), TEXT(selection)));
    while (sql_row(store, rows))
        source =
            (struct source){sql_number(rows, 0), sql_number(rows, 1), sql_number(rows, 2) == 1};
    sources_mark_used(store, source.id, now);
    free(selection);
    free(patterns);
    return source;
}

void sources_mark_scanned(struct store *store, int64_t source)
{
    sql_run(store, "UPDATE sources SET scanned = 1 WHERE id = ?", ARGS(NUMBER(source)));
}

void sources_mark_used(struct store *store, int64_t source, int64_t now)
{
    sql_run(store, "UPDATE sources SET used_at = ? WHERE id = ?",
            ARGS(NUMBER(now), NUMBER(source)));
}

void cursors_save(struct store *store, int64_t source, const struct batch *batch)
{
    sql_run(store,
            "REPLACE INTO cursors (source, path, problem, {cursor}) VALUES (?, ?, ?, {?cursor})",
            ARGS(NUMBER(source), TEXT(batch->path), TEXT(batch->problem),
                 OBJECT(&cursor_fields, &batch->cursor)));
}

void cursors_forget(struct store *store, int64_t source, const char *path)
{
    sql_run(store, "DELETE FROM cursors WHERE source = ? AND path = ?",
            ARGS(NUMBER(source), TEXT(path)));
}

void cursors_each(struct store *store, int64_t source, cursor_f *visit, void *context)
{
    sqlite3_stmt *rows =
        sql_query(store, "SELECT path, problem, {cursor} FROM cursors WHERE source = ?",
                  ARGS(NUMBER(source)));

    while (sql_row(store, rows)) {
        struct cursor cursor;

        sql_object(rows, 2, &cursor_fields, &cursor);
        visit(context, sql_text(rows, 0), &cursor, sql_text(rows, 1));
    }
}
