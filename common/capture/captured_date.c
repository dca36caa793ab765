#include "common/capture/captured_date.h"

#include "common/base/calendar.h"

struct date_parts {
    int64_t year;
    int64_t month;
    int64_t day;
    int64_t date; /* civil seconds, when one word held the whole date */
    int64_t clock;
    struct span zone;
};

static int64_t month_number(struct span word)
{
    static const char names[] = "janfebmaraprmayjunjulaugsepoctnovdec";

    if (span_length(word) < 3)
        return UNKNOWN;
    const char lower[] = {(char)(word.start[0] | ' '), (char)(word.start[1] | ' '),
                          (char)(word.start[2] | ' ')};
    for (int64_t month = 0; month < 12; month++)
        if (memcmp(lower, names + 3 * month, 3) == 0)
            return month + 1;
    return UNKNOWN;
}

/* "SAST" or "+02", and not "Mon". */
static bool looks_like_zone(struct span word)
{
    size_t length = span_length(word);

    if (length >= 3 && (*word.start == '+' || *word.start == '-'))
        return length <= 6 && is_digit(word.start[1]) &&
               span_number((struct span){word.end - 2, word.end}) != UNKNOWN;
    for (const char *at = word.start; at < word.end; at++)
        if (*at < 'A' || *at > 'Z')
            return false;
    return span_is(word, "Z") || (length >= 3 && length <= 5);
}

/* "09:41:01", perhaps with a fraction and a zone: "09:41:01.25+02:00". */
static void read_clock(struct span word, struct date_parts *parts)
{
    parts->clock = civil_take_clock(&word);
    if (span_take_byte(&word, '.'))
        span_take_number(&word);
    if (looks_like_zone(word))
        parts->zone = word;
}

/* "2025-08-25", "2025-08-25T09:41:01" or "25.08.2025". */
static void read_numeric_date(struct span word, struct date_parts *parts)
{
    struct span date = span_split(&word, 'T');
    struct span dotted = date;
    int64_t day = span_number(span_split(&dotted, '.'));
    int64_t month = span_number(span_split(&dotted, '.'));

    parts->date =
        dotted.start ? civil_from_date(span_number(dotted), month, day) : civil_take(&date);
    if (word.start)
        read_clock(word, parts);
}

static void read_word(struct span word, struct date_parts *parts)
{
    struct span rest = word;
    int64_t number = span_take_number(&rest);

    if (number != UNKNOWN) {
        if (span_starts(rest, ":"))
            read_clock(word, parts);
        else if (span_length(rest) > 2)
            read_numeric_date(word, parts);
        else if (number > 31)
            parts->year = number;
        else
            parts->day = number;
    } else if (parts->clock != UNKNOWN && (span_is(word, "AM") || span_is(word, "am"))) {
        parts->clock %= DAY / 2;
    } else if (parts->clock != UNKNOWN && (span_is(word, "PM") || span_is(word, "pm"))) {
        parts->clock = parts->clock % (DAY / 2) + DAY / 2;
    } else if (parts->clock != UNKNOWN && !parts->zone.start && looks_like_zone(word)) {
        parts->zone = word;
    } else {
        /* The last one wins: in French and Spanish, "mar" is also Tuesday. */
        int64_t month = month_number(word);

        parts->month = month == UNKNOWN ? parts->month : month;
    }
}

int64_t captured_date_parse(struct span text, struct span *zone)
{
    struct date_parts parts = {UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, {0}};

    while (text.start < text.end) {
        struct span word = {text.start, text.start};

        while (word.end < text.end && !is_space(*word.end) && *word.end != ',')
            word.end++;
        if (word.end > word.start)
            read_word(word, &parts);
        text.start = word.end < text.end ? word.end + 1 : text.end;
    }
    *zone = parts.zone;
    if (parts.date == UNKNOWN)
        parts.date = civil_from_date(parts.year, parts.month, parts.day);
    return parts.date == UNKNOWN || parts.clock == UNKNOWN ? UNKNOWN : parts.date + parts.clock;
}
