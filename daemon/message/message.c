#include "daemon/message/message.h"

#include "common/base/terminal.h"

void message_free(struct message *message)
{
    free(message->title);
    strings_free(&message->facts);
    strings_free(&message->hints);
    strings_free(&message->places);
    strings_free(&message->advice);
    strings_free(&message->link_names);
    strings_free(&message->link_urls);
    free(message->footer);
    *message = (struct message){0};
}

static void print_line(struct buffer *out, const char *line, const char *colour)
{
    buffer_printf(out, "%s%s%s\n", colour ? colour : "", line, colour ? COLOUR_OFF : "");
}

static void print_lines(struct buffer *out, const struct strings *lines, const char *colour)
{
    for (size_t i = 0; i < lines->count; i++)
        print_line(out, lines->items[i], colour);
}

char *message_text(const struct message *message, bool colour)
{
    static const char *const tone_colours[] = {
        [TONE_GOOD] = COLOUR_GREEN,
        [TONE_NEUTRAL] = COLOUR_BOLD,
        [TONE_WARNING] = COLOUR_YELLOW,
        [TONE_BAD] = COLOUR_RED,
    };
    const char *dim = colour ? COLOUR_DIM : NULL;
    struct buffer out = {0};

    print_line(&out, message->title, colour ? tone_colours[message->tone] : NULL);

    print_lines(&out, &message->advice, NULL);
    print_lines(&out, &message->hints, NULL);
    print_lines(&out, &message->places, NULL);
    for (size_t i = 0; i < message->link_urls.count; i++)
        buffer_printf(&out, "%s: %s\n", message->link_names.items[i], message->link_urls.items[i]);
    print_lines(&out, &message->facts, dim);
    if (message->footer)
        print_line(&out, message->footer, dim);
    return buffer_take(&out);
}
