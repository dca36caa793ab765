/* patterns.h - regular expressions, with a bound on the work of each match. */
#pragma once

#include "common/base/error.h"
#include "common/model/facts.h"

/* A zeroed list is empty. */
struct patterns {
    struct pattern *items;
    size_t count;
};

int patterns_add(struct patterns *patterns, const char *text, struct error *err);
void patterns_free(struct patterns *patterns);

/* What the first pattern that fits `text` matches; absent if none does. A pattern that reaches its
 * bound does not fit. */
struct span patterns_find(const struct patterns *patterns, struct span text);
bool patterns_fit(const struct patterns *patterns, const char *text);

/* `text` with every match replaced, or NULL if that is too much work. The caller frees it. */
char *patterns_replace(const struct patterns *patterns, const char *text, const char *replacement);

/* If pattern number `index` fits `text`, sets each capture to what the group with that kind's name
 * matched, as in (?<module>\w+), or to an absent span. */
bool patterns_capture(const struct patterns *patterns, size_t index, const char *text,
                      struct span captures[static FACT_KIND_COUNT]);
/* True if one of the patterns has a group for that kind of fact. */
bool patterns_can_capture(const struct patterns *patterns, enum fact_kind kind);
