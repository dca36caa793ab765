#include "watch/reader_loop.h"

#include <poll.h>
#include <stdio.h>

#include "common/clock.h"
#include "common/text.h"
#include "watch/defer_append.h"
#include "watch/read_file.h"
#include "watch/scan.h"
#include "watch/walk.h"

enum {
    VISITS_PER_INTERLUDE = 64,
    MAX_NEW_DIRECTORIES = 1024, /* for more, one sweep of everything is cheaper */
    MAX_PATH_IN_PROBLEM = 180,  /* leaves room for the cause */
};

static void note_file(struct tree *tree, enum change change, const char *path)
{
    struct file *file =
        change == CHANGE_FILE_REMOVED ? files_find(&tree->files, path) : tree_see_file(tree, path);

    if (!file)
        return;

    struct work *work = agenda_add(&tree->agenda, file, LANE_FRESH);
    work->written |= change == CHANGE_FILE_WRITTEN;
    work->removed |= change == CHANGE_FILE_REMOVED;
    if (change != CHANGE_FILE_TOUCHED)
        work->closed = change == CHANGE_FILE_CLOSED;
}

static void change_cb(void *context, enum change change, const char *path, const char *name)
{
    struct tree *tree = context;
    bool descends = tree->recursive && walk_enters(name);

    switch (change) {
    case CHANGE_FILE_WRITTEN:
    case CHANGE_FILE_CLOSED:
    case CHANGE_FILE_TOUCHED:
    case CHANGE_FILE_REMOVED:
        if (walk_wants(&tree->patterns, name))
            note_file(tree, change, path);
        break;
    case CHANGE_DIRECTORY_ADDED:
        if (descends && tree->new_directories.count < MAX_NEW_DIRECTORIES)
            strings_add(&tree->new_directories, path);
        else if (descends)
            tree_doubt_files(tree);
        break;
    case CHANGE_DIRECTORY_TOUCHED:
        if (!path[0])
            tree->root_check_at = 0;
        if (tree->unreadable_directories.count > 0 || tree->files.unreadable > 0)
            tree->sweep_at = 0;
        break;
    case CHANGE_DIRECTORY_LOST:
        if (descends)
            tree_doubt_files(tree);
        break;
    case CHANGE_ROOT_LOST:
        tree_doubt_root(tree);
        break;
    case CHANGE_OVERFLOW:
        tree_doubt_files(tree);
        break;
    }
}

static void serve_fresh(struct tree *tree)
{
    struct work **fresh = &tree->agenda.lanes[LANE_FRESH];

    changes_read(&tree->changes, change_cb, tree);
    agenda_end_waits(&tree->agenda, clock_monotonic_ms());
    for (int i = 0; i < VISITS_PER_INTERLUDE && *fresh && handover_pulse(tree->handover); i++)
        visit_file(tree, *fresh);
}

static void describe(struct reader_status *status, const struct tree *tree, const char *path,
                     int error)
{
    char *full_path = xasprintf("%s%s%s", tree->directory, path[0] ? "/" : "", path);
    char *shown = text_harmless(full_path, MAX_PATH_IN_PROBLEM);

    snprintf(status->problem, sizeof(status->problem), "cannot read %s: %s", shown,
             strerror(error));
    free(shown);
    free(full_path);
}

void patrol_publish(struct tree *tree)
{
    const struct strings *directories = &tree->unreadable_directories;
    bool has_backlog = tree->agenda.lanes[LANE_BACKLOG] != NULL;
    struct reader_status status = {
        .inotify = tree->inotify,
        .local = tree->local,
        .poll_interval_ms = tree_poll_interval(tree),
        .caught_up = tree->swept && !tree->thorough && !has_backlog,
        .files = HASH_COUNT(tree->files.table),
        .unusable_files = tree->files.unusable,
        .unreadable_files = tree->files.unreadable + (int64_t)directories->count,
        .newest_modified = tree->newest_modified,
        .blind = tree->root_error != 0,
    };

    /* When thousands become readable together, one search at the end is enough. */
    if (agenda_due(&tree->agenda) > 0)
        files_choose_example(&tree->files);

    const struct file *example = tree->files.unreadable_example;
    if (tree->root_error)
        describe(&status, tree, "", tree->root_error);
    else if (directories->count > 0)
        describe(&status, tree, directories->items[0], tree->directory_error);
    else if (example)
        describe(&status, tree, example->path, example->error);
    else if (tree->files.unreadable > 0)
        memcpy(status.problem, handover_status(tree->handover).problem, sizeof(status.problem));
    handover_publish(tree->handover, &status);
}

/* A file that cannot be read keeps the scan open too: when its permissions are mended, it must
 * still be history. */
static void end_first_scan_if_done(struct tree *tree)
{
    if (tree->cutoff_ms == UNKNOWN || tree->first_scan != FIRST_SCAN_LISTED ||
        tree->agenda.first_scan_left > 0 || tree->files.unreadable > 0 ||
        tree->new_directories.count > 0)
        return;

    struct reading *reading = xcalloc(1, sizeof(*reading));
    reading->kind = READING_SCANNED;
    tree->cutoff_ms = UNKNOWN;
    handover_put(tree->handover, reading, URGENCY_FRESH);
}

static void work_once(struct tree *tree)
{
    int64_t now = clock_monotonic_ms();
    bool sweep_due = now >= MIN(tree->sweep_at, tree->first_scan_sweep_at);

    tree_correct_cutoff(tree);
    if (sweep_due || now >= tree->root_check_at) {
        handover_flush(tree->handover); /* a slow backlog holds no reading for long */
        tree_check_root(tree);
    }
    if (sweep_due || now >= tree->sweep_at)
        sweep_all(tree, serve_fresh);
    else if (tree->new_directories.count > 0)
        sweep_new_directories(tree, serve_fresh);
    agenda_end_waits(&tree->agenda, now);

    struct work *work = agenda_next(&tree->agenda);
    if (work && !sweep_due && glance_puts_off(tree, work, now))
        return; /* nothing has changed that the loop could care about */
    if (work && handover_pulse(tree->handover))
        visit_file(tree, work);
    end_first_scan_if_done(tree);
    patrol_publish(tree);
    if (!tree->agenda.lanes[LANE_BACKLOG])
        handover_flush(tree->handover);
}

/* Rests until something is due. Returns true if inotify may have something to say. */
static bool rest(struct tree *tree, int stop_fd)
{
    struct pollfd sources[] = {{tree->changes.fd, POLLIN, 0}, {stop_fd, POLLIN, 0}};
    int64_t due = agenda_due(&tree->agenda);

    due = MIN(due, tree->root_check_at);
    due = MIN(due, tree->sweep_at);
    due = MIN(due, tree->first_scan_sweep_at);

    int64_t wait_ms = due - clock_monotonic_ms();
    if (wait_ms <= 0 || tree->new_directories.count > 0)
        return true;
    tree_close_root(tree);
    handover_rest(tree->handover);
    poll(sources, ARRAY_SIZE(sources), (int)MIN(wait_ms, DAY_MS));
    return sources[0].revents != 0;
}

void patrol_run(struct tree *tree, int stop_fd)
{
    while (handover_pulse(tree->handover)) {
        work_once(tree);
        if (rest(tree, stop_fd))
            changes_read(&tree->changes, change_cb, tree);
    }
}
