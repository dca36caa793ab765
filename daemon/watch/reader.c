/* The thread's life. It and the loop own the reader together, and the last to let go frees it. */
#include "watch/reader.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "watch/reader_loop.h"

enum {
    STOP_WAIT_MS = 200
};

struct reader {
    struct batch_queue *batches;
    struct reader_state state; /* the thread's alone, once that has started */
    pthread_t thread;
    bool started;
    int stop_fd; /* these two are eventfds */
    int done_fd;
    atomic_int owners;
};

struct reader *reader_create(const struct watch_settings *settings, int64_t cutoff_ms,
                             void (*wake)(void *context), void *context)
{
    struct reader *reader = xcalloc(1, sizeof(*reader));

    reader->batches = batch_queue_create(wake, context);
    reader->stop_fd = reader->done_fd = -1;
    atomic_init(&reader->owners, 1);
    reader_state_init(&reader->state, settings, cutoff_ms, reader->batches);
    reader_loop_publish(&reader->state);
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
    batch_queue_destroy(reader->batches);
    if (reader->stop_fd >= 0)
        close(reader->stop_fd);
    if (reader->done_fd >= 0)
        close(reader->done_fd);
    free(reader);
}

static void *thread_main(void *context)
{
    struct reader *reader = context;

    pthread_setname_np(pthread_self(), "reader");
    reader_loop_run(&reader->state, reader->stop_fd);
    /* Closing these can block on a dead mount, so it is not left to the loop. */
    reader_state_close_root(&reader->state);
    inotify_reset(&reader->state.changes);
    eventfd_write(reader->done_fd, 1);
    release(reader);
    return NULL;
}

/* A new thread inherits the signal mask, and signals are for the loop. */
static int start_thread(struct reader *reader)
{
    sigset_t all;
    sigset_t before;

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);

    int error = pthread_create(&reader->thread, NULL, thread_main, reader);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return error;
}

int reader_start(struct reader *reader, struct error *err)
{
    reader_loop_publish(&reader->state);
    reader->stop_fd = eventfd(0, EFD_CLOEXEC);
    reader->done_fd = eventfd(0, EFD_CLOEXEC);
    reader->owners++;

    int error = reader->stop_fd < 0 || reader->done_fd < 0 ? errno : start_thread(reader);
    if (error) {
        reader->owners--;
        return error_set(err, "cannot start a thread to read %s: %s", reader->state.directory,
                         strerror(error));
    }
    reader->started = true;
    return 0;
}

struct batch *reader_take(struct reader *reader, bool routine_too)
{
    return batch_queue_take(reader->batches, routine_too);
}

struct reader_status reader_status(struct reader *reader)
{
    return batch_queue_status(reader->batches);
}

void reader_destroy(struct reader *reader)
{
    if (!reader)
        return;
    batch_queue_stop(reader->batches);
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
