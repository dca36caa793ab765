#include "unit/message_model/services.h"

#include <jansson.h>

#include "common/base/buffer.h"
#include "daemon/transport/transport.h"
#include "support/test_main.h"

enum {
    MOST_EVENTS_WHEN_SLOW = 3
};

struct transfer {
    struct letter letter;
    struct response response;
    int64_t answer_ms;
};

static struct {
    const struct story *story;
    const int64_t *now_ms;
    struct letters *letters;
    struct transfer *under_way[PLACE_COUNT];
} services;

void services_start(const struct story *story, const int64_t *now_ms, struct letters *letters)
{
    services.story = story;
    services.now_ms = now_ms;
    services.letters = letters;
}

int64_t services_next_answer_ms(void)
{
    int64_t next_ms = NEVER;

    for (int place = 0; place < PLACE_COUNT; place++)
        if (services.under_way[place])
            next_ms = MIN(next_ms, services.under_way[place]->answer_ms);
    return next_ms;
}

void letters_free(struct letters *letters)
{
    for (size_t i = 0; i < letters->count; i++)
        free(letters->items[i].text);
    free(letters->items);
}

/* Adds the members that Mattermost, Discord and ntfy show, without their marks for bold and code.
 */
static void add_shown(struct buffer *out, const json_t *object)
{
    static const char *const members[] = {"title", "text", "content", "message", "description"};

    for (size_t i = 0; i < ARRAY_SIZE(members); i++) {
        const char *text = json_string_value(json_object_get(object, members[i]));

        /* ntfy repeats the title of a message that has no more. */
        if (!text || strcmp(text, buffer_text(out)) == 0)
            continue;
        buffer_separate(out, "\n");
        for (; *text; text++)
            if (*text != '*' && *text != '`')
                buffer_append(out, text, 1);
    }
}

static char *text_of(enum place_id place, const char *body)
{
    if (place == HOOK || is_personal(place))
        return xstrdup(body);

    json_t *json = json_loads(body, 0, NULL);
    struct buffer out = {0};

    add_shown(&out, json);
    add_shown(&out, json_array_get(json_object_get(json, "embeds"), 0));
    json_decref(json);
    return buffer_take(&out);
}

static int owner_at(const char *address)
{
    for (int owner = 0; owner < OWNER_COUNT; owner++)
        if (strcmp(address, label_printf("%s@site.test", owner_names[owner]).text) == 0)
            return owner;
    ck_abort_msg("a mail goes to %s", address);
}

static struct response respond(const struct letter *letter)
{
    const struct trouble *trouble = &services.story->services[letter->place].trouble;
    bool is_now = letter->posted_at >= trouble->from && letter->posted_at < trouble->until;
    bool is_for_owner = is_now && letter->owner != NOBODY && (trouble->owners & BIT(letter->owner));

    if (is_now && trouble->type == TROUBLE_OUTAGE)
        return (struct response){.body = "", .failure = "could not connect", .never_sent = true};
    if (is_now && trouble->type == TROUBLE_REJECTION)
        return (struct response){400, .body = ""};
    if (is_now && trouble->type == TROUBLE_SLOWNESS &&
        test_count(letter->text, "\"event\":") > MOST_EVENTS_WHEN_SLOW)
        return (struct response){.body = "", .failure = "timed out", .has_timed_out = true};
    if (is_for_owner && trouble->type == TROUBLE_BAD_ADDRESS)
        return (struct response){550, "5.1.1 no such user", .step = SMTP_RECIPIENT};
    if (is_for_owner && trouble->type == TROUBLE_FULL_MAILBOX)
        return (struct response){452, "4.2.2 mailbox full", .step = SMTP_RECIPIENT};
    if (is_personal(letter->place))
        return (struct response){250, "2.0.0 queued", .step = SMTP_MESSAGE};
    return (struct response){200, .body = letter->place == CHAT ? "{\"id\": \"1\"}" : "ok"};
}

/* NOLINTBEGIN(cert-dcl37-c, cert-dcl51-cpp): the linker's names */
__typeof__(transfer_start) __wrap_transfer_start;
__typeof__(transfer_response) __wrap_transfer_response;
__typeof__(transfer_destroy) __wrap_transfer_destroy;

struct transfer *__wrap_transfer_start(const struct transport *transport, struct request *request,
                                       const struct destination_settings *destination,
                                       struct waker waker)
{
    struct transfer *transfer = xcalloc(1, sizeof(*transfer));
    struct letter *letter = &transfer->letter;

    (void)transport;
    (void)waker;
    while (strcmp(place_names[letter->place], destination->name) != 0)
        letter->place++;
    letter->owner = is_personal(letter->place) ? owner_at(request->recipients.items[0]) : NOBODY;
    letter->posted_at = *services.now_ms / SECOND_MS;
    letter->text = text_of(letter->place, request->body);
    transfer->response = respond(letter);
    transfer->answer_ms = *services.now_ms + services.story->services[letter->place].latency_ms;
    if (transfer->response.has_timed_out)
        transfer->answer_ms = *services.now_ms + destination->timeout_ms;
    services.under_way[letter->place] = transfer;
    request_free(request);
    return transfer;
}

const struct response *__wrap_transfer_response(struct transfer *transfer)
{
    struct letters *letters = services.letters;
    struct letter *letter = &transfer->letter;

    if (*services.now_ms < transfer->answer_ms)
        return NULL;
    if (letter->text) {
        letter->answered_at = *services.now_ms / SECOND_MS;
        letter->status = transfer->response.status;
        letter->is_accepted = letter->status / 100 == 2;
        letters->items = array_grow(letters->items, letters->count, sizeof(*letter));
        letters->items[letters->count++] = *letter;
        letter->text = NULL;
    }
    return &transfer->response;
}

void __wrap_transfer_destroy(struct transfer *transfer)
{
    if (!transfer)
        return;
    services.under_way[transfer->letter.place] = NULL;
    free(transfer->letter.text);
    free(transfer);
}
/* NOLINTEND(cert-dcl37-c, cert-dcl51-cpp) */
