/* slack_message.h - a message in Slack's Block Kit, for a webhook or the Web API. */
#pragma once

#include "destination/http_service.h"

/* Returns a new reference. */
json_t *slack_message(const struct post *post, bool with_mentions);
/* True if `id` has the form of a Slack member's id. */
bool slack_id_is_valid(const char *id);
