#include "daemon/store/people.h"

#include "daemon/store/sql.h"

char *people_find(struct store *store, const char *destination, const char *email, int64_t now_ms)
{
    return sql_one_text(
        store, "SELECT slack_id FROM people WHERE destination = ? AND email = ? AND expires_ms > ?",
        ARGS(TEXT(destination), TEXT(email), NUMBER(now_ms)));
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
