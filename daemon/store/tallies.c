#include "daemon/store/tallies.h"

#include <endian.h>

#include "common/base/clock.h"
#include "common/base/units.h"
#include "daemon/store/sql.h"

/* Each of a job's snapshots asks for the same tally. */
static void remember(struct store *store, const struct hash128 *key,
                     const struct detector_state *state)
{
    store->known.has_tally = true;
    store->known.tally_key = *key;
    store->known.tally = *state;
}

void tallies_load(void *context, const struct hash128 *key, struct detector_state *state)
{
    struct store *store = context;

    if (store->known.has_tally && memcmp(key, &store->known.tally_key, sizeof(*key)) == 0) {
        *state = store->known.tally;
        return;
    }

    const struct sql_value *args = ARGS(BYTES(key, sizeof(*key)));
    sqlite3_stmt *rows = sql_query(store, "SELECT numbers FROM tallies WHERE key = ?", args);

    state->count = 0;
    if (sql_row(store, rows)) {
        const char *stored = sqlite3_column_blob(rows, 0);
        size_t count = (size_t)sqlite3_column_bytes(rows, 0) / sizeof(uint64_t);

        for (; state->count < MIN(count, DETECTOR_NUMBERS); state->count++) {
            uint64_t number;

            memcpy(&number, stored + state->count * sizeof(number), sizeof(number));
            state->numbers[state->count] = (int64_t)le64toh(number);
        }
    }
    sql_done(rows);
    remember(store, key, state);
}

void tallies_save(void *context, const struct hash128 *key, const struct detector_state *state)
{
    struct store *store = context;
    uint64_t stored[DETECTOR_NUMBERS];

    for (size_t i = 0; i < state->count; i++)
        stored[i] = htole64((uint64_t)state->numbers[i]);
    sql_run(store, "REPLACE INTO tallies VALUES (?, ?, ?)",
            ARGS(BYTES(key, sizeof(*key)), BYTES(stored, state->count * sizeof(*stored)),
                 NUMBER(clock_wall_ms() / SECOND_MS)));
    remember(store, key, state);
}
