/* batch.h - what a reader thread hands to the loop. */
#pragma once

#include "model/snapshot.h"

/* How far a file has been read. A cache: when in doubt, the file is read again from byte 0. */
struct cursor {
    int64_t stamp; /* a hash of inode, size and times; 0 while the file needs another look */
    int64_t inode;
    int64_t size;      /* bytes read */
    int64_t offset;    /* where the last snapshot starts */
    int64_t line;      /* and on which line */
    int64_t tail_hash; /* of the bytes from offset to size */
    int64_t modified;  /* the file's modification time, in Unix seconds */
    int64_t showing;   /* a hash of the job, run and state in the last snapshot */
    int64_t ended;     /* 1 if every job in the last snapshot has ended */
};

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
