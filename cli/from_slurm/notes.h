/* notes.h - what a report from accounting adds to the document, and what it cannot know. Pure. */
#pragma once

#include <jansson.h>

#include "common/base/base.h"

/* Adds `source`, `estimated_messages` and `notes`, and makes the idle and hung hours null.
 * `messages` has a count for each enum audience. */
void notes_add(json_t *document, const int64_t *messages, bool may_lack_others);
