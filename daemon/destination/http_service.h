/* http_service.h - what the types that post JSON over HTTP share. */
#pragma once

#include <jansson.h>

#include "daemon/destination/type.h"
#include "daemon/transport/http.h"

/* A POST of `body`, which this releases. */
struct request request_of_json(const char *url, json_t *body);
/* Adds the destination's token, if it has one. */
void request_authorize(struct request *request, const struct destination_settings *destination);

/* Judges by the HTTP status alone. */
struct answer http_judge(const struct destination_settings *destination,
                         const struct response *response, int64_t now);

/* Judges by the status and the type's `errors`. A web page is no success: it comes from something
 * between us and the service. */
struct answer http_judge_unless_page(const struct destination_settings *destination,
                                     const struct response *response, int64_t now);

/* Judges by the status and the type's `errors`. A success is a JSON object that has the type's
 * `success_member` near its start. A JSON error may name a wait, as `retry_after` or
 * `retry_after_ms`. */
struct answer http_judge_json(const struct destination_settings *destination,
                              const struct response *response, int64_t now);

/* The service's name for what went wrong: the body if it is one word, or a JSON error code.
 * "" if there is none. It may echo a secret: compare it, and leave quoting it to http_judge. */
struct label response_word(const struct response *response);

/* Marks a 2xx as not being the service's own answer, and so as no success. */
void answer_mark_foreign(struct answer *answer);

/* What one of a service's error words means. A table ends with a row that has no word. */
struct known_error {
    const char *word; /* a glob */
    enum answer_verdict verdict;
    const char *remedy;
};
/* Applies the row for the word, if there is one and the answer is a refusal. `table` may be NULL.
 */
void answer_from_table(const struct known_error *table, const char *word, struct answer *answer);
