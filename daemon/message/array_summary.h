/* array_summary.h - the words of an event about a whole array. */
#pragma once

#include "common/base/buffer.h"
#include "common/model/event.h"
#include "daemon/message/message.h"

/* Appends ": 173 of 200 tasks completed, 27 failed". */
void array_summary_add_counts(struct buffer *out, const struct event *event);

/* Sets the tone, and adds the tasks under each cause and how to submit them again. */
void array_summary_compose(struct message *message, const struct event *event, bool minimal);
