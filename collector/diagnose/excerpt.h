/* excerpt.h - the few lines of a log that may be passed on. */
#pragma once

#include "collector/diagnose/choice.h"

/* Makes `text` harmless and short, and masks what looks like a secret. */
void excerpt_quote(const struct signatures *signatures, const char *text,
                   char quote[static QUOTE_BYTES + 1]);

/* The lines of the chosen error. `place_line` is the index of the one that gives its location. */
struct excerpt excerpt_of_error(const struct signatures *signatures, const struct log_lines *lines,
                                const struct choice *choice, size_t place_line);

/* The last lines that say something. */
struct excerpt excerpt_of_end(const struct signatures *signatures, const struct log_lines *lines);
