#include "collector/diagnose/log_lines.h"

#include <stdlib.h>

#include "common/base/charset.h"
#include "common/base/clock.h"

enum {
    /* Of a longer line, the start and the end are kept: an error may follow a progress bar. */
    HEAD_BYTES = 700,
    END_BYTES = 300,
    MAX_PREFIXES = 4,
};

/* A progress bar ends its lines with a carriage return alone. */
static struct span take_line(struct span *text)
{
    struct span line = {text->start, text->start};

    while (line.end < text->end && *line.end != '\n' && *line.end != '\r')
        line.end++;
    text->start = MIN(line.end + 1, text->end);
    return line;
}

static void add_printable(struct buffer *out, struct span line)
{
    for (const char *at = line.start; at < line.end; at++) {
        if (span_starts((struct span){at, line.end}, "\033[")) {
            for (at += 2; at + 1 < line.end && !is_letter(*at);)
                at++;
        } else if ((unsigned char)*at >= ' ' || *at == '\t') {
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

/* How far a traceback has come. */
struct traceback {
    bool in_frames;
    bool is_survived;
    size_t indent; /* of its last frame: a workflow manager indents the whole of it */
};

static void mark(const struct signatures *signatures, struct traceback *traceback,
                 struct log_line *line)
{
    size_t indent = strspn(line->text, " \t");

    if (patterns_fit(&signatures->classes[LINES_SURVIVED], line->text)) {
        *traceback = (struct traceback){.is_survived = true};
        line->is_inert = true;
    } else if (patterns_fit(&signatures->classes[LINES_FRAME], line->text)) {
        traceback->in_frames = line->is_inert = true;
        traceback->indent = indent;
    } else if (traceback->in_frames && indent > 0 && indent >= traceback->indent) {
        line->is_inert = true;
    } else if (traceback->in_frames) {
        memmove(line->text, line->text + indent, strlen(line->text + indent) + 1);
        line->after_frame = true;
        line->is_inert = traceback->is_survived;
        *traceback = (struct traceback){0};
    } else if (traceback->is_survived && !strstr(line->text, "Traceback")) {
        line->is_inert = true;
        traceback->is_survived = false;
    }
}

struct log_lines log_lines_split(const struct signatures *signatures, struct span tail,
                                 int64_t deadline_ms)
{
    struct log_lines lines = {0};
    struct traceback traceback = {0};

    while (span_length(tail) > 0) {
        struct log_line line = {.text = clean(signatures, take_line(&tail))};

        if (!line.text[0]) {
            free(line.text);
            continue;
        }
        mark(signatures, &traceback, &line);
        lines.items = array_grow(lines.items, lines.count, sizeof(line));
        lines.items[lines.count++] = line;
        if (clock_monotonic_ms() > deadline_ms) {
            log_lines_free(&lines);
            break;
        }
    }
    return lines;
}

void log_lines_free(struct log_lines *lines)
{
    for (size_t i = 0; i < lines->count; i++)
        free(lines->items[i].text);
    free(lines->items);
    *lines = (struct log_lines){0};
}
