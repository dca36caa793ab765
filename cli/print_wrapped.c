#include "cli/print_wrapped.h"

#include "common/base/terminal.h"
#include "common/base/text.h"

/* Where to end a line of at most `room` characters: at a space, unless one word is longer. */
static const char *break_point(const char *text, size_t room)
{
    struct span rest = span_of(text);
    const char *space = NULL;

    for (size_t used = 0; rest.start < rest.end; used++) {
        if (*rest.start == ' ')
            space = rest.start;
        if (used >= room && space)
            return space;
        utf8_take_character(&rest);
    }
    return rest.end;
}

void print_coloured(const char *colour, int indent, const char *format, ...)
{
    enum {
        HANG = 2,
        LEAST_ROOM = 20
    };
    size_t width = terminal_width(stdout);
    bool coloured = colour && terminal_wants_colour(stdout);
    char raw[8192];

    FORMAT_INTO(raw, format);

    char *text = text_harmless(raw, sizeof(raw));
    const char *line = text;
    fputs(coloured ? colour : "", stdout);
    do {
        int margin = indent + (line == text ? 0 : HANG);
        size_t room = width ? MAX(width, (size_t)margin + LEAST_ROOM) - (size_t)margin : SIZE_MAX;
        const char *end = break_point(line, room);

        printf("%*s%.*s\n", margin, "", (int)(end - line), line);
        line = end + strspn(end, " ");
    } while (*line);
    fputs(coloured ? COLOUR_OFF : "", stdout);
    free(text);
}
