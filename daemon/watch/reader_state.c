#include "daemon/watch/reader_state.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "common/base/clock.h"
#include "common/base/files.h"
#include "common/base/text.h"
#include "daemon/watch/walk.h"

#define POLL_WITH_INOTIFY_MS MINUTE_MS
#define POLL_ALONE_MS (5 * SECOND_MS)
#define ROOT_CHECK_MS SECOND_MS
#define MAX_PATH_IN_PROBLEM 180 /* leaves room for the cause */

void reader_state_init(struct reader_state *state, const struct watch_settings *settings,
                       int64_t cutoff_ms, struct batch_queue *batches)
{
    *state = (struct reader_state){
        .settings = *settings,
        .batches = batches,
        .changes = INOTIFY_NONE,
        .stream = stream_create(),
        .newest_modified = UNKNOWN,
        .root_fd = -1,
        .cutoff_ms = cutoff_ms,
        .started_ms = clock_file_ms(),
        .extra_scan_at = INT64_MAX,
    };
    settings_own_section(SECTION_WATCH, &state->settings);
}

void reader_state_free(struct reader_state *state)
{
    reader_state_close_root(state);
    inotify_reset(&state->changes);
    heartbeats_free(&state->heartbeats);
    read_queue_free(&state->queue);
    file_table_free(&state->files);
    stream_destroy(state->stream);
    buffer_free(&state->append_path);
    strings_free(&state->new_directories);
    strings_free(&state->unreadable_directories);
    settings_free_section(SECTION_WATCH, &state->settings);
}

int64_t reader_state_poll_interval(const struct reader_state *state)
{
    if (state->settings.poll_interval_ms > 0)
        return state->settings.poll_interval_ms;
    return state->local && state->inotify ? POLL_WITH_INOTIFY_MS : POLL_ALONE_MS;
}

bool reader_state_is_history(const struct reader_state *state, int64_t modified_ms)
{
    return state->cutoff_ms != UNKNOWN && modified_ms < state->cutoff_ms;
}

int64_t reader_state_cutoff_of_captures(const struct reader_state *state, int64_t modified_ms)
{
    if (state->cutoff_ms == UNKNOWN || modified_ms >= state->started_ms)
        return 0;
    return state->cutoff_ms;
}

void reader_state_correct_cutoff(struct reader_state *state)
{
    if (state->cutoff_ms == UNKNOWN)
        return;

    int64_t latest = clock_file_ms() - state->settings.backfill_ms;
    if (latest < state->cutoff_ms)
        state->cutoff_ms = MAX(latest, 0);
}

/* Going through "." also proves that the directory may be searched. */
static int open_root(const struct reader_state *state, int mode)
{
    char *path = xasprintf("%s/.", state->settings.directory);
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
    close_quietly(state->root_fd);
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
    state->local = files_are_local(state->root_fd);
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
    state->heartbeats.check_due = true;
}

void reader_state_check_heartbeats(struct reader_state *state)
{
    if (state->heartbeats.check_due && state->root_known)
        heartbeats_check(&state->heartbeats, state->settings.directory, state->local);
}

struct file *reader_state_see_file(struct reader_state *state, const char *path)
{
    struct file *file = file_table_get(&state->files, path);

    file->scan = state->scan;
    return file;
}

void reader_state_forget_file(struct reader_state *state, struct file *file)
{
    if (file->known_to_loop)
        batch_queue_put(state->batches, batch_create(BATCH_GONE, file->path), URGENCY_ROUTINE);
    read_queue_drop(&state->queue, file);
    file_table_remove(&state->files, file);
}

void reader_state_note_age(struct reader_state *state, const struct file *file)
{
    if (file->cursor.showing != 0)
        state->newest_modified = MAX(state->newest_modified, file->cursor.modified);
}

static void describe_problem(struct reader_status *status, const struct reader_state *state,
                             const char *path, int error)
{
    char *full_path = xasprintf("%s%s%s", state->settings.directory, path[0] ? "/" : "", path);
    char *shown = text_harmless(full_path, MAX_PATH_IN_PROBLEM);

    snprintf(status->problem, sizeof(status->problem), "cannot read %s: %s", shown,
             strerror(error));
    free(shown);
    free(full_path);
}

void reader_state_publish(struct reader_state *state)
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
        .root_unreadable = state->root_error != 0,
        .collector = state->heartbeats.status,
    };

    /* When thousands become readable together, one search at the end is enough. */
    if (read_queue_due(&state->queue) > 0)
        file_table_choose_example(&state->files);

    const struct file *example = state->files.unreadable_example;
    if (state->root_error)
        describe_problem(&status, state, "", state->root_error);
    else if (directories->count > 0)
        describe_problem(&status, state, directories->items[0], state->directory_error);
    else if (example)
        describe_problem(&status, state, example->path, example->error);
    else if (state->files.unreadable > 0)
        memcpy(status.problem, batch_queue_status(state->batches).problem, sizeof(status.problem));
    batch_queue_publish(state->batches, &status);
}
