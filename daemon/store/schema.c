/* A released step never changes. A new column needs only its field, marked with the next format's
 * number; for any other change, add a step to `steps`.
 * Times named *_ms are on the daemon's queue clock (engine/queue_clock.h); the others are Unix
 * seconds, or civil seconds where the struct that they come from says so. */
#include "daemon/store/schema.h"

#include "common/base/units.h"
#include "common/model/event.h"
#include "daemon/store/cursors.h"
#include "daemon/store/destinations.h"
#include "daemon/store/format_3.h"
#include "daemon/store/sql.h"
#include "daemon/store/watches.h"

enum {
    APPLICATION_ID = 0x4A484C44 /* "JHLD" */
};

#define SNAPSHOT_COLUMNS_1                                                                         \
    "job_id TEXT, array_job_id TEXT, array_task_id TEXT, het_job_id TEXT, het_offset TEXT,"        \
    "name TEXT, user TEXT, account TEXT, `partition` TEXT, qos TEXT, nodes TEXT,"                  \
    "failed_node TEXT, state TEXT, reason TEXT, dependency TEXT, submitted_at TEXT,"               \
    "started_at TEXT, ended_at TEXT, zone TEXT, command TEXT, work_dir TEXT, std_out TEXT,"        \
    "std_err TEXT, gpu_type TEXT, gpu_index TEXT, submit_time INT, start_time INT, end_time INT,"  \
    "restarts INT, exit_code INT, signal INT, step_exit_code INT, step_signal INT,"                \
    "limit_seconds INT, node_count INT, cpus INT, gpus INT, memory_bytes INT, mail_events INT,"    \
    "batch INT, cron INT, quiet INT, captured_at INT, run_seconds INT, used_memory INT"

#define JOB_COLUMNS_1                                                                              \
    "run_restarts INT, run_submit_time INT, raised INT, base_state TEXT, previous_state TEXT,"     \
    "shown INT, last_captured_at INT, last_run_seconds INT, seen_at INT, peak_memory INT,"         \
    "sampled_run_seconds INT, slot_seconds INT, memory_slots BLOB, known_gpus INT,"                \
    "known_mail_events INT, known_gpu_type TEXT, known_gpu_index TEXT"

static const char *const version_1[] = {
    "CREATE TABLE meta (key TEXT PRIMARY KEY, value) WITHOUT ROWID",

    /* Every event ever raised. Retention spares this table, so nothing is said twice. */
    "CREATE TABLE event_ids (id BLOB PRIMARY KEY) WITHOUT ROWID",
    "CREATE TABLE events (seq INTEGER PRIMARY KEY, kind INT NOT NULL, id BLOB NOT NULL,"
    " observed_at INT, cluster TEXT, subject TEXT, detail TEXT, failure_count INT,"
    " why_none TEXT," SNAPSHOT_COLUMNS_1 "," JOB_COLUMNS_1 ")",
    "CREATE INDEX events_by_job ON events (job_id)",
    "CREATE INDEX events_by_time ON events (observed_at)",

    /* A job is two rows: a wide one that changes with its state, and a narrow one that changes
     * with every snapshot. */
    "CREATE TABLE jobs (cluster TEXT, source INT, file TEXT, phase INT,"
    " changed_at INT, timeline TEXT," SNAPSHOT_COLUMNS_1 ", PRIMARY KEY (job_id, cluster))",
    "CREATE INDEX jobs_by_phase ON jobs (phase, changed_at)",
    "CREATE INDEX jobs_by_array ON jobs (array_job_id) WHERE array_job_id IS NOT NULL",
    "CREATE INDEX jobs_by_het ON jobs (het_job_id) WHERE het_job_id IS NOT NULL",
    "CREATE TABLE progress (job_id TEXT, cluster TEXT," JOB_COLUMNS_1 ","
    " PRIMARY KEY (job_id, cluster)) WITHOUT ROWID",
    "CREATE TABLE tallies (key BLOB PRIMARY KEY, numbers BLOB, saved_at INT) WITHOUT ROWID",

    /* A source is a directory as one watch selects from it. */
    "CREATE TABLE sources (id INTEGER PRIMARY KEY, directory TEXT, cluster TEXT, selection TEXT,"
    " cutoff INT, scanned INT, used_at INT, UNIQUE (directory, cluster, selection))",
    "CREATE TABLE cursors (source INT, path TEXT, stamp INT, inode INT, size INT, `offset` INT,"
    " line INT, tail_hash INT, modified INT, showing INT, ended INT, problem TEXT,"
    " PRIMARY KEY (source, path)) WITHOUT ROWID",
    "CREATE INDEX cursors_with_problems ON cursors (source) WHERE problem IS NOT NULL",

    /* The outbox is the deliveries whose fate is still 'queued'. */
    "CREATE TABLE deliveries (event INT, destination TEXT, route TEXT, owner TEXT, mention INT,"
    " rank INT, grouped INT, due_ms INT, message TEXT, plain INT DEFAULT 0, splits INT DEFAULT 0,"
    " attempts INT DEFAULT 0, fate TEXT DEFAULT 'queued', answer TEXT, answered_at INT,"
    " shared_with INT, PRIMARY KEY (event, destination)) WITHOUT ROWID",
    "CREATE INDEX outbox ON deliveries (destination, message, due_ms) WHERE fate = 'queued'",
    "CREATE TABLE windows (destination TEXT, route TEXT, owner TEXT, ends_ms INT, last_ms INT,"
    " count INT, PRIMARY KEY (destination, route, owner)) WITHOUT ROWID",
    "CREATE TABLE destinations (name TEXT PRIMARY KEY, type TEXT, configured INT, blocked INT,"
    " failures INT, losses INT, retry_ms INT, hold_ms INT, last_post_ms INT, bucket_ms INT, "
    "recent_posts BLOB,"
    " answer TEXT, remedy TEXT, answered_at INT, accepted_at INT, given_up_at INT) WITHOUT ROWID",
    "CREATE TABLE people (destination TEXT, email TEXT, slack_id TEXT, expires_ms INT,"
    " PRIMARY KEY (destination, email)) WITHOUT ROWID",

    /* The daemon's own health. */
    "CREATE TABLE episodes (subject TEXT, kind INT, started_ms INT,"
    " PRIMARY KEY (subject, kind)) WITHOUT ROWID",
    "CREATE TABLE watches (name TEXT, directory TEXT, source INT, inotify INT,"
    " poll_interval_ms INT, caught_up INT, files INT, unusable_files INT, unreadable_files INT,"
    " last_capture_at INT, stale INT, problem TEXT)",
    "CREATE TABLE mutes (name TEXT, until INT)",
    "CREATE TABLE counters (name TEXT, label TEXT, value INT,"
    " PRIMARY KEY (name, label)) WITHOUT ROWID",
    NULL,
};

#define OUTBOX " WHERE fate = 'queued'"

static const char *const version_2[] = {
    "ALTER TABLE destinations ADD COLUMN trying TEXT",
    "ALTER TABLE deliveries ADD COLUMN refused_by INT",
    "ALTER TABLE deliveries ADD COLUMN set_aside INT DEFAULT 0",
    "ALTER TABLE deliveries ADD COLUMN passed_on TEXT",
    "ALTER TABLE deliveries ADD COLUMN topic TEXT",
    "ALTER TABLE deliveries ADD COLUMN fold INT",
    "ALTER TABLE deliveries ADD COLUMN deferred_until_ms INT",
    "ALTER TABLE deliveries ADD COLUMN deferred_since_ms INT",
    "CREATE INDEX outbox_deferred ON deliveries (destination, deferred_until_ms, event)" OUTBOX
    " AND deferred_until_ms IS NOT NULL",
    "CREATE TABLE threads (destination TEXT, key BLOB, message TEXT, saved_at INT,"
    " PRIMARY KEY (destination, key)) WITHOUT ROWID",
    "CREATE INDEX threads_by_time ON threads (saved_at)",
    "CREATE INDEX given_up ON deliveries (destination, answered_at) WHERE fate = 'given_up'",
    "CREATE INDEX held_deliveries ON deliveries (due_ms, event) WHERE fate = 'held'",
    "CREATE INDEX node_failures ON events (observed_at) WHERE kind IN (4, 26)",

    "CREATE TABLE folds (id INTEGER PRIMARY KEY, destination TEXT, cluster TEXT, array_id TEXT, "
    "route TEXT,"
    " owner TEXT, mention INT, told INT, held INT, due_ms INT, soon_ms INT, event INT)",
    "CREATE INDEX open_folds ON folds (array_id) WHERE event IS NULL",
    "CREATE INDEX due_folds ON folds (due_ms) WHERE event IS NULL",
    "CREATE TABLE arrays (cluster TEXT, array_id TEXT, submit_time INT, tasks TEXT, task_count INT,"
    " was_live INT, source INT, is_history INT, changed_at INT, changed_ms INT, due_ms INT,"
    " PRIMARY KEY (array_id, cluster)) WITHOUT ROWID",
    "CREATE INDEX changed_arrays ON arrays (source, due_ms) WHERE due_ms IS NOT NULL",
    "CREATE TABLE array_records (cluster TEXT, array_id TEXT, job_id TEXT, tasks TEXT, state INT,"
    " cause_id TEXT, cause_name TEXT, PRIMARY KEY (array_id, cluster, job_id)) WITHOUT ROWID",
    "CREATE INDEX live_records ON array_records (array_id, cluster) WHERE state < 4",
    "CREATE INDEX failed_records ON array_records (array_id, cluster, tasks) WHERE state > 5",
    "INSERT INTO array_records SELECT cluster, array_job_id, job_id, array_task_id,"
    " CASE WHEN state = 'PENDING' THEN 2 WHEN phase != 2 THEN 3 WHEN state = 'COMPLETED' THEN 5"
    " WHEN state = 'CANCELLED' THEN 7 ELSE 8 END, NULL,"
    " CASE WHEN state = 'FAILED' AND exit_code > 0 THEN 'exit ' || exit_code ELSE lower(state) END"
    " FROM jobs WHERE array_job_id IN (SELECT array_job_id FROM jobs WHERE phase != 2)",
    "CREATE TABLE dependencies (cluster TEXT, parent TEXT, child TEXT,"
    " PRIMARY KEY (parent, cluster, child)) WITHOUT ROWID",

    /* See mutes.h, choices.h and group_waits.h. */
    "ALTER TABLE mutes ADD COLUMN starts INT",
    "ALTER TABLE mutes ADD COLUMN keys TEXT",
    "ALTER TABLE mutes ADD COLUMN set_by TEXT",
    "ALTER TABLE mutes ADD COLUMN why TEXT",
    "CREATE TABLE choices (login TEXT PRIMARY KEY, off_until INT, via TEXT, events INT) WITHOUT "
    "ROWID",
    "CREATE TABLE awaited (login TEXT, label TEXT, asked_at INT, PRIMARY KEY (login, label)) "
    "WITHOUT ROWID",
    "CREATE TABLE group_waits (login TEXT, is_routed INT, event INT,"
    " PRIMARY KEY (login, is_routed, event)) WITHOUT ROWID",
    /* Many events share one long text on who was not told. */
    "CREATE TABLE routing_notes (id INTEGER PRIMARY KEY, note TEXT, used_on INT)",
    "ALTER TABLE events ADD COLUMN routing_note INT",
    "UPDATE destinations SET answers = 0, accepted_by = 0, refusals = 0, refusing_ms = 0,"
    " refused_new = 0, doubts = 0, lookup_failures = 0, lookup_ms = 0, trying ="
    " (SELECT min(message) FROM deliveries" OUTBOX " AND destination = name AND message > '')",
    "UPDATE deliveries SET refused_by = 0" OUTBOX
    " AND message != (SELECT trying FROM destinations WHERE name = destination)",
    "CREATE INDEX outbox_refused ON deliveries (destination, set_aside, refused_by)" OUTBOX
    " AND refused_by IS NOT NULL",

    "CREATE INDEX outbox_by_rank ON deliveries"
    " (destination, rank, due_ms, event, owner, route, grouped, topic)" OUTBOX
    " AND message IS NULL",
    "CREATE INDEX outbox_by_owner ON deliveries (destination, owner, due_ms)" OUTBOX
    " AND message IS NULL",

    "CREATE TABLE resends (destination TEXT, due_ms INT, message TEXT, first_event INT,"
    " last_event INT, sent_at INT, sent_ms INT, PRIMARY KEY (destination, due_ms, message))"
    " WITHOUT ROWID",
    NULL,
};

static const char *const *const steps[] = {version_1, version_2, format_3_deliveries};

/* An event's array_outcome, which events.c stores as JSON. */
static const struct field tasks_column = {"tasks", FIELD_TEXT, .format = 2};
static const struct fields tasks_fields = {"tasks", &tasks_column, 1};

static const struct {
    const char *table;
    const struct fields *fields;
} columns[] = {
    {"events", &tasks_fields},    {"events", &event_fields},
    {"events", &snapshot_fields}, {"events", &job_fields},
    {"jobs", &snapshot_fields},   {"progress", &job_fields},
    {"cursors", &cursor_fields},  {"destinations", &destination_fields},
    {"watches", &watch_fields},
};

static int64_t current_version(void)
{
    int64_t version = ARRAY_SIZE(steps);

    for (size_t i = 0; i < ARRAY_SIZE(columns); i++)
        for (size_t j = 0; j < columns[i].fields->count; j++)
            version = MAX(version, columns[i].fields->items[j].format);
    return version;
}

static void add_columns(struct store *store, const char *table, const struct fields *fields,
                        int64_t version)
{
    for (const struct field *field = fields->items; field < fields->items + fields->count;
         field++) {
        char *sql = xasprintf("ALTER TABLE %s ADD COLUMN `%s` %s", table, field->name,
                              field->type == FIELD_NUMBER  ? "INT"
                              : field->type == FIELD_BYTES ? "BLOB"
                                                           : "TEXT");

        if (field->format == version)
            sql_script(store, sql);
        free(sql);
    }
}

/* The columns come first, so that a step can fill them. The first step makes its own. */
static void upgrade_to(struct store *store, int64_t version)
{
    for (size_t i = 0; version > 1 && i < ARRAY_SIZE(columns); i++)
        add_columns(store, columns[i].table, columns[i].fields, version);
    if (version <= (int64_t)ARRAY_SIZE(steps))
        for (const char *const *sql = steps[version - 1]; *sql; sql++)
            sql_script(store, *sql);
    sql_script(store, label_printf("PRAGMA user_version = %lld", (long long)version).text);
}

int64_t schema_version(struct store *store)
{
    return sql_one_number(store, "PRAGMA user_version", NULL);
}

int schema_check(struct store *store, struct error *err)
{
    int64_t version = schema_version(store);
    int64_t application = sql_one_number(store, "PRAGMA application_id", NULL);
    int64_t objects = sql_one_number(store, "SELECT count(*) FROM sqlite_master", NULL);

    if (store_check(store, err) < 0)
        return -1;
    if (version > current_version())
        return error_set(err,
                         "%s: written by a newer jobherald (format version %lld; this one knows "
                         "%lld). It is untouched: upgrade jobherald to use it",
                         store->path, (long long)version, (long long)current_version());
    if (version < 0 || (objects > 0 && (application != APPLICATION_ID || version == 0)))
        return error_set(err, "%s: not a jobherald database. It is untouched", store->path);
    return 0;
}

bool schema_is_current(struct store *store)
{
    return schema_version(store) == current_version();
}

int schema_upgrade(struct store *store, struct error *err)
{
    if (schema_is_current(store))
        return 0;
    store_begin(store);
    for (int64_t version = MAX(schema_version(store), 0); version < current_version();)
        upgrade_to(store, ++version);
    sql_script(store, label_printf("PRAGMA application_id = %d", APPLICATION_ID).text);
    return store_commit(store, err);
}
