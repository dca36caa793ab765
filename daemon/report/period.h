/* period.h - the time that a report is about, and the time that it is compared with.
 * Days and months are those of this machine's zone. */
#pragma once

#include "common/base/stretches.h"

struct period {
    struct stretch current;
    struct stretch previous; /* it ends where `current` starts */
};

/* It is compared with the period of equal length before it. */
struct period period_between(int64_t since, int64_t before);
/* The calendar month that holds the moment. It is compared with the month before. */
struct period period_of_month(int64_t moment);
/* The calendar day that holds the moment. It has 23 or 25 hours when the clocks change. */
struct stretch period_day_of(int64_t moment);
bool period_is_day_start(int64_t moment);
