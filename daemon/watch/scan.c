#include "watch/scan.h"

#include "common/clock.h"
#include "common/log.h"
#include "watch/filesystem.h"
#include "watch/walk.h"

#define RARE_PERIOD_MS (10 * MINUTE_MS)

enum {
    FILES_BETWEEN_INTERLUDES = 512
};

struct sweep {
    struct tree *tree;
    interlude_f *interlude;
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

static bool directory_cb(void *context, int fd, const char *path)
{
    struct sweep *sweep = context;
    struct tree *tree = sweep->tree;
    int error = changes_watch(&tree->changes, tree->directory, path);

    if (error && !walk_is_gone(error)) {
        if (!tree->polling_logged)
            log_warning("%s: relying on polling, as inotify cannot watch all of it: %s",
                        tree->directory, changes_advice(error));
        tree->polling_logged = true;
        tree->inotify = sweep->inotify = false;
    }
    if (sweep->local && !filesystem_is_local(fd))
        tree->local = sweep->local = false;
    return handover_pulse(tree->handover);
}

static void error_cb(void *context, const char *path, int error)
{
    struct sweep *sweep = context;
    struct tree *tree = sweep->tree;

    if (!path[0])
        tree->root_check_at = 0;
    else if (!strings_contain(&tree->unreadable_directories, path))
        log_warning("cannot read %s/%s: %s", tree->directory, path, strerror(error));
    if (sweep->unreadable.count == 0)
        sweep->first_error = error;
    strings_add(&sweep->unreadable, path);
}

/* On shared storage every stat is a network call, so a file that has long been finished gets one
 * in each period. Its name's hash shifts the periods, which spreads the calls. */
static bool needs_stat(const struct sweep *sweep, struct file *file, uint64_t listed_inode)
{
    uint32_t period = (uint32_t)((sweep->started_at + file->hh.hashv) / RARE_PERIOD_MS);
    bool finished = (file->cursor.ended || file->unusable) && file->cursor.stamp != 0 &&
                    file->cursor.modified < sweep->long_ago && !file->work && !file->error;
    bool needed = sweep->thorough || !finished || file->rare_period != period ||
                  file->listed_inode != (uint32_t)listed_inode;

    file->rare_period = period;
    file->listed_inode = (uint32_t)listed_inode;
    return needed;
}

static void examine(struct sweep *sweep, struct file *file, const struct walk_file *listed)
{
    struct tree *tree = sweep->tree;
    struct file_facts facts = {0};
    int error = filesystem_describe(listed->directory_fd, listed->name, tree->local, &facts);
    bool changed = facts.stamp != (file->work ? file->work->seen_stamp : file->cursor.stamp);

    /* An error is left for the visit to meet again and report. */
    if (changed || (!file->work && (error || file->error))) {
        struct work *work = agenda_add(&tree->agenda, file, LANE_FOUND);

        work->rank = facts.modified_ms;
        work->seen_stamp = facts.stamp;
        work->quiet_since = UNKNOWN;
    }
    if (file->work && sweep->in_first_scan)
        agenda_set_first_scan(&tree->agenda, file->work, true);
}

static bool file_cb(void *context, const struct walk_file *listed)
{
    struct sweep *sweep = context;
    struct file *file = tree_see_file(sweep->tree, listed->path);

    if (needs_stat(sweep, file, listed->inode))
        examine(sweep, file, listed);
    if (++sweep->files % FILES_BETWEEN_INTERLUDES == 0)
        sweep->interlude(sweep->tree);
    return handover_pulse(sweep->tree->handover);
}

static struct sweep sweep_begin(struct tree *tree, interlude_f *interlude)
{
    return (struct sweep){
        .tree = tree,
        .interlude = interlude,
        .thorough = true,
        .in_first_scan = tree->cutoff_ms != UNKNOWN,
        .started_at = clock_monotonic_ms(),
        .long_ago = clock_wall_ms() / SECOND_MS - HOUR,
        .local = true,
        .inotify = true,
    };
}

/* Returns false if it could not go to the end. */
static bool sweep_below(struct sweep *sweep, const char *start)
{
    struct tree *tree = sweep->tree;
    const struct walker walker = {
        .patterns = &tree->patterns,
        .recursive = tree->recursive,
        .directory = directory_cb,
        .file = file_cb,
        .error = error_cb,
        .context = sweep,
    };
    int root_fd = tree_open_root(tree);
    bool ended = root_fd >= 0 && walk_below(&walker, root_fd, start);

    agenda_admit_found(&tree->agenda);
    return ended;
}

static void forget_unseen(struct tree *tree)
{
    struct file *file;
    struct file *next;

    tree->newest_modified = UNKNOWN;
    HASH_ITER (hh, tree->files.table, file, next) {
        if (file->sweep == tree->sweep)
            tree_note_age(tree, file);
        else
            tree_forget_file(tree, file);
    }
}

static void conclude(const struct sweep *sweep)
{
    struct tree *tree = sweep->tree;

    tree->local = sweep->local;
    tree->inotify = sweep->inotify;
    tree->polling_logged = !sweep->inotify;
    /* A file may have been missed: behind an error, or in a change that asks for a new sweep. */
    if (sweep->unreadable.count > 0 || tree->thorough || !tree->root_known)
        return;
    forget_unseen(tree);
    tree->first_scan = sweep->files > 0 ? FIRST_SCAN_LISTED : FIRST_SCAN_EMPTY;
}

void sweep_all(struct tree *tree, interlude_f *interlude)
{
    struct sweep sweep = sweep_begin(tree, interlude);

    sweep.thorough = tree->thorough || tree_poll_interval(tree) < SECOND_MS;
    sweep.in_first_scan &= tree->first_scan != FIRST_SCAN_LISTED;
    if (sweep.in_first_scan)
        tree->first_scan = FIRST_SCAN_INCOMPLETE;
    tree->sweep++;
    tree->thorough = false;
    tree->sweep_at = tree->first_scan_sweep_at = INT64_MAX;
    strings_free(&tree->new_directories);

    /* With no directory listed, the sweep has learnt nothing of the filesystem. */
    if (!tree->root_error && sweep_below(&sweep, "") && !strings_contain(&sweep.unreadable, ""))
        conclude(&sweep);
    strings_free(&tree->unreadable_directories);
    tree->unreadable_directories = sweep.unreadable;
    tree->directory_error = sweep.first_error;
    tree->swept = true;

    /* Counted from the end, so that slow sweeps leave time for reading. */
    int64_t next = clock_monotonic_ms() + tree_poll_interval(tree);
    tree->sweep_at = MIN(tree->sweep_at, next);
}

void sweep_new_directories(struct tree *tree, interlude_f *interlude)
{
    struct sweep sweep = sweep_begin(tree, interlude);
    struct strings directories = tree->new_directories;

    tree->new_directories = (struct strings){0};
    for (size_t i = 0; i < directories.count && sweep_below(&sweep, directories.items[i]); i++)
        continue;
    strings_free(&directories);

    if (sweep.unreadable.count > 0)
        tree->first_scan = FIRST_SCAN_INCOMPLETE;
    if (tree->unreadable_directories.count == 0)
        tree->directory_error = sweep.first_error;
    for (size_t i = 0; i < sweep.unreadable.count; i++)
        strings_add_new(&tree->unreadable_directories, sweep.unreadable.items[i]);
    strings_free(&sweep.unreadable);

    /* A directory without a watch shortens the interval. */
    int64_t next = clock_monotonic_ms() + tree_poll_interval(tree);
    tree->sweep_at = MIN(tree->sweep_at, next);
}
