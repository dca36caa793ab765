/* http.h - HTTP requests on the libev loop. The one home of libcurl. */
#pragma once

#include "common/error.h"
#include "settings/settings.h"
#include "transport/request.h"

struct ev_loop;
struct http;
struct transfer;

/* Call before any thread starts. From then on the process ignores SIGPIPE. */
struct http *http_create(struct ev_loop *loop, struct error *err);
/* Cancels what is under way. Accepts NULL. */
void http_destroy(struct http *http);

/* The response lives until the call returns, and the transfer is gone by then. */
typedef void response_f(void *context, const struct response *response);

/* Copies what it needs from `request` and `destination` (proxy, CA, timeout). `done` is called
 * exactly once, from the loop and never from this call, unless the transfer is cancelled.
 * The request may be on its way before this returns. `done` may start and cancel transfers. */
struct transfer *http_start(struct http *http, const struct request *request,
                            const struct destination_settings *destination, response_f *done,
                            void *context);
void http_cancel(struct transfer *transfer);
