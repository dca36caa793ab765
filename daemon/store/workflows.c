#include "daemon/store/workflows.h"

#include "common/model/cause.h"
#include "common/model/launcher.h"
#include "daemon/store/sql.h"

enum {
    /* A folder serves one run after another. A job begins a new run if it comes so long after the
     * last, or much longer if a job of that one is still thought to be live. */
    PAUSE_BETWEEN_RUNS = HOUR,
    PAUSE_AFTER_LIVE_JOB = 7 * DAY,
    /* Nextflow reads a job's exit code from a file, a little before Slurm ends the job. */
    EARLY_NOTICE_SECONDS = 10,
};

#define MEMBER(name, type) FIELD(struct step_job, name, FIELD_##type)

static const struct field members[] = {
    MEMBER(job_id, TEXT),     MEMBER(workflow, NUMBER),     MEMBER(work, NUMBER),
    MEMBER(known_by, NUMBER), MEMBER(restarts, NUMBER),     MEMBER(state, NUMBER),
    MEMBER(change, NUMBER),   MEMBER(submitted_at, NUMBER), MEMBER(over_at, NUMBER),
    MEMBER(cause, TEXT),      MEMBER(is_cancelled, NUMBER), MEMBER(step_noun, TEXT),
    MEMBER(step, TEXT),       MEMBER(sample, TEXT),
};
static const struct fields step_job_fields = {"job", members, ARRAY_SIZE(members)};

_Static_assert(STEP_LIVE == 0, "the SQL uses this number");
#define LIVE_JOBS " FROM workflow_jobs INDEXED BY live_steps WHERE workflow = id AND state = 0"
#define FAILED_WORK                                                                                \
    "SELECT work FROM workflow_jobs INDEXED BY failed_steps WHERE workflow = ?1 AND cause NOTNULL"

/* A job on its way into the table. */
struct note {
    const struct origin *origin;
    const struct snapshot *snapshot;
    struct launch launch;
    struct step_job job;
    struct strings texts;
};

/* NULL for a span that is absent. */
static const char *keep(struct strings *texts, struct span text)
{
    return text.start ? strings_take(texts, xstrndup(text.start, span_length(text))) : NULL;
}

/* Loads the job's row. A record from accounting has no log, and may lack all else that shows its
 * launcher, so it is taken for the job that has its id and owner. */
static bool find_job(struct store *store, const char *cluster, struct note *note)
{
    if (!note->launch.run.start && note->snapshot->std_out)
        return false;
    return sql_one_object(store,
                          "SELECT {job} FROM workflow_jobs CROSS JOIN workflows ON id = workflow"
                          " WHERE job_id = ?1 AND workflow_jobs.cluster = ?2 AND owner IS ?3"
                          " AND run = coalesce(?4, run)",
                          ARGS(COLUMNS(&step_job_fields), TEXT(note->snapshot->job_id),
                               TEXT(cluster), TEXT(note->snapshot->user),
                               TEXT(keep(&note->texts, note->launch.run))),
                          &note->job, &note->texts);
}

static bool is_folder(struct span run)
{
    return span_starts(run, "/");
}

static int64_t time_or_now(const struct note *note, int64_t civil)
{
    return civil == UNKNOWN ? note->origin->observed_at : civil;
}

/* Captures may be read in any order, so a folder's run is found by the job's own times. */
static int64_t find_or_create_workflow(struct note *note)
{
    const struct snapshot *job = note->snapshot;
    struct store *store = note->origin->store;
    const char *run = keep(&note->texts, note->launch.run);
    bool has_ended = slurm_state_find(job->state)->class == STATE_ENDED;
    const struct sql_value *args = ARGS(
        TEXT(run), TEXT(note->origin->cluster), TEXT(job->user), NUMBER(note->job.submitted_at),
        NUMBER(has_ended ? time_or_now(note, job->end_time) : UNKNOWN),
        NUMBER(is_folder(note->launch.run)), NUMBER(PAUSE_BETWEEN_RUNS),
        NUMBER(PAUSE_AFTER_LIVE_JOB));
    int64_t id = sql_one_number(
        store,
        "SELECT id FROM workflows WHERE run = ?1 AND cluster = ?2 AND owner IS ?3"
        " AND (NOT ?6 OR coalesce(?5 + ?7 >= first_at, 1) AND (?4 <= last_at + ?7"
        " OR ?4 <= last_at + ?8 AND EXISTS (SELECT 1" LIVE_JOBS "))) ORDER BY id DESC LIMIT 1",
        args);

    if (id != UNKNOWN)
        return id;
    sql_run(store,
            "INSERT INTO workflows (run, cluster, owner, first_at, last_at, changes)"
            " VALUES (?1, ?2, ?3, ?4, ?4, 0)",
            ARGS(args[0], args[1], args[2], args[3]));
    return sqlite3_last_insert_rowid(store->db);
}

/* Returns false for a job of no workflow. Either way the caller frees the note's texts. */
static bool open_note(struct note *note, const struct origin *origin, const struct snapshot *job)
{
    *note = (struct note){origin, job, .launch = launch_of(job)};
    if (find_job(origin->store, origin->cluster, note))
        return true;
    if (!note->launch.run.start)
        return false;
    fields_reset(&step_job_fields, &note->job);
    note->job.job_id = job->job_id;
    note->job.submitted_at = time_or_now(note, job->submit_time);
    note->job.workflow = find_or_create_workflow(note);
    return true;
}

/* Nextflow puts a task's number in place of a tag. */
static enum known_by known_by_of(const struct launch *launch)
{
    if (launch->sample.start && is_folder(launch->run) && span_number(launch->sample) != UNKNOWN)
        return KNOWN_BY_NUMBER;
    if (launch->sample.start || launch->has_no_sample)
        return KNOWN_BY_SAMPLE;
    return launch->is_numbered ? KNOWN_BY_NUMBER : KNOWN_BY_NOTHING;
}

/* A later record may show less of the job's work than an earlier one did. */
static void note_work(struct note *note)
{
    const struct launch *launch = &note->launch;
    struct step_job *job = &note->job;
    enum known_by known_by = known_by_of(launch);

    if (job->work != UNKNOWN && (known_by < job->known_by || !launch->step.start))
        return;
    job->known_by = known_by;
    job->step_noun = launch->step_noun;
    job->step = keep(&note->texts, launch->step);
    job->sample = keep(&note->texts, launch->sample);

    const char *which = launch->is_numbered ? note->snapshot->name : job->sample;

    job->work = hash_text(strings_take(
        &note->texts, xasprintf("%s\n%s", job->step ? job->step : "", which ? which : "")));
}

/* The end of an earlier run of a requeued job does not change its state. */
static void save_note(struct note *note, enum step_state state)
{
    const struct origin *origin = note->origin;
    struct step_job *job = &note->job;

    sql_run(origin->store,
            "UPDATE workflows SET changes = changes + 1, changed_at = max(coalesce(changed_at, 0),"
            " ?), changed_ms = ?, first_at = min(first_at, ?3),"
            " last_at = max(last_at, ?3, coalesce(?4, 0)) WHERE id = ?5",
            ARGS(NUMBER(origin->observed_at), NUMBER(origin->now_ms), NUMBER(job->submitted_at),
                 NUMBER(job->over_at), NUMBER(job->workflow)));
    if (note->snapshot->restarts >= job->restarts || note->snapshot->restarts == UNKNOWN) {
        job->restarts = MAX(job->restarts, note->snapshot->restarts);
        job->state = state;
    }
    job->change = sql_one_number(origin->store, "SELECT changes FROM workflows WHERE id = ?",
                                 ARGS(NUMBER(job->workflow)));
    note_work(note);
    sql_run(origin->store, "REPLACE INTO workflow_jobs (cluster, {job}) VALUES (?, {?job})",
            ARGS(TEXT(origin->cluster), OBJECT(&step_job_fields, job)));
}

void workflows_note_live(const struct origin *origin, const struct snapshot *job)
{
    struct note note;

    if (open_note(&note, origin, job) && !is_held_after_failure(job))
        save_note(&note, STEP_LIVE);
    strings_free(&note.texts);
}

static int64_t time_over(const struct note *note)
{
    const struct snapshot *job = note->snapshot;
    int64_t end = time_or_now(note, job->end_time);
    bool ran_long = job->start_time != UNKNOWN && end - job->start_time > 2 * EARLY_NOTICE_SECONDS;

    return ran_long ? end - EARLY_NOTICE_SECONDS : end;
}

static void note_end(struct note *note, const struct event *event)
{
    struct step_job *job = &note->job;

    if (event_kind_in(event->kind, STEP_FAILURES) && !event_is_planned(event)) {
        job->cause = strings_take(&note->texts, xstrdup(cause_of(event).name.text));
        job->is_cancelled = event->kind == EVENT_CANCELLED;
        job->over_at = time_over(note);
    } else if (event->kind == EVENT_COMPLETED && !job->cause) {
        job->over_at = time_over(note);
    }
    save_note(note, event->kind == EVENT_COMPLETED ? STEP_COMPLETED : STEP_LOST);
}

int64_t workflows_note_event(const struct origin *origin, const struct event *event)
{
    const int64_t kinds = STEP_FAILURES | EVENT_BIT(EVENT_COMPLETED) | EVENT_BIT(EVENT_VANISHED);
    bool may_be_retry = false;
    struct note note;

    if (!event_kind_in(event->kind, kinds))
        return UNKNOWN;
    if (open_note(&note, origin, &event->snapshot)) {
        note_end(&note, event);
        may_be_retry =
            event->kind == EVENT_COMPLETED &&
            sql_one_number(origin->store, FAILED_WORK " AND work = ?2 LIMIT 1",
                           ARGS(NUMBER(note.job.workflow), NUMBER(note.job.work))) != UNKNOWN;
    }
    strings_free(&note.texts);
    return may_be_retry ? note.job.workflow : UNKNOWN;
}

int64_t workflows_find(struct store *store, const char *cluster, const struct snapshot *job)
{
    struct note note = {.snapshot = job, .launch = launch_of(job)};
    bool is_found = find_job(store, cluster, &note);

    strings_free(&note.texts);
    return is_found ? note.job.workflow : UNKNOWN;
}

struct workflow workflows_load(struct store *store, int64_t id, struct strings *texts)
{
    const struct sql_value *args = ARGS(NUMBER(id));
    struct workflow workflow = {id, .summary = UNKNOWN};
    sqlite3_stmt *rows = sql_query(store,
                                   "SELECT changes, changed_ms, EXISTS (SELECT 1" LIVE_JOBS "),"
                                   " summary, cluster FROM workflows WHERE id = ?",
                                   args);

    while (sql_row(store, rows))
        workflow = (struct workflow){id,
                                     sql_number(rows, 0),
                                     sql_number(rows, 1),
                                     sql_number(rows, 2) == 1,
                                     sql_number(rows, 3),
                                     strings_take(texts, xstrdup(sql_text(rows, 4)))};
    return workflow;
}

struct step_jobs workflows_troubled_jobs(struct store *store, int64_t id, struct strings *texts)
{
    const struct sql_value *args = ARGS(COLUMNS(&step_job_fields), NUMBER(id));
    sqlite3_stmt *rows = sql_query(store,
                                   "SELECT {job} FROM workflow_jobs INDEXED BY steps_by_work"
                                   " WHERE workflow = ?1 AND work IN (" FAILED_WORK ")"
                                   " ORDER BY work, submitted_at, 0 + job_id",
                                   args);
    struct step_jobs jobs = {0};

    for (struct step_job job = {0}; sql_next_object(store, rows, &step_job_fields, &job, texts);) {
        jobs.items = array_grow(jobs.items, jobs.count, sizeof(job));
        jobs.items[jobs.count++] = job;
    }
    return jobs;
}

void workflows_set_summary(struct store *store, int64_t id, int64_t event)
{
    sql_run(store, "UPDATE workflows SET summary = ? WHERE id = ?",
            ARGS(NUMBER(event), NUMBER(id)));
}

#define OLD_WORKFLOWS                                                                              \
    "(SELECT id FROM workflows WHERE coalesce(changed_at, last_at) < ?1 AND NOT EXISTS (SELECT "   \
    "1" LIVE_JOBS " AND EXISTS (SELECT 1 FROM jobs WHERE jobs.job_id = workflow_jobs.job_id"       \
    " AND jobs.cluster = workflow_jobs.cluster)))"

bool workflows_prune(struct store *store, int64_t before)
{
    const struct sql_value *args = ARGS(NUMBER(before));

    if (sql_run(store,
                "DELETE FROM workflow_jobs WHERE (job_id, cluster) IN (SELECT job_id, cluster"
                " FROM workflow_jobs WHERE workflow IN " OLD_WORKFLOWS " LIMIT 5000)",
                args) > 0)
        return true;
    sql_run(store, "DELETE FROM workflows WHERE id IN " OLD_WORKFLOWS, args);
    return false;
}
