/* hostlist.h - Slurm's host lists, such as "gpu[01-04,07],cpu1", and filters on them. */
#pragma once

#include "common/base/base.h"
#include "common/base/map.h"
#include "common/base/string_list.h"

enum {
    HOSTLIST_MAX_HOSTS = 1 << 17
};

/* Return true to stop. `host` lives until the call returns. */
typedef bool host_f(void *context, const char *host);

/* Visits each host in order, up to HOSTLIST_MAX_HOSTS. Brackets that hold no numbers are kept as
 * text, so a glob passes through. Returns true if a visit stopped it. A NULL list is empty. */
bool hostlist_each(const char *list, host_f *visit, void *context);

/* How many hosts one name of a list stands for, up to HOSTLIST_MAX_HOSTS. It expands nothing. */
int64_t hostlist_count(const char *name);

/* A map as a set of hosts. Each takes a host list. */
void host_set_add(struct map *set, struct span list);
bool host_set_has_all(struct map *set, struct span list);

/* Globs, found by the plain text that they start with. */
struct glob_index {
    struct map by_prefix; /* struct strings: what follows that text in each */
    uint64_t lengths;     /* a bit for each length of prefix that there is */
};

/* Globs and host lists, some with "!", made ready to test many hosts against. Its size, and the
 * cost of testing a host, do not grow with the length of a range. A zeroed one has no items. */
struct node_filter {
    struct glob_index included;
    struct glob_index excluded;
};

struct node_filter node_filter_create(const struct strings *items);
void node_filter_free(struct node_filter *filter);

/* True if no host of the host lists is excluded, and one is included or the filter only excludes.
 * A list may be NULL. */
bool node_filter_passes(const struct node_filter *filter, const char *const *lists, size_t count);
