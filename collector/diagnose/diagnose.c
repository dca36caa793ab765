/* log_lines.c splits the log, and blocks.c marks what each line is part of. choice.c chooses the
 * error, and error_facts.c and excerpt.c describe it. */
#include "collector/diagnose/diagnose.h"

#include "collector/diagnose/choice.h"
#include "collector/diagnose/error_facts.h"
#include "collector/diagnose/excerpt.h"
#include "common/base/clock.h"
#include "common/base/text.h"

enum {
    TIME_LIMIT_MS = 1000,
    WIDENING = 4,
};

/* A line that ends in a colon goes on in the next. */
static void copy_error_line(const struct signatures *signatures, const struct log_lines *lines,
                            size_t index, struct diagnosis *diagnosis)
{
    struct span line = span_trim(span_of(lines->items[index].text));
    struct buffer whole = {0};

    buffer_add(&whole, line.start);
    if (span_length(line) > 0 && line.end[-1] == ':' && index + 1 < lines->count &&
        log_line_says_something(signatures, &lines->items[index + 1]))
        buffer_add_item(&whole, " ", span_trim(span_of(lines->items[index + 1].text)).start);
    memcpy(diagnosis->line, buffer_text(&whole),
           text_fit(buffer_text(&whole), sizeof(diagnosis->line) - 1));
    buffer_free(&whole);
}

static struct diagnosis describe(const struct signatures *signatures, const struct log_lines *lines,
                                 const struct choice *choice, int64_t deadline_ms)
{
    struct diagnosis diagnosis = {.signature = choice->signature};

    if (choice->signature) {
        size_t place_line = error_facts_find(signatures, lines, choice, deadline_ms, &diagnosis);

        copy_error_line(signatures, lines, choice->shown, &diagnosis);
        diagnosis.excerpt = excerpt_of_error(signatures, lines, choice, place_line);
    } else if (choice->is_unexplained_failure) {
        diagnosis.excerpt = excerpt_of_end(signatures, lines);
    }
    return diagnosis;
}

struct diagnosis diagnose(const struct signatures *signatures, struct span tail,
                          enum strictness strictness)
{
    int64_t deadline_ms = clock_monotonic_ms() + TIME_LIMIT_MS;
    struct diagnosis diagnosis = {0};

    for (size_t judged = LOG_FIRST_JUDGED_BYTES; judged <= LOG_JUDGED_BYTES; judged *= WIDENING) {
        struct span text = {tail.end - MIN(span_length(tail), judged + LOG_CONTEXT_BYTES),
                            tail.end};
        struct log_lines lines;

        if (!log_lines_read(&lines, signatures, text, judged, deadline_ms))
            break;

        struct choice choice = choose_error(signatures, &lines, strictness, deadline_ms);

        if (choice.signature || !diagnosis.signature)
            diagnosis = describe(signatures, &lines, &choice, deadline_ms);
        log_lines_free(&lines);
        if (!choice.may_be_further_up || span_length(tail) <= judged)
            break;
    }
    return diagnosis;
}

char *diagnosis_quote(const struct signatures *signatures, const struct diagnosis *diagnosis)
{
    char quote[QUOTE_BYTES + 1];

    excerpt_quote(signatures, diagnosis->line, quote);
    return xstrdup(quote);
}
