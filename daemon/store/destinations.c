#include "store/destinations.h"

#include "store/sql.h"

#define MEMBER(name, type) FIELD(struct destination_state, name, FIELD_##type)

static const struct field fields[] = {
    MEMBER(type, CHARS),         MEMBER(configured, NUMBER),   MEMBER(blocked, NUMBER),
    MEMBER(failures, NUMBER),    MEMBER(losses, NUMBER),       MEMBER(retry_ms, NUMBER),
    MEMBER(hold_ms, NUMBER),     MEMBER(last_post_ms, NUMBER), MEMBER(bucket_ms, NUMBER),
    MEMBER(recent_posts, BYTES), MEMBER(answer, CHARS),        MEMBER(remedy, CHARS),
    MEMBER(answered_at, NUMBER), MEMBER(accepted_at, NUMBER),  MEMBER(given_up_at, NUMBER),
};

const struct fields destination_fields = {"destination", fields, ARRAY_SIZE(fields)};

struct destination_state destinations_load(struct store *store, const char *name)
{
    struct destination_state state = {
        .answered_at = UNKNOWN, .accepted_at = UNKNOWN, .given_up_at = UNKNOWN};
    sqlite3_stmt *rows = sql_query(store, "SELECT {destination} FROM destinations WHERE name = ?",
                                   ARGS(COLUMNS(&destination_fields), TEXT(name)));

    while (sql_row(store, rows))
        sql_object(rows, 0, &destination_fields, &state);
    return state;
}

void destinations_save(struct store *store, const char *name, const struct destination_state *state)
{
    sql_run(store, "REPLACE INTO destinations (name, {destination}) VALUES (?, {?destination})",
            ARGS(TEXT(name), OBJECT(&destination_fields, state)));
}

struct strings destinations_names(struct store *store)
{
    return sql_texts(store, "SELECT name FROM destinations ORDER BY name", NULL);
}
