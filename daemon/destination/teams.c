/* Teams Workflows, which take an Adaptive Card 1.4.
 * Teams answers 202 even to a card that it then drops, so every limit has to be kept here. All of a
 * message's text goes into TextRuns, where no Markdown is read. */
#include "common/base/json.h"
#include "common/base/text.h"
#include "daemon/destination/http_service.h"
#include "daemon/destination/markup.h"

enum {
    /* The limit is about 28 KB, perhaps of UTF-16. This is safe either way. */
    MAX_BODY_BYTES = 13000,
    MAX_MENTIONS = 20,
    MAX_BUTTONS = 6,
    MAX_ID_BYTES = 256,
    MAX_LOGIN_BYTES = 40,
    SHORTEST_LINE_BYTES = 60,
};

/* How much of the message a card has room for. */
struct room {
    size_t line_bytes;
    size_t mentions;
    size_t links;
};

struct style {
    const char *spacing; /* above the first line */
    const char *colour;  /* set for the title, which is also large and bold */
    bool subtle;         /* and small */
    bool monospace_end;  /* for the path or quote that follows a label */
};

struct card {
    json_t *body;
    struct room room;
    bool plain;
};

/* Even in a TextRun, "{{DATE(...)}}" is expanded; and an <at> tag must never match a mention. */
static json_t *text_run(const char *text, size_t length)
{
    struct buffer safe = {0};

    for (const char *at = text; at < text + length; at++) {
        buffer_append(&safe, at, 1);
        if (strncmp(at, "{{", 2) == 0 || strncasecmp(at, "<at", 3) == 0 ||
            strncasecmp(at, "</at", 4) == 0)
            buffer_add(&safe, ZERO_WIDTH_SPACE);
    }

    json_t *run = json_pack("{s:s, s:s}", "type", "TextRun", "text", buffer_text(&safe));

    buffer_free(&safe);
    return run;
}

static json_t *styled_run(const char *text, size_t length, const struct style *style)
{
    json_t *run = text_run(text, length);

    if (style->colour) {
        json_set_text(run, "color", style->colour);
        json_set_text(run, "weight", "Bolder");
        json_set_text(run, "size", "Medium");
    }
    if (style->subtle) {
        json_object_set_new(run, "isSubtle", json_true());
        json_set_text(run, "size", "Small");
    }
    return run;
}

static json_t *runs_of(const struct line *line, const struct style *style)
{
    const char *text = line_text(line);
    size_t label = style->monospace_end ? line_last_piece(line) : 0;
    json_t *end = styled_run(text + label, strlen(text + label), style);

    if (label == 0)
        return json_pack("[o]", end);
    json_set_text(end, "fontType", "Monospace");
    return json_pack("[o, o]", styled_run(text, label, style), end);
}

static void add_lines(const struct card *card, const struct lines *lines, struct style style)
{
    if (card->plain)
        style = (struct style){0};
    for (size_t i = 0; i < lines->count; i++) {
        struct line line = line_inert(&lines->items[i], card->room.line_bytes);
        json_t *block =
            json_pack("{s:s, s:o}", "type", "RichTextBlock", "inlines", runs_of(&line, &style));

        if (style.spacing)
            json_set_text(block, "spacing", i == 0 ? style.spacing : "None");
        json_array_append_new(card->body, block);
        line_free(&line);
    }
}

static json_t *open_url(struct span url)
{
    return json_pack("{s:s, s:s%}", "type", "Action.OpenUrl", "url", url.start, span_length(url));
}

static void add_advice(const struct card *card, const char *advice)
{
    char *line = text_harmless(advice, card->room.line_bytes);
    const char *rest = line;
    json_t *runs = json_array();

    for (struct span url;
         !card->plain && card->room.links > 0 && (url = markup_find_url(rest)).start;
         rest = url.end) {
        json_t *run = text_run(url.start, span_length(url));

        if (url.start > rest)
            json_array_append_new(runs, text_run(rest, (size_t)(url.start - rest)));
        json_set_text(run, "color", "Accent");
        json_object_set_new(run, "selectAction", open_url(url));
        json_array_append_new(runs, run);
    }
    if (*rest)
        json_array_append_new(runs, text_run(rest, strlen(rest)));
    json_array_append_new(card->body,
                          json_pack("{s:s, s:o}", "type", "RichTextBlock", "inlines", runs));
    free(line);
}

static json_t *buttons_of(const struct message *message, size_t count)
{
    json_t *buttons = json_array();

    for (size_t i = 0; i < count; i++) {
        json_t *button = open_url(span_of(message->link_urls.items[i]));

        json_set_text(button, "title", message->link_names.items[i]);
        json_array_append_new(buttons, button);
    }
    return buttons;
}

/* The login goes into a TextBlock, so it keeps only what cannot start a link, a tag or a date. */
static struct label mention_name(const char *login)
{
    struct label name = label_printf("%.*s", MAX_LOGIN_BYTES, login && *login ? login : "owner");

    for (char *at = name.text; *at; at++)
        if (!is_alphanumeric(*at) && !strchr("._-@", *at))
            *at = '-';
    return name;
}

/* Adds the line of mentions, and returns the entities that make them live. */
static json_t *add_mentions(const struct card *card, const struct post *post)
{
    json_t *entities = json_array();
    struct buffer line = {0};

    for (size_t i = 0; i < card->room.mentions; i++) {
        const struct person *person = &post->people[i];
        struct label name = mention_name(person->login);
        struct label tag = label_printf("<at>%s</at>", name.text);

        if (!person->id || strlen(person->id) > MAX_ID_BYTES ||
            strstr(buffer_text(&line), tag.text))
            continue;

        /* NULL if the id is not UTF-8. */
        json_t *entity = json_pack("{s:s, s:s, s:{s:s, s:s}}", "type", "mention", "text", tag.text,
                                   "mentioned", "id", person->id, "name", name.text);

        if (json_array_append_new(entities, entity) == 0)
            buffer_add_item(&line, " ", tag.text);
    }
    if (line.length > 0)
        json_array_append_new(card->body, json_pack("{s:s, s:s, s:b}", "type", "TextBlock", "text",
                                                    buffer_text(&line), "wrap", true));
    buffer_free(&line);
    return entities;
}

static json_t *card_of(const struct post *post, const struct message *message, struct room room)
{
    static const char *const colours[] = {
        [TONE_GOOD] = "Good",
        [TONE_NEUTRAL] = "Accent",
        [TONE_WARNING] = "Warning",
        [TONE_BAD] = "Attention",
    };
    struct line title = message->title;
    struct card card = {json_array(), room, post->plain};
    json_t *content = json_pack("{s:s, s:s, s:s, s:o}", "type", "AdaptiveCard", "$schema",
                                "http://adaptivecards.io/schemas/adaptive-card.json", "version",
                                "1.4", "body", card.body);

    add_lines(&card, &(struct lines){&title, 1}, (struct style){.colour = colours[message->tone]});

    for (size_t i = 0; i < message->advice.count; i++)
        add_advice(&card, line_text(&message->advice.items[i]));
    add_lines(&card, &message->hints, (struct style){.spacing = "Default"});
    add_lines(&card, &message->places, (struct style){.spacing = "Default", .monospace_end = true});
    if (!post->plain) {
        json_t *entities = add_mentions(&card, post);
        json_t *extension = json_pack("{s:s}", "width", "Full");

        if (json_array_size(entities) > 0)
            json_object_set(extension, "entities", entities);
        json_decref(entities);
        json_object_set_new(content, "msteams", extension);
    }
    add_lines(&card, &message->facts, (struct style){.spacing = "Default", .subtle = true});
    add_lines(&card, &message->footer, (struct style){.spacing = "None", .subtle = true});
    if (!post->plain && MIN(room.links, message->link_urls.count) > 0)
        json_object_set_new(content, "actions",
                            buttons_of(message, MIN(room.links, message->link_urls.count)));
    return content;
}

static struct request request_of(const struct post *post, const struct message *message,
                                 struct room room)
{
    return request_of_json(post->destination->url,
                           json_pack("{s:s, s:[{s:s, s:n, s:o}]}", "type", "message", "attachments",
                                     "contentType", "application/vnd.microsoft.card.adaptive",
                                     "contentUrl", "content", card_of(post, message, room)));
}

/* An alert has few enough lines that it fits once they are short, with no mention or link. A digest
 * that does not is made again with fewer events. */
static struct request render(const struct post *post)
{
    struct message message = post_message(post);
    struct room room = {MESSAGE_MAX_LINE_BYTES, MIN(post->people_count, MAX_MENTIONS), MAX_BUTTONS};
    struct request request = request_of(post, &message, room);

    while (strlen(request.body) >= MAX_BODY_BYTES && room.line_bytes > SHORTEST_LINE_BYTES) {
        room.line_bytes -= room.line_bytes / 4;
        if (room.line_bytes < MESSAGE_MAX_LINE_BYTES / 4) {
            room.mentions /= 2;
            room.links /= 2;
        }
        request_free(&request);
        request = request_of(post, &message, room);
    }
    message_note_room(&message, room.line_bytes,
                      strlen(request.body) < MAX_BODY_BYTES ? message.hints.count : 0);
    message_free(&message);
    return request;
}

static const struct known_error errors[] = {
    {"WorkflowTriggerIsNotEnabled", VERDICT_BLOCKED,
     "The workflow is off, suspended or deleted. Turn it on in the Workflows app in Teams."},
    {"@(MissingApiVersionParameter|InvalidApiVersion*|AuthorizationFailed)", VERDICT_BLOCKED,
     "The URL is cut short or out of date. Copy it again from the workflow, with all that "
     "follows the question mark."},
    {"DirectApiAuthorizationRequired", VERDICT_BLOCKED,
     "Let \"Anyone\" trigger the workflow, then copy its whole URL again, with the sig at its "
     "end."},
    {"WorkflowNotFound", VERDICT_BLOCKED,
     "The workflow is gone. Make a new one in the Workflows app in Teams."},
    {0},
};

static const char *find_id(const struct owner *owner)
{
    return owner->listed_id ? owner->listed_id : owner->email;
}

/* A flow may post 25 times in 300 s, and drops the rest after it has answered 202. */
const struct destination_type teams_type = {
    .rules = {"teams", GROUPING_CHANNEL, HTTP_KEYS REPORT_KEYS "email", .required = "url",
              .own_urls = "https://*.@(logic.azure.com|powerplatform.com)[:/]*",
              .id_key = {.name = "teams_id"}},
    .max_events = CHAT_MAX_EVENTS,
    .pace =
        {.gap_ms = 1000, .burst = 10, .refill_ms = 20000, .period_posts = 25, .period_ms = 301000},
    .transport = &http_transport,
    .addressing = &(const struct addressing){.find = find_id},
    .render = render,
    .judge = http_judge_unless_page,
    .errors = errors,
    .test_note = "From Teams, 202 means queued, not posted. If no card appears, open the "
                 "workflow's run history in the Workflows app.",
};
