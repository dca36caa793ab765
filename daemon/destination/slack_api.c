#include "daemon/destination/slack_api.h"

#include "daemon/destination/slack_message.h"
#include "daemon/settings/url.h"

static const struct known_error errors[] = {
    {"@(ratelimited|rate_limited)", VERDICT_RETRY, "Slack asks for fewer calls. Try again later."},
    {"@(service_unavailable|request_timeout|fatal_error|internal_error)", VERDICT_RETRY,
     "Slack is in trouble. Try again later."},
    {"@(invalid_blocks*|msg_blocks_too_long|msg_too_long|no_text|too_many_attachments|"
     "attachment_payload_limit_exceeded)",
     VERDICT_BAD_MESSAGE, "Slack rejected the content of this message."},
    {"users_not_found", VERDICT_NO_RECIPIENT,
     "No Slack member has this e-mail address. Set email or slack_id in the owner's [user] "
     "section."},
    {"@(channel_not_found|user_not_found|user_disabled|cannot_dm_bot|not_in_channel|is_archived|"
     "restricted_action_*)",
     VERDICT_NO_RECIPIENT,
     "Slack cannot message this member. Check slack_id in the owner's [user] section."},
    {"@(not_authed|invalid_auth|token_revoked|token_expired|account_inactive|"
     "not_allowed_token_type)",
     VERDICT_BLOCKED, "Slack refused the token. Put the app's bot token (xoxb-...) in token_file."},
    {"@(missing_scope|no_permission)", VERDICT_BLOCKED,
     "Give the app the scopes chat:write, users:read and users:read.email, then reinstall it."},
    {"messages_tab_disabled", VERDICT_BLOCKED, "Turn on the Messages tab in the app's App Home."},
    {"@(accesslimited|access_denied|app_access_restricted|enterprise_is_restricted|"
     "restricted_action|team_access_not_granted|two_factor_setup_required)",
     VERDICT_BLOCKED,
     "The workspace does not let the app do this, or not from this network. Ask a Slack admin."},
    {"@(org_login_required|team_added_to_org)", VERDICT_BLOCKED,
     "The workspace is being moved into an Enterprise organisation. This ends by itself."},
    {"@(ekm_access_denied|message_limit_exceeded)", VERDICT_BLOCKED,
     "The workspace does not allow more messages. Ask a Slack admin."},
    {0},
};

/* It reports most failures with HTTP 200 and "ok": false. */
struct answer slack_api_judge(const struct destination_settings *destination,
                              const struct response *response, int64_t now)
{
    struct answer answer = http_judge(destination, response, now);
    json_t *body = json_loads(response->body, 0, NULL);
    const json_t *ok = json_object_get(body, "ok");
    /* A success repeats the message, and may be longer than the part that we keep. */
    bool succeeded = json_is_true(ok) || span_starts(span_of(response->body), "{\"ok\":true");

    if (answer.verdict == VERDICT_ACCEPTED && json_is_false(ok)) {
        answer.verdict = VERDICT_UNSURE;
        answer.remedy = "Look this error up in the documentation of Slack's Web API.";
        answer.maybe_posted = strcmp(response_word(response).text, "fatal_error") == 0;
    } else if (answer.verdict == VERDICT_ACCEPTED && !succeeded) {
        answer_mark_foreign(&answer);
    }
    answer_from_table(errors, response_word(response).text, &answer);
    json_decref(body);
    return answer;
}

static const char *find_id(const struct owner *owner)
{
    return owner->user->slack_id;
}

static struct request lookup_request(const struct destination_settings *destination,
                                     const char *email)
{
    char *escaped = url_encode(email);
    struct request request = {
        .url = xasprintf("%susers.lookupByEmail?email=%s", destination->api_url, escaped)};

    request_authorize(&request, destination);
    free(escaped);
    return request;
}

static struct answer judge_lookup(const struct destination_settings *destination,
                                  const struct response *response, int64_t now, struct label *id)
{
    struct answer answer = slack_api_judge(destination, response, now);
    json_t *body = json_loads(response->body, 0, NULL);
    const char *found = json_string_value(json_object_get(json_object_get(body, "user"), "id"));

    answer.maybe_posted = false;
    if (answer.verdict == VERDICT_ACCEPTED && !slack_id_is_valid(found)) {
        answer_mark_foreign(&answer);
        answer.verdict = VERDICT_UNSURE;
    }
    *id = label_printf("%s", answer.verdict == VERDICT_ACCEPTED ? found : "");
    json_decref(body);
    return answer;
}

const struct addressing slack_addressing = {
    find_id,
    lookup_request,
    judge_lookup,
    .recipient = "Slack member",
    .needs = "Slack id or e-mail address",
    .user_keys = "slack_id or email",
};
