/* inotify.h - inotify, for a tree of directories. Paths are relative to its root, which is "". */
#pragma once

#include "common/base/buffer.h"
#include "common/base/map.h"

struct inotify {
    int fd;                 /* to poll; -1 while nothing is watched */
    struct map directories; /* by their inotify numbers */
    struct buffer path;     /* of the change being reported */
};

#define INOTIFY_NONE ((struct inotify){.fd = -1})

/* Watches one directory; doing so again is harmless. Returns 0, or an errno value. */
int inotify_watch_directory(struct inotify *inotify, const char *root, const char *path);
/* Ends every watch. */
void inotify_reset(struct inotify *inotify);

/* What an operator can do about an error from inotify_watch_directory. */
const char *inotify_advice(int error);

/* `mask` is inotify's. `name` is the last component of `path`, or "" if the change is to a watched
 * directory itself. The callback must call no function of this file. */
typedef void change_f(void *context, uint32_t mask, const char *path, const char *name);

/* Reports a few hundred waiting changes at most, and never blocks. */
void inotify_read_changes(struct inotify *inotify, change_f *report, void *context);
