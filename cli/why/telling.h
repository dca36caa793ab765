/* telling.h - passes the found jobs through the daemon's tracker, and prints an answer for each.
 * An array gets its summary, and then one task for each cause and one for those that wait. */
#pragma once

#include "cli/why/inquiry.h"
#include "common/model/event_kind.h"

/* Takes the notes of the inquiry and its jobs. */
void tell_jobs(struct inquiry *inquiry, const struct thresholds *thresholds, bool as_json);
