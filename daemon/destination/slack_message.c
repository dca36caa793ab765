/* All of a message's text is escaped and goes where no markup is read; only our own mentions are
 * mrkdwn. Limits are counted in bytes of the escaped form, which is the strictest reading. */
#include "destination/slack_message.h"

#include "common/text.h"
#include "message/digest.h"
#include "message/message.h"

enum {
    MAX_HEADER_BYTES = 150,
    MAX_BLOCK_BYTES = 3000,
    MAX_TEXT_BYTES = 4000,
    MAX_MENTIONS = 30,
    MAX_ID_BYTES = 31,
};

#define ELLIPSIS "…"

static bool is_broadcast(const char *word)
{
    static const char *const words[] = {"channel", "here", "everyone", "all", "group"};

    for (size_t i = 0; i < ARRAY_SIZE(words); i++)
        if (strncasecmp(word, words[i], strlen(words[i])) == 0)
            return true;
    return false;
}

static void escape_character(struct buffer *out, struct span *rest)
{
    uint32_t character = utf8_take_character(rest);

    if (character == '&')
        buffer_add(out, "&amp;");
    else if (character == '<')
        buffer_add(out, "&lt;");
    else if (character == '>')
        buffer_add(out, "&gt;");
    else if (character == '@' && is_broadcast(rest->start))
        buffer_add(out, "@" ZERO_WIDTH_SPACE);
    else
        utf8_add_character(out, character);
}

/* At most `max_bytes`, and never cut inside an entity. The caller frees the result. */
static char *escape(const char *text, size_t max_bytes)
{
    struct span rest = span_of(text);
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

static json_t *blocks_of(const struct message *message, const char *mentions)
{
    json_t *blocks = json_array();

    add_title(blocks, message->title);

    add_lines(blocks, "section", message->hints.items, message->hints.count);
    add_lines(blocks, "section", message->places.items, message->places.count);
    if (*mentions)
        add_block(
            blocks, "section",
            json_pack("{s:s, s:s, s:b}", "type", "mrkdwn", "text", mentions, "verbatim", true));
    add_lines(blocks, "context", message->facts.items, message->facts.count);
    add_lines(blocks, "context", &message->footer, message->footer ? 1 : 0);
    return blocks;
}

/* The whole message as one text. The caller frees it. */
static char *whole_text(const struct message *message, const char *mentions)
{
    char *lines = message_text(message, false);

    lines[strlen(lines) - 1] = '\0';

    char *escaped = escape(lines, MAX_TEXT_BYTES - strlen(mentions) - 1);
    char *text = xasprintf("%s%s%s", escaped, *mentions ? "\n" : "", mentions);

    free(escaped);
    free(lines);
    return text;
}

json_t *slack_message(const struct post *post, bool with_mentions)
{
    struct message message =
        digest_compose(post->events, post->destination->detail == DETAIL_MINIMAL);
    char *mentions = with_mentions ? mentions_of(post) : xstrdup("");
    char *text =
        post->plain ? whole_text(&message, mentions) : escape(message.title, MAX_TEXT_BYTES);
    json_t *body = json_pack("{s:s, s:b, s:b, s:b}", "text", text, "mrkdwn", false, "unfurl_links",
                             false, "unfurl_media", false);

    if (!post->plain)
        json_object_set_new(body, "blocks", blocks_of(&message, mentions));
    free(text);
    free(mentions);
    message_free(&message);
    return body;
}
