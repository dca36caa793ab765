/* The rules that all services share, and small tools for the rest. */
#include "support/rules.h"

#include <stdarg.h>
#include <string.h>

void rules_violated(struct verdict *verdict, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    vfprintf(verdict->violations, format, args);
    va_end(args);
    fputc('\n', verdict->violations);
    verdict->violation_count++;
}

void rules_answer(struct verdict *verdict, unsigned status, const char *reply, bool accepted)
{
    verdict->status = status;
    verdict->accepted = accepted;
    snprintf(verdict->reply, sizeof(verdict->reply), "%s", reply);
}

bool rules_require_json_post(struct verdict *verdict)
{
    const struct request *request = verdict->request;
    const char *type = request->content_type ? request->content_type : "absent";

    if (strcmp(request->method, strstr(request->target, "/_matrix/") ? "PUT" : "POST") != 0)
        rules_violated(verdict, "the method is %s", request->method);
    if (strcasecmp(type, "application/json; charset=utf-8") != 0)
        rules_violated(verdict, "the content type is %s", type);
    /* jansson refuses bad UTF-8. */
    if (!json_is_object(request->json))
        rules_violated(verdict, "the body is not a JSON object in UTF-8: %.200s", request->body);
    return json_is_object(request->json);
}

void rules_require_only(struct verdict *verdict, const json_t *object, const char *what,
                        const char *names)
{
    const char *name;
    json_t *value;

    json_object_foreach ((json_t *)object, name, value) {
        if (!rules_word_in(name, names))
            rules_violated(verdict, "%s may not have \"%s\"", what, name);
    }
}

void rules_require_no_user_text(struct verdict *verdict, const char *text, const char *where)
{
    for (size_t i = 0; i < json_array_size(verdict->user_texts); i++) {
        const char *chosen = json_string_value(json_array_get(verdict->user_texts, i));

        if (strstr(text, chosen))
            rules_violated(verdict, "user text \"%s\" is in %s", chosen, where);
    }
}

const char *rules_string(const json_t *object, const char *name)
{
    const char *value = json_string_value(json_object_get(object, name));

    return value ? value : "";
}

bool rules_string_is(const json_t *object, const char *name, const char *wanted)
{
    return strcmp(rules_string(object, name), wanted) == 0;
}

bool rules_word_in(const char *word, const char *words)
{
    while (*words) {
        size_t length = strcspn(words, " ");

        if (length == strlen(word) && strncmp(words, word, length) == 0)
            return true;
        words += length + (words[length] == ' ');
    }
    return false;
}

bool rules_mention_allowed(const struct verdict *verdict, const char *mention, size_t length)
{
    for (size_t i = 0; i < json_array_size(verdict->mentions); i++) {
        const char *allowed = json_string_value(json_array_get(verdict->mentions, i));

        if (strlen(allowed) == length && strncmp(allowed, mention, length) == 0)
            return true;
    }
    return false;
}

void rules_require_length(struct verdict *verdict, const char *text, size_t most_characters,
                          const char *what)
{
    size_t chars = 0;

    for (const char *at = text; *at; at++)
        chars += (*at & 0xC0) != 0x80;
    if (chars < 1 || chars > most_characters)
        rules_violated(verdict, "%s has %zu characters, not 1 to %zu", what, chars,
                       most_characters);
}

bool rules_starts(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}
