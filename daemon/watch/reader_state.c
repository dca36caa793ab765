#include "watch/reader_state.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/clock.h"
#include "watch/filesystem.h"

#define POLL_WITH_INOTIFY_MS MINUTE_MS
#define POLL_ALONE_MS (5 * SECOND_MS)
#define ROOT_CHECK_MS SECOND_MS

void reader_state_init(struct reader_state *state, const struct watch_settings *settings,
                       int64_t cutoff_ms, struct batch_queue *batches)
{
    *state = (struct reader_state){
        .directory = xstrdup(settings->directory),
        .recursive = settings->recursive,
        .poll_interval_ms = settings->poll_interval_ms,
        .settle_ms = settings->settle_ms,
        .backfill_ms = settings->backfill_ms,
        .batches = batches,
        .changes = INOTIFY_NONE,
        .stream = stream_create(),
        .newest_modified = UNKNOWN,
        .root_fd = -1,
        .cutoff_ms = cutoff_ms,
        .first_scan_scan_at = INT64_MAX,
    };
    for (size_t i = 0; i < settings->patterns.count; i++)
        strings_add(&state->patterns, settings->patterns.items[i]);
}

void reader_state_free(struct reader_state *state)
{
    reader_state_close_root(state);
    inotify_reset(&state->changes);
    read_queue_free(&state->queue);
    file_table_free(&state->files);
    stream_destroy(state->stream);
    buffer_free(&state->append_path);
    strings_free(&state->new_directories);
    strings_free(&state->unreadable_directories);
    strings_free(&state->patterns);
    free(state->directory);
}

int64_t reader_state_poll_interval(const struct reader_state *state)
{
    if (state->poll_interval_ms > 0)
        return state->poll_interval_ms;
    return state->local && state->inotify ? POLL_WITH_INOTIFY_MS : POLL_ALONE_MS;
}

bool reader_state_is_history(const struct reader_state *state, int64_t modified_ms)
{
    return state->cutoff_ms != UNKNOWN && modified_ms < state->cutoff_ms;
}

void reader_state_correct_cutoff(struct reader_state *state)
{
    if (state->cutoff_ms == UNKNOWN)
        return;

    int64_t latest = clock_file_ms() - state->backfill_ms;
    if (latest < state->cutoff_ms)
        state->cutoff_ms = MAX(latest, 0);
}

/* Going through "." also proves that the directory may be searched. */
static int open_root(const struct reader_state *state, int mode)
{
    char *path = xasprintf("%s/.", state->directory);
    int fd = open(path, mode | O_DIRECTORY | O_CLOEXEC);
    int error = errno;

    free(path);
    errno = error;
    return fd;
}

int reader_state_open_root(struct reader_state *state)
{
    if (state->root_fd < 0)
        state->root_fd = open_root(state, O_PATH);
    if (state->root_fd < 0)
        reader_state_recheck_root(state);
    return state->root_fd;
}

void reader_state_close_root(struct reader_state *state)
{
    if (state->root_fd >= 0)
        close(state->root_fd);
    state->root_fd = -1;
}

void reader_state_recheck_root(struct reader_state *state)
{
    state->root_known = false;
    state->root_check_at = 0;
    state->first_scan = FIRST_SCAN_INCOMPLETE;
}

void reader_state_rescan(struct reader_state *state)
{
    state->thorough = true;
    state->scan_at = 0;
    state->first_scan = FIRST_SCAN_INCOMPLETE;
}

static void leave_root(struct reader_state *state, int error)
{
    inotify_reset(&state->changes);
    strings_free(&state->new_directories);
    state->inotify = false;
    state->root_known = false;
    state->root_error = error;
    state->first_scan = FIRST_SCAN_INCOMPLETE;
}

static void adopt_root(struct reader_state *state, const struct stat *status)
{
    leave_root(state, 0);
    state->root_known = true;
    state->root_device = status->st_dev;
    state->root_inode = status->st_ino;
    state->local = filesystem_is_local(state->root_fd);
    reader_state_rescan(state);
}

void reader_state_check_root(struct reader_state *state)
{
    struct stat status;

    reader_state_close_root(state);
    state->root_fd = open_root(state, O_RDONLY);
    if (state->root_fd < 0 || fstat(state->root_fd, &status) < 0)
        leave_root(state, errno);
    else if (!state->root_known || status.st_dev != state->root_device ||
             status.st_ino != state->root_inode)
        adopt_root(state, &status);

    int64_t interval = reader_state_poll_interval(state);
    /* On shared storage every check is a network call. */
    if (state->local || state->root_error)
        interval = MIN(interval, ROOT_CHECK_MS);
    state->root_check_at = clock_monotonic_ms() + interval;
}

struct file *reader_state_see_file(struct reader_state *state, const char *path)
{
    struct file *file = file_table_get(&state->files, path);

    file->scan = state->scan;
    return file;
}

void reader_state_forget_file(struct reader_state *state, struct file *file)
{
    if (file->known_to_loop) {
        struct batch *batch = xcalloc(1, sizeof(*batch));

        batch->kind = BATCH_GONE;
        batch->path = xstrdup(file->path);
        batch_queue_put(state->batches, batch, URGENCY_ROUTINE);
    }
    read_queue_drop(&state->queue, file);
    file_table_remove(&state->files, file);
}

void reader_state_note_age(struct reader_state *state, const struct file *file)
{
    if (file->cursor.showing != 0)
        state->newest_modified = MAX(state->newest_modified, file->cursor.modified);
}
