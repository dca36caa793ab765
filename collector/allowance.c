#include "collector/allowance.h"

#include "common/base/clock.h"

enum {
    SHARES = 2,
    LEAST_SAVED_CALLS = 5, /* or a round could never ask about a single job */
};

int64_t allowance_ms_per_call(const struct allowance *allowance)
{
    const struct rate_limit *limit = &allowance->limit;

    if (limit->bucket == 0)
        return 0;
    return MAX(limit->period_ms * SHARES * REQUESTS_PER_CALL / limit->refill, 1);
}

/* The share that has been earned and not used, as a time. It is negative after overspending. */
static int64_t saved_ms(const struct allowance *allowance)
{
    int64_t most_calls =
        MAX(allowance->limit.bucket / SHARES / REQUESTS_PER_CALL, LEAST_SAVED_CALLS);
    int64_t most_ms = most_calls * allowance_ms_per_call(allowance);

    if (allowance->paid_until_ms == 0)
        return most_ms;
    return MIN(clock_monotonic_ms() - allowance->paid_until_ms, most_ms);
}

int64_t allowance_calls_left(const struct allowance *allowance)
{
    if (allowance->limit.bucket == 0)
        return INT32_MAX;
    return MAX(saved_ms(allowance), 0) / allowance_ms_per_call(allowance);
}

void allowance_spend(struct allowance *allowance, int64_t calls)
{
    if (allowance->limit.bucket > 0)
        allowance->paid_until_ms =
            clock_monotonic_ms() - saved_ms(allowance) + calls * allowance_ms_per_call(allowance);
}
