#include "daemon/store/held_events.h"

#include "daemon/store/events.h"
#include "daemon/store/packing.h"

/* The tracker has set no other member yet. */
static const struct field members[] = {
    FIELD(struct event, id, FIELD_BYTES),
    FIELD(struct event, observed_at, FIELD_NUMBER),
    FIELD(struct event, cluster, FIELD_TEXT),
};
static const struct fields held_fields = {"held", members, ARRAY_SIZE(members)};

void held_events_add(const struct origin *origin, const struct event *event, int64_t due_ms)
{
    struct seen_job job = event_job(event);
    struct buffer packed = packing_of_job(&job).bytes;

    sql_run(origin->store,
            "INSERT INTO held_events (due_ms, source, is_history, kind, user, array_id, packed,"
            " {held}) VALUES (?, ?, ?, ?, ?, ?, ?, {?held})",
            ARGS(NUMBER(due_ms), NUMBER(origin->source), NUMBER(origin->is_history),
                 NUMBER(event->kind), TEXT(job.snapshot.user), TEXT(job.snapshot.array_job_id),
                 BYTES(packed.data, packed.length), OBJECT(&held_fields, event)));
    origin->store->known.has_no_held_events = false;
    buffer_free(&packed);
}

void held_events_copy(struct store *to, struct store *from)
{
    sqlite3_stmt *rows =
        sql_query(from,
                  "SELECT id, source, is_history, kind, observed_at, cluster, user,"
                  " array_id, packed FROM held_events ORDER BY due_ms, seq",
                  NULL);

    while (sql_row(from, rows)) {
        const struct hash128 *id = sqlite3_column_blob(rows, 0);

        if (sqlite3_column_bytes(rows, 0) == HASH128_SIZE && event_ids_claim(to, id))
            sql_run(
                to,
                "INSERT INTO held_events (id, source, is_history, kind, observed_at, cluster,"
                " user, array_id, packed, due_ms) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, 0)",
                ARGS(BYTES(id, sizeof(*id)), NUMBER(sql_number(rows, 1)),
                     NUMBER(sql_number(rows, 2)), NUMBER(sql_number(rows, 3)),
                     NUMBER(sql_number(rows, 4)), TEXT(sql_text(rows, 5)), TEXT(sql_text(rows, 6)),
                     TEXT(sql_text(rows, 7)),
                     BYTES(sqlite3_column_blob(rows, 8), (size_t)sqlite3_column_bytes(rows, 8))));
    }
    to->known.has_no_held_events = false;
}

int64_t held_events_due_of_owner(struct store *store, const char *owner)
{
    if (store->known.has_no_held_events || !held_events_any(store)) {
        store->known.has_no_held_events = true;
        return UNKNOWN;
    }
    return sql_one_number(store, "SELECT max(due_ms) FROM held_events WHERE user = ?",
                          ARGS(TEXT(owner)));
}

int64_t held_events_due_of_array(struct store *store, const char *cluster, const char *array_id)
{
    return sql_one_number(store,
                          "SELECT max(due_ms) FROM held_events WHERE array_id = ? AND cluster = ?",
                          ARGS(TEXT(array_id), TEXT(cluster)));
}

bool held_events_any(struct store *store)
{
    return sql_one_number(store, "SELECT 1 FROM held_events LIMIT 1", NULL) == 1;
}

struct event *held_events_take(struct origin *origin, int64_t now_ms)
{
    struct store *store = origin->store;
    const struct sql_value *args = ARGS(COLUMNS(&held_fields), NUMBER(now_ms));
    sqlite3_stmt *rows =
        sql_query(store,
                  "SELECT seq, source, is_history, kind, packed, {held}"
                  " FROM held_events WHERE due_ms <= ? ORDER BY due_ms, seq LIMIT 1",
                  args);

    if (!sql_row(store, rows))
        return NULL;

    int64_t sequence = sql_number(rows, 0);
    int64_t kind = sql_number(rows, 3);
    struct buffer texts = {0};
    struct seen_job job = packing_read(store, rows, 4, &texts);
    struct event event = {.kind = (enum event_kind)kind, .snapshot = job.snapshot, .job = job.job};

    if (kind < 0 || kind >= EVENT_KIND_COUNT)
        sql_note_damage(store, "a held event is of no known kind");
    origin->source = sql_number(rows, 1);
    origin->is_history = sql_number(rows, 2) == 1;
    sql_object(rows, 5, &held_fields, &event);

    struct event *copy = store->failed ? NULL : event_copy(&event);

    sql_done(rows);
    buffer_free(&texts);
    sql_run(store, "DELETE FROM held_events WHERE seq = ?", ARGS(NUMBER(sequence)));
    return copy;
}
