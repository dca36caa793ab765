/* batch.h - all that passes between a reader's thread and the loop: a bounded queue of batches, the
 * reader's status, and the order to stop. Nothing else is shared. */
#pragma once

#include "common/base/thread.h"
#include "common/model/cursor.h"
#include "common/model/snapshot.h"
#include "daemon/watch/heartbeats.h"
#include "daemon/watch/repeats.h"

/* A snapshot, and the samples of the repeats that followed it; or else a node's change. */
struct batch_entry {
    struct snapshot snapshot;
    struct node_change *node_change; /* NULL for a snapshot */
    char *text;                      /* owns the text of either */
    struct repeats repeats;
};

enum batch_kind {
    BATCH_FILE,    /* new entries, or none, and the cursor that follows them */
    BATCH_GONE,    /* forget the file's cursor */
    BATCH_SCANNED, /* all of a complete, non-empty first scan came before this */
};

/* The snapshots from one read of a file, with their cursor. */
struct batch {
    enum batch_kind kind;
    char *path; /* relative to the watched directory */
    struct cursor cursor;
    char *problem;        /* why the file is no capture, or its first bad record; else NULL */
    int64_t problem_line; /* as in struct file_problem */
    bool history;         /* older than the backfill cutoff: record it, and post nothing */
    bool is_routine;      /* it was put with URGENCY_ROUTINE */
    int64_t cutoff_ms;    /* an entry whose own time is well before this is history too; or 0 */
    struct batch_entry *entries;
    size_t entry_count;
    size_t bytes;       /* roughly the memory that it takes */
    struct batch *prev; /* a utlist DL list */
    struct batch *next;
};

/* `path` may be NULL. */
struct batch *batch_create(enum batch_kind kind, const char *path);
/* Copies a snapshot, or only its sample if it is `repeated` as in struct parser_sink. */
void batch_add(struct batch *batch, const struct snapshot *snapshot, bool repeated);
void batch_add_node_change(struct batch *batch, const struct node_change *change);
/* Frees a whole list. */
void batches_free(struct batch *list);

struct batch_queue;

struct reader_status {
    bool inotify;             /* every directory has an inotify watch */
    bool local;               /* on a filesystem where inotify sees every write */
    int64_t poll_interval_ms; /* in force */
    bool caught_up;           /* a scan has ended, and the loop has taken all of the backlog */
    int64_t files;
    int64_t unusable_files;   /* read, but no capture */
    int64_t unreadable_files; /* and subdirectories */
    int64_t newest_modified;  /* Unix time of the newest capture; UNKNOWN if there is none */
    int64_t stuck_ms;         /* how long the thread has been inside one filesystem call */
    bool root_unreadable;     /* the watched directory itself, not only something in it */
    char problem[256]; /* why the directory, or something in it, cannot be read; else empty */
    struct collector_status collector;
};

/* The first two take only as many batches as one cycle can store without delaying an alert. The
 * loop is woken again for the rest. */
enum take {
    TAKE_NEWS,
    TAKE_ROUTINE_TOO,
    TAKE_ALL,
};

enum urgency {
    URGENCY_ROUTINE, /* waits until the loop takes routine batches too */
    URGENCY_BACKLOG, /* wakes the loop when many have gathered, or at batch_queue_flush */
    URGENCY_FRESH,   /* wakes the loop at once */
};

struct batch_queue *batch_queue_create(struct waker waker);
void batch_queue_destroy(struct batch_queue *batches);

/* For the thread. */

/* Takes over the batch, and waits while the queue is full. */
void batch_queue_put(struct batch_queue *batches, struct batch *batch, enum urgency urgency);
/* Wakes the loop if any batch is ready. */
void batch_queue_flush(struct batch_queue *batches);
void batch_queue_publish(struct batch_queue *batches, const struct reader_status *status);
/* Shows that the thread is at work and not stuck. Returns false once it must stop. */
bool batch_queue_note_alive(struct batch_queue *batches);
/* The time until the next sign of life does not count as stuck. */
void batch_queue_note_idle(struct batch_queue *batches);

/* For the loop. */

/* Takes the batches that wait, in order for each file; the caller frees them. A reader whose
 * batches are not taken pauses. Routine ones show only more of the same states. */
struct batch *batch_queue_take(struct batch_queue *batches, enum take take);
struct reader_status batch_queue_status(struct batch_queue *batches);
/* The loop is not woken once this has returned. */
void batch_queue_stop(struct batch_queue *batches);
