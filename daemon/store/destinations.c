#include "daemon/store/destinations.h"

#include "daemon/store/sql.h"

#define MEMBER(name, type) FIELD(struct destination_state, name, FIELD_##type)
#define MEMBER_2(name, type) FIELD_SINCE(2, struct destination_state, name, FIELD_##type)

static const struct field fields[] = {
    MEMBER(type, CHARS),
    MEMBER(configured, NUMBER),
    MEMBER(blocked, NUMBER),
    MEMBER(failures, NUMBER),
    MEMBER(losses, NUMBER),
    MEMBER(retry_ms, NUMBER),
    MEMBER(hold_ms, NUMBER),
    MEMBER(last_post_ms, NUMBER),
    MEMBER(bucket_ms, NUMBER),
    MEMBER(recent_posts, BYTES),
    MEMBER(answer, CHARS),
    MEMBER(remedy, CHARS),
    MEMBER(answered_at, NUMBER),
    MEMBER(accepted_at, NUMBER),
    MEMBER(given_up_at, NUMBER),
    MEMBER_2(give_up_after_ms, NUMBER),
    MEMBER_2(answers, NUMBER),
    MEMBER_2(accepted_by, NUMBER),
    MEMBER_2(refusals, NUMBER),
    MEMBER_2(refusing_ms, NUMBER),
    MEMBER_2(refused_new, NUMBER),
    MEMBER_2(doubts, NUMBER),
    MEMBER_2(lookup_failures, NUMBER),
    MEMBER_2(lookup_ms, NUMBER),
    MEMBER_2(grouping, NUMBER),
    FIELD_SINCE(3, struct destination_state, most_events, FIELD_NUMBER),
    FIELD_SINCE(3, struct destination_state, login_limit, FIELD_NUMBER),
    FIELD_SINCE(3, struct destination_state, penalty_ms, FIELD_NUMBER),
    FIELD_SINCE(3, struct destination_state, penalty_server, FIELD_NUMBER),
};

const struct fields destination_fields = {"destination", fields, ARRAY_SIZE(fields)};

struct destination_state destinations_load(struct store *store, const char *name)
{
    struct destination_state state = {.grouping = UNKNOWN,
                                      .answered_at = UNKNOWN,
                                      .accepted_at = UNKNOWN,
                                      .given_up_at = UNKNOWN,
                                      .give_up_after_ms = UNKNOWN};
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

void destinations_rename(struct store *store, const char *old, const char *new)
{
    static const char *const statements[] = {
        "UPDATE OR REPLACE destinations SET name = ?2 WHERE name = ?1",
        "UPDATE OR REPLACE threads SET destination = ?2 WHERE destination = ?1",
        "UPDATE OR REPLACE counters SET label = ?2 WHERE label = ?1"
        " AND name NOT IN ('events', 'unheard')",
        "UPDATE OR REPLACE meta SET key = 'report_due ' || ?2 WHERE key = 'report_due ' || ?1",
    };

    for (size_t i = 0; i < ARRAY_SIZE(statements); i++)
        sql_run(store, statements[i], ARGS(TEXT(old), TEXT(new)));
}

struct strings destinations_names(struct store *store)
{
    return sql_texts(store, "SELECT name FROM destinations ORDER BY name", NULL);
}

char *people_find(struct store *store, const char *destination, const char *email, int64_t now_ms)
{
    return sql_one_text(
        store, "SELECT slack_id FROM people WHERE destination = ? AND email = ? AND expires_ms > ?",
        ARGS(TEXT(destination), TEXT(email), NUMBER(now_ms)));
}

int64_t people_expiry_ms(struct store *store, const char *destination, const char *email)
{
    return sql_one_number(store,
                          "SELECT expires_ms FROM people WHERE destination = ? AND email = ?",
                          ARGS(TEXT(destination), TEXT(email)));
}

void people_save(struct store *store, const char *destination, const char *email, const char *id,
                 int64_t expires_ms)
{
    sql_run(store, "REPLACE INTO people VALUES (?, ?, ?, ?)",
            ARGS(TEXT(destination), TEXT(email), TEXT(id), NUMBER(expires_ms)));
}

void people_forget(struct store *store, const char *destination)
{
    sql_run(store, "DELETE FROM people WHERE destination = ?", ARGS(TEXT(destination)));
}
