/* Lines are picked in the order of their worth until there is no more room, and are then quoted in
 * the log's order. */
#include "collector/diagnose/excerpt.h"

#include "common/base/text.h"

enum {
    REACH = 12, /* lines from the error */
    LINES_BELOW = 3,
    LINES_ABOVE = 3,
    REACH_FROM_END = 300,
};

struct picks {
    const struct signatures *signatures;
    const struct log_lines *lines;
    size_t indexes[EXCERPT_LINES]; /* in rising order */
    size_t count;
};

void excerpt_quote(const struct signatures *signatures, const char *text,
                   char quote[static QUOTE_BYTES + 1])
{
    /* Masked before it is cut, so that no secret is left too short to be known as one. */
    char *masked = patterns_replace(&signatures->classes[LINES_SECRET], text, "***");
    char *harmless = text_harmless(masked ? masked : "", QUOTE_BYTES);

    snprintf(quote, QUOTE_BYTES + 1, "%s", harmless);
    free(harmless);
    free(masked);
}

/* Returns false if there is no room, or if a line that reads the same has been picked. */
static bool pick(struct picks *picks, size_t index)
{
    const struct log_line *items = picks->lines->items;

    if (picks->count == EXCERPT_LINES || index < picks->lines->first_judged)
        return false;
    for (size_t i = 0; i < picks->count; i++)
        if (text_equal(items[picks->indexes[i]].text, items[index].text))
            return false;

    size_t at = picks->count++;

    for (; at > 0 && picks->indexes[at - 1] > index; at--)
        picks->indexes[at] = picks->indexes[at - 1];
    picks->indexes[at] = index;
    return true;
}

static bool shows_progress(const struct picks *picks, const struct log_line *line)
{
    return signatures_fit(picks->signatures, LINES_PROGRESS, line->text) ||
           signatures_fit(picks->signatures, LINES_REDRAW, line->text);
}

/* Picks up to `wanted` lines next to `from`, as far as the nearest line of progress. */
static void pick_neighbours(struct picks *picks, size_t from, int direction, int wanted)
{
    size_t index = from + (size_t)direction;

    for (int steps = 0; steps < REACH && wanted > 0 && index < picks->lines->count; steps++) {
        const struct log_line *line = &picks->lines->items[index];

        if (line->role == ROLE_TEXT && shows_progress(picks, line))
            return;
        if (log_line_says_something(picks->signatures, line))
            wanted -= pick(picks, index);
        index += (size_t)direction;
    }
}

/* The rest of its message, and the exceptions that it is chained to. */
static void pick_block(struct picks *picks, size_t from, int wanted)
{
    const struct log_lines *lines = picks->lines;
    size_t block = lines->items[from].block;

    for (size_t index = from + 1; index < lines->count && wanted > 0; index++)
        if (lines->items[index].block == block &&
            log_line_says_something(picks->signatures, &lines->items[index]))
            wanted -= pick(picks, index);
    if (log_line_says_something(picks->signatures, &lines->items[block]))
        pick(picks, block);
}

/* Picks the line with an arrow among the source lines next to `from`. False if there is none. */
static bool pick_arrow(struct picks *picks, size_t from, int direction)
{
    const struct log_lines *lines = picks->lines;

    for (size_t index = from + (size_t)direction;
         index < lines->count && lines->items[index].role == ROLE_SOURCE;
         index += (size_t)direction)
        if (lines->items[index].has_arrow)
            return pick(picks, index);
    return false;
}

static struct excerpt quote_picks(const struct picks *picks)
{
    struct excerpt excerpt = {0};

    for (size_t i = 0; i < picks->count; i++) {
        const char *text = picks->lines->items[picks->indexes[i]].text;
        char *quote = excerpt.lines[excerpt.count];

        excerpt_quote(picks->signatures, text + strspn(text, " \t"), quote);
        excerpt.count += quote[0] != '\0';
    }
    return excerpt;
}

struct excerpt excerpt_of_error(const struct signatures *signatures, const struct log_lines *lines,
                                const struct choice *choice, size_t place_line)
{
    struct picks picks = {signatures, lines, .count = 0};
    size_t first = MIN(choice->shown, choice->matched);
    size_t last = MAX(choice->shown, choice->matched);
    bool has_frame = lines->items[place_line].role == ROLE_FRAME;

    pick(&picks, choice->shown);
    pick(&picks, choice->matched);
    pick(&picks, place_line);
    if (!has_frame)
        pick_arrow(&picks, choice->matched, -1);
    else if (!pick_arrow(&picks, place_line, 1) && place_line + 1 < lines->count &&
             lines->items[place_line + 1].role == ROLE_SOURCE)
        pick(&picks, place_line + 1);
    /* Outside a traceback nothing says where an error starts and ends. */
    if (has_frame || lines->items[choice->matched].role == ROLE_EXCEPTION) {
        pick_block(&picks, choice->matched, EXCERPT_LINES);
    } else if (choice->signature->kind == SIGNATURE_CONSEQUENCE) {
        pick_neighbours(&picks, first, -1, LINES_ABOVE);
        pick_block(&picks, choice->matched, LINES_BELOW);
    } else {
        pick_block(&picks, choice->matched, LINES_BELOW);
        pick_neighbours(&picks, last, 1, LINES_BELOW - 1);
        if (choice->signature->kind != SIGNATURE_ROOT)
            pick_neighbours(&picks, first, -1, LINES_ABOVE - 1);
    }
    return quote_picks(&picks);
}

struct excerpt excerpt_of_end(const struct signatures *signatures, const struct log_lines *lines)
{
    struct picks picks = {signatures, lines, .count = 0};
    bool has_progress = false;

    for (size_t back = 1; back <= MIN(lines->count, REACH_FROM_END); back++) {
        const struct log_line *line = &lines->items[lines->count - back];

        if (!log_line_says_something(signatures, line))
            continue;

        /* One line is enough to show how far the work had come. */
        bool is_progress = shows_progress(&picks, line);

        if (is_progress && has_progress)
            break;
        has_progress |= is_progress;
        pick(&picks, lines->count - back);
    }
    return quote_picks(&picks);
}
