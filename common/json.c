#include "common/json.h"

#include "common/calendar.h"
#include "common/text.h"

enum {
    MAX_TEXT_BYTES = 8192
};

json_t *text_value(const char *text)
{
    if (!text || !*text)
        return json_null();

    char *harmless = text_harmless(text, MAX_TEXT_BYTES);
    json_t *value = json_string(harmless);

    free(harmless);
    return value;
}

json_t *number_value(int64_t number)
{
    return number == UNKNOWN ? json_null() : json_integer(number);
}

json_t *time_value(int64_t unix_seconds)
{
    return unix_seconds == UNKNOWN ? json_null() : json_string(utc_label(unix_seconds).text);
}

const char *text_member(const json_t *object, const char *name)
{
    return json_string_value(json_object_get(object, name));
}

int64_t number_member(const json_t *object, const char *name)
{
    const json_t *value = json_object_get(object, name);

    return json_is_integer(value) ? json_integer_value(value) : UNKNOWN;
}

int64_t time_member(const json_t *object, const char *name)
{
    const char *text = text_member(object, name);

    return text ? calendar_parse(text) : UNKNOWN;
}

bool flag_member(const json_t *object, const char *name)
{
    return json_is_true(json_object_get(object, name));
}
