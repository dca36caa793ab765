#include "common/base/calendar.h"

#include <pthread.h>
#include <time.h>

int64_t civil_from_date(int64_t year, int64_t month, int64_t day)
{
    /* timegm is slow, and a capture names the same day again and again. */
    static _Thread_local int64_t last_date;
    static _Thread_local int64_t last_civil;

    if (year < 1970 || year > 9999 || month < 1 || month > 12 || day < 1 || day > 31)
        return UNKNOWN;
    if (year * 10000 + month * 100 + day == last_date)
        return last_civil;

    struct tm date = {.tm_year = (int)year - 1900, .tm_mon = (int)month - 1, .tm_mday = (int)day};
    int64_t civil = timegm(&date);

    last_date = year * 10000 + month * 100 + day;
    last_civil = date.tm_mday == day ? civil : UNKNOWN;
    return last_civil;
}

int64_t civil_take_clock(struct span *text)
{
    int64_t hour = span_take_number(text);
    int64_t minute = span_take_byte(text, ':') ? span_take_number(text) : UNKNOWN;
    int64_t second = span_take_byte(text, ':') ? span_take_number(text) : 0;

    if (hour < 0 || hour > 23 || minute < 0 || minute > 59 || second < 0 || second > 60)
        return UNKNOWN;
    return hour * HOUR + minute * MINUTE + second;
}

int64_t civil_take(struct span *text)
{
    int64_t year = span_take_number(text);
    char separator = span_starts(*text, "/") ? '/' : '-';
    int64_t month = span_take_byte(text, separator) ? span_take_number(text) : UNKNOWN;
    int64_t day = span_take_byte(text, separator) ? span_take_number(text) : UNKNOWN;
    int64_t date = civil_from_date(year, month, day);

    if (date == UNKNOWN || span_length(*text) < 2 || !is_digit(text->start[1]) ||
        (*text->start != 'T' && *text->start != ' '))
        return date;
    text->start++;
    int64_t clock = civil_take_clock(text);
    return clock == UNKNOWN ? UNKNOWN : date + clock;
}

int64_t civil_from_unix(int64_t unix_seconds)
{
    time_t moment = (time_t)unix_seconds;
    struct tm local;

    return localtime_r(&moment, &local) ? unix_seconds + local.tm_gmtoff : unix_seconds;
}

int64_t civil_to_unix(int64_t civil)
{
    /* mktime reads the zone again each time, under a lock that ThreadSanitizer cannot see. */
    static pthread_mutex_t zone_lock = PTHREAD_MUTEX_INITIALIZER;
    time_t moment = (time_t)civil;
    struct tm fields;

    if (!gmtime_r(&moment, &fields))
        return UNKNOWN;
    fields.tm_isdst = -1;
    pthread_mutex_lock(&zone_lock);
    moment = mktime(&fields);
    pthread_mutex_unlock(&zone_lock);
    return moment;
}

struct label civil_label(int64_t civil)
{
    time_t moment = (time_t)civil;
    struct tm fields;
    struct label label = {"?"};

    if (gmtime_r(&moment, &fields))
        strftime(label.text, sizeof(label.text), "%Y-%m-%d %H:%M:%S", &fields);
    return label;
}

struct label civil_date_label(int64_t civil)
{
    return label_printf("%.10s", civil_label(civil).text);
}

struct label utc_label(int64_t unix_seconds)
{
    struct label label = label_printf("%sZ", civil_label(unix_seconds).text);

    *strchrnul(label.text, ' ') = 'T';
    return label;
}

struct label local_label(int64_t unix_seconds)
{
    return civil_label(civil_from_unix(unix_seconds));
}

int64_t calendar_parse(const char *text)
{
    struct span rest = span_trim(span_of(text));
    int64_t civil = civil_take(&rest);
    int64_t offset;

    if (civil == UNKNOWN)
        return UNKNOWN;
    if (span_length(rest) == 0)
        return civil_to_unix(civil);
    return zone_offset(span_trim(rest), &offset) ? MAX(civil - offset, 0) : UNKNOWN;
}

static bool numeric_offset(struct span zone, int64_t *offset)
{
    bool west = span_take_byte(&zone, '-');

    if (!west && !span_take_byte(&zone, '+'))
        return false;
    const char *digits = zone.start;
    int64_t hours = span_take_number(&zone);
    int64_t minutes = 0;

    if (zone.start - digits == 4) {
        minutes = hours % 100;
        hours /= 100;
    } else if (span_take_byte(&zone, ':')) {
        minutes = span_take_number(&zone);
    }
    if (span_length(zone) > 0 || hours < 0 || hours > 14 || minutes < 0 || minutes > 59)
        return false;
    *offset = (west ? -1 : 1) * (hours * HOUR + minutes * MINUTE);
    return true;
}

bool zone_offset(struct span zone, int64_t *offset)
{
    static const struct {
        const char *name;
        int64_t minutes;
    } zones[] = {
        {"Z", 0},      {"UTC", 0},    {"GMT", 0},    {"WET", 0},    {"WEST", 60},  {"BST", 60},
        {"CET", 60},   {"WAT", 60},   {"CEST", 120}, {"EET", 120},  {"SAST", 120}, {"CAT", 120},
        {"EEST", 180}, {"EAT", 180},  {"MSK", 180},  {"PKT", 300},  {"HKT", 480},  {"AWST", 480},
        {"JST", 540},  {"KST", 540},  {"ACST", 570}, {"AEST", 600}, {"ACDT", 630}, {"AEDT", 660},
        {"NZST", 720}, {"NZDT", 780}, {"EDT", -240}, {"EST", -300}, {"CDT", -300}, {"MDT", -360},
        {"MST", -420}, {"PDT", -420}, {"PST", -480}, {"HST", -600},
    };

    for (size_t i = 0; i < ARRAY_SIZE(zones); i++) {
        if (span_is(zone, zones[i].name)) {
            *offset = zones[i].minutes * MINUTE;
            return true;
        }
    }
    return numeric_offset(zone, offset);
}

int64_t calendar_parse_since(const char *text, int64_t now)
{
    int64_t ago_ms = duration_parse(text);

    if (ago_ms != UNKNOWN)
        return MAX(now - ago_ms / SECOND_MS, 0);
    return MAX(calendar_parse(text), UNKNOWN);
}

int64_t calendar_next_time_of_day(const char *text, int64_t after)
{
    struct span rest = span_trim(span_of(text));
    int64_t clock = civil_take_clock(&rest);
    int64_t civil = civil_from_unix(after);

    if (clock == UNKNOWN || span_length(rest) > 0)
        return UNKNOWN;
    return civil_to_unix(civil - civil % DAY + clock + (clock <= civil % DAY ? DAY : 0));
}
