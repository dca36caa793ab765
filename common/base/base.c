#include "common/base/base.h"

static void *or_abort(void *memory)
{
    if (!memory) {
        fputs("jobherald: out of memory\n", stderr);
        abort();
    }
    return memory;
}

void *xcalloc(size_t count, size_t size)
{
    return or_abort(calloc(count ? count : 1, size));
}

void *xrealloc(void *old, size_t size)
{
    return or_abort(realloc(old, size ? size : 1));
}

char *xstrndup(const char *text, size_t length)
{
    return or_abort(strndup(text, length));
}

char *xstrdup(const char *text)
{
    return text ? or_abort(strdup(text)) : NULL;
}

char *xasprintf(const char *format, ...)
{
    char *text;
    va_list arguments;

    va_start(arguments, format);
    if (vasprintf(&text, format, arguments) < 0)
        text = NULL;
    va_end(arguments);
    return or_abort(text);
}

void *array_grow(void *array, size_t count, size_t element_size)
{
    /* The capacity is the next power of two, so it need not be stored. */
    if ((count & (count - 1)) == 0)
        array = xrealloc(array, (count ? count * 2 : 1) * element_size);
    memset((char *)array + count * element_size, 0, element_size);
    return array;
}

void numbers_add(struct numbers *list, int64_t number)
{
    list->items = array_grow(list->items, list->count, sizeof(number));
    list->items[list->count++] = number;
}
