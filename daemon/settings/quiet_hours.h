/* quiet_hours.h - a stretch of each day, such as 22:00-07:00, held in one number. UNKNOWN is none.
 */
#pragma once

#include "common/base/units.h"

/* UNKNOWN if it is no such stretch, or an empty one. */
int64_t quiet_hours_parse(const char *text);
struct label quiet_hours_label(int64_t hours);
/* When the stretch that holds `moment` ends, both as Unix time; UNKNOWN if none holds it. */
int64_t quiet_hours_end(int64_t hours, int64_t moment);
