/* files.h - making directories, and reading and replacing whole files. Each that returns an int
 * gives 0, or -1 with errno set. */
#pragma once

#include <sys/stat.h>

#include "common/base/buffer.h"

/* Appends a file until it ends, or `out` holds more than `enough`. Of anything but a regular file
 * it only fills in `status`, so it never blocks on a FIFO. `flags` are added to open's. */
int files_read(const char *path, int flags, size_t enough, struct buffer *out, struct stat *status);

/* Accepts -1, and leaves errno as it is. */
void close_quietly(int fd);
/* Like mkdir -p. */
int files_make_directories(const char *path, mode_t mode);

/* A user's primary group is often all users. So what we keep is private, unless its directory was
 * shared with a group on purpose. */

/* Makes the directory and its parents, for their owner alone. Below a setgid directory, whose group
 * somebody has chosen, the group may read them if the umask that we started with allows. */
int files_make_private_directories(const char *path);
/* 0640 or 0600, for a new file at `path`. */
mode_t files_private_mode(const char *path);

/* Writes a hidden file beside `path` and renames it over, so that nobody reads half of it.
 * `mode` is used as it is, whatever the umask. */
int files_replace(const char *path, struct span contents, mode_t mode);

/* True if only this machine writes to the open file's filesystem, so that inotify sees every write
 * and locks work. FUSE and unknown types are not local. */
bool files_are_local(int fd);

/* The inode at `path`: 0 if there is nothing, and UNKNOWN if that cannot be told. */
int64_t files_inode(const char *path);
