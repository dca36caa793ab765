/* pause_meter.h - the longest pause of the daemon's loop, as systemd's watchdog would see it. */
#pragma once

/* Daemons that are started from now on ping every few milliseconds. */
void pause_meter_start(void);
void pause_meter_stop(void);

/* The longest time between two pings since the last call, in milliseconds. */
double pause_meter_take(void);
