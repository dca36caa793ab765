#include "daemon/store/store.h"

#include "daemon/store/sql.h"

int store_damage_error(const struct store *store, const char *cause, struct error *err)
{
    return error_set(err,
                     "%s: the database is damaged (%s). It is kept as it is; to recover, see "
                     "\"A damaged database\" in the manual",
                     store->path, cause);
}

int store_check(struct store *store, struct error *err)
{
    if (!store->failed)
        return 0;
    store->failed = false;
    if (store->damaged)
        return store_damage_error(store, store->failure.text, err);
    return error_set(err, "%s: %s", store->path, store->failure.text);
}

bool store_is_damaged(const struct store *store)
{
    return store->damaged;
}

int64_t store_changes(const struct store *store)
{
    return sqlite3_total_changes(store->db);
}

void store_begin(struct store *store)
{
    sql_run(store, "BEGIN IMMEDIATE", NULL);
}

int store_commit(struct store *store, struct error *err)
{
    sql_run(store, "COMMIT", NULL);
    if (!sqlite3_get_autocommit(store->db))
        sqlite3_exec(store->db, "ROLLBACK", NULL, NULL, NULL);
    return store_check(store, err);
}

void store_interrupt(struct store *store)
{
    sqlite3_interrupt(store->db);
}
