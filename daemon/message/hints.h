/* hints.h - the sentences of a job's alert: the next step, particulars, and context. */
#pragma once

#include "common/base/string_list.h"
#include "common/model/cause.h"
#include "common/model/event.h"

void hints_compose(struct strings *hints, const struct event *event, const struct cause *cause);
