#include "common/capture/header.h"

#include <inttypes.h>

#include "common/base/calendar.h"
#include "common/base/units.h"
#include "common/capture/syntax.h"
#include "common/capture/values.h"

struct date_parts {
    int64_t year;
    int64_t month;
    int64_t day;
    int64_t date; /* civil seconds, when one word gave the whole date */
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

        if (month != UNKNOWN)
            parts->month = month;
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
    {"PartlyMeasured=", USAGE(activity.is_partial), false},
    {"MayAwait=", USAGE(activity.later_job), false},
    {"StalledSeconds=", USAGE(stalled_seconds), false},
    {"LogBytes=", USAGE(log.bytes), false},
    {"LogAge=", USAGE(log.age), false},
    {"LogWorkAge=", USAGE(log.work_age), false},
    {"CauseAge=", USAGE(log.cause_age), false},
    {"RankGone=", USAGE(log.rank_gone), false},
    {"LogPercent=", USAGE(log.percent), false},
    {"LogSecondsLeft=", USAGE(log.seconds_left), false},
};

struct usage usage_none(void)
{
    struct usage usage = {0};

#pragma GCC unroll 32
    for (size_t i = 0; i < ARRAY_SIZE(usage_lines); i++)
        *(int64_t *)((char *)&usage + usage_lines[i].offset) = UNKNOWN;
    return usage;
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

static const struct usage_line *find_usage_line(struct span label)
{
    /* Unrolled, each label's length is a constant, so few are compared. */
#pragma GCC unroll 32
    for (size_t i = 0; i < ARRAY_SIZE(usage_lines); i++)
        if (span_is(label, usage_lines[i].label))
            return &usage_lines[i];
    return NULL;
}

bool header_read_usage(struct span line, struct header *header)
{
    if (span_starts(line, "AveCPUFreq="))
        return true;

    const char *equals = span_find_byte(line, '=');

    if (!equals)
        return false;

    const struct usage_line *known = find_usage_line((struct span){line.start, equals + 1});

    if (!known)
        return false;
    if (!header->has_usage)
        header->usage = usage_none();
    header->has_usage = true;
    line.start = equals + 1;
    *(int64_t *)((char *)&header->usage + known->offset) = value_size(span_trim(line), 1);
    return true;
}

#define MEMBER(name) offsetof(struct snapshot, name)

static const struct {
    const char *label;
    size_t offset;
} findings[FINDING_COUNT] = {
    [FINDING_CAUSE] = {"Cause=", MEMBER(log_cause)},
    [FINDING_CAUSE_NAME] = {"CauseLabel=", MEMBER(log_cause_name)},
    [FINDING_CAUSE_SUMMARY] = {"CauseSummary=", MEMBER(log_summary)},
    [FINDING_CAUSE_ADVICE] = {"CauseAdvice=", MEMBER(log_advice)},
    [FINDING_CAUSE_LINE] = {"CauseLine=", MEMBER(log_line)},
    [FINDING_CAUSE_SHARED] = {"CauseShared=", MEMBER(log_cause_is_shared)},
    [FINDING_FACTS] = {"Facts=", MEMBER(log_facts)},
    [FINDING_FACT_SUMMARY] = {"FactSummary=", MEMBER(log_fact_summary)},
    [FINDING_FACT_ADVICE] = {"FactAdvice=", MEMBER(log_fact_advice)},
    [FINDING_EXCERPT] = {"Excerpt=", MEMBER(log_excerpt)},
    [FINDING_CANCELLED_BY] = {"CancelledBy=", MEMBER(cancelled_by)},
    [FINDING_FAILED_STEP] = {"FailedStep=", MEMBER(failed_step)},
    [FINDING_REQUEUE_CAUSE] = {"RequeueCause=", MEMBER(requeue_cause)},
    [FINDING_LEFT_NODES] = {"LeftNodes=", MEMBER(left_nodes)},
    [FINDING_EXIT_CODE_OR] = {"ExitCodeOr=", MEMBER(exit_code_or)},
    [FINDING_STEP_EXIT_CODE_OR] = {"StepExitCodeOr=", MEMBER(step_exit_code_or)},
    [FINDING_STEP_EXIT_CODE] = {"StepExitCode=", 0},
};

enum finding finding_read(struct span line, struct span *value)
{
    enum finding finding = 0;

    while (finding < FINDING_COUNT && !span_starts(line, findings[finding].label))
        finding++;
    if (finding < FINDING_COUNT)
        *value = span_trim((struct span){line.start + strlen(findings[finding].label), line.end});
    return finding;
}

const char *finding_label(enum finding finding)
{
    return findings[finding].label;
}

const char **finding_member(enum finding finding, struct snapshot *snapshot)
{
    return (const char **)((char *)snapshot + findings[finding].offset);
}
