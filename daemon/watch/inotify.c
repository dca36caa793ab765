#include "watch/inotify.h"

#include <errno.h>
#include <stdalign.h>
#include <sys/inotify.h>
#include <unistd.h>
#include <uthash.h>

#define WANTED_EVENTS                                                                              \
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
    int number = inotify_add_watch(inotify->fd, full_path, WANTED_EVENTS | IN_DONT_FOLLOW);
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

/* Returns false for an event of no interest. */
static bool classify(uint32_t mask, enum change *change)
{
    static const struct {
        bool directory;
        uint32_t mask;
        enum change change;
    } meanings[] = {
        {false, IN_MODIFY, CHANGE_FILE_WRITTEN},
        {false, IN_CLOSE_WRITE | IN_MOVED_TO, CHANGE_FILE_CLOSED},
        {false, IN_CREATE | IN_ATTRIB, CHANGE_FILE_TOUCHED},
        {false, IN_DELETE | IN_MOVED_FROM, CHANGE_FILE_REMOVED},
        {true, IN_CREATE | IN_MOVED_TO, CHANGE_DIRECTORY_ADDED},
        {true, IN_ATTRIB | IN_DELETE, CHANGE_DIRECTORY_TOUCHED},
        {true, IN_MOVED_FROM, CHANGE_DIRECTORY_LOST},
    };

    for (size_t i = 0; i < ARRAY_SIZE(meanings); i++) {
        if (meanings[i].directory == ((mask & IN_ISDIR) != 0) && (mask & meanings[i].mask)) {
            *change = meanings[i].change;
            return true;
        }
    }
    return false;
}

/* An event about a watched directory itself. Its parent tells of most that befalls any but the
 * root. */
static void report_self(struct inotify *inotify, struct watched_directory *watch, uint32_t mask,
                        change_f *report, void *context)
{
    bool is_root = watch->path[0] == '\0';

    if (is_root && (mask & (IN_MOVE_SELF | IN_IGNORED)))
        report(context, CHANGE_ROOT_LOST, "", "");
    else if (is_root && (mask & IN_ATTRIB))
        report(context, CHANGE_DIRECTORY_TOUCHED, "", "");
    else if (mask & IN_UNMOUNT)
        report(context, CHANGE_DIRECTORY_LOST, watch->path, "");
    if (mask & IN_IGNORED)
        forget(inotify, watch);
}

static void report_event(struct inotify *inotify, const struct inotify_event *event,
                         change_f *report, void *context)
{
    struct watched_directory *watch = find(inotify, event->wd);
    enum change change;

    if (event->mask & IN_Q_OVERFLOW) {
        report(context, CHANGE_OVERFLOW, "", "");
    } else if (watch && event->len == 0) {
        report_self(inotify, watch, event->mask, report, context);
    } else if (watch && classify(event->mask, &change)) {
        buffer_resize(&inotify->path, 0);
        buffer_add(&inotify->path, watch->path);
        buffer_add_item(&inotify->path, "/", event->name);

        if (change == CHANGE_DIRECTORY_LOST)
            unwatch_tree(inotify, inotify->path.data);
        report(context, change, inotify->path.data, event->name);
    }
}

void inotify_read_changes(struct inotify *inotify, change_f *report, void *context)
{
    alignas(struct inotify_event) char events[16 * 1024];
    ssize_t length = inotify->fd < 0 ? 0 : read(inotify->fd, events, sizeof(events));

    for (ssize_t at = 0; at < length;) {
        const struct inotify_event *event = (const void *)(events + at);

        report_event(inotify, event, report, context);
        at += (ssize_t)(sizeof(*event) + event->len);
    }
}
