/* site_lines.h - puts the site's advice and links into a message. */
#pragma once

#include "common/model/event.h"
#include "daemon/message/message.h"

/* Adds the first few of those that every one of the events has. */
void site_lines_add(struct message *message, const struct event *const *events, size_t count);
