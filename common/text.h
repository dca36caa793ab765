/* text.h - UTF-8: repairing it, cutting it, and making it safe to show. */
#pragma once

#include "common/buffer.h"
#include "common/span.h"

enum {
    REPLACEMENT_CHARACTER = 0xFFFD
};

/* Takes one character off a non-empty span. A byte that is not UTF-8 is read as Windows-1252,
 * which includes Latin-1. */
uint32_t text_take_character(struct span *text);
/* NUL and what is no Unicode character become U+FFFD. */
void text_add_character(struct buffer *out, uint32_t character);
/* Appends `bytes` as valid UTF-8 with no NUL. */
void text_add_repaired(struct buffer *out, struct span bytes);

/* One line of valid UTF-8 that cannot steer a terminal or reorder what follows it, cut with an
 * ellipsis to `max_bytes` (at least 3). The caller frees it. */
char *text_harmless(const char *text, size_t max_bytes);

/* How many leading bytes of valid UTF-8 fit in `max_bytes` without splitting a character. */
size_t text_fit(const char *text, size_t max_bytes);

/* Like strcmp() == 0, and NULL equals only NULL. */
bool text_equal(const char *first, const char *second);

/* "s" unless `count` is 1. */
const char *text_plural(int64_t count);

/* Finds the candidate that a misspelt `word` most resembles: offer each, then read `best`,
 * which stays NULL if none is close. */
struct nearest {
    const char *word;
    const char *best;
    size_t distance;
};
void nearest_offer(struct nearest *nearest, const char *candidate);
