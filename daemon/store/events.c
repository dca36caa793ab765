#include "daemon/store/events.h"

#include <endian.h>

#include "daemon/store/event_row.h"
#include "daemon/store/meta.h"
#include "daemon/store/sql.h"

#define STORED_EVENTS                                                                              \
    "SELECT " EVENT_COLUMNS ", why_none,"                                                          \
    " (SELECT note FROM routing_notes WHERE routing_notes.id = routing_note) FROM events"
#define SEARCH                                                                                     \
    " WHERE observed_at >= ?1 AND observed_at < ?2 AND (1 << kind) & ?3"                           \
    " AND (?4 IS NULL OR user = ?4)"
#define SEARCH_ARGS(search)                                                                        \
    ARGS(EVENT_TABLES, NUMBER((search)->since), NUMBER((search)->before), NUMBER((search)->kinds), \
         TEXT((search)->user))

/* Returns its id. It is written once a day at most. */
static int64_t save_routing_note(struct store *store, const char *note, int64_t observed_at)
{
    if (!note)
        return UNKNOWN;

    int64_t id = hash_text(note);

    sql_run(store,
            "INSERT INTO routing_notes VALUES (?1, ?2, ?3)"
            " ON CONFLICT (id) DO UPDATE SET used_on = ?3 WHERE used_on < ?3",
            ARGS(NUMBER(id), TEXT(note), NUMBER(observed_at / DAY)));
    return id;
}

/* For the column `tasks`. The caller frees the result. */
static char *tasks_to_text(const struct array_outcome *tasks)
{
    json_t *object = array_outcome_to_json(tasks);
    char *text = json_dumps(object, JSON_COMPACT);

    json_decref(object);
    return text;
}

/* The result lives until the next call. */
static const struct array_outcome *tasks_from_text(struct store *store, const char *text)
{
    json_t *object = json_loads(text, 0, NULL);

    array_outcome_destroy(store->event_tasks);
    store->event_tasks = array_outcome_from_json(object);
    json_decref(object);
    return store->event_tasks;
}

/* `why_none` is NULL if somebody is told. Otherwise release 1.0 put the reason there; now it is
 * empty. An event's three texts share the column `detail`: the summary, a line that is empty or the
 * hint with the path, and the other hints. */
int64_t events_add(struct store *store, const struct event *event, bool is_told,
                   const char *skipped)
{
    const struct event_text *text = &event->text;
    char *detail = !text->summary ? NULL
                                  : xasprintf("%s\n%s\n%s", text->summary,
                                              text->path_hint ? text->path_hint : "",
                                              text->hints ? text->hints : "");
    char *tasks = event->tasks ? tasks_to_text(event->tasks) : NULL;
    int64_t note = save_routing_note(store, skipped, event->observed_at);

    sql_run(store,
            "INSERT INTO events (why_none, routing_note, kind, detail, tasks, {event}, {snapshot}, "
            "{job})"
            " VALUES (?, ?, ?, ?, ?, {?event}, {?snapshot}, {?job})",
            ARGS(TEXT(is_told ? NULL : ""), NUMBER(note), NUMBER(event->kind), TEXT(detail),
                 TEXT(tasks), OBJECT(&event_fields, event),
                 OBJECT(&snapshot_fields, &event->snapshot), OBJECT(&job_fields, &event->job)));
    free(detail);
    free(tasks);
    store->uncounted[event->kind]++;
    return sqlite3_last_insert_rowid(store->db);
}

/* Release 1.0 wrote no empty line, so its second line may be any hint. */
static struct event_text split_detail(const char *detail, struct buffer *copy)
{
    buffer_resize(copy, 0);
    memcpy(buffer_reserve(copy, strlen(detail)), detail, strlen(detail) + 1);

    char *rest = copy->data;
    struct event_text text = {.summary = strsep(&rest, "\n")};
    if (rest && memchr(rest, '/', strcspn(rest, "\n")))
        text.path_hint = strsep(&rest, "\n");
    text.hints = rest;
    return text;
}

int event_from_row(struct store *store, sqlite3_stmt *rows, struct event *event)
{
    int64_t kind = sql_number(rows, 1);
    const char *detail = sql_text(rows, 2);
    const char *tasks = sql_text(rows, 3);

    *event = (struct event){.sequence = sql_number(rows, 0)};

    int column = sql_object(rows, 4, &event_fields, event);

    event->kind = kind >= 0 && kind < EVENT_KIND_COUNT ? (enum event_kind)kind : EVENT_TEST;
    event->tasks = tasks ? tasks_from_text(store, tasks) : NULL;
    event->text = detail ? split_detail(detail, &store->event_text) : (struct event_text){0};
    column = sql_object(rows, column, &snapshot_fields, &event->snapshot);
    return sql_object(rows, column, &job_fields, &event->job);
}

void events_save_counts(struct store *store)
{
    for (enum event_kind kind = 0; kind < EVENT_KIND_COUNT; kind++) {
        counters_add(store, COUNTER_EVENTS, event_kinds[kind].name, store->uncounted[kind]);
        store->uncounted[kind] = 0;
    }
}

static void visit_events(struct store *store, sqlite3_stmt *rows, stored_event_f *visit,
                         void *context)
{
    while (sql_row(store, rows)) {
        struct stored_event stored;
        int column = event_from_row(store, rows, &stored.event);

        stored.is_told = !sql_text(rows, column);
        stored.skipped = sql_text(rows, column + (sql_text(rows, column + 1) ? 1 : 0));
        visit(context, &stored);
    }
}

void events_search(struct store *store, const struct event_search *search, stored_event_f *visit,
                   void *context)
{
    visit_events(
        store,
        sql_query(store, STORED_EVENTS SEARCH " ORDER BY observed_at, seq", SEARCH_ARGS(search)),
        visit, context);
}

void events_of_job(struct store *store, const struct seen_job *job, stored_event_f *visit,
                   void *context)
{
    visit_events(store,
                 sql_query(store, STORED_EVENTS " WHERE job_id = ? AND cluster = ? ORDER BY seq",
                           ARGS(EVENT_TABLES, TEXT(job->snapshot.job_id), TEXT(job->cluster))),
                 visit, context);
}

_Static_assert(EVENT_NODE_FAIL == 4 && EVENT_NODE_DOWN == 26, "the index holds these numbers");

struct strings events_failed_nodes(struct store *store, const char *cluster, int64_t since)
{
    return sql_texts(store,
                     "SELECT DISTINCT coalesce(failed_node, nodes, '') FROM events INDEXED BY"
                     " node_failures WHERE kind IN (4, 26) AND observed_at >= ? AND cluster = ?",
                     ARGS(NUMBER(since), TEXT(cluster)));
}

static struct event *first_of(struct store *store, sqlite3_stmt *rows)
{
    struct event event;

    if (!sql_row(store, rows))
        return NULL;
    event_from_row(store, rows, &event);

    struct event *copy = event_copy(&event);

    sql_done(rows);
    return copy;
}

struct event *events_load(struct store *store, int64_t sequence)
{
    return first_of(store, sql_query(store, "SELECT " EVENT_COLUMNS " FROM events WHERE seq = ?",
                                     ARGS(EVENT_TABLES, NUMBER(sequence))));
}

int64_t events_latest_of_job(struct store *store, const char *cluster, const char *job_id,
                             int64_t kinds)
{
    return sql_one_number(store,
                          "SELECT max(seq) FROM events INDEXED BY events_by_job"
                          " WHERE job_id = ? AND cluster = ? AND (1 << kind) & ?",
                          ARGS(TEXT(job_id), TEXT(cluster), NUMBER(kinds)));
}

void events_mark_told(struct store *store, int64_t sequence)
{
    sql_run(store, "UPDATE events SET why_none = NULL WHERE seq = ?", ARGS(NUMBER(sequence)));
}

void events_set_routing(struct store *store, int64_t sequence, const struct event *event,
                        bool is_told, const char *skipped)
{
    int64_t note = save_routing_note(store, skipped, event->observed_at);

    sql_run(store, "UPDATE events SET routing_note = ?, owner_groups = ? WHERE seq = ?",
            ARGS(NUMBER(note), TEXT(event->owner_groups), NUMBER(sequence)));
    if (is_told)
        events_mark_told(store, sequence);
}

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

static void load_state(void *store, const struct hash128 *key, struct detector_state *state)
{
    sqlite3_stmt *rows = sql_query(store, "SELECT numbers FROM tallies WHERE key = ?",
                                   ARGS(BYTES(key, sizeof(*key))));

    state->count = 0;
    while (sql_row(store, rows)) {
        const char *stored = sqlite3_column_blob(rows, 0);
        size_t count = (size_t)sqlite3_column_bytes(rows, 0) / sizeof(uint64_t);

        for (; state->count < MIN(count, DETECTOR_NUMBERS); state->count++) {
            uint64_t number;

            memcpy(&number, stored + state->count * sizeof(number), sizeof(number));
            state->numbers[state->count] = (int64_t)le64toh(number);
        }
    }
}

static void save_state(void *store, const struct hash128 *key, const struct detector_state *state)
{
    uint64_t stored[DETECTOR_NUMBERS];

    for (size_t i = 0; i < state->count; i++)
        stored[i] = htole64((uint64_t)state->numbers[i]);
    sql_run(store, "REPLACE INTO tallies VALUES (?, ?, strftime('%s', 'now'))",
            ARGS(BYTES(key, sizeof(*key)), BYTES(stored, state->count * sizeof(*stored))));
}

static bool find_start(void *store, const char *cluster, const char *job_id, int64_t restarts,
                       struct run_start *start)
{
    const struct sql_value *args =
        ARGS(TEXT(job_id), TEXT(cluster), NUMBER(EVENT_STARTED), NUMBER(restarts));
    sqlite3_stmt *rows = sql_query(
        store,
        "SELECT start_time, eligible_time, started_at, nodes, std_out, std_err FROM events"
        " WHERE job_id = ? AND cluster = ? AND kind = ? AND restarts = ? ORDER BY seq DESC LIMIT 1",
        args);

    if (!sql_row(store, rows))
        return false;
    *start = (struct run_start){sql_number(rows, 0),        sql_number(rows, 1),
                                xstrdup(sql_text(rows, 2)), xstrdup(sql_text(rows, 3)),
                                xstrdup(sql_text(rows, 4)), xstrdup(sql_text(rows, 5))};
    sql_done(rows);
    return true;
}

struct tracker_store event_ids_tracker_store(struct store *store)
{
    return (struct tracker_store){claim,      is_claimed, load_state, save_state,
                                  find_start, NULL,       store};
}
