#include "daemon/store/cursors.h"

#include "daemon/store/sql.h"

struct source sources_register(struct store *store, const char *directory, const char *cluster,
                               const char *selection, int64_t cutoff_ms, int64_t now)
{
    struct source source = {.id = UNKNOWN};

    sql_run(store,
            "INSERT OR IGNORE INTO sources (directory, cluster, selection, cutoff, scanned)"
            " SELECT ?1, ?2, ?3, coalesce(min(cutoff), ?4), 0 FROM sources"
            " WHERE directory = ?1 AND cluster = ?2",
            ARGS(TEXT(directory), TEXT(cluster), TEXT(selection), NUMBER(cutoff_ms)));

    sqlite3_stmt *rows = sql_query(store,
                                   "SELECT id, cutoff, scanned FROM sources"
                                   " WHERE directory = ? AND cluster = ? AND selection = ?",
                                   ARGS(TEXT(directory), TEXT(cluster), TEXT(selection)));
    while (sql_row(store, rows))
        source =
            (struct source){sql_number(rows, 0), sql_number(rows, 1), sql_number(rows, 2) == 1};
    sources_mark_used(store, source.id, now);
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

#define MEMBER(name) FIELD(struct cursor, name, FIELD_NUMBER)

static const struct field fields[] = {
    MEMBER(stamp),     MEMBER(inode),    MEMBER(size),    MEMBER(offset), MEMBER(line),
    MEMBER(tail_hash), MEMBER(modified), MEMBER(showing), MEMBER(ended),
};

const struct fields cursor_fields = {"cursor", fields, ARRAY_SIZE(fields)};

void cursors_save(struct store *store, int64_t source, const char *path,
                  const struct cursor *cursor, struct file_problem problem)
{
    sql_run(store,
            "REPLACE INTO cursors (source, path, problem, problem_line, {cursor})"
            " VALUES (?, ?, ?, ?, {?cursor})",
            ARGS(NUMBER(source), TEXT(path), TEXT(problem.text), NUMBER(problem.line),
                 OBJECT(&cursor_fields, cursor)));
}

void cursors_forget(struct store *store, int64_t source, const char *path)
{
    sql_run(store, "DELETE FROM cursors WHERE source = ? AND path = ?",
            ARGS(NUMBER(source), TEXT(path)));
}

void cursors_each(struct store *store, int64_t source, cursor_f *visit, void *context)
{
    sqlite3_stmt *rows = sql_query(
        store, "SELECT path, problem, problem_line, {cursor} FROM cursors WHERE source = ?",
        ARGS(COLUMNS(&cursor_fields), NUMBER(source)));

    while (sql_row(store, rows)) {
        struct cursor cursor;

        sql_object(rows, 3, &cursor_fields, &cursor);
        visit(context, sql_text(rows, 0), &cursor,
              (struct file_problem){sql_text(rows, 1), sql_number(rows, 2)});
    }
}

void cursors_with_problems(struct store *store, int64_t source, const char *part, int64_t limit,
                           file_problem_f *visit, void *context)
{
    sqlite3_stmt *rows =
        sql_query(store,
                  "SELECT path, problem FROM cursors INDEXED BY cursors_with_problems"
                  " WHERE source = ?1 AND problem IS NOT NULL"
                  " AND (?2 = '' OR instr(path, ?2)) LIMIT ?3",
                  ARGS(NUMBER(source), TEXT(part), NUMBER(limit)));

    while (sql_row(store, rows))
        visit(context, sql_text(rows, 0), sql_text(rows, 1));
}
