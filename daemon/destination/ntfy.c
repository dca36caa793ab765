/* ntfy. The settings give a topic's URL, but JSON must be posted to the server's root. */
#include "common/base/json.h"
#include "common/base/text.h"
#include "daemon/destination/http_service.h"
#include "daemon/destination/markup.h"
#include "daemon/settings/url.h"

enum {
    MAX_MESSAGE_BYTES = 4095,
    MAX_BODY_BYTES = 8000,
    LEAST_MESSAGE_BYTES = 1000,
    MAX_TOPIC_BYTES = 64,
    MAX_BUTTONS = 3,
    HTTP_TOO_MANY_REQUESTS = 429,
};

/* The last part of the URL's path. */
static struct span topic_of(const char *url)
{
    struct span path = url_path(url);

    while (span_length(path) > 0 && path.end[-1] == '/')
        path.end--;
    return (struct span){span_length(path) > 0 ? span_find_last(path, "/") + 1 : path.start,
                         path.end};
}

static int check(const struct destination_settings *destination, struct error *err)
{
    struct span topic = topic_of(destination->url);
    bool is_valid = span_length(topic) > 0 && span_length(topic) <= MAX_TOPIC_BYTES;

    for (const char *at = topic.start; at < topic.end; at++)
        is_valid &= is_alphanumeric(*at) || *at == '-' || *at == '_';
    if (!is_valid)
        return error_set(err, "the URL must end in a topic of up to 64 letters, digits, - and _");
    if (span_is(topic, "A-TOPIC-THAT-NOBODY-CAN-GUESS"))
        return error_set(err, "that topic was printed in a README, so anyone can read it; give "
                              "--ntfy only the server, or choose a random topic");
    return 0;
}

static json_t *body_of(const struct post *post, const struct message *message, size_t max_bytes)
{
    static const struct {
        int priority;
        const char *emoji;
    } tones[] = {
        [TONE_GOOD] = {3, "white_check_mark"},
        [TONE_NEUTRAL] = {3, "information_source"},
        [TONE_WARNING] = {3, "warning"},
        [TONE_BAD] = {4, "x"},
    };
    size_t buttons = post->plain ? 0 : MIN(message->link_urls.count, MAX_BUTTONS);
    struct span topic = topic_of(post->destination->url);
    struct line inert = line_inert(&message->title, MESSAGE_MAX_LINE_BYTES);
    const char *title = line_text(&inert);
    char *text =
        markup_message(&plain_markup, message,
                       (struct layout){max_bytes, .without_title = true, .links_skipped = buttons});
    json_t *actions = json_array();

    for (size_t i = 0; i < buttons; i++)
        json_array_append_new(actions, json_pack("{s:s, s:s, s:s}", "action", "view", "label",
                                                 message->link_names.items[i], "url",
                                                 message->link_urls.items[i]));

    /* An empty message would be shown as "triggered". */
    json_t *body = json_pack("{s:s%, s:s, s:s, s:i, s:[s], s:s}", "topic", topic.start,
                             span_length(topic), "title", title, "message", *text ? text : title,
                             "priority", tones[message->tone].priority, "tags",
                             tones[message->tone].emoji, "sequence_id", post->id);

    if (buttons > 0)
        json_object_set(body, "actions", actions);
    json_decref(actions);
    line_free(&inert);
    free(text);
    return body;
}

static struct request render(const struct post *post)
{
    const char *url = post->destination->url;
    char *root = xasprintf("%.*s%s", (int)(topic_of(url).start - url), url, url_path(url).end);
    struct message message = post_message(post);
    struct request request = {0};
    size_t max_bytes = MAX_MESSAGE_BYTES;

    do {
        request_free(&request);
        request = request_of_json(root, body_of(post, &message, max_bytes));
        max_bytes -= max_bytes / 4;
    } while (strlen(request.body) > MAX_BODY_BYTES && max_bytes >= LEAST_MESSAGE_BYTES);
    request_authorize(&request, post->destination);
    message_free(&message);
    free(root);
    return request;
}

static const struct known_error errors[] = {
    {"code 400@(09|10)", VERDICT_BLOCKED, "ntfy does not allow this topic's name. Choose another."},
    {"code 40[13]01", VERDICT_BLOCKED,
     "ntfy wants a login that may write to this topic. Put an access token (tk_...) in "
     "token_file."},
    {0},
};

static struct answer judge(const struct destination_settings *destination,
                           const struct response *response, int64_t now)
{
    struct answer answer = http_judge_json(destination, response, now);

    if (response->status != HTTP_TOO_MANY_REQUESTS)
        return answer;
    /* ntfy names no wait, and its public server bans an address that goes on sending. */
    if (text_equal(response_word(response).text, "code 42908")) {
        /* The quota is renewed at midnight UTC. */
        answer.penalty = (struct penalty){HOUR_MS, (DAY - now % DAY + MINUTE) * SECOND_MS};
        answer.remedy = "ntfy's daily quota is used up. Its public server takes 250 a day from one "
                        "address, which all the users of a host share. Use an account's token, or "
                        "another server.";
    } else {
        answer.penalty = (struct penalty){ntfy_type.pace.refill_ms, HOUR_MS};
        answer.remedy = "ntfy asks for fewer posts. All the users of a host share its allowance.";
    }
    return answer;
}

const struct destination_type ntfy_type = {
    .rules = {"ntfy", GROUPING_CHANNEL, HTTP_KEYS REPORT_KEYS "token_file", .required = "url",
              .own_urls = "http?(s)://ntfy.sh/*", .check = check},
    .max_events = CHAT_MAX_EVENTS,
    .pace = {.gap_ms = 1000, .burst = 50, .refill_ms = 5000},
    .transport = &http_transport,
    .render = render,
    .judge = judge,
    .success_member = "id",
    .errors = errors,
};
