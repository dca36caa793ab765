#include "common/systemd.h"

#include <systemd/sd-daemon.h>

void systemd_ready(void)
{
    sd_notify(0, "READY=1");
}

void systemd_reloading(void)
{
    sd_notify(0, "RELOADING=1");
}

void systemd_stopping(void)
{
    sd_notify(0, "STOPPING=1");
}

void systemd_status(const char *text)
{
    sd_notifyf(0, "STATUS=%s", text);
}

double systemd_ping_interval(void)
{
    uint64_t microseconds;

    /* A third, not half: a slow turn must not cost the deadline. */
    return sd_watchdog_enabled(0, &microseconds) > 0 ? (double)microseconds / 3e6 : 0;
}

void systemd_ping(void)
{
    sd_notify(0, "WATCHDOG=1");
}
