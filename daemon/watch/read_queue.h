/* read_queue.h - the files that need a visit, in the order in which they get one.
 * Times are monotonic milliseconds unless a comment says otherwise. */
#pragma once

#include "watch/file_table.h"

enum lane {
    LANE_FRESH,   /* inotify named it, or its wait is over */
    LANE_BATCH,   /* a glance put it off, and it gives way to what is fresh */
    LANE_FOUND,   /* by the sweep that is under way */
    LANE_BACKLOG, /* by earlier sweeps */
    LANE_WAITING, /* soonest first */
    LANE_COUNT,
};

/* What is known of a file only for as long as it needs visits. */
struct work {
    struct file *file;
    struct work *prev;
    struct work *next;
    enum lane lane;
    int64_t rank; /* when the wait ends; for a file just found, its Unix modification time */

    int64_t seen_stamp;  /* the latest, by a sweep or a visit */
    int64_t quiet_since; /* when a visit first saw that stamp; UNKNOWN if none has */
    int64_t read_stamp;  /* the file's stamp and size when it was last read; 0 if it was not */
    int64_t read_size;
    int64_t reread_at;     /* when to read it again, should it stay as it is */
    int64_t put_off_until; /* when to read a change that was put off; 0 if none was */
    int64_t batch_at;      /* when to read appends that a glance put off; 0 if none was */
    const char *rejection; /* why it seems to be no capture, until that is certain */
    uint8_t retries;       /* reads in a row that came to nothing */

    bool written;       /* inotify saw a write since the last visit */
    bool closed;        /* the writer has closed it since its last write */
    bool removed;       /* inotify saw it go */
    bool in_first_scan; /* set through agenda_set_first_scan */
};

/* A zeroed agenda is empty. */
struct agenda {
    struct work *lanes[LANE_COUNT];
    int64_t first_scan_left;
    unsigned fresh_in_a_row;
};

/* Each of these three creates the file's work if it has none, and else moves it. */

/* To the end of a lane. A file that is fresh already keeps its place. */
struct work *agenda_add(struct agenda *agenda, struct file *file, enum lane lane);
/* To the front of the backlog. */
void agenda_continue(struct agenda *agenda, struct file *file);
void agenda_wait(struct agenda *agenda, struct file *file, int64_t until);

/* Frees the file's work, if it has any. */
void agenda_drop(struct agenda *agenda, struct file *file);
void agenda_free(struct agenda *agenda);

void agenda_set_first_scan(struct agenda *agenda, struct work *work, bool in_first_scan);

/* Puts the files that were found ahead of the backlog, oldest first. */
void agenda_admit_found(struct agenda *agenda);
/* Makes the files whose wait is over fresh. */
void agenda_end_waits(struct agenda *agenda, int64_t now);

/* The work to do next, or NULL. It stays on the agenda until it is moved or dropped. */
struct work *agenda_next(struct agenda *agenda);
/* When agenda_next will have something: 0 if it has now, INT64_MAX if nothing waits. */
int64_t agenda_due(const struct agenda *agenda);
