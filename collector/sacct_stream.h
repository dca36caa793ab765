/* sacct_stream.h - sacct's answer one record at a time, in memory that does not grow with it. */
#pragma once

#include "collector/sacct.h"

/* The columns that a stream has after those of enum sacct_column. */
enum {
    SACCT_ELIGIBLE = SACCT_COLUMN_COUNT,
    SACCT_CLUSTER,
    SACCT_STREAM_COLUMN_COUNT
};

/* One row of a job. It lives until the callback returns. */
struct sacct_record {
    struct span columns[SACCT_STREAM_COLUMN_COUNT];
    /* For sacct_read_runs: the row, its batch step, and the first few steps that did not end well.
     */
    struct span text;
};

struct sacct_stream {
    const char *cluster;   /* NULL for this host's own */
    const char *delimiter; /* from sacct_make_delimiter */
    int64_t limit_ms;
    void (*record)(void *context, const struct sacct_record *record);
    void (*tick)(void *context); /* several times a second, even while sacct is silent */
    void *context;
};

/* `selection` are sacct's options, and end with NULL. After a failure, some of the records may have
 * been given. */
int sacct_stream_run(const struct sacct_stream *stream, const char *const *selection,
                     struct error *err);
