/* writer.h - the ways in which a site's script may put a snapshot into a file. */
#pragma once

#include <stdbool.h>

enum habit {
    HABIT_APPEND,
    HABIT_ROTATE,        /* rename the old file to PATH.N, and start a new one */
    HABIT_COPY_TRUNCATE, /* copy it to PATH.N, and empty it */
    HABIT_TRUNCATE,
    HABIT_IN_PLACE, /* write over the old bytes, then cut off any that are left */
    HABIT_RENAME_OVER,
    HABIT_RECREATE, /* delete and create, for which most filesystems reuse the inode */
    HABIT_COUNT,
};

/* Creates missing folders. */
void writer_write(enum habit habit, const char *path, const char *text);

/* Whether a write destroys what was written before. */
bool writer_destroys(enum habit habit);
