/* The number is the start times a day, plus the end; both in seconds after local midnight. */
#include "daemon/settings/quiet_hours.h"

#include "common/base/calendar.h"

int64_t quiet_hours_parse(const char *text)
{
    static const char en_dash[] = "–";
    struct span rest = span_of(text);
    int64_t start = civil_take_clock(&rest);

    rest = span_trim(rest);
    if (span_starts(rest, en_dash))
        rest.start += strlen(en_dash);
    else if (!span_take_byte(&rest, '-'))
        return UNKNOWN;
    rest = span_trim(rest);

    int64_t end = span_is(rest, "24:00") ? 0 : civil_take_clock(&rest);

    if (start == UNKNOWN || end == UNKNOWN || start >= DAY || end >= DAY || start == end ||
        (span_length(rest) > 0 && !span_is(rest, "24:00")))
        return UNKNOWN;
    return start * DAY + end;
}

struct label quiet_hours_label(int64_t hours)
{
    int start = (int)(hours / DAY / MINUTE);
    int end = (int)(hours % DAY / MINUTE);

    return label_printf("%02d:%02d-%02d:%02d", start / 60, start % 60, end / 60, end % 60);
}

int64_t quiet_hours_end(int64_t hours, int64_t moment)
{
    if (hours == UNKNOWN)
        return UNKNOWN;

    int64_t civil = civil_from_unix(moment);
    int64_t length = (hours % DAY - hours / DAY + DAY) % DAY;
    int64_t passed = (civil - hours / DAY) % DAY;

    if (passed >= length)
        return UNKNOWN;
    /* An hour repeats when summer time ends, and civil_to_unix may choose the one that has passed.
     */
    return MAX(civil_to_unix(civil + length - passed), moment + 1);
}
