#include "watch/reader_loop.h"

#include <poll.h>

#include "common/clock.h"
#include "common/text.h"
#include "watch/defer_append.h"
#include "watch/read_file.h"
#include "watch/scan.h"
#include "watch/walk.h"

enum {
    READS_PER_YIELD = 64,
    MAX_NEW_DIRECTORIES = 1024, /* for more, one scan of everything is cheaper */
    MAX_PATH_IN_PROBLEM = 180,  /* leaves room for the cause */
};

static void note_file(struct reader_state *state, enum change change, const char *path)
{
    struct file *file = change == CHANGE_FILE_REMOVED ? file_table_find(&state->files, path)
                                                      : reader_state_see_file(state, path);

    if (!file)
        return;

    struct pending_read *pending = read_queue_add(&state->queue, file, PART_FRESH);
    pending->written |= change == CHANGE_FILE_WRITTEN;
    pending->removed |= change == CHANGE_FILE_REMOVED;
    if (change != CHANGE_FILE_TOUCHED)
        pending->closed = change == CHANGE_FILE_CLOSED;
}

static void change_cb(void *context, enum change change, const char *path, const char *name)
{
    struct reader_state *state = context;
    bool descends = state->recursive && walk_enters(name);

    switch (change) {
    case CHANGE_FILE_WRITTEN:
    case CHANGE_FILE_CLOSED:
    case CHANGE_FILE_TOUCHED:
    case CHANGE_FILE_REMOVED:
        if (walk_wants(&state->patterns, name))
            note_file(state, change, path);
        break;
    case CHANGE_DIRECTORY_ADDED:
        if (descends && state->new_directories.count < MAX_NEW_DIRECTORIES)
            strings_add(&state->new_directories, path);
        else if (descends)
            reader_state_rescan(state);
        break;
    case CHANGE_DIRECTORY_TOUCHED:
        if (!path[0])
            state->root_check_at = 0;
        if (state->unreadable_directories.count > 0 || state->files.unreadable > 0)
            state->scan_at = 0;
        break;
    case CHANGE_DIRECTORY_LOST:
        if (descends)
            reader_state_rescan(state);
        break;
    case CHANGE_ROOT_LOST:
        reader_state_recheck_root(state);
        break;
    case CHANGE_OVERFLOW:
        reader_state_rescan(state);
        break;
    }
}

static void read_fresh_files(struct reader_state *state)
{
    struct pending_read **fresh = &state->queue.parts[PART_FRESH];

    inotify_read_changes(&state->changes, change_cb, state);
    read_queue_end_waits(&state->queue, clock_monotonic_ms());
    for (int i = 0; i < READS_PER_YIELD && *fresh && batch_queue_note_alive(state->batches); i++)
        read_file(state, *fresh);
}

static void describe(struct reader_status *status, const struct reader_state *state,
                     const char *path, int error)
{
    char *full_path = xasprintf("%s%s%s", state->directory, path[0] ? "/" : "", path);
    char *shown = text_harmless(full_path, MAX_PATH_IN_PROBLEM);

    snprintf(status->problem, sizeof(status->problem), "cannot read %s: %s", shown,
             strerror(error));
    free(shown);
    free(full_path);
}

void reader_loop_publish(struct reader_state *state)
{
    const struct strings *directories = &state->unreadable_directories;
    bool has_backlog = state->queue.parts[PART_BACKLOG] != NULL;
    struct reader_status status = {
        .inotify = state->inotify,
        .local = state->local,
        .poll_interval_ms = reader_state_poll_interval(state),
        .caught_up = state->scanned && !state->thorough && !has_backlog,
        .files = HASH_COUNT(state->files.table),
        .unusable_files = state->files.unusable,
        .unreadable_files = state->files.unreadable + (int64_t)directories->count,
        .newest_modified = state->newest_modified,
        .blind = state->root_error != 0,
    };

    /* When thousands become readable together, one search at the end is enough. */
    if (read_queue_due(&state->queue) > 0)
        file_table_choose_example(&state->files);

    const struct file *example = state->files.unreadable_example;
    if (state->root_error)
        describe(&status, state, "", state->root_error);
    else if (directories->count > 0)
        describe(&status, state, directories->items[0], state->directory_error);
    else if (example)
        describe(&status, state, example->path, example->error);
    else if (state->files.unreadable > 0)
        memcpy(status.problem, batch_queue_status(state->batches).problem, sizeof(status.problem));
    batch_queue_publish(state->batches, &status);
}

/* A file that cannot be read keeps the scan open too: when its permissions are mended, it must
 * still be history. */
static void end_first_scan_if_done(struct reader_state *state)
{
    if (state->cutoff_ms == UNKNOWN || state->first_scan != FIRST_SCAN_LISTED ||
        state->queue.first_scan_left > 0 || state->files.unreadable > 0 ||
        state->new_directories.count > 0)
        return;

    struct batch *batch = xcalloc(1, sizeof(*batch));
    batch->kind = BATCH_SCANNED;
    state->cutoff_ms = UNKNOWN;
    batch_queue_put(state->batches, batch, URGENCY_FRESH);
}

static void read_next(struct reader_state *state)
{
    int64_t now = clock_monotonic_ms();
    bool scan_due = now >= MIN(state->scan_at, state->first_scan_scan_at);

    reader_state_correct_cutoff(state);
    if (scan_due || now >= state->root_check_at) {
        batch_queue_flush(state->batches); /* a slow backlog holds no batch for long */
        reader_state_check_root(state);
    }
    if (scan_due || now >= state->scan_at)
        scan_all(state, read_fresh_files);
    else if (state->new_directories.count > 0)
        scan_new_directories(state, read_fresh_files);
    read_queue_end_waits(&state->queue, now);

    struct pending_read *pending = read_queue_next(&state->queue);
    if (pending && !scan_due && can_defer_append(state, pending, now))
        return; /* nothing has changed that the loop could care about */
    if (pending && batch_queue_note_alive(state->batches))
        read_file(state, pending);
    end_first_scan_if_done(state);
    reader_loop_publish(state);
    if (!state->queue.parts[PART_BACKLOG])
        batch_queue_flush(state->batches);
}

/* Rests until something is due. Returns true if inotify may have something to say. */
static bool rest(struct reader_state *state, int stop_fd)
{
    struct pollfd sources[] = {{state->changes.fd, POLLIN, 0}, {stop_fd, POLLIN, 0}};
    int64_t due = read_queue_due(&state->queue);

    due = MIN(due, state->root_check_at);
    due = MIN(due, state->scan_at);
    due = MIN(due, state->first_scan_scan_at);

    int64_t wait_ms = due - clock_monotonic_ms();
    if (wait_ms <= 0 || state->new_directories.count > 0)
        return true;
    reader_state_close_root(state);
    batch_queue_note_idle(state->batches);
    poll(sources, ARRAY_SIZE(sources), (int)MIN(wait_ms, DAY_MS));
    return sources[0].revents != 0;
}

void reader_loop_run(struct reader_state *state, int stop_fd)
{
    while (batch_queue_note_alive(state->batches)) {
        read_next(state);
        if (rest(state, stop_fd))
            inotify_read_changes(&state->changes, change_cb, state);
    }
}
