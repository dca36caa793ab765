#include "daemon/destination/markup.h"

#include "common/base/text.h"

enum {
    SHORT_LINE_BYTES = 300, /* lines are cut this far before any is left out */
    SHORTEST_LINE_BYTES = 8,
};

const struct markup plain_markup = {ESCAPE_NOTHING, LINK_PLAIN, .bold = {"", ""},
                                    .line_break = "\n"};
const struct markup markdown_markup = {ESCAPE_BRACKETS,        LINK_MARKDOWN,
                                       .bold = {"**", "**"},   .code = {"`", "`"},
                                       .links_any_name = true, .line_break = "\n"};

/* NULL if the byte stands for itself. */
static const char *escape_of(const struct markup *markup, char byte)
{
    bool has_entities = markup->escape >= ESCAPE_SLACK;

    if (markup->escape == ESCAPE_NOTHING)
        return NULL;
    switch (byte) {
    case '&':
        return has_entities ? "&amp;" : NULL;
    case '<':
        return has_entities ? "&lt;" : "‹";
    case '>':
        return has_entities ? "&gt;" : "›";
    case '"':
        return markup->escape == ESCAPE_HTML ? "&quot;" : NULL;
    case '`':
        return text_equal(markup->code.open, "`") ? "ˋ" : NULL;
    default:
        return NULL;
    }
}

static void add_escaped(struct buffer *out, const struct markup *markup, struct span text)
{
    for (const char *at = text.start; at < text.end; at++) {
        if (escape_of(markup, *at))
            buffer_add(out, escape_of(markup, *at));
        else
            buffer_append(out, at, 1);
    }
}

/* True if Markdown takes a line's first word for a list, a rule or a heading's underline. */
static bool starts_a_block(struct span word)
{
    span_take_number(&word);
    return span_length(word) > 0 && strchr("-+=.)", *word.start) &&
           (span_length(word) == 1 || !is_alphanumeric(word.start[1]));
}

/* True if the service may link the word, as a domain, a path, a tag or a bot's command. */
static bool may_be_link(const struct markup *markup, struct span word)
{
    /* Slack itself may show this text, backticks and all, and no path is a link there. */
    if (!markup->links_any_name || (markup->escape == ESCAPE_SLACK && span_starts(word, "/")))
        return false;
    for (const char *at = word.start; at < word.end; at++) {
        bool after_word = at > word.start && is_alphanumeric(at[-1]);
        struct span rest = {at + 1, word.end};
        bool before_name = rest.start < rest.end &&
                           (is_letter(*rest.start) || span_starts(rest, ZERO_WIDTH_SPACE));

        if ((*at == '.' && before_name) || (*at == '/' && !after_word) || strchr("#$", *at))
            return true;
    }
    return false;
}

static bool may_be_markdown(const struct markup *markup, struct span word)
{
    if (markup->escape == ESCAPE_HTML)
        return false;
    for (const char *at = word.start; at < word.end; at++) {
        bool after_word = at > word.start && is_alphanumeric(at[-1]);
        char next = at + 1 < word.end ? at[1] : ' ';
        bool is_emphasis = *at == '_' && !(after_word && is_alphanumeric(next));
        bool is_emoji = *at == ':' && is_letter(next);
        bool is_entity = *at == '&' && markup->escape == ESCAPE_BRACKETS && !strchr(" &", next);

        if (strchr("*~[]\\#|$", *at) || is_emphasis || is_emoji || is_entity)
            return true;
    }
    return false;
}

/* A word that the service would not show as it is goes in code, without its punctuation. */
static void add_word(struct buffer *out, const struct markup *markup, struct span word,
                     bool is_first)
{
    struct span core = word;
    bool starts_block = is_first && markup->escape != ESCAPE_HTML && starts_a_block(word);

    span_take_byte(&core, '(');
    while (!starts_block && span_length(core) > 0 && strchr(",.;:)", core.end[-1]))
        core.end--;
    if (!markup->code.open ||
        !(starts_block || may_be_link(markup, core) || may_be_markdown(markup, core))) {
        add_escaped(out, markup, word);
        return;
    }
    add_escaped(out, markup, (struct span){word.start, core.start});
    buffer_add(out, markup->code.open);
    add_escaped(out, markup, core);
    buffer_add(out, markup->code.close);
    add_escaped(out, markup, (struct span){core.end, word.end});
}

static void add_words(struct buffer *out, const struct markup *markup, struct span rest)
{
    for (bool is_first = true; rest.start;) {
        struct span word = span_split(&rest, ' ');

        add_word(out, markup, word, is_first);
        buffer_add(out, rest.start ? " " : "");
        is_first &= span_length(word) == 0;
    }
}

void markup_add_line(struct buffer *out, const struct markup *markup, const struct line *line,
                     size_t max_bytes)
{
    struct line inert = line_inert(line, max_bytes);

    /* With spaces at its ends, Markdown would indent a block, and bold would not begin or end. */
    add_words(out, markup, span_trim(span_of(line_text(&inert))));
    line_free(&inert);
}

/* What would end the link early is encoded. */
static void add_url(struct buffer *out, const struct markup *markup, const char *url)
{
    static const char *const ends[] = {
        [LINK_PLAIN] = "", [LINK_MARKDOWN] = "()<>`", [LINK_ANGLE] = "|<>`", [LINK_HTML] = ""};

    for (const char *at = url; *at; at++) {
        if (strchr(ends[markup->link], *at))
            buffer_printf(out, "%%%02X", (unsigned)*at);
        else
            add_escaped(out, markup, (struct span){at, at + 1});
    }
}

void markup_add_link(struct buffer *out, const struct markup *markup, const char *name,
                     const char *url)
{
    struct buffer shown = {0};
    struct buffer target = {0};

    add_escaped(&shown, markup, span_of(name ? name : url));
    add_url(&target, markup, url);
    if (markup->link == LINK_HTML)
        buffer_printf(out, "<a href=\"%s\">%s</a>", buffer_text(&target), buffer_text(&shown));
    else if (markup->link == LINK_ANGLE && name)
        buffer_printf(out, "<%s|%s>", buffer_text(&target), buffer_text(&shown));
    else if (markup->link == LINK_ANGLE)
        buffer_printf(out, "<%s>", buffer_text(&target));
    else if (!name)
        buffer_add(out, buffer_text(&target));
    else
        buffer_printf(out, markup->link == LINK_MARKDOWN ? "[%s](%s)" : "%s: %s",
                      buffer_text(&shown), buffer_text(&target));
    buffer_free(&shown);
    buffer_free(&target);
}

struct span markup_find_url(const char *text)
{
    for (const char *at = text; (at = strstr(at, "http")); at++) {
        struct span url = {at, at + strcspn(at, " \"<>")};

        if (!span_starts(url, "https://") && !span_starts(url, "http://"))
            continue;
        while (strchr(".,;:!?'", url.end[-1]) || (url.end[-1] == ')' && !span_find_byte(url, '(')))
            url.end--;
        return url;
    }
    return (struct span){0};
}

void markup_add_advice(struct buffer *out, const struct markup *markup, const struct line *line,
                       size_t max_bytes)
{
    char *advice = text_harmless(line_text(line), max_bytes);
    const char *text = advice;

    for (struct span url; (url = markup_find_url(text)).start; text = url.end) {
        char *whole = xstrndup(url.start, span_length(url));

        add_words(out, markup, (struct span){text, url.start});
        markup_add_link(out, markup, NULL, whole);
        free(whole);
    }
    add_words(out, markup, span_of(text));
    free(advice);
}

/* A message that is being written, and how much of it there is room for. */
struct writer {
    struct buffer out;
    const struct markup *markup;
    size_t line_bytes;
    size_t lines; /* of each kind */
};

static void add_title(struct writer *writer, const struct line *title)
{
    buffer_add(&writer->out, writer->markup->bold.open);
    markup_add_line(&writer->out, writer->markup, title, writer->line_bytes);
    buffer_add(&writer->out, writer->markup->bold.close);
}

static void add_lines(struct writer *writer, add_line_f *add_line, const struct lines *lines)
{
    for (size_t i = 0; i < MIN(lines->count, writer->lines); i++) {
        buffer_separate(&writer->out, writer->markup->line_break);
        add_line(&writer->out, writer->markup, &lines->items[i], writer->line_bytes);
    }
    if (lines->count > writer->lines)
        buffer_add_item(&writer->out, writer->markup->line_break, "…");
}

/* A URL cannot be cut. The links get half the room at most. */
static void add_links(struct writer *writer, const struct message *message, struct layout layout)
{
    const struct markup *markup = writer->markup;
    struct buffer links = {0};

    for (size_t i = layout.links_skipped; i < message->link_urls.count; i++) {
        size_t before = links.length;

        buffer_separate(&links, markup->link == LINK_PLAIN ? markup->line_break : FACT_SEPARATOR);
        markup_add_link(&links, markup, message->link_names.items[i], message->link_urls.items[i]);
        if (links.length > layout.max_bytes / 2)
            buffer_resize(&links, before);
    }
    if (links.length > 0)
        buffer_add_item(&writer->out, markup->line_break, buffer_text(&links));
    buffer_free(&links);
}

static void write_message(struct writer *writer, const struct message *message,
                          struct layout layout)
{
    if (!layout.without_title)
        add_title(writer, &message->title);
    add_lines(writer, markup_add_advice, &message->advice);
    add_lines(writer, markup_add_line, &message->hints);
    add_lines(writer, markup_add_line, &message->places);
    add_links(writer, message, layout);
    add_lines(writer, markup_add_line, &message->facts);
    add_lines(writer, markup_add_line, &message->footer);
    if (layout.mentions && *layout.mentions)
        buffer_add_item(&writer->out, writer->markup->line_break, layout.mentions);
}

char *markup_message(const struct markup *markup, const struct message *message,
                     struct layout layout)
{
    struct writer writer = {.markup = markup,
                            .line_bytes = MESSAGE_MAX_LINE_BYTES,
                            .lines = MAX(message->hints.count, 8)};

    for (;;) {
        write_message(&writer, message, layout);
        if (writer.out.length <= layout.max_bytes || writer.line_bytes <= SHORTEST_LINE_BYTES) {
            message_note_room(message, writer.line_bytes, writer.lines);
            return buffer_take(&writer.out);
        }
        buffer_free(&writer.out);
        if (writer.line_bytes <= SHORT_LINE_BYTES && writer.lines > 1)
            writer.lines -= (writer.lines + 3) / 4;
        else
            writer.line_bytes -= writer.line_bytes / 4;
    }
}
