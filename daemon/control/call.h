/* call.h - one request on the control socket: its flags, its caller and its reply.
 *
 * A request is one line of JSON. `zone` is the client's $TZ, and may be missing.
 *
 *     {"command": "me off", "operands": [], "flags": {"for": "8h"}, "columns": 80, "zone": "UTC"}
 *
 * The reply is the command's output, and then REPLY_END_BYTES: a JSON object with its `status` and
 * `error`, padded with spaces. During an upgrade the client and the daemon may be of different
 * releases, so each ignores a member that it does not know. */
#pragma once

#include <jansson.h>
#include <sys/types.h>

#include "common/base/buffer.h"
#include "common/base/error.h"
#include "common/base/span.h"
#include "common/base/string_list.h"

enum {
    REQUEST_MAX_BYTES = 8192,
    REPLY_END_BYTES = 2048,
    STATUS_BUSY = 75, /* in place of an exit status: ask again */
};

/* How a flag is given, and what it means to give it twice. */
enum flag_kind {
    FLAG_UNKNOWN,
    FLAG_SWITCH,      /* has no value */
    FLAG_LIST,        /* the values add up to one comma-separated list */
    FLAG_SINGLE,      /* a second value is refused, because one of the two would be ignored */
    FLAG_SETTING,     /* a later value overrides an earlier one; never sent to the daemon */
    FLAG_DESTINATION, /* is named for a type of destination, and each use adds a destination */
};

enum flag_kind flag_kind_of(const char *name);

enum request_kind {
    /* Queries only read the database, each in a process of its own. */
    REQUEST_EXPLAIN,
    REQUEST_HISTORY,
    REQUEST_STATUS,
    REQUEST_QUEUE,
    REQUEST_REPORT,
    REQUEST_BACKUP,
    /* The daemon's loop handles the rest. */
    REQUEST_MUTE,
    REQUEST_UNMUTE,
    REQUEST_QUEUE_RETRY,
    REQUEST_QUEUE_DROP,
    /* From here on, a request is about its caller alone. */
    REQUEST_ME,
    REQUEST_ME_OFF,
    REQUEST_ME_ON,
    REQUEST_ME_VIA,
    REQUEST_ME_EVENTS,
    REQUEST_ME_NOTIFY,
    REQUEST_KIND_COUNT,
};

bool request_is_query(enum request_kind kind);

struct request_rules {
    const char *command;
    bool is_for_admins;
    size_t operands;
    const char *flags;  /* each between spaces */
    bool takes_filters; /* each filter key is a flag too */
};

extern const struct request_rules request_rules[REQUEST_KIND_COUNT];

struct control_request {
    enum request_kind kind;
    const char *operand; /* NULL if it takes none */
    json_t *flags;       /* each is text, or true for a switch */
    int64_t columns;     /* of the client's terminal, or 0 */
    const char *zone;    /* the client's time zone, or NULL */
    json_t *json;        /* owns what the other members point to */
};

/* On success the request has only the operand and flags that its rules allow, and
 * json_decref(request->json) releases it. */
int request_parse(struct span line, struct control_request *request, struct error *err);

/* Of every command, whether it does the work itself or the daemon does. */
enum exit_status {
    EXIT_FINE = 0,
    EXIT_FAILED = 1,
    EXIT_USAGE = 2, /* or bad settings */
};

struct call {
    struct control_request request;
    uid_t uid;
    char *login;           /* as NSS has it */
    struct strings groups; /* the caller's, if the request needs them */
    bool is_admin;

    int status; /* an exit status, or STATUS_BUSY */
    struct buffer output;
    struct error remark; /* for the client's stderr, or "" */
};

#define call_fail(call, exit_status, ...)                                                          \
    ((call)->status = (exit_status), (void)error_set(&(call)->remark, __VA_ARGS__))
/* Adds a line of output, made harmless. */
void call_print(struct call *call, const char *format, ...) PRINTF_LIKE(2);
/* Adds `object` as a line of output, and releases it. */
void call_print_json(struct call *call, json_t *object);
/* The value of a flag, or NULL. */
const char *call_flag(const struct call *call, const char *name);
bool call_wants_json(const struct call *call);
/* The end of --for, counted from `start`, both as Unix time. UNKNOWN if it fails the call. */
int64_t call_end_of_duration(struct call *call, int64_t start);

/* True for root and the daemon's user. It does not ask NSS, and so never blocks. */
bool caller_is_privileged(uid_t uid);
/* Fills in the call's login and rights from its uid, which can block. `admin_group` may be NULL.
 * Fails the call, and returns false, if the caller may not make this request. */
bool caller_identify(struct call *call, int fd, const char *admin_group);
