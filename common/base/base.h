/* base.h - small macros, and allocation that cannot fail.
 * Running out of memory aborts: all that matters is on disk, and whatever runs us starts us again.
 */
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h> /* MIN, MAX */

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

/* In a printf-like function: formats its arguments into a char array, as far as they fit. */
#define FORMAT_INTO(array, format)                                                                 \
    do {                                                                                           \
        va_list arguments_;                                                                        \
        va_start(arguments_, format);                                                              \
        vsnprintf(array, sizeof(array), format, arguments_);                                       \
        va_end(arguments_);                                                                        \
    } while (0)

/* A number that is not known. Every real count, size and time here is zero or more. */
#define UNKNOWN INT64_C(-1)

/* The caller frees each result. */
void *xcalloc(size_t count, size_t size) __attribute__((returns_nonnull));
void *xrealloc(void *old, size_t size) __attribute__((returns_nonnull));
char *xstrndup(const char *text, size_t length) __attribute__((returns_nonnull));
char *xasprintf(const char *format, ...) PRINTF_LIKE(1) __attribute__((returns_nonnull));
/* NULL gives NULL. */
char *xstrdup(const char *text);

/* Makes room for one more element after the `count` in `array`, which only this function has
 * allocated, and zeroes it. Returns the array, which may have moved. */
void *array_grow(void *array, size_t count, size_t element_size) __attribute__((returns_nonnull));

/* A zeroed list is empty. Its user frees `items`. */
struct numbers {
    int64_t *items;
    size_t count;
};

void numbers_add(struct numbers *list, int64_t number);
