/* hints.h - the sentences of a job's alert: the next step, particulars, and context. */
#pragma once

#include "common/string_list.h"
#include "model/cause.h"
#include "model/event.h"

void hints_compose(struct strings *hints, const struct event *event, const struct cause *cause);
