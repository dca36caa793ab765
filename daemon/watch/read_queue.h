/* read_queue.h - step 2, queue: the files that need a read, in the order in which they get one.
 * Times are monotonic milliseconds unless a comment says otherwise. */
#pragma once

#include "daemon/watch/file_table.h"

enum queue_part {
    PART_FRESH,    /* inotify named it, or its wait is over */
    PART_DEFERRED, /* can_defer_append put it off, and it gives way to what is fresh */
    PART_FOUND,    /* by the scan that is under way */
    PART_BACKLOG,  /* by earlier scans */
    PART_WAITING,  /* soonest first */
    PART_COUNT,
};

/* What is known of a file only for as long as it needs reads. */
struct pending_read {
    struct file *file;
    struct pending_read *prev;
    struct pending_read *next;
    enum queue_part part;
    int64_t rank; /* when the wait ends; for a file just found, its Unix modification time */

    int64_t seen_stamp;  /* the latest, by a scan or a read */
    int64_t quiet_since; /* when a read first saw that stamp; UNKNOWN if none has */
    int64_t read_stamp;  /* the file's stamp and size when it was last read; 0 if it was not */
    int64_t read_size;
    int64_t reread_at;      /* when to read it again, should it stay as it is */
    int64_t put_off_until;  /* when to read a change that was put off; 0 if none was */
    int64_t deferred_until; /* when to read appends that can_defer_append put off; 0 if none was */
    const char *rejection;  /* why it seems to be no capture, until that is certain */
    uint8_t retries;        /* reads in a row that came to nothing */

    bool is_history;    /* when a scan found it */
    bool written;       /* inotify saw a write since the last read */
    bool closed;        /* the writer has closed it since its last write */
    bool removed;       /* inotify saw it go */
    bool in_first_scan; /* set through read_queue_set_first_scan */
};

/* A zeroed read queue is empty. */
struct read_queue {
    struct pending_read *parts[PART_COUNT];
    int64_t first_scan_left;
    unsigned fresh_in_a_row;
};

/* Each of these three creates the file's pending read if it has none, and else moves it. */

/* To the end of a part. A file that is fresh already keeps its place. */
struct pending_read *read_queue_add(struct read_queue *queue, struct file *file,
                                    enum queue_part part);
/* To the front of the backlog. */
void read_queue_continue(struct read_queue *queue, struct file *file);
void read_queue_wait(struct read_queue *queue, struct file *file, int64_t until);

/* Frees the file's pending read, if it has any. */
void read_queue_drop(struct read_queue *queue, struct file *file);
void read_queue_free(struct read_queue *queue);

void read_queue_set_first_scan(struct read_queue *queue, struct pending_read *pending,
                               bool in_first_scan);

/* Puts the files that were found ahead of the backlog: oldest first, but history last. */
void read_queue_admit_found(struct read_queue *queue);
/* Makes the files whose wait is over fresh. */
void read_queue_end_waits(struct read_queue *queue, int64_t now);

/* The read to do next, or NULL. It stays in the read queue until it is moved or dropped. */
struct pending_read *read_queue_next(struct read_queue *queue);
/* When read_queue_next will have something: 0 if it has now, INT64_MAX if nothing waits. */
int64_t read_queue_due(const struct read_queue *queue);
