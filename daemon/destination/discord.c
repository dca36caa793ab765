/* Discord's webhooks. The title is the content, which a phone shows; the rest is an embed. */
#include "daemon/destination/http_service.h"
#include "daemon/destination/markup.h"
#include "daemon/settings/url.h"

enum {
    MAX_CONTENT_BYTES = 2000,
    MAX_DESCRIPTION_BYTES = 4096,
};

/* Discord asks for this form. The project has no address of its own to put in it. */
#define USER_AGENT "User-Agent: DiscordBot (https://jobherald.invalid, " JOBHERALD_VERSION ")"

/* Allows a ping for the people whom `mentions` names. Nobody else can be pinged, whatever the text
 * says. */
static json_t *allowed_mentions(const struct post *post, const char *mentions)
{
    json_t *allowed = json_pack("{s:[]}", "parse");
    json_t *users = json_array();

    for (size_t i = 0; i < post->people_count; i++)
        if (strstr(mentions, label_printf("<@%s>", post->people[i].id).text))
            json_array_append_new(users, json_string(post->people[i].id));
    if (json_array_size(users) > 0)
        json_object_set(allowed, "users", users);
    json_decref(users);
    return allowed;
}

static void add_embed(json_t *body, const struct message *message)
{
    static const int colours[] = {[TONE_GOOD] = 0x2E7D32,
                                  [TONE_NEUTRAL] = 0x1565C0,
                                  [TONE_WARNING] = 0xF9A825,
                                  [TONE_BAD] = 0xC62828};
    char *text = markup_message(&markdown_markup, message,
                                (struct layout){MAX_DESCRIPTION_BYTES, .without_title = true});

    if (*text)
        json_object_set_new(
            body, "embeds",
            json_pack("[{s:s, s:i}]", "description", text, "color", colours[message->tone]));
    free(text);
}

static struct request render(const struct post *post)
{
    struct message message = post_message(post);
    char *mentions = post_mentions(post, "<@", ">");
    char *content = markup_message(
        &markdown_markup, post->plain ? &message : &(struct message){.title = message.title},
        (struct layout){MAX_CONTENT_BYTES, .mentions = mentions});
    json_t *body = json_pack("{s:s, s:o}", "content", content, "allowed_mentions",
                             allowed_mentions(post, mentions));
    const char *hook = post->destination->url;
    /* Without wait=true, the response comes before the message is saved, and proves nothing. */
    char *url = strstr(hook, "wait=true") ? xstrdup(hook) : url_with_parameter(hook, "wait=true");

    if (!post->plain)
        add_embed(body, &message);

    struct request request = request_of_json(url, body);

    strings_add(&request.headers, USER_AGENT);
    free(url);
    free(content);
    free(mentions);
    message_free(&message);
    return request;
}

static int check(const struct destination_settings *destination, struct error *err)
{
    if (url_matches(destination->url, "*/channels/*"))
        return error_set(
            err,
            "the URL is a channel's; make a webhook under its Integrations, and copy that URL");
    if (url_matches(destination->url, "*/@(slack|github)?([?]*)"))
        return error_set(err, "for type discord, remove /slack or /github from the end of the URL");
    return 0;
}

static const struct known_error errors[] = {
    {"code @(10015|50027)", VERDICT_BLOCKED,
     "Discord does not know this webhook, or its token. Copy the URL again, or make a new one "
     "under the channel's Integrations."},
    {"code 220001", VERDICT_BLOCKED,
     "The webhook's channel is a forum. Add ?thread_id= and the id of one of its posts to the "
     "URL."},
    {"code @(10003|50083|160005)", VERDICT_BLOCKED,
     "The channel or thread is gone, archived or locked. Check thread_id in the URL."},
    {"code 40333", VERDICT_BLOCKED,
     "Cloudflare blocked the request before it reached Discord. Check that no proxy changes its "
     "User-Agent."},
    {0},
};

/* A channel takes 30 posts in a minute. */
const struct destination_type discord_type = {
    .rules = {"discord", GROUPING_CHANNEL, HTTP_KEYS REPORT_KEYS, .required = "url",
              .own_urls = "https://?(ptb.|canary.)discord?(app).com/api/*", .check = check,
              .id_key = {"discord_id", "+([0-9])", "the number that Discord's Copy User ID gives"}},
    .max_events = CHAT_MAX_EVENTS,
    .pace = {.gap_ms = 1000, .burst = 10, .refill_ms = 3100},
    .transport = &http_transport,
    .addressing = &(const struct addressing){.find = owner_listed_id},
    .render = render,
    .judge = http_judge_json,
    .success_member = "id",
    .errors = errors,
};
