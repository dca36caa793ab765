/* request_advice.h - what a job used of what it asked for, and what to ask for next time. */
#pragma once

#include "common/base/string_list.h"
#include "common/model/event.h"

/* Adds a line if the job completed or timed out after a real run, and the difference is large.
 * Returns true if that states its memory. */
bool request_advice_add(struct strings *hints, const struct event *event);

/* True if the samples of memory measure all that the allocation is for. */
bool memory_is_whole_job(const struct event *event);
