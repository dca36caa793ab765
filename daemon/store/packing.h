/* packing.h - how the tables `events`, `jobs` and `progress` hold a job, for this folder only.
 *
 * A job's rows say nearly the same, so each stores only what differs from one of the job's events.
 * The column `base` is that event's place, or NULL for a blank job. The column `packed` is a list
 * of assignments to fields. Lists can be joined, and a later assignment wins; that is how a row is
 * read, and how it outlives its base (see the trigger in formats/3.sql). Nothing is lost,
 * and no row is rewritten to make it smaller. */
#pragma once

#include "common/base/buffer.h"
#include "common/model/job.h"
#include "daemon/store/sql.h"

enum {
    LAST_FORMAT_WITH_COLUMNS = 2 /* for each field of a snapshot and of a job */
};

/* The two columns of a new row. The caller frees `bytes`. */
struct packed {
    int64_t base;
    struct buffer bytes;
};
#define PACKED(row) NUMBER((row).base), BYTES(buffer_text(&(row).bytes), (row).bytes.length)

struct packed packing_of_event(struct store *store, const struct seen_job *job);
struct packed packing_of_snapshot(struct store *store, const char *cluster,
                                  const struct snapshot *snapshot);
struct packed packing_of_progress(struct store *store, const char *cluster, const char *job_id,
                                  const struct job *job);
/* With no base, for a row that stands alone. */
struct packed packing_of_job(const struct seen_job *job);
/* Call it for each event that is added. The job's next rows are then packed without a query. */
void packing_note_event(struct store *store, int64_t sequence, int64_t base,
                        const struct seen_job *job);

/* An SQL expression: all the assignments of the table's row, its base's first. */
#define WHOLE(table)                                                                               \
    " coalesce((SELECT whole FROM whole_events WHERE seq = " table ".base), '') || " table         \
    ".packed "

/* Reads a column that is WHOLE. The result has no cluster. Its text replaces what is in `texts`. */
struct seen_job packing_read(struct store *store, sqlite3_stmt *rows, int column,
                             struct buffer *texts);

/* A job whose every field is unknown. */
struct seen_job packing_blank(void);
/* The fields of a struct seen_job that `format` has, each at the index that is its tag. */
struct fields packing_fields(int64_t format);
