/* Each query names fate = 'queued' in so many words, which lets SQLite use the outbox index. */
#include "store/outbox.h"

#include <inttypes.h>

#include "store/counters.h"
#include "store/event_row.h"

#define QUEUE "deliveries INDEXED BY outbox"
#define LOOSE " WHERE fate = 'queued' AND destination = ?1 AND message IS NULL"
#define IN_MESSAGE " WHERE fate = 'queued' AND destination = ?1 AND message = ?2"
#define MESSAGE_KEY(message) TEXT((message)->destination), TEXT((message)->id.text)

bool outbox_add(struct store *store, const struct delivery *delivery)
{
    return sql_run(store,
                   "INSERT OR IGNORE INTO deliveries (event, destination, route, owner, mention,"
                   " rank, grouped, due_ms) VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                   ARGS(NUMBER(delivery->event), TEXT(delivery->destination), TEXT(delivery->route),
                        TEXT(delivery->owner), NUMBER(delivery->mention), NUMBER(delivery->rank),
                        NUMBER(delivery->grouped), NUMBER(delivery->due_ms)));
}

int64_t outbox_first_due(struct store *store, const char *destination)
{
    return sql_one_number(store, "SELECT due_ms FROM " QUEUE LOOSE " ORDER BY due_ms LIMIT 1",
                          ARGS(TEXT(destination)));
}

int64_t outbox_length(struct store *store, const char *destination)
{
    return sql_one_number(
        store, "SELECT count(*) FROM " QUEUE " WHERE fate = 'queued' AND destination = ?",
        ARGS(TEXT(destination)));
}

struct waiting outbox_waiting(struct store *store, const char *destination, int64_t now_ms,
                              int64_t limit)
{
    struct waiting waiting = {0, UNKNOWN};
    sqlite3_stmt *rows =
        sql_query(store,
                  "SELECT min(event) FROM " QUEUE LOOSE " AND due_ms <= ?2"
                  " GROUP BY owner, route, due_ms, CASE WHEN grouped THEN 0 ELSE event END"
                  " ORDER BY min(rank), due_ms, 1 LIMIT ?3",
                  ARGS(TEXT(destination), NUMBER(now_ms), NUMBER(limit)));

    while (sql_row(store, rows))
        if (waiting.messages++ == 0)
            waiting.first = sql_number(rows, 0);
    return waiting;
}

/* The deliveries whose message is "" get an id that follows from their events. */
static void name_message(struct store *store, const char *destination, int64_t size)
{
    char *ends =
        sql_one_text(store,
                     "SELECT hex(head.id) || hex(tail.id) FROM (SELECT min(event) AS low,"
                     " max(event) AS high FROM " QUEUE IN_MESSAGE ")"
                     " JOIN events head ON head.seq = low JOIN events tail ON tail.seq = high",
                     ARGS(TEXT(destination), TEXT("")));
    struct hash128 hash = hash128_printf("%s\n%s\n%" PRId64, destination, ends ? ends : "", size);
    struct label id = label_printf("msg_%s", hash128_hex(&hash).text);

    sql_run(store, "UPDATE " QUEUE " SET message = ?3, shared_with = ?4" IN_MESSAGE,
            ARGS(TEXT(destination), TEXT(""), TEXT(id.text), NUMBER(size - 1)));
    free(ends);
}

#define MARK_WHERE(condition)                                                                      \
    "UPDATE deliveries SET message = '' WHERE destination = ?1 AND event IN"                       \
    " (SELECT event FROM " QUEUE LOOSE " AND due_ms <= ?2 AND " condition                          \
    " ORDER BY due_ms, event LIMIT ?4)"
#define OF_FIRST " FROM deliveries WHERE event = ?3 AND destination = ?1"

void outbox_make_message(struct store *store, const char *destination, enum pick pick,
                         int64_t first, int64_t now_ms, size_t max_events)
{
    static const char *const statements[] = {
        [PICK_ALL] = MARK_WHERE("1"),
        [PICK_OWNER] = MARK_WHERE("owner = (SELECT owner" OF_FIRST ")"),
        [PICK_GROUP] = MARK_WHERE("(event = ?3 OR (1, owner, route, due_ms, grouped) ="
                                  " (SELECT grouped, owner, route, due_ms, 1" OF_FIRST "))"),
    };
    int64_t size =
        sql_run(store, statements[pick],
                ARGS(TEXT(destination), NUMBER(now_ms), NUMBER(first), NUMBER(max_events)));

    if (size > 0)
        name_message(store, destination, size);
}

bool outbox_current(struct store *store, const char *destination, struct outbox_message *message)
{
    sqlite3_stmt *rows =
        sql_query(store,
                  "SELECT message, shared_with, attempts, splits, plain FROM " QUEUE
                  " WHERE fate = 'queued' AND destination = ? AND message > ''"
                  " LIMIT 1",
                  ARGS(TEXT(destination)));

    if (!sql_row(store, rows))
        return false;
    *message = (struct outbox_message){
        .destination = destination,
        .id = label_printf("%s", sql_text(rows, 0)),
        .size = sql_number(rows, 1) + 1,
        .attempts = sql_number(rows, 2),
        .splits = sql_number(rows, 3),
        .plain = sql_number(rows, 4) == 1,
    };
    sql_done(rows);
    return true;
}

struct event_list outbox_events(struct store *store, const struct outbox_message *message)
{
    struct event_list events = {0};
    sqlite3_stmt *rows = sql_query(store,
                                   "SELECT " EVENT_COLUMNS " FROM events WHERE seq IN"
                                   " (SELECT event FROM " QUEUE IN_MESSAGE ") ORDER BY seq",
                                   ARGS(EVENT_TABLES, MESSAGE_KEY(message)));

    while (sql_row(store, rows)) {
        struct event event;

        event_from_row(store, rows, &event);
        event_list_add(&events, &event);
    }
    return events;
}

struct strings outbox_owners(struct store *store, const struct outbox_message *message,
                             bool mentioned)
{
    return sql_texts(store,
                     "SELECT owner FROM " QUEUE IN_MESSAGE " AND owner != ''"
                     " AND mention >= ?3 GROUP BY owner ORDER BY min(event)",
                     ARGS(MESSAGE_KEY(message), NUMBER(mentioned)));
}

void outbox_note_attempt(struct store *store, const struct outbox_message *message,
                         const char *answer, int64_t now)
{
    sql_run(store,
            "UPDATE " QUEUE
            " SET attempts = attempts + 1, answer = ?3, answered_at = ?4" IN_MESSAGE,
            ARGS(MESSAGE_KEY(message), TEXT(answer), NUMBER(now)));
}

void outbox_split(struct store *store, const struct outbox_message *message)
{
    const int64_t halves[] = {message->size / 2, message->size - message->size / 2};

    for (size_t i = 0; i < ARRAY_SIZE(halves); i++) {
        sql_run(store,
                "UPDATE deliveries SET message = '', splits = splits + 1 WHERE destination = ?1"
                " AND event IN (SELECT event FROM " QUEUE IN_MESSAGE " ORDER BY event LIMIT ?3)",
                ARGS(MESSAGE_KEY(message), NUMBER(halves[i])));
        name_message(store, message->destination, halves[i]);
    }
}

void outbox_make_plain(struct store *store, const struct outbox_message *message)
{
    sql_run(store, "UPDATE " QUEUE " SET plain = 1" IN_MESSAGE, ARGS(MESSAGE_KEY(message)));
}

void outbox_forward(struct store *store, const struct outbox_message *message,
                    const char *destination, int64_t now_ms)
{
    sql_run(
        store,
        "INSERT OR IGNORE INTO deliveries (event, destination, route, owner, mention, rank,"
        " grouped, due_ms) SELECT event, ?3, route, owner, mention, rank, ?5, ?4"
        " FROM " QUEUE IN_MESSAGE,
        ARGS(MESSAGE_KEY(message), TEXT(destination), NUMBER(now_ms), NUMBER(message->size > 1)));
}

void outbox_finish(struct store *store, const struct outbox_message *message, const char *fate)
{
    int64_t count = sql_run(store, "UPDATE " QUEUE " SET fate = ?3" IN_MESSAGE,
                            ARGS(MESSAGE_KEY(message), TEXT(fate)));

    counters_add(store, fate, message->destination, count);
}

#define ABANDON                                                                                    \
    "UPDATE " QUEUE " SET fate = ?3, answered_at = ?5,"                                            \
    " answer = ?4 || coalesce('; last answer: ' || answer, '')"

int64_t outbox_abandon(struct store *store, const char *destination, int64_t before_ms,
                       const char *fate, const char *why, int64_t now)
{
    const struct sql_value *args =
        ARGS(TEXT(destination), NUMBER(before_ms), TEXT(fate), TEXT(why), NUMBER(now));
    int64_t count = sql_run(store, ABANDON LOOSE " AND due_ms < ?2", args);

    count += sql_run(store,
                     ABANDON " WHERE fate = 'queued' AND destination = ?1 AND message IN"
                             " (SELECT message FROM " QUEUE " WHERE fate = 'queued'"
                             " AND destination = ?1 AND message > '' GROUP BY message"
                             " HAVING max(due_ms) < ?2)",
                     args);
    counters_add(store, fate, destination, count);
    return count;
}

void outbox_dissolve(struct store *store, const char *destination)
{
    sql_run(store,
            "UPDATE " QUEUE " SET message = NULL, plain = 0, splits = 0"
            " WHERE fate = 'queued' AND destination = ? AND message > ''",
            ARGS(TEXT(destination)));
}
