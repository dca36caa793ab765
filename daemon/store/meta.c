#include "daemon/store/meta.h"

#include "daemon/store/sql.h"

int64_t meta_get_number(struct store *store, const char *key, int64_t fallback)
{
    int64_t value = sql_one_number(store, "SELECT value FROM meta WHERE key = ?", ARGS(TEXT(key)));

    return value == UNKNOWN ? fallback : value;
}

char *meta_get_text(struct store *store, const char *key)
{
    return sql_one_text(store, "SELECT value FROM meta WHERE key = ?", ARGS(TEXT(key)));
}

/* Writes nothing if nothing changes, so that an idle daemon leaves the disk alone. */
static void set_value(struct store *store, const char *key, struct sql_value value)
{
    sql_run(store,
            "INSERT INTO meta VALUES (?1, ?2)"
            " ON CONFLICT (key) DO UPDATE SET value = ?2 WHERE value IS NOT ?2",
            ARGS(TEXT(key), value));
}

void meta_set_number(struct store *store, const char *key, int64_t value)
{
    set_value(store, key, NUMBER(value));
}

void meta_set_text(struct store *store, const char *key, const char *value)
{
    set_value(store, key, TEXT(value));
}

/* It is stored doubled, because a -1 would read back as unknown. */
int64_t meta_queue_clock_lead_ms(struct store *store)
{
    return meta_get_number(store, META_QUEUE_CLOCK_LEAD, 0) / 2;
}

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
