#include "daemon/report/period.h"

#include <time.h>

#include "common/base/calendar.h"

struct period period_between(int64_t since, int64_t before)
{
    return (struct period){{since, before}, {MAX(since - (before - since), 0), since}};
}

/* When the month starts that is `later` months after the one of `date`. */
static int64_t month_start(struct tm date, int later)
{
    struct tm first = {.tm_year = date.tm_year, .tm_mon = date.tm_mon + later, .tm_mday = 1};

    return MAX(civil_to_unix(timegm(&first)), 0);
}

struct period period_of_month(int64_t moment)
{
    struct tm date = {0};

    gmtime_r(&(time_t){civil_from_unix(moment)}, &date);
    return (struct period){{month_start(date, 0), month_start(date, 1)},
                           {month_start(date, -1), month_start(date, 0)}};
}

struct stretch period_day_of(int64_t moment)
{
    int64_t midnight = civil_from_unix(moment) / DAY * DAY;

    /* Where the clocks change at midnight, that reading is missing or comes twice. */
    return (struct stretch){MIN(civil_to_unix(midnight), moment),
                            MAX(civil_to_unix(midnight + DAY), moment + 1)};
}

bool period_is_day_start(int64_t moment)
{
    return period_day_of(moment).since == moment;
}
