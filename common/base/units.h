/* units.h - durations and sizes, as settings spell them and as people read them. */
#pragma once

#include "common/base/base.h"

#define SECOND_MS INT64_C(1000)
#define MINUTE_MS (60 * SECOND_MS)
#define HOUR_MS (60 * MINUTE_MS)
#define DAY_MS (24 * HOUR_MS)

enum {
    MINUTE = 60,
    HOUR = 60 * MINUTE,
    DAY = 24 * HOUR,
};

/* Short text returned by value, so that it can stand in a printf argument list. */
struct label {
    char text[80];
};

struct label label_printf(const char *format, ...) PRINTF_LIKE(1);

/* "500ms", "30s", "1.5h", "1h 30m", "7 days" or "0", in milliseconds. UNKNOWN if it is none. */
int64_t duration_parse(const char *text);
/* True if it gives UNKNOWN only because the duration is over 100 years. */
bool duration_is_too_long(const char *text);

/* The two largest units: "37s", "1h 16m", "2d". */
struct label duration_label(int64_t seconds);

/* "2.6 GiB". */
struct label size_label(int64_t bytes);
/* "2.6 of 35.7 GiB", or "4.6 MiB of 2 GiB" when the units differ. */
struct label size_share_label(int64_t part, int64_t whole);
