#include "daemon/store/messages.h"

#include <inttypes.h>

#include "common/base/hash.h"
#include "daemon/store/deliveries.h"
#include "daemon/store/events.h"
#include "daemon/store/meta.h"
#include "daemon/store/receipts.h"
#include "daemon/store/sql.h"

#define MEMBER(name, type) FIELD(struct stored_message, name, FIELD_##type)

static const struct field members[] = {
    MEMBER(name, CHARS),           MEMBER(state, NUMBER),    MEMBER(size, NUMBER),
    MEMBER(owed_ms, NUMBER),       MEMBER(attempts, NUMBER), MEMBER(is_storm, NUMBER),
    MEMBER(splits, NUMBER),        MEMBER(plain, NUMBER),    MEMBER(refused_by, NUMBER),
    MEMBER(was_set_aside, NUMBER), MEMBER(due_ms, NUMBER),   MEMBER(since_ms, NUMBER),
};
static const struct fields message_fields = {"message", members, ARRAY_SIZE(members)};

_Static_assert(MESSAGE_FIRST_ENDED == 4 && ROLE_SHOWN == 0, "the next lines hold these numbers");
#define IS_OWED " state < 4"
#define DELIVERIES_OF " FROM delivery_groups CROSS JOIN deliveries ON group_id = id WHERE message"
#define SHOWN DELIVERIES_OF " = ?1 AND role = 0"

const char *message_fate(int64_t state)
{
    switch (state) {
    case MESSAGE_TO_RESEND:
    case MESSAGE_SENT:
        return FATE_SENT;
    case MESSAGE_GIVEN_UP:
        return FATE_GIVEN_UP;
    case MESSAGE_PASSED_ON:
        return FATE_PASSED_ON;
    case MESSAGE_DROPPED:
        return FATE_DROPPED;
    default:
        return FATE_QUEUED;
    }
}

struct stored_message messages_create(struct store *store, const char *destination)
{
    struct stored_message message = {.destination = destination,
                                     .state = MESSAGE_TRYING,
                                     .answered_at = UNKNOWN,
                                     .refused_by = UNKNOWN,
                                     .due_ms = UNKNOWN,
                                     .since_ms = UNKNOWN};

    sql_run(store, "INSERT INTO messages (destination, {message}) VALUES (?, {?message})",
            ARGS(TEXT(destination), OBJECT(&message_fields, &message)));
    message.id = sqlite3_last_insert_rowid(store->db);
    return message;
}

void messages_measure(struct store *store, struct stored_message *message)
{
    const struct sql_value *args = ARGS(NUMBER(message->id));
    sqlite3_stmt *rows =
        sql_query(store,
                  "SELECT size, owed_ms, hex(head.id) || hex(tail.id) FROM"
                  " (SELECT count(*) AS size, max(max(due_ms, added_ms)) AS owed_ms,"
                  " min(event) AS low, max(event) AS high" SHOWN ")"
                  " JOIN events head ON head.seq = low JOIN events tail ON tail.seq = high",
                  args);

    message->size = 0;
    while (sql_row(store, rows)) {
        struct hash128 hash = hash128_printf("%s\n%s\n%" PRId64, message->destination,
                                             sql_text(rows, 2), sql_number(rows, 0));

        message->size = sql_number(rows, 0);
        message->owed_ms = sql_number(rows, 1);
        snprintf(message->name, sizeof(message->name), "msg_%.32s", hash128_hex(&hash).text);
    }
    messages_save(store, message);
}

void messages_save(struct store *store, const struct stored_message *message)
{
    sql_run(store, "UPDATE messages SET ({message}) = ({?message}) WHERE id = ? AND" IS_OWED,
            ARGS(OBJECT(&message_fields, message), NUMBER(message->id)));
}

void messages_note_answer(struct store *store, const struct stored_message *message,
                          const char *answer, int64_t now)
{
    sql_run(store, "UPDATE messages SET answer = ?, answered_at = ? WHERE id = ? AND" IS_OWED,
            ARGS(TEXT(answer), NUMBER(now), NUMBER(message->id)));
}

enum message_state messages_state(struct store *store, int64_t id)
{
    int64_t state =
        sql_one_number(store, "SELECT state FROM messages WHERE id = ?", ARGS(NUMBER(id)));

    return state == UNKNOWN ? MESSAGE_DROPPED : (enum message_state)state;
}

int64_t messages_end(struct store *store, struct stored_message *message, enum message_state state)
{
    if (messages_state(store, message->id) >= MESSAGE_FIRST_ENDED)
        return 0;

    int64_t count =
        sql_one_number(store, "SELECT count(*)" DELIVERIES_OF " = ?", ARGS(NUMBER(message->id)));

    message->state = state;
    messages_save(store, message);
    counters_add(store, message_fate(state), message->destination, count);
    if (state == MESSAGE_SENT || state == MESSAGE_TO_RESEND)
        receipts_write(store, message->id);
    return count;
}

#define IN_STATE                                                                                   \
    "SELECT id, answered_at, {message} FROM messages WHERE destination = ? AND state = ?"

static const char *query_for_next(enum message_state state)
{
    if (state == MESSAGE_SPLIT)
        return IN_STATE " ORDER BY refused_by DESC, id DESC LIMIT 1";
    if (state == MESSAGE_SET_ASIDE)
        return IN_STATE " ORDER BY refused_by LIMIT 1";
    return IN_STATE " ORDER BY due_ms, id LIMIT 1";
}

static bool read_message(struct store *store, sqlite3_stmt *rows, const char *destination,
                         struct stored_message *message)
{
    if (!sql_row(store, rows))
        return false;
    message->id = sql_number(rows, 0);
    message->destination = destination;
    message->answered_at = sql_number(rows, 1);
    sql_object(rows, 2, &message_fields, message);
    sql_done(rows);
    return true;
}

bool messages_load(struct store *store, int64_t id, const char *destination,
                   struct stored_message *message)
{
    const struct sql_value *args = ARGS(COLUMNS(&message_fields), NUMBER(id));

    return read_message(
        store,
        sql_query(store, "SELECT id, answered_at, {message} FROM messages WHERE id = ?", args),
        destination, message);
}

bool messages_next(struct store *store, const char *destination, enum message_state state,
                   struct stored_message *message)
{
    const struct sql_value *args = ARGS(COLUMNS(&message_fields), TEXT(destination), NUMBER(state));

    /* There is seldom one, and SQLite would set up its sort all the same. */
    if (sql_one_number(store, "SELECT 1 FROM messages WHERE destination = ? AND state = ?",
                       ARGS(TEXT(destination), NUMBER(state))) != 1)
        return false;
    return read_message(store, sql_query(store, query_for_next(state), args), destination, message);
}

struct event_list messages_events(struct store *store, const struct stored_message *message)
{
    const struct sql_value *args = ARGS(NUMBER(message->id));
    struct event_list events = {0};
    sqlite3_stmt *rows =
        sql_query(store, "SELECT event, passed_on, kinds_seen, kind" SHOWN " ORDER BY event", args);

    while (sql_row(store, rows)) {
        struct event *event = events_load(store, sql_number(rows, 0));

        if (!event)
            continue;
        event->text.passed_on = sql_text(rows, 1);
        event->lists_completed = event_kind_in(EVENT_COMPLETED, sql_number(rows, 2));
        /* The group's kinds show that the destination has had this array's warning before. */
        if (event->kind == EVENT_ARRAY_DOOMED && event_kind_in(event->kind, sql_number(rows, 2)))
            event->kind = EVENT_ARRAY_SO_FAR;
        /* A requeue stays in such a group only if a node's failure explains it. */
        if (event->kind == EVENT_REQUEUED && sql_number(rows, 3) == GROUP_KIND_NODES)
            event->snapshot.requeue_cause = "NODE_FAIL";
        event_list_add(&events, event);
        event_destroy(event);
    }
    return events;
}

char *messages_owner(struct store *store, const struct stored_message *message)
{
    char *owner = sql_one_text(store, "SELECT owner FROM delivery_groups WHERE message = ?",
                               ARGS(NUMBER(message->id)));

    return owner ? owner : xstrdup("");
}

struct strings messages_mentions(struct store *store, const struct stored_message *message)
{
    return sql_texts(store,
                     "SELECT deliveries.mention" DELIVERIES_OF " = ?1 AND role IN (?2, ?3)"
                     " AND deliveries.mention IS NOT NULL GROUP BY 1 ORDER BY min(event)",
                     ARGS(NUMBER(message->id), NUMBER(ROLE_SHOWN), NUMBER(ROLE_IMPLIED)));
}

/* A storm's message names few events and counts many, so the few are marked. */
void messages_note_named(struct store *store, const struct stored_message *message,
                         const struct event_list *events)
{
    sql_run(store,
            "UPDATE deliveries SET is_named = NULL WHERE destination = ?2"
            " AND event IN (SELECT event" SHOWN " AND is_named)",
            ARGS(NUMBER(message->id), TEXT(message->destination)));
    for (size_t i = 0; i < events->count; i++)
        if (!events->items[i]->is_counted)
            sql_run(store, "UPDATE deliveries SET is_named = 1 WHERE event = ? AND destination = ?",
                    ARGS(NUMBER(events->items[i]->sequence), TEXT(message->destination)));
}

void messages_move_events(struct store *store, const struct stored_message *message,
                          struct event *const *events, size_t count, int64_t to_message)
{
    struct leaving {
        int64_t group;
        struct numbers events;
    };
    struct map by_group = {0};

    for (size_t i = 0; i < count; i++) {
        int64_t group = sql_one_number(
            store, "SELECT group_id FROM deliveries WHERE event = ? AND destination = ?",
            ARGS(NUMBER(events[i]->sequence), TEXT(message->destination)));
        struct leaving *leaving = map_get(&by_group, MAP_KEY(group), sizeof(*leaving));

        leaving->group = group;
        numbers_add(&leaving->events, events[i]->sequence);
    }
    MAP_EACH (struct leaving, leaving, &by_group) {
        groups_move_events(store, leaving->group, &leaving->events, to_message);
        free(leaving->events.items);
    }
    map_free(&by_group);
}

/* With no `due_ms` a group is due a moment earlier than it was, so that a group that was divided to
 * fit the message stays ahead of its other part. */
static void dissolve(struct store *store, int64_t id, int64_t due_ms)
{
    sql_run(store,
            "UPDATE delivery_groups SET message = NULL, delay = ?,"
            " due_ms = coalesce(?, max(due_ms - 1, 0)) WHERE message = ?",
            ARGS(NUMBER(DELAY_RETRY), NUMBER(due_ms), NUMBER(id)));
    sql_run(store, "DELETE FROM messages WHERE id = ?", ARGS(NUMBER(id)));
}

void messages_dissolve(struct store *store, const struct stored_message *message, int64_t due_ms)
{
    if (messages_state(store, message->id) < MESSAGE_FIRST_ENDED)
        dissolve(store, message->id, due_ms);
}

void messages_dissolve_all(struct store *store, const char *destination)
{
    struct numbers ids =
        sql_numbers(store, "SELECT id FROM messages WHERE destination = ? AND" IS_OWED,
                    ARGS(TEXT(destination)));

    for (size_t i = 0; i < ids.count; i++)
        dissolve(store, ids.items[i], UNKNOWN);
    free(ids.items);
}

#define GIVEN_UP "SELECT id FROM messages WHERE destination = ? AND state = ? AND answered_at >= ?"

int64_t messages_count_given_up(struct store *store, const char *destination, int64_t since)
{
    return sql_one_number(store, "SELECT count(*)" DELIVERIES_OF " IN (" GIVEN_UP ")",
                          ARGS(TEXT(destination), NUMBER(MESSAGE_GIVEN_UP), NUMBER(since)));
}

int64_t messages_retry(struct store *store, const char *destination, int64_t since, int64_t now_ms)
{
    int64_t count = messages_count_given_up(store, destination, since);
    struct numbers ids = sql_numbers(
        store, GIVEN_UP, ARGS(TEXT(destination), NUMBER(MESSAGE_GIVEN_UP), NUMBER(since)));

    for (size_t i = 0; i < ids.count; i++)
        dissolve(store, ids.items[i], now_ms);
    free(ids.items);
    return count;
}

#define DEFERRED                                                                                   \
    " FROM messages m CROSS JOIN delivery_groups ON message = m.id"                                \
    " WHERE m.destination = ?1 AND state = ?2"
#define OF_SAME_OWNER DEFERRED " AND owner = (SELECT owner FROM delivery_groups WHERE message = ?3)"

void messages_defer_together(struct store *store, const struct stored_message *message)
{
    sql_run(store,
            "UPDATE messages SET due_ms = (SELECT max(m.due_ms)" OF_SAME_OWNER ")"
            " WHERE id IN (SELECT m.id" OF_SAME_OWNER ")",
            ARGS(TEXT(message->destination), NUMBER(MESSAGE_DEFERRED), NUMBER(message->id)));
}

int64_t messages_count_refused_owners(struct store *store, const char *destination, int64_t after,
                                      int64_t limit)
{
    return sql_one_number(
        store,
        "SELECT count(*) FROM (SELECT DISTINCT owner FROM messages m"
        " CROSS JOIN delivery_groups ON message = m.id"
        " WHERE m.destination = ? AND state = ? AND attempts > 0 AND answered_at > ? LIMIT ?)",
        ARGS(TEXT(destination), NUMBER(MESSAGE_PASSED_ON), NUMBER(MAX(after, 0)), NUMBER(limit)));
}

bool messages_defer_several(struct store *store, const char *destination)
{
    return sql_one_number(store, "SELECT count(*) FROM (SELECT DISTINCT owner" DEFERRED " LIMIT 2)",
                          ARGS(TEXT(destination), NUMBER(MESSAGE_DEFERRED))) == 2;
}

void messages_reset_deferrals(struct store *store, const char *destination)
{
    sql_run(store,
            "UPDATE messages SET due_ms = 0, since_ms = NULL WHERE destination = ? AND state = ?",
            ARGS(TEXT(destination), NUMBER(MESSAGE_DEFERRED)));
}

void messages_move_resend(struct store *store, const struct stored_message *message, int64_t due_ms)
{
    sql_run(store, "UPDATE messages SET due_ms = ?, state = ? WHERE id = ?",
            ARGS(NUMBER(due_ms), NUMBER(due_ms == UNKNOWN ? MESSAGE_SENT : MESSAGE_TO_RESEND),
                 NUMBER(message->id)));
}

#define OLD_GROUPS                                                                                 \
    " WHERE message IS NULL AND destination = ?1 AND due_ms < ?2"                                  \
    " AND EXISTS (SELECT 1 FROM deliveries WHERE group_id = id)"

/* Groups that are in no message get one, to hold their fate. */
static void gather_old_groups(struct store *store, const char *destination, int64_t before_ms)
{
    if (sql_one_number(store, "SELECT 1 FROM delivery_groups" OLD_GROUPS,
                       ARGS(TEXT(destination), NUMBER(before_ms))) != 1)
        return;

    struct stored_message message = messages_create(store, destination);

    sql_run(store, "UPDATE delivery_groups SET message = ?3" OLD_GROUPS,
            ARGS(TEXT(destination), NUMBER(before_ms), NUMBER(message.id)));
}

#define ABANDONED "destination = ?1 AND" IS_OWED " AND owed_ms < ?2 AND attempts >= ?3"

int64_t messages_abandon(struct store *store, const char *destination,
                         const struct abandonment *how)
{
    if (!how->only_tried)
        gather_old_groups(store, destination, how->before_ms);

    int64_t count = sql_one_number(
        store, "SELECT count(*)" DELIVERIES_OF " IN (SELECT id FROM messages WHERE " ABANDONED ")",
        ARGS(TEXT(destination), NUMBER(how->before_ms), NUMBER(how->only_tried)));

    sql_run(store,
            "UPDATE messages SET state = ?4, answered_at = ?5,"
            " answer = ?6 || coalesce('; last answer: ' || answer, '') WHERE " ABANDONED,
            ARGS(TEXT(destination), NUMBER(how->before_ms), NUMBER(how->only_tried),
                 NUMBER(how->state), NUMBER(how->now), TEXT(how->why)));
    counters_add(store, message_fate(how->state), destination, count);
    return count;
}
