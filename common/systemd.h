/* systemd.h - what a Type=notify service tells systemd. All of it does nothing elsewhere. */
#pragma once

#include "common/base.h"

void systemd_ready(void);
void systemd_reloading(void);
void systemd_stopping(void);
/* One line, for `systemctl status`. */
void systemd_status(const char *text);

/* How often systemd_ping is due, in seconds; 0 if there is no watchdog. */
double systemd_ping_interval(void);
void systemd_ping(void);
