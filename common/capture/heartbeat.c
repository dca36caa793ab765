#include "common/capture/heartbeat.h"

#include <inttypes.h>
#include <stdio.h>

#include "common/base/text.h"

#define BANNER "jobherald heartbeat\n"

void heartbeat_set_line(char line[HEARTBEAT_LINE_BYTES], const char *text)
{
    char *harmless = text_harmless(text, HEARTBEAT_LINE_BYTES - 1);

    snprintf(line, HEARTBEAT_LINE_BYTES, "%s", harmless);
    free(harmless);
}

struct stretches covered_ends_to_set(const struct covered_ends *ends)
{
    struct stretches set = {0};

    for (size_t i = 0; i < ends->count; i++)
        stretches_add(&set, ends->items[i]);
    return set;
}

struct covered_ends covered_ends_of_set(const struct stretches *set)
{
    struct covered_ends ends = {.count = MIN(set->count, MAX_COVERED_STRETCHES)};

    for (size_t i = 0; i < ends.count; i++)
        ends.items[i] = set->items[set->count - ends.count + i];
    return ends;
}

/* "1767225600-1767312000,1767398400-1767484800" */
static struct covered_ends read_covered(struct span list)
{
    struct stretches set = {0};

    while (span_length(list) > 0) {
        struct span item = span_split(&list, ',');
        int64_t since = span_number(span_split(&item, '-'));

        if (since != UNKNOWN)
            stretches_add(&set, (struct stretch){since, span_number(item)});
    }

    struct covered_ends ends = covered_ends_of_set(&set);

    stretches_free(&set);
    return ends;
}

void heartbeat_write(const struct heartbeat *heartbeat, struct buffer *out)
{
    buffer_printf(
        out, BANNER "good_round_ms=%" PRId64 "\nperiod_ms=%" PRId64 "\nstopped=%d\nfailure=%s\n",
        heartbeat->good_round_ms, heartbeat->period_ms, heartbeat->stopped, heartbeat->failure);
    buffer_printf(out, "once=%d\nsees_no_jobs=%d\naccounting_failure=%s\n", heartbeat->once,
                  heartbeat->sees_no_jobs, heartbeat->accounting_failure);
    if (heartbeat->logs.is_known)
        buffer_printf(out, "logs=%s\nlacks_rights=%d\nhomes_hidden=%d\n",
                      log_reading_name(heartbeat->logs.level), heartbeat->logs.lacks_rights,
                      heartbeat->logs.homes_hidden);
    for (size_t i = 0; i < heartbeat->covered.count; i++)
        buffer_printf(out, "%s%" PRId64 "-%" PRId64,
                      i > 0 ? "," : "covered=", heartbeat->covered.items[i].since,
                      heartbeat->covered.items[i].before);
    if (heartbeat->covered.count > 0)
        buffer_add(out, "\n");
}

static void read_line(char line[HEARTBEAT_LINE_BYTES], struct span value)
{
    char *text = xstrndup(value.start, span_length(value));

    heartbeat_set_line(line, text);
    free(text);
}

bool heartbeat_parse(struct span text, struct heartbeat *heartbeat)
{
    *heartbeat = (struct heartbeat){.good_round_ms = UNKNOWN};
    if (!span_starts(text, BANNER) || span_length(text) > MAX_HEARTBEAT_BYTES)
        return false;
    while (span_find_byte(text, '\n')) {
        struct span value = span_split(&text, '\n');
        struct span key = span_split(&value, '=');

        if (span_is(key, "good_round_ms")) {
            heartbeat->good_round_ms = span_number(value);
        } else if (span_is(key, "period_ms")) {
            heartbeat->period_ms = span_number(value);
        } else if (span_is(key, "stopped")) {
            heartbeat->stopped = span_is(value, "1");
        } else if (span_is(key, "once")) {
            heartbeat->once = span_is(value, "1");
        } else if (span_is(key, "sees_no_jobs")) {
            heartbeat->sees_no_jobs = span_is(value, "1");
        } else if (span_is(key, "logs") && value.start) {
            heartbeat->logs.is_known = log_reading_from_name(value, &heartbeat->logs.level);
        } else if (span_is(key, "lacks_rights")) {
            heartbeat->logs.lacks_rights = span_is(value, "1");
        } else if (span_is(key, "homes_hidden")) {
            heartbeat->logs.homes_hidden = span_is(value, "1");
        } else if (span_is(key, "covered")) {
            heartbeat->covered = read_covered(value);
        } else if (span_is(key, "failure") && value.start) {
            read_line(heartbeat->failure, value);
        } else if (span_is(key, "accounting_failure") && value.start) {
            read_line(heartbeat->accounting_failure, value);
        }
    }
    return heartbeat->good_round_ms != UNKNOWN && heartbeat->period_ms > 0;
}
