/* Slack's Web API: direct messages, and finding a member by e-mail address.
 * It reports most failures with HTTP 200 and "ok": false. */
#include <assert.h>

#include "common/buffer.h"
#include "destination/shared.h"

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
     "restricted_action*)",
     VERDICT_NO_RECIPIENT,
     "Slack cannot message this member. Check slack_id in the owner's [user] section."},
    {"@(not_authed|invalid_auth|token_revoked|token_expired|account_inactive|"
     "not_allowed_token_type)",
     VERDICT_BLOCKED, "Slack refused the token. Put the app's bot token (xoxb-...) in token_file."},
    {"@(missing_scope|no_permission)", VERDICT_BLOCKED,
     "Give the app the scopes chat:write, users:read and users:read.email, then reinstall it."},
    {"messages_tab_disabled", VERDICT_BLOCKED, "Turn on the Messages tab in the app's App Home."},
    {"@(ekm_access_denied|message_limit_exceeded)", VERDICT_BLOCKED,
     "The workspace does not allow more messages. Ask a Slack admin."},
    {0},
};

static void authorize(struct request *request, const struct destination_settings *destination)
{
    strings_take(&request->headers, xasprintf("Authorization: Bearer %s", destination->token));
}

static struct request render(const struct post *post)
{
    assert(post->people_count > 0);

    char *url = xasprintf("%schat.postMessage", post->destination->api_url);
    json_t *body = slack_message(post, false);

    json_object_set_new(body, "channel", json_string(post->people[0].id));

    struct request request = request_of_json(url, body);

    authorize(&request, post->destination);
    free(url);
    return request;
}

static void refine(const struct response *response, struct answer *answer)
{
    json_t *body = json_loads(response->body, 0, NULL);
    const json_t *ok = json_object_get(body, "ok");
    /* A success repeats the message, and may be longer than the part that we keep. */
    bool succeeded = json_is_true(ok) || span_starts(span_of(response->body), "{\"ok\":true");

    if (answer->verdict == VERDICT_ACCEPTED && json_is_false(ok)) {
        answer->verdict = VERDICT_UNSURE;
        answer->remedy = "Look this error up in the documentation of Slack's Web API.";
        answer->maybe_posted = strcmp(response_word(response).text, "fatal_error") == 0;
        answer_from_table(errors, response, answer);
    } else if (answer->verdict == VERDICT_ACCEPTED && !succeeded) {
        answer_mark_foreign(answer);
    } else if (answer->verdict != VERDICT_ACCEPTED && answer->verdict != VERDICT_RETRY) {
        answer_from_table(errors, response, answer);
    }
    json_decref(body);
}

const struct destination_type_row slack_dm_type = {
    .chat = true,
    .max_events = CHAT_MAX_EVENTS,
    .pace = {.gap_ms = 1000},
    .render = render,
    .refine = refine,
};

struct request slack_lookup_request(const struct destination_settings *destination,
                                    const char *email)
{
    struct buffer url = {0};

    buffer_printf(&url, "%susers.lookupByEmail?email=", destination->api_url);
    for (const char *at = email; *at; at++) {
        if (is_letter(*at) || is_digit(*at) || strchr("-._~", *at))
            buffer_append(&url, at, 1);
        else
            buffer_printf(&url, "%%%02X", (unsigned char)*at);
    }

    struct request request = {.url = buffer_take(&url)};

    authorize(&request, destination);
    return request;
}

struct answer slack_lookup_judge(const struct destination_settings *destination,
                                 const struct response *response, int64_t now,
                                 char id[SLACK_ID_SIZE])
{
    /* A webhook's look-ups go to the Web API too, and are judged by its rules. */
    struct destination_settings api = *destination;

    api.type = DESTINATION_SLACK_DM;

    struct answer answer = destination_judge(&api, response, now);

    id[0] = '\0';
    answer.maybe_posted = false;
    if (answer.verdict != VERDICT_ACCEPTED)
        return answer;

    json_t *body = json_loads(response->body, 0, NULL);
    const char *found = json_string_value(json_object_get(json_object_get(body, "user"), "id"));

    if (slack_id_is_valid(found)) {
        snprintf(id, SLACK_ID_SIZE, "%s", found);
    } else {
        answer_mark_foreign(&answer);
        answer.verdict = VERDICT_UNSURE;
    }
    json_decref(body);
    return answer;
}
