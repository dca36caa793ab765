#include "collector/diagnose/error_facts.h"

#include "collector/diagnose/excerpt.h"
#include "common/base/clock.h"

enum {
    REACH_BELOW = 2,         /* beyond the error's own block */
    REACH_BELOW_HEADING = 5, /* if the error's message only starts in the next line */
    REACH_ABOVE = 120,
    LINES_AMONG_FRAMES = 8, /* that other ranks may print in the middle of a traceback */
};

struct finder {
    const struct signatures *signatures;
    const struct log_lines *lines;
    struct diagnosis *diagnosis;
    size_t place_line;
};

static size_t count_occurrences(const char *text, const char *part)
{
    size_t count = 0;

    for (const char *at = text; (at = strstr(at, part)); at++)
        count++;
    return count;
}

/* Whether the patterns for secrets mask any of the value, by itself or anywhere in its line. */
static bool is_secret(const struct signatures *signatures, const char *value, const char *line)
{
    char *masked = patterns_replace(&signatures->classes[LINES_SECRET], line, "***");
    bool is_masked = !masked || count_occurrences(masked, value) < count_occurrences(line, value);

    free(masked);
    return is_masked || signatures_fit(signatures, LINES_SECRET, value);
}

/* The first value of each kind is kept. */
static void set_fact(struct finder *finder, enum fact_kind kind, struct span value,
                     const char *line)
{
    struct facts *facts = &finder->diagnosis->facts;

    if (kind != FACT_EXCEPTION && signatures_fit(finder->signatures, LINES_FREE_TEXT, line))
        return;
    if (facts->values[kind][0] || !facts_set(facts, kind, value))
        return;
    if (is_secret(finder->signatures, facts->values[kind], line))
        memset(facts->values[kind], 0, FACT_BYTES);
}

/* Keeps the first place that is in the owner's own code. */
static void offer_place(struct finder *finder, size_t index, const struct span *captures,
                        bool is_fact)
{
    struct diagnosis *diagnosis = finder->diagnosis;
    struct span script = captures[FACT_SCRIPT];
    struct span number = captures[FACT_LINE];

    if (diagnosis->location[0] || span_length(script) == 0 || span_number(number) == UNKNOWN ||
        patterns_find(&finder->signatures->classes[LINES_LIBRARY], script).start)
        return;

    char *location = xasprintf("%.*s:%.*s", (int)span_length(script), script.start,
                               (int)span_length(number), number.start);

    excerpt_quote(finder->signatures, location, diagnosis->location);
    free(location);
    finder->place_line = index;
    if (!is_fact)
        return;
    set_fact(finder, FACT_SCRIPT, script, finder->lines->items[index].text);
    if (diagnosis->facts.values[FACT_SCRIPT][0])
        facts_set(&diagnosis->facts, FACT_LINE, number);
}

static void capture(struct finder *finder, const struct patterns *patterns, size_t index,
                    bool place_is_fact)
{
    const char *text = finder->lines->items[index].text;
    struct span captures[FACT_KIND_COUNT];

    for (size_t i = 0; i < patterns->count; i++) {
        if (!patterns_capture(patterns, i, text, captures))
            continue;
        offer_place(finder, index, captures, place_is_fact);
        if (captures[FACT_SCRIPT].start)
            captures[FACT_SCRIPT] = captures[FACT_LINE] = (struct span){0};
        for (enum fact_kind kind = 0; kind < FACT_KIND_COUNT; kind++)
            if (captures[kind].start)
                set_fact(finder, kind, captures[kind], text);
    }
}

static bool ends_traceback(const struct log_line *line)
{
    return line->role == ROLE_EXCEPTION || (line->role == ROLE_IGNORED && line->after_frame);
}

static void capture_frames_above(struct finder *finder, size_t index, bool place_is_fact)
{
    int foreign_lines = 0;

    while (index-- > 0 && !finder->diagnosis->location[0] && foreign_lines <= LINES_AMONG_FRAMES) {
        const struct log_line *line = &finder->lines->items[index];

        if (line->role == ROLE_FRAME)
            capture(finder, &finder->signatures->classes[LINES_FRAME], index, place_is_fact);
        else if (ends_traceback(line) || strstr(line->text, "Traceback (most recent"))
            break;
        else
            foreign_lines += log_line_says_something(finder->signatures, line);
    }
}

/* An exception may be raised and caught within a library. Then the owner's frames are in the
 * traceback of one that reports it. */
static void capture_traceback(struct finder *finder, size_t matched, bool place_is_fact)
{
    const struct log_lines *lines = finder->lines;
    size_t block = lines->items[matched].block;

    if (lines->items[matched].role != ROLE_EXCEPTION)
        capture_frames_above(finder, block, place_is_fact);
    for (size_t index = matched; index < lines->count; index++)
        if (lines->items[index].role == ROLE_EXCEPTION && lines->items[index].block == block)
            capture_frames_above(finder, index, place_is_fact);
}

static const char *first_that_fills(const struct strings *templates, const struct facts *facts)
{
    struct buffer filled = {0};
    const char *found = NULL;

    for (size_t i = 0; i < templates->count && !found; i++)
        if (facts_fill(templates->items[i], facts, &filled))
            found = templates->items[i];
    buffer_free(&filled);
    return found;
}

size_t error_facts_find(const struct signatures *signatures, const struct log_lines *lines,
                        const struct choice *choice, int64_t deadline_ms,
                        struct diagnosis *diagnosis)
{
    const struct signature *signature = choice->signature;
    size_t matched = choice->matched;
    size_t reach = signature->shown > 0 ? REACH_BELOW_HEADING : REACH_BELOW;
    struct finder finder = {signatures, lines, diagnosis, matched};

    capture(&finder, &signature->match, matched, true);
    capture(&finder, &signature->after_frame, matched, true);
    capture(&finder, &signature->fact, matched, true);
    for (size_t index = matched + 1; index < lines->count && clock_monotonic_ms() <= deadline_ms;
         index++) {
        if (index > matched + reach && lines->items[index].block != lines->items[matched].block)
            break;
        capture(&finder, &signature->fact, index, true);
    }
    for (size_t above = 1;
         above <= MIN(matched, REACH_ABOVE) && clock_monotonic_ms() <= deadline_ms; above++)
        capture(&finder, &signature->fact_above, matched - above, true);
    capture_traceback(&finder, matched, signature->tells_place);
    diagnosis->fact_summary = first_that_fills(&signature->fact_summaries, &diagnosis->facts);
    diagnosis->fact_advice = first_that_fills(&signature->fact_advices, &diagnosis->facts);
    return finder.place_line;
}
