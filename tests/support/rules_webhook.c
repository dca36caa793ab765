/* A reader of jobherald's own JSON, which verifies Standard Webhooks signatures. */
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "support/rules.h"

enum {
    MAX_EVENTS = 100,
    CLOCK_TOLERANCE_SECONDS = 300,
};

static const char *const strings[] = {
    "id",     "event",   "cluster",      "job_id",        "subject",        "observed_at",
    "name",   "user",    "array_job_id", "array_task_id", "account",        "partition",
    "qos",    "nodes",   "state",        "reason",        "previous_state", "submitted_at",
    "zone",   "command", "started_at",   "ended_at",      "work_dir",       "stdout",
    "stderr", "summary", NULL,
};

static const char *const integers[] = {
    "restarts", "exit_code", "signal",       "wait_seconds",      "run_seconds", "limit_seconds",
    "cpus",     "gpus",      "memory_bytes", "peak_memory_bytes", NULL,
};

/* An unknown value is null, never left out. */
static void require_members(struct verdict *verdict, const json_t *event, const char *const *names,
                            json_type type)
{
    for (; *names; names++) {
        const json_t *value = json_object_get(event, *names);

        if (!value || (!json_is_null(value) && json_typeof(value) != type))
            rules_violated(verdict, "an event's \"%s\" is missing or of the wrong type", *names);
    }
}

static void check_event(struct verdict *verdict, const json_t *event)
{
    require_members(verdict, event, strings, JSON_STRING);
    require_members(verdict, event, integers, JSON_INTEGER);
    if (!rules_string(event, "id")[0] || !rules_string(event, "event")[0] ||
        !rules_string(event, "summary")[0] || !json_is_array(json_object_get(event, "hints")))
        rules_violated(verdict, "an event lacks its id, kind, summary or hints");
    fprintf(verdict->text, "%s\n", rules_string(event, "summary"));
}

static bool signature_matches(const struct request *request)
{
    unsigned char key[sizeof(RECEIVER_SIGNING_KEY)];
    unsigned char digest[EVP_MAX_MD_SIZE];
    unsigned digest_size = 0;
    char wanted[3 + 2 * EVP_MAX_MD_SIZE] = "v1,";
    char *content;
    int key_size = EVP_DecodeBlock(key, (const unsigned char *)RECEIVER_SIGNING_KEY,
                                   sizeof(RECEIVER_SIGNING_KEY) - 1);
    int size = asprintf(&content, "%s.%s.%s", request->webhook_id, request->webhook_timestamp,
                        request->body);

    if (size < 0)
        abort();
    HMAC(EVP_sha256(), key, key_size, (unsigned char *)content, (size_t)size, digest, &digest_size);
    EVP_EncodeBlock((unsigned char *)wanted + 3, digest, (int)digest_size);
    free(content);
    return rules_word_in(wanted, request->webhook_signature);
}

static void check_signature(struct verdict *verdict)
{
    const struct request *request = verdict->request;

    if (!request->webhook_id || !request->webhook_timestamp || !request->webhook_signature) {
        rules_violated(verdict, "a Standard Webhooks header is missing");
        return;
    }
    if (strchr(request->webhook_id, '.'))
        rules_violated(verdict, "webhook-id has a dot");
    if (llabs(strtoll(request->webhook_timestamp, NULL, 10) - time(NULL)) > CLOCK_TOLERANCE_SECONDS)
        rules_violated(verdict, "webhook-timestamp is not now");
    if (!signature_matches(request))
        rules_violated(verdict, "the signature is wrong");
}

void rules_webhook(struct verdict *verdict)
{
    const json_t *body = verdict->request->json;
    const json_t *events = json_object_get(body, "events");
    size_t count = json_array_size(events);

    if (verdict->signed_only)
        check_signature(verdict);
    if (rules_require_json_post(verdict)) {
        if (json_integer_value(json_object_get(body, "version")) != 1)
            rules_violated(verdict, "the version is not 1");
        if (count < 1 || count > MAX_EVENTS)
            rules_violated(verdict, "%zu events, not 1 to %d", count, MAX_EVENTS);
        for (size_t i = 0; i < count; i++)
            check_event(verdict, json_array_get(events, i));
    }
    rules_answer(verdict, verdict->violation_count > 0 ? 400 : 200, "",
                 verdict->violation_count == 0);
}
