/* Direct messages to a job's owner, through Slack's Web API. */
#include <assert.h>

#include "daemon/destination/slack_api.h"
#include "daemon/destination/slack_message.h"

static struct request render(const struct post *post)
{
    assert(post->people_count > 0);

    char *url = xasprintf("%schat.postMessage", post->destination->api_url);
    json_t *body = slack_message(post, false, true);

    json_object_set_new(body, "channel", json_string(post->people[0].id));

    struct request request = request_of_json(url, body);

    request_authorize(&request, post->destination);
    free(url);
    return request;
}

const struct destination_type slack_dm_type = {
    .rules = {"slack_dm", GROUPING_PER_OWNER, HTTP_KEYS SLACK_API_KEYS "fallback",
              .required = "token_file", .url_is_public = true, .url_is_api_url = true},
    .max_events = CHAT_MAX_EVENTS,
    .pace = {.gap_ms = 1000},
    .transport = &http_transport,
    .addressing = &slack_addressing,
    .render = render,
    .judge = slack_api_judge,
};
