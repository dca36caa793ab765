/* event_json.h - the event object of `--json` and of the webhook type. */
#pragma once

#include <jansson.h>

#include "common/model/event.h"

/* Each returns a new reference. job_to_json leaves out `id`, `event` and the texts. */
json_t *event_to_json(const struct event *event, bool minimal);
json_t *job_to_json(const struct seen_job *seen);
