#include "daemon/store/deliveries.h"

#include "common/base/text.h"
#include "daemon/store/event_row.h"
#include "daemon/store/outbox.h"

#define DELIVERY_COLUMNS                                                                           \
    "destination, route, fate, answer, answered_at, attempts, shared_with, grouped, message,"      \
    " (SELECT event FROM folds WHERE folds.id = fold), topic"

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
        .message = sql_text(rows, column + 8),
        .told_by = sql_number(rows, column + 9),
        .is_quiet = text_equal(sql_text(rows, column + 10), TOPIC_QUIET_HOURS),
    };
}

void deliveries_of_event(struct store *store, const struct stored_event *stored,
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

static void visit_with_events(struct store *store, sqlite3_stmt *rows, stored_delivery_f *visit,
                              void *context)
{
    while (sql_row(store, rows)) {
        struct event event;
        struct stored_delivery delivery =
            delivery_from_row(rows, event_from_row(store, rows, &event));

        visit(context, &event, &delivery);
    }
}

void deliveries_find(struct store *store, int64_t sequence, const char *destination,
                     stored_delivery_f *visit, void *context)
{
    visit_with_events(store,
                      sql_query(store,
                                "SELECT " EVENT_COLUMNS ", " DELIVERY_COLUMNS
                                " FROM deliveries CROSS JOIN events ON seq = event"
                                " WHERE event = ? AND destination = ? COLLATE NOCASE",
                                ARGS(EVENT_TABLES, NUMBER(sequence), TEXT(destination))),
                      visit, context);
}

void deliveries_queued(struct store *store, const char *destination, stored_delivery_f *visit,
                       void *context)
{
    sqlite3_stmt *rows =
        sql_query(store,
                  "SELECT " EVENT_COLUMNS ", " DELIVERY_COLUMNS
                  " FROM deliveries INDEXED BY outbox CROSS JOIN events ON seq = event"
                  " WHERE fate = 'queued' AND destination = ? ORDER BY event",
                  ARGS(EVENT_TABLES, TEXT(destination)));

    visit_with_events(store, rows, visit, context);
}

int64_t deliveries_oldest_queued(struct store *store, const char *destination)
{
    return sql_one_number(
        store,
        "SELECT observed_at FROM events WHERE seq = (SELECT min(event) FROM"
        " deliveries INDEXED BY outbox WHERE fate = 'queued' AND destination = ?)",
        ARGS(TEXT(destination)));
}

int64_t deliveries_count_given_up(struct store *store, const char *destination)
{
    return sql_one_number(store,
                          "SELECT count(*) FROM deliveries INDEXED BY given_up"
                          " WHERE fate = 'given_up' AND destination = ?",
                          ARGS(TEXT(destination)));
}
