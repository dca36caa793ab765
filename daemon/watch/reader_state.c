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

void tree_init(struct tree *tree, const struct watch_settings *settings, int64_t cutoff_ms,
               struct handover *handover)
{
    *tree = (struct tree){
        .directory = xstrdup(settings->directory),
        .recursive = settings->recursive,
        .poll_interval_ms = settings->poll_interval_ms,
        .settle_ms = settings->settle_ms,
        .backfill_ms = settings->backfill_ms,
        .handover = handover,
        .changes = CHANGES_NONE,
        .stream = stream_create(),
        .newest_modified = UNKNOWN,
        .root_fd = -1,
        .cutoff_ms = cutoff_ms,
        .first_scan_sweep_at = INT64_MAX,
    };
    for (size_t i = 0; i < settings->patterns.count; i++)
        strings_add(&tree->patterns, settings->patterns.items[i]);
}

void tree_free(struct tree *tree)
{
    tree_close_root(tree);
    changes_reset(&tree->changes);
    agenda_free(&tree->agenda);
    files_free(&tree->files);
    stream_destroy(tree->stream);
    buffer_free(&tree->glance_path);
    strings_free(&tree->new_directories);
    strings_free(&tree->unreadable_directories);
    strings_free(&tree->patterns);
    free(tree->directory);
}

int64_t tree_poll_interval(const struct tree *tree)
{
    if (tree->poll_interval_ms > 0)
        return tree->poll_interval_ms;
    return tree->local && tree->inotify ? POLL_WITH_INOTIFY_MS : POLL_ALONE_MS;
}

bool tree_is_history(const struct tree *tree, int64_t modified_ms)
{
    return tree->cutoff_ms != UNKNOWN && modified_ms < tree->cutoff_ms;
}

void tree_correct_cutoff(struct tree *tree)
{
    if (tree->cutoff_ms == UNKNOWN)
        return;

    int64_t latest = clock_file_ms() - tree->backfill_ms;
    if (latest < tree->cutoff_ms)
        tree->cutoff_ms = MAX(latest, 0);
}

/* Going through "." also proves that the directory may be searched. */
static int open_root(const struct tree *tree, int mode)
{
    char *path = xasprintf("%s/.", tree->directory);
    int fd = open(path, mode | O_DIRECTORY | O_CLOEXEC);
    int error = errno;

    free(path);
    errno = error;
    return fd;
}

int tree_open_root(struct tree *tree)
{
    if (tree->root_fd < 0)
        tree->root_fd = open_root(tree, O_PATH);
    if (tree->root_fd < 0)
        tree_doubt_root(tree);
    return tree->root_fd;
}

void tree_close_root(struct tree *tree)
{
    if (tree->root_fd >= 0)
        close(tree->root_fd);
    tree->root_fd = -1;
}

void tree_doubt_root(struct tree *tree)
{
    tree->root_known = false;
    tree->root_check_at = 0;
    tree->first_scan = FIRST_SCAN_INCOMPLETE;
}

void tree_doubt_files(struct tree *tree)
{
    tree->thorough = true;
    tree->sweep_at = 0;
    tree->first_scan = FIRST_SCAN_INCOMPLETE;
}

static void leave_root(struct tree *tree, int error)
{
    changes_reset(&tree->changes);
    strings_free(&tree->new_directories);
    tree->inotify = false;
    tree->root_known = false;
    tree->root_error = error;
    tree->first_scan = FIRST_SCAN_INCOMPLETE;
}

static void adopt_root(struct tree *tree, const struct stat *status)
{
    leave_root(tree, 0);
    tree->root_known = true;
    tree->root_device = status->st_dev;
    tree->root_inode = status->st_ino;
    tree->local = filesystem_is_local(tree->root_fd);
    tree_doubt_files(tree);
}

void tree_check_root(struct tree *tree)
{
    struct stat status;

    tree_close_root(tree);
    tree->root_fd = open_root(tree, O_RDONLY);
    if (tree->root_fd < 0 || fstat(tree->root_fd, &status) < 0)
        leave_root(tree, errno);
    else if (!tree->root_known || status.st_dev != tree->root_device ||
             status.st_ino != tree->root_inode)
        adopt_root(tree, &status);

    int64_t interval = tree_poll_interval(tree);
    /* On shared storage every check is a network call. */
    if (tree->local || tree->root_error)
        interval = MIN(interval, ROOT_CHECK_MS);
    tree->root_check_at = clock_monotonic_ms() + interval;
}

struct file *tree_see_file(struct tree *tree, const char *path)
{
    struct file *file = files_get(&tree->files, path);

    file->sweep = tree->sweep;
    return file;
}

void tree_forget_file(struct tree *tree, struct file *file)
{
    if (file->known_to_loop) {
        struct reading *reading = xcalloc(1, sizeof(*reading));

        reading->kind = READING_GONE;
        reading->path = xstrdup(file->path);
        handover_put(tree->handover, reading, URGENCY_ROUTINE);
    }
    agenda_drop(&tree->agenda, file);
    files_remove(&tree->files, file);
}

void tree_note_age(struct tree *tree, const struct file *file)
{
    if (file->cursor.showing != 0)
        tree->newest_modified = MAX(tree->newest_modified, file->cursor.modified);
}
