/* Not an HTML parser: it streams in fixed memory, and keeps line breaks where a browser's text
 * would have them. */
#include "common/capture/html.h"

#include "common/base/text.h"
#include "common/capture/header.h"
#include "common/capture/syntax.h"

enum {
    MAX_TAG_BYTES = 8192,
    MAX_ENTITY_BYTES = 12,
};

#define LINE_TAGS                                                                                  \
    "br,p,div,pre,tr,li,hr,h1,h2,h3,h4,h5,h6,table,ul,dd,dt,body,html,section,textarea"

/* `text` starts with "<". */
static struct span tag_name(struct span text)
{
    text.start++;
    span_take_byte(&text, '/');

    struct span name = {text.start, text.start};
    while (name.end < text.end && (is_letter(*name.end) || is_digit(*name.end)))
        name.end++;
    return name;
}

/* A fragment may open with a record. No text of the owner's lies between Slurm's two keys. An owner
 * can add more such pairs, so every one must have a break. */
static bool has_break_after_user(struct span head)
{
    bool found = false;

    while ((head.start = span_find(head, "GroupId="))) {
        head.start++;

        struct span between = {head.start, span_find(head, "Priority=")};

        if (!between.end || span_find(between, "UserId="))
            continue;
        if (!span_find(between, "<br") && !span_find(between, "<BR"))
            return false;
        found = true;
    }
    return found;
}

bool html_detect(struct span head)
{
    /* One stretch of noise in ten holds something like "<p". */
    if (span_find_byte(head, '\0'))
        return false;
    if (has_break_after_user(head))
        return true;
    head = boundary_before_owner_text(head);
    if (span_find(head, "&nbsp;JobName="))
        return true;
    for (; (head.start = span_find_byte(head, '<')); head.start++) {
        struct span name = tag_name(head);

        if (span_in_list(name, LINE_TAGS ",head,code,span,meta") ||
            span_starts(head, "<!DOCTYPE") || span_starts(head, "<!doctype") ||
            span_starts(head, "<!--"))
            return true;
    }
    return false;
}

/* Each take_ function returns the bytes that it used, or 0 if it needs more. */
static size_t take_hidden(struct html *html, struct span text)
{
    size_t length = strlen(html->hidden_until);

    if (span_length(text) < length)
        return 0;
    if (strncasecmp(text.start, html->hidden_until, length) != 0)
        return 1;
    html->hidden_until = NULL;
    return length;
}

/* A link may hold "JobId=", but no tag runs on into another record. */
static bool has_record_line(struct span text)
{
    struct span later_lines = {span_find_byte(text, '\n'), text.end};

    return span_find(text, "GroupId=") || span_find(text, "WorkDir=") ||
           span_find(text, "StdIn=") || span_find(later_lines, "JobId=") ||
           span_find(later_lines, HEADER_MARK);
}

static size_t take_tag(struct html *html, struct span text, struct buffer *out)
{
    static const struct {
        const char *name;
        const char *end;
    } hidden[] = {{"script", "</script>"}, {"style", "</style>"}, {"title", "</title>"}};

    if (!html->in_records && span_starts(text, "<!--")) {
        html->hidden_until = "-->";
        return strlen("<!--");
    }
    if (span_length(text) < 2)
        return 0;

    const char *reach = within(text.start, text.end, MAX_TAG_BYTES).end;
    const char *close = text.start + 1;
    bool is_tag = is_letter(*close) || (*close && strchr("/!?", *close));

    while (is_tag && close < reach && *close != '>' && *close != '<')
        close++;
    /* A page that does not escape a job's "a<b" must not lose the lines after it. */
    is_tag = is_tag && !has_record_line((struct span){text.start, close});
    if (is_tag && close == reach && span_length(text) < MAX_TAG_BYTES)
        return 0;
    if (!is_tag || close == reach || *close == '<') {
        buffer_add(out, "<");
        return 1;
    }

    struct span name = tag_name(text);
    for (size_t i = 0; i < ARRAY_SIZE(hidden); i++)
        if (!html->in_records && text.start[1] != '/' && span_in_list(name, hidden[i].name))
            html->hidden_until = hidden[i].end;
    if (span_in_list(name, LINE_TAGS) && (!html->after_break || span_in_list(name, "br"))) {
        buffer_add(out, "\n");
        html->after_break = true;
    } else if (span_in_list(name, "td,th")) {
        buffer_add(out, " ");
    }
    return (size_t)(close + 1 - text.start);
}

/* 0 for a name that we do not know. */
static uint32_t entity_character(struct span name)
{
    static const struct {
        const char *name;
        uint32_t character;
    } named[] = {{"amp", '&'},   {"lt", '<'},   {"gt", '>'},   {"quot", '"'}, {"apos", '\''},
                 {"nbsp", ' '},  {"ensp", ' '}, {"emsp", ' '}, {"sol", '/'},  {"equals", '='},
                 {"colon", ':'}, {"lpar", '('}, {"rpar", ')'}, {"Tab", '\t'}, {"NewLine", '\n'}};
    /* U+00C0 to U+00FF. */
    static const char latin[] =
        "Agrave Aacute Acirc Atilde Auml Aring AElig Ccedil Egrave Eacute Ecirc Euml Igrave Iacute "
        "Icirc Iuml ETH Ntilde Ograve Oacute Ocirc Otilde Ouml times Oslash Ugrave Uacute Ucirc "
        "Uuml Yacute THORN szlig agrave aacute acirc atilde auml aring aelig ccedil egrave eacute "
        "ecirc euml igrave iacute icirc iuml eth ntilde ograve oacute ocirc otilde ouml divide "
        "oslash ugrave uacute ucirc uuml yacute thorn yuml";
    char text[MAX_ENTITY_BYTES + 1] = {0};

    memcpy(text, name.start, span_length(name));
    if (text[0] == '#') {
        bool hex = text[1] == 'x' || text[1] == 'X';
        unsigned long code = strtoul(text + 1 + hex, NULL, hex ? 16 : 10);

        return code == 0xA0 ? ' ' : (uint32_t)MIN(code, UINT32_MAX);
    }
    for (size_t i = 0; i < ARRAY_SIZE(named); i++)
        if (strcmp(text, named[i].name) == 0)
            return named[i].character;
    uint32_t character = 0xC0;
    for (struct span rest = span_of(latin); rest.start; character++)
        if (span_is(span_split(&rest, ' '), text))
            return character;
    return 0;
}

static size_t take_entity(struct span text, struct buffer *out)
{
    struct span reach = within(text.start + 1, text.end, MAX_ENTITY_BYTES);
    struct span name = {reach.start, span_find_byte(reach, ';')};

    if (!name.end && word_end(reach.start, reach.end) == text.end)
        return 0;
    uint32_t character = name.end ? entity_character(name) : 0;
    utf8_add_character(out, character ? character : '&');
    return character ? span_length(name) + 2 : 1;
}

/* Looks for "Id=", in which JobId=, UserId= and GroupId= all end. */
static void note_records(struct html *html, char byte)
{
    static const char mark[] = "Id=";

    html->mark_length = byte == mark[html->mark_length] ? html->mark_length + 1 : byte == mark[0];
    if (html->mark_length == strlen(mark)) {
        html->in_records = true;
        html->mark_length = 0;
    }
}

size_t html_strip(struct html *html, struct span input, struct buffer *out)
{
    struct span text = input;

    for (size_t used = 1; used > 0 && text.start < text.end; text.start += used) {
        char byte = *text.start;

        if (html->hidden_until) {
            used = take_hidden(html, text);
        } else if (byte == '<') {
            used = take_tag(html, text, out);
        } else if (byte == '&') {
            used = take_entity(text, out);
            html->after_break = false;
        } else {
            /* "<br>" and the newline after it are one line end. */
            if (!html->after_break || (byte != '\r' && byte != '\n'))
                buffer_append(out, &byte, 1);
            html->after_break = html->after_break && byte == '\r';
            note_records(html, byte);
            used = 1;
        }
    }
    return (size_t)(text.start - input.start);
}
