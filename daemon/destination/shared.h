/* shared.h - the services, and what their files share. Other code uses service.h. */
#pragma once

#include <jansson.h>

#include "destination/type.h"

/* Invisible, but it splits what a service would read as markup. */
#define ZERO_WIDTH_SPACE "\u200B"

enum {
    CHAT_MAX_EVENTS = 20000
};

extern const struct destination_type_row slack_type;
extern const struct destination_type_row slack_dm_type;
extern const struct destination_type_row teams_type;
extern const struct destination_type_row webhook_type;
extern const struct destination_type_row alertmanager_type;
extern const struct destination_type_row stdout_type;

/* A POST of `body`, which this releases. */
struct request request_of_json(const char *url, json_t *body);

/* The service's name for what went wrong: the body if it is one word, or a JSON error code.
 * "" if there is none. It may echo a secret: compare it, and leave quoting it to destination_judge.
 */
struct label response_word(const struct response *response);

/* True if the body is a web page, which comes from something between us and the service. */
bool response_is_page(const struct response *response);
/* Marks a 2xx as not being the service's own answer, and so as no success. */
void answer_mark_foreign(struct answer *answer);

/* What one of a service's error words means. A table ends with a row that has no word. */
struct known_error {
    const char *word; /* a glob */
    enum answer_verdict verdict;
    const char *remedy;
};

/* Applies the row for the response's word. Returns false if there is none. */
bool answer_from_table(const struct known_error *table, const struct response *response,
                       struct answer *answer);

/* A Slack message, for a webhook or the Web API. A new reference. */
json_t *slack_message(const struct post *post, bool with_mentions);
/* True if `id` has the form of a Slack member's id. */
bool slack_id_is_valid(const char *id);

/* The Standard Webhooks signature, "v1,...". The caller frees it. */
char *webhook_signature(const struct destination_settings *destination, const char *id, int64_t now,
                        const char *body);
