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

const struct fields destination_fields = {fields, ARRAY_SIZE(fields)};

struct destination_state destinations_load(struct store *store, const char *name)
{
    struct destination_state state = {
        .answered_at = UNKNOWN, .accepted_at = UNKNOWN, .given_up_at = UNKNOWN};
    sqlite3_stmt *rows =
        sql_query(store, "SELECT {destination} FROM destinations WHERE name = ?", ARGS(TEXT(name)));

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
    sqlite3_stmt *rows = sql_query(store, "SELECT name FROM destinations ORDER BY name", NULL);
    struct strings names = {0};

    while (sql_row(store, rows))
        strings_add(&names, sql_text(rows, 0));
    return names;
}

void windows_load(struct store *store, struct window *window)
{
    sqlite3_stmt *rows =
        sql_query(store,
                  "SELECT ends_ms, last_ms, count FROM windows"
                  " WHERE destination = ? AND route = ? AND owner = ?",
                  ARGS(TEXT(window->destination), TEXT(window->route), TEXT(window->owner)));

    window->ends_ms = window->last_ms = window->count = 0;
    while (sql_row(store, rows)) {
        window->ends_ms = sql_number(rows, 0);
        window->last_ms = sql_number(rows, 1);
        window->count = sql_number(rows, 2);
    }
}

void windows_save(struct store *store, const struct window *window)
{
    sql_run(store, "REPLACE INTO windows VALUES (?, ?, ?, ?, ?, ?)",
            ARGS(TEXT(window->destination), TEXT(window->route), TEXT(window->owner),
                 NUMBER(window->ends_ms), NUMBER(window->last_ms), NUMBER(window->count)));
}

char *people_find(struct store *store, const char *destination, const char *email, int64_t now_ms)
{
    return sql_one_text(
        store, "SELECT slack_id FROM people WHERE destination = ? AND email = ? AND expires_ms > ?",
        ARGS(TEXT(destination), TEXT(email), NUMBER(now_ms)));
}

void people_save(struct store *store, const char *destination, const char *email,
                 const char *slack_id, int64_t expires_ms)
{
    sql_run(store, "REPLACE INTO people VALUES (?, ?, ?, ?)",
            ARGS(TEXT(destination), TEXT(email), TEXT(slack_id), NUMBER(expires_ms)));
}

void people_forget(struct store *store, const char *destination)
{
    sql_run(store, "DELETE FROM people WHERE destination = ?", ARGS(TEXT(destination)));
}
