/* lines.h - stepping through capture text by lines. */
#pragma once

#include "common/base/span.h"

/* The next newline, or `end`. */
static inline const char *line_end(const char *at, const char *end)
{
    const char *newline = memchr(at, '\n', (size_t)(end - at));

    return newline ? newline : end;
}

/* The start of the line that holds `at`, but not before `first`. */
static inline const char *line_start(const char *first, const char *at)
{
    const char *newline = memrchr(first, '\n', (size_t)(at - first));

    return newline ? newline + 1 : first;
}

/* Passes blanks on this line, and what editors and browsers leave there: byte order marks,
 * no-break spaces and NULs. */
static inline const char *skip_blanks(const char *at, const char *end)
{
    while (at < end) {
        if ((is_space(*at) && *at != '\n') || *at == '\0' || *at == '\xA0')
            at++;
        else if ((signed char)*at > 0)
            break;
        else if (span_starts((struct span){at, end}, "\xC2\xA0"))
            at += 2;
        else if (span_starts((struct span){at, end}, "\xEF\xBB\xBF"))
            at += 3;
        else
            break;
    }
    return at;
}

/* The first white space, or `end`. */
static inline const char *word_end(const char *at, const char *end)
{
    while (at < end && !is_space(*at))
        at++;
    return at;
}

static inline int64_t count_lines(const char *at, const char *end)
{
    int64_t count = 0;

    for (; (at = memchr(at, '\n', (size_t)(end - at))); at++)
        count++;
    return count;
}

/* At most `limit` bytes from `at`. */
static inline struct span within(const char *at, const char *end, size_t limit)
{
    return (struct span){at, (size_t)(end - at) > limit ? at + limit : end};
}
