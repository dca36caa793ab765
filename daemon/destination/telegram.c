/* Telegram's Bot API. The token is part of the URL. */
#include "common/base/json.h"
#include "daemon/destination/http_service.h"
#include "daemon/destination/markup.h"
#include "daemon/settings/url.h"

enum {
    MAX_TEXT_BYTES = 4096,
    MAX_MENTIONS = 5, /* Telegram notifies no more */
};

#define PLAIN_WORDS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_:' "

static const struct markup html = {ESCAPE_HTML,
                                   LINK_HTML,
                                   .bold = {"<b>", "</b>"},
                                   .code = {"<code>", "</code>"},
                                   .links_any_name = true,
                                   .line_break = "\n"};

/* "/bot123:ABC", if the URL has the token; or absent. */
static struct span bot_part(const char *url)
{
    struct span path = url_path(url);
    const char *start = span_find_last(path, "/bot");
    struct span part = {start, start ? start + 1 + strcspn(start + 1, "/?#") : NULL};

    return span_find_byte(part, ':') ? part : (struct span){0};
}

static int check(const struct destination_settings *destination, struct error *err)
{
    const char *room = destination->room;

    if (url_matches(destination->url, "*://t.me/*"))
        return error_set(err,
                         "the URL is a link to a chat; leave it out, and give token_file and room");
    if (!destination->token && !bot_part(destination->url).start)
        return error_set(err, "type telegram needs token_file, or a URL with /bot and the token");
    if (destination->token && bot_part(destination->url).start)
        return error_set(err, "the URL holds a token, and so does token_file; give one");
    if (!destination->token &&
        url_is_unencrypted_beyond_loopback(destination->url, destination->proxy))
        return error_set(err, "the token would cross the network unencrypted; use an https:// URL");
    if (room[0] != '@' && span_number(span_of(room + (room[0] == '-'))) == UNKNOWN)
        return error_set(
            err, "room takes the chat's number, such as -1001234567890, or @ and a channel's name");
    return 0;
}

/* A query is kept, since it may name a topic by message_thread_id. */
static char *url_of(const struct destination_settings *destination)
{
    const char *url = destination->url;
    struct span path = url_path(url);
    const char *token = destination->token ? destination->token : "";
    const char *base_end = bot_part(url).end;
    const char *token_prefix = "";

    if (!base_end)
        base_end = path.end - (span_length(path) > 0 && path.end[-1] == '/');
    if (*token)
        token_prefix = span_starts(span_of(token), "bot") ? "/" : "/bot";
    return xasprintf("%.*s%s%s/sendMessage%s", (int)(base_end - url), url, token_prefix, token,
                     path.end);
}

/* A member who has no username can be mentioned only by a link. */
static char *mentions_of(const struct post *post, const struct markup *markup)
{
    struct buffer out = {0};

    for (size_t i = 0; i < MIN(post->people_count, MAX_MENTIONS); i++) {
        const struct person *person = &post->people[i];

        if (person->id[0] == '@') {
            buffer_printf_item(&out, " ", "%.40s", person->id);
        } else if (markup == &html) {
            struct line login = {0};

            line_printf(&login, "%s", person->login ? person->login : "");
            buffer_printf_item(&out, " ", "<a href=\"tg://user?id=%.20s\">", person->id);
            markup_add_line(&out, &(struct markup){.escape = ESCAPE_HTML}, &login, MAX_WORD_BYTES);
            buffer_add(&out, "</a>");
            line_free(&login);
        }
    }
    return buffer_take(&out);
}

static struct request render(const struct post *post)
{
    const struct markup *markup = post->plain ? &plain_markup : &html;
    struct message message = post_message(post);
    char *mentions = mentions_of(post, markup);
    char *text =
        markup_message(markup, &message, (struct layout){MAX_TEXT_BYTES, .mentions = mentions});
    char *url = url_of(post->destination);
    json_t *body = json_pack("{s:s, s:s, s:{s:b}}", "chat_id", post->destination->room, "text",
                             text, "link_preview_options", "is_disabled", true);

    if (!post->plain)
        json_set_text(body, "parse_mode", "HTML");

    struct request request = request_of_json(url, body);

    free(url);
    free(text);
    free(mentions);
    message_free(&message);
    return request;
}

/* Matched against `description`, which is a sentence. */
static const struct known_error errors[] = {
    {"@(Unauthorized*|Not Found)", VERDICT_BLOCKED,
     "Telegram does not know this token. Copy it again from BotFather."},
    {"*@(chat not found|thread not found|PEER_ID_INVALID)*", VERDICT_BLOCKED,
     "The bot does not know this chat. Check room, and add the bot to the group or send it "
     "/start."},
    {"*upgraded to a supergroup*", VERDICT_BLOCKED, "The group has a new id. Put that in room."},
    {"@(Forbidden*|*not enough rights*|*no rights*|*administrator rights*|*TOPIC_CLOSED*)",
     VERDICT_BLOCKED,
     "The bot was blocked or removed, or may not write there. Add it to the chat again."},
    {"*@(write access|WRITE_FORBIDDEN|SEND_PLAIN_FORBIDDEN|CHAT_RESTRICTED|ADMIN_REQUIRED|"
     "CHANNEL_PRIVATE|TOPIC_DELETED|chat was deactivated)*",
     VERDICT_BLOCKED,
     "The bot may not write in this chat. Check room, and give the bot the right to send messages "
     "there."},
    {0},
};

static struct answer judge(const struct destination_settings *destination,
                           const struct response *response, int64_t now)
{
    struct answer answer = http_judge_json(destination, response, now);
    json_t *body = json_loads(response->body, 0, NULL);
    const char *description = text_member(body, "description");
    json_int_t moved = json_integer_value(
        json_object_get(json_object_get(body, "parameters"), "migrate_to_chat_id"));

    answer_from_table(errors, description ? description : "", &answer);
    /* A description with no digit cannot hold the token. */
    if (description && description[strspn(description, PLAIN_WORDS)] == '\0')
        snprintf(answer.text, sizeof(answer.text), "HTTP %ld %.100s", response->status,
                 description);
    if (moved != 0) {
        answer.verdict = VERDICT_BLOCKED;
        snprintf(answer.text, sizeof(answer.text),
                 "HTTP %ld, the group's id is now %" JSON_INTEGER_FORMAT, response->status, moved);
    }
    json_decref(body);
    return answer;
}

/* A group takes 20 posts in a minute. */
const struct destination_type telegram_type = {
    .rules = {"telegram", GROUPING_CHANNEL, HTTP_KEYS REPORT_KEYS "token_file,room",
              .required = "room", .default_url = "https://api.telegram.org",
              .own_urls = "https://api.telegram.org?(/*)", .check = check,
              .id_key = {"telegram_id", "@(+([0-9])|@+([a-zA-Z0-9_]))",
                         "a Telegram user's number, or @ and the username"}},
    .max_events = CHAT_MAX_EVENTS,
    .pace = {.gap_ms = 1000, .burst = 8, .refill_ms = 5100},
    .transport = &http_transport,
    .addressing = &(const struct addressing){.find = owner_listed_id},
    .render = render,
    .judge = judge,
    .success_member = "result",
};
