/* stdout is shared with other processes, so it must not be made non-blocking. Instead each write
 * waits until it is writable, and is no longer than a writable pipe is sure to take. */
#include "transport/stdout.h"

#include <errno.h>
#include <ev.h>
#include <limits.h>
#include <unistd.h>

struct printer {
    struct ev_loop *loop;
    ev_io writable;
    char *text;
    struct span rest;
    response_f *done;
    void *context;
};

void printer_cancel(struct printer *printer)
{
    ev_io_stop(printer->loop, &printer->writable);
    free(printer->text);
    free(printer);
}

static void writable_cb(struct ev_loop *loop, ev_io *watcher, int events)
{
    struct printer *printer = watcher->data;
    struct response response = {.status = 200, .body = ""};
    ssize_t written =
        write(STDOUT_FILENO, printer->rest.start, MIN(span_length(printer->rest), PIPE_BUF));

    (void)loop;
    (void)events;
    if (written < 0 && errno != EINTR && errno != EAGAIN) {
        response = (struct response){.body = "", .failure = strerror(errno), .never_sent = true};
    } else {
        printer->rest.start += MAX(written, 0);
        if (span_length(printer->rest) > 0)
            return;
    }

    response_f *done = printer->done;
    void *context = printer->context;
    printer_cancel(printer);
    done(context, &response);
}

struct printer *printer_start(struct ev_loop *loop, const char *text, response_f *done,
                              void *context)
{
    struct printer *printer = xcalloc(1, sizeof(*printer));

    printer->loop = loop;
    printer->text = xstrdup(text);
    printer->rest = span_of(printer->text);
    printer->done = done;
    printer->context = context;
    ev_io_init(&printer->writable, writable_cb, STDOUT_FILENO, EV_WRITE);
    printer->writable.data = printer;
    ev_io_start(loop, &printer->writable);
    return printer;
}
