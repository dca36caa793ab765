/* placeholder.h - the {words} in a link or in advice. Pure. */
#pragma once

#include "common/base/span.h"

enum placeholder {
    PLACEHOLDER_JOB_ID,
    PLACEHOLDER_ARRAY_JOB_ID,
    PLACEHOLDER_USER,
    PLACEHOLDER_ACCOUNT,
    PLACEHOLDER_PARTITION,
    PLACEHOLDER_CLUSTER,
    PLACEHOLDER_NODE,
    PLACEHOLDER_WORK_DIR,
    PLACEHOLDER_START_MS,
    PLACEHOLDER_END_MS,
    PLACEHOLDER_COUNT,
};

extern const char *const placeholder_names[PLACEHOLDER_COUNT];

/* The first word in braces, without them; absent if there is none. A shell's ${WORD} is none. */
struct span placeholder_next(const char *text);
/* PLACEHOLDER_COUNT for a word that is unknown. */
enum placeholder placeholder_find(struct span word);
/* True if some values would make `name` of `pattern`, in any case. */
bool placeholder_pattern_fits(const char *pattern, const char *name);
