/* Slack's incoming webhooks, and those of the services that imitate them. */
#include "common/base/json.h"
#include "common/base/text.h"
#include "daemon/destination/slack_api.h"
#include "daemon/destination/slack_message.h"
#include "daemon/settings/url.h"

#define SLACK_URLS "https://hooks.slack?(-gov).com/*"

static struct request render(const struct post *post)
{
    return request_of_json(
        post->destination->url,
        slack_message(post, true, url_matches(post->destination->url, SLACK_URLS)));
}

static const struct known_error errors[] = {
    {"@(no_service|no_service_id|no_active_hooks|invalid_token)", VERDICT_BLOCKED,
     "Slack does not know this webhook, or it was revoked. Make a new one under the app's "
     "Incoming Webhooks."},
    {"@(no_team|team_disabled)", VERDICT_BLOCKED,
     "The webhook's workspace is unknown or disabled. Make a new webhook in one that is in use."},
    {"user_not_found", VERDICT_BLOCKED,
     "The member that this webhook belongs to is gone. Make a new webhook."},
    {"channel_not_found", VERDICT_BLOCKED,
     "The webhook's channel is gone. Make a webhook for another channel."},
    {"channel_is_archived", VERDICT_BLOCKED,
     "Unarchive the channel, or make a webhook for another one."},
    {"@(action_prohibited|posting_to_general_channel_denied)", VERDICT_BLOCKED,
     "The workspace restricts posting to this channel. Ask a Slack admin, or use another channel."},
    {0},
};

/* Slack and Mattermost say "ok". Rocket.Chat and Zulip take the same post, and answer in JSON. */
static bool says_posted(const char *text)
{
    json_t *body = json_loads(text, 0, NULL);
    bool posted = span_is(span_trim(span_of(text)), "ok") || flag_member(body, "ok") ||
                  flag_member(body, "success") ||
                  text_equal(text_member(body, "result"), "success");

    json_decref(body);
    return posted;
}

static struct answer judge(const struct destination_settings *destination,
                           const struct response *response, int64_t now)
{
    struct answer answer = http_judge(destination, response, now);

    if (answer.verdict == VERDICT_ACCEPTED && !says_posted(response->body))
        answer_mark_foreign(&answer);
    answer_from_table(errors, response_word(response).text, &answer);
    return answer;
}

const struct destination_type slack_type = {
    .rules = {"slack", GROUPING_CHANNEL, HTTP_KEYS REPORT_KEYS SLACK_API_KEYS, .required = "url",
              .own_urls = SLACK_URLS},
    .max_events = CHAT_MAX_EVENTS,
    .pace = {.gap_ms = 1000},
    .transport = &http_transport,
    .addressing = &slack_addressing,
    .render = render,
    .judge = judge,
};
