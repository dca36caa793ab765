/* Healthy scripts often survive a command that cannot be started. So such a command is a cause only
 * if every other line is known to be no work. */
#include "collector/diagnose/failed_start.h"

static bool is_setup_error(const struct signatures *signatures, const struct log_line *line)
{
    const struct signature *match = signature_of_line(signatures, line);

    return match && match->kind == SIGNATURE_SETUP;
}

static bool is_failed_program(const struct signatures *signatures, const struct log_line *line)
{
    return signatures_fit(signatures, LINES_NOT_STARTED, line->text) &&
           !signatures_fit(signatures, LINES_SIDE_COMMAND, line->text) &&
           !is_setup_error(signatures, line);
}

bool failed_start_shows_no_work(const struct signatures *signatures, const struct log_lines *lines)
{
    for (size_t i = 0; i < lines->count; i++) {
        const struct log_line *line = &lines->items[i];

        if (log_line_says_something(signatures, line) &&
            !signatures_fit(signatures, LINES_OPENING, line->text) &&
            !signatures_fit(signatures, LINES_CLOSING, line->text) &&
            !signatures_fit(signatures, LINES_NOT_STARTED, line->text) &&
            !is_setup_error(signatures, line))
            return false;
    }
    return true;
}

struct choice failed_start_choose(const struct signatures *signatures,
                                  const struct log_lines *lines)
{
    struct choice setup = {0};

    if (!failed_start_shows_no_work(signatures, lines))
        return (struct choice){0};
    for (size_t i = 0; i < lines->count; i++) {
        const struct log_line *line = &lines->items[i];
        struct choice here = {signature_of_line(signatures, line), .matched = i, .shown = i};

        if (here.signature && is_failed_program(signatures, line))
            return setup.signature && here.signature->after_setup ? setup : here;
        if (!setup.signature && is_setup_error(signatures, line))
            setup = here;
        /* What fails after the closing words is a clean-up. */
        if (signatures_fit(signatures, LINES_CLOSING, line->text))
            break;
    }
    return (struct choice){0};
}
