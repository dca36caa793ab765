#include "common/base/units.h"

#include "common/base/span.h"

struct label label_printf(const char *format, ...)
{
    struct label label;

    FORMAT_INTO(label.text, format);
    return label;
}

static int64_t unit_milliseconds(struct span word)
{
    static const struct {
        const char *names;
        int64_t milliseconds;
    } units[] = {
        {"ms,msec", 1},
        {"s,sec,secs,second,seconds", SECOND_MS},
        {"m,min,mins,minute,minutes", MINUTE_MS},
        {"h,hr,hour,hours", HOUR_MS},
        {"d,day,days", DAY_MS},
        {"w,week,weeks", 7 * DAY_MS},
    };

    for (size_t i = 0; i < ARRAY_SIZE(units); i++)
        if (span_in_list(word, units[i].names))
            return units[i].milliseconds;
    return UNKNOWN;
}

#define LONGEST_MS (100.0 * 365 * (double)DAY_MS)

/* Negative if it is no duration. */
static double read_duration(const char *text)
{
    struct span rest = span_trim(span_of(text));
    double total = 0;

    if (span_is(rest, "0"))
        return 0;
    do {
        double amount = 0;

        if (rest.start == rest.end || !is_digit(*rest.start))
            return UNKNOWN;
        while (rest.start < rest.end && is_digit(*rest.start))
            amount = amount * 10 + (*rest.start++ - '0');
        if (span_take_byte(&rest, '.')) {
            double place = 1;

            while (rest.start < rest.end && is_digit(*rest.start)) {
                place /= 10;
                amount += place * (*rest.start++ - '0');
            }
        }
        rest = span_trim(rest);
        struct span word = {rest.start, rest.start};
        while (word.end < rest.end && is_letter(*word.end))
            word.end++;
        int64_t unit = unit_milliseconds(word);
        if (unit == UNKNOWN)
            return UNKNOWN;
        total += amount * (double)unit;
        rest = span_trim((struct span){word.end, rest.end});
    } while (rest.start < rest.end);

    return total;
}

int64_t duration_parse(const char *text)
{
    double total = read_duration(text);

    return total < 0 || total > LONGEST_MS ? UNKNOWN : (int64_t)(total + 0.5);
}

bool duration_is_too_long(const char *text)
{
    return read_duration(text) > LONGEST_MS;
}

struct label duration_label(int64_t seconds)
{
    static const struct {
        int64_t seconds;
        char letter;
    } units[] = {{DAY, 'd'}, {HOUR, 'h'}, {MINUTE, 'm'}, {1, 's'}};

    for (size_t i = 0; i + 1 < ARRAY_SIZE(units); i++) {
        long long large = seconds / units[i].seconds;
        long long small = seconds % units[i].seconds / units[i + 1].seconds;

        if (large > 0 && small > 0)
            return label_printf("%lld%c %lld%c", large, units[i].letter, small,
                                units[i + 1].letter);
        if (large > 0)
            return label_printf("%lld%c", large, units[i].letter);
    }
    return label_printf("%llds", (long long)MAX(seconds, 0));
}

/* The number alone, with one decimal unless that is a zero. */
static struct label scale_size(int64_t bytes, const char **unit)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB"};
    double amount = (double)bytes;
    size_t index = 0;

    for (; amount >= 1024 && index + 1 < ARRAY_SIZE(units); index++)
        amount /= 1024;
    *unit = units[index];

    struct label number = label_printf("%.1f", amount);
    size_t length = strlen(number.text);
    if (number.text[length - 1] == '0')
        number.text[length - 2] = '\0';
    return number;
}

struct label size_label(int64_t bytes)
{
    const char *unit;
    struct label number = scale_size(bytes, &unit);

    return label_printf("%s %s", number.text, unit);
}

struct label size_share_label(int64_t part, int64_t whole)
{
    const char *part_unit;
    const char *whole_unit;
    struct label part_number = scale_size(part, &part_unit);
    struct label whole_number = scale_size(whole, &whole_unit);

    if (part_unit != whole_unit)
        part_number = size_label(part);
    return label_printf("%s of %s %s", part_number.text, whole_number.text, whole_unit);
}
