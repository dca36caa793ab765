/* Reads text as chat programs do, erring towards seeing a link or a mention. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "support/rules.h"

static void show(const struct verdict *verdict, const char *text, size_t length)
{
    if (verdict->text)
        fwrite(text, 1, length, verdict->text);
}

static bool is_word_byte(char byte)
{
    return isalnum((unsigned char)byte) != 0;
}

static void check_link(struct verdict *verdict, const char *url)
{
    if (!rules_starts(url, RECEIVER_SITE))
        rules_violated(verdict, "a link to %.40s", url);
}

/* Shows what starts at `at` in text that has no markup, and returns how many bytes that was. */
static size_t read_bare(struct verdict *verdict, const char *text, const char *at)
{
    size_t word = strcspn(at, " \n<");
    size_t length = 1;

    if (rules_starts(at, RECEIVER_SITE) || (*at == '@' && rules_mention_allowed(verdict, at, word)))
        length = word;
    else if (rules_starts(at, "://") || (rules_starts(at, "www.") && is_word_byte(at[4])) ||
             rules_starts(at, "evil.com"))
        rules_violated(verdict, "a bare link: %.40s", at);
    else if (*at == '@' && is_word_byte(at[1]) && (at == text || !is_word_byte(at[-1])))
        rules_violated(verdict, "a mention: %.40s", at);
    show(verdict, at, length);
    return length;
}

void rules_read_plain(struct verdict *verdict, const char *text)
{
    for (const char *at = text; *at;)
        at += read_bare(verdict, text, at);
    show(verdict, "\n", 1);
}

static size_t read_code_span(struct verdict *verdict, const char *at)
{
    size_t length = strcspn(at + 1, "`\n");

    if (at[1 + length] != '`' || length == 0) {
        rules_violated(verdict, "a stray backtick: %.40s", at);
        return 1;
    }
    /* These are replaced before Markdown is read. */
    if (memchr(at, '<', length + 1))
        rules_violated(verdict, "an angle bracket in code: %.40s", at);
    show(verdict, at + 1, length);
    return length + 2;
}

static size_t read_angle(struct verdict *verdict, const char *at)
{
    size_t length = strcspn(at, ">");

    length += at[length] == '>';
    if (!rules_mention_allowed(verdict, at, length))
        check_link(verdict, at + 1);
    show(verdict, at, length);
    return length;
}

static size_t read_markdown_link(struct verdict *verdict, const char *at)
{
    const char *middle = at + strcspn(at, "]\n");
    const char *end = middle + strcspn(middle, ")\n");

    if (!rules_starts(middle, "](") || *end != ')') {
        rules_violated(verdict, "a stray bracket: %.40s", at);
        return 1;
    }
    check_link(verdict, middle + 2);
    show(verdict, at, (size_t)(end + 1 - at));
    return (size_t)(end + 1 - at);
}

static bool is_stray_markdown(const char *text, const char *at)
{
    bool starts_line = at == text || at[-1] == '\n';

    return strchr("*~\\|#", *at) ||
           (*at == '_' && !(at > text && is_word_byte(at[-1]) && is_word_byte(at[1]))) ||
           (starts_line && (*at == '>' || rules_starts(at, "- ") || rules_starts(at, "    ")));
}

void rules_read_markdown(struct verdict *verdict, const char *text, const char *bold)
{
    const char *bold_end =
        *bold && rules_starts(text, bold) ? text + strcspn(text, "\n") - strlen(bold) : NULL;

    if (bold_end && !rules_starts(bold_end, bold))
        rules_violated(verdict, "the title's bold does not end with it");
    for (const char *at = text; *at;) {
        if (bold_end && (at == text || at == bold_end)) {
            at += strlen(bold);
        } else if (*at == '`') {
            at += read_code_span(verdict, at);
        } else if (*at == '<') {
            at += read_angle(verdict, at);
        } else if (*at == '[') {
            at += read_markdown_link(verdict, at);
        } else {
            if (is_stray_markdown(text, at))
                rules_violated(verdict, "stray Markdown: %.40s", at);
            at += read_bare(verdict, text, at);
        }
    }
    show(verdict, "\n", 1);
}

static size_t read_entity(struct verdict *verdict, const char *at)
{
    static const char *const entities[] = {"&&amp;", "<&lt;", ">&gt;", "\"&quot;"};

    for (size_t i = 0; i < sizeof(entities) / sizeof(*entities); i++) {
        if (rules_starts(at, entities[i] + 1)) {
            show(verdict, entities[i], 1);
            return strlen(entities[i] + 1);
        }
    }
    rules_violated(verdict, "a bare ampersand or a cut entity: %.40s", at);
    return 1;
}

/* `depth` counts the tags that are open. */
static size_t read_tag(struct verdict *verdict, const char *at, const char *tags, int *depth)
{
    size_t length = strcspn(at, ">");
    bool closes = at[1] == '/';
    char *name = strndup(at + 1 + closes, strcspn(at + 1 + closes, " >"));
    const char *url = at + strlen("<a href=\"");

    if (!rules_word_in(name, tags) || at[length] != '>')
        rules_violated(verdict, "the tag %.40s", at);
    else if (rules_starts(at, "<a href=\"") &&
             !rules_mention_allowed(verdict, url, strcspn(url, "\"")))
        check_link(verdict, url);
    if (rules_starts(at, "<a href=\""))
        show(verdict, url, strcspn(url, "\"") + 1);
    if (strcmp(name, "br") == 0)
        show(verdict, "\n", 1);
    else if (!rules_word_in(name, "meta !DOCTYPE"))
        *depth += closes ? -1 : 1;
    free(name);
    return length + (at[length] == '>');
}

void rules_read_html(struct verdict *verdict, const char *text, const char *tags)
{
    int depth = 0;

    for (const char *at = text; *at;)
        at += *at == '<'   ? read_tag(verdict, at, tags, &depth)
              : *at == '&' ? read_entity(verdict, at)
                           : read_bare(verdict, text, at);
    if (depth != 0)
        rules_violated(verdict, "tags that do not pair");
    show(verdict, "\n", 1);
}
