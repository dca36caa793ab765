/* The thread and the loop own the reader together, and the last to let go frees it. */
#include "daemon/watch/reader.h"

#include <errno.h>
#include <poll.h>
#include <stdatomic.h>
#include <sys/eventfd.h>

#include "common/base/clock.h"
#include "common/base/files.h"
#include "daemon/watch/read_file.h"
#include "daemon/watch/scan.h"

enum {
    STOP_WAIT_MS = 200,
    READS_PER_YIELD = 64,
};

struct reader {
    struct reader_state state; /* the thread's alone once that has started, but for `batches` */
    pthread_t thread;
    bool started;
    int stop_fd; /* these two are eventfds */
    int done_fd;
    atomic_int owners;
};

struct reader *reader_create(const struct watch_settings *settings, int64_t cutoff_ms,
                             struct waker waker)
{
    struct reader *reader = xcalloc(1, sizeof(*reader));

    reader->stop_fd = reader->done_fd = -1;
    atomic_init(&reader->owners, 1);
    reader_state_init(&reader->state, settings, cutoff_ms, batch_queue_create(waker));
    return reader;
}

void reader_restore(struct reader *reader, const char *path, const struct cursor *cursor,
                    struct file_problem problem)
{
    struct file *file = file_table_add(&reader->state.files, path);

    file->cursor = *cursor;
    file->known_to_loop = true;
    file_table_set_problem(&reader->state.files, file, problem);
    reader_state_note_age(&reader->state, file);
}

static void release(struct reader *reader)
{
    if (atomic_fetch_sub(&reader->owners, 1) > 1)
        return;
    reader_state_free(&reader->state);
    batch_queue_destroy(reader->state.batches);
    close_quietly(reader->stop_fd);
    close_quietly(reader->done_fd);
    free(reader);
}

/* A long scan yields to this, so that a fresh change need not wait for its end. */
static void read_fresh_files(struct reader_state *state)
{
    struct pending_read **fresh = &state->queue.parts[PART_FRESH];

    notice_changes(state);
    read_queue_end_waits(&state->queue, clock_monotonic_ms());
    for (int i = 0; i < READS_PER_YIELD && *fresh && batch_queue_note_alive(state->batches); i++)
        read_file(state, *fresh);
}

static void read_next(struct reader_state *state, bool just_scanned)
{
    int64_t now = clock_monotonic_ms();

    read_queue_end_waits(&state->queue, now);

    struct pending_read *pending = read_queue_next(&state->queue);
    if (pending && !just_scanned && can_defer_append(state, pending, now))
        return; /* nothing has changed that the loop could care about */
    if (pending && batch_queue_note_alive(state->batches))
        read_file(state, pending);
    scan_end_first_if_done(state);
    reader_state_publish(state);
    if (!state->queue.parts[PART_BACKLOG])
        batch_queue_flush(state->batches);
}

/* Returns true if inotify may have something to say. A readable `stop_fd` ends the wait. */
static bool wait_for_work(struct reader_state *state, int stop_fd)
{
    struct pollfd sources[] = {{state->changes.fd, POLLIN, 0}, {stop_fd, POLLIN, 0}};
    int64_t scan_at = MIN(state->root_check_at, MIN(state->scan_at, state->extra_scan_at));
    int64_t wait_ms = MIN(read_queue_due(&state->queue), scan_at) - clock_monotonic_ms();

    if (wait_ms <= 0 || state->new_directories.count > 0)
        return true;
    reader_state_close_root(state);
    batch_queue_note_idle(state->batches);
    poll(sources, ARRAY_SIZE(sources), (int)MIN(wait_ms, DAY_MS));
    return sources[0].revents != 0;
}

static void *thread_main(void *context)
{
    struct reader *reader = context;
    struct reader_state *state = &reader->state;

    pthread_setname_np(pthread_self(), "reader");
    while (batch_queue_note_alive(state->batches)) {
        bool scanned = scan_if_due(state, read_fresh_files);

        reader_state_check_heartbeats(state);
        read_next(state, scanned);
        if (wait_for_work(state, reader->stop_fd))
            notice_changes(state);
    }
    /* Closing these can block on a dead mount, so it is not left to the loop. */
    reader_state_close_root(state);
    inotify_reset(&state->changes);
    eventfd_write(reader->done_fd, 1);
    release(reader);
    return NULL;
}

int reader_start(struct reader *reader, struct error *err)
{
    reader_state_publish(&reader->state);
    reader->stop_fd = eventfd(0, EFD_CLOEXEC);
    reader->done_fd = eventfd(0, EFD_CLOEXEC);
    reader->owners++;

    int error = errno;

    if (reader->stop_fd >= 0 && reader->done_fd >= 0)
        error = thread_start(&reader->thread, thread_main, reader);
    if (error) {
        reader->owners--;
        return error_set(err, "cannot start a thread to read %s: %s",
                         reader->state.settings.directory, strerror(error));
    }
    reader->started = true;
    return 0;
}

struct batch_queue *reader_batches(const struct reader *reader)
{
    return reader->state.batches;
}

void reader_destroy(struct reader *reader)
{
    if (!reader)
        return;
    batch_queue_stop(reader->state.batches);
    if (reader->started) {
        struct pollfd done = {reader->done_fd, POLLIN, 0};

        eventfd_write(reader->stop_fd, 1);
        if (poll(&done, 1, STOP_WAIT_MS) == 1)
            pthread_join(reader->thread, NULL);
        else
            pthread_detach(reader->thread);
    }
    release(reader);
}
