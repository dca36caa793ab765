/* slack_api.h - Slack's Web API: its answers, and finding a member by e-mail address. */
#pragma once

#include "daemon/destination/http_service.h"

#define SLACK_API_KEYS "token_file,api_url,email,"

extern const struct addressing slack_addressing;

struct answer slack_api_judge(const struct destination_settings *destination,
                              const struct response *response, int64_t now);
