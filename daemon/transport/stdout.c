/* Writes a request's body to stdout, and answers 200 once all of it is written.
 * stdout is shared with other processes, so it must not be made non-blocking. Instead each write
 * waits until it is writable, and is no longer than a writable pipe is sure to take. */
#include <errno.h>
#include <ev.h>
#include <limits.h>
#include <unistd.h>

#include "transport/transport.h"

struct stdout_connection {
    struct ev_loop *loop;
    response_f *done;
    void *context;
    ev_io writable;
    struct buffer unwritten;
};

static void writable_cb(struct ev_loop *loop, ev_io *watcher, int events)
{
    struct stdout_connection *out = watcher->data;
    struct response response = {.status = 200, .body = ""};
    ssize_t written =
        write(STDOUT_FILENO, out->unwritten.data, MIN(out->unwritten.length, PIPE_BUF));

    (void)events;
    if (written < 0 && errno != EINTR && errno != EAGAIN) {
        response = (struct response){.body = "", .failure = strerror(errno), .never_sent = true};
    } else {
        buffer_drop_front(&out->unwritten, (size_t)MAX(written, 0));
        if (out->unwritten.length > 0)
            return;
    }
    ev_io_stop(loop, watcher);
    buffer_free(&out->unwritten);
    out->done(out->context, &response);
}

static void *open_connection(struct ev_loop *loop, response_f *done, void *context)
{
    struct stdout_connection *out = xcalloc(1, sizeof(*out));

    *out = (struct stdout_connection){loop, done, context, .writable.data = out};
    ev_io_init(&out->writable, writable_cb, STDOUT_FILENO, EV_WRITE);
    return out;
}

static void send_request(void *connection, const struct request *request,
                         const struct destination_settings *destination)
{
    struct stdout_connection *out = connection;

    (void)destination;
    buffer_add(&out->unwritten, request->body);
    ev_io_start(out->loop, &out->writable);
}

static void close_connection(void *connection)
{
    struct stdout_connection *out = connection;

    ev_io_stop(out->loop, &out->writable);
    buffer_free(&out->unwritten);
    free(out);
}

const struct transport stdout_transport = {open_connection, send_request, close_connection,
                                           .prints = true};
