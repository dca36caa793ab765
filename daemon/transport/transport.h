/* transport.h - how a request reaches a destination.
 * Requests and responses are plain data, so that what builds and judges them stays pure. */
#pragma once

#include "common/base/thread.h"
#include "common/base/units.h"
#include "daemon/settings/settings.h"

struct request {
    char *url;  /* secret */
    char *body; /* NULL: it only asks, as a GET does */
    const char *content_type;
    const char *method;        /* NULL for POST */
    char *html;                /* a mail's second form, or NULL */
    struct strings headers;    /* beyond those that every request has; secret */
    bool waits_for_none;       /* a recipient whom the server puts off is left out too */
    struct strings recipients; /* for a transport that names them apart from the body */
};

/* Leaves it zeroed. */
void request_free(struct request *request);

enum smtp_step {
    SMTP_GREETING, /* and all else before the login */
    SMTP_LOGIN,
    SMTP_SENDER,
    SMTP_RECIPIENT,
    SMTP_DATA,    /* the command */
    SMTP_MESSAGE, /* what follows it */
    SMTP_QUIT,
};

struct response {
    long status;              /* the protocol's own; 0 if none came */
    const char *body;         /* its first few KB; never NULL; may echo secrets */
    const char *retry_after;  /* the header's value, or NULL */
    const char *failure;      /* with no status: why, free of secrets */
    const char *remedy;       /* with no status: what to try, a static sentence; or NULL */
    bool never_sent;          /* with no status: the service cannot have seen the request */
    bool has_timed_out;       /* with no status: it was sent, and no answer came in time */
    bool needs_mending;       /* with no status: trying again will not help */
    enum smtp_step step;      /* of SMTP: the step that got the status */
    const char *left_out;     /* of SMTP: a recipient without whom the mail was sent, or NULL */
    struct label server_name; /* of SMTP: the name in the server's first line, or "" */
    struct strings texts;     /* owns the texts above that are not static; the caller frees it */
};

struct transport {
    /* Blocks until the request is answered or has failed, so the daemon calls it through
     * transfer_start. It may give up once `unwanted` is set. */
    struct response (*send)(const struct request *request,
                            const struct destination_settings *destination, atomic_bool *unwanted);
    bool prints; /* whoever runs us sees the message itself */
};

extern const struct transport stdout_transport;

/* One request under way, in a thread of its own. So nothing that a transport waits for, such as a
 * name server, stalls the loop or another destination. */
struct transfer;

/* Takes over `request` and copies `destination`. Wakes the loop once there is a response. */
struct transfer *transfer_start(const struct transport *transport, struct request *request,
                                const struct destination_settings *destination, struct waker waker);
/* NULL until the response has come. It lives as long as the transfer. */
const struct response *transfer_response(struct transfer *transfer);
/* Does not wait for the thread, which wakes the loop no more. Accepts NULL. */
void transfer_destroy(struct transfer *transfer);
