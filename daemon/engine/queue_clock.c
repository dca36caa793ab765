#include "daemon/engine/queue_clock.h"

#include "common/base/clock.h"
#include "common/base/units.h"
#include "daemon/store/meta.h"

#define META_QUEUE_CLOCK_MS "steady_ms"
#define META_TRUSTED_LEAD "trusted_lead_half_ms"
#define META_DOUBTED_LEAD "doubted_lead_half_ms"
#define META_DOUBTED_SINCE_MS "doubted_since_ms"
#define SMALLEST_STEP_MS (5 * SECOND_MS)

struct queue_clock queue_clock_load(struct store *store)
{
    int64_t lead_ms = meta_queue_clock_lead_ms(store);
    int64_t wall_ms = clock_wall_ms();
    int64_t saved_ms = meta_get_number(store, META_QUEUE_CLOCK_MS, 0);
    int64_t now_ms = MAX(wall_ms + lead_ms, saved_ms);

    return (struct queue_clock){.base_ms = now_ms - clock_monotonic_ms(),
                                .lead_ms = now_ms - wall_ms};
}

int64_t queue_clock_now_ms(const struct queue_clock *clock)
{
    return clock->base_ms + clock_monotonic_ms();
}

bool queue_clock_notice_step(struct queue_clock *clock)
{
    int64_t lead_ms = queue_clock_now_ms(clock) - clock_wall_ms();
    bool stepped = llabs(lead_ms - clock->lead_ms) >= SMALLEST_STEP_MS;

    if (stepped)
        clock->lead_ms = lead_ms;
    return stepped;
}

void queue_clock_save(const struct queue_clock *clock, struct store *store)
{
    meta_set_number(store, META_QUEUE_CLOCK_MS, queue_clock_now_ms(clock));
    meta_set_number(store, META_QUEUE_CLOCK_LEAD, clock->lead_ms * 2);
}

int64_t queue_clock_trusted_time(const struct queue_clock *clock, struct store *store, int64_t now,
                                 int64_t trust_after_ms)
{
    int64_t now_ms = queue_clock_now_ms(clock);
    int64_t trusted_ms = meta_get_number(store, META_TRUSTED_LEAD, 0) / 2;
    int64_t doubted_ms = meta_get_number(store, META_DOUBTED_LEAD, 0) / 2;

    /* One step at a time, so that a machine that is often suspended does not put it off for ever.
     */
    if (doubted_ms != trusted_ms) {
        if (now_ms - meta_get_number(store, META_DOUBTED_SINCE_MS, 0) >= trust_after_ms)
            meta_set_number(store, META_TRUSTED_LEAD, doubted_ms * 2);
    } else if (llabs(clock->lead_ms - trusted_ms) >= SMALLEST_STEP_MS) {
        meta_set_number(store, META_DOUBTED_LEAD, clock->lead_ms * 2);
        meta_set_number(store, META_DOUBTED_SINCE_MS, now_ms);
    }
    return MIN(now, (now_ms - trusted_ms) / SECOND_MS);
}
