/* jobherald's own JSON, with the headers of Standard Webhooks. */
#include <inttypes.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>

#include "destination/shared.h"
#include "message/event_json.h"

char *webhook_signature(const struct destination_settings *destination, const char *id, int64_t now,
                        const char *body)
{
    char *content = xasprintf("%s.%" PRId64 ".%s", id, now, body);
    unsigned char mac[EVP_MAX_MD_SIZE];
    unsigned char base64[2 * EVP_MAX_MD_SIZE];
    unsigned mac_size = 0;

    HMAC(EVP_sha256(), destination->signing_key, (int)destination->signing_key_length,
         (const unsigned char *)content, strlen(content), mac, &mac_size);
    EVP_EncodeBlock(base64, mac, (int)mac_size);
    free(content);
    return xasprintf("v1,%s", (const char *)base64);
}

static struct request render(const struct post *post)
{
    const struct destination_settings *destination = post->destination;
    json_t *events = json_array();

    for (size_t i = 0; i < post->events->count; i++)
        json_array_append_new(events, event_to_json(post->events->items[i], destination->minimal));

    struct request request =
        request_of_json(destination->url, json_pack("{s:i, s:o}", "version", 1, "events", events));

    strings_take(&request.headers, xasprintf("webhook-id: %s", post->id));
    strings_take(&request.headers, xasprintf("webhook-timestamp: %" PRId64, post->now));
    if (destination->signing_key_length > 0) {
        char *signature = webhook_signature(destination, post->id, post->now, request.body);

        strings_take(&request.headers, xasprintf("webhook-signature: %s", signature));
        free(signature);
    }
    return request;
}

const struct destination_type_row webhook_type = {.max_events = 100, .render = render};
