/* stdout is shared with other processes, so it must not be made non-blocking. Instead each write
 * waits until it is writable, and is no longer than a writable pipe is sure to take. */
#include "transport/stdout.h"

#include <errno.h>
#include <ev.h>
#include <limits.h>
#include <unistd.h>

struct stdout_write {
    struct ev_loop *loop;
    ev_io writable;
    char *text;
    struct span rest;
    response_f *done;
    void *context;
};

void stdout_cancel(struct stdout_write *writing)
{
    ev_io_stop(writing->loop, &writing->writable);
    free(writing->text);
    free(writing);
}

static void writable_cb(struct ev_loop *loop, ev_io *watcher, int events)
{
    struct stdout_write *writing = watcher->data;
    struct response response = {.status = 200, .body = ""};
    ssize_t written =
        write(STDOUT_FILENO, writing->rest.start, MIN(span_length(writing->rest), PIPE_BUF));

    (void)loop;
    (void)events;
    if (written < 0 && errno != EINTR && errno != EAGAIN) {
        response = (struct response){.body = "", .failure = strerror(errno), .never_sent = true};
    } else {
        writing->rest.start += MAX(written, 0);
        if (span_length(writing->rest) > 0)
            return;
    }

    response_f *done = writing->done;
    void *context = writing->context;
    stdout_cancel(writing);
    done(context, &response);
}

struct stdout_write *stdout_start(struct ev_loop *loop, const char *text, response_f *done,
                                  void *context)
{
    struct stdout_write *writing = xcalloc(1, sizeof(*writing));

    writing->loop = loop;
    writing->text = xstrdup(text);
    writing->rest = span_of(writing->text);
    writing->done = done;
    writing->context = context;
    ev_io_init(&writing->writable, writable_cb, STDOUT_FILENO, EV_WRITE);
    writing->writable.data = writing;
    ev_io_start(loop, &writing->writable);
    return writing;
}
