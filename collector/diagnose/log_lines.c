#include "collector/diagnose/log_lines.h"

#include "collector/diagnose/blocks.h"
#include "collector/diagnose/raw_lines.h"
#include "common/base/charset.h"
#include "common/base/clock.h"
#include "common/base/text.h"

enum {
    /* Of a longer line, the start and the end are kept: an error may follow a progress bar. */
    HEAD_BYTES = 700,
    END_BYTES = 300,
    MAX_PREFIXES = 4,
};

/* Patterns know only the plain space, so a no-break space would hide a secret or a cause. */
static void add_printable(struct buffer *out, struct span line)
{
    for (const char *at = line.start; at < line.end; at++) {
        if (span_starts((struct span){at, line.end}, "\033[")) {
            for (at += 2; at + 1 < line.end && !is_letter(*at);)
                at++;
        } else if ((unsigned char)*at >= 0x80) {
            struct span rest = {at, line.end};
            uint32_t seen = character_as_seen(utf8_take_character(&rest));

            if (seen != 0)
                utf8_add_character(out, seen);
            at = rest.start - 1;
        } else if (*at >= ' ' || *at == '\t') {
            buffer_append(out, at, 1);
        }
    }
}

static char *clean(const struct signatures *signatures, struct span raw)
{
    struct buffer printable = {0};
    struct buffer out = {0};

    add_printable(&printable, raw);

    struct span line = span_of(buffer_text(&printable));

    for (int i = 0; i < MAX_PREFIXES; i++) {
        struct span head = {line.start, line.start + MIN(span_length(line), HEAD_BYTES)};
        struct span prefix = patterns_find(&signatures->classes[LINES_PREFIX], head);

        if (prefix.start != line.start)
            break;
        line.start = prefix.end;
    }
    while (line.end > line.start && is_space(line.end[-1]))
        line.end--;
    if (span_length(line) > HEAD_BYTES + END_BYTES) {
        utf8_add_repaired(&out, (struct span){line.start, line.start + HEAD_BYTES});
        buffer_add(&out, " … ");
        line.start = line.end - END_BYTES;
    }
    utf8_add_repaired(&out, line);
    buffer_free(&printable);
    return buffer_take(&out);
}

bool log_lines_read(struct log_lines *lines, const struct signatures *signatures, struct span text,
                    size_t judged_bytes, int64_t deadline_ms)
{
    struct blocks blocks = {.signatures = signatures};

    *lines = (struct log_lines){0};
    while (span_length(text) > 0) {
        bool is_judged = span_length(text) <= judged_bytes;
        char *cleaned = clean(signatures, raw_line_take(&text));

        if (cleaned[0]) {
            lines->items = array_grow(lines->items, lines->count, sizeof(*lines->items));
            lines->items[lines->count++].text = cleaned;
            blocks_mark_last(&blocks, lines);
        } else {
            free(cleaned);
            blocks_end_paragraph(&blocks);
        }
        if (!is_judged)
            lines->first_judged = lines->count;
        if (clock_monotonic_ms() > deadline_ms) {
            log_lines_free(lines);
            return false;
        }
    }
    return true;
}

void log_lines_free(struct log_lines *lines)
{
    for (size_t i = 0; i < lines->count; i++)
        free(lines->items[i].text);
    free(lines->items);
    *lines = (struct log_lines){0};
}

bool log_line_is_from_srun(const struct log_line *line)
{
    return span_starts(span_of(line->text), "srun: ");
}

bool log_line_says_something(const struct signatures *signatures, const struct log_line *line)
{
    if (line->role == ROLE_FRAME || line->role == ROLE_SOURCE || line->role == ROLE_IGNORED ||
        patterns_fit(&signatures->site_noise, line->text))
        return false;
    return line->role == ROLE_EXCEPTION || !signatures_fit(signatures, LINES_NOISE, line->text);
}
