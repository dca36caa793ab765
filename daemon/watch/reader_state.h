/* reader_state.h - what a reader's thread knows of its directory, and the checks of its root.
 * Times are monotonic milliseconds unless a comment says otherwise. */
#pragma once

#include <sys/types.h>

#include "common/capture/stream.h"
#include "daemon/settings/settings.h"
#include "daemon/watch/batch.h"
#include "daemon/watch/inotify.h"
#include "daemon/watch/read_queue.h"

/* How far the first scan has come, as of the latest listing. It matters while there is a cutoff. */
enum first_scan {
    FIRST_SCAN_INCOMPLETE,
    FIRST_SCAN_EMPTY,  /* no error, but no file either: perhaps a bare mount point */
    FIRST_SCAN_LISTED, /* it is over once its files have been read */
};

struct reader_state {
    struct watch_settings settings;
    struct batch_queue *batches;
    struct file_table files;
    struct read_queue queue;
    struct inotify changes;
    struct heartbeats heartbeats;
    struct stream *stream;
    struct buffer append_path; /* kept, to spare an allocation for each append */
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

    uint32_t scan; /* the number of the latest scan */
    bool scanned;  /* a scan has ended, or found the root unreadable */
    bool thorough; /* the next scan must ask for every file's stamp */
    int64_t scan_at;
    struct strings new_directories;
    struct strings unreadable_directories;
    int directory_error; /* the errno value of the first unreadable directory */

    int64_t cutoff_ms;  /* Unix time; UNKNOWN once the first scan is over */
    int64_t started_ms; /* Unix time */
    enum first_scan first_scan;
    int64_t extra_scan_at; /* INT64_MAX if none is planned */
};

void reader_state_init(struct reader_state *state, const struct watch_settings *settings,
                       int64_t cutoff_ms, struct batch_queue *batches);
/* Leaves the batch queue alone. */
void reader_state_free(struct reader_state *state);

/* Gives the loop the reader's status. */
void reader_state_publish(struct reader_state *state);
int64_t reader_state_poll_interval(const struct reader_state *state);
/* True for a file modified at this Unix time that is recorded but not posted. */
bool reader_state_is_history(const struct reader_state *state, int64_t modified_ms);
/* The cutoff for the times that such a file's captures give themselves, or 0 if it has none. Only a
 * file from before the start has one: what is written while we watch is news. */
int64_t reader_state_cutoff_of_captures(const struct reader_state *state, int64_t modified_ms);
/* Pulls back a cutoff that was set by a clock that ran ahead, or news would pass for history. */
void reader_state_correct_cutoff(struct reader_state *state);

/* The root's descriptor, which lasts until reader_state_close_root. On failure returns -1 and has
 * the root checked. */
int reader_state_open_root(struct reader_state *state);
void reader_state_close_root(struct reader_state *state);
/* Notices a root that is gone, unreadable, replaced or back, and plans the next check. */
void reader_state_check_root(struct reader_state *state);
/* Reads the heartbeats if the root was checked or one was found since the last time. Call after
 * the scan that a new root asks for, or a heartbeat that is yet to be found would seem gone. */
void reader_state_check_heartbeats(struct reader_state *state);
/* Makes the next check come at once, and start afresh with whatever it finds. */
void reader_state_recheck_root(struct reader_state *state);
/* Changes may have been missed: asks for a thorough scan at once. */
void reader_state_rescan(struct reader_state *state);

/* Finds or adds a file that is known to be there now. */
struct file *reader_state_see_file(struct reader_state *state, const char *path);
/* Frees a file that is gone, and tells the loop. */
void reader_state_forget_file(struct reader_state *state, struct file *file);
/* Counts the file towards newest_modified, if it is a capture. */
void reader_state_note_age(struct reader_state *state, const struct file *file);
