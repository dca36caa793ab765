#include "daemon/control/call.h"

#include "common/base/json.h"
#include "common/base/text.h"
#include "common/base/units.h"

void call_print(struct call *call, const char *format, ...)
{
    char raw[4096];

    FORMAT_INTO(raw, format);

    char *line = text_harmless(raw, sizeof(raw));

    buffer_printf(&call->output, "%s\n", line);
    free(line);
}

void call_print_json(struct call *call, json_t *object)
{
    char *line = json_dumps(object, JSON_ENSURE_ASCII);

    buffer_printf(&call->output, "%s\n", line ? line : "");
    free(line);
    json_decref(object);
}

const char *call_flag(const struct call *call, const char *name)
{
    return text_member(call->request.flags, name);
}

bool call_wants_json(const struct call *call)
{
    return flag_member(call->request.flags, "json");
}

int64_t call_end_of_duration(struct call *call, int64_t start)
{
    int64_t length_ms = duration_parse(call_flag(call, "for"));

    if (length_ms > 0)
        return start + (length_ms + SECOND_MS - 1) / SECOND_MS;
    call_fail(call, STATUS_USAGE, "--for takes a duration above 0, such as 30m, 8h or 2d");
    return UNKNOWN;
}
