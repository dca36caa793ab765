/* quiet_hours.h - a stretch of each day, such as 22:00-07:00, as one number; UNKNOWN for none. */
#pragma once

#include "common/base/units.h"

/* UNKNOWN if the text is no such stretch, or an empty one. */
int64_t quiet_hours_parse(const char *text);
struct label quiet_hours_label(int64_t hours);
/* When the stretch that holds `moment` ends, both as Unix time; UNKNOWN if none holds it. */
int64_t quiet_hours_end(int64_t hours, int64_t moment);
