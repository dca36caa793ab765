#include "daemon/store/blocked_jobs.h"

#include "daemon/store/sql.h"

#define MEMBER(name, type) FIELD(struct blocked_job, name, FIELD_##type)

static const struct field members[] = {
    MEMBER(id, TEXT),       MEMBER(title, TEXT),      MEMBER(is_cancelled, NUMBER),
    MEMBER(is_own, NUMBER), MEMBER(is_named, NUMBER), MEMBER(has_more, NUMBER),
};
static const struct fields blocked_fields = {"blocked", members, ARRAY_SIZE(members)};

void blocked_jobs_add(struct store *store, const char *destination, int64_t failure,
                      const struct blocked_job *job, const char *parent)
{
    sql_run(store,
            "INSERT INTO blocked_jobs (destination, failure, parent, {blocked})"
            " VALUES (?, ?, ?, {?blocked})",
            ARGS(TEXT(destination), NUMBER(failure), TEXT(parent), OBJECT(&blocked_fields, job)));
}

bool blocked_jobs_any(struct store *store, const char *destination, int64_t failure)
{
    return sql_one_number(store, "SELECT 1 FROM blocked_jobs WHERE failure = ? AND destination = ?",
                          ARGS(NUMBER(failure), TEXT(destination))) == 1;
}

void blocked_jobs_attach(struct store *store, const struct stored_message *message,
                         const struct event_list *events, struct strings *texts)
{
    if (events->count == 0)
        return;

    struct event **event = events->items;
    const struct sql_value *args =
        ARGS(COLUMNS(&blocked_fields), TEXT(message->destination), NUMBER((*event)->sequence),
             NUMBER(event[events->count - 1]->sequence));
    sqlite3_stmt *rows =
        sql_query(store,
                  "SELECT failure, {blocked} FROM blocked_jobs WHERE destination = ?"
                  " AND failure BETWEEN ? AND ? ORDER BY failure, rowid",
                  args);

    while (sql_row(store, rows)) {
        while ((*event)->sequence < sql_number(rows, 0))
            event++;
        if ((*event)->sequence != sql_number(rows, 0))
            continue;

        struct blocked_jobs *list = &(*event)->blocked;

        list->items = array_grow(list->items, list->count, sizeof(*list->items));
        sql_object(rows, 1, &blocked_fields, &list->items[list->count]);
        strings_take(texts, fields_own_text(&blocked_fields, &list->items[list->count++]));
    }
    for (size_t i = 0; i < events->count; i++)
        if (events->items[i]->blocked.items)
            strings_take(texts, (char *)events->items[i]->blocked.items);
}

int64_t blocked_jobs_find_failure(struct store *store, const char *destination, const char *cluster,
                                  const char *id, struct label *parent)
{
    const struct sql_value *args =
        ARGS(TEXT(id), TEXT(destination), TEXT(cluster), NUMBER(MESSAGE_SENT));
    sqlite3_stmt *rows =
        sql_query(store,
                  "SELECT failure, parent FROM blocked_jobs CROSS JOIN events ON seq = failure"
                  " WHERE blocked_jobs.id = ?1 AND is_named AND destination = ?2 AND cluster = ?3"
                  " AND NOT EXISTS (SELECT 1 FROM deliveries d CROSS JOIN delivery_groups g"
                  " ON g.id = group_id CROSS JOIN messages m ON m.id = message"
                  " WHERE event = failure AND d.destination = ?2 AND m.state > ?4)"
                  " ORDER BY failure DESC LIMIT 1",
                  args);

    if (!sql_row(store, rows))
        return UNKNOWN;

    int64_t failure = sql_number(rows, 0);

    *parent = label_printf("%s", sql_text(rows, 1));
    sql_done(rows);
    return failure;
}
