/* Google Chat's incoming webhooks. Any member of the body that it does not know is an error. */
#include "common/base/json.h"
#include "daemon/destination/http_service.h"
#include "daemon/destination/markup.h"
#include "daemon/settings/url.h"

enum {
    MAX_TEXT_BYTES = 4000
};

static const struct markup chat = {ESCAPE_BRACKETS,        LINK_ANGLE,
                                   .bold = {"*", "*"},     .code = {"`", "`"},
                                   .links_any_name = true, .line_break = "\n"};

static struct request render(const struct post *post)
{
    struct message message = post_message(post);
    char *mentions = post_mentions(post, "<users/", ">");
    char *text =
        markup_message(&chat, &message, (struct layout){MAX_TEXT_BYTES, .mentions = mentions});
    /* A repeated request returns the first one's message. */
    char *url =
        url_with_parameter(post->destination->url, label_printf("requestId=%s", post->id).text);
    struct request request = request_of_json(url, json_pack("{s:s}", "text", text));

    free(url);
    free(text);
    free(mentions);
    message_free(&message);
    return request;
}

static const struct known_error errors[] = {
    {"@(PERMISSION_DENIED|UNAUTHENTICATED|NOT_FOUND|API_KEY_*)", VERDICT_BLOCKED,
     "Google Chat refused this webhook. Copy its whole URL again, with key and token, or make a "
     "new one under the space's Apps and integrations."},
    {0},
};

/* A damaged key has the status of a bad message, and only a reason in the details tells them apart.
 */
static struct answer judge(const struct destination_settings *destination,
                           const struct response *response, int64_t now)
{
    struct answer answer = http_judge_json(destination, response, now);
    json_t *body = json_loads(response->body, 0, NULL);
    const json_t *error = json_object_get(body, "error");
    const json_t *details = json_object_get(error, "details");

    for (size_t i = 0; i < json_array_size(details); i++) {
        const char *reason = text_member(json_array_get(details, i), "reason");

        answer_from_table(errors, reason ? reason : "", &answer);
    }
    json_decref(body);
    return answer;
}

static const char *find_id(const struct owner *owner)
{
    const char *id = owner->listed_id;

    return span_starts(span_of(id), "users/") ? id + strlen("users/") : id;
}

const struct destination_type google_chat_type = {
    .rules = {"google_chat", GROUPING_CHANNEL, HTTP_KEYS REPORT_KEYS, .required = "url",
              .own_urls = "https://chat.googleapis.com/*",
              .id_key = {"google_chat_id", "?(users/)+([0-9])",
                         "the number of a Google Chat user"}},
    .max_events = CHAT_MAX_EVENTS,
    .pace = {.gap_ms = 1000},
    .transport = &http_transport,
    .addressing = &(const struct addressing){.find = find_id},
    .render = render,
    .judge = judge,
    .success_member = "name",
    .errors = errors,
};
