/* jobherald's own JSON, with the headers of Standard Webhooks. */
#include <inttypes.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>

#include "daemon/destination/http_service.h"
#include "daemon/destination/webhook.h"
#include "daemon/message/event_json.h"

char *webhook_signature_header(const struct destination_settings *destination, const char *id,
                               int64_t now, const char *body)
{
    char *content = xasprintf("%s.%" PRId64 ".%s", id, now, body);
    unsigned char mac[EVP_MAX_MD_SIZE];
    unsigned char base64[2 * EVP_MAX_MD_SIZE];
    unsigned mac_size = 0;

    HMAC(EVP_sha256(), destination->signing_key, (int)destination->signing_key_length,
         (const unsigned char *)content, strlen(content), mac, &mac_size);
    EVP_EncodeBlock(base64, mac, (int)mac_size);
    free(content);
    return xasprintf("webhook-signature: v1,%s", (const char *)base64);
}

static struct request render(const struct post *post)
{
    const struct destination_settings *destination = post->destination;
    json_t *events = json_array();

    for (size_t i = 0; i < post->events->count; i++)
        json_array_append_new(
            events, event_to_json(post->events->items[i], destination->detail == DETAIL_MINIMAL));

    struct request request =
        request_of_json(destination->url, json_pack("{s:i, s:o}", "version", 1, "events", events));

    strings_take(&request.headers, xasprintf("webhook-id: %s", post->id));
    strings_take(&request.headers, xasprintf("webhook-timestamp: %" PRId64, post->now));
    if (destination->signing_key_length > 0)
        strings_take(&request.headers,
                     webhook_signature_header(destination, post->id, post->now, request.body));
    return request;
}

const struct destination_type webhook_type = {
    .rules = {"webhook", GROUPING_NONE, HTTP_KEYS REPORT_KEYS "secret_file", .required = "url"},
    .max_events = 100,
    .transport = &http_transport,
    .render = render,
    .judge = http_judge,
};
