#include "daemon/store/event_ids.h"

#include <endian.h>

#include "daemon/store/event_row.h"
#include "daemon/store/sql.h"

bool event_ids_claim(struct store *store, const struct hash128 *id)
{
    return sql_run(store, "INSERT OR IGNORE INTO event_ids VALUES (?)",
                   ARGS(BYTES(id, sizeof(*id))));
}

static bool claim(void *store, const struct hash128 *id)
{
    return event_ids_claim(store, id);
}

static bool is_claimed(void *store, const struct hash128 *id)
{
    return sql_one_number(store, "SELECT 1 FROM event_ids WHERE id = ?",
                          ARGS(BYTES(id, sizeof(*id)))) == 1;
}

static void load_tally(void *store, const struct hash128 *key, struct tally *tally)
{
    sqlite3_stmt *rows = sql_query(store, "SELECT numbers FROM tallies WHERE key = ?",
                                   ARGS(BYTES(key, sizeof(*key))));

    tally->count = 0;
    while (sql_row(store, rows)) {
        const char *stored = sqlite3_column_blob(rows, 0);
        size_t count = (size_t)sqlite3_column_bytes(rows, 0) / sizeof(uint64_t);

        for (; tally->count < MIN(count, TALLY_NUMBERS); tally->count++) {
            uint64_t number;

            memcpy(&number, stored + tally->count * sizeof(number), sizeof(number));
            tally->numbers[tally->count] = (int64_t)le64toh(number);
        }
    }
}

static void save_tally(void *store, const struct hash128 *key, const struct tally *tally)
{
    uint64_t stored[TALLY_NUMBERS];

    for (size_t i = 0; i < tally->count; i++)
        stored[i] = htole64((uint64_t)tally->numbers[i]);
    sql_run(store, "REPLACE INTO tallies VALUES (?, ?, strftime('%s', 'now'))",
            ARGS(BYTES(key, sizeof(*key)), BYTES(stored, tally->count * sizeof(*stored))));
}

static struct event *find_start(void *store, const char *cluster, const char *job_id,
                                int64_t restarts)
{
    struct event_list found = event_list_from_rows(
        store, sql_query(store,
                         "SELECT " EVENT_COLUMNS " FROM events WHERE job_id = ? AND cluster = ?"
                         " AND kind = ? AND restarts = ? ORDER BY seq DESC LIMIT 1",
                         ARGS(EVENT_TABLES, TEXT(job_id), TEXT(cluster), NUMBER(EVENT_STARTED),
                              NUMBER(restarts))));
    struct event *start = found.count > 0 ? found.items[0] : NULL;

    free(found.items);
    return start;
}

struct tracker_store event_ids_tracker_store(struct store *store)
{
    return (struct tracker_store){claim,      is_claimed, load_tally, save_tally,
                                  find_start, NULL,       store};
}
