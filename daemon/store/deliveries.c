#include "daemon/store/deliveries.h"

#include "daemon/store/sql.h"

#define MEMBER(name, type) FIELD(struct delivery, name, FIELD_##type)

static const struct field members[] = {
    MEMBER(event, NUMBER),    MEMBER(destination, TEXT), MEMBER(route, TEXT),
    MEMBER(mention, TEXT),    MEMBER(passed_on, TEXT),   MEMBER(added_ms, NUMBER),
    MEMBER(group_id, NUMBER), MEMBER(role, NUMBER),      MEMBER(told_by, NUMBER),
};
static const struct fields delivery_fields = {"delivery", members, ARRAY_SIZE(members)};

#define THIS_ONE " WHERE event = ? AND destination = ?"

static void move_implied(struct store *store, int64_t event, int64_t from_group, int64_t to_group,
                         int64_t told_by)
{
    sql_run(store,
            "UPDATE deliveries SET group_id = ?, told_by = ?"
            " WHERE group_id = ? AND role = ? AND told_by = ?",
            ARGS(NUMBER(to_group), NUMBER(told_by), NUMBER(from_group), NUMBER(ROLE_IMPLIED),
                 NUMBER(event)));
}

void deliveries_save(struct store *store, struct delivery *delivery, int64_t group_id)
{
    int64_t old_group = delivery->group_id;

    delivery->group_id = group_id;
    sql_run(store, "REPLACE INTO deliveries ({delivery}) VALUES ({?delivery})",
            ARGS(OBJECT(&delivery_fields, delivery)));
    if (old_group == UNKNOWN)
        return;
    move_implied(store, delivery->event, old_group, group_id,
                 delivery->role == ROLE_IMPLIED ? delivery->told_by : delivery->event);
    groups_note_leaving(store, old_group);
}

void deliveries_move(struct store *store, int64_t event, int64_t from_group, int64_t to_group)
{
    sql_run(store, "UPDATE deliveries SET group_id = ? WHERE event = ? AND +group_id = ?",
            ARGS(NUMBER(to_group), NUMBER(event), NUMBER(from_group)));
    move_implied(store, event, from_group, to_group, event);
    if (!sql_run(store, "UPDATE delivery_groups SET summary = NULL WHERE id = ? AND summary = ?",
                 ARGS(NUMBER(from_group), NUMBER(event))))
        return;
    sql_run(store, "UPDATE delivery_groups SET summary = ? WHERE id = ?",
            ARGS(NUMBER(event), NUMBER(to_group)));
    deliveries_move_tasks_after(store, 0, from_group, to_group);
}

void deliveries_remove(struct store *store, const struct delivery *delivery)
{
    sql_run(store, "DELETE FROM deliveries" THIS_ONE,
            ARGS(NUMBER(delivery->event), TEXT(delivery->destination)));
    groups_note_leaving(store, delivery->group_id);
}

bool deliveries_find(struct store *store, int64_t event, const char *destination,
                     struct delivery *delivery, struct strings *texts)
{
    return sql_one_object(store, "SELECT {delivery} FROM deliveries" THIS_ONE,
                          ARGS(COLUMNS(&delivery_fields), NUMBER(event), TEXT(destination)),
                          delivery, texts);
}

/* Implied deliveries come last, because they move with the one that implies them. */
bool deliveries_first_in(struct store *store, int64_t group_id, struct delivery *delivery,
                         struct strings *texts)
{
    static const enum delivery_role roles[] = {ROLE_TASK, ROLE_SHOWN, ROLE_OFFERED, ROLE_IMPLIED};

    for (size_t i = 0; i < ARRAY_SIZE(roles); i++) {
        const struct sql_value *args =
            ARGS(COLUMNS(&delivery_fields), NUMBER(group_id), NUMBER(roles[i]));

        if (sql_one_object(store,
                           "SELECT {delivery} FROM deliveries WHERE group_id = ?"
                           " AND role = ? ORDER BY told_by, event LIMIT 1",
                           args, delivery, texts))
            return true;
    }
    return false;
}

struct numbers deliveries_shown_in(struct store *store, int64_t group_id, int64_t limit)
{
    return sql_numbers(store,
                       "SELECT event FROM deliveries WHERE group_id = ? AND role = ?"
                       " ORDER BY told_by, event LIMIT ?",
                       ARGS(NUMBER(group_id), NUMBER(ROLE_SHOWN), NUMBER(limit)));
}

struct numbers deliveries_of_kind_in(struct store *store, int64_t group_id, enum event_kind kind)
{
    return sql_numbers(store,
                       "SELECT event FROM deliveries CROSS JOIN events ON seq = event"
                       " WHERE group_id = ? AND kind = ? ORDER BY event",
                       ARGS(NUMBER(group_id), NUMBER(kind)));
}

void deliveries_move_tasks_after(struct store *store, int64_t event, int64_t from_group,
                                 int64_t to_group)
{
    sql_run(store,
            "UPDATE deliveries SET group_id = ?"
            " WHERE group_id = ? AND role = ? AND told_by IS NULL AND event > ?",
            ARGS(NUMBER(to_group), NUMBER(from_group), NUMBER(ROLE_TASK), NUMBER(event)));
}

/* An offered requeue is not owed to the fallback, so the same event passed on replaces it. */
void deliveries_pass_on(struct store *store, struct delivery_group *group, const char *why)
{
    const int64_t most = 10000;
    int64_t copied = sql_run(
        store,
        "REPLACE INTO deliveries ({delivery})"
        " SELECT event, ?1, old.route, old.mention, ?2, added_ms, ?3,"
        " CASE WHEN role = ?5 THEN role ELSE ?6 END, CASE WHEN role = ?5 THEN summary END"
        " FROM delivery_groups CROSS JOIN deliveries old ON group_id = id WHERE message = ?4"
        " AND NOT EXISTS (SELECT 1 FROM deliveries"
        " WHERE event = old.event AND destination = ?1 AND role != ?7) LIMIT ?8",
        ARGS(COLUMNS(&delivery_fields), TEXT(group->destination), TEXT(why), NUMBER(group->id),
             NUMBER(group->copying), NUMBER(ROLE_TASK), NUMBER(ROLE_SHOWN), NUMBER(ROLE_OFFERED),
             NUMBER(most)));

    if (copied < most)
        group->copying = UNKNOWN;
    groups_save(store, group);
}

/* A message that was not delivered is the fate of all that it names. */
static const char *fate_of(int64_t state, enum delivery_role role, bool is_held)
{
    if (state > MESSAGE_SENT)
        return message_fate(state);
    if (is_held || role == ROLE_OFFERED)
        return FATE_HELD;
    if (role != ROLE_SHOWN)
        return FATE_FOLDED;
    return message_fate(state);
}

#define REPORTS                                                                                    \
    "SELECT d.destination, d.route, state, role, kind, name, answer, answered_at,"                 \
    " coalesce(attempts, 0), coalesce(size - 1, 0), ready_ms = window_ends_ms, delay,"             \
    " is_storm AND is_named IS NULL, coalesce(told_by, summary), is_open"                          \
    " FROM deliveries d CROSS JOIN delivery_groups g ON g.id = group_id"                           \
    " LEFT JOIN messages m ON m.id = message WHERE event = ?"

void deliveries_report(struct store *store, int64_t event, const char *destination,
                       delivery_report_f *visit, void *context)
{
    const struct sql_value *args = ARGS(NUMBER(event), TEXT(destination));
    sqlite3_stmt *rows =
        sql_query(store, destination ? REPORTS " AND d.destination = ?" : REPORTS, args);

    while (sql_row(store, rows)) {
        enum delivery_role role = (enum delivery_role)sql_number(rows, 3);
        int64_t kind = sql_number(rows, 4);
        struct delivery_report report = {
            .destination = sql_text(rows, 0),
            .route = sql_text(rows, 1),
            .fate = fate_of(sql_number(rows, 2), role, kind == GROUP_KIND_HELD),
            .message = sql_text(rows, 5),
            .answer = sql_text(rows, 6),
            .answered_at = sql_number(rows, 7),
            .attempts = sql_number(rows, 8),
            .shared_with = sql_number(rows, 9),
            .delay = sql_number(rows, 11),
            .is_counted = role == ROLE_SHOWN && sql_number(rows, 12) == 1,
            .told_by = role == ROLE_SHOWN ? UNKNOWN : sql_number(rows, 13),
        };

        report.awaits_workflow = kind == GROUP_KIND_WORKFLOW && sql_number(rows, 14) == 1 &&
                                 sql_number(rows, 2) == UNKNOWN;
        if (report.awaits_workflow)
            report.fate = FATE_FOLDED;
        report.is_grouped =
            sql_number(rows, 10) == 1 || kind == GROUP_KIND_NODES || report.delay != DELAY_NONE;
        visit(context, &report);
    }
}

/* The groups that destination ?1 is owed, if ?2 is MESSAGE_FIRST_ENDED. */
#define OWED_GROUPS                                                                                \
    "(SELECT id, kind, is_open, due_ms, message FROM delivery_groups"                              \
    " WHERE message IS NULL AND destination = ?1"                                                  \
    " UNION ALL SELECT g.id, kind, is_open, g.due_ms, message FROM messages m"                     \
    " CROSS JOIN delivery_groups g ON message = m.id WHERE m.destination = ?1 AND state < ?2)"
#define OWED_DELIVERIES " FROM " OWED_GROUPS " CROSS JOIN deliveries ON group_id = id"
#define OWED_TO(destination) TEXT(destination), NUMBER(MESSAGE_FIRST_ENDED)

struct numbers deliveries_owed(struct store *store, const char *destination)
{
    return sql_numbers(store, "SELECT event" OWED_DELIVERIES " ORDER BY event",
                       ARGS(OWED_TO(destination)));
}

int64_t deliveries_count_owed(struct store *store, const char *destination)
{
    return sql_one_number(store, "SELECT count(*)" OWED_DELIVERIES, ARGS(OWED_TO(destination)));
}

struct queue_size deliveries_queue_size(struct store *store, const char *destination,
                                        int64_t now_ms)
{
    const struct sql_value *args = ARGS(OWED_TO(destination), NUMBER(now_ms), NUMBER(ROLE_SHOWN),
                                        NUMBER(GROUP_KIND_HELD), NUMBER(GROUP_KIND_WORKFLOW));
    sqlite3_stmt *rows =
        sql_query(store,
                  "SELECT (SELECT count(*) FROM deliveries WHERE group_id = id AND role = ?4),"
                  " message IS NOT NULL OR (NOT is_open AND due_ms <= ?3),"
                  " max(due_ms, (SELECT added_ms FROM deliveries WHERE group_id = id AND role = ?4"
                  " ORDER BY told_by, event LIMIT 1)) FROM " OWED_GROUPS
                  " WHERE kind != ?5 AND NOT (kind = ?6 AND is_open)",
                  args);
    struct queue_size size = {.due_since_ms = UNKNOWN};

    while (sql_row(store, rows)) {
        int64_t since_ms = sql_number(rows, 2);

        size.queued += sql_number(rows, 0);
        if (sql_number(rows, 1) != 1 || since_ms == UNKNOWN)
            continue;
        size.due += sql_number(rows, 0);
        if (size.due_since_ms == UNKNOWN || since_ms < size.due_since_ms)
            size.due_since_ms = since_ms;
    }
    return size;
}
