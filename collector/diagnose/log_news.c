/* A line is judged by the look that sees its end, so it does not matter where looks cut the text.
 * Patterns are slow, so this file gives live_lines.c as few lines as it can. */
#include "collector/diagnose/log_news.h"

#include "collector/diagnose/describe.h"
#include "collector/diagnose/line_numbers.h"
#include "collector/diagnose/raw_lines.h"
#include "common/base/clock.h"

enum {
    TIME_LIMIT_MS = 1000,
    SEEN_ABOVE = 2,    /* lines that show whether the first judged ones are repeats */
    KEPT_REPEATS = 12, /* of a run of lines that differ only in their digits */
    FEW_LINES = 4,
    MANY_LINES = 32,
    ALARM_REACH_BYTES = 8 * 1024,
};

_Static_assert(sizeof(struct log_memory) <= 512, "the header promises this");

struct look {
    const struct signatures *signatures;
    struct span text; /* whole lines */
    int64_t task_count;
    int64_t deadline_ms;
};

struct verdict {
    bool shows_work;
    struct diagnosis error;
};

/* Adds `text`, less the middle of each long run of repeats. Each of srun's lines names other tasks.
 */
static void add_without_repeats(struct buffer *out, struct span text)
{
    const char *kept_end = raw_lines_above(text, text.end, SEEN_ABOVE);
    struct recent_lines shapes = {0};
    int repeats = 0;

    while (span_length(text) > 0) {
        struct span line = raw_line_take(&text);

        if (!recent_lines_add(&shapes, line_shape(line)) || span_starts(line, "srun: "))
            repeats = 0;
        if (repeats++ <= KEPT_REPEATS || line.start >= kept_end)
            buffer_append(out, line.start, (size_t)(text.start - line.start));
    }
}

static struct span bytes_above(const struct look *look, const char *at, size_t bytes)
{
    return (struct span){at - MIN(bytes, (size_t)(at - look->text.start)), at};
}

/* Only an error starts a block, so without one nearby, the lines further up show nothing. */
static struct span context_of(const struct look *look, const char *start)
{
    struct span context = bytes_above(look, start, LOG_NEWS_CONTEXT_BYTES);

    if (!live_lines_find_alarm((struct span){context.start, look->text.end}) &&
        !span_find(context, "File \""))
        context.start = raw_lines_above(context, start, SEEN_ABOVE);
    return context;
}

/* Follows the lines from `start` on. `has_skipped` if new lines lie above it. */
static struct verdict follow_from(const struct look *look, const char *start, bool has_skipped,
                                  struct live_state *state)
{
    struct verdict verdict = {0};
    struct buffer kept = {0};
    struct log_lines lines;

    add_without_repeats(&kept, context_of(look, start));

    size_t context_bytes = kept.length;

    add_without_repeats(&kept, (struct span){start, look->text.end});
    if (log_lines_read(&lines, look->signatures, buffer_span(&kept), kept.length - context_bytes,
                       look->deadline_ms)) {
        if (has_skipped)
            live_lines_skip(look->signatures, &lines, state);

        struct live_news news =
            live_lines_follow(look->signatures, &lines, look->task_count, look->deadline_ms, state);

        verdict.shows_work = news.shows_work;
        if (news.error.signature)
            verdict.error =
                describe_choice(look->signatures, &lines, &news.error, look->deadline_ms);
    }
    log_lines_free(&lines);
    buffer_free(&kept);
    return verdict;
}

/* True if the lines from `start` on show work that any error above them would give way to. */
static bool ends_in_work(const struct look *look, const char *start, struct live_state *state)
{
    struct live_state trial = *state;

    if (state->has_error || live_lines_find_alarm(bytes_above(look, start, ALARM_REACH_BYTES)))
        live_state_assume_death(&trial);
    if (!follow_from(look, start, true, &trial).shows_work || trial.has_error)
        return false;
    *state = trial;
    return true;
}

/* The start of the last `count` lines; NULL unless new lines lie above those. */
static const char *last_lines(const struct look *look, const char *first_new, int count)
{
    const char *start = raw_lines_above(look->text, look->text.end, count);

    return start > first_new ? start : NULL;
}

static struct verdict follow(const struct look *look, const char *first_new,
                             struct live_state *state)
{
    const char *one = last_lines(look, first_new, 1);
    const char *few = last_lines(look, first_new, FEW_LINES);

    if ((one && ends_in_work(look, one, state)) || (few && ends_in_work(look, few, state)))
        return (struct verdict){.shows_work = true};

    const char *many = last_lines(look, first_new, MANY_LINES);

    /* Where no error is in question, a flood of repeats or warnings is not worth reading whole. */
    if (many && !state->has_error && look->signatures->site_count == 0 &&
        !live_lines_find_alarm(look->text))
        return follow_from(look, many, true, state);
    if (many && ends_in_work(look, many, state))
        return (struct verdict){.shows_work = true};
    return follow_from(look, first_new, false, state);
}

static bool ends_in_chatter(const struct look *look)
{
    struct span rest = {raw_lines_above(look->text, look->text.end, 1), look->text.end};
    char line[PLAIN_LINE_BYTES + 1];

    raw_line_plain(raw_line_take(&rest), line);
    return signatures_fit(look->signatures, LINES_WARNING, line) ||
           (signatures_fit(look->signatures, LINES_HEARTBEAT, line) &&
            !signatures_fit(look->signatures, LINES_PROGRESS, line));
}

struct log_news log_news_read(const struct signatures *signatures, struct span text,
                              size_t new_bytes, int64_t task_count, struct log_memory *memory)
{
    struct look look = {signatures,
                        {text.start, raw_line_start(text, text.end)},
                        task_count,
                        clock_monotonic_ms() + TIME_LIMIT_MS};
    struct span new_lines = look.text;
    struct verdict verdict = {0};

    if (span_length(text) > new_bytes)
        new_lines.start = raw_line_start(text, text.end - new_bytes);
    if (span_length(new_lines) > 0) {
        if (memmem(new_lines.start, span_length(new_lines), "[rank", strlen("[rank")))
            memory->lines.gone.has_ranks = true;
        verdict = follow(&look, new_lines.start, &memory->lines);
    }

    struct span last_bad = divergence_read(&memory->divergence, new_lines);
    struct log_news news = {
        .shows_work = verdict.shows_work,
        .ends_in_chatter = verdict.shows_work && ends_in_chatter(&look),
        .rank_has_gone =
            memory->lines.has_error && gone_ranks_leave_others(&memory->lines.gone, task_count),
        .cause = verdict.error,
    };

    if (!news.cause.signature)
        news.cause = divergence_diagnose(signatures, &memory->divergence, last_bad);
    return news;
}
