/* All of a message's text is escaped and goes where no markup is read; only our own mentions and
 * the site's lines are mrkdwn. Limits are counted in bytes of the escaped form, which is the
 * strictest reading. */
#include "daemon/destination/slack_message.h"

#include "common/base/text.h"
#include "daemon/destination/markup.h"
#include "daemon/message/inert.h"
#include "daemon/message/line.h"
#include "daemon/message/message.h"

enum {
    MAX_HEADER_BYTES = 150,
    MAX_BLOCK_BYTES = 3000,
    MAX_TEXT_BYTES = 4000,
    MAX_DISCORD_BYTES = 2000, /* the least that a compatible service takes */
    MAX_MENTIONS = 30,
    MAX_ID_BYTES = 31,
};

#define ELLIPSIS "…"

/* For the site's own lines. */
static const struct markup mrkdwn = {ESCAPE_SLACK, LINK_ANGLE, .bold = {"", ""},
                                     .line_break = "\n"};
/* Mattermost and Rocket.Chat read `text` as Markdown, whatever `mrkdwn` says. */
static const struct markup compatible = {ESCAPE_SLACK,           LINK_ANGLE,
                                         .bold = {"", ""},       .code = {"`", "`"},
                                         .links_any_name = true, .line_break = "\n"};

static void escape_character(struct buffer *out, struct span *rest)
{
    uint32_t character = utf8_take_character(rest);

    if (character == '&')
        buffer_add(out, "&amp;");
    else if (character == '<')
        buffer_add(out, "&lt;");
    else if (character == '>')
        buffer_add(out, "&gt;");

    else
        utf8_add_character(out, character);
}

/* At most `max_bytes`, and never cut inside an entity. The caller frees the result. */
static char *escape(const char *text, size_t max_bytes)
{
    char *inert = inert_text(text);
    struct span rest = span_of(inert);
    struct buffer out = {0};
    size_t cut = 0;

    while (rest.start < rest.end && out.length <= max_bytes) {
        if (out.length + strlen(ELLIPSIS) <= max_bytes)
            cut = out.length;
        escape_character(&out, &rest);
    }
    if (out.length > max_bytes) {
        buffer_resize(&out, cut);
        buffer_add(&out, ELLIPSIS);
    }
    free(inert);
    return buffer_take(&out);
}

bool slack_id_is_valid(const char *id)
{
    size_t length = 0;

    while (id && (is_letter(id[length]) || is_digit(id[length])))
        length++;
    return length > 0 && length <= MAX_ID_BYTES && id[length] == '\0';
}

/* "<@U1> <@U2>", or "". The caller frees it. */
static char *mentions_of(const struct post *post)
{
    struct buffer out = {0};

    for (size_t i = 0; i < MIN(post->people_count, MAX_MENTIONS); i++) {
        if (slack_id_is_valid(post->people[i].id))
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
static void add_lines(json_t *blocks, const char *type, char *const *lines, size_t count)
{
    struct buffer text = {0};

    for (size_t i = 0; i < count; i++) {
        char *line = escape(lines[i], MAX_BLOCK_BYTES);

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
static void add_title(json_t *blocks, const char *title)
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

static json_t *blocks_of(const struct message *message, const char *mentions)
{
    json_t *blocks = json_array();
    struct buffer text = {0};

    add_title(blocks, message->title);
    for (size_t i = 0; i < message->advice.count; i++) {
        markup_add_advice(&text, &mrkdwn, message->advice.items[i]);
        add_mrkdwn(blocks, &text);
    }

    add_lines(blocks, "section", message->hints.items, message->hints.count);
    add_lines(blocks, "section", message->places.items, message->places.count);
    add_links(blocks, message);
    buffer_add(&text, mentions);
    add_mrkdwn(blocks, &text);
    add_lines(blocks, "context", message->facts.items, message->facts.count);
    add_lines(blocks, "context", &message->footer, message->footer ? 1 : 0);
    return blocks;
}

/* The whole message as one text. The caller frees it. */
static char *whole_text(const struct message *message, const char *mentions, bool is_slack,
                        bool is_plain)
{
    struct layout layout = {is_plain && !is_slack ? MAX_DISCORD_BYTES : MAX_TEXT_BYTES,
                            .mentions = mentions};

    return markup_message(is_slack ? &mrkdwn : &compatible, message, layout);
}

json_t *slack_message(const struct post *post, bool with_mentions, bool is_slack)
{
    struct message message = post_message(post);
    char *mentions = with_mentions ? mentions_of(post) : xstrdup("");
    char *text = post->plain || !is_slack ? whole_text(&message, mentions, is_slack, post->plain)
                                          : escape(message.title, MAX_TEXT_BYTES);
    json_t *body = json_pack("{s:s, s:b, s:b, s:b}", "text", text, "mrkdwn", false, "unfurl_links",
                             false, "unfurl_media", false);

    if (!post->plain)
        json_object_set_new(body, "blocks", blocks_of(&message, mentions));
    free(text);
    free(mentions);
    message_free(&message);
    return body;
}
