/* error_facts.h - what the chosen error names: its facts, and its place in the owner's code. */
#pragma once

#include "collector/diagnose/choice.h"

/* Sets the facts, the templates and the location of `diagnosis`, for a choice with a signature.
 * Returns the index of the line that gives the location, or else that of the match. Once the
 * monotonic clock passes `deadline_ms`, only the match itself and its traceback give facts. */
size_t error_facts_find(const struct signatures *signatures, const struct log_lines *lines,
                        const struct choice *choice, int64_t deadline_ms,
                        struct diagnosis *diagnosis);
