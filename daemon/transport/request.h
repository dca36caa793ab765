/* request.h - an HTTP exchange as plain data, so that what builds and judges one stays pure. */
#pragma once

#include "common/string_list.h"

struct request {
    char *url;              /* secret */
    char *body;             /* JSON to POST; NULL for a GET */
    struct strings headers; /* beyond those that every request has; secret */
};

void request_free(struct request *request);

struct response {
    long status;             /* 0 if there was no HTTP answer */
    const char *body;        /* its first few KB; never NULL; may echo secrets */
    const char *retry_after; /* the header's value, or NULL */
    const char *failure;     /* with no answer: why, free of secrets */
    const char *remedy;      /* and what to try, or NULL */
    bool never_sent;         /* with no answer: the service cannot have seen the request */
};
