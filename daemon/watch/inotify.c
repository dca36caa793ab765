#include "watch/inotify.h"

#include <errno.h>
#include <stdalign.h>
#include <sys/inotify.h>
#include <unistd.h>
#include <uthash.h>

#define WANTED_EVENTS                                                                              \
    (IN_MODIFY | IN_CLOSE_WRITE | IN_ATTRIB | IN_CREATE | IN_DELETE | IN_MOVE | IN_MOVE_SELF |     \
     IN_ONLYDIR | IN_EXCL_UNLINK)

struct directory_watch {
    int number;
    char *path;
    UT_hash_handle hh;
};

static struct directory_watch *find(const struct changes *changes, int number)
{
    struct directory_watch *watch;

    HASH_FIND_INT(changes->watches, &number, watch);
    return watch;
}

static void forget(struct changes *changes, struct directory_watch *watch)
{
    HASH_DEL(changes->watches, watch);
    free(watch->path);
    free(watch);
}

int changes_watch(struct changes *changes, const char *root, const char *path)
{
    if (changes->fd < 0)
        changes->fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    if (changes->fd < 0)
        return errno;

    char *full_path = xasprintf("%s/%s", root, path[0] ? path : ".");
    int number = inotify_add_watch(changes->fd, full_path, WANTED_EVENTS | IN_DONT_FOLLOW);
    int error = errno;

    free(full_path);
    if (number < 0)
        return error;

    struct directory_watch *watch = find(changes, number);
    if (!watch) {
        watch = xcalloc(1, sizeof(*watch));
        watch->number = number;
        HASH_ADD_INT(changes->watches, number, watch);
    }
    free(watch->path);
    watch->path = xstrdup(path);
    return 0;
}

void changes_reset(struct changes *changes)
{
    while (changes->watches)
        forget(changes, changes->watches);
    if (changes->fd >= 0)
        close(changes->fd);
    changes->fd = -1;
    buffer_free(&changes->path);
}

const char *changes_advice(int error)
{
    if (error == ENOSPC)
        return "the limit on watches is reached; raise the sysctl fs.inotify.max_user_watches";
    if (error == EMFILE)
        return "the limit on instances is reached; raise the sysctl fs.inotify.max_user_instances";
    return strerror(error);
}

/* A watch follows its directory wherever that is moved, and would report under the old path. */
static void unwatch_tree(struct changes *changes, const char *top)
{
    size_t length = strlen(top);
    struct directory_watch *watch;
    struct directory_watch *next;

    HASH_ITER (hh, changes->watches, watch, next) {
        if (strncmp(watch->path, top, length) == 0 &&
            (watch->path[length] == '\0' || watch->path[length] == '/')) {
            inotify_rm_watch(changes->fd, watch->number);
            forget(changes, watch);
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
static void report_self(struct changes *changes, struct directory_watch *watch, uint32_t mask,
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
        forget(changes, watch);
}

static void report_event(struct changes *changes, const struct inotify_event *event,
                         change_f *report, void *context)
{
    struct directory_watch *watch = find(changes, event->wd);
    enum change change;

    if (event->mask & IN_Q_OVERFLOW) {
        report(context, CHANGE_OVERFLOW, "", "");
    } else if (watch && event->len == 0) {
        report_self(changes, watch, event->mask, report, context);
    } else if (watch && classify(event->mask, &change)) {
        buffer_resize(&changes->path, 0);
        buffer_add(&changes->path, watch->path);
        buffer_separate(&changes->path, "/");
        buffer_add(&changes->path, event->name);

        if (change == CHANGE_DIRECTORY_LOST)
            unwatch_tree(changes, changes->path.data);
        report(context, change, changes->path.data, event->name);
    }
}

void changes_read(struct changes *changes, change_f *report, void *context)
{
    alignas(struct inotify_event) char events[16 * 1024];
    ssize_t length = changes->fd < 0 ? 0 : read(changes->fd, events, sizeof(events));

    for (ssize_t at = 0; at < length;) {
        const struct inotify_event *event = (const void *)(events + at);

        report_event(changes, event, report, context);
        at += (ssize_t)(sizeof(*event) + event->len);
    }
}
