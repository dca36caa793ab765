/* map.h - values found by a key, and kept in the order that they were added. A zeroed map is empty.
 * A key is copied; a value never moves. */
#pragma once

#include "common/base/span.h"

struct map {
    struct map_entry *entries;
};

/* The bytes of a variable, as a key. span_of makes one of a string. */
#define MAP_KEY(variable)                                                                          \
    ((struct span){(const char *)&(variable), (const char *)(&(variable) + 1)})
/* Declares `value`, and runs the next statement for each. That may remove `value`. */
#define MAP_EACH(type, value, map)                                                                 \
    for (__typeof__(type) *(value) = map_first(map), *next_;                                       \
         (value) && (next_ = map_next(value), true); (value) = next_)

/* NULL if there is none. */
void *map_find(const struct map *map, struct span key);
/* Finds the value, or adds a zeroed one of `size` bytes. */
void *map_get(struct map *map, struct span key, size_t size);
void map_remove(struct map *map, void *value);
size_t map_count(const struct map *map);
/* Both give NULL after the last. */
void *map_first(const struct map *map);
void *map_next(const void *value);
/* Changes the order in which the values are visited. `compare` is given two values. */
void map_sort(struct map *map, int (*compare)(const void *first, const void *second));
/* Frees nothing that the values point to. */
void map_free(struct map *map);

/* A map can count how often each name occurs. These are then its values. */
struct count {
    int64_t times;
    char name[];
};

void counts_add(struct map *counts, const char *name);
/* The most common first. */
void counts_sort(struct map *counts);
