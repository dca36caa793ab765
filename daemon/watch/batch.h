/* batch.h - what a reader thread hands to the loop. */
#pragma once

#include "model/cursor.h"
#include "model/snapshot.h"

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
    struct batch *prev; /* a utlist DL list */
    struct batch *next;
};

/* Frees a whole list. */
void batches_free(struct batch *list);
