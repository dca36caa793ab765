#include "collector/pace.h"

#include "common/base/clock.h"

size_t pace_take(struct pace *pace, size_t wanted, int64_t each_ms, int64_t interval_ms)
{
    int64_t now_ms = clock_monotonic_ms();

    if (pace->paid_until_ms == 0 || pace->paid_until_ms < now_ms - interval_ms - each_ms)
        pace->paid_until_ms = now_ms - interval_ms;

    size_t count = MIN(wanted, (size_t)((now_ms - pace->paid_until_ms) / each_ms));

    pace->paid_until_ms += (int64_t)count * each_ms;
    return count;
}
