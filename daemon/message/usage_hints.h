/* usage_hints.h - the sentences of a job's alert on the resources that it used. An option is
 * suggested only from figures of the whole job, and never lowers a request below what was seen. */
#pragma once

#include "common/model/cause.h"
#include "daemon/message/message.h"

void usage_hints_add(struct lines *hints, const struct event *event, const struct cause *cause);
