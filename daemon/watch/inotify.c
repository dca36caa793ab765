#include "watch/inotify.h"

#include <errno.h>
#include <stdalign.h>
#include <sys/inotify.h>
#include <unistd.h>
#include <uthash.h>

#define WANTED_CHANGES                                                                             \
    (IN_MODIFY | IN_CLOSE_WRITE | IN_ATTRIB | IN_CREATE | IN_DELETE | IN_MOVE | IN_MOVE_SELF |     \
     IN_ONLYDIR | IN_EXCL_UNLINK)

struct watched_directory {
    int number;
    char *path;
    UT_hash_handle hh;
};

static struct watched_directory *find(const struct inotify *inotify, int number)
{
    struct watched_directory *watch;

    HASH_FIND_INT(inotify->watches, &number, watch);
    return watch;
}

static void forget(struct inotify *inotify, struct watched_directory *watch)
{
    HASH_DEL(inotify->watches, watch);
    free(watch->path);
    free(watch);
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

    struct watched_directory *watch = find(inotify, number);
    if (!watch) {
        watch = xcalloc(1, sizeof(*watch));
        watch->number = number;
        HASH_ADD_INT(inotify->watches, number, watch);
    }
    free(watch->path);
    watch->path = xstrdup(path);
    return 0;
}

void inotify_reset(struct inotify *inotify)
{
    while (inotify->watches)
        forget(inotify, inotify->watches);
    if (inotify->fd >= 0)
        close(inotify->fd);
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
static void unwatch_tree(struct inotify *inotify, const char *top)
{
    size_t length = strlen(top);
    struct watched_directory *watch;
    struct watched_directory *next;

    HASH_ITER (hh, inotify->watches, watch, next) {
        if (strncmp(watch->path, top, length) == 0 &&
            (watch->path[length] == '\0' || watch->path[length] == '/')) {
            inotify_rm_watch(inotify->fd, watch->number);
            forget(inotify, watch);
        }
    }
}

static void report_change(struct inotify *inotify, const struct inotify_event *change,
                          change_f *report, void *context)
{
    struct watched_directory *watch = find(inotify, change->wd);
    const char *name = change->len > 0 ? change->name : "";

    if (!watch && !(change->mask & IN_Q_OVERFLOW))
        return;
    buffer_resize(&inotify->path, 0);
    buffer_add(&inotify->path, watch ? watch->path : "");
    if (name[0])
        buffer_add_item(&inotify->path, "/", name);
    if (watch && (change->mask & IN_IGNORED))
        forget(inotify, watch);
    if ((change->mask & IN_ISDIR) && (change->mask & IN_MOVED_FROM))
        unwatch_tree(inotify, buffer_text(&inotify->path));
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
