#include <fcntl.h>
#include <unistd.h>

#include "common/base/buffer.h"
#include "common/base/clock.h"
#include "common/capture/header.h"
#include "daemon/watch/read_timing.h"
#include "daemon/watch/walk.h"

enum {
    DEFER_MS = 1000,
    LONGEST_APPEND = 8192,
    BANNER_BYTES = 4096,   /* this much may yet prove to be the start of a capture */
    COARSE_TIME_MS = 2000, /* two writes this close may leave the same stamp */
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
        buffer_add(full, state->settings.directory);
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

struct file_change read_timing_compare(struct pending_read *pending, const struct file_facts *facts,
                                       int64_t now)
{
    const struct cursor *cursor = &pending->file->cursor;
    int64_t old_stamp = pending->read_stamp ? pending->read_stamp : cursor->stamp;
    int64_t old_size = pending->read_stamp ? pending->read_size : cursor->size;
    bool same_file = pending->file->known_to_loop && facts->inode == cursor->inode;

    if (facts->stamp != pending->seen_stamp || pending->quiet_since == UNKNOWN) {
        pending->seen_stamp = facts->stamp;
        pending->quiet_since = now;
    }
    return (struct file_change){
        .changed = facts->stamp != old_stamp,
        .grew = same_file && facts->size > old_size,
        .rewritten =
            same_file && facts->stamp != old_stamp && facts->size == old_size && old_size > 0,
    };
}

static bool is_busy_log(const struct reader_state *state, const struct pending_read *pending,
                        struct file_change change)
{
    const struct cursor *cursor = &pending->file->cursor;
    bool unusable = pending->file->unusable || (pending->rejection && cursor->size > BANNER_BYTES);
    bool broken_off = pending->read_stamp && cursor->size < pending->read_size;

    return unusable && change.grew && !broken_off &&
           clock_wall_ms() / SECOND_MS - cursor->modified <=
               state->settings.settle_ms / SECOND_MS + 1;
}

bool read_timing_puts_off(struct reader_state *state, struct pending_read *pending,
                          struct file_change change, int64_t now)
{
    if (pending->file->error ||
        !((change.rewritten && !pending->closed) || is_busy_log(state, pending, change)))
        return false;
    if (!pending->put_off_until)
        pending->put_off_until = now + state->settings.settle_ms;
    if (now >= pending->put_off_until)
        return false;
    read_queue_wait(&state->queue, pending->file, pending->put_off_until);
    return true;
}

int64_t read_timing_next(struct reader_state *state, struct pending_read *pending,
                         const struct file_facts *facts, bool unfinished, int64_t now)
{
    if (unfinished || pending->rejection)
        return pending->quiet_since + state->settings.settle_ms;
    read_queue_set_first_scan(&state->queue, pending, false);
    if (!(state->local && state->inotify) && now - pending->quiet_since < COARSE_TIME_MS &&
        llabs(clock_wall_ms() - facts->modified_ms) <= COARSE_TIME_MS)
        return pending->quiet_since + COARSE_TIME_MS;
    return 0;
}
