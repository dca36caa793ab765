/* batch.h - the snapshots from one read of a file, with their cursor: what a reader hands over. */
#pragma once

#include "common/model/cursor.h"
#include "common/model/snapshot.h"

/* A snapshot, and the samples of the repeats that followed it. */
struct batch_entry {
    struct snapshot snapshot;
    char *text; /* owns the snapshot's text */
    struct sample *repeats;
    size_t repeat_count;
};

enum batch_kind {
    BATCH_FILE,    /* new entries, or none, and the cursor that follows them */
    BATCH_GONE,    /* forget the file's cursor */
    BATCH_SCANNED, /* all of a complete, non-empty first scan came before this */
};

struct batch {
    enum batch_kind kind;
    char *path; /* relative to the watched directory */
    struct cursor cursor;
    char *problem; /* why the file is no capture, or its first bad record; else NULL */
    bool history;  /* older than the backfill cutoff: record it, and post nothing */
    struct batch_entry *entries;
    size_t entry_count;
    size_t bytes;       /* roughly the memory that it holds */
    struct batch *prev; /* a utlist DL list */
    struct batch *next;
};

/* `path` may be NULL. */
struct batch *batch_create(enum batch_kind kind, const char *path);
/* Copies a snapshot, or only its sample if it is `repeated` as in struct parser_sink. */
void batch_add(struct batch *batch, const struct snapshot *snapshot, bool repeated);
/* Frees a whole list. */
void batches_free(struct batch *list);
