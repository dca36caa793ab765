#include "cli/html/wording.h"

#include <inttypes.h>
#include <time.h>

#include "common/base/text.h"

static struct label with_commas(struct label digits)
{
    struct label grouped = {""};
    size_t length = 0;

    for (const char *at = digits.text; *at && length + 2 < sizeof(grouped.text); at++) {
        if (at > digits.text && strlen(at) % 3 == 0)
            grouped.text[length++] = ',';
        grouped.text[length++] = *at;
    }
    return grouped;
}

struct label count_words(int64_t count)
{
    return with_commas(label_printf("%" PRId64, count));
}

struct label hours_words(double hours)
{
    if (hours == 0 || hours >= 100)
        return with_commas(label_printf("%.0f", hours));
    if (hours < 0.01)
        return label_printf("under 0.01");
    return label_printf("%.*f", hours >= 1 ? 1 : 2, hours);
}

struct label percent_words(double part, double whole)
{
    double percent = 100 * part / whole;

    if (percent == 0 || percent >= 100)
        return label_printf("%.0f%%", percent);
    if (percent < 0.05)
        return label_printf("under 0.1%%");
    if (percent >= 99.95)
        return label_printf("over 99.9%%");
    return label_printf("%.1f%%", percent);
}

static const char *const months[] = {"January",   "February", "March",    "April",
                                     "May",       "June",     "July",     "August",
                                     "September", "October",  "November", "December"};

static struct tm parts_of(int64_t civil)
{
    struct tm parts = {0};

    gmtime_r(&(time_t){civil}, &parts);
    return parts;
}

struct label date_words(int64_t civil)
{
    struct tm date = parts_of(civil);

    return label_printf("%d %s %d", date.tm_mday, months[date.tm_mon], date.tm_year + 1900);
}

struct label short_date_words(int64_t civil)
{
    struct tm date = parts_of(civil);

    return label_printf("%d %.3s", date.tm_mday, months[date.tm_mon]);
}

struct label month_words(int64_t civil)
{
    struct tm date = parts_of(civil);

    return label_printf("%.3s %d", months[date.tm_mon], date.tm_year + 1900);
}
