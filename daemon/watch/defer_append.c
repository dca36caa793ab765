#include "watch/defer_append.h"

#include <fcntl.h>
#include <unistd.h>

#include "parse/header.h"
#include "watch/walk.h"

enum {
    DEFER_MS = 1000,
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
static int open_file(struct reader_state *state, const char *path)
{
    const int flags = O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;
    struct buffer *full = &state->append_path;
    const char *name;

    if (!strchr(path, '/')) {
        buffer_resize(full, 0);
        buffer_add(full, state->directory);
        buffer_add(full, "/");
        buffer_add(full, path);
        return open(buffer_text(full), flags);
    }
    int parent = walk_open_parent(reader_state_open_root(state), path, &name);
    if (parent < 0)
        return -1;
    int fd = openat(parent, name, flags);
    close(parent);
    return fd;
}

static bool append_is_routine(struct reader_state *state, const struct file *file)
{
    char bytes[LONGEST_APPEND];
    int fd = open_file(state, file->path);

    if (fd < 0)
        return false;
    ssize_t length = pread(fd, bytes, sizeof(bytes), file->cursor.size);
    close(fd);
    return length > 0 && length < LONGEST_APPEND &&
           only_says_running((struct span){bytes, bytes + length});
}

bool can_defer_append(struct reader_state *state, struct pending_read *pending, int64_t now)
{
    if (!pending->written || pending->removed || !pending->file->running || pending->read_stamp ||
        (pending->deferred_until && now >= pending->deferred_until) ||
        !append_is_routine(state, pending->file))
        return false;
    pending->deferred_until = now - now % DEFER_MS + DEFER_MS;
    read_queue_wait(&state->queue, pending->file, pending->deferred_until);
    return true;
}
