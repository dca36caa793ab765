/* systemd.h - what a Type=notify service tells systemd. All of it does nothing elsewhere.
 * The protocol is one datagram. libsystemd has no static form, which the portable program would
 * need. */
#pragma once

#include "common/base/base.h"

/* Takes a format, such as "READY=1" or "STATUS=%s". */
void systemd_notify(const char *format, ...) PRINTF_LIKE(1);

/* How often "WATCHDOG=1" is due, in seconds; 0 if there is no watchdog. */
double systemd_ping_interval(void);
