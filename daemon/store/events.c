#include "daemon/store/events.h"

#include "daemon/store/end_counts.h"
#include "daemon/store/end_notes.h"
#include "daemon/store/incidents.h"
#include "daemon/store/jobs.h"
#include "daemon/store/meta.h"
#include "daemon/store/packing.h"
#include "daemon/store/shares.h"
#include "daemon/store/sql.h"
#include "daemon/store/tallies.h"

#define STORED_EVENTS                                                                              \
    "SELECT seq, kind, is_told, (SELECT note FROM routing_notes WHERE routing_notes.id = "         \
    "routing_note),"                                                                               \
    " tasks," WHOLE("events") ", {event} FROM events"
#define EVENT_TABLE COLUMNS(&event_fields)

/* Returns the note's id. The note's row is written once a day at most. */
static int64_t save_routing_note(struct store *store, const char *note, int64_t observed_at)
{
    if (!note)
        return UNKNOWN;

    int64_t id = hash_text(note);
    const int64_t key[] = {id, observed_at / DAY};
    bool *is_saved = map_get(&store->known.routing_notes, MAP_KEY(key), sizeof(*is_saved));

    if (*is_saved)
        return id;
    *is_saved = true;
    sql_run(store,
            "INSERT INTO routing_notes VALUES (?1, ?2, ?3)"
            " ON CONFLICT (id) DO UPDATE SET used_on = ?3 WHERE used_on < ?3",
            ARGS(NUMBER(id), TEXT(note), NUMBER(observed_at / DAY)));
    return id;
}

/* For the column `tasks`, which holds a workflow's steps too. The caller frees the result. */
static char *tasks_to_text(const struct array_outcome *tasks)
{
    json_t *object = array_outcome_to_json(tasks);
    char *text = json_dumps(object, JSON_COMPACT);

    json_decref(object);
    return text;
}

/* The caller destroys the result. */
static struct array_outcome *tasks_from_text(const char *text)
{
    json_t *object = json_loads(text, 0, NULL);
    struct array_outcome *tasks = array_outcome_from_json(object);

    json_decref(object);
    return tasks;
}

int64_t events_add(struct store *store, const struct event *event, bool is_told,
                   const char *skipped)
{
    struct seen_job job = event_job(event);
    struct packed packed = packing_of_event(store, &job);
    char *tasks = event->tasks ? tasks_to_text(event->tasks) : xstrdup(event->text.steps);
    int64_t note = save_routing_note(store, skipped, event->observed_at);

    sql_run(store,
            "INSERT INTO events (kind, is_told, routing_note, tasks, job_id, user, base, packed,"
            " ended_at, {event}) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, {?event})",
            ARGS(NUMBER(event->kind), NUMBER(is_told), NUMBER(note), TEXT(tasks),
                 TEXT(job.snapshot.job_id), TEXT(job.snapshot.user), PACKED(packed),
                 NUMBER(shares_time_of(event)), OBJECT(&event_fields, event)));

    int64_t sequence = sqlite3_last_insert_rowid(store->db);

    packing_note_event(store, sequence, packed.base, &job);
    end_counts_add(store, sequence, event);
    end_notes_update(store, sequence, event);
    buffer_free(&packed.bytes);
    free(tasks);
    store->uncounted[event->kind]++;
    return sequence;
}

void events_save_counts(struct store *store)
{
    for (enum event_kind kind = 0; kind < EVENT_KIND_COUNT; kind++) {
        counters_add(store, COUNTER_EVENTS, event_kinds[kind].name, store->uncounted[kind]);
        store->uncounted[kind] = 0;
    }
    end_counts_save(store);
}

/* `rows` are of STORED_EVENTS. */
static void visit_events(struct store *store, sqlite3_stmt *rows, stored_event_f *visit,
                         void *context)
{
    struct buffer texts = {0};

    while (sql_row(store, rows)) {
        int64_t kind = sql_number(rows, 1);
        const char *outcome = sql_text(rows, 4);
        bool is_of_workflow = kind == EVENT_WORKFLOW_SUMMARY || kind == EVENT_WORKFLOW_CLEAR;
        struct array_outcome *tasks = outcome && !is_of_workflow ? tasks_from_text(outcome) : NULL;
        struct seen_job job = packing_read(store, rows, 5, &texts);
        struct stored_event stored = {
            .event = {.sequence = sql_number(rows, 0),
                      .kind =
                          kind >= 0 && kind < EVENT_KIND_COUNT ? (enum event_kind)kind : EVENT_TEST,
                      .tasks = tasks,
                      .snapshot = job.snapshot,
                      .job = job.job},
            .is_told = sql_number(rows, 2) == 1,
            .skipped = sql_text(rows, 3),
        };

        sql_object(rows, 6, &event_fields, &stored.event);
        if (is_of_workflow)
            stored.event.text.steps = outcome;
        if (!store->failed)
            visit(context, &stored);
        array_outcome_destroy(tasks);
    }
    buffer_free(&texts);
}

void events_search(struct store *store, const struct event_search *search, stored_event_f *visit,
                   void *context)
{
    const struct sql_value *args = ARGS(EVENT_TABLE, NUMBER(search->since), NUMBER(search->before),
                                        NUMBER(search->kinds), TEXT(search->user));
    sqlite3_stmt *rows =
        sql_query(store,
                  STORED_EVENTS " WHERE observed_at >= ?1 AND observed_at < ?2"
                                " AND (1 << kind) & ?3 AND (?4 IS NULL OR user = ?4)"
                                " ORDER BY observed_at, seq",
                  args);

    visit_events(store, rows, visit, context);
}

void events_of_job(struct store *store, const struct seen_job *job, stored_event_f *visit,
                   void *context)
{
    visit_events(store,
                 sql_query(store, STORED_EVENTS " WHERE job_id = ? AND cluster = ? ORDER BY seq",
                           ARGS(EVENT_TABLE, TEXT(job->snapshot.job_id), TEXT(job->cluster))),
                 visit, context);
}

static void failed_nodes_cb(void *lists, const struct stored_event *stored)
{
    const struct snapshot *job = &stored->event.snapshot;

    if (job->failed_node || job->nodes)
        strings_add(lists, job->failed_node ? job->failed_node : job->nodes);
}

_Static_assert(EVENT_NODE_FAIL == 4 && EVENT_NODE_DOWN == 26, "the index holds these numbers");

struct strings events_failed_nodes(struct store *store, const char *cluster, int64_t since)
{
    struct strings lists = {0};

    visit_events(store,
                 sql_query(store,
                           STORED_EVENTS
                           " INDEXED BY node_failures"
                           " WHERE kind IN (4, 26) AND observed_at >= ? AND cluster = ?",
                           ARGS(EVENT_TABLE, NUMBER(since), TEXT(cluster))),
                 failed_nodes_cb, &lists);
    return lists;
}

static void copy_cb(void *copy, const struct stored_event *stored)
{
    *(struct event **)copy = event_copy(&stored->event);
}

struct event *events_load(struct store *store, int64_t sequence)
{
    struct event *copy = NULL;

    visit_events(
        store,
        sql_query(store, STORED_EVENTS " WHERE seq = ?", ARGS(EVENT_TABLE, NUMBER(sequence))),
        copy_cb, &copy);
    return copy;
}

int64_t events_latest_of_job(struct store *store, const char *cluster, const char *job_id,
                             int64_t kinds)
{
    return sql_one_number(store,
                          "SELECT max(seq) FROM events INDEXED BY events_by_job"
                          " WHERE job_id = ? AND cluster = ? AND (1 << kind) & ?",
                          ARGS(TEXT(job_id), TEXT(cluster), NUMBER(kinds)));
}

int64_t events_find(struct store *store, const char *id)
{
    return sql_one_number(store,
                          "SELECT seq FROM events WHERE job_id IS NULL AND lower(hex(id)) = ?",
                          ARGS(TEXT(id)));
}

void events_set_incident(struct store *store, int64_t sequence, const char *incident)
{
    sql_run(store, "UPDATE events SET incident = ? WHERE seq = ?",
            ARGS(TEXT(incident), NUMBER(sequence)));
}

void events_mark_told(struct store *store, int64_t sequence)
{
    sql_run(store, "UPDATE events SET is_told = 1, routing_note = NULL WHERE seq = ?",
            ARGS(NUMBER(sequence)));
}

void events_set_routing(struct store *store, int64_t sequence, const struct event *event,
                        bool is_told, const char *skipped)
{
    int64_t note = save_routing_note(store, skipped, event->observed_at);

    sql_run(store,
            "UPDATE events SET routing_note = ?, owner_groups = ?, is_told = is_told OR ? WHERE "
            "seq = ?",
            ARGS(NUMBER(note), TEXT(event->owner_groups), NUMBER(is_told), NUMBER(sequence)));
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

static bool find_start(void *store, const char *cluster, const char *job_id, int64_t restarts,
                       struct run_start *start)
{
    const struct sql_value *args = ARGS(TEXT(job_id), TEXT(cluster), NUMBER(EVENT_STARTED));
    sqlite3_stmt *rows = sql_query(
        store,
        "SELECT" WHOLE("events") "FROM events"
                                 " WHERE job_id = ? AND cluster = ? AND kind = ? ORDER BY seq DESC",
        args);
    struct buffer texts = {0};
    bool is_found = false;

    while (restarts != UNKNOWN && !is_found && sql_row(store, rows)) {
        struct snapshot job = packing_read(store, rows, 0, &texts).snapshot;

        is_found = job.restarts == restarts;
        if (is_found)
            *start = (struct run_start){job.start_time,          job.eligible_time,
                                        xstrdup(job.started_at), xstrdup(job.nodes),
                                        xstrdup(job.std_out),    xstrdup(job.std_err)};
    }
    sql_done(rows);
    buffer_free(&texts);
    return is_found;
}

static char *find_owner(void *store, const struct event *event)
{
    const struct sql_value *args = ARGS(TEXT(event->snapshot.job_id), TEXT(event->cluster),
                                        BYTES(&event->id, sizeof(event->id)));
    sqlite3_stmt *rows = sql_query(
        store, "SELECT" WHOLE("events") "FROM events WHERE job_id = ? AND cluster = ? AND id = ?",
        args);
    struct buffer texts = {0};
    char *owner = NULL;

    if (sql_row(store, rows))
        owner = xstrdup(packing_read(store, rows, 0, &texts).snapshot.user);
    sql_done(rows);
    buffer_free(&texts);
    return owner;
}

struct tracker_store event_ids_tracker_store(struct store *store)
{
    return (struct tracker_store){claim,
                                  is_claimed,
                                  tallies_load,
                                  tallies_save,
                                  find_start,
                                  find_owner,
                                  dependencies_note_waiter,
                                  dependencies_find_waiters,
                                  .context = store,
                                  .incidents = incidents_tracker_store(store)};
}
