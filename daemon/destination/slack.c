/* Slack: incoming webhooks, its own and those of the services that imitate it, and direct messages
 * through its Web API. A message is in Block Kit. All of its text is escaped and goes where no
 * markup is read; only our own mentions and the site's lines are mrkdwn. Limits are counted in
 * bytes of the escaped form, which is the strictest reading. */
#include <assert.h>

#include "common/base/json.h"
#include "common/base/text.h"
#include "daemon/destination/http_service.h"
#include "daemon/destination/markup.h"
#include "daemon/settings/url.h"

enum {
    MAX_HEADER_BYTES = 150,
    MAX_BLOCK_BYTES = 3000,
    MAX_HINTS_BYTES = 9000, /* Slack refuses blocks of about 13,000 characters in all */
    MAX_TEXT_BYTES = 4000,
    MAX_DISCORD_BYTES = 2000, /* the least that a compatible service takes */
    MAX_MENTIONS = 30,
    MAX_ID_BYTES = 31,
};

#define ELLIPSIS "…"
#define SLACK_URLS "https://hooks.slack?(-gov).com/*"
#define SLACK_API_KEYS "token_file,api_url,email,"

/* Slack's own escapes and links. */
static const struct markup mrkdwn = {ESCAPE_SLACK, LINK_ANGLE, .bold = {"", ""},
                                     .line_break = "\n"};
/* Mattermost and Rocket.Chat read `text` as Markdown, whatever `mrkdwn` says. */
static const struct markup compatible = {ESCAPE_SLACK,           LINK_ANGLE,
                                         .bold = {"", ""},       .code = {"`", "`"},
                                         .links_any_name = true, .line_break = "\n"};

/* At most `max_bytes`, and never cut inside an entity. The caller frees the result. */
static char *escape(const struct line *line, size_t max_bytes)
{
    struct buffer out = {0};

    markup_add_line(&out, &mrkdwn, line, MESSAGE_MAX_LINE_BYTES);
    if (out.length > max_bytes) {
        size_t kept = text_fit(out.data, max_bytes - strlen(ELLIPSIS));
        const char *entity = memrchr(out.data, '&', kept);

        if (entity && strchr(entity, ';') >= out.data + kept)
            kept = (size_t)(entity - out.data);
        buffer_resize(&out, kept);
        buffer_add(&out, ELLIPSIS);
    }
    return buffer_take(&out);
}

static bool is_member_id(const char *id)
{
    size_t length = 0;

    while (id && is_alphanumeric(id[length]))
        length++;
    return length > 0 && length <= MAX_ID_BYTES && id[length] == '\0';
}

/* "<@U1> <@U2>", or "". The caller frees it. */
static char *mentions_of(const struct post *post)
{
    struct buffer out = {0};

    for (size_t i = 0; i < MIN(post->people_count, MAX_MENTIONS); i++) {
        if (is_member_id(post->people[i].id))
            buffer_printf_item(&out, " ", "<@%s>", post->people[i].id);
    }
    return buffer_take(&out);
}

static json_t *plain_text(const char *escaped)
{
    return json_pack("{s:s, s:s, s:b}", "type", "plain_text", "text", escaped, "emoji", false);
}

static void add_block(json_t *blocks, const char *type, json_t *text)
{
    if (strcmp(type, "context") == 0)
        json_array_append_new(blocks, json_pack("{s:s, s:[o]}", "type", type, "elements", text));
    else
        json_array_append_new(blocks, json_pack("{s:s, s:o}", "type", type, "text", text));
}

/* Packs lines into as few blocks as will hold them. */
static void add_lines(json_t *blocks, const char *type, const struct lines *lines)
{
    struct buffer text = {0};

    for (size_t i = 0; i < lines->count; i++) {
        char *line = escape(&lines->items[i], MAX_BLOCK_BYTES);

        if (text.length > 0 && text.length + 1 + strlen(line) > MAX_BLOCK_BYTES) {
            add_block(blocks, type, plain_text(buffer_text(&text)));
            buffer_free(&text);
        }
        buffer_add_item(&text, "\n", line);
        free(line);
    }
    if (text.length > 0)
        add_block(blocks, type, plain_text(buffer_text(&text)));
    buffer_free(&text);
}

/* A title too long for a header keeps its heading there, so that the id and cause are not cut. */
static void add_title(json_t *blocks, const struct line *title)
{
    char *header = escape(title, MAX_BLOCK_BYTES);
    char *summary = strlen(header) > MAX_HEADER_BYTES ? strstr(header, ": ") : NULL;

    if (summary)
        *summary = '\0';
    add_block(blocks, "header", plain_text(header));
    if (summary)
        add_block(blocks, "section", plain_text(summary + 2));
    free(header);
}

/* Empties `text`. Markup cannot be cut, so what is too long is left out. */
static void add_mrkdwn(json_t *blocks, struct buffer *text)
{
    if (text->length > 0 && text->length <= MAX_BLOCK_BYTES)
        add_block(blocks, "section",
                  json_pack("{s:s, s:s, s:b}", "type", "mrkdwn", "text", buffer_text(text),
                            "verbatim", true));
    buffer_free(text);
}

static void add_links(json_t *blocks, const struct message *message)
{
    struct buffer text = {0};

    for (size_t i = 0; i < message->link_urls.count; i++) {
        if (text.length > MAX_BLOCK_BYTES / 3)
            add_mrkdwn(blocks, &text);
        buffer_separate(&text, FACT_SEPARATOR);
        markup_add_link(&text, &mrkdwn, message->link_names.items[i], message->link_urls.items[i]);
    }
    add_mrkdwn(blocks, &text);
}

static void note_room(const struct message *message)
{
    size_t bytes = 0;
    size_t lines = 0;

    while (lines < message->hints.count &&
           (bytes += message->hints.items[lines].text.length) <= MAX_HINTS_BYTES)
        lines++;
    message_note_room(message, MESSAGE_MAX_LINE_BYTES, lines);
}

static json_t *blocks_of(const struct message *message, const char *mentions)
{
    json_t *blocks = json_array();
    struct buffer text = {0};

    add_title(blocks, &message->title);
    for (size_t i = 0; i < message->advice.count; i++) {
        markup_add_advice(&text, &mrkdwn, &message->advice.items[i], MESSAGE_MAX_LINE_BYTES);
        add_mrkdwn(blocks, &text);
    }

    note_room(message);
    add_lines(blocks, "section", &message->hints);
    add_lines(blocks, "section", &message->places);
    add_links(blocks, message);
    buffer_add(&text, mentions);
    add_mrkdwn(blocks, &text);
    add_lines(blocks, "context", &message->facts);
    add_lines(blocks, "context", &message->footer);
    return blocks;
}

/* Returns a new reference. A service that is not Slack may show `text` alone, so there `text` holds
 * the whole message, as it does in a plain post. */
static json_t *body_of(const struct post *post, bool with_mentions, bool is_slack)
{
    struct message message = post_message(post);
    char *mentions = with_mentions ? mentions_of(post) : xstrdup("");
    struct layout layout = {MAX_TEXT_BYTES, .mentions = mentions};
    char *text;

    if (post->plain && !is_slack)
        layout.max_bytes = MAX_DISCORD_BYTES;
    if (post->plain || !is_slack)
        text = markup_message(is_slack ? &mrkdwn : &compatible, &message, layout);
    else
        text = escape(&message.title, MAX_TEXT_BYTES);

    json_t *body = json_pack("{s:s, s:b, s:b, s:b}", "text", text, "mrkdwn", false, "unfurl_links",
                             false, "unfurl_media", false);

    if (!post->plain)
        json_object_set_new(body, "blocks", blocks_of(&message, mentions));
    free(text);
    free(mentions);
    message_free(&message);
    return body;
}

static const struct known_error api_errors[] = {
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

/* The Web API reports most failures with HTTP 200 and "ok": false. */
static struct answer judge_api(const struct destination_settings *destination,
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
    answer_from_table(api_errors, response_word(response).text, &answer);
    json_decref(body);
    return answer;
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
    struct answer answer = judge_api(destination, response, now);
    json_t *body = json_loads(response->body, 0, NULL);
    const char *found = json_string_value(json_object_get(json_object_get(body, "user"), "id"));

    answer.maybe_posted = false;
    if (answer.verdict == VERDICT_ACCEPTED && !is_member_id(found)) {
        answer_mark_foreign(&answer);
        answer.verdict = VERDICT_UNSURE;
    }
    *id = label_printf("%s", answer.verdict == VERDICT_ACCEPTED ? found : "");
    json_decref(body);
    return answer;
}

static const struct addressing addressing = {
    owner_listed_id,
    lookup_request,
    judge_lookup,
    .recipient = "Slack member",
    .needs = "Slack id or e-mail address",
    .user_keys = "slack_id or email",
};

static struct request render(const struct post *post)
{
    return request_of_json(post->destination->url,
                           body_of(post, true, url_matches(post->destination->url, SLACK_URLS)));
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
              .own_urls = SLACK_URLS, .id_key = {.name = "slack_id"}},
    .max_events = CHAT_MAX_EVENTS,
    .pace = {.gap_ms = 1000},
    .transport = &http_transport,
    .addressing = &addressing,
    .render = render,
    .judge = judge,
};

/* A direct message to a job's owner. */
static struct request render_direct(const struct post *post)
{
    assert(post->people_count > 0);

    char *url = xasprintf("%schat.postMessage", post->destination->api_url);
    json_t *body = body_of(post, false, true);

    json_object_set_new(body, "channel", json_string(post->people[0].id));

    struct request request = request_of_json(url, body);

    request_authorize(&request, post->destination);
    free(url);
    return request;
}

const struct destination_type slack_dm_type = {
    .rules = {"slack_dm", GROUPING_PER_OWNER, CONNECTION_KEYS SLACK_API_KEYS "fallback",
              .required = "token_file", .id_key = {.name = "slack_id"}},
    .max_events = CHAT_MAX_EVENTS,
    .pace = {.gap_ms = 1000},
    .transport = &http_transport,
    .addressing = &addressing,
    .render = render_direct,
    .judge = judge_api,
};
