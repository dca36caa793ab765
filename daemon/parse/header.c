#include "parse/header.h"

#include "common/units.h"
#include "parse/captured_date.h"
#include "parse/lines.h"
#include "parse/values.h"

enum {
    MINUTES_BYTES = sizeof(":MM:SS") - 1
};

struct envelope envelope_none(void)
{
    return (struct envelope){.captured_at = UNKNOWN, .used_memory = UNKNOWN};
}

static void keep_word(char *kept, size_t size, struct span word)
{
    size_t length = span_length(word) < size ? span_length(word) : 0;

    if (length > 0)
        memcpy(kept, word.start, length);
    kept[length] = '\0';
}

/* The seconds in ":MM:SS", or UNKNOWN. */
static int64_t past_the_hour(const char *at)
{
    if (at[0] != ':' || at[3] != ':' || at[1] > '5' || at[4] > '5' || !is_digit(at[1]) ||
        !is_digit(at[2]) || !is_digit(at[4]) || !is_digit(at[5]))
        return UNKNOWN;
    return ((at[1] - '0') * 10 + at[2] - '0') * 60 + (at[4] - '0') * 10 + at[5] - '0';
}

static void keep_text(struct envelope *envelope, struct span header, const char *date)
{
    const char *colon = memrchr(date, ':', (size_t)(header.end - date));

    envelope->line_count = count_lines(header.start, header.end);
    if (span_length(header) > sizeof(envelope->text) || !colon || colon - date < 3 ||
        header.end - colon <= 3 || envelope->captured_at == UNKNOWN)
        return;
    /* With any other colon or time in the line, these might not be the digits that were read. */
    colon -= 3;
    if (span_find_byte((struct span){date, colon}, ':') || is_digit(colon[MINUTES_BYTES]) ||
        past_the_hour(colon) != envelope->captured_at % HOUR)
        return;
    memcpy(envelope->text, header.start, span_length(header));
    envelope->length = span_length(header);
    envelope->minutes_at = (size_t)(colon - header.start);
}

bool envelope_read_again(struct span text, struct envelope *envelope)
{
    size_t rest_at = envelope->minutes_at + MINUTES_BYTES;

    if (envelope->length == 0 || span_length(text) < envelope->length ||
        memcmp(text.start, envelope->text, envelope->minutes_at) != 0 ||
        memcmp(text.start + rest_at, envelope->text + rest_at, envelope->length - rest_at) != 0)
        return false;

    int64_t seconds = past_the_hour(text.start + envelope->minutes_at);
    if (seconds == UNKNOWN)
        return false;
    envelope->captured_at += seconds - envelope->captured_at % HOUR;
    envelope->used_memory = UNKNOWN;
    return true;
}

enum header_match envelope_read_header(struct span text, struct envelope *envelope,
                                       const char **after)
{
    static const char captured[] = "captured";
    const char *end = within(text.start, text.end, MAX_HEADER_BYTES).end;
    enum header_match unfinished = span_length(text) < MAX_HEADER_BYTES ? HEADER_TORN : HEADER_NO;
    struct span id = {skip_blanks(text.start + strlen(HEADER_MARK), end), NULL};

    id.end = word_end(id.start, end);
    const char *at = line_end(id.end, end);
    while (at < end && *at == '\n')
        at = skip_blanks(at + 1, end);

    const char *newline = line_end(at, end);
    if (newline == end)
        return unfinished;
    if ((size_t)(newline - at) < strlen(captured) ||
        strncasecmp(at, captured, strlen(captured)) != 0)
        return HEADER_NO;

    struct span zone = {0};
    *envelope = envelope_none();
    envelope->captured_at = captured_parse((struct span){at + strlen(captured), newline}, &zone);
    keep_word(envelope->job_id, sizeof(envelope->job_id), id);
    keep_word(envelope->zone, sizeof(envelope->zone), zone);
    *after = newline + 1;
    keep_text(envelope, (struct span){text.start, *after}, at);
    return HEADER_YES;
}

bool envelope_starts(struct span text)
{
    struct envelope unused;
    const char *after;

    return span_starts(text, HEADER_MARK) &&
           envelope_read_header(text, &unused, &after) == HEADER_YES;
}

const char *envelope_find_header(struct span text)
{
    for (; (text.start = span_find(text, HEADER_MARK)); text.start++)
        if (envelope_starts(text))
            return text.start;
    return NULL;
}

bool envelope_read_usage(struct span line, struct envelope *envelope)
{
    if (span_starts(line, "MaxRAM=") || span_starts(line, "MaxRSS=")) {
        line.start += strlen("MaxRAM=");
        envelope->used_memory = value_size(span_trim(line), 1);
        return true;
    }
    return span_starts(line, "MaxVMSize=") || span_starts(line, "AveCPUFreq=") ||
           span_starts(line, "AveDisk");
}
