/* node_filter.h - globs and host lists, some with "!", made ready to test many hosts against.
 * Its size, and the cost of testing a host, do not grow with the length of a range. */
#pragma once

#include "common/base/map.h"
#include "common/base/string_list.h"

/* Globs, found by the plain text that they start with. */
struct glob_index {
    struct map by_prefix; /* struct strings: what follows that text in each */
    uint64_t lengths;     /* a bit for each length of prefix that there is */
};

/* A zeroed one has no items. */
struct node_filter {
    struct glob_index included;
    struct glob_index excluded;
};

struct node_filter node_filter_create(const struct strings *items);
void node_filter_free(struct node_filter *filter);

/* True if no host of the host lists is excluded, and one is included or the filter only excludes.
 * A list may be NULL. */
bool node_filter_passes(const struct node_filter *filter, const char *const *lists, size_t count);
