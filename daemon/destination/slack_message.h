/* slack_message.h - a message in Slack's Block Kit, for a webhook or the Web API. */
#pragma once

#include "daemon/destination/http_service.h"

/* Returns a new reference. A service that is not Slack may show `text` alone, so for one that holds
 * the whole message. */
json_t *slack_message(const struct post *post, bool with_mentions, bool is_slack);
/* True if `id` has the form of a Slack member's id. */
bool slack_id_is_valid(const char *id);
