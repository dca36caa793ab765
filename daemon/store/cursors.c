#include "daemon/store/cursors.h"

#include "daemon/store/jobs.h"
#include "daemon/store/sql.h"

/* A file shows late on a shared filesystem, and its time comes from another host's clock. */
#define LATE_FILE_MS (5 * MINUTE_MS)

/* The source that a watch had in its last run. */
struct last_run {
    int64_t source;  /* UNKNOWN if there is none */
    int64_t read_ms; /* Unix time: all that was written before it has been read, or is history */
};

static struct last_run find_last_run(struct store *store, const char *watch, const char *cluster)
{
    const struct sql_value *args = ARGS(TEXT(watch), TEXT(cluster));
    sqlite3_stmt *rows =
        sql_query(store,
                  "SELECT id, cutoff, used_at, last_capture_at, poll_interval_ms,"
                  " scanned AND caught_up, problem IS NULL FROM watches"
                  " CROSS JOIN sources ON id = source WHERE name = ? AND cluster = ?",
                  args);

    if (!sql_row(store, rows))
        return (struct last_run){UNKNOWN, INT64_MAX};

    struct last_run last = {sql_number(rows, 0), sql_number(rows, 1)};
    int64_t used_at = sql_number(rows, 2);
    int64_t last_capture_at = sql_number(rows, 3);
    int64_t delay_ms = MAX(sql_number(rows, 4), 0) + LATE_FILE_MS;
    bool was_caught_up = sql_number(rows, 5) == 1;
    bool was_readable = sql_number(rows, 6) == 1;

    sql_done(rows);
    /* The daemon may have run on for long after the directory had gone. */
    if (was_caught_up && last_capture_at != UNKNOWN) {
        int64_t read_at = was_readable ? used_at : MIN(last_capture_at, used_at);

        last.read_ms = MAX(last.read_ms, read_at * SECOND_MS - delay_ms);
    }
    return last;
}

/* An end or a summary that is still to be raised is raised by the watch that has its source. */
static void take_over_pending(struct store *store, int64_t old_source, int64_t source)
{
    sql_run(store, "UPDATE jobs SET source = ? WHERE phase = ? AND source = ?",
            ARGS(NUMBER(source), NUMBER(PHASE_ENDING), NUMBER(old_source)));
    sql_run(store, "UPDATE arrays SET source = ? WHERE source = ? AND due_ms IS NOT NULL",
            ARGS(NUMBER(source), NUMBER(old_source)));
}

struct source sources_register(struct store *store, const char *watch, const char *directory,
                               const char *cluster, const char *selection, int64_t cutoff_ms,
                               int64_t now)
{
    struct last_run last = find_last_run(store, watch, cluster);
    struct source source = {.id = UNKNOWN};

    sql_run(store,
            "INSERT OR IGNORE INTO sources (directory, cluster, selection, cutoff, scanned)"
            " SELECT ?1, ?2, ?3, min(coalesce(min(cutoff), ?4), ?5), 0 FROM sources"
            " WHERE directory = ?1 AND cluster = ?2",
            ARGS(TEXT(directory), TEXT(cluster), TEXT(selection), NUMBER(cutoff_ms),
                 NUMBER(last.read_ms)));

    sqlite3_stmt *rows = sql_query(store,
                                   "SELECT id, cutoff, scanned FROM sources"
                                   " WHERE directory = ? AND cluster = ? AND selection = ?",
                                   ARGS(TEXT(directory), TEXT(cluster), TEXT(selection)));
    while (sql_row(store, rows))
        source =
            (struct source){sql_number(rows, 0), sql_number(rows, 1), sql_number(rows, 2) == 1};
    if (last.source != UNKNOWN && last.source != source.id)
        take_over_pending(store, last.source, source.id);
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

#define CURSORS "SELECT path, problem, problem_line, {cursor} FROM cursors"

/* `rows` are of CURSORS. */
static void visit_cursors(struct store *store, sqlite3_stmt *rows, cursor_f *visit, void *context)
{
    while (sql_row(store, rows)) {
        struct cursor cursor;

        sql_object(rows, 3, &cursor_fields, &cursor);
        visit(context, sql_text(rows, 0), &cursor,
              (struct file_problem){sql_text(rows, 1), sql_number(rows, 2)});
    }
}

void cursors_each(struct store *store, int64_t source, cursor_f *visit, void *context)
{
    sqlite3_stmt *rows = sql_query(store, CURSORS " WHERE source = ?",
                                   ARGS(COLUMNS(&cursor_fields), NUMBER(source)));

    visit_cursors(store, rows, visit, context);
}

void cursors_each_unusable(struct store *store, int64_t source, int64_t after, cursor_f *visit,
                           void *context)
{
    sqlite3_stmt *rows =
        sql_query(store,
                  CURSORS " INDEXED BY cursors_with_problems WHERE source = ?"
                          " AND problem IS NOT NULL AND showing = 0 AND modified > ?",
                  ARGS(COLUMNS(&cursor_fields), NUMBER(source), NUMBER(after)));

    visit_cursors(store, rows, visit, context);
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
