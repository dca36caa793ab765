/* file_table.h - what a reader remembers of each file. There may be 100,000, so it is kept small.
 */
#pragma once

#include <uthash.h>

#include "daemon/watch/batch.h"

struct file {
    UT_hash_handle hh;
    struct cursor cursor;
    char *problem; /* these two as in struct file_problem */
    int64_t problem_line;
    struct pending_read *pending; /* NULL unless the file is in the read queue */

    uint32_t scan;          /* the number of the last scan that saw it */
    uint32_t listed_inode;  /* the low bits of what its directory listed then */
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

/* Copies `problem`. Returns true if it is yet to be logged; it never is twice
 * in a row, even if the file was sound in between. */
bool file_table_set_problem(struct file_table *files, struct file *file,
                            struct file_problem problem);
/* `error` is an errno value, or 0 for a file that can be read again. */
void file_table_set_error(struct file_table *files, struct file *file, int error);
/* Looks through the whole table if there should be an unreadable_example and is none. */
void file_table_choose_example(struct file_table *files);
