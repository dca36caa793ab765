#include "daemon/control/request.h"

#include "common/base/json.h"
#include "common/base/text.h"
#include "common/base/units.h"

#define SWITCHES "json,csv,failed-tasks"

enum {
    MAX_VALUE_BYTES = 2000,
    MAX_COLUMNS = 1000,
};

const struct request_rules request_rules[] = {
    [REQUEST_EXPLAIN] = {"explain", false, 1, " json failed-tasks owner "},
    [REQUEST_HISTORY] = {"history", false, 0, " json user account node events since last owner "},
    [REQUEST_STATUS] = {"status", true, 0, " json "},
    [REQUEST_QUEUE] = {"queue", true, 0, " json "},
    [REQUEST_REPORT] = {"report", true, 0, " json csv by since until "},
    [REQUEST_BACKUP] = {"backup", true, 0, " "},
    [REQUEST_MUTE] = {"mute", true, 0, " json for starts until why" MUTE_KEY_FLAGS},
    [REQUEST_UNMUTE] = {"unmute", true, 1, " "},
    [REQUEST_QUEUE_RETRY] = {"queue retry", true, 1, " json since "},
    [REQUEST_QUEUE_DROP] = {"queue drop", true, 1, " json "},
    [REQUEST_ME] = {"me", false, 0, " json "},
    [REQUEST_ME_OFF] = {"me off", false, 0, " for "},
    [REQUEST_ME_ON] = {"me on", false, 0, " "},
    [REQUEST_ME_VIA] = {"me via", false, 1, " "},
    [REQUEST_ME_EVENTS] = {"me events", false, 1, " "},
    [REQUEST_ME_NOTIFY] = {"me notify", false, 1, " "},
};

static bool is_value(const json_t *value)
{
    return json_is_string(value) && json_string_length(value) <= MAX_VALUE_BYTES;
}

static int check_flags(const struct request_rules *rules, json_t *flags, struct error *err)
{
    const char *name;
    json_t *value;

    json_object_foreach (flags, name, value) {
        if (!*name || strchr(name, ' ') ||
            !strstr(rules->flags, label_printf(" %.40s ", name).text))
            return error_set(err, "%s has no option --%.40s here", rules->command, name);
        if (span_in_list(span_of(name), SWITCHES) ? !json_is_true(value) : !is_value(value))
            return error_set(err, "the value of --%s is not text of up to %d bytes", name,
                             MAX_VALUE_BYTES);
    }
    return 0;
}

static int read_request(json_t *json, struct control_request *request, struct error *err)
{
    const json_t *operands = json_object_get(json, "operands");
    json_t *flags = json_object_get(json, "flags");
    json_int_t columns = json_integer_value(json_object_get(json, "columns"));
    enum request_kind kind = 0;

    if (!json_is_array(operands) || !json_is_object(flags))
        return error_set(err, "that is not a request of jobherald's");
    while (kind < REQUEST_KIND_COUNT &&
           !text_equal(request_rules[kind].command, text_member(json, "command")))
        kind++;
    if (kind == REQUEST_KIND_COUNT)
        return error_set(err, "the daemon knows no such command; it may be of an older release");

    const struct request_rules *rules = &request_rules[kind];

    if (json_array_size(operands) != rules->operands ||
        (rules->operands > 0 && !is_value(json_array_get(operands, 0))))
        return error_set(err, "%s takes %s", rules->command,
                         rules->operands ? "one argument" : "no arguments");
    *request = (struct control_request){kind, json_string_value(json_array_get(operands, 0)), flags,
                                        MIN(MAX(columns, 0), MAX_COLUMNS), json};
    return check_flags(rules, flags, err);
}

int request_parse(struct span line, struct control_request *request, struct error *err)
{
    if (span_length(line) > REQUEST_MAX_BYTES)
        return error_set(err, "a request may have %d bytes at most", REQUEST_MAX_BYTES);

    json_t *json = json_loadb(line.start, span_length(line), JSON_REJECT_DUPLICATES, NULL);

    if (read_request(json, request, err) == 0)
        return 0;
    json_decref(json);
    *request = (struct control_request){0};
    return -1;
}
