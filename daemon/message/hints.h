/* hints.h - the sentences of a job's alert: the next step, particulars, and context. */
#pragma once

#include "common/model/cause.h"
#include "common/model/event.h"
#include "daemon/message/line.h"

void hints_compose(struct lines *hints, const struct event *event, const struct cause *cause);
/* Only the cause's next step, if it has one. */
void hints_add_advice(struct lines *hints, const struct cause *cause);
/* The same at the end of a line, and without the outlook. */
void hints_write_advice(struct line *line, const struct cause *cause);
