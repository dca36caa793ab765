#include "daemon/watch/inotify.h"

#include <errno.h>
#include <stdalign.h>
#include <sys/inotify.h>
#include <unistd.h>

#include "common/base/files.h"

#define WANTED_CHANGES                                                                             \
    (IN_MODIFY | IN_CLOSE_WRITE | IN_ATTRIB | IN_CREATE | IN_DELETE | IN_MOVE | IN_MOVE_SELF |     \
     IN_ONLYDIR | IN_EXCL_UNLINK)

struct watched_directory {
    int number;
    char *path;
};

static void forget(struct inotify *inotify, struct watched_directory *directory)
{
    free(directory->path);
    map_remove(&inotify->directories, directory);
}

int inotify_watch_directory(struct inotify *inotify, const char *root, const char *path)
{
    if (inotify->fd < 0)
        inotify->fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    if (inotify->fd < 0)
        return errno;

    char *full_path = xasprintf("%s/%s", root, path[0] ? path : ".");
    int number = inotify_add_watch(inotify->fd, full_path, WANTED_CHANGES | IN_DONT_FOLLOW);
    int error = errno;

    free(full_path);
    if (number < 0)
        return error;

    struct watched_directory *directory =
        map_get(&inotify->directories, MAP_KEY(number), sizeof(*directory));
    free(directory->path);
    *directory = (struct watched_directory){number, xstrdup(path)};
    return 0;
}

void inotify_reset(struct inotify *inotify)
{
    MAP_EACH (struct watched_directory, directory, &inotify->directories)
        forget(inotify, directory);
    close_quietly(inotify->fd);
    inotify->fd = -1;
    buffer_free(&inotify->path);
}

const char *inotify_advice(int error)
{
    if (error == ENOSPC)
        return "the limit on watches is reached; raise the sysctl fs.inotify.max_user_watches";
    if (error == EMFILE)
        return "the limit on instances is reached; raise the sysctl fs.inotify.max_user_instances";
    return strerror(error);
}

/* A watch follows its directory wherever that is moved, and would report under the old path. */
static void unwatch_below(struct inotify *inotify, const char *top)
{
    size_t length = strlen(top);
    MAP_EACH (struct watched_directory, directory, &inotify->directories) {
        if (strncmp(directory->path, top, length) == 0 &&
            (directory->path[length] == '\0' || directory->path[length] == '/')) {
            inotify_rm_watch(inotify->fd, directory->number);
            forget(inotify, directory);
        }
    }
}

static void report_change(struct inotify *inotify, const struct inotify_event *change,
                          change_f *report, void *context)
{
    struct watched_directory *directory = map_find(&inotify->directories, MAP_KEY(change->wd));
    const char *name = change->len > 0 ? change->name : "";

    if (!directory && !(change->mask & IN_Q_OVERFLOW))
        return;
    buffer_resize(&inotify->path, 0);
    buffer_add(&inotify->path, directory ? directory->path : "");
    if (name[0])
        buffer_add_item(&inotify->path, "/", name);
    if (directory && (change->mask & IN_IGNORED))
        forget(inotify, directory);
    if ((change->mask & IN_ISDIR) && (change->mask & IN_MOVED_FROM))
        unwatch_below(inotify, buffer_text(&inotify->path));
    report(context, change->mask, buffer_text(&inotify->path), name);
}

void inotify_read_changes(struct inotify *inotify, change_f *report, void *context)
{
    alignas(struct inotify_event) char changes[16 * 1024];
    ssize_t length = inotify->fd < 0 ? 0 : read(inotify->fd, changes, sizeof(changes));

    for (ssize_t at = 0; at < length;) {
        const struct inotify_event *change = (const void *)(changes + at);

        report_change(inotify, change, report, context);
        at += (ssize_t)(sizeof(*change) + change->len);
    }
}
