/* read_queue.h - a reader's table of files, and the queue of those that need a read.
 * Times are monotonic milliseconds unless a comment says otherwise. */
#pragma once

#include <uthash.h>

#include "common/capture/file_job.h"
#include "daemon/watch/batch.h"

/* What a reader remembers of each file. There may be 100,000, so it is kept small. */
struct file {
    UT_hash_handle hh;
    struct cursor cursor;
    struct file_job job; /* as of the cursor; zeroed until this thread has read the file */
    char *problem;       /* with problem_line, as in struct file_problem */
    int64_t problem_line;
    struct pending_read *pending; /* NULL unless the file is in the read queue */

    uint32_t scan;          /* the number of the last scan that saw it */
    uint32_t listed_inode;  /* the low bits of the inode that this scan listed */
    uint32_t rare_period;   /* the period in which a scan last asked for its stamp */
    uint32_t logged;        /* a hash of the last problem that was logged */
    uint16_t error;         /* an errno value while it cannot be read */
    bool known_to_loop : 1; /* a cursor was restored or handed over */
    bool unusable : 1;      /* the problem is that it is no capture */
    bool is_plain : 1;      /* as in struct file_pass */
    bool running : 1;       /* the last snapshot that this thread read showed a running job */
    char path[];
};

/* A zeroed table is empty. */
struct file_table {
    struct file *table;
    int64_t unusable;
    int64_t unreadable;
    struct file *unreadable_example; /* may be NULL although there are some */
};

struct file *file_table_find(const struct file_table *files, const char *path);
/* Adds a file that is not there yet, with a cursor at its beginning. */
struct file *file_table_add(struct file_table *files, const char *path);
/* Finds the file, or adds it. */
struct file *file_table_get(struct file_table *files, const char *path);
void file_table_remove(struct file_table *files, struct file *file);
void file_table_free(struct file_table *files);

/* Copies `problem`. Returns true if the caller should log it. One problem is never logged twice
 * in a row, even if the file was sound in between. */
bool file_table_set_problem(struct file_table *files, struct file *file,
                            struct file_problem problem);
/* `error` is an errno value, or 0 for a file that can be read again. */
void file_table_set_error(struct file_table *files, struct file *file, int error);
/* Looks through the whole table if there should be an unreadable_example and is none. */
void file_table_choose_example(struct file_table *files);

enum queue_part {
    PART_FRESH,    /* inotify named it, or its wait is over */
    PART_DEFERRED, /* can_defer_append put it off, and it gives way to what is fresh */
    PART_FOUND,    /* found by the scan that is under way */
    PART_BACKLOG,  /* found by earlier scans */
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

    int64_t seen_stamp;  /* the latest stamp that a scan or a read saw */
    int64_t quiet_since; /* when a read first saw that stamp; UNKNOWN if none has */
    int64_t read_stamp;  /* the file's stamp and size when it was last read; 0 if it was not */
    int64_t read_size;
    int64_t reread_at;      /* when to read it again, should it stay as it is */
    int64_t put_off_until;  /* when to read a change that was put off; 0 if none was */
    int64_t deferred_until; /* when to read appends that can_defer_append put off; 0 if none was */
    const char *rejection;  /* why it seems to be no capture, until that is certain */
    uint8_t retries;        /* reads in a row that came to nothing */

    bool is_history;    /* it was history when a scan found it */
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

/* Says whether the first scan has to wait for this read. */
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
