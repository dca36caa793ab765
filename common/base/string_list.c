#include "common/base/string_list.h"

#include "common/base/buffer.h"

const char *strings_take(struct strings *list, char *text)
{
    list->items = array_grow(list->items, list->count, sizeof(*list->items));
    return list->items[list->count++] = text;
}

void strings_add(struct strings *list, const char *text)
{
    strings_take(list, xstrdup(text));
}

bool strings_add_new(struct strings *list, const char *text)
{
    if (strings_contain(list, text))
        return false;
    strings_add(list, text);
    return true;
}

void strings_add_split(struct strings *list, const char *text)
{
    const char *start = text;
    bool bracketed = false;

    for (const char *at = text;; at++) {
        if (*at == '[' || *at == ']')
            bracketed = *at == '[';
        if (*at != '\0' && (*at != ',' || bracketed))
            continue;
        struct span item = span_trim((struct span){start, at});
        if (span_length(item) > 0)
            strings_take(list, xstrndup(item.start, span_length(item)));
        if (*at == '\0')
            return;
        start = at + 1;
    }
}

struct strings strings_copy(const struct strings *list)
{
    struct strings copy = {0};

    for (size_t i = 0; i < list->count; i++)
        strings_add(&copy, list->items[i]);
    return copy;
}

bool strings_contain(const struct strings *list, const char *text)
{
    for (size_t i = 0; i < list->count; i++)
        if (strcmp(list->items[i], text) == 0)
            return true;
    return false;
}

bool strings_equal(const struct strings *first, const struct strings *second)
{
    if (first->count != second->count)
        return false;
    for (size_t i = 0; i < first->count; i++)
        if (strcmp(first->items[i], second->items[i]) != 0)
            return false;
    return true;
}

char *strings_join(const struct strings *list, const char *separator)
{
    struct buffer joined = {0};

    for (size_t i = 0; i < list->count; i++)
        buffer_printf(&joined, "%s%s", i ? separator : "", list->items[i]);
    return buffer_take(&joined);
}

void strings_free(struct strings *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->items[i]);
    free(list->items);
    *list = (struct strings){0};
}
