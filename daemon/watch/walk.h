/* walk.h - finds the files of a directory tree that may be captures, and describes them.
 * It follows no link inside the tree, and has three descriptors open at most. */
#pragma once

#include "common/base/base.h"
#include "common/base/string_list.h"

/* What the kernel says of a file. */
struct file_facts {
    int64_t stamp; /* a hash of inode, size and times; above 0. No device: those change at boot */
    int64_t inode;
    int64_t size;
    int64_t modified_ms; /* Unix time */
    int64_t modified_ns; /* within its second */
};

/* Describes `name` in the directory `fd`, or the file `fd` itself if `name` is "". Unless `local`,
 * asks the server and not its cache. Returns 0, or an errno value: ENOENT for a link or anything
 * else that is no regular file. */
int filesystem_describe(int fd, const char *name, bool local, struct file_facts *facts);

enum {
    WALK_MAX_DEPTH = 32 /* a deeper directory is reported as ENAMETOOLONG */
};

/* True if a file's name matches one of the shell globs, or there are none.
 * Dot files and *.tmp never do. */
bool walk_wants(const struct strings *patterns, const char *name);

/* Whether a subdirectory of this name is searched: all but dot directories and lost+found. */
bool walk_enters(const char *name);

/* Valid until the callback returns. */
struct walk_file {
    int directory_fd;
    const char *name; /* in that directory */
    const char *path; /* relative to the root */
    uint64_t inode;   /* as the directory lists it */
};

/* Paths are relative to the root, whose own is "". Any callback may be NULL. */
struct walker {
    const struct strings *patterns; /* NULL: as if there were none */
    bool recursive;                 /* dot directories are skipped even so */
    /* Before a directory is listed. This, `file` and `other` return false to stop the walk. */
    bool (*directory)(void *context, int fd, const char *path);
    /* A regular file that walk_wants, in no particular order. */
    bool (*file)(void *context, const struct walk_file *file);
    /* A regular file that walk_wants does not, or a link. Dot files are left out. */
    bool (*other)(void *context, const struct walk_file *file);
    /* Something could not be listed; `error` is an errno value. What vanishes is no error. */
    void (*error)(void *context, const char *path, int error);
    void *context;
};

/* Both return false if a callback stopped the walk. `root` itself may be a link. */
bool walk(const struct walker *walker, const char *root);
/* Walks only `start`, a path below the open root. */
bool walk_below(const struct walker *walker, int root_fd, const char *start);

/* Opens the directory that holds `path` as O_PATH, following no link, and points `name` at the
 * last component. Returns `root_fd` itself for a path with no slash; the caller closes any other.
 * Returns -1 with errno set on failure. */
int walk_open_parent(int root_fd, const char *path, const char **name);

/* True for an errno value that means that a path is gone, or has become something else. */
bool walk_is_gone(int error);
