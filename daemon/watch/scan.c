#include "daemon/watch/scan.h"

#include <sys/inotify.h>

#include "common/base/clock.h"
#include "common/base/files.h"
#include "common/base/log.h"
#include "daemon/watch/walk.h"

#define RARE_PERIOD_MS (10 * MINUTE_MS)

enum {
    FILES_BETWEEN_YIELDS = 512,
    MAX_NEW_DIRECTORIES = 1024, /* for more, one scan of everything is cheaper */
};

struct scan {
    struct reader_state *state;
    yield_f *yield_cb;
    bool thorough;
    bool in_first_scan;
    int64_t started_at; /* monotonic */
    int64_t long_ago;   /* Unix seconds */

    int64_t files;
    bool local;
    bool inotify;
    struct strings unreadable;
    int first_error;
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
        /* What could not be read may have been fixed or removed. */
        if (is_root)
            state->root_check_at = 0;
        if (state->unreadable_directories.count > 0 || state->files.unreadable > 0)
            state->scan_at = 0;
    } else if (descends && added && state->new_directories.count < MAX_NEW_DIRECTORIES) {
        strings_add(&state->new_directories, path);
    } else if (descends && (added || (mask & (IN_MOVED_FROM | IN_UNMOUNT)))) {
        reader_state_rescan(state); /* inotify does not name a moved directory's files */
    }
}

void notice_changes(struct reader_state *state)
{
    inotify_read_changes(&state->changes, change_cb, state);
}

static bool directory_cb(void *context, int fd, const char *path)
{
    struct scan *scan = context;
    struct reader_state *state = scan->state;
    int error = inotify_watch_directory(&state->changes, state->settings.directory, path);

    if (error && !walk_is_gone(error)) {
        if (!state->polling_logged)
            log_warning("%s: relying on polling, as inotify cannot watch all of it: %s",
                        state->settings.directory, inotify_advice(error));
        state->polling_logged = true;
        state->inotify = scan->inotify = false;
    }
    if (scan->local && !files_are_local(fd))
        state->local = scan->local = false;
    heartbeats_seek(&state->heartbeats, fd, path);
    return batch_queue_note_alive(state->batches);
}

static void error_cb(void *context, const char *path, int error)
{
    struct scan *scan = context;
    struct reader_state *state = scan->state;

    if (!path[0])
        state->root_check_at = 0;
    else if (!strings_contain(&state->unreadable_directories, path))
        log_warning("cannot read %s/%s: %s", state->settings.directory, path, strerror(error));
    if (scan->unreadable.count == 0)
        scan->first_error = error;
    strings_add(&scan->unreadable, path);
}

/* On shared storage every stat is a network call, so a file that has long been finished gets one
 * in each period. Its name's hash shifts the periods, which spreads the calls. */
static bool needs_stat(const struct scan *scan, struct file *file, uint64_t listed_inode)
{
    uint32_t period = (uint32_t)((scan->started_at + file->hh.hashv) / RARE_PERIOD_MS);
    bool finished = (file->cursor.ended || file->unusable) && file->cursor.stamp != 0 &&
                    file->cursor.modified < scan->long_ago && !file->pending && !file->error;
    bool needed = scan->thorough || !finished || file->rare_period != period ||
                  file->listed_inode != (uint32_t)listed_inode;

    file->rare_period = period;
    file->listed_inode = (uint32_t)listed_inode;
    return needed;
}

static void examine(struct scan *scan, struct file *file, const struct walk_file *listed)
{
    struct reader_state *state = scan->state;
    struct file_facts facts = {0};
    int error = filesystem_describe(listed->directory_fd, listed->name, state->local, &facts);
    bool changed = facts.stamp != (file->pending ? file->pending->seen_stamp : file->cursor.stamp);

    /* An error is left for the read to meet again and report. */
    if (changed || (!file->pending && (error || file->error))) {
        struct pending_read *pending = read_queue_add(&state->queue, file, PART_FOUND);

        pending->rank = facts.modified_ms;
        pending->is_history = reader_state_is_history(state, facts.modified_ms);
        pending->seen_stamp = facts.stamp;
        pending->quiet_since = UNKNOWN;
    }
    if (file->pending && scan->in_first_scan)
        read_queue_set_first_scan(&state->queue, file->pending, true);
}

static bool file_cb(void *context, const struct walk_file *listed)
{
    struct scan *scan = context;
    struct file *file = reader_state_see_file(scan->state, listed->path);

    if (needs_stat(scan, file, listed->inode))
        examine(scan, file, listed);
    if (++scan->files % FILES_BETWEEN_YIELDS == 0)
        scan->yield_cb(scan->state);
    return batch_queue_note_alive(scan->state->batches);
}

static struct scan scan_begin(struct reader_state *state, yield_f *yield_cb)
{
    return (struct scan){
        .state = state,
        .yield_cb = yield_cb,
        .thorough = true,
        .in_first_scan = state->cutoff_ms != UNKNOWN,
        .started_at = clock_monotonic_ms(),
        .long_ago = clock_wall_ms() / SECOND_MS - HOUR,
        .local = true,
        .inotify = true,
    };
}

/* Returns false if it could not go to the end. */
static bool scan_below(struct scan *scan, const char *start)
{
    struct reader_state *state = scan->state;
    const struct walker walker = {
        .patterns = &state->settings.patterns,
        .recursive = state->settings.recursive,
        .directory = directory_cb,
        .file = file_cb,
        .error = error_cb,
        .context = scan,
    };
    int root_fd = reader_state_open_root(state);
    bool ended = root_fd >= 0 && walk_below(&walker, root_fd, start);

    read_queue_admit_found(&state->queue);
    return ended;
}

/* `directories` holds paths below the root. */
static bool is_below_any(const char *path, const struct map *directories)
{
    for (const char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/'))
        if (map_find(directories, (struct span){path, slash}))
            return true;
    return map_find(directories, span_of(path)) != NULL;
}

/* A file behind an error may well be there still. */
static void forget_unseen(struct reader_state *state, const struct strings *unreadable)
{
    struct map directories = {0};
    struct file *file;
    struct file *next;

    for (size_t i = 0; i < unreadable->count; i++)
        map_get(&directories, span_of(unreadable->items[i]), 0);
    state->newest_modified = UNKNOWN;
    HASH_ITER (hh, state->files.table, file, next) {
        if (file->scan == state->scan || is_below_any(file->path, &directories))
            reader_state_note_age(state, file);
        else
            reader_state_forget_file(state, file);
    }
    map_free(&directories);
}

static void conclude(const struct scan *scan)
{
    struct reader_state *state = scan->state;

    state->local = scan->local;
    state->inotify = scan->inotify;
    state->polling_logged = !scan->inotify;
    /* A file may have been missed, in a change that asks for a new scan. */
    if (state->thorough || !state->root_known)
        return;
    forget_unseen(state, &scan->unreadable);
    if (scan->unreadable.count == 0)
        state->first_scan = scan->files > 0 ? FIRST_SCAN_LISTED : FIRST_SCAN_EMPTY;
}

static void scan_all(struct reader_state *state, yield_f *yield_cb)
{
    struct scan scan = scan_begin(state, yield_cb);

    scan.thorough = state->thorough || reader_state_poll_interval(state) < SECOND_MS;
    scan.in_first_scan &= state->first_scan != FIRST_SCAN_LISTED;
    if (scan.in_first_scan)
        state->first_scan = FIRST_SCAN_INCOMPLETE;
    state->scan++;
    state->thorough = false;
    state->scan_at = state->extra_scan_at = INT64_MAX;
    strings_free(&state->new_directories);

    /* With no directory listed, the scan has learnt nothing of the filesystem. */
    if (!state->root_error && scan_below(&scan, "") && !strings_contain(&scan.unreadable, ""))
        conclude(&scan);
    strings_free(&state->unreadable_directories);
    state->unreadable_directories = scan.unreadable;
    state->directory_error = scan.first_error;
    state->scanned = true;
}

static void scan_new_directories(struct reader_state *state, yield_f *yield_cb)
{
    struct scan scan = scan_begin(state, yield_cb);
    struct strings directories = state->new_directories;

    state->new_directories = (struct strings){0};
    for (size_t i = 0; i < directories.count && scan_below(&scan, directories.items[i]); i++)
        continue;
    strings_free(&directories);

    if (scan.unreadable.count > 0)
        state->first_scan = FIRST_SCAN_INCOMPLETE;
    if (state->unreadable_directories.count == 0)
        state->directory_error = scan.first_error;
    for (size_t i = 0; i < scan.unreadable.count; i++)
        strings_add_new(&state->unreadable_directories, scan.unreadable.items[i]);
    strings_free(&scan.unreadable);
}

bool scan_if_due(struct reader_state *state, yield_f *yield_cb)
{
    int64_t now = clock_monotonic_ms();
    bool due = now >= MIN(state->scan_at, state->extra_scan_at);

    reader_state_correct_cutoff(state);
    if (due || now >= state->root_check_at) {
        batch_queue_flush(state->batches); /* a slow backlog delays no batch for long */
        reader_state_check_root(state);
    }
    due |= now >= state->scan_at;
    if (due)
        scan_all(state, yield_cb);
    else if (state->new_directories.count > 0)
        scan_new_directories(state, yield_cb);
    else
        return false;

    /* Counted from the end, so that slow scans leave time for reading. */
    int64_t next = clock_monotonic_ms() + reader_state_poll_interval(state);
    state->scan_at = MIN(state->scan_at, next);
    return due;
}

/* A file that cannot be read keeps the scan open too: when its permissions are fixed, it must
 * still be history. */
void scan_end_first_if_done(struct reader_state *state)
{
    if (state->cutoff_ms == UNKNOWN || state->first_scan != FIRST_SCAN_LISTED ||
        state->queue.first_scan_left > 0 || state->files.unreadable > 0 ||
        state->new_directories.count > 0)
        return;
    state->cutoff_ms = UNKNOWN;
    batch_queue_put(state->batches, batch_create(BATCH_SCANNED, NULL), URGENCY_FRESH);
}
