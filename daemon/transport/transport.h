/* transport.h - how a request reaches a destination, without blocking the loop.
 * Requests and responses are plain data, so that what builds and judges them stays pure. */
#pragma once

#include <stdlib.h>

#include "settings/settings.h"

struct request {
    char *url;  /* secret */
    char *body; /* NULL: it only asks, as a GET does */
    const char *content_type;
    struct strings headers;    /* beyond those that every request has; secret */
    struct strings recipients; /* for a transport that names them apart from the body */
};

struct response {
    long status;             /* the protocol's own; 0 if there was no answer */
    const char *body;        /* its first few KB; never NULL; may echo secrets */
    const char *retry_after; /* the header's value, or NULL */
    const char *failure;     /* with no answer: why, free of secrets */
    const char *remedy;      /* and what to try, or NULL */
    bool never_sent;         /* with no answer: the service cannot have seen the request */
};

/* The response lives until the call returns, which may send the next request. */
typedef void response_f(void *context, const struct response *response);

struct ev_loop;

/* Each destination has a connection of its own, which carries one request at a time. */
struct transport {
    void *(*open)(struct ev_loop *loop, response_f *done, void *context);
    /* Copies what it needs. The request may be on its way before this returns. `done` is called
     * once, from the loop and never from this call, unless the connection is closed first. */
    void (*send)(void *connection, const struct request *request,
                 const struct destination_settings *destination);
    void (*close)(void *connection);
    bool prints; /* whoever runs us sees the message itself */
};

extern const struct transport stdout_transport;

static inline void request_free(struct request *request)
{
    free(request->url);
    free(request->body);
    strings_free(&request->headers);
    strings_free(&request->recipients);
    *request = (struct request){0};
}
