/* hints.h - the sentences of a job's alert: the particulars of its cause, advice, and context. */
#pragma once

#include "common/string_list.h"
#include "model/cause.h"
#include "model/event.h"

void hints_compose(struct strings *hints, const struct event *event, const struct cause *cause);
