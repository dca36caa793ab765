#include "collector/budget.h"

#include "common/base/clock.h"
#include "common/base/units.h"

/* An extra stops once all of them together have taken this long. */
static const int64_t stops_at_ms[] = {
    [EXTRA_SINGLE_CALLS] = 5 * SECOND_MS,
    [EXTRA_ACCOUNTING] = 7 * SECOND_MS,
    [EXTRA_LOGS] = 9 * SECOND_MS,
};

int64_t budget_left(const struct budget *budget, enum extra extra)
{
    return MAX(stops_at_ms[extra] - budget->spent_ms, 0);
}

void budget_spend_since(struct budget *budget, int64_t started_ms)
{
    budget->spent_ms += clock_monotonic_ms() - started_ms;
}
