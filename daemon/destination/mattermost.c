/* Mattermost's incoming webhooks. Their text is always Markdown. */
#include "daemon/destination/http_service.h"
#include "daemon/destination/markup.h"

enum {
    MAX_TEXT_BYTES = 16000, /* beyond 16,383 characters it would be split */
    MAX_PLAIN_BYTES = 4000, /* what a server with an old database takes */
};

/* An id has 26 letters and digits. */
#define TWICE(glob) glob glob
#define MATTERMOST_URLS                                                                            \
    "*/hooks/" TWICE(TWICE(TWICE(TWICE("[a-z0-9]"))) TWICE(TWICE("[a-z0-9]")) "[a-z0-9]")

static struct request render(const struct post *post)
{
    struct message message = post_message(post);
    char *mentions = post_mentions(post, "@", "");
    char *text = markup_message(
        &markdown_markup, &message,
        (struct layout){post->plain ? MAX_PLAIN_BYTES : MAX_TEXT_BYTES, .mentions = mentions});
    struct request request =
        request_of_json(post->destination->url, json_pack("{s:s}", "text", text));

    free(text);
    free(mentions);
    message_free(&message);
    return request;
}

/* A deleted webhook gets the same 400 as a bad message, which deliver/refusals.h tells apart. */
static struct answer judge(const struct destination_settings *destination,
                           const struct response *response, int64_t now)
{
    struct answer answer = http_judge(destination, response, now);

    if (answer.verdict == VERDICT_ACCEPTED && !span_is(span_trim(span_of(response->body)), "ok"))
        answer_mark_foreign(&answer);
    if (response->status == 501) {
        answer.verdict = VERDICT_BLOCKED;
        answer.remedy = "Incoming webhooks are turned off. Ask a Mattermost admin to enable them.";
    }
    return answer;
}

/* Sites mostly sign in to Mattermost with the cluster's logins. */
static const char *find_id(const struct owner *owner)
{
    const char *name = owner->listed_id ? owner->listed_id : owner->login;

    if (!name)
        return NULL;
    name += name[0] == '@';

    /* Mattermost overlooks such punctuation after a name. */
    struct span word = span_of(name);

    while (span_length(word) > 0 && strchr("._-", word.end[-1]))
        word.end--;
    return span_in_list(word, "all,here,channel") ? NULL : name;
}

const struct destination_type mattermost_type = {
    .rules = {"mattermost", GROUPING_CHANNEL, HTTP_KEYS REPORT_KEYS, .required = "url",
              .own_urls = MATTERMOST_URLS,
              .id_key = {"mattermost_id", "?(@)+([a-zA-Z0-9._-])", "a Mattermost username"}},
    .max_events = CHAT_MAX_EVENTS,
    .pace = {.gap_ms = 1000},
    .transport = &http_transport,
    .addressing = &(const struct addressing){.find = find_id},
    .render = render,
    .judge = judge,
};
