#include "store/queries.h"

#include "store/event_row.h"

#define STORED_EVENTS "SELECT " EVENT_COLUMNS ", seq, why_none FROM events"
#define SEARCH                                                                                     \
    " WHERE observed_at >= ?1 AND observed_at < ?2 AND (1 << kind) & ?3"                           \
    " AND (?4 IS NULL OR user = ?4)"
#define SEARCH_ARGS(search)                                                                        \
    ARGS(NUMBER((search)->since), NUMBER((search)->before), NUMBER((search)->kinds),               \
         TEXT((search)->user))
#define DELIVERY_COLUMNS                                                                           \
    "destination, route, fate, answer, answered_at, attempts, shared_with, grouped"

static void visit_events(struct store *store, sqlite3_stmt *rows, stored_event_f *visit,
                         void *context)
{
    while (sql_row(store, rows)) {
        struct stored_event stored;
        int column = event_from_row(rows, &stored.event);

        stored.sequence = sql_number(rows, column);
        stored.why_none = sql_text(rows, column + 1);
        visit(context, &stored);
    }
}

void query_events(struct store *store, const struct event_search *search, stored_event_f *visit,
                  void *context)
{
    visit_events(
        store,
        sql_query(store, STORED_EVENTS SEARCH " ORDER BY observed_at, seq", SEARCH_ARGS(search)),
        visit, context);
}

int64_t query_event_count(struct store *store, const struct event_search *search)
{
    int64_t count =
        sql_one_number(store, "SELECT count(*) FROM events" SEARCH, SEARCH_ARGS(search));

    return MAX(count, 0);
}

int64_t query_first_event(struct store *store, int64_t since)
{
    return sql_one_number(store, "SELECT min(observed_at) FROM events WHERE observed_at >= ?",
                          ARGS(NUMBER(since)));
}

void query_job_events(struct store *store, const struct event *job, stored_event_f *visit,
                      void *context)
{
    visit_events(store,
                 sql_query(store, STORED_EVENTS " WHERE job_id = ? AND cluster = ? ORDER BY seq",
                           ARGS(TEXT(job->snapshot.job_id), TEXT(job->cluster))),
                 visit, context);
}

static struct stored_delivery delivery_from_row(sqlite3_stmt *rows, int column)
{
    return (struct stored_delivery){
        .destination = sql_text(rows, column),
        .route = sql_text(rows, column + 1),
        .fate = sql_text(rows, column + 2),
        .answer = sql_text(rows, column + 3),
        .answered_at = sql_number(rows, column + 4),
        .attempts = sql_number(rows, column + 5),
        .shared_with = sql_number(rows, column + 6),
        .grouped = sql_number(rows, column + 7) == 1,
    };
}

void query_deliveries(struct store *store, const struct stored_event *stored,
                      stored_delivery_f *visit, void *context)
{
    sqlite3_stmt *rows =
        sql_query(store, "SELECT " DELIVERY_COLUMNS " FROM deliveries WHERE event = ?",
                  ARGS(NUMBER(stored->sequence)));

    while (sql_row(store, rows)) {
        struct stored_delivery delivery = delivery_from_row(rows, 0);

        visit(context, &stored->event, &delivery);
    }
}

void query_queue(struct store *store, const char *destination, stored_delivery_f *visit,
                 void *context)
{
    sqlite3_stmt *rows =
        sql_query(store,
                  "SELECT " EVENT_COLUMNS ", " DELIVERY_COLUMNS
                  " FROM deliveries INDEXED BY outbox CROSS JOIN events ON seq = event"
                  " WHERE fate = 'queued' AND destination = ? ORDER BY event",
                  ARGS(TEXT(destination)));

    while (sql_row(store, rows)) {
        struct event event;
        struct stored_delivery delivery = delivery_from_row(rows, event_from_row(rows, &event));

        visit(context, &event, &delivery);
    }
}

int64_t query_oldest_queued(struct store *store, const char *destination)
{
    return sql_one_number(
        store,
        "SELECT observed_at FROM events WHERE seq = (SELECT min(event) FROM"
        " deliveries INDEXED BY outbox WHERE fate = 'queued' AND destination = ?)",
        ARGS(TEXT(destination)));
}

void query_jobs(struct store *store, const char *job_id, stored_job_f *visit, void *context)
{
    sqlite3_stmt *rows = sql_query(store,
                                   "SELECT cluster, file, {snapshot}, {job} FROM jobs CROSS JOIN "
                                   "progress USING (job_id, cluster)"
                                   " WHERE jobs.rowid IN (SELECT rowid FROM jobs WHERE job_id = ?1"
                                   " UNION SELECT rowid FROM jobs WHERE array_job_id = ?1"
                                   " UNION SELECT rowid FROM jobs WHERE het_job_id = ?1)"
                                   " ORDER BY cluster, 0 + array_task_id, 0 + het_offset",
                                   ARGS(TEXT(job_id)));

    while (sql_row(store, rows)) {
        struct event job = {.cluster = sql_text(rows, 0), .failure_count = UNKNOWN};

        sql_object(rows, sql_object(rows, 2, &snapshot_fields, &job.snapshot), &job_fields,
                   &job.job);
        job.observed_at = job.job.seen_at;
        visit(context, &job, sql_text(rows, 1));
    }
}

void query_timeline(struct store *store, const struct event *job, timeline_step_f *visit,
                    void *context)
{
    char *timeline =
        sql_one_text(store, "SELECT timeline FROM jobs WHERE job_id = ? AND cluster = ?",
                     ARGS(TEXT(job->snapshot.job_id), TEXT(job->cluster)));

    timeline_each(timeline, visit, context);
    free(timeline);
}

void query_watches(struct store *store, watch_status_f *visit, void *context)
{
    sqlite3_stmt *rows = sql_query(store, "SELECT {watch} FROM watches ORDER BY rowid", NULL);

    while (sql_row(store, rows)) {
        struct watch_status report;

        sql_object(rows, 0, &watch_fields, &report);
        visit(context, &report);
    }
}

void query_file_problems(struct store *store, int64_t source, const char *part, int64_t limit,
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

void query_mutes(struct store *store, int64_t now, mute_f *visit, void *context)
{
    sqlite3_stmt *rows = sql_query(
        store, "SELECT name, until FROM mutes WHERE until IS NULL OR until > ?", ARGS(NUMBER(now)));

    while (sql_row(store, rows))
        visit(context, sql_text(rows, 0), sql_number(rows, 1));
}
