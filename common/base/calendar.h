/* calendar.h - dates and times of day, in seconds.
 * "Civil" seconds count a wall-clock reading as if it were UTC: they can be compared and
 * subtracted without knowing the zone. */
#pragma once

#include "common/base/span.h"
#include "common/base/units.h"

/* UNKNOWN for a date that does not exist, or one outside 1970 to 9999. */
int64_t civil_from_date(int64_t year, int64_t month, int64_t day);

/* Takes "H:MM" or "H:MM:SS" off the front: seconds since midnight, or UNKNOWN. */
int64_t civil_take_clock(struct span *text);
/* Takes "YYYY-MM-DD" off the front, and a clock time if one follows a T or a space. */
int64_t civil_take(struct span *text);

/* Between this machine's wall clock and Unix time. */
int64_t civil_from_unix(int64_t unix_seconds);
int64_t civil_to_unix(int64_t civil);

struct label civil_label(int64_t civil);      /* 2025-08-25 09:41:10 */
struct label civil_date_label(int64_t civil); /* 2025-08-25 */
struct label utc_label(int64_t unix_seconds); /* 2025-08-25T07:41:10Z */
/* As civil_label, on this machine's wall clock. */
struct label local_label(int64_t unix_seconds);

/* A date with an optional time, on this machine's wall clock unless it ends in Z, UTC or an
 * offset. Returns Unix time, or UNKNOWN. */
int64_t calendar_parse(const char *text);
/* As calendar_parse, but a duration is taken too, as that long before `now`. */
int64_t calendar_parse_since(const char *text, int64_t now);
/* The first moment after `after` at which this machine's wall clock shows `text`, such as "17:00".
 * Both are Unix time. UNKNOWN if it is no time of day. */
int64_t calendar_next_time_of_day(const char *text, int64_t after);

/* Seconds east of UTC for "UTC", "SAST", "+02" or "-03:30". False for an abbreviation that is
 * unknown, or that several zones share. */
bool zone_offset(struct span zone, int64_t *offset);
