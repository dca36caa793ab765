/* call.h - one request, with who made it and how it is answered. */
#pragma once

#include <sys/types.h>

#include "common/base/buffer.h"
#include "common/base/string_list.h"
#include "daemon/control/request.h"

/* The commands' exit statuses. */
enum {
    STATUS_FINE,
    STATUS_FAILED,
    STATUS_USAGE,
};

struct call {
    struct control_request request;
    uid_t uid;
    char *login;           /* as NSS has it */
    struct strings groups; /* where they matter */
    bool is_admin;

    int status;
    struct buffer output;
    struct error remark; /* for the client's stderr, or "" */
};

#define call_fail(call, exit_status, ...)                                                          \
    ((call)->status = (exit_status), (void)error_set(&(call)->remark, __VA_ARGS__))
/* Adds a line of output, made harmless. */
void call_print(struct call *call, const char *format, ...) PRINTF_LIKE(2);
/* Adds `object` as one, and releases it. */
void call_print_json(struct call *call, json_t *object);
/* The value of a flag, or NULL; and whether a switch was given. */
const char *call_flag(const struct call *call, const char *name);
bool call_wants_json(const struct call *call);
/* The end of --for, counted from `start`, both as Unix time. UNKNOWN if it fails the call. */
int64_t call_end_of_duration(struct call *call, int64_t start);
