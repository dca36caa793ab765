/* systemd.h - what a Type=notify service tells systemd. All of it does nothing elsewhere. */
#pragma once

#include <systemd/sd-daemon.h>

/* Takes a format, such as "READY=1" or "STATUS=%s". */
#define systemd_notify(...) sd_notifyf(0, __VA_ARGS__)

/* How often "WATCHDOG=1" is due, in seconds; 0 if there is no watchdog. */
double systemd_ping_interval(void);
