/* reader.h - the thread that reads one watched directory. A changed file takes four steps:
 *
 *   1. notice     scan.c, from inotify and from listing the directory
 *   2. queue      read_queue.c
 *   3. read       read_file.c says when, and file_pass.c parses the new bytes
 *   4. hand over  batch.c
 *
 * Every function here is for the loop's thread, and none touches the directory or waits long:
 * the reader may be stuck for ever on a dead mount. */
#pragma once

#include "common/base/error.h"
#include "daemon/settings/settings.h"
#include "daemon/watch/batch.h"

struct reader;

/* Copies `settings`. Until a BATCH_SCANNED, files modified before `cutoff_ms` (Unix time) are
 * history; UNKNOWN means that the first scan is over. The thread wakes the loop when batches should
 * be taken soon, and when its problem changes. */
struct reader *reader_create(const struct watch_settings *settings, int64_t cutoff_ms,
                             struct waker waker);

/* Before reader_start: a file as the store remembers it. */
void reader_restore(struct reader *reader, const char *path, const struct cursor *cursor,
                    struct file_problem problem);

int reader_start(struct reader *reader, struct error *err);

/* The queue from which the loop takes the reader's batches and status. */
struct batch_queue *reader_batches(const struct reader *reader);

/* Stops the thread, waiting only a moment: one that is stuck cleans up after itself if it ever
 * returns. The loop is not woken once this has returned. Accepts NULL. */
void reader_destroy(struct reader *reader);
