#include "daemon/store/unix_group_waits.h"

#include "daemon/store/sql.h"

void unix_group_waits_add(struct store *store, const char *login, int64_t sequence, bool is_routed)
{
    sql_run(store, "INSERT INTO group_waits VALUES (?, ?, ?)",
            ARGS(TEXT(login), NUMBER(is_routed), NUMBER(sequence)));
}

/* It steps from one login to the next, so that a long outage does not slow each cycle. */
struct strings unix_group_waits_logins(struct store *store)
{
    struct strings logins = {0};
    char *next = sql_one_text(store, "SELECT min(login) FROM group_waits", NULL);

    while (next)
        next = sql_one_text(store, "SELECT min(login) FROM group_waits WHERE login > ?",
                            ARGS(TEXT(strings_take(&logins, next))));
    return logins;
}

int64_t unix_group_waits_take(struct store *store, const char *login, bool is_routed)
{
    int64_t sequence = sql_one_number(
        store, "SELECT min(event) FROM group_waits WHERE login = ? AND is_routed = ?",
        ARGS(TEXT(login), NUMBER(is_routed)));

    sql_run(store, "DELETE FROM group_waits WHERE login = ? AND is_routed = ? AND event = ?",
            ARGS(TEXT(login), NUMBER(is_routed), NUMBER(sequence)));
    return sequence;
}

bool unix_group_waits_has_unrouted(struct store *store, const char *login)
{
    return sql_one_number(store, "SELECT 1 FROM group_waits WHERE login = ? AND is_routed = 0",
                          ARGS(TEXT(login))) == 1;
}
