#include "common/base/buffer.h"

enum {
    PAGE_BYTES = 4096,
    LARGE_BYTES = 64 * 1024,
};

/* malloc puts a large block 16 bytes into a page. On AMD processors, read() is several times
 * slower into such an address than into the start of one. */
static char *enlarge(const struct buffer *buffer)
{
    void *aligned;

    if (buffer->capacity < LARGE_BYTES ||
        posix_memalign(&aligned, PAGE_BYTES, buffer->capacity) != 0)
        return xrealloc(buffer->data, buffer->capacity);
    if (buffer->data)
        memcpy(aligned, buffer->data, buffer->length);
    free(buffer->data);
    return aligned;
}

char *buffer_reserve(struct buffer *buffer, size_t more)
{
    size_t needed = buffer->length + more + 1;

    if (!buffer->data || needed > buffer->capacity) {
        buffer->capacity = MAX(needed + needed / 2, 64);
        buffer->data = enlarge(buffer);
        buffer->data[buffer->length] = '\0';
    }
    return buffer->data + buffer->length;
}

void buffer_resize(struct buffer *buffer, size_t length)
{
    buffer->length = length;
    if (buffer->data)
        buffer->data[length] = '\0';
}

void buffer_append(struct buffer *buffer, const void *bytes, size_t length)
{
    if (length == 0)
        return;
    memcpy(buffer_reserve(buffer, length), bytes, length);
    buffer_resize(buffer, buffer->length + length);
}

void buffer_add(struct buffer *buffer, const char *text)
{
    buffer_append(buffer, text, strlen(text));
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
    size_t room = 128;

    for (;;) {
        va_list arguments;

        va_start(arguments, format);
        int length = vsnprintf(buffer_reserve(buffer, room), room + 1, format, arguments);
        va_end(arguments);
        if (length < 0)
            abort();
        if ((size_t)length <= room) {
            buffer->length += (size_t)length;
            return;
        }
        room = (size_t)length;
    }
}

void buffer_separate(struct buffer *buffer, const char *separator)
{
    if (buffer->length > 0)
        buffer_add(buffer, separator);
}

void buffer_add_item(struct buffer *buffer, const char *separator, const char *item)
{
    buffer_separate(buffer, separator);
    buffer_add(buffer, item);
}

void buffer_drop_front(struct buffer *buffer, size_t length)
{
    if (length == 0)
        return;
    memmove(buffer->data, buffer->data + length, buffer->length - length);
    buffer_resize(buffer, buffer->length - length);
}

const char *buffer_text(const struct buffer *buffer)
{
    return buffer->data ? buffer->data : "";
}

char *buffer_take(struct buffer *buffer)
{
    buffer_reserve(buffer, 0);
    char *text = buffer->data;
    *buffer = (struct buffer){0};
    return text;
}

void buffer_free(struct buffer *buffer)
{
    free(buffer->data);
    *buffer = (struct buffer){0};
}

struct span buffer_span(const struct buffer *buffer)
{
    return (struct span){buffer_text(buffer), buffer_text(buffer) + buffer->length};
}
