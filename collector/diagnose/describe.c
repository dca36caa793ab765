#include "collector/diagnose/describe.h"

#include "collector/diagnose/error_facts.h"
#include "collector/diagnose/excerpt.h"
#include "common/base/text.h"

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

struct diagnosis describe_choice(const struct signatures *signatures, const struct log_lines *lines,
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
