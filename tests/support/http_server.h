/* http_server.h - libmicrohttpd on a free port of 127.0.0.1, handing over whole requests. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "support/certificate.h"

struct http_server;
struct MHD_Connection;

/* One request. It lives until the handler returns. */
struct http_exchange {
    const char *method;
    char *target; /* as sent, not decoded */
    char *body;   /* followed by a NUL */
    size_t body_size;
    int socket;
    bool replied;
    struct MHD_Connection *connection;
};

/* Runs on the connection's own thread, and may block. Without http_reply, the server hangs up. */
typedef void http_handler_f(void *data, struct http_exchange *exchange);

/* Takes a port, which refuses connections until http_server_listen. The sandbox stops the server.
 * `tls` is NULL for plain HTTP. */
struct http_server *http_server_create(http_handler_f *handler, void *data);
void http_server_listen(struct http_server *server, const struct certificate *tls);
int http_server_port(const struct http_server *server);

/* NULL if absent. */
const char *http_header(const struct http_exchange *exchange, const char *name);

/* `headers` is NULL, or names and values in turn and then NULL. */
void http_reply(struct http_exchange *exchange, unsigned status, const char *body,
                const char *const *headers);

/* Replies with a body that comes a byte at a time and never ends. */
void http_reply_dripping(struct http_exchange *exchange);

/* Makes the coming hang-up a TCP reset. */
void http_reset(struct http_exchange *exchange);

/* Waits `ms`, or for ever if that is -1, but no longer than the client and the server stay. */
void http_stall(struct http_exchange *exchange, int ms);
