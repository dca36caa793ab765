/* Each old row is deleted once it is copied, so that the new rows reuse its pages. OR FAIL spares
 * SQLite a journal for each statement; any failure undoes the whole upgrade. */
#include "daemon/store/format_3.h"

#include "daemon/store/covered_time.h"
#include "daemon/store/end_counts.h"
#include "daemon/store/end_notes.h"
#include "daemon/store/packing.h"
#include "daemon/store/shares.h"

/* From a row that starts with "cluster, {packed}". */
static struct seen_job read_old_job(sqlite3_stmt *rows, const struct fields *columns)
{
    struct seen_job job = packing_blank();

    job.cluster = sql_text(rows, 0);
    sql_object(rows, 1, columns, &job);
    return job;
}

static void pack_events(struct store *store, const struct fields *columns)
{
    sqlite3_stmt *rows = sql_query(
        store, "SELECT cluster, {packed}, seq, kind, observed_at FROM old_events ORDER BY seq",
        ARGS(COLUMNS(columns)));

    while (sql_row(store, rows)) {
        int64_t sequence = sql_number(rows, 1 + (int)columns->count);
        struct seen_job job = read_old_job(rows, columns);
        struct packed packed = packing_of_event(store, &job);
        int64_t kind = sql_number(rows, 2 + (int)columns->count);
        struct event event = {.kind = kind >= 0 && kind < EVENT_KIND_COUNT ? (enum event_kind)kind
                                                                           : EVENT_TEST,
                              .observed_at = sql_number(rows, 3 + (int)columns->count),
                              .cluster = job.cluster,
                              .snapshot = job.snapshot,
                              .job = job.job};

        sql_run(
            store,
            "INSERT OR FAIL INTO events SELECT seq, kind, id, observed_at, cluster, job_id, user,"
            " why_none IS NULL, routing_note, failure_count, owner_groups, subject,"
            " subject_is_path, summary, path_hint, hints, NULL, tasks,"
            " ?, ?, ? FROM old_events WHERE seq = ?",
            ARGS(NUMBER(shares_time_of(&event)), PACKED(packed), NUMBER(sequence)));
        packing_note_event(store, sequence, packed.base, &job);
        end_counts_add(store, sequence, &event);
        end_notes_update(store, sequence, &event);
        sql_run(store, "DELETE FROM old_events WHERE seq = ?", ARGS(NUMBER(sequence)));
        buffer_free(&packed.bytes);
    }
}

static void pack_jobs(struct store *store, const struct fields *columns)
{
    sqlite3_stmt *rows = sql_query(store,
                                   "SELECT cluster, {packed}, old_jobs.rowid FROM old_jobs"
                                   " CROSS JOIN old_progress USING (job_id, cluster)",
                                   ARGS(COLUMNS(columns)));

    while (sql_row(store, rows)) {
        int64_t row = sql_number(rows, 1 + (int)columns->count);
        struct seen_job job = read_old_job(rows, columns);

        job_note_owner(&job.job, &job.snapshot);

        const char *job_id = job.snapshot.job_id;
        struct packed snapshot = packing_of_snapshot(store, job.cluster, &job.snapshot);
        struct packed progress = packing_of_progress(store, job.cluster, job_id, &job.job);

        sql_run(store,
                "INSERT OR FAIL INTO jobs SELECT job_id, cluster, source, file, phase, changed_at,"
                " timeline, array_job_id, array_task_id, het_job_id, het_offset, user, dependency,"
                " start_time, end_time, zone, ?, ? FROM old_jobs WHERE rowid = ?",
                ARGS(PACKED(snapshot), NUMBER(row)));
        sql_run(store, "INSERT OR FAIL INTO progress VALUES (?, ?, ?, ?, ?, ?)",
                ARGS(TEXT(job_id), TEXT(job.cluster), NUMBER(job.job.seen_at),
                     NUMBER(job.job.written_at), PACKED(progress)));
        sql_run(store, "DELETE FROM old_jobs WHERE rowid = ?", ARGS(NUMBER(row)));
        buffer_free(&snapshot.bytes);
        buffer_free(&progress.bytes);
    }
}

void format_3_pack(struct store *store)
{
    struct fields columns = packing_fields(LAST_FORMAT_WITH_COLUMNS);

    pack_events(store, &columns);
    pack_jobs(store, &columns);
    end_counts_save(store);
    covered_time_from_events(store);
    sql_script(store, "DROP TABLE old_events; DROP TABLE old_jobs; DROP TABLE old_progress");
}
