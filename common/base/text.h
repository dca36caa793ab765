/* text.h - comparing text, cutting it, and making it safe to show. */
#pragma once

#include "common/base/charset.h"

/* One line of valid UTF-8 that cannot steer a terminal or reorder what follows it, cut with an
 * ellipsis to `max_bytes` (at least 3). The caller frees it. */
char *text_harmless(const char *text, size_t max_bytes);

/* How many leading bytes of valid UTF-8 fit in `max_bytes` without splitting a character. */
size_t text_fit(const char *text, size_t max_bytes);

/* Like strcmp() == 0, and NULL equals only NULL. */
bool text_equal(const char *first, const char *second);

/* Frees *text, and puts `replacement`, which may be NULL, in its place. */
void text_replace(char **text, char *replacement);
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
