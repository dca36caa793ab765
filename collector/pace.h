/* pace.h - so many things a second, on average, for work that is done once a round. */
#pragma once

#include "common/base/base.h"

/* A zeroed one has saved up one interval. */
struct pace {
    int64_t paid_until_ms; /* monotonic: the things so far have used the time up to here */
};

/* Returns how many of the `wanted` things may be done now, and pays `each_ms` for each of those. At
 * most one interval is saved up. */
size_t pace_take(struct pace *pace, size_t wanted, int64_t each_ms, int64_t interval_ms);
