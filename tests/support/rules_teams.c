/* A Teams Workflows trigger: the envelope, and the part of Adaptive Cards 1.4 that suits an alert.
 *
 * The tables follow Microsoft's schema for 1.4, but are narrower: they have no images or
 * inputs, one action, and each element must name its type. Like the real trigger, this one answers
 * 202 even to a card that Teams would drop. */
#include <string.h>

#include "support/rules.h"

enum {
    /* The limit is about 28 KB, perhaps of UTF-16. This is safe either way. */
    MAX_BODY_BYTES = 13000,
    MAX_MENTIONS = 20,
};

#define ELEMENTS "TextBlock RichTextBlock Container ColumnSet FactSet"
#define COMMON "type id isVisible separator spacing height "
#define FONT "color fontType isSubtle size weight "

static const struct shape {
    const char *type;
    const char *members;
    const char *required;
    const char *children;    /* the member that holds other elements */
    const char *child_types; /* and what they may be */
} shapes[] = {
    {"AdaptiveCard", "type version $schema body actions msteams fallbackText speak lang", "version",
     "body", ELEMENTS},
    {"TextBlock", COMMON FONT "text wrap maxLines horizontalAlignment", "text", NULL, NULL},
    {"RichTextBlock", COMMON "inlines horizontalAlignment", NULL, "inlines", "TextRun"},
    {"TextRun", FONT "type text selectAction highlight italic strikethrough underline", "text",
     NULL, NULL},
    {"Container", COMMON "items style bleed verticalContentAlignment", NULL, "items", ELEMENTS},
    {"ColumnSet", COMMON "columns style bleed horizontalAlignment", NULL, "columns", "Column"},
    {"Column",
     "type id isVisible separator spacing items style bleed width "
     "verticalContentAlignment",
     NULL, "items", ELEMENTS},
    {"FactSet", COMMON "facts", "facts", NULL, NULL},
    {"Action.OpenUrl", "type title url", "url", NULL, NULL},
};

static const struct {
    const char *member;
    const char *values;
} keywords[] = {
    {"version", "1.0 1.1 1.2 1.3 1.4"},
    {"color", "default dark light accent good warning attention"},
    {"size", "default small medium large extralarge"},
    {"weight", "default lighter bolder"},
    {"fontType", "default monospace"},
    {"spacing", "default none small medium large extralarge padding"},
    {"style", "default emphasis good attention warning accent"},
    {"height", "auto stretch"},
    {"horizontalAlignment", "left center right"},
    {"verticalContentAlignment", "top center bottom"},
};

/* Keywords ignore case. */
static bool is_keyword(const char *value, const char *values)
{
    char lower[32] = {0};

    for (size_t i = 0; value[i] && i + 1 < sizeof(lower); i++)
        lower[i] = (char)(value[i] >= 'A' && value[i] <= 'Z' ? value[i] - 'A' + 'a' : value[i]);
    return rules_word_in(lower, values);
}

static bool value_fits(const char *member, const json_t *value)
{
    for (size_t i = 0; i < sizeof(keywords) / sizeof(keywords[0]); i++) {
        if (strcmp(member, keywords[i].member) == 0)
            return json_is_string(value) &&
                   is_keyword(json_string_value(value), keywords[i].values);
    }
    if (rules_word_in(member, "wrap isSubtle isVisible separator bleed highlight italic "
                              "strikethrough underline"))
        return json_is_boolean(value);
    if (rules_word_in(member, "body actions inlines items columns facts"))
        return json_array_size(value) > 0;
    if (rules_word_in(member, "msteams selectAction"))
        return json_is_object(value);
    if (strcmp(member, "maxLines") == 0)
        return json_is_number(value);
    return json_is_string(value) || (strcmp(member, "width") == 0 && json_is_number(value));
}

static void check_markdown(struct verdict *verdict, const char *text, const char *where)
{
    rules_require_no_user_text(verdict, text, where);
    fprintf(verdict->text, "%s\n", text);
}

static void check_facts(struct verdict *verdict, const json_t *facts)
{
    for (size_t i = 0; i < json_array_size(facts); i++) {
        const json_t *fact = json_array_get(facts, i);

        rules_require_only(verdict, fact, "a fact", "title value");
        if (!json_is_string(json_object_get(fact, "title")) ||
            !json_is_string(json_object_get(fact, "value")))
            rules_violated(verdict, "a fact needs two strings");
        check_markdown(verdict, rules_string(fact, "title"), "a fact");
        check_markdown(verdict, rules_string(fact, "value"), "a fact");
    }
}

static void check_members(struct verdict *verdict, const json_t *element, const struct shape *shape)
{
    const char *const needed[] = {shape->required, shape->children};
    const char *member;
    json_t *value;

    rules_require_only(verdict, element, shape->type, shape->members);
    json_object_foreach ((json_t *)element, member, value) {
        if (!value_fits(member, value))
            rules_violated(verdict, "%s has a bad \"%s\"", shape->type, member);
    }
    for (size_t i = 0; i < 2; i++) {
        if (needed[i] && !json_object_get(element, needed[i]))
            rules_violated(verdict, "%s lacks \"%s\"", shape->type, needed[i]);
    }
}

static void check_element(struct verdict *verdict, const json_t *element, const char *types)
{
    const char *type = rules_string(element, "type");
    const struct shape *shape = shapes;

    if (!rules_word_in(type, types)) {
        rules_violated(verdict, "\"%s\" where one of %s belongs", type, types);
        return;
    }
    while (strcmp(shape->type, type) != 0)
        shape++;
    check_members(verdict, element, shape);

    const json_t *children = shape->children ? json_object_get(element, shape->children) : NULL;

    for (size_t i = 0; i < json_array_size(children); i++)
        check_element(verdict, json_array_get(children, i), shape->child_types);
    for (size_t i = 0; i < json_array_size(json_object_get(element, "actions")); i++)
        check_element(verdict, json_array_get(json_object_get(element, "actions"), i),
                      "Action.OpenUrl");
    if (json_object_get(element, "selectAction"))
        check_element(verdict, json_object_get(element, "selectAction"), "Action.OpenUrl");
    if (strcmp(type, "Action.OpenUrl") == 0 &&
        !rules_starts(rules_string(element, "url"), RECEIVER_SITE))
        rules_violated(verdict, "a link to %s", rules_string(element, "url"));
    if (strcmp(type, "TextRun") == 0)
        fputs(rules_string(element, "text"), verdict->text);
    else if (strcmp(type, "RichTextBlock") == 0)
        fputc('\n', verdict->text);
    else if (strcmp(type, "TextBlock") == 0)
        check_markdown(verdict, rules_string(element, "text"), "a TextBlock");
    else if (strcmp(type, "FactSet") == 0)
        check_facts(verdict, json_object_get(element, "facts"));
}

static void check_mentions(struct verdict *verdict, const json_t *extension)
{
    const json_t *entities = json_object_get(extension, "entities");

    rules_require_only(verdict, extension, "msteams", "width entities");
    if (json_array_size(entities) > MAX_MENTIONS)
        rules_violated(verdict, "%zu mentions", json_array_size(entities));
    for (size_t i = 0; i < json_array_size(entities); i++) {
        const json_t *entity = json_array_get(entities, i);
        const json_t *person = json_object_get(entity, "mentioned");
        const char *id = rules_string(person, "id");
        const char *tag = rules_string(entity, "text");
        const char *first_use = strstr(verdict->request->body, tag);

        if (!rules_mention_allowed(verdict, id, strlen(id)))
            rules_violated(verdict, "an unexpected mention of \"%s\"", id);
        if (!rules_string_is(entity, "type", "mention") || !rules_string(person, "name")[0] ||
            strncmp(tag, "<at>", 4) != 0)
            rules_violated(verdict, "the mention of \"%s\" is malformed", id);
        else if (first_use && !strstr(first_use + 1, tag))
            rules_violated(verdict, "%s is not in the card's text", tag);
    }
}

static void check_attachment(struct verdict *verdict, const json_t *attachment)
{
    const json_t *card = json_object_get(attachment, "content");

    rules_require_only(verdict, attachment, "an attachment", "contentType contentUrl content");
    if (!rules_string_is(attachment, "contentType", "application/vnd.microsoft.card.adaptive"))
        rules_violated(verdict, "the attachment's contentType is wrong");
    if (!json_is_null(json_object_get(attachment, "contentUrl")))
        rules_violated(verdict, "the attachment's contentUrl must be null");
    if (!json_object_get(card, "$schema"))
        rules_violated(verdict, "the card lacks \"$schema\"");
    check_element(verdict, card, "AdaptiveCard");
    check_mentions(verdict, json_object_get(card, "msteams"));
}

void rules_teams(struct verdict *verdict)
{
    const struct request *request = verdict->request;
    const json_t *attachments = json_object_get(request->json, "attachments");

    if (request->authorization) {
        rules_violated(verdict, "an Authorization header");
        rules_answer(verdict, 401, "{\"error\":{\"code\":\"DirectApiAuthorizationRequired\"}}",
                     false);
        return;
    }
    rules_answer(verdict, 202, "", true);
    if (!rules_require_json_post(verdict))
        return;
    if (strlen(request->body) > MAX_BODY_BYTES)
        rules_violated(verdict, "a body of %zu bytes", strlen(request->body));
    if (strstr(request->body, "{{DATE(") || strstr(request->body, "{{TIME("))
        rules_violated(verdict, "a date function that a renderer would expand");
    rules_require_only(verdict, request->json, "the envelope", "type attachments summary");
    if (!rules_string_is(request->json, "type", "message") || json_array_size(attachments) == 0)
        rules_violated(verdict, "the envelope is not a message with attachments");
    for (size_t i = 0; i < json_array_size(attachments); i++)
        check_attachment(verdict, json_array_get(attachments, i));
}
