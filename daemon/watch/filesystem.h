/* filesystem.h - what the kernel says of a file, and how far that can be trusted. */
#pragma once

#include "common/base/base.h"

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
