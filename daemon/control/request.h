/* request.h - what a client asks of the daemon: one line of JSON. Pure.
 *
 *     {"command": "me off", "operands": [], "flags": {"for": "8h"}, "columns": 80}
 *
 * The reply is the command's output, and then REPLY_END_BYTES: a JSON object with its `status` and
 * `error`, padded with spaces. */
#pragma once

#include <jansson.h>

#include "common/base/error.h"
#include "common/base/span.h"

enum {
    REQUEST_MAX_BYTES = 8192,
    REPLY_END_BYTES = 2048,
    STATUS_BUSY = 75, /* in place of an exit status: ask again */
};

/* Filters that `mute` takes as flags. */
#define MUTE_KEY_FLAGS                                                                             \
    " user group account partition qos name node cluster events cause exit-code to "

enum request_kind {
    /* These only read, and a process of their own answers them. */
    REQUEST_EXPLAIN,
    REQUEST_HISTORY,
    REQUEST_STATUS,
    REQUEST_QUEUE,
    REQUEST_REPORT,
    REQUEST_BACKUP,
    /* The loop answers the rest. */
    REQUEST_MUTE,
    REQUEST_UNMUTE,
    REQUEST_QUEUE_RETRY,
    REQUEST_QUEUE_DROP,
    REQUEST_ME,
    REQUEST_ME_OFF,
    REQUEST_ME_ON,
    REQUEST_ME_VIA,
    REQUEST_ME_EVENTS,
    REQUEST_ME_NOTIFY,
    REQUEST_KIND_COUNT,
};

struct request_rules {
    const char *command;
    bool is_for_admins;
    size_t operands;
    const char *flags; /* each between spaces */
};

extern const struct request_rules request_rules[REQUEST_KIND_COUNT];

struct control_request {
    enum request_kind kind;
    const char *operand; /* NULL if it takes none */
    json_t *flags;       /* each is text, or true for a switch */
    int64_t columns;     /* of the client's terminal, or 0 */
    json_t *json;        /* owns all of it */
};

/* On success it holds nothing but what its rules allow. json_decref(request->json) releases it. */
int request_parse(struct span line, struct control_request *request, struct error *err);
