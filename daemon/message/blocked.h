/* blocked.h - the sentences on the waiting jobs that a failure blocks. */
#pragma once

#include "common/model/event.h"
#include "daemon/message/line.h"

/* In a digest, `with_id` says whose failure they follow from. */
void blocked_add_lines(struct lines *lines, const struct event *failure, bool with_id);
