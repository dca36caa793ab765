#include "daemon/store/sources.h"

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
