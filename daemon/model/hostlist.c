#include "model/hostlist.h"

#include <inttypes.h>

#include "common/buffer.h"
#include "common/string_list.h"

enum {
    MAX_HOST_LENGTH = 255,
    MAX_BRACKETS = 8,
};

struct expansion {
    host_f *visit;
    void *context;
    size_t steps_left;
    bool stopped;
};

/* A bracket in a name, and the number of it that is current. */
struct bracket {
    const char *open;
    const char *close;
    struct span later; /* the ranges after the current one */
    int64_t number;
    int64_t last;
    int width;
};

static bool bracket_next_range(struct bracket *bracket)
{
    struct span range = span_split(&bracket->later, ',');
    const char *digits = range.start;

    if (!digits)
        return false;
    bracket->number = span_take_number(&range);
    bracket->width = (int)MIN(range.start - digits, 18);
    bracket->last = span_take_byte(&range, '-') ? span_take_number(&range) : bracket->number;
    return true;
}

static void bracket_rewind(struct bracket *bracket)
{
    bracket->later = (struct span){bracket->open + 1, bracket->close};
    bracket_next_range(bracket);
}

static bool bracket_advance(struct bracket *bracket)
{
    return bracket->number++ < bracket->last || bracket_next_range(bracket);
}

static size_t find_brackets(const char *name, struct bracket *brackets)
{
    size_t count = 0;

    for (const char *open = strchr(name, '['); open && count < MAX_BRACKETS;
         open = strchr(open + 1, '[')) {
        const char *close = open + 1 + strspn(open + 1, "0123456789,-");

        if (*close == ']' && is_digit(open[1])) {
            brackets[count] = (struct bracket){.open = open, .close = close};
            bracket_rewind(&brackets[count++]);
        }
    }
    return count;
}

/* Counts through the name's brackets like an odometer. */
static void expand_name(struct expansion *expansion, const char *name)
{
    struct bracket brackets[MAX_BRACKETS];
    size_t count = find_brackets(name, brackets);
    struct buffer host = {0};
    size_t wheel = 1;

    while (wheel > 0 && expansion->steps_left > 0 && !expansion->stopped) {
        const char *text = name;

        buffer_resize(&host, 0);
        for (size_t i = 0; i < count; i++) {
            buffer_append(&host, text, (size_t)(brackets[i].open - text));
            buffer_printf(&host, "%0*" PRId64, brackets[i].width, brackets[i].number);
            text = brackets[i].close + 1;
        }
        buffer_add(&host, text);
        if (host.length > MAX_HOST_LENGTH)
            break;
        expansion->steps_left--;
        expansion->stopped = expansion->visit(expansion->context, buffer_text(&host));
        for (wheel = count; wheel > 0 && !bracket_advance(&brackets[wheel - 1]); wheel--)
            bracket_rewind(&brackets[wheel - 1]);
    }
    buffer_free(&host);
}

bool hostlist_each(const char *list, host_f *visit, void *context)
{
    struct expansion expansion = {visit, context, HOSTLIST_MAX_HOSTS, false};
    struct strings names = {0};

    if (list)
        strings_add_split(&names, list);
    for (size_t i = 0; i < names.count; i++)
        expand_name(&expansion, names.items[i]);
    strings_free(&names);
    return expansion.stopped;
}
