/* span.h - a stretch of someone else's bytes, with no NUL at its end.
 * Inline, because the parser spends its time here. */
#pragma once

#include "common/base/base.h"

struct span {
    const char *start; /* NULL: absent, which differs from empty */
    const char *end;
};

static inline struct span span_of(const char *text)
{
    return (struct span){text, text ? text + strlen(text) : NULL};
}

static inline size_t span_length(struct span span)
{
    return span.start ? (size_t)(span.end - span.start) : 0;
}

static inline bool span_starts(struct span span, const char *prefix)
{
    size_t length = strlen(prefix);

    return span.start && span_length(span) >= length && memcmp(span.start, prefix, length) == 0;
}

static inline bool span_is(struct span span, const char *text)
{
    return span_length(span) == strlen(text) && span_starts(span, text);
}

static inline const char *span_find_byte(struct span span, char byte)
{
    return span.start ? memchr(span.start, byte, span_length(span)) : NULL;
}

/* The first `needle`, which is not empty, or NULL. On short text memchr far outruns memmem. */
static inline const char *span_find(struct span span, const char *needle)
{
    for (; (span.start = span_find_byte(span, needle[0])); span.start++)
        if (span_starts(span, needle))
            return span.start;
    return NULL;
}

static inline const char *span_find_last(struct span span, const char *needle)
{
    const char *last = NULL;

    for (; (span.start = span_find(span, needle)); span.start++)
        last = span.start;
    return last;
}

/* Takes what comes before the next `separator` off the front of `rest`. Absent after the last. */
static inline struct span span_split(struct span *rest, char separator)
{
    const char *found = span_find_byte(*rest, separator);
    struct span item = {rest->start, found ? found : rest->end};

    *rest = found ? (struct span){found + 1, rest->end} : (struct span){0};
    return item;
}

/* True if `word` is an item, in any case, of the comma-separated `list`, which may be NULL. */
static inline bool span_in_list(struct span word, const char *list)
{
    for (const char *item = list, *end; item; item = *end ? end + 1 : NULL) {
        end = strchrnul(item, ',');
        if ((size_t)(end - item) == span_length(word) &&
            !strncasecmp(item, word.start, span_length(word)))
            return true;
    }
    return false;
}

static inline bool is_digit(char byte)
{
    return byte >= '0' && byte <= '9';
}

static inline bool is_letter(char byte)
{
    return (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z');
}

/* False for NUL, which strchr would find. */
static inline bool is_one_of(char byte, const char *bytes)
{
    return byte && strchr(bytes, byte);
}

static inline bool is_alphanumeric(char byte)
{
    return is_letter(byte) || is_digit(byte);
}

static inline bool is_space(char byte)
{
    return (unsigned char)byte <= ' ' && (byte == ' ' || (byte >= '\t' && byte <= '\r'));
}

static inline struct span span_trim(struct span span)
{
    while (span.start < span.end && is_space(*span.start))
        span.start++;
    while (span.start < span.end && is_space(span.end[-1]))
        span.end--;
    return span;
}

/* Takes a number off the front. UNKNOWN if there is none, or if it has over 18 digits. */
static inline int64_t span_take_number(struct span *span)
{
    const char *first = span->start;
    const char *at = first;
    uint64_t number = 0;

    if (!first)
        return UNKNOWN;
    while (at < span->end && is_digit(*at))
        number = number * 10 + (uint64_t)(*at++ - '0');
    span->start = at;
    return at == first || at - first > 18 ? UNKNOWN : (int64_t)number;
}

/* Takes `byte` off the front, if it is there. */
static inline bool span_take_byte(struct span *span, char byte)
{
    if (!span->start || span->start == span->end || *span->start != byte)
        return false;
    span->start++;
    return true;
}

/* The span as a whole number, or UNKNOWN. */
static inline int64_t span_number(struct span span)
{
    int64_t number = span_take_number(&span);

    return span.start == span.end ? number : UNKNOWN;
}
