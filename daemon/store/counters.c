#include "daemon/store/counters.h"

#include "daemon/store/sql.h"

void counters_add(struct store *store, const char *name, const char *label, int64_t amount)
{
    if (amount > 0)
        sql_run(store,
                "INSERT INTO counters VALUES (?1, ?2, ?3)"
                " ON CONFLICT (name, label) DO UPDATE SET value = value + ?3",
                ARGS(TEXT(name), TEXT(label), NUMBER(amount)));
}

int64_t counters_get(struct store *store, const char *name, const char *label)
{
    int64_t value = sql_one_number(store, "SELECT value FROM counters WHERE name = ? AND label = ?",
                                   ARGS(TEXT(name), TEXT(label)));

    return MAX(value, 0);
}
