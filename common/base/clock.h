/* clock.h - the time now, in milliseconds. */
#pragma once

#include <stdint.h>

/* Unix time. It can jump. */
int64_t clock_wall_ms(void);
/* Unix time as the kernel stamps it on files, which lags by a few milliseconds. */
int64_t clock_file_ms(void);
/* Since an arbitrary start. It never jumps. */
int64_t clock_monotonic_ms(void);
