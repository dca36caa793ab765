#include "daemon/store/mail_threads.h"

#include "daemon/store/sql.h"

char *mail_threads_find(struct store *store, const char *destination, const struct hash128 *key)
{
    return sql_one_text(store, "SELECT message FROM threads WHERE destination = ? AND key = ?",
                        ARGS(TEXT(destination), BYTES(key, sizeof(*key))));
}

void mail_threads_begin(struct store *store, const char *destination, const struct hash128 *key,
                        const char *message, int64_t now)
{
    sql_run(store, "INSERT OR IGNORE INTO threads VALUES (?, ?, ?, ?)",
            ARGS(TEXT(destination), BYTES(key, sizeof(*key)), TEXT(message), NUMBER(now)));
}
