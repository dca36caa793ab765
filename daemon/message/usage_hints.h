/* usage_hints.h - what an alert says of the resources that its job used, where that bears on it. */
#pragma once

#include "common/string_list.h"
#include "model/cause.h"
#include "model/event.h"

void usage_hints_compose(struct strings *hints, const struct event *event,
                         const struct cause *cause);
