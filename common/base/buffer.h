/* buffer.h - bytes that grow. A zeroed buffer is empty; a used one always ends in a NUL. */
#pragma once

#include "common/base/span.h"

struct buffer {
    char *data;
    size_t length;
    size_t capacity;
};

/* Returns room for `more` bytes after the end. buffer_resize then counts those that were used. */
char *buffer_reserve(struct buffer *buffer, size_t more);
void buffer_resize(struct buffer *buffer, size_t length);

void buffer_append(struct buffer *buffer, const void *bytes, size_t length);
void buffer_add(struct buffer *buffer, const char *text);
void buffer_printf(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2);
/* Adds `separator` unless the buffer is empty: the step between the items of a list. */
void buffer_separate(struct buffer *buffer, const char *separator);
/* That, and then the item. */
#define buffer_printf_item(buffer, separator, ...)                                                 \
    (buffer_separate(buffer, separator), buffer_printf(buffer, __VA_ARGS__))
void buffer_add_item(struct buffer *buffer, const char *separator, const char *item);
void buffer_drop_front(struct buffer *buffer, size_t length);

/* Never NULL. Valid until the buffer changes. */
const char *buffer_text(const struct buffer *buffer);
struct span buffer_span(const struct buffer *buffer);
/* Hands the text, never NULL, to the caller to free. Both leave the buffer zeroed. */
char *buffer_take(struct buffer *buffer);
void buffer_free(struct buffer *buffer);
