#include "daemon/destination/http_service.h"

#include <fnmatch.h>
#include <limits.h>

enum {
    MAX_WORD_LENGTH = 48,
    SECRET_PIECE_LENGTH = 8,
};

#define NOT_THE_SERVICE                                                                            \
    "Something other than the service answered, such as a proxy's sign-in page. Check the URL "    \
    "and the proxy."
#define WRONG_ENDPOINT "The URL does not take a POST of JSON. Check it, and the destination's type."
#define REJECTED                                                                                   \
    "The service rejected this message. If it rejects all, check that the webhook still exists, "  \
    "and the destination's type and secret."

/* The first row that holds a status decides. */
static const struct status_row {
    long first;
    long last;
    enum answer_verdict verdict;
    const char *remedy;
} statuses[] = {
    {200, 299, VERDICT_ACCEPTED, NULL},
    {300, 399, VERDICT_BLOCKED,
     "Redirects are never followed. Check that the URL is whole, and use the final address."},
    {400, 400, VERDICT_BAD_MESSAGE, REJECTED},
    {401, 401, VERDICT_BLOCKED, "The credentials were refused. Copy the whole URL or token again."},
    {403, 403, VERDICT_BLOCKED,
     "Posting is forbidden. Check that the webhook is still allowed, and that no proxy or "
     "firewall bars its host."},
    {404, 404, VERDICT_BLOCKED,
     "Nothing is at this URL. Check that it is whole, or make a new webhook."},
    {405, 405, VERDICT_BLOCKED, WRONG_ENDPOINT},
    {407, 407, VERDICT_RETRY, "The proxy wants a login: proxy = http://USER:PASSWORD@HOST:PORT."},
    {408, 408, VERDICT_RETRY, "The service gave up waiting for the request. Check the network."},
    {410, 410, VERDICT_BLOCKED, "The webhook is gone for good. Make a new one."},
    {413, 413, VERDICT_BAD_MESSAGE, "The message is too large. Raise the receiver's size limit."},
    {415, 415, VERDICT_BLOCKED, WRONG_ENDPOINT},
    {422, 422, VERDICT_BAD_MESSAGE, REJECTED},
    {425, 425, VERDICT_RETRY, "The service asks for the request again, later."},
    {429, 429, VERDICT_RETRY,
     "The service asks for fewer posts. If this lasts, check what else posts to it."},
    {500, 599, VERDICT_RETRY, "The service, or a proxy before it, is in trouble. Try again later."},
    {LONG_MIN, LONG_MAX, VERDICT_UNSURE,
     "This answer is unusual. Check the URL, and the type of the destination."},
};

struct request request_of_json(const char *url, json_t *body)
{
    struct request request = {.url = xstrdup(url),
                              .body = json_dumps(body, JSON_COMPACT),
                              .content_type = "application/json; charset=utf-8"};

    /* All our text is valid UTF-8, so only a lack of memory fails, as in xcalloc. */
    if (!request.body)
        abort();
    json_decref(body);
    return request;
}

void request_authorize(struct request *request, const struct destination_settings *destination)
{
    if (destination->token)
        strings_take(&request->headers, xasprintf("Authorization: Bearer %s", destination->token));
}

/* No service has digits in its error words, and nearly every secret has. */
static struct label word_label(struct span text)
{
    if (span_length(text) == 0 || span_length(text) > MAX_WORD_LENGTH)
        return (struct label){""};
    for (const char *at = text.start; at < text.end; at++)
        if (!is_letter(*at) && *at != '_')
            return (struct label){""};
    return label_printf("%.*s", (int)span_length(text), text.start);
}

struct label response_word(const struct response *response)
{
    json_t *body = json_loads(response->body, 0, NULL);

    if (!body)
        return word_label(span_trim(span_of(response->body)));

    const json_t *error = json_object_get(body, "error");
    const json_t *const places[] = {json_object_get(body, "errcode"),
                                    json_object_get(error, "code"),
                                    json_object_get(error, "status"), error};
    json_int_t number = json_integer_value(json_object_get(body, "code"));
    struct label word = {""};

    if (number > 0)
        word = label_printf("code %" JSON_INTEGER_FORMAT, number);
    for (size_t i = 0; i < ARRAY_SIZE(places) && !word.text[0]; i++)
        word = word_label(span_of(json_string_value(places[i])));

    json_decref(body);
    return word;
}

void answer_mark_foreign(struct answer *answer)
{
    size_t length = strlen(answer->text);

    answer->verdict = VERDICT_RETRY;
    answer->remedy = NOT_THE_SERVICE;
    snprintf(answer->text + length, sizeof(answer->text) - length,
             ", but not the service's usual answer");
}

void answer_from_table(const struct known_error *table, const char *word, struct answer *answer)
{
    if (!table || answer->verdict == VERDICT_ACCEPTED || answer->verdict == VERDICT_RETRY)
        return;
    while (table->word && fnmatch(table->word, word, FNM_EXTMATCH) != 0)
        table++;
    if (table->word) {
        answer->may_be_message = false;
        answer->verdict = table->verdict;
        answer->remedy = table->remedy;
    }
}

static bool echoes(const char *word, const char *secret)
{
    if (!secret)
        return false;
    for (const char *piece = word; strlen(piece) >= SECRET_PIECE_LENGTH; piece++)
        if (memmem(secret, strlen(secret), piece, SECRET_PIECE_LENGTH))
            return true;
    return strcasestr(secret, word) != NULL;
}

static bool may_quote(const struct destination_settings *destination, const char *word)
{
    return *word && !echoes(word, destination->url) && !echoes(word, destination->api_url) &&
           !echoes(word, destination->token) && !echoes(word, destination->proxy);
}

static int64_t wait_ms_of(double seconds)
{
    return (int64_t)(MIN(MAX(seconds, 0), DAY) * (double)SECOND_MS);
}

/* Retry-After holds seconds or a date. */
static int64_t retry_after_ms(const char *header, int64_t now)
{
    const char *value = span_trim(span_of(header ? header : "")).start;

    if (is_digit(*value))
        return wait_ms_of(strtod(value, NULL));
    return wait_ms_of((double)(http_parse_date(value) - now));
}

struct answer http_judge(const struct destination_settings *destination,
                         const struct response *response, int64_t now)
{
    struct answer answer = {
        .verdict = VERDICT_RETRY,
        .remedy = response->remedy,
        .never_sent = response->never_sent,
        .maybe_posted = !response->never_sent,
    };

    if (response->status == 0) {
        snprintf(answer.text, sizeof(answer.text), "%s",
                 response->failure ? response->failure : "no answer");
        return answer;
    }

    struct label word = response_word(response);
    bool quoted = may_quote(destination, word.text);
    const struct status_row *row = statuses;

    while (response->status < row->first || response->status > row->last)
        row++;
    answer = (struct answer){row->verdict, .remedy = row->remedy,
                             .maybe_posted = row->verdict == VERDICT_ACCEPTED};
    /* A firewall that dislikes a job's name, or a receiver that trips over it. */
    answer.may_be_message = response->status == 403 || response->status == 500;
    answer.retry_after_ms = retry_after_ms(response->retry_after, now);
    snprintf(answer.text, sizeof(answer.text), "HTTP %ld%s%s", response->status, quoted ? " " : "",
             quoted ? word.text : "");
    return answer;
}

struct answer http_judge_unless_page(const struct destination_settings *destination,
                                     const struct response *response, int64_t now)
{
    struct answer answer = http_judge(destination, response, now);

    if (answer.verdict == VERDICT_ACCEPTED && span_starts(span_trim(span_of(response->body)), "<"))
        answer_mark_foreign(&answer);
    answer_from_table(destination_type_of(destination)->errors, response_word(response).text,
                      &answer);
    return answer;
}

static int64_t wait_in_body_ms(const char *text)
{
    json_t *body = json_loads(text, 0, NULL);
    const json_t *parameters = json_object_get(body, "parameters");
    double seconds =
        json_number_value(json_object_get(parameters ? parameters : body, "retry_after")) +
        json_number_value(json_object_get(body, "retry_after_ms")) / (double)SECOND_MS;

    json_decref(body);
    return wait_ms_of(seconds);
}

struct answer http_judge_json(const struct destination_settings *destination,
                              const struct response *response, int64_t now)
{
    const struct destination_type *type = destination_type_of(destination);
    struct answer answer = http_judge(destination, response, now);
    struct span body = span_trim(span_of(response->body));

    /* The body is not parsed: a success repeats the message, and may be longer than the part that
     * we keep. */
    if (answer.verdict == VERDICT_ACCEPTED &&
        !(span_starts(body, "{") &&
          span_find(body, label_printf("\"%s\"", type->success_member).text)))
        answer_mark_foreign(&answer);
    answer.retry_after_ms = MAX(answer.retry_after_ms, wait_in_body_ms(response->body));
    answer_from_table(type->errors, response_word(response).text, &answer);
    return answer;
}
