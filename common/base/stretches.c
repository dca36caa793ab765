#include "common/base/stretches.h"

bool stretch_holds(struct stretch stretch, int64_t moment)
{
    return moment >= stretch.since && moment < stretch.before;
}

struct stretch stretch_overlap(struct stretch first, struct stretch second)
{
    return (struct stretch){MAX(first.since, second.since), MIN(first.before, second.before)};
}

int64_t stretch_seconds(struct stretch stretch)
{
    return MAX(stretch.before - stretch.since, 0);
}

/* `set` has room for one more, and none of its stretches is later. */
static void append(struct stretches *set, struct stretch stretch)
{
    if (stretch_seconds(stretch) == 0)
        return;
    if (set->count > 0 && set->items[set->count - 1].before == stretch.since)
        set->items[set->count - 1].before = stretch.before;
    else
        set->items[set->count++] = stretch;
}

/* Puts `middle` in the place of all that the set has of `stretch`. */
static void replace(struct stretches *set, struct stretch stretch, struct stretch middle)
{
    if (stretch_seconds(stretch) == 0)
        return;

    struct stretches result = {xcalloc(set->count + 2, sizeof(*result.items)), 0};

    for (size_t i = 0; i < set->count; i++)
        append(&result, stretch_overlap(set->items[i], (struct stretch){0, stretch.since}));
    append(&result, middle);
    for (size_t i = 0; i < set->count; i++)
        append(&result,
               stretch_overlap(set->items[i], (struct stretch){stretch.before, INT64_MAX}));
    stretches_free(set);
    *set = result;
}

void stretches_add(struct stretches *set, struct stretch stretch)
{
    replace(set, stretch, stretch);
}

void stretches_remove(struct stretches *set, struct stretch stretch)
{
    replace(set, stretch, (struct stretch){0});
}

int64_t stretches_seconds_in(const struct stretches *set, struct stretch stretch)
{
    int64_t seconds = 0;

    for (size_t i = 0; i < set->count; i++)
        seconds += stretch_seconds(stretch_overlap(set->items[i], stretch));
    return seconds;
}

void stretches_free(struct stretches *set)
{
    free(set->items);
    *set = (struct stretches){0};
}
