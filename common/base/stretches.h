/* stretches.h - a set of moments, as stretches of Unix time. Pure. A zeroed set is empty. */
#pragma once

#include "common/base/base.h"

/* From `since` up to, but without, `before`. */
struct stretch {
    int64_t since;
    int64_t before;
};

/* In order. None is empty, and no two touch. */
struct stretches {
    struct stretch *items;
    size_t count;
};

/* Both accept an empty stretch. */
void stretches_add(struct stretches *set, struct stretch stretch);
void stretches_remove(struct stretches *set, struct stretch stretch);
/* How many seconds of `stretch` are in the set. */
int64_t stretches_seconds_in(const struct stretches *set, struct stretch stretch);
void stretches_free(struct stretches *set);

bool stretch_holds(struct stretch stretch, int64_t moment);
/* What the two share, which may be empty. */
struct stretch stretch_overlap(struct stretch first, struct stretch second);
int64_t stretch_seconds(struct stretch stretch);
