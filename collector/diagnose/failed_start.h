/* failed_start.h - a script that exited with 0, though its program never started. */
#pragma once

#include "collector/diagnose/choice.h"

/* True if the lines are only a script's opening and closing words, and the shell's complaints. */
bool failed_start_shows_no_work(const struct signatures *signatures, const struct log_lines *lines);

/* It has no signature if the lines show work, or if only side commands could not be started. */
struct choice failed_start_choose(const struct signatures *signatures,
                                  const struct log_lines *lines);
