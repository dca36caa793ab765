/* file_table.h - what a reader remembers of each file. There may be 100,000, so it is kept small.
 */
#pragma once

#include <uthash.h>

#include "watch/batch.h"

struct file {
    UT_hash_handle hh;
    struct cursor cursor;
    char *problem;     /* as in a reading */
    struct work *work; /* NULL unless the file is on the agenda */

    uint32_t sweep;         /* the number of the last sweep that saw it */
    uint32_t listed_inode;  /* the low bits of what its directory listed then */
    uint32_t rare_period;   /* the period in which a sweep last asked for its stamp */
    uint32_t logged;        /* a hash of the last problem that was logged */
    uint16_t error;         /* an errno value while it cannot be read */
    bool known_to_loop : 1; /* a cursor was restored or handed over */
    bool unusable : 1;      /* the problem is that it is no capture */
    bool running : 1;       /* the last snapshot that this thread read showed a running job */
    char path[];
};

/* A zeroed table is empty. */
struct files {
    struct file *table;
    int64_t unusable;
    int64_t unreadable;
    struct file *unreadable_example; /* may be NULL although there are some */
};

struct file *files_find(const struct files *files, const char *path);
/* Adds a file that is not there yet, with a cursor at its beginning. */
struct file *files_add(struct files *files, const char *path);
/* Finds the file, or adds it. */
struct file *files_get(struct files *files, const char *path);
void files_remove(struct files *files, struct file *file);
void files_free(struct files *files);

/* Copies `problem`, which may be NULL. Returns true if it is yet to be logged; it never is twice
 * in a row, even if the file was sound in between. */
bool files_set_problem(struct files *files, struct file *file, const char *problem);
/* The N of a problem "line N: ...", which is a bad record. UNKNOWN for any other, and for NULL. */
int64_t files_problem_line(const char *problem);

/* `error` is an errno value, or 0 for a file that can be read again. */
void files_set_error(struct files *files, struct file *file, int error);
/* Looks through the whole table if there should be an unreadable_example and is none. */
void files_choose_example(struct files *files);
