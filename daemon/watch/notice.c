#include "daemon/watch/notice.h"

#include <sys/inotify.h>

#include "daemon/watch/walk.h"

enum {
    MAX_NEW_DIRECTORIES = 1024 /* for more, one scan of everything is cheaper */
};

static void notice_file(struct reader_state *state, uint32_t mask, const char *path)
{
    bool removed = mask & (IN_DELETE | IN_MOVED_FROM);
    struct file *file =
        removed ? file_table_find(&state->files, path) : reader_state_see_file(state, path);

    if (!file)
        return;

    struct pending_read *pending = read_queue_add(&state->queue, file, PART_FRESH);
    pending->written |= (mask & IN_MODIFY) != 0;
    pending->removed |= removed;
    if (!(mask & (IN_CREATE | IN_ATTRIB)))
        pending->closed = mask & (IN_CLOSE_WRITE | IN_MOVED_TO);
}

static void change_cb(void *context, uint32_t mask, const char *path, const char *name)
{
    struct reader_state *state = context;
    bool is_root = path[0] == '\0';
    bool descends = state->settings.recursive && walk_enters(name);
    bool added = mask & (IN_CREATE | IN_MOVED_TO);

    if (mask & IN_Q_OVERFLOW) {
        reader_state_rescan(state);
    } else if (name[0] && !(mask & IN_ISDIR)) {
        if (walk_wants(&state->settings.patterns, name))
            notice_file(state, mask, path);
        else if (strcmp(name, HEARTBEAT_NAME) == 0)
            heartbeats_add(&state->heartbeats, path);
    } else if (is_root && (mask & (IN_MOVE_SELF | IN_IGNORED))) {
        reader_state_recheck_root(state);
    } else if (mask & (IN_ATTRIB | IN_DELETE)) {
        /* What could not be read may have been mended or removed. */
        if (is_root)
            state->root_check_at = 0;
        if (state->unreadable_directories.count > 0 || state->files.unreadable > 0)
            state->scan_at = 0;
    } else if (descends && added && state->new_directories.count < MAX_NEW_DIRECTORIES) {
        strings_add(&state->new_directories, path);
    } else if (descends && (added || (mask & (IN_MOVED_FROM | IN_UNMOUNT)))) {
        reader_state_rescan(state); /* no word comes of a moved directory's files */
    }
}

void notice_changes(struct reader_state *state)
{
    inotify_read_changes(&state->changes, change_cb, state);
}
