#include "common/base/map.h"

#include <uthash.h>

#include "common/base/base.h"

/* uthash lets chains grow to ten, and each link is a cache miss. */
#undef HASH_BKT_CAPACITY_THRESH
#define HASH_BKT_CAPACITY_THRESH 5U

struct map_entry {
    UT_hash_handle hh;
    int64_t value[]; /* and then the key */
};

static struct map_entry *entry_of(const void *value)
{
    return (struct map_entry *)((const char *)value - offsetof(struct map_entry, value));
}

static void *value_of(struct map_entry *entry)
{
    return entry ? entry->value : NULL;
}

void *map_find(const struct map *map, struct span key)
{
    struct map_entry *entry;

    HASH_FIND(hh, map->entries, key.start, (unsigned)span_length(key), entry);
    return value_of(entry);
}

void *map_get(struct map *map, struct span key, size_t size)
{
    void *value = map_find(map, key);

    if (value)
        return value;

    struct map_entry *entry = xcalloc(1, sizeof(*entry) + size + span_length(key));
    void *own_key = memcpy((char *)entry->value + size, key.start, span_length(key));

    HASH_ADD_KEYPTR(hh, map->entries, own_key, (unsigned)span_length(key), entry);
    return entry->value;
}

void map_remove(struct map *map, void *value)
{
    HASH_DEL(map->entries, entry_of(value));
    free(entry_of(value));
}

size_t map_count(const struct map *map)
{
    return HASH_COUNT(map->entries);
}

void *map_first(const struct map *map)
{
    return value_of(map->entries);
}

void *map_next(const void *value)
{
    return value_of(entry_of(value)->hh.next);
}

void map_free(struct map *map)
{
    struct map_entry *entry = map->entries;

    HASH_CLEAR(hh, map->entries);
    for (struct map_entry *next; entry; entry = next) {
        next = entry->hh.next;
        free(entry);
    }
}

void map_sort(struct map *map, int (*compare)(const void *first, const void *second))
{
#define COMPARE_ENTRIES(first, second) compare(value_of(first), value_of(second))
    HASH_SORT(map->entries, COMPARE_ENTRIES);
}

void counts_add(struct map *counts, const char *name)
{
    struct count *count = map_get(counts, span_of(name), sizeof(*count) + strlen(name) + 1);

    if (count->times++ == 0)
        memcpy(count->name, name, strlen(name) + 1);
}

static int most_first(const void *first, const void *second)
{
    const struct count *one = first;
    const struct count *other = second;

    if (one->times != other->times)
        return one->times > other->times ? -1 : 1;
    return strverscmp(one->name, other->name);
}

void counts_sort(struct map *counts)
{
    map_sort(counts, most_first);
}
