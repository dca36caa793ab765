#include "watch/defer_append.h"

#include <fcntl.h>
#include <unistd.h>

#include "parse/header.h"
#include "watch/walk.h"

enum {
    BATCH_MS = 1000,
    LONGEST_APPEND = 8192,
};

static bool only_says_running(struct span text)
{
    const char *state = span_find(text, "JobState=");

    /* With no header first, these may be the last bytes of a rewrite. */
    if (!state || !span_find((struct span){text.start, state}, HEADER_MARK))
        return false;
    for (text.start = state; text.start; text.start = span_find(text, "JobState=")) {
        text.start += strlen("JobState=");
        if (!span_starts(text, "RUNNING "))
            return false;
    }
    return true;
}

/* A file in the root takes one system call. A deeper one must be reached without following links.
 */
static int open_file(struct tree *tree, const char *path)
{
    const int flags = O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;
    struct buffer *full = &tree->glance_path;
    const char *name;

    if (!strchr(path, '/')) {
        buffer_resize(full, 0);
        buffer_add(full, tree->directory);
        buffer_add(full, "/");
        buffer_add(full, path);
        return open(buffer_text(full), flags);
    }
    int parent = walk_open_parent(tree_open_root(tree), path, &name);
    if (parent < 0)
        return -1;
    int fd = openat(parent, name, flags);
    close(parent);
    return fd;
}

static bool append_is_routine(struct tree *tree, const struct file *file)
{
    char bytes[LONGEST_APPEND];
    int fd = open_file(tree, file->path);

    if (fd < 0)
        return false;
    ssize_t length = pread(fd, bytes, sizeof(bytes), file->cursor.size);
    close(fd);
    return length > 0 && length < LONGEST_APPEND &&
           only_says_running((struct span){bytes, bytes + length});
}

bool glance_puts_off(struct tree *tree, struct work *work, int64_t now)
{

    if (!work->written || work->removed || !work->file->running || work->read_stamp ||
        (work->batch_at && now >= work->batch_at) || !append_is_routine(tree, work->file))
        return false;
    work->batch_at = now - now % BATCH_MS + BATCH_MS;
    agenda_wait(&tree->agenda, work->file, work->batch_at);
    return true;
}
