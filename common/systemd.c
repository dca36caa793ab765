#include "common/systemd.h"

double systemd_ping_interval(void)
{
    uint64_t microseconds;

    /* A third, not half: a slow cycle must not cost the deadline. */
    return sd_watchdog_enabled(0, &microseconds) > 0 ? (double)microseconds / 3e6 : 0;
}
