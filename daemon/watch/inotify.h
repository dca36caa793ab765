/* inotify.h - inotify, for a tree of directories. Paths are relative to its root, which is "". */
#pragma once

#include "common/buffer.h"

enum change {
    CHANGE_FILE_WRITTEN,
    CHANGE_FILE_CLOSED,  /* by its writer, or moved here whole */
    CHANGE_FILE_TOUCHED, /* created, or given other permissions or times */
    CHANGE_FILE_REMOVED,
    CHANGE_DIRECTORY_ADDED, /* it is not yet watched */
    CHANGE_DIRECTORY_TOUCHED,
    CHANGE_DIRECTORY_LOST, /* moved away or unmounted, with no word of its files */
    CHANGE_ROOT_LOST,
    CHANGE_OVERFLOW, /* anything may have happened */
};

struct inotify {
    int fd; /* to poll; -1 while nothing is watched */
    struct watched_directory *watches;
    struct buffer path; /* of the change being reported */
};

#define INOTIFY_NONE ((struct inotify){.fd = -1})

/* Watches one directory; doing so again is harmless. Returns 0, or an errno value. */
int inotify_watch_directory(struct inotify *inotify, const char *root, const char *path);
/* Ends every watch. */
void inotify_reset(struct inotify *inotify);

/* What an operator can do about an error from inotify_watch_directory. */
const char *inotify_advice(int error);

/* `name` is the last component of `path`. It must not call back in here. */
typedef void change_f(void *context, enum change change, const char *path, const char *name);

/* Reports a few hundred waiting changes at most, and never blocks. */
void inotify_read_changes(struct inotify *inotify, change_f *report, void *context);
