/* ntfy, Mattermost, Discord, Telegram, Matrix and Google Chat, by their published rules. Members
 * that the product has no use for are refused. */
#include <fnmatch.h>
#include <string.h>

#include "support/rules.h"

static void conclude(struct verdict *verdict, const char *success, const char *refusal)
{
    bool is_good = verdict->violation_count == 0;

    rules_answer(verdict, is_good ? 200 : 400, is_good ? success : refusal, is_good);
}

static const json_t *body_with(struct verdict *verdict, const char *members)
{
    if (rules_require_json_post(verdict))
        rules_require_only(verdict, verdict->request->json, "the body", members);
    return verdict->request->json;
}

static void require_token(struct verdict *verdict)
{
    const char *header = verdict->request->authorization;

    if (!header || strcmp(header, "Bearer " RECEIVER_TOKEN) != 0)
        rules_violated(verdict, "no token, or another");
}

static void require_bytes(struct verdict *verdict, const char *text, size_t most, const char *what)
{
    if (!*text || strlen(text) > most)
        rules_violated(verdict, "%s has %zu bytes", what, strlen(text));
}

void rules_ntfy(struct verdict *verdict)
{
    const json_t *body =
        body_with(verdict, "topic title message priority tags actions sequence_id");
    const json_t *actions = json_object_get(body, "actions");

    if (verdict->request->authorization)
        require_token(verdict);
    require_bytes(verdict, verdict->request->body, 8192, "the body");
    require_bytes(verdict, rules_string(body, "message"), 4095, "the message");
    require_bytes(verdict, rules_string(body, "sequence_id"), 64, "sequence_id");

    /* A topic that jobherald has made is at the server's root. */
    const char *topic = rules_string(body, "topic");
    const char *root = strcmp(topic, RECEIVER_URL_SECRET) == 0 ? "/push/" : NULL;

    if (strncmp(topic, "jobherald-", strlen("jobherald-")) == 0)
        root = "/";
    if (!root || strcmp(verdict->request->target, root) != 0 || json_array_size(actions) > 3)
        rules_violated(verdict, "another topic or path, or too many actions");
    rules_read_plain(verdict, rules_string(body, "title"));
    rules_read_plain(verdict, rules_string(body, "message"));
    for (size_t i = 0; i < json_array_size(actions); i++) {
        const json_t *action = json_array_get(actions, i);

        if (!rules_string_is(action, "action", "view") || !*rules_string(action, "label"))
            rules_violated(verdict, "an action that is no link");
        rules_read_plain(verdict, rules_string(action, "url"));
    }
    conclude(verdict, "{\"id\":\"a\"}",
             "{\"code\":40014,\"http\":400,\"error\":\"invalid request\"}");
}

void rules_mattermost(struct verdict *verdict)
{
    const char *text = rules_string(body_with(verdict, "text"), "text");

    rules_require_length(verdict, text, 16383, "the text");
    rules_read_markdown(verdict, text, "**");
    conclude(verdict, "ok",
             "{\"id\":\"web.incoming_webhook.general.app_error\",\"status_code\":400}");
}

void rules_discord(struct verdict *verdict)
{
    const json_t *body = body_with(verdict, "content embeds allowed_mentions");
    const json_t *allowed = json_object_get(body, "allowed_mentions");
    const json_t *parse = json_object_get(allowed, "parse");
    const json_t *users = json_object_get(allowed, "users");
    const json_t *embeds = json_object_get(body, "embeds");
    const char *content = rules_string(body, "content");

    if (!verdict->request->user_agent ||
        fnmatch("DiscordBot (http*://*, [0-9]*)", verdict->request->user_agent, 0) != 0)
        rules_violated(verdict, "the User-Agent is not a bot's");
    if (!json_is_array(parse) || json_array_size(parse) > 0 || json_array_size(embeds) > 1)
        rules_violated(verdict, "mentions are parsed, or there are several embeds");
    for (size_t i = 0; i < json_array_size(users); i++) {
        char mention[64];

        snprintf(mention, sizeof(mention), "<@%s>", json_string_value(json_array_get(users, i)));
        if (!strstr(content, mention))
            rules_violated(verdict, "%s is allowed, but not in the content", mention);
    }
    if (strstr(content, "<@") && json_array_size(users) == 0)
        rules_violated(verdict, "a mention that pings nobody");
    rules_require_length(verdict, content, 2000, "the content");
    rules_read_markdown(verdict, content, "**");
    if (embeds) {
        const json_t *embed = json_array_get(embeds, 0);

        rules_require_only(verdict, embed, "an embed", "description color");
        rules_require_length(verdict, rules_string(embed, "description"), 4096, "the description");
        rules_read_markdown(verdict, rules_string(embed, "description"), "");
    }
    conclude(verdict, "{\"type\":0,\"id\":\"1\"}",
             "{\"message\":\"Invalid Form Body\",\"code\":50035}");
}

void rules_telegram(struct verdict *verdict)
{
    const json_t *body = body_with(verdict, "chat_id text parse_mode link_preview_options");
    const char *text = rules_string(body, "text");

    if (!rules_string_is(body, "chat_id", "-1001"))
        rules_violated(verdict, "another chat");
    rules_require_length(verdict, text, 4096, "the text");
    if (rules_string_is(body, "parse_mode", "HTML"))
        rules_read_html(verdict, text, "b code a");
    else
        rules_read_plain(verdict, text);
    conclude(
        verdict, "{\"ok\":true,\"result\":{\"message_id\":1}}",
        "{\"ok\":false,\"error_code\":400,\"description\":\"Bad Request: can't parse entities\"}");
}

void rules_matrix(struct verdict *verdict)
{
    const json_t *body = body_with(verdict, "msgtype body format formatted_body m.mentions");
    const json_t *mentions = json_object_get(body, "m.mentions");
    const json_t *ids = json_object_get(mentions, "user_ids");

    require_token(verdict);
    require_bytes(verdict, verdict->request->body, 63000, "the event");
    require_bytes(verdict, rules_string(body, "body"), 63000, "the plain text");
    if (!rules_string_is(body, "msgtype", "m.text") || !json_is_object(mentions))
        rules_violated(verdict, "no m.text, or no m.mentions");
    rules_require_only(verdict, mentions, "m.mentions", "user_ids");
    for (size_t i = 0; i < json_array_size(ids); i++) {
        const json_t *id = json_array_get(ids, i);

        if (!rules_mention_allowed(verdict, json_string_value(id), json_string_length(id)))
            rules_violated(verdict, "a mention of %s", json_string_value(id));
    }
    rules_read_plain(verdict, rules_string(body, "body"));
    if (rules_string_is(body, "format", "org.matrix.custom.html"))
        rules_read_html(verdict, rules_string(body, "formatted_body"), "b code a br");
    conclude(verdict, "{\"event_id\":\"$a\"}", "{\"errcode\":\"M_BAD_JSON\"}");
}

void rules_google_chat(struct verdict *verdict)
{
    const char *text = rules_string(body_with(verdict, "text"), "text");

    rules_require_length(verdict, text, 4096, "the text");
    rules_read_markdown(verdict, text, "*");
    conclude(verdict, "{\n  \"name\": \"spaces/A/messages/1\"\n}",
             "{\"error\":{\"code\":400,\"status\":\"INVALID_ARGUMENT\"}}");
}
