#include "common/capture/values.h"

#include "common/base/calendar.h"
#include "common/model/event_kind.h"

enum {
    MAX_COUNT = 1000000000 /* keeps sums and products of counts far from overflow */
};

bool value_is_nothing(struct span value)
{
    return span_length(value) == 0 || span_is(value, "(null)") || span_is(value, "N/A");
}

int64_t value_duration(struct span value)
{
    int64_t days = 0;
    int64_t hours = span_take_number(&value);

    if (span_take_byte(&value, '-')) {
        days = hours;
        hours = span_take_number(&value);
    }
    int64_t minutes = span_take_byte(&value, ':') ? span_take_number(&value) : UNKNOWN;
    int64_t seconds = span_take_byte(&value, ':') ? span_number(value) : UNKNOWN;

    if (days < 0 || days > MAX_COUNT || hours < 0 || hours > MAX_COUNT || minutes < 0 ||
        minutes > 59 || seconds < 0 || seconds > 59)
        return UNKNOWN;
    return days * DAY + hours * HOUR + minutes * MINUTE + seconds;
}

int64_t value_time(struct span value, int64_t captured_at, const char *zone)
{
    const size_t iso_length = strlen("2025-08-25T08:24:19");
    const size_t unix_length = strlen("1756103059");
    const size_t clock_length = strlen("08:24:19");
    size_t length = span_length(value);

    if (length >= iso_length)
        return civil_take(&value);
    if (length == unix_length && span_number(value) != UNKNOWN) {
        int64_t offset = 0;

        zone_offset(span_of(zone), &offset);
        return MAX(span_number(value) + offset, 0);
    }
    if (length == clock_length && captured_at != UNKNOWN) {
        int64_t clock = civil_take_clock(&value);

        if (clock != UNKNOWN && span_length(value) == 0)
            return captured_at - captured_at % DAY + clock;
    }
    return UNKNOWN;
}

int64_t value_size(struct span value, int64_t bare_unit)
{
    static const char suffixes[] = "KMGTP";
    const double largest = 1e17;
    int64_t whole = span_take_number(&value);
    double digits = (double)whole;
    double divisor = 1;
    int64_t unit = bare_unit;

    if (whole == UNKNOWN)
        return UNKNOWN;
    if (value.start == value.end && bare_unit == 1)
        return digits < largest ? whole : UNKNOWN;
    if (span_take_byte(&value, '.') || span_take_byte(&value, ',')) {
        for (; value.start < value.end && is_digit(*value.start); value.start++) {
            digits = digits * 10 + (*value.start - '0');
            divisor *= 10;
        }
    }
    if (value.start < value.end) {
        const char *suffix = memchr(suffixes, *value.start, strlen(suffixes));

        if (!suffix)
            return UNKNOWN;
        unit = INT64_C(1024) << (10 * (suffix - suffixes));
    }
    double bytes = digits * (double)unit;

    if (divisor > 1)
        bytes /= divisor;
    return bytes < largest ? (int64_t)bytes : UNKNOWN;
}

struct span value_tres(struct span list, const char *name)
{
    while (list.start) {
        struct span item = span_split(&list, ',');

        if (span_is(span_split(&item, '='), name))
            return item;
    }
    return (struct span){0};
}

/* "gres/gpu:a100=2", "gres:gpu:2", "gpu:a100:2(IDX:0-1)", "gpu". 0 for any other resource. */
static int64_t gpus_in_item(struct span item, struct span *type)
{
    item = span_split(&item, '(');
    if (span_starts(item, "gres/") || span_starts(item, "gres:"))
        item.start += strlen("gres/");

    struct span name = span_split(&item, '=');
    if (!span_is(span_split(&name, ':'), "gpu"))
        return 0;

    int64_t count = item.start ? span_number(item) : 1;
    while (name.start) {
        struct span part = span_split(&name, ':');

        if (!item.start && !name.start && span_number(part) != UNKNOWN)
            count = span_number(part);
        else if (span_length(part) > 0)
            *type = part;
    }
    return count > 0 && count < MAX_COUNT ? count : 0;
}

int64_t value_gpus(struct span list, struct span *type)
{
    struct span only_type = {0};
    int64_t untyped = 0;
    int64_t typed = 0;

    while (list.start) {
        struct span item_type = {0};
        int64_t count = gpus_in_item(span_split(&list, ','), &item_type);

        if (count > 0 && item_type.start) {
            only_type = typed == 0 ? item_type : (struct span){0};
            typed += count;
        } else {
            untyped += count;
        }
    }
    if (only_type.start)
        *type = only_type;
    /* TRES counts the same GPUs once without their type and once with it. */
    return MIN(MAX(untyped, typed), MAX_COUNT);
}

int64_t value_mail_events(struct span list)
{
    int64_t events = list.start ? 0 : UNKNOWN;

    if (span_find(list, "ARRAY_TASKS"))
        events |= MAIL_ARRAY_TASKS;

    while (list.start)
        events |= event_set_of_mail_type(span_split(&list, ','));
    return events;
}

int64_t value_lower_bound(struct span value)
{
    int64_t number = span_take_number(&value);

    return number > MAX_COUNT / 10 ? UNKNOWN : number;
}

int64_t value_exit_code(struct span value)
{
    return span_number(span_split(&value, ':'));
}

int64_t value_signal(struct span value)
{
    span_split(&value, ':');
    return span_number(value);
}

bool value_flag(struct span value)
{
    return span_is(value, "Yes") || span_number(value) > 0;
}

int64_t value_run_time(struct span value)
{
    int64_t seconds = value_duration(value);

    return seconds >= INT64_C(30) * 365 * DAY ? 0 : seconds;
}

int64_t value_mebibytes(struct span value)
{
    return value_size(value, 1024 * 1024);
}

int64_t value_memory_per_gpu(struct span value)
{
    const char *number = value.end;

    if (!span_find(value, "gpu"))
        return UNKNOWN;
    while (number > value.start && number[-1] != ':' && number[-1] != '=')
        number--;
    return value_mebibytes((struct span){number, value.end});
}

bool value_is_time(struct span value)
{
    return !value_is_nothing(value) && !span_is(value, "None") && !span_is(value, "Unknown");
}

int64_t value_cpu_time(struct span value)
{
    struct span whole = span_split(&value, '.');
    struct span seconds = whole;
    int64_t minutes = span_number(span_split(&seconds, ':'));

    if (minutes != UNKNOWN && minutes < 60 && span_number(seconds) != UNKNOWN)
        return minutes * MINUTE + MIN(span_number(seconds), MINUTE);

    int64_t time = value_duration(whole);

    /* Slurm shows an unset counter as some 10^11 days. */
    return time < INT64_C(1) << 40 ? time : UNKNOWN;
}

int64_t value_tres_figure(struct span list, const char *name)
{
    int64_t value = value_size(value_tres(list, name), 1);

    return value < LARGEST_FIGURE ? value : UNKNOWN;
}
