/* usage_hints.h - what an alert says of the resources that its job used, where that bears on it. */
#pragma once

#include "common/base/string_list.h"
#include "common/model/cause.h"
#include "common/model/event.h"

void usage_hints_compose(struct strings *hints, const struct event *event,
                         const struct cause *cause);
