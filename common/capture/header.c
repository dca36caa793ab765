#include "common/capture/header.h"

#include "common/base/units.h"
#include "common/capture/captured_date.h"
#include "common/capture/lines.h"
#include "common/capture/values.h"
#include <inttypes.h>

enum {
    MINUTES_BYTES = sizeof(":MM:SS") - 1
};

static const char captured[] = "captured";

#define USAGE(member) offsetof(struct usage, member)

/* Of two labels for one member, the first is written. */
static const struct usage_line {
    const char *label;
    size_t offset;
    bool in_kibibytes; /* when it is written */
} usage_lines[] = {
    {"MaxRAM=", USAGE(task_memory), true},
    {"MaxRSS=", USAGE(task_memory), true},
    {"TotalRAM=", USAGE(total_memory), true},
    {"MaxVMSize=", USAGE(virtual_memory), true},
    {"AveDiskRead=", USAGE(task_read_bytes), false},
    {"AveDiskWrite=", USAGE(task_written_bytes), false},
    {"CPUSeconds=", USAGE(activity.cpu_seconds), false},
    {"DiskRead=", USAGE(activity.read_bytes), false},
    {"DiskWrite=", USAGE(activity.written_bytes), false},
    {"StepChanges=", USAGE(activity.step_changes), false},
    {"GPUPercent=", USAGE(activity.gpu_percent), false},
    {"GPUMemory=", USAGE(activity.gpu_memory), true},
};

struct usage usage_none(void)
{
    return (struct usage){UNKNOWN, UNKNOWN,
                          UNKNOWN, UNKNOWN,
                          UNKNOWN, {false, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN}};
}

void usage_write(const struct usage *usage, struct buffer *out)
{
    for (const struct usage_line *line = usage_lines; line < usage_lines + ARRAY_SIZE(usage_lines);
         line++) {
        int64_t value = *(const int64_t *)((const char *)usage + line->offset);

        if (value == UNKNOWN || (line > usage_lines && line[-1].offset == line->offset))
            continue;
        buffer_printf(out, "%s%" PRId64 "%s\n", line->label,
                      line->in_kibibytes ? (value + 1023) / 1024 : value,
                      line->in_kibibytes ? "K" : "");
    }
}

struct header header_none(void)
{
    return (struct header){.captured_at = UNKNOWN};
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

static void keep_text(struct header *header, struct span text, const char *date)
{
    const char *colon = memrchr(date, ':', (size_t)(text.end - date));

    header->line_count = count_lines(text.start, text.end);
    if (span_length(text) > sizeof(header->text) || !colon || colon - date < 3 ||
        text.end - colon <= 3 || header->captured_at == UNKNOWN)
        return;
    /* With any other colon or time in the line, these might not be the digits that were read. */
    colon -= 3;
    if (span_find_byte((struct span){date, colon}, ':') || is_digit(colon[MINUTES_BYTES]) ||
        past_the_hour(colon) != header->captured_at % HOUR)
        return;
    memcpy(header->text, text.start, span_length(text));
    header->length = span_length(text);
    header->minutes_at = (size_t)(colon - text.start);
}

bool header_read_again(struct span text, struct header *header)
{
    size_t rest_at = header->minutes_at + MINUTES_BYTES;

    if (header->length == 0 || span_length(text) < header->length ||
        memcmp(text.start, header->text, header->minutes_at) != 0 ||
        memcmp(text.start + rest_at, header->text + rest_at, header->length - rest_at) != 0)
        return false;

    int64_t seconds = past_the_hour(text.start + header->minutes_at);
    if (seconds == UNKNOWN)
        return false;
    header->captured_at += seconds - header->captured_at % HOUR;
    header->has_usage = false;
    return true;
}

/* With HEADER_YES, gives the job's id and the line that says when it was captured. */
static enum header_match match(struct span text, struct span *job_id, struct span *date_line)
{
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
    *job_id = id;
    *date_line = (struct span){at, newline};
    return HEADER_YES;
}

enum header_match header_read(struct span text, struct header *header, const char **after)
{
    struct span id;
    struct span line;
    struct span zone = {0};
    enum header_match found = match(text, &id, &line);

    if (found != HEADER_YES)
        return found;
    *header = header_none();
    header->captured_at =
        captured_date_parse((struct span){line.start + strlen(captured), line.end}, &zone);
    keep_word(header->job_id, sizeof(header->job_id), id);
    keep_word(header->zone, sizeof(header->zone), zone);
    *after = line.end + 1;
    keep_text(header, (struct span){text.start, *after}, line.start);
    return HEADER_YES;
}

bool header_starts(struct span text)
{
    struct span id;
    struct span line;

    return span_starts(text, HEADER_MARK) && match(text, &id, &line) == HEADER_YES;
}

const char *header_find(struct span text)
{
    for (; (text.start = span_find(text, HEADER_MARK)); text.start++)
        if (header_starts(text))
            return text.start;
    return NULL;
}

bool header_read_usage(struct span line, struct header *header)
{
    /* Unrolled, each label is a constant, and is compared without a call. */
#pragma GCC unroll 16
    for (size_t i = 0; i < ARRAY_SIZE(usage_lines); i++) {
        const struct usage_line *known = &usage_lines[i];

        if (!span_starts(line, known->label))
            continue;
        if (!header->has_usage)
            header->usage = usage_none();
        header->has_usage = true;
        line.start += strlen(known->label);
        *(int64_t *)((char *)&header->usage + known->offset) = value_size(span_trim(line), 1);
        return true;
    }
    return span_starts(line, "AveCPUFreq=");
}
