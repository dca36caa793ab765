/* cursor.h - how far a file has been read. A cache: in doubt, the file is read from byte 0. */
#pragma once

#include "common/base/base.h"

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

struct file_problem {
    const char *text; /* why the file is no capture, or "line N: cause"; NULL if it has none */
    int64_t line;     /* that N, of its first bad record; UNKNOWN if it is no capture */
};
