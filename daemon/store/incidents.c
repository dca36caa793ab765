#include "daemon/store/incidents.h"

#include "daemon/store/sql.h"

enum {
    LATEST_EVENTS = 5 * LATEST_COMPLETIONS
};

#define OF_FAILURE(name, type) FIELD(struct shared_failure, name, FIELD_##type)
#define OF_OUTBREAK(name) FIELD(struct outbreak, name, FIELD_NUMBER)

static const struct field failure_members[] = {
    OF_FAILURE(key, NUMBER),          OF_FAILURE(at, NUMBER),    OF_FAILURE(zone, TEXT),
    OF_FAILURE(job_id, TEXT),         OF_FAILURE(owner, TEXT),   OF_FAILURE(partition, TEXT),
    OF_FAILURE(nodes, TEXT),          OF_FAILURE(cause, TEXT),   OF_FAILURE(cause_name, TEXT),
    OF_FAILURE(fact, CHARS),          OF_FAILURE(suspect, TEXT), OF_FAILURE(fact_kind, NUMBER),
    OF_FAILURE(typed_folder, NUMBER),
};
static const struct fields failure_fields = {"failure", failure_members,
                                             ARRAY_SIZE(failure_members)};

static const struct field outbreak_members[] = {
    OF_OUTBREAK(key),    OF_OUTBREAK(part),       OF_OUTBREAK(first),
    OF_OUTBREAK(last),   OF_OUTBREAK(is_rare),    OF_OUTBREAK(incident),
    OF_OUTBREAK(is_due), OF_OUTBREAK(is_history), OF_OUTBREAK(seen_at),
};
static const struct fields outbreak_fields = {"outbreak", outbreak_members,
                                              ARRAY_SIZE(outbreak_members)};

static void add(void *store, enum failure_role role, const struct shared_failure *failure)
{
    sql_run(store,
            "INSERT INTO shared_failures (role, saved_at, {failure})"
            " VALUES (?, strftime('%s', 'now'), {?failure})",
            ARGS(NUMBER(role), OBJECT(&failure_fields, failure)));
}

static void find(void *store, enum failure_role role, int64_t key, int64_t from, int64_t to,
                 struct failure_list *found)
{
    const struct sql_value *args =
        ARGS(COLUMNS(&failure_fields), NUMBER(key), NUMBER(role), NUMBER(MAX(from, 0)), NUMBER(to));
    sqlite3_stmt *rows = sql_query(store,
                                   "SELECT {failure} FROM shared_failures"
                                   " WHERE `key` = ? AND role = ? AND at BETWEEN ? AND ?"
                                   " ORDER BY at",
                                   args);

    while (sql_row(store, rows)) {
        struct shared_failure failure = {0};

        sql_object(rows, 0, &failure_fields, &failure);
        failure_list_add(found, &failure);
    }
}

struct outbreaks incidents_outbreaks(struct store *store, const char *cluster)
{
    const struct sql_value *args = ARGS(COLUMNS(&outbreak_fields), TEXT(cluster));
    sqlite3_stmt *rows =
        sql_query(store, "SELECT {outbreak} FROM outbreaks WHERE cluster = ? ORDER BY rowid", args);
    struct outbreaks outbreaks = {0};

    while (sql_row(store, rows)) {
        struct outbreak outbreak;

        sql_object(rows, 0, &outbreak_fields, &outbreak);
        outbreaks_add(&outbreaks, outbreak);
    }
    return outbreaks;
}

static struct outbreaks load(void *store, const char *cluster)
{
    return incidents_outbreaks(store, cluster);
}

static void save(void *store, const char *cluster, const struct outbreaks *outbreaks)
{
    sql_run(store, "DELETE FROM outbreaks WHERE cluster = ?", ARGS(TEXT(cluster)));
    for (size_t i = 0; i < outbreaks->count; i++)
        sql_run(store, "INSERT INTO outbreaks (cluster, {outbreak}) VALUES (?, {?outbreak})",
                ARGS(TEXT(cluster), OBJECT(&outbreak_fields, &outbreaks->items[i])));
}

/* An index by end time would slow every job's end, and this is seldom asked. */
static int64_t count_completing(void *store, const char *cluster, int64_t from, int64_t to)
{
    return sql_one_number(store,
                          "SELECT count(DISTINCT user) FROM (SELECT job_id, cluster FROM events"
                          " WHERE seq > (SELECT max(seq) FROM events) - ? AND kind = ?"
                          " ORDER BY seq DESC LIMIT ?) CROSS JOIN jobs USING (job_id, cluster)"
                          " WHERE cluster = ? AND end_time BETWEEN ? AND ?",
                          ARGS(NUMBER(LATEST_EVENTS), NUMBER(EVENT_COMPLETED),
                               NUMBER(LATEST_COMPLETIONS), TEXT(cluster), NUMBER(from),
                               NUMBER(to)));
}

struct incident_store incidents_tracker_store(struct store *store)
{
    return (struct incident_store){add, find, load, save, count_completing, store};
}

struct strings incidents_nodes_blamed_by(struct store *store, const struct shared_failure *failure)
{
    return sql_texts(store,
                     "SELECT DISTINCT nodes FROM shared_failures"
                     " WHERE `key` = ? AND role = ? AND at = ? AND job_id = ?",
                     ARGS(NUMBER(failure->key), NUMBER(FAILURE_BLAMED), NUMBER(failure->at),
                          TEXT(failure->job_id)));
}

static void copy_failures(struct store *to, struct store *from)
{
    int64_t since = sql_one_number(to, "SELECT max(saved_at) FROM shared_failures", NULL);
    const struct sql_value *args = ARGS(COLUMNS(&failure_fields), NUMBER(MAX(since, 0)));
    sqlite3_stmt *rows =
        sql_query(from, "SELECT role, {failure} FROM shared_failures WHERE saved_at >= ?", args);

    while (sql_row(from, rows)) {
        struct shared_failure failure = {0};

        sql_object(rows, 1, &failure_fields, &failure);
        add(to, (enum failure_role)sql_number(rows, 0), &failure);
    }
}

static void merge_outbreak(struct outbreaks *all, struct outbreak newer)
{
    for (struct outbreak *old = all->items; old < all->items + all->count; old++) {
        if (old->key != newer.key || old->first > newer.last || newer.first > old->last)
            continue;
        old->is_due |= newer.seen_at > old->seen_at;
        old->is_history &= newer.is_history;
        old->first = MIN(old->first, newer.first);
        old->last = MAX(old->last, newer.last);
        if (old->incident == UNKNOWN)
            old->incident = newer.incident;
        return;
    }
    newer.is_due = true;
    outbreaks_add(all, newer);
}

void incidents_copy(struct store *to, struct store *from)
{
    struct strings clusters = sql_texts(from, "SELECT DISTINCT cluster FROM outbreaks", NULL);

    copy_failures(to, from);
    for (size_t i = 0; i < clusters.count; i++) {
        struct outbreaks all = incidents_outbreaks(to, clusters.items[i]);
        struct outbreaks newer = incidents_outbreaks(from, clusters.items[i]);

        for (size_t j = 0; j < newer.count; j++)
            merge_outbreak(&all, newer.items[j]);
        save(to, clusters.items[i], &all);
        free(newer.items);
        free(all.items);
    }
    strings_free(&clusters);
}

/* Outbreaks are few, and `explain` needs them for as long as it has their jobs' events. */
void incidents_prune(struct store *store, int64_t before)
{
    const struct sql_value *args = ARGS(NUMBER(before));

    sql_run(store, "DELETE FROM shared_failures WHERE saved_at < ?", args);
    sql_run(store,
            "DELETE FROM outbreaks WHERE max(seen_at, `last`) < min(?1,"
            " coalesce((SELECT min(observed_at) FROM events), ?1) - 86400)",
            args);
}
