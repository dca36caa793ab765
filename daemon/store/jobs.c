#include "daemon/store/jobs.h"

#include <inttypes.h>

#include "common/base/text.h"
#include "common/model/dependency.h"
#include "daemon/jobs/tracker.h"
#include "daemon/store/packing.h"

#define THIS_JOB " WHERE job_id = ? AND cluster = ?"

enum {
    TIMELINE_CHARACTERS = 6000
};

void timeline_add(struct buffer *timeline, int64_t observed_at, const struct snapshot *snapshot)
{
    const char *const words[] = {snapshot->zone, snapshot->state, snapshot->reason};

    buffer_printf(timeline, "\n%" PRId64 " %" PRId64 " %" PRId64, observed_at,
                  snapshot->sample.captured_at, snapshot->restarts);
    for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
        buffer_add(timeline, " ");
        if (words[i])
            buffer_append(timeline, words[i], text_fit(words[i], sizeof(struct label) - 1));
    }
}

static struct label take_word(struct span *line)
{
    struct span word = span_split(line, ' ');

    return label_printf("%.*s", (int)span_length(word), word.start ? word.start : "");
}

static const char *or_null(const struct label *word)
{
    return word->text[0] ? word->text : NULL;
}

/* Text before the first newline is the rest of a step that was cut, and is passed over. */
static void timeline_each(const char *timeline, timeline_step_f *visit, void *context)
{
    struct span rest = span_of(timeline);

    for (span_split(&rest, '\n'); rest.start;) {
        struct span line = span_split(&rest, '\n');
        struct timeline_step step;

        step.observed_at = span_number(span_split(&line, ' '));
        step.captured_at = span_number(span_split(&line, ' '));
        step.restarts = span_number(span_split(&line, ' '));

        struct label zone = take_word(&line);
        struct label state = take_word(&line);
        struct label reason = take_word(&line);

        step.zone = or_null(&zone);
        step.state = or_null(&state);
        step.reason = or_null(&reason);
        visit(context, &step);
    }
}

struct job jobs_load(struct store *store, const char *cluster, const char *job_id)
{
    const struct sql_value *args = ARGS(TEXT(job_id), TEXT(cluster));
    sqlite3_stmt *rows =
        sql_query(store, "SELECT" WHOLE("progress") "FROM progress" THIS_JOB, args);
    struct buffer texts = {0};
    struct job job = sql_row(store, rows) ? packing_read(store, rows, 0, &texts).job : job_blank();

    sql_done(rows);
    buffer_free(&texts);
    return job;
}

void jobs_save(struct store *store, const char *cluster, const char *job_id, const struct job *job)
{
    struct packed packed = packing_of_progress(store, cluster, job_id, job);

    /* An ended job's row shrinks, and SQLite merges half-empty pages only after a DELETE. */
    if (job_has_ended(job))
        sql_run(store, "DELETE FROM progress" THIS_JOB, ARGS(TEXT(job_id), TEXT(cluster)));
    sql_run(store,
            "REPLACE INTO progress (job_id, cluster, seen_at, written_at, base, packed)"
            " VALUES (?, ?, ?, ?, ?, ?)",
            ARGS(TEXT(job_id), TEXT(cluster), NUMBER(job->seen_at), NUMBER(job->written_at),
                 PACKED(packed)));
    buffer_free(&packed.bytes);
}

#define MEMBER(name, type) FIELD(struct snapshot, name, FIELD_##type)

/* The fields of a snapshot that have a column too, for SQL to search by. */
static const struct field searched[] = {
    MEMBER(job_id, TEXT),     MEMBER(array_job_id, TEXT), MEMBER(array_task_id, TEXT),
    MEMBER(het_job_id, TEXT), MEMBER(het_offset, TEXT),   MEMBER(user, TEXT),
    MEMBER(dependency, TEXT), MEMBER(start_time, NUMBER), MEMBER(end_time, NUMBER),
    MEMBER(zone, TEXT),
};
static const struct fields searched_fields = {"searched", searched, ARRAY_SIZE(searched)};

void jobs_save_snapshot(const struct origin *origin, const struct snapshot *snapshot, bool ending,
                        const char *steps)
{
    enum state_class class = slurm_state_find(snapshot->state)->class;
    struct packed packed = packing_of_snapshot(origin->store, origin->cluster, snapshot);
    enum job_phase phase = ending ? PHASE_ENDING : PHASE_OTHER;

    if (class == STATE_RUNNING)
        phase = PHASE_RUNNING;
    else if (class == STATE_ENDED)
        phase = PHASE_ENDED;
    sql_run(
        origin->store,
        "REPLACE INTO jobs (timeline, cluster, source, file, phase, changed_at, base, packed, "
        "{searched})"
        " VALUES (substr(coalesce((SELECT timeline FROM jobs WHERE job_id = ? AND cluster = ?), '')"
        " || ?, -?), ?2, ?, ?, ?, ?, ?, ?, {?searched})",
        ARGS(TEXT(snapshot->job_id), TEXT(origin->cluster), TEXT(steps),
             NUMBER(TIMELINE_CHARACTERS), NUMBER(origin->source), TEXT(origin->file), NUMBER(phase),
             NUMBER(origin->observed_at), PACKED(packed), OBJECT(&searched_fields, snapshot)));
    buffer_free(&packed.bytes);
}

#define STORED_JOBS                                                                                \
    "SELECT cluster, file," WHOLE("jobs") "," WHOLE(                                               \
        "progress") "FROM jobs CROSS JOIN progress USING (job_id, cluster)"
#define JOBS_IN_PHASE STORED_JOBS " WHERE phase = ?1 AND source = ?2"

/* `rows` are of STORED_JOBS. */
static void visit_jobs(struct store *store, sqlite3_stmt *rows, stored_job_f *visit, void *context)
{
    struct buffer texts = {0};

    while (sql_row(store, rows)) {
        struct seen_job job = {.cluster = sql_text(rows, 0)};

        /* A struct job borrows no text, so the snapshot's may replace it. */
        job.job = packing_read(store, rows, 3, &texts).job;
        job.snapshot = packing_read(store, rows, 2, &texts).snapshot;
        if (!store->failed)
            visit(context, &job, sql_text(rows, 1));
    }
    buffer_free(&texts);
}

static void list_cb(void *jobs, const struct seen_job *job, const char *file)
{
    (void)file;
    seen_jobs_add(jobs, job);
}

struct seen_jobs jobs_latest_of_owner(struct store *store, const char *owner)
{
    struct seen_jobs jobs = {0};

    visit_jobs(store,
               sql_query(store,
                         STORED_JOBS " WHERE jobs.rowid IN (SELECT max(rowid) FROM jobs"
                                     " WHERE rowid > (SELECT max(rowid) FROM jobs) - 100000"
                                     " AND user = ? GROUP BY coalesce(array_job_id, job_id)"
                                     " ORDER BY 1 DESC LIMIT 100)",
                         ARGS(TEXT(owner))),
               list_cb, &jobs);
    return jobs;
}

static struct seen_jobs take_out_of_phase(struct store *store, sqlite3_stmt *rows)
{
    struct seen_jobs jobs = {0};

    visit_jobs(store, rows, list_cb, &jobs);
    for (size_t i = 0; i < jobs.count; i++)
        sql_run(store, "UPDATE jobs SET phase = ?" THIS_JOB,
                ARGS(NUMBER(PHASE_OTHER), TEXT(jobs.items[i]->snapshot.job_id),
                     TEXT(jobs.items[i]->cluster)));
    return jobs;
}

struct seen_jobs jobs_take_silent(struct store *store, int64_t source, int64_t since,
                                  int64_t before)
{
    return take_out_of_phase(
        store,
        sql_query(store,
                  JOBS_IN_PHASE
                  " AND changed_at < ?4 AND seen_at >= ?3 AND seen_at < ?4 LIMIT 1000",
                  ARGS(NUMBER(PHASE_RUNNING), NUMBER(source), NUMBER(since), NUMBER(before))));
}

struct seen_jobs jobs_take_ending(struct store *store, int64_t source, int64_t before)
{
    return take_out_of_phase(store,
                             sql_query(store, JOBS_IN_PHASE " AND written_at < ?3 LIMIT 1000",
                                       ARGS(NUMBER(PHASE_ENDING), NUMBER(source), NUMBER(before))));
}

bool jobs_were_left_running(struct store *store, int64_t source, int64_t since, int64_t margin)
{
    int64_t seen_at =
        sql_one_number(store,
                       "SELECT max(seen_at) FROM jobs CROSS JOIN progress USING (job_id, cluster)"
                       " WHERE phase = ? AND source = ?",
                       ARGS(NUMBER(PHASE_RUNNING), NUMBER(source)));

    if (seen_at == UNKNOWN || seen_at < since)
        return false;
    return sql_one_number(
               store, "SELECT 1 FROM jobs WHERE phase IN (?, ?) AND changed_at > ? AND source = ?",
               ARGS(NUMBER(PHASE_OTHER), NUMBER(PHASE_ENDED), NUMBER(seen_at + margin),
                    NUMBER(source))) != 1;
}

struct end_evidence jobs_end_evidence(struct store *store, int64_t source, int64_t now)
{
    struct end_evidence evidence = {0};

    if (sql_one_number(store, "SELECT 1 FROM jobs WHERE phase = ? AND source = ?",
                       ARGS(NUMBER(PHASE_ENDED), NUMBER(source))) == 1)
        return evidence;

    const struct sql_value *args = ARGS(NUMBER(source));
    sqlite3_stmt *rows =
        sql_query(store,
                  "SELECT" WHOLE("jobs") ", coalesce(written_at, seen_at)"
                                         " FROM jobs CROSS JOIN progress USING (job_id, cluster)"
                                         " WHERE source = ? LIMIT 1000",
                  args);
    struct buffer texts = {0};

    while (sql_row(store, rows))
        end_evidence_add(&evidence, packing_read(store, rows, 0, &texts).snapshot.state,
                         now - sql_number(rows, 1));
    buffer_free(&texts);
    return evidence;
}

struct seen_job *jobs_find(struct store *store, const char *cluster, const char *job_id)
{
    const struct sql_value *args = ARGS(TEXT(job_id), TEXT(cluster));
    sqlite3_stmt *rows = sql_query(store, "SELECT" WHOLE("jobs") "FROM jobs" THIS_JOB, args);
    struct buffer texts = {0};

    if (!sql_row(store, rows))
        return NULL;

    struct seen_job job = {cluster, packing_read(store, rows, 0, &texts).snapshot, job_blank()};
    struct seen_job *copy = store->failed ? NULL : seen_job_copy(&job);

    sql_done(rows);
    buffer_free(&texts);
    return copy;
}

#define OWNERS_JOB(condition)                                                                      \
    "SELECT cluster, job_id FROM jobs WHERE user = ?1 AND " condition " LIMIT 1"

struct seen_job *jobs_find_of_owner(struct store *store, const char *owner, const char *id,
                                    char separator, int64_t part)
{
    struct label number = label_printf("%lld", (long long)part);
    const struct sql_value *args = ARGS(TEXT(owner), TEXT(id), TEXT(number.text));
    const char *sql = OWNERS_JOB("job_id = ?2 AND ?3 IS NOT NULL");

    if (separator == '_')
        sql = OWNERS_JOB("array_job_id = ?2 AND array_task_id = ?3");
    else if (separator == '+')
        sql = OWNERS_JOB("het_job_id = ?2 AND het_offset = ?3");

    sqlite3_stmt *rows = sql_query(store, sql, args);

    if (!sql_row(store, rows))
        return NULL;

    struct seen_job *job = jobs_find(store, sql_text(rows, 0), sql_text(rows, 1));

    sql_done(rows);
    return job;
}

void jobs_with_id(struct store *store, const char *job_id, stored_job_f *visit, void *context)
{
    const struct sql_value *args = ARGS(TEXT(job_id));
    sqlite3_stmt *rows =
        sql_query(store,
                  STORED_JOBS " WHERE jobs.rowid IN (SELECT rowid FROM jobs WHERE job_id = ?1"
                              " UNION SELECT rowid FROM jobs WHERE array_job_id = ?1"
                              " UNION SELECT rowid FROM jobs WHERE het_job_id = ?1)"
                              " ORDER BY cluster, 0 + array_task_id, 0 + het_offset",
                  args);

    visit_jobs(store, rows, visit, context);
}

void jobs_timeline(struct store *store, const struct seen_job *job, timeline_step_f *visit,
                   void *context)
{
    char *timeline = sql_one_text(store, "SELECT timeline FROM jobs" THIS_JOB,
                                  ARGS(TEXT(job->snapshot.job_id), TEXT(job->cluster)));

    timeline_each(timeline, visit, context);
    free(timeline);
}

static void add_dependency(struct store *store, const char *cluster, const char *parent,
                           const char *child)
{
    sql_run(store, "INSERT OR IGNORE INTO dependencies VALUES (?, ?, ?)",
            ARGS(TEXT(cluster), TEXT(parent), TEXT(child)));
}

void dependencies_note(struct store *store, const char *cluster, const struct snapshot *child)
{
    struct span list = span_of(child->dependency);

    for (struct condition condition = {0}; dependency_take(&list, &condition);)
        add_dependency(store, cluster, condition.job_id.text, child->job_id);
}

struct strings dependencies_children(struct store *store, const char *cluster, const char *parent,
                                     int64_t limit)
{
    return sql_texts(store,
                     "SELECT child FROM dependencies WHERE cluster = ? AND parent = ? ORDER BY 0 + "
                     "child LIMIT ?",
                     ARGS(TEXT(cluster), TEXT(parent), NUMBER(limit)));
}

void dependencies_note_waiter(void *store, const struct strings *keys, const struct seen_job *job)
{
    for (size_t i = 0; i < keys->count; i++)
        add_dependency(store, job->cluster, keys->items[i], job->snapshot.job_id);
}

struct seen_jobs dependencies_find_waiters(void *store, const char *cluster, const char *key,
                                           int64_t lowest_id)
{
    struct seen_jobs jobs = {0};

    visit_jobs(store,
               sql_query(store,
                         STORED_JOBS
                         " WHERE cluster = ?1 AND job_id IN (SELECT child FROM dependencies"
                         " WHERE cluster = ?1 AND parent = ?2 AND 0 + child >= ?3"
                         " ORDER BY 0 + child LIMIT ?4) ORDER BY 0 + job_id",
                         ARGS(TEXT(cluster), TEXT(key), NUMBER(lowest_id), NUMBER(MAX_WAITERS))),
               list_cb, &jobs);
    return jobs;
}

void dependencies_prune(struct store *store, int64_t before)
{
    sql_run(store,
            "DELETE FROM dependencies WHERE NOT EXISTS (SELECT 1 FROM jobs WHERE job_id = child"
            " AND jobs.cluster = dependencies.cluster"
            " AND (dependency IS NOT NULL OR changed_at >= ?))",
            ARGS(NUMBER(before)));
}
