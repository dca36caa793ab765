/* captured_date.h - the date on a capture's "captured" line, in whatever order date(1) wrote it. */
#pragma once

#include "common/base/span.h"

/* Returns civil seconds, or UNKNOWN for a date that is unreadable or ambiguous (01/02/2025).
 * Sets *zone if the text names one. */
int64_t captured_date_parse(struct span text, struct span *zone);
