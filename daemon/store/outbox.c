/* Each query names fate = 'queued' in so many words, which lets SQLite use the outbox index. */
#include "daemon/store/outbox.h"

#include <inttypes.h>

#include "common/base/hash.h"
#include "common/base/text.h"
#include "daemon/store/event_row.h"
#include "daemon/store/meta.h"

#define QUEUE "deliveries INDEXED BY outbox"
#define LOOSE " WHERE fate = 'queued' AND destination = ?1 AND message IS NULL"
#define IN_MESSAGE " WHERE fate = 'queued' AND destination = ?1 AND message = ?2"
#define MESSAGE_KEY(message) TEXT((message)->destination), TEXT((message)->id.text)

bool outbox_add(struct store *store, const struct delivery *delivery)
{
    return sql_run(
        store,
        "INSERT OR IGNORE INTO deliveries (event, destination, route, owner, mention,"
        " rank, grouped, due_ms, topic, fate, fold) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        ARGS(NUMBER(delivery->event), TEXT(delivery->destination), TEXT(delivery->route),
             TEXT(delivery->owner), NUMBER(delivery->mention), NUMBER(delivery->rank),
             NUMBER(delivery->grouped), NUMBER(delivery->due_ms), TEXT(delivery->topic),
             TEXT(delivery->fate ? delivery->fate : FATE_QUEUED),
             NUMBER(delivery->fold > 0 ? delivery->fold : UNKNOWN)));
}

bool outbox_has_had(struct store *store, int64_t event, const char *destination)
{
    return sql_one_number(
               store, "SELECT 1 FROM deliveries WHERE event = ? AND destination = ? COLLATE NOCASE",
               ARGS(NUMBER(event), TEXT(destination))) == 1;
}

#define QUIET LOOSE " AND topic = '" TOPIC_QUIET_HOURS "'"

int64_t outbox_quiet_due(struct store *store, const char *destination, int64_t about_ms)
{
    int64_t due_ms = sql_one_number(store,
                                    "SELECT due_ms FROM " QUEUE QUIET
                                    " AND due_ms BETWEEN ?2 - 2000 AND ?2 + 2000 LIMIT 1",
                                    ARGS(TEXT(destination), NUMBER(about_ms)));

    return due_ms == UNKNOWN ? about_ms : due_ms;
}

struct strings outbox_quiet_routes(struct store *store, const char *destination, int64_t now_ms)
{
    return sql_texts(store, "SELECT DISTINCT route FROM " QUEUE QUIET " AND due_ms > ?2",
                     ARGS(TEXT(destination), NUMBER(now_ms)));
}

void outbox_move_quiet(struct store *store, const char *destination, const char *route,
                       int64_t now_ms, int64_t due_ms)
{
    sql_run(store, "UPDATE " QUEUE " SET due_ms = ?4" QUIET " AND route = ?2 AND due_ms > ?3",
            ARGS(TEXT(destination), TEXT(route), NUMBER(now_ms), NUMBER(due_ms)));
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

/* It stops at the limit, so that a long queue costs no more than a short one. */
struct waiting outbox_waiting(struct store *store, const char *destination, int64_t now_ms,
                              int64_t limit)
{
    struct waiting waiting = {.first = UNKNOWN};
    struct map digests = {0};
    sqlite3_stmt *rows = sql_query(store,
                                   "SELECT event, grouped, coalesce(topic, owner), CASE WHEN topic "
                                   "IS NULL THEN route END, due_ms, topic FROM deliveries"
                                   " INDEXED BY outbox_by_rank" LOOSE
                                   " AND due_ms <= ?2 ORDER BY rank, due_ms, event",
                                   ARGS(TEXT(destination), NUMBER(now_ms)));

    while (waiting.messages < limit && sql_row(store, rows)) {
        const int64_t digest[] = {hash_text(sql_text(rows, 2)), hash_text(sql_text(rows, 3)),
                                  sql_number(rows, 4)};
        bool grouped = sql_number(rows, 1) == 1;

        if (grouped && map_find(&digests, MAP_KEY(digest)))
            continue;
        if (grouped)
            map_get(&digests, MAP_KEY(digest), 0);
        if (waiting.messages++ == 0) {
            waiting.first = sql_number(rows, 0);
            waiting.first_has_topic = sql_text(rows, 5) != NULL;
        }
    }
    sql_done(rows);
    map_free(&digests);
    return waiting;
}

/* The deliveries whose message is "" get an id that follows from their events. */
static struct label name_message(struct store *store, const char *destination, int64_t size)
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
    return id;
}

#define MARK_WHERE(index, condition)                                                               \
    "UPDATE deliveries SET message = '' WHERE destination = ?1 AND event IN"                       \
    " (SELECT event FROM deliveries INDEXED BY " index LOOSE " AND due_ms <= ?2 AND " condition    \
    " ORDER BY due_ms, event LIMIT ?4)"
#define OF_FIRST " FROM deliveries WHERE event = ?3 AND destination = ?1"
#define SAME_OWNER "owner = (SELECT owner" OF_FIRST ")"

struct label outbox_make_message(struct store *store, const char *destination, enum pick pick,
                                 int64_t first, int64_t now_ms, size_t max_events)
{
    static const char *const statements[] = {
        [PICK_ALL] = MARK_WHERE("outbox", "1"),
        [PICK_TOPIC] = MARK_WHERE("outbox", "topic = (SELECT topic" OF_FIRST ")"),
        [PICK_OWNER] = MARK_WHERE("outbox_by_owner", SAME_OWNER),
        [PICK_GROUP] = MARK_WHERE("outbox_by_owner",
                                  SAME_OWNER " AND (event = ?3 OR (1, route, due_ms, grouped) ="
                                             " (SELECT grouped, route, due_ms, 1" OF_FIRST "))"),
    };
    int64_t size =
        sql_run(store, statements[pick],
                ARGS(TEXT(destination), NUMBER(now_ms), NUMBER(first), NUMBER(max_events)));

    return size > 0 ? name_message(store, destination, size) : (struct label){""};
}

#define MESSAGE_FROM(index, condition)                                                             \
    "SELECT message, shared_with, splits, plain, refused_by, set_aside FROM deliveries INDEXED "   \
    "BY " index " WHERE fate = 'queued' AND destination = ?1 AND " condition " LIMIT 1"

static bool find_message(struct store *store, const char *sql, const char *destination,
                         struct outbox_message *message)
{
    const struct sql_value *args = ARGS(TEXT(destination));
    sqlite3_stmt *rows = sql_query(store, sql, args);

    if (!sql_row(store, rows))
        return false;
    *message = (struct outbox_message){
        .destination = destination,
        .id = label_printf("%s", sql_text(rows, 0)),
        .size = sql_number(rows, 1) + 1,
        .splits = sql_number(rows, 2),
        .plain = sql_number(rows, 3) == 1,
        .refused_by = sql_number(rows, 4),
        .set_aside = sql_number(rows, 5) == 1,
    };
    sql_done(rows);
    return true;
}

bool outbox_current(struct store *store, const char *destination, struct outbox_message *message)
{
    return find_message(
        store,
        MESSAGE_FROM("outbox", "message = (SELECT trying FROM destinations WHERE name = ?1)"),
        destination, message);
}

bool outbox_newest_part(struct store *store, const char *destination,
                        struct outbox_message *message)
{
    return find_message(store,
                        MESSAGE_FROM("outbox_refused", "set_aside = 0 AND refused_by IS NOT NULL"
                                                       " ORDER BY refused_by DESC, event DESC"),
                        destination, message);
}

bool outbox_first_set_aside(struct store *store, const char *destination,
                            struct outbox_message *message)
{
    return find_message(
        store,
        MESSAGE_FROM("outbox_refused",
                     "set_aside = 1 AND refused_by IS NOT NULL ORDER BY refused_by"),
        destination, message);
}

#define DEFERRED " WHERE fate = 'queued' AND destination = ?1 AND deferred_until_ms IS NOT NULL"

int64_t outbox_first_deferred(struct store *store, const char *destination,
                              struct outbox_message *message)
{
    if (!find_message(
            store,
            MESSAGE_FROM("outbox_deferred",
                         "deferred_until_ms IS NOT NULL ORDER BY deferred_until_ms, event"),
            destination, message))
        return INT64_MAX;
    return sql_one_number(store, "SELECT deferred_until_ms FROM " QUEUE IN_MESSAGE " LIMIT 1",
                          ARGS(MESSAGE_KEY(message)));
}

struct deferral outbox_deferral(struct store *store, const struct outbox_message *message)
{
    const struct sql_value *args = ARGS(MESSAGE_KEY(message));
    sqlite3_stmt *rows = sql_query(
        store, "SELECT max(attempts), max(due_ms), min(deferred_since_ms) FROM " QUEUE IN_MESSAGE,
        args);
    struct deferral deferral = {.since_ms = UNKNOWN};

    while (sql_row(store, rows))
        deferral = (struct deferral){sql_number(rows, 0), sql_number(rows, 1), sql_number(rows, 2)};
    return deferral;
}

#define OWNERS_DEFERRED DEFERRED " AND owner = (SELECT owner FROM " QUEUE IN_MESSAGE ")"

void outbox_defer(struct store *store, const struct outbox_message *message, int64_t until_ms,
                  int64_t now_ms)
{
    sql_run(store,
            "UPDATE " QUEUE " SET deferred_until_ms = ?3, refused_by = NULL, set_aside = 0,"
            " deferred_since_ms = coalesce(deferred_since_ms, ?4)" IN_MESSAGE,
            ARGS(MESSAGE_KEY(message), NUMBER(until_ms), NUMBER(now_ms)));
    until_ms = sql_one_number(
        store,
        "SELECT max(deferred_until_ms) FROM deliveries INDEXED BY outbox_deferred" OWNERS_DEFERRED,
        ARGS(MESSAGE_KEY(message)));
    sql_run(
        store,
        "UPDATE deliveries INDEXED BY outbox_deferred SET deferred_until_ms = ?3" OWNERS_DEFERRED
        " AND deferred_until_ms < ?3",
        ARGS(MESSAGE_KEY(message), NUMBER(until_ms)));
}

bool outbox_defers_several(struct store *store, const char *destination)
{
    return sql_one_number(store,
                          "SELECT count(*) FROM (SELECT DISTINCT owner FROM deliveries INDEXED BY "
                          "outbox_deferred" DEFERRED " LIMIT 2)",
                          ARGS(TEXT(destination))) == 2;
}

void outbox_end_deferral(struct store *store, const struct outbox_message *message)
{
    sql_run(store, "UPDATE " QUEUE " SET deferred_until_ms = NULL" IN_MESSAGE,
            ARGS(MESSAGE_KEY(message)));
}

void outbox_reset_deferrals(struct store *store, const char *destination)
{
    sql_run(store,
            "UPDATE deliveries INDEXED BY outbox_deferred SET deferred_until_ms = 0, "
            "deferred_since_ms = NULL" DEFERRED,
            ARGS(TEXT(destination)));
}

struct event_list outbox_events(struct store *store, const struct outbox_message *message)
{
    struct event_list events = {0};
    sqlite3_stmt *rows =
        sql_query(store,
                  "SELECT " EVENT_COLUMNS ", passed_on FROM"
                  " (SELECT event, passed_on FROM " QUEUE IN_MESSAGE " ORDER BY event LIMIT -1)"
                  " CROSS JOIN events ON seq = event",
                  ARGS(EVENT_TABLES, MESSAGE_KEY(message)));

    while (sql_row(store, rows)) {
        struct event event;
        int column = event_from_row(store, rows, &event);

        event.text.passed_on = sql_text(rows, column);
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

void outbox_note_answer(struct store *store, const struct outbox_message *message,
                        const char *answer, int64_t now, int64_t attempts)
{
    sql_run(store,
            "UPDATE " QUEUE
            " SET attempts = attempts + ?5, answer = ?3, answered_at = ?4" IN_MESSAGE,
            ARGS(MESSAGE_KEY(message), TEXT(answer), NUMBER(now), NUMBER(attempts)));
}

void outbox_split(struct store *store, const struct outbox_message *message, int64_t answer)
{
    const int64_t halves[] = {message->size / 2, message->size - message->size / 2};

    for (size_t i = 0; i < ARRAY_SIZE(halves); i++) {
        sql_run(store,
                "UPDATE deliveries SET message = '', splits = splits + 1, refused_by = ?4"
                " WHERE destination = ?1 AND event IN (SELECT event FROM " QUEUE IN_MESSAGE
                " ORDER BY event LIMIT ?3)",
                ARGS(MESSAGE_KEY(message), NUMBER(halves[i]), NUMBER(answer)));
        name_message(store, message->destination, halves[i]);
    }
}

void outbox_set_aside(struct store *store, const struct outbox_message *message, int64_t answer)
{
    sql_run(store, "UPDATE " QUEUE " SET set_aside = 1, plain = 0, refused_by = ?3" IN_MESSAGE,
            ARGS(MESSAGE_KEY(message), NUMBER(answer)));
}

void outbox_make_plain(struct store *store, const struct outbox_message *message)
{
    sql_run(store, "UPDATE " QUEUE " SET plain = 1" IN_MESSAGE, ARGS(MESSAGE_KEY(message)));
}

void outbox_forward(struct store *store, const struct outbox_message *message,
                    const char *destination, const char *why, int64_t now_ms)
{
    sql_run(store,
            "INSERT OR IGNORE INTO deliveries (event, destination, route, owner, mention, rank,"
            " grouped, due_ms, passed_on) SELECT event, ?3, route, owner, mention, rank, ?5, ?4, ?6"
            " FROM " QUEUE IN_MESSAGE,
            ARGS(MESSAGE_KEY(message), TEXT(destination), NUMBER(now_ms), NUMBER(message->size > 1),
                 TEXT(why)));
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
                       int64_t attempts, const char *fate, const char *why, int64_t now)
{
    const struct sql_value *args = ARGS(TEXT(destination), NUMBER(before_ms), TEXT(fate), TEXT(why),
                                        NUMBER(now), NUMBER(attempts));
    int64_t count = sql_run(store, ABANDON LOOSE " AND due_ms < ?2 AND attempts >= ?6", args);

    count += sql_run(store,
                     ABANDON " WHERE fate = 'queued' AND destination = ?1 AND message IN"
                             " (SELECT message FROM " QUEUE " WHERE fate = 'queued'"
                             " AND destination = ?1 AND message > '' GROUP BY message"
                             " HAVING max(due_ms) < ?2 AND min(attempts) >= ?6)",
                     args);
    counters_add(store, fate, destination, count);
    return count;
}

int64_t outbox_requeue(struct store *store, const char *destination, int64_t since, int64_t now_ms)
{
    return sql_run(store,
                   "UPDATE deliveries INDEXED BY given_up SET fate = 'queued', message = NULL, "
                   "shared_with = NULL,"
                   " attempts = 0, plain = 0, splits = 0, refused_by = NULL, set_aside = 0, "
                   "deferred_until_ms = NULL,"
                   " deferred_since_ms = NULL, grouped = 1, due_ms = ?3"
                   " WHERE fate = 'given_up' AND destination = ?1 AND answered_at >= ?2",
                   ARGS(TEXT(destination), NUMBER(since), NUMBER(now_ms)));
}

void outbox_dissolve(struct store *store, const char *destination)
{
    sql_run(store,
            "UPDATE " QUEUE
            " SET message = NULL, plain = 0, splits = 0, refused_by = NULL, set_aside = 0,"
            " deferred_until_ms = NULL WHERE fate = 'queued' AND destination = ? AND message > ''",
            ARGS(TEXT(destination)));
}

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
                  ARGS(NUMBER(stored->event.sequence)));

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

void outbox_find(struct store *store, int64_t sequence, const char *destination,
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
