/* describe.h - all that is said of a chosen error: its line, facts and excerpt. */
#pragma once

#include "collector/diagnose/choice.h"

/* It gives fewer facts once the monotonic clock passes `deadline_ms`. */
struct diagnosis describe_choice(const struct signatures *signatures, const struct log_lines *lines,
                                 const struct choice *choice, int64_t deadline_ms);
