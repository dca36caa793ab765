#include "daemon/store/covered_time.h"

#include "daemon/store/meta.h"
#include "daemon/store/sql.h"

#define TOUCHING " WHERE source = ?1 AND since <= ?3 AND until >= ?2"

void covered_time_add(struct store *store, int64_t source, struct stretch stretch)
{
    if (stretch_seconds(stretch) == 0)
        return;

    const struct sql_value *args =
        ARGS(NUMBER(source), NUMBER(stretch.since), NUMBER(stretch.before));
    sqlite3_stmt *rows = sql_query(store, "SELECT since, until FROM covered_time" TOUCHING, args);

    while (sql_row(store, rows))
        stretch = (struct stretch){MIN(stretch.since, sql_number(rows, 0)),
                                   MAX(stretch.before, sql_number(rows, 1))};
    sql_run(store, "DELETE FROM covered_time" TOUCHING, args);
    sql_run(store, "INSERT INTO covered_time VALUES (?, ?, ?)",
            ARGS(NUMBER(source), NUMBER(stretch.since), NUMBER(stretch.before)));
}

void covered_time_cut(struct store *store, int64_t source, int64_t moment)
{
    const struct sql_value *args = ARGS(NUMBER(source), NUMBER(moment));

    sql_run(store, "DELETE FROM covered_time WHERE source = ? AND since >= ?", args);
    sql_run(store, "UPDATE covered_time SET until = ?2 WHERE source = ?1 AND until > ?2", args);
}

void covered_time_prune(struct store *store, int64_t before)
{
    sql_run(store, "DELETE FROM covered_time WHERE until <= ?", ARGS(NUMBER(before)));
    sql_run(store, "UPDATE covered_time SET since = ?1 WHERE since < ?1", ARGS(NUMBER(before)));
}

int64_t covered_time_sound_at(struct store *store, int64_t source)
{
    return sql_one_number(store, "SELECT sound_at FROM sources WHERE id = ?", ARGS(NUMBER(source)));
}

void covered_time_set_sound_at(struct store *store, int64_t source, int64_t moment)
{
    sql_run(store, "UPDATE sources SET sound_at = ? WHERE id = ?",
            ARGS(NUMBER(moment), NUMBER(source)));
}

bool covered_time_lacks_past(struct store *store, int64_t source)
{
    return sql_one_number(store, "SELECT scanned AND has_past IS NULL FROM sources WHERE id = ?",
                          ARGS(NUMBER(source))) == 1;
}

#define CLUSTER "(SELECT cluster FROM sources WHERE id = ?1)"

/* Returns true once it has looked at every event. */
static bool search_on(struct store *store, int64_t source, struct past_search *search)
{
    int64_t first = sql_one_number(store, "SELECT min(seq) FROM events WHERE seq >= ?",
                                   ARGS(NUMBER(search->next_event)));
    int64_t earliest = search->next_event > 0 ? search->earliest : UNKNOWN;

    search->next_event = first + EVENTS_SEARCHED_AT_ONCE;
    search->earliest = sql_one_number(
        store,
        "SELECT min(moment) FROM (SELECT min(coalesce(ended_at, observed_at)) AS moment FROM events"
        " WHERE seq >= ?2 AND seq < ?3 AND +job_id IS NOT NULL AND cluster = " CLUSTER
        " UNION SELECT min(since) FROM daily_totals WHERE cluster = " CLUSTER " UNION SELECT ?4)",
        ARGS(NUMBER(source), NUMBER(first), NUMBER(search->next_event), NUMBER(earliest)));
    return sql_one_number(store, "SELECT max(seq) FROM events", NULL) < search->next_event;
}

void covered_time_reach_back(struct store *store, int64_t source, int64_t before,
                             struct past_search *search)
{
    if (!search_on(store, source, search))
        return;

    const struct sql_value *args = ARGS(NUMBER(source));
    sqlite3_stmt *earliest =
        sql_query(store,
                  "SELECT source, since FROM covered_time JOIN sources ON id = source WHERE "
                  "cluster = " CLUSTER " ORDER BY since LIMIT 1",
                  args);
    int64_t extended = source;

    /* Only the earliest stretch grows, so that a watch that is added later fills no gap. */
    while (sql_row(store, earliest)) {
        extended = sql_number(earliest, 0);
        before = sql_number(earliest, 1);
    }
    if (search->earliest != UNKNOWN)
        covered_time_add(store, extended, (struct stretch){search->earliest, before});
    *search = (struct past_search){0};
    sql_run(store, "UPDATE sources SET has_past = 1 WHERE id = ?", args);
}

/* Covers `whole`, less each time from a watch_stale to the next recovery. */
static void cover_unless_stale(struct store *store, int64_t source, struct stretch whole)
{
    const struct sql_value *args =
        ARGS(NUMBER(source), NUMBER(EVENT_WATCH_STALE), NUMBER(EVENT_RECOVERED));
    sqlite3_stmt *rows =
        sql_query(store,
                  "SELECT kind, observed_at FROM events WHERE kind IN (?2, ?3) AND subject IN"
                  " (SELECT name FROM watches WHERE source = ?1) ORDER BY seq",
                  args);
    int64_t since = whole.since;

    while (sql_row(store, rows)) {
        int64_t moment = sql_number(rows, 1);

        if (since != UNKNOWN)
            covered_time_add(store, source, (struct stretch){since, moment});
        since = sql_number(rows, 0) == EVENT_RECOVERED ? moment : UNKNOWN;
    }
    if (since == UNKNOWN)
        return;
    covered_time_add(store, source, (struct stretch){since, whole.before});
    covered_time_set_sound_at(store, source, whole.before);
}

void covered_time_from_events(struct store *store)
{
    int64_t last_run = MAX(meta_get_number(store, META_HEARTBEAT_AT, 0),
                           sql_one_number(store, "SELECT max(observed_at) FROM events", NULL));
    int64_t retention = meta_get_number(store, META_RETENTION_MS, 0) / SECOND_MS;
    bool was_pruned = sql_one_number(store, "SELECT min(seq) FROM events", NULL) > 1;
    /* An end that was read late may be older than others that retention has taken. */
    int64_t whole_since = was_pruned ? MAX(last_run - retention, 0) : 0;
    struct numbers sources = sql_numbers(store, "SELECT id FROM sources WHERE scanned", NULL);

    for (size_t i = 0; i < sources.count; i++) {
        int64_t source = sources.items[i];
        int64_t since =
            sql_one_number(store,
                           "SELECT min(min(observed_at), max(coalesce(min(ended_at), ?3), ?2))"
                           " FROM events WHERE job_id IS NOT NULL AND cluster = " CLUSTER,
                           ARGS(NUMBER(source), NUMBER(whole_since), NUMBER(last_run)));
        int64_t until = sql_one_number(
            store,
            "SELECT CASE WHEN id IN (SELECT source FROM watches) THEN ?2 ELSE used_at END"
            " FROM sources WHERE id = ?1",
            ARGS(NUMBER(source), NUMBER(last_run)));

        if (since != UNKNOWN)
            cover_unless_stale(store, source, (struct stretch){since, until + 1});
    }
    sql_run(store, "UPDATE sources SET has_past = 1 WHERE scanned", NULL);
    free(sources.items);
}

bool covered_time_has_reached(struct store *store, int64_t moment)
{
    return sql_one_number(store,
                          "SELECT 1 FROM watches JOIN sources ON id = source"
                          " WHERE problem IS NULL AND (NOT caught_up OR sound_at < ?)",
                          ARGS(NUMBER(moment))) == UNKNOWN;
}

static struct stretches load_stretches(struct store *store, int64_t source)
{
    const struct sql_value *args = ARGS(NUMBER(source));
    sqlite3_stmt *rows = sql_query(
        store, "SELECT since, until FROM covered_time WHERE source = ? ORDER BY since", args);
    struct stretches set = {0};

    while (sql_row(store, rows))
        stretches_add(&set, (struct stretch){sql_number(rows, 0), sql_number(rows, 1)});
    return set;
}

void covered_time_each(struct store *store, int64_t now, covered_source_f *visit, void *context)
{
    sqlite3_stmt *rows = sql_query(
        store, "SELECT id, cluster, id IN (SELECT source FROM watches), sound_at FROM sources",
        NULL);

    while (sql_row(store, rows)) {
        struct covered_source source = {sql_text(rows, 1), sql_number(rows, 2) == 1,
                                        load_stretches(store, sql_number(rows, 0))};
        struct stretches *covered = &source.covered;
        int64_t sound_at = sql_number(rows, 3);

        if (source.is_watched && covered->count > 0 && sound_at != UNKNOWN &&
            now - sound_at <= COVERED_TIME_LAG)
            stretches_add(covered,
                          (struct stretch){covered->items[covered->count - 1].before, now + 1});
        stretches_remove(covered, (struct stretch){now + 1, INT64_MAX});
        visit(context, &source);
        stretches_free(covered);
    }
}
