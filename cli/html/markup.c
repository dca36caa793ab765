#include "cli/html/markup.h"

#include <inttypes.h>
#include <time.h>

#include "common/base/calendar.h"
#include "common/base/json.h"
#include "common/base/text.h"

enum {
    MAX_NAME_BYTES = 160,
    MAX_TEXT_BYTES = 8192,
};

static void add_escaped(struct buffer *out, const char *text, size_t max_bytes)
{
    char *harmless = text_harmless(text ? text : "", max_bytes);

    for (const char *at = harmless; *at; at++) {
        if (strchr("<>&\"'", *at))
            buffer_printf(out, "&#%d;", *at);
        else
            buffer_append(out, at, 1);
    }
    free(harmless);
}

void html_add_text(struct buffer *out, const char *text)
{
    add_escaped(out, text, MAX_TEXT_BYTES);
}

void html_add_name(struct buffer *out, const char *name)
{
    buffer_add(out, "<bdi>");
    add_escaped(out, name, MAX_NAME_BYTES);
    buffer_add(out, "</bdi>");
}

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

int64_t date_member(const json_t *object, const char *name)
{
    struct span text = span_of(text_member(object, name));

    return civil_take(&text);
}

static const json_t *hours_value(const json_t *object, const char *held, const char *unit)
{
    return json_object_get(object, label_printf("%s_%s_hours", held, unit).text);
}

double hours_member(const json_t *object, const char *held, const char *unit)
{
    return json_number_value(hours_value(object, held, unit));
}

bool has_hours(const json_t *object, const char *held)
{
    return json_is_number(hours_value(object, held, "cpu"));
}

struct ratio hours_ratio(const json_t *object, const json_t *among, const char *held,
                         const char *unit)
{
    if (!has_hours(among, held))
        return (struct ratio){0};
    return (struct ratio){hours_member(object, held, unit), hours_member(among, "used", unit)};
}

struct ratio failure_ratio(const json_t *object)
{
    double failed = json_number_value(json_object_get(object, "failed"));

    return (struct ratio){failed, failed + json_number_value(json_object_get(object, "completed")) +
                                      json_number_value(json_object_get(object, "cancelled"))};
}

/* As percent_words shows it, so that a reader's own subtraction gives the same change. */
static double shown_percent(struct ratio ratio)
{
    return strtod(label_printf("%.1f", 100 * ratio.part / ratio.whole).text, NULL);
}

bool html_add_change(struct buffer *out, struct ratio now, struct ratio before)
{
    if (now.whole <= 0 || before.whole <= 0)
        return false;

    double points = shown_percent(now) - shown_percent(before);

    if (points >= 0.05)
        buffer_printf(out, "▲&nbsp;%.1f points", points);
    else if (points <= -0.05)
        buffer_printf(out, "▼&nbsp;%.1f points", -points);
    else
        buffer_add(out, "no change");
    buffer_printf(out, " <small>was %s</small>", percent_words(before.part, before.whole).text);
    return true;
}
