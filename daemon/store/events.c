#include "store/events.h"

#include <endian.h>

#include "store/event_row.h"

bool events_claim(struct store *store, const struct hash128 *id)
{
    return sql_run(store, "INSERT OR IGNORE INTO event_ids VALUES (?)",
                   ARGS(BYTES(id, sizeof(*id))));
}

static bool claim(void *store, const struct hash128 *id)
{
    return events_claim(store, id);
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

struct tracker_store events_tracker_store(struct store *store)
{
    return (struct tracker_store){claim, load_tally, save_tally, store};
}

int64_t events_add(struct store *store, const struct event *event, const char *why_none)
{
    sql_run(store,
            "INSERT INTO events (why_none, " EVENT_COLUMNS ")"
            " VALUES (?, ?, {?event}, {?snapshot}, {?job})",
            ARGS(TEXT(why_none), NUMBER(event->kind), OBJECT(&event_fields, event),
                 OBJECT(&snapshot_fields, &event->snapshot), OBJECT(&job_fields, &event->job)));

    store->uncounted[event->kind]++;
    return sqlite3_last_insert_rowid(store->db);
}

int event_from_row(sqlite3_stmt *rows, struct event *event)
{
    int64_t kind = sql_number(rows, 0);
    int column = sql_object(rows, 1, &event_fields, event);

    event->kind = kind >= 0 && kind < EVENT_KIND_COUNT ? (enum event_kind)kind : EVENT_TEST;
    column = sql_object(rows, column, &snapshot_fields, &event->snapshot);
    return sql_object(rows, column, &job_fields, &event->job);
}
