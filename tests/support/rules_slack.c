/* Slack's incoming webhooks and Web API: Block Kit's limits, escaping and mentions.
 *
 * Lengths are counted before entities are decoded, which is the stricter reading. Block types
 * that the product has no use for are refused. */
#include <stdlib.h>
#include <string.h>

#include "support/rules.h"

enum {
    MAX_BLOCKS = 50,
    MAX_ATTACHMENTS = 100,
    MAX_ITEMS = 10,
    MAX_HEADER_CHARS = 150,
    MAX_TEXT_CHARS = 3000,
    MAX_FIELD_CHARS = 2000,
    MAX_BLOCK_ID_CHARS = 255,
    MAX_PREVIEW_CHARS = 4000,
};

/* Checks the escaping of `text`, and records it as a reader would see it. */
static void show(struct verdict *verdict, const char *text)
{
    for (const char *at = text; *at; at++) {
        if (*at == '<' && !rules_starts(at + 1, RECEIVER_SITE) &&
            !rules_mention_allowed(verdict, at, strcspn(at, ">") + 1))
            rules_violated(verdict, "live markup: %.40s", at);
        if (*at != '&') {
            fputc(*at, verdict->text);
        } else if (rules_starts(at, "&amp;") || rules_starts(at, "&lt;") ||
                   rules_starts(at, "&gt;")) {
            fputc(at[1] == 'a' ? '&' : (at[1] == 'l' ? '<' : '>'), verdict->text);
            at += strcspn(at, ";");
        } else {
            rules_violated(verdict, "a bare ampersand or a cut entity: %.40s", at);
        }
    }
    fputc('\n', verdict->text);
}

static void check_text_object(struct verdict *verdict, const json_t *object, size_t most)
{
    const char *text = rules_string(object, "text");

    rules_require_length(verdict, text, most, "a text object");
    show(verdict, text);
    if (rules_string_is(object, "type", "plain_text")) {
        rules_require_only(verdict, object, "plain_text", "type text emoji");
    } else if (rules_string_is(object, "type", "mrkdwn")) {
        rules_require_only(verdict, object, "mrkdwn", "type text verbatim");
        rules_require_no_user_text(verdict, text, "mrkdwn");
        if (!json_is_true(json_object_get(object, "verbatim")))
            rules_violated(verdict, "mrkdwn without verbatim");
    } else {
        rules_violated(verdict, "a text object of type \"%s\"", rules_string(object, "type"));
    }
}

static void check_text_list(struct verdict *verdict, const json_t *list, size_t most_chars)
{
    size_t count = json_array_size(list);

    if (count < 1 || count > MAX_ITEMS)
        rules_violated(verdict, "%zu fields or elements, not 1 to %d", count, MAX_ITEMS);
    for (size_t i = 0; i < count; i++)
        check_text_object(verdict, json_array_get(list, i), most_chars);
}

static void check_block(struct verdict *verdict, const json_t *block)
{
    const json_t *text = json_object_get(block, "text");
    const json_t *fields = json_object_get(block, "fields");

    if (rules_string_is(block, "type", "header")) {
        rules_require_only(verdict, block, "a header", "type block_id text");
        check_text_object(verdict, text, MAX_HEADER_CHARS);
        if (!rules_string_is(text, "type", "plain_text"))
            rules_violated(verdict, "a header that is not plain_text");
    } else if (rules_string_is(block, "type", "section")) {
        rules_require_only(verdict, block, "a section", "type block_id text fields expand");
        if (text || !fields)
            check_text_object(verdict, text, MAX_TEXT_CHARS);
        if (fields)
            check_text_list(verdict, fields, MAX_FIELD_CHARS);
    } else if (rules_string_is(block, "type", "context")) {
        rules_require_only(verdict, block, "a context", "type block_id elements");
        check_text_list(verdict, json_object_get(block, "elements"), MAX_TEXT_CHARS);
    } else if (rules_string_is(block, "type", "divider")) {
        rules_require_only(verdict, block, "a divider", "type block_id");
    } else {
        rules_violated(verdict, "a block of type \"%s\"", rules_string(block, "type"));
    }
}

/* Returns how many blocks `holder` has. `ids` collects the message's block ids. */
static size_t check_blocks(struct verdict *verdict, const json_t *holder, json_t *ids)
{
    const json_t *blocks = json_object_get(holder, "blocks");

    if (blocks && !json_is_array(blocks))
        rules_violated(verdict, "blocks is not an array");
    for (size_t i = 0; i < json_array_size(blocks); i++) {
        const json_t *block = json_array_get(blocks, i);
        const char *id = rules_string(block, "block_id");

        check_block(verdict, block);
        if (!json_object_get(block, "block_id"))
            continue;
        rules_require_length(verdict, id, MAX_BLOCK_ID_CHARS, "block_id");
        if (json_object_get(ids, id))
            rules_violated(verdict, "block_id \"%s\" is repeated", id);
        json_object_set_new(ids, id, json_true());
    }
    return json_array_size(blocks);
}

static void check_attachment(struct verdict *verdict, const json_t *attachment)
{
    const char *color = rules_string(attachment, "color");
    bool is_hex = color[0] == '#' && strspn(color + 1, "0123456789abcdefABCDEF") == 6 && !color[7];

    rules_require_only(verdict, attachment, "an attachment", "color blocks fallback");
    if (json_object_get(attachment, "color") && !is_hex &&
        !rules_word_in(color, "good warning danger"))
        rules_violated(verdict, "the colour \"%s\"", color);
    if (json_object_get(attachment, "fallback"))
        show(verdict, rules_string(attachment, "fallback"));
}

static void check_message(struct verdict *verdict, const json_t *message, bool is_webhook)
{
    const char *preview = rules_string(message, "text");
    const json_t *attachments = json_object_get(message, "attachments");
    json_t *ids = json_object();

    rules_require_length(verdict, preview, MAX_PREVIEW_CHARS, "the top-level text");
    show(verdict, preview);
    /* A compatible service shows this alone, and as Markdown. */
    if (is_webhook)
        rules_read_markdown(
            &(struct verdict){.mentions = verdict->mentions, .violations = verdict->violations},
            preview, "");
    if (!json_is_false(json_object_get(message, "mrkdwn")))
        rules_require_no_user_text(verdict, preview, "the top-level text, which is mrkdwn");

    size_t blocks = check_blocks(verdict, message, ids);

    for (size_t i = 0; i < json_array_size(attachments); i++) {
        check_attachment(verdict, json_array_get(attachments, i));
        blocks += check_blocks(verdict, json_array_get(attachments, i), ids);
    }
    if (blocks > MAX_BLOCKS || json_array_size(attachments) > MAX_ATTACHMENTS)
        rules_violated(verdict, "%zu blocks and %zu attachments", blocks,
                       json_array_size(attachments));
    json_decref(ids);
}

void rules_slack(struct verdict *verdict)
{
    if (!rules_require_json_post(verdict)) {
        rules_answer(verdict, 400, "invalid_payload", false);
        return;
    }
    rules_require_only(verdict, verdict->request->json, "a message",
                       "text blocks attachments mrkdwn unfurl_links unfurl_media");
    check_message(verdict, verdict->request->json, true);
    if (verdict->violation_count > 0)
        rules_answer(verdict, 400, "invalid_blocks", false);
    else
        rules_answer(verdict, 200, "ok", true);
}

/* The Web API reports failures with HTTP 200. */
static void api_fail(struct verdict *verdict, const char *error)
{
    verdict->status = 200;
    snprintf(verdict->reply, sizeof(verdict->reply), "{\"ok\":false,\"error\":\"%s\"}", error);
}

static void decode_query_value(const char *value, char *decoded, size_t size)
{
    size_t length = 0;

    for (; *value && *value != '&' && length + 1 < size; value++) {
        if (value[0] == '%' && value[1] && value[2]) {
            decoded[length++] = (char)strtol((char[]){value[1], value[2], 0}, NULL, 16);
            value += 2;
        } else {
            decoded[length++] = (char)(*value == '+' ? ' ' : *value);
        }
    }
    decoded[length] = '\0';
}

static void api_look_up(struct verdict *verdict, const char *encoded_email)
{
    char email[256];

    if (strcmp(verdict->request->method, "GET") != 0)
        rules_violated(verdict, "users.lookupByEmail by %s", verdict->request->method);
    decode_query_value(encoded_email, email, sizeof(email));
    if (!json_object_get(verdict->members, email)) {
        api_fail(verdict, "users_not_found");
        return;
    }
    verdict->status = 200;
    snprintf(verdict->reply, sizeof(verdict->reply), "{\"ok\":true,\"user\":{\"id\":\"%s\"}}",
             rules_string(verdict->members, email));
}

static void api_post(struct verdict *verdict)
{
    const json_t *message = verdict->request->json;

    if (rules_require_json_post(verdict)) {
        rules_require_only(
            verdict, message, "a message",
            "channel thread_ts text blocks attachments mrkdwn unfurl_links unfurl_media");
        check_message(verdict, message, false);
        if (!rules_string(message, "channel")[0])
            rules_violated(verdict, "a message with no channel");
    }
    if (verdict->violation_count > 0)
        api_fail(verdict, "invalid_blocks");
    else
        rules_answer(verdict, 200, "{\"ok\":true,\"channel\":\"D01\",\"ts\":\"1.000100\"}", true);
}

void rules_slack_api(struct verdict *verdict)
{
    static const char look_up[] = "/api/users.lookupByEmail?email=";
    const struct request *request = verdict->request;

    if (!request->authorization) {
        rules_violated(verdict, "no token");
        api_fail(verdict, "not_authed");
    } else if (strcmp(request->authorization, "Bearer " RECEIVER_TOKEN) != 0) {
        api_fail(verdict, "invalid_auth");
    } else if (rules_starts(request->target, look_up)) {
        api_look_up(verdict, request->target + strlen(look_up));
    } else if (strcmp(request->target, "/api/chat.postMessage") == 0) {
        api_post(verdict);
    } else {
        rules_violated(verdict, "an unknown method: %s", request->target);
        api_fail(verdict, "unknown_method");
    }
}
