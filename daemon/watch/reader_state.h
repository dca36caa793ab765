/* reader_state.h - the watched directory as its reader's thread knows it, and the care of its root.
 * Times are monotonic milliseconds unless a comment says otherwise. */
#pragma once

#include <sys/types.h>

#include "parse/stream.h"
#include "watch/batch_queue.h"
#include "watch/inotify.h"
#include "watch/read_queue.h"

/* How the last sweep leaves the first scan, while there is a cutoff. */
enum first_scan {
    FIRST_SCAN_INCOMPLETE,
    FIRST_SCAN_EMPTY,  /* no error, but no file either: perhaps a bare mount point */
    FIRST_SCAN_LISTED, /* it is over once its files have been read */
};

struct tree {
    /* From the settings. */
    char *directory;
    struct strings patterns;
    bool recursive;
    int64_t poll_interval_ms;
    int64_t settle_ms;
    int64_t backfill_ms;

    struct handover *handover;
    struct files files;
    struct agenda agenda;
    struct changes changes;
    struct stream *stream;
    struct buffer glance_path; /* kept, to spare an allocation for each append */
    int64_t newest_modified;   /* Unix seconds */

    int root_fd;     /* -1 while the thread rests, so that the filesystem can be unmounted */
    int root_error;  /* an errno value */
    bool root_known; /* the two below say which directory is being watched */
    dev_t root_device;
    ino_t root_inode;
    int64_t root_check_at;
    bool local;   /* every directory is on a local filesystem */
    bool inotify; /* every directory has a watch */
    bool polling_logged;

    uint32_t sweep; /* the number of the latest */
    bool swept;     /* one has ended, or found the root unreadable */
    bool thorough;  /* the next one must ask for every file's stamp */
    int64_t sweep_at;
    struct strings new_directories;
    struct strings unreadable_directories;
    int directory_error; /* of the first of those */

    int64_t cutoff_ms; /* Unix time; UNKNOWN once the first scan is over */
    enum first_scan first_scan;
    int64_t first_scan_sweep_at; /* an extra sweep; INT64_MAX if none is planned */
};

void tree_init(struct tree *tree, const struct watch_settings *settings, int64_t cutoff_ms,
               struct handover *handover);
/* Leaves the handover alone. */
void tree_free(struct tree *tree);

int64_t tree_poll_interval(const struct tree *tree);
/* True for a file modified at this Unix time that is recorded but not posted. */
bool tree_is_history(const struct tree *tree, int64_t modified_ms);
/* Pulls back a cutoff that was set by a clock that ran ahead, or news would pass for history. */
void tree_correct_cutoff(struct tree *tree);

/* The root's descriptor, which lasts until tree_close_root. On failure returns -1 and has the
 * root checked. */
int tree_open_root(struct tree *tree);
void tree_close_root(struct tree *tree);
/* Notices a root that is gone, unreadable, replaced or back, and plans the next check. */
void tree_check_root(struct tree *tree);
/* Makes the next check come at once, and start afresh with whatever it finds. */
void tree_doubt_root(struct tree *tree);
/* Changes may have been missed: asks for a thorough sweep at once. */
void tree_doubt_files(struct tree *tree);

/* Finds or adds a file that is known to be there now. */
struct file *tree_see_file(struct tree *tree, const char *path);
/* Frees a file that is gone, and tells the loop. */
void tree_forget_file(struct tree *tree, struct file *file);
/* Counts the file towards newest_modified, if it is a capture. */
void tree_note_age(struct tree *tree, const struct file *file);
