/* usage_hints.h - what an alert says of the resources that its job used, where that bears on it. */
#pragma once

#include "common/model/cause.h"
#include "common/model/event.h"
#include "daemon/message/line.h"

void usage_hints_compose(struct lines *hints, const struct event *event, const struct cause *cause);
