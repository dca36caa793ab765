#include "common/base/json.h"

#include "common/base/buffer.h"
#include "common/base/calendar.h"
#include "common/base/text.h"

enum {
    MAX_TEXT_BYTES = 8192 /* twice the longest path */
};

/* jansson would leave out a member that is not UTF-8, without a word. */
json_t *text_to_json(const char *text)
{
    struct buffer valid = {0};

    if (!text)
        return json_null();
    utf8_add_repaired(&valid, span_of(text));

    json_t *value =
        json_stringn(buffer_text(&valid), text_fit(buffer_text(&valid), MAX_TEXT_BYTES));

    buffer_free(&valid);
    return value;
}

static json_t *line_within(const char *text, size_t max_bytes)
{
    if (!text || !*text)
        return json_null();

    char *harmless = text_harmless(text, max_bytes);
    json_t *value = json_string(harmless);

    free(harmless);
    return value;
}

json_t *line_to_json(const char *text)
{
    return line_within(text, MAX_TEXT_BYTES);
}

json_t *joined_lines_to_json(const char *text)
{
    struct buffer joined = {0};

    for (struct span rest = span_of(text); rest.start;) {
        struct span line = span_split(&rest, '\n');

        buffer_printf_item(&joined, "; ", "%.*s", (int)span_length(line), line.start);
    }

    json_t *value = line_within(joined.data, SIZE_MAX);

    buffer_free(&joined);
    return value;
}

json_t *number_to_json(int64_t number)
{
    return number < 0 ? json_null() : json_integer(number);
}

json_t *time_to_json(int64_t unix_seconds)
{
    return unix_seconds < 0 ? json_null() : json_string(utc_label(unix_seconds).text);
}

void json_set_text(json_t *object, const char *name, const char *text)
{
    json_object_set_new(object, name, text_to_json(text));
}

void json_add_line(json_t *array, const char *format, ...)
{
    char line[2 * MAX_TEXT_BYTES];

    FORMAT_INTO(line, format);
    json_array_append_new(array, line_to_json(line));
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
