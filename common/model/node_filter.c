#include "common/model/node_filter.h"

#include <fnmatch.h>

#include "common/model/hostlist.h"

enum {
    MAX_PREFIX_BYTES = 63
};

static bool add_glob_cb(void *context, const char *glob)
{
    struct glob_index *index = context;
    size_t length = MIN(strcspn(glob, "*?[\\"), MAX_PREFIX_BYTES);

    strings_add(
        map_get(&index->by_prefix, (struct span){glob, glob + length}, sizeof(struct strings)),
        glob + length);
    index->lengths |= UINT64_C(1) << length;
    return false;
}

struct node_filter node_filter_create(const struct strings *items)
{
    struct node_filter filter = {0};

    for (size_t i = 0; i < items->count; i++) {
        bool excludes = items->items[i][0] == '!';

        hostlist_each_glob(items->items[i] + excludes, add_glob_cb,
                           excludes ? &filter.excluded : &filter.included);
    }
    return filter;
}

static void free_index(struct glob_index *index)
{
    MAP_EACH (struct strings, rests, &index->by_prefix)
        strings_free(rests);
    map_free(&index->by_prefix);
}

void node_filter_free(struct node_filter *filter)
{
    free_index(&filter->included);
    free_index(&filter->excluded);
}

static bool index_matches(const struct glob_index *index, const char *host)
{
    size_t longest = MIN(strlen(host), MAX_PREFIX_BYTES);

    for (size_t length = 0; length <= longest; length++) {
        const struct strings *rests =
            index->lengths >> length & 1
                ? map_find(&index->by_prefix, (struct span){host, host + length})
                : NULL;

        for (size_t i = 0; rests && i < rests->count; i++)
            if (fnmatch(rests->items[i], host + length, 0) == 0)
                return true;
    }
    return false;
}

struct search {
    const struct node_filter *filter;
    bool included;
    bool excluded;
};

/* Stops once no further host can change the result. */
static bool host_cb(void *context, const char *host)
{
    struct search *search = context;

    search->included = search->included || index_matches(&search->filter->included, host);
    search->excluded = search->excluded || index_matches(&search->filter->excluded, host);
    return search->excluded || (search->included && search->filter->excluded.lengths == 0);
}

bool node_filter_passes(const struct node_filter *filter, const char *const *lists, size_t count)
{
    struct search search = {filter, .included = filter->included.lengths == 0};

    if (search.included && filter->excluded.lengths == 0)
        return true;
    for (size_t i = 0; i < count && !hostlist_each(lists[i], host_cb, &search); i++)
        continue;
    return search.included && !search.excluded;
}
