#include "engine/queue_clock.h"

#include "common/clock.h"
#include "common/units.h"

#define META_STEADY_MS "steady_ms"
#define META_STEADY_LEAD "steady_lead_half_ms"
#define SMALLEST_STEP_MS (5 * SECOND_MS)

struct steady steady_load(struct store *store)
{
    /* Doubled, because a stored -1 would read back as unknown. */
    int64_t lead_ms = store_get_number(store, META_STEADY_LEAD, 0) / 2;
    int64_t wall_ms = clock_wall_ms();
    int64_t saved_ms = store_get_number(store, META_STEADY_MS, 0);
    int64_t now_ms = MAX(wall_ms + lead_ms, saved_ms);

    return (struct steady){.base_ms = now_ms - clock_monotonic_ms(), .lead_ms = now_ms - wall_ms};
}

int64_t steady_now_ms(const struct steady *steady)
{
    return steady->base_ms + clock_monotonic_ms();
}

bool steady_notice_step(struct steady *steady)
{
    int64_t lead_ms = steady_now_ms(steady) - clock_wall_ms();
    bool stepped = llabs(lead_ms - steady->lead_ms) >= SMALLEST_STEP_MS;

    if (stepped)
        steady->lead_ms = lead_ms;
    return stepped;
}

void steady_save(const struct steady *steady, struct store *store)
{
    store_set_number(store, META_STEADY_MS, steady_now_ms(steady));
    store_set_number(store, META_STEADY_LEAD, steady->lead_ms * 2);
}
