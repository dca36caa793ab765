/* raw_lines.h - the lines of a log's bytes, found without a pattern. A carriage return ends a line
 * too, because a progress bar writes nothing else between its redraws. */
#pragma once

#include "common/base/span.h"

enum {
    PLAIN_LINE_BYTES = 1000
};

/* Takes the first line and its end off `text`. */
struct span raw_line_take(struct span *text);

/* The start of the line that `at` is in. `at` may be the end of `text`. */
const char *raw_line_start(struct span text, const char *at);

/* The start of the line that is `count` lines above the one at `at`, not counting empty ones. */
const char *raw_lines_above(struct span text, const char *at, int count);

/* Copies as much of `line` as fits, without its colour codes and control characters. */
struct span raw_line_plain(struct span line, char plain[static PLAIN_LINE_BYTES + 1]);
