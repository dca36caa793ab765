#include "collector/diagnose/raw_lines.h"

static bool ends_line(char byte)
{
    return byte == '\n' || byte == '\r';
}

struct span raw_line_take(struct span *text)
{
    struct span line = {text->start, text->start};

    while (line.end < text->end && !ends_line(*line.end))
        line.end++;
    text->start = line.end;
    span_take_byte(text, '\r');
    span_take_byte(text, '\n');
    return line;
}

const char *raw_line_start(struct span text, const char *at)
{
    while (at > text.start && !ends_line(at[-1]))
        at--;
    return at;
}

const char *raw_lines_above(struct span text, const char *at, int count)
{
    for (; count > 0; count--) {
        while (at > text.start && ends_line(at[-1]))
            at--;
        at = raw_line_start(text, at);
    }
    return at;
}

struct span raw_line_plain(struct span line, char plain[static PLAIN_LINE_BYTES + 1])
{
    size_t length = 0;

    for (const char *at = line.start; at < line.end && length < PLAIN_LINE_BYTES; at++) {
        if ((unsigned char)*at >= ' ' || *at == '\t') {
            plain[length++] = *at;
        } else if (*at == '\033') {
            while (at + 1 < line.end && !is_letter(*at))
                at++;
        }
    }
    plain[length] = '\0';
    return (struct span){plain, plain + length};
}
