#include "daemon/store/groups.h"

#include "daemon/store/deliveries.h"
#include "daemon/store/messages.h"
#include "daemon/store/sql.h"

#define MEMBER(name, type) FIELD(struct delivery_group, name, FIELD_##type)

static const struct field members[] = {
    MEMBER(id, NUMBER),
    MEMBER(kind, NUMBER),
    MEMBER(destination, TEXT),
    MEMBER(route, TEXT),
    MEMBER(key, TEXT),
    MEMBER(owner, TEXT),
    MEMBER(is_open, NUMBER),
    MEMBER(rank, NUMBER),
    MEMBER(ready_ms, NUMBER),
    MEMBER(due_ms, NUMBER),
    MEMBER(delay, NUMBER),
    MEMBER(message, NUMBER),
    MEMBER(window_ends_ms, NUMBER),
    MEMBER(last_ms, NUMBER),
    MEMBER(count, NUMBER),
    MEMBER(kinds_seen, NUMBER),
    MEMBER(earliest_ms, NUMBER),
    MEMBER(hastened_ms, NUMBER),
    MEMBER(mention, TEXT),
    MEMBER(summary, NUMBER),
};
static const struct fields group_fields = {"group", members, ARRAY_SIZE(members)};

#define SELECT_GROUPS "SELECT {group} FROM delivery_groups"
#define GROUP_TABLE COLUMNS(&group_fields)
#define UNSENT " WHERE message IS NULL AND destination = ?1"
#define DUE UNSENT " AND NOT is_open AND due_ms <= ?2"
#define BY_URGENCY " ORDER BY rank, due_ms, id"

struct delivery_group groups_blank(enum group_kind kind, const char *destination)
{
    struct delivery_group group;

    fields_reset(&group_fields, &group);
    group.kind = kind;
    group.destination = destination;
    group.route = group.owner = "";
    group.is_open = group.rank = group.kinds_seen = 0;
    group.delay = DELAY_NONE;
    return group;
}

static struct group_list read_all(struct store *store, sqlite3_stmt *rows, struct strings *texts)
{
    struct group_list list = {0};

    for (struct delivery_group group; sql_next_object(store, rows, &group_fields, &group, texts);) {
        list.items = array_grow(list.items, list.count, sizeof(group));
        list.items[list.count++] = group;
    }
    return list;
}

#define SAME_KEY " WHERE kind = ? AND key = ? AND destination = ? AND route = ?"
#define KEY_OF(group)                                                                              \
    NUMBER((group)->kind), TEXT((group)->key), TEXT((group)->destination), TEXT((group)->route)

void groups_find_latest(struct store *store, struct delivery_group *group, struct strings *texts)
{
    sql_one_object(store, SELECT_GROUPS SAME_KEY, ARGS(GROUP_TABLE, KEY_OF(group)), group, texts);
}

struct delivery_group groups_load(struct store *store, int64_t id, struct strings *texts)
{
    struct delivery_group group = groups_blank(GROUP_KIND_ALONE, "");

    sql_one_object(store, SELECT_GROUPS " WHERE id = ?", ARGS(GROUP_TABLE, NUMBER(id)), &group,
                   texts);
    return group;
}

struct group_list groups_open(struct store *store, enum group_kind kind, const char *key,
                              struct strings *texts)
{
    return read_all(store,
                    sql_query(store,
                              SELECT_GROUPS " INDEXED BY groups_by_key WHERE kind = ? AND key = ?"
                                            " AND is_open AND message IS NULL ORDER BY destination",
                              ARGS(GROUP_TABLE, NUMBER(kind), TEXT(key))),
                    texts);
}

bool groups_first_open(struct store *store, struct delivery_group *group, struct strings *texts)
{
    return sql_one_object(store,
                          SELECT_GROUPS " INDEXED BY open_groups WHERE is_open AND message IS"
                                        " NULL AND due_ms >= 0 ORDER BY due_ms, rank, id LIMIT 1",
                          ARGS(GROUP_TABLE), group, texts);
}

struct group_list groups_in_quiet_hours(struct store *store, int64_t now_ms, struct strings *texts)
{
    return read_all(store,
                    sql_query(store,
                              SELECT_GROUPS " WHERE message IS NULL AND delay = ? AND due_ms > ?",
                              ARGS(GROUP_TABLE, NUMBER(DELAY_QUIET_HOURS), NUMBER(now_ms))),
                    texts);
}

void groups_save(struct store *store, struct delivery_group *group)
{
    if (group->id == UNKNOWN && group->key)
        sql_run(store, "UPDATE delivery_groups SET key = NULL" SAME_KEY, ARGS(KEY_OF(group)));
    sql_run(store, "REPLACE INTO delivery_groups ({group}) VALUES ({?group})",
            ARGS(OBJECT(&group_fields, group)));
    group->id = sqlite3_last_insert_rowid(store->db);
}

#define IF_EMPTY " WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM deliveries WHERE group_id = ?1)"

/* A group that has a key stays, because the next one of that key goes on from it. */
void groups_note_leaving(struct store *store, int64_t id)
{
    if (sql_run(store, "DELETE FROM delivery_groups" IF_EMPTY " AND key IS NULL", ARGS(NUMBER(id))))
        return;
    sql_run(store, "UPDATE delivery_groups SET due_ms = NULL, message = NULL" IF_EMPTY,
            ARGS(NUMBER(id)));
}

void groups_merge(struct store *store, int64_t id, int64_t into)
{
    sql_run(store, "UPDATE deliveries SET group_id = ? WHERE group_id = ?",
            ARGS(NUMBER(into), NUMBER(id)));
    groups_note_leaving(store, id);
}

/* The copy is in no message, and has no key and no summary. */
static int64_t copy_group(struct store *store, int64_t id)
{
    struct strings texts = {0};
    struct delivery_group copy = groups_load(store, id, &texts);

    copy.id = copy.message = copy.summary = UNKNOWN;
    copy.key = NULL;
    groups_save(store, &copy);
    strings_free(&texts);
    return copy.id;
}

void groups_move_events(struct store *store, int64_t id, const struct numbers *events,
                        int64_t message)
{
    struct numbers shown = deliveries_shown_in(store, id, (int64_t)events->count + 1);
    int64_t moved = id;

    if (shown.count > events->count) {
        moved = copy_group(store, id);
        for (size_t i = 0; i < events->count; i++)
            deliveries_move(store, events->items[i], id, moved);
    }
    sql_run(store, "UPDATE delivery_groups SET message = ? WHERE id = ?",
            ARGS(NUMBER(message), NUMBER(moved)));
    free(shown.items);
}

void groups_hold_all(struct store *store, const char *destination)
{
    sql_run(store,
            "UPDATE delivery_groups SET kind = ?2, key = NULL, is_open = 1, delay = 0, due_ms = 0,"
            " count = CASE kind WHEN ?2 THEN count END"
            " WHERE id IN (SELECT id FROM delivery_groups" UNSENT
            " UNION ALL SELECT delivery_groups.id FROM messages CROSS JOIN delivery_groups"
            " ON message = messages.id WHERE messages.destination = ?1 AND state = ?3)",
            ARGS(TEXT(destination), NUMBER(GROUP_KIND_HELD), NUMBER(MESSAGE_GIVEN_UP)));
    sql_run(
        store,
        "UPDATE deliveries SET role = ?3, told_by = NULL WHERE role = ?4 AND group_id IN"
        " (SELECT id FROM delivery_groups WHERE destination = ?1 AND kind = ?2)",
        ARGS(TEXT(destination), NUMBER(GROUP_KIND_HELD), NUMBER(ROLE_SHOWN), NUMBER(ROLE_IMPLIED)));
    sql_run(store, "DELETE FROM blocked_jobs WHERE destination = ?", ARGS(TEXT(destination)));
}

void groups_end_retry_delays(struct store *store, const char *destination, int64_t now_ms)
{
    sql_run(store,
            "UPDATE delivery_groups SET due_ms = ?2" UNSENT " AND delay = ?3 AND due_ms > ?2",
            ARGS(TEXT(destination), NUMBER(now_ms), NUMBER(DELAY_RETRY)));
}

/* It steps from one name to the next in the index, so that a long queue costs nothing. */
struct strings groups_destinations(struct store *store)
{
    struct strings names = {0};
    const char *last = "";

    for (char *name; (name = sql_one_text(store,
                                          "SELECT min(destination) FROM delivery_groups"
                                          " INDEXED BY groups_by_message"
                                          " WHERE message IS NULL AND destination > ?",
                                          ARGS(TEXT(last))));)
        last = strings_take(&names, name);
    return names;
}

/* It stops at the limit, so that a long queue costs no more than a short one. */
struct due_groups groups_due(struct store *store, const char *destination, int64_t now_ms,
                             int64_t limit)
{
    struct due_groups due = {.first = UNKNOWN, .all_alone = true};
    const struct sql_value *args = ARGS(TEXT(destination), NUMBER(now_ms));
    sqlite3_stmt *rows = sql_query(
        store, "SELECT id, kind FROM delivery_groups INDEXED BY groups_by_message" DUE BY_URGENCY,
        args);

    while (due.messages < limit && sql_row(store, rows)) {
        if (due.messages++ == 0)
            due.first = sql_number(rows, 0);
        due.all_alone &= sql_number(rows, 1) == GROUP_KIND_ALONE;
    }
    sql_done(rows);
    return due;
}

int64_t groups_next_due(struct store *store, const char *destination, int64_t now_ms)
{
    /* Finding any group that is due is cheaper than finding the earliest in a long queue. */
    int64_t due_ms = sql_one_number(
        store, "SELECT due_ms FROM delivery_groups INDEXED BY groups_by_message" DUE " LIMIT 1",
        ARGS(TEXT(destination), NUMBER(now_ms)));

    if (due_ms != UNKNOWN)
        return due_ms;
    return sql_one_number(store,
                          "SELECT min(due_ms) FROM delivery_groups INDEXED BY "
                          "groups_by_message" UNSENT " AND NOT is_open",
                          ARGS(TEXT(destination)));
}

#define CHOSEN                                                                                     \
    UNSENT " AND NOT is_open AND due_ms <= ?2 + (delay > 0) * ?3 AND (1 << kind) & ?4"             \
           " AND delay >= ?5"

static struct numbers chosen_groups(struct store *store, const char *destination,
                                    const struct group_choice *choice, int64_t now_ms,
                                    int64_t limit)
{
    const struct sql_value *args =
        ARGS(TEXT(destination), NUMBER(now_ms), NUMBER(DELAY_SLACK_MS), NUMBER(choice->kinds),
             NUMBER(choice->only_delayed), TEXT(choice->owner), NUMBER(limit));
    struct numbers ids = {0};

    if (choice->only != UNKNOWN) {
        numbers_add(&ids, choice->only);
        return ids;
    }
    if (choice->owner)
        return sql_numbers(store,
                           "SELECT id FROM delivery_groups INDEXED BY groups_by_owner" CHOSEN
                           " AND owner = ?6" BY_URGENCY " LIMIT ?7",
                           args);
    return sql_numbers(
        store,
        "SELECT id FROM delivery_groups INDEXED BY groups_by_message" CHOSEN BY_URGENCY " LIMIT ?7",
        args);
}

void groups_put_in_message(struct store *store, const char *destination,
                           const struct group_choice *choice, int64_t now_ms, int64_t message,
                           int64_t max_events)
{
    struct numbers ids = chosen_groups(store, destination, choice, now_ms, max_events);
    size_t room = (size_t)max_events;

    for (size_t i = 0; i < ids.count && room > 0; i++) {
        struct numbers shown = deliveries_shown_in(store, ids.items[i], (int64_t)room);

        groups_move_events(store, ids.items[i], &shown, message);
        room -= shown.count;
        free(shown.items);
    }
    free(ids.items);
}
