/* hints.h - the sentences of a job's alert: the next step, particulars, and context. */
#pragma once

#include "common/model/cause.h"
#include "common/model/event.h"
#include "daemon/message/line.h"

void hints_compose(struct lines *hints, const struct event *event, const struct cause *cause);
/* Only the cause's next step, if it has one. */
void hints_add_advice(struct lines *hints, const struct cause *cause);
