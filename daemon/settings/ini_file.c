/* inih tells comments from pairs, and finds each key. The rest is done here, because inih silently
 * cuts lines at 200 bytes and section names at 50, hides empty sections, takes an indented key for
 * a continuation, and reports only its first error. */
#include "daemon/settings/ini_file.h"

#include <ini.h>

#include "common/base/charset.h"

struct line_reader {
    struct ini_file *file;
    struct span rest;
    struct span line; /* whole, and trimmed */
    int number;
};

/* Takes a straight or curly quote off the front, and returns its straight form; else 0. */
static char take_quote(struct span *text)
{
    static const struct {
        const char *mark;
        char straight;
    } quotes[] = {{"\"", '"'}, {"“", '"'},  {"”", '"'}, {"„", '"'},
                  {"'", '\''}, {"‘", '\''}, {"’", '\''}};

    for (size_t i = 0; i < ARRAY_SIZE(quotes); i++) {
        if (span_starts(*text, quotes[i].mark)) {
            text->start += strlen(quotes[i].mark);
            return quotes[i].straight;
        }
    }
    return 0;
}

/* Copies up to the closing quote, and takes that too. False if there is none. */
static bool take_quoted(struct span *text, char quote, struct buffer *out)
{
    for (; text->start < text->end; text->start++) {
        struct span after = *text;

        if (take_quote(&after) == quote) {
            *text = after;
            return true;
        }
        buffer_append(out, text->start, 1);
    }
    return false;
}

static bool starts_comment(char byte)
{
    return byte == ';' || byte == '#';
}

/* Trims `text`, and drops its comment and the quotes around it or around its comma-separated
 * items. NULL if a quote is left open. */
static char *unquote(struct span text)
{
    struct buffer out = {0};
    bool item_starts = true;
    bool after_space = false;

    while (text.start < text.end && !(after_space && starts_comment(*text.start))) {
        char byte = *text.start;
        char quote = item_starts ? take_quote(&text) : 0;

        if (!quote) {
            buffer_append(&out, text.start++, 1);
        } else if (!take_quoted(&text, quote, &out)) {
            buffer_free(&out);
            return NULL;
        }
        after_space = is_space(byte);
        item_starts = byte == ',' || (item_starts && after_space);
    }

    struct span trimmed = span_trim(buffer_span(&out));
    char *value = xstrndup(trimmed.start, span_length(trimmed));

    buffer_free(&out);
    return value;
}

static struct ini_section *add_section(struct ini_file *file, int line)
{
    file->sections = array_grow(file->sections, file->count, sizeof(*file->sections));
    file->sections[file->count].line = line;
    return &file->sections[file->count++];
}

static struct ini_entry *add_entry(struct ini_file *file, int line)
{
    if (file->count == 0)
        add_section(file, line);

    struct ini_section *section = &file->sections[file->count - 1];

    section->entries = array_grow(section->entries, section->count, sizeof(*section->entries));
    section->entries[section->count] = (struct ini_entry){.line = line};
    return &section->entries[section->count++];
}

void ini_file_add_section(struct ini_file *file, const char *type, const char *name)
{
    struct ini_section *section = add_section(file, 0);

    section->type = xstrdup(type);
    section->name = xstrdup(name);
}

void ini_file_add_key(struct ini_file *file, const char *key, const char *value)
{
    *add_entry(file, 0) = (struct ini_entry){.key = xstrdup(key), .value = xstrdup(value)};
}

static void read_header(struct ini_section *section, struct span line)
{
    const char *close = span_find_byte(line, ']');

    if (!close) {
        section->problem = "this section header lacks its closing ]";
        return;
    }

    struct span after = span_trim((struct span){close + 1, line.end});
    struct span inside = span_trim((struct span){line.start + 1, close});
    const char *gap = inside.start;

    if (span_length(after) > 0 && !starts_comment(*after.start)) {
        section->problem = "only a comment may follow a section header on its line";
        return;
    }
    while (gap < inside.end && !is_space(*gap))
        gap++;
    if (gap < inside.end) {
        section->name = unquote(span_trim((struct span){gap, inside.end}));
        if (!section->name || !*section->name) {
            section->problem = "this section's name is empty, or lacks its closing quote";
            return;
        }
    }
    section->type = xstrndup(inside.start, (size_t)(gap - inside.start));
}

/* Gives inih as much of the next line as it has room for. */
static char *next_line_cb(char *out, int size, void *context)
{
    struct line_reader *reader = context;

    if (!reader->rest.start)
        return NULL;

    struct span line = span_trim(span_split(&reader->rest, '\n'));

    reader->line = line;
    reader->number++;
    if (span_starts(line, "[")) {
        read_header(add_section(reader->file, reader->number), line);
        line.end = line.start;
    } else if (span_length(line) > 0 && !starts_comment(*line.start)) {
        /* The entry counts as a mistake until inih finds a key in it. */
        add_entry(reader->file, reader->number)->problem =
            "expected \"key = value\" or a [section]; a value must stay on one line";
    }
    snprintf(out, (size_t)size, "%.*s\n", (int)MIN(span_length(line), (size_t)size - 3),
             line.start);
    return out;
}

static int pair_cb(void *context, const char *cut_section, const char *key, const char *cut_value)
{
    struct line_reader *reader = context;
    struct ini_section *section = &reader->file->sections[reader->file->count - 1];
    struct ini_entry *entry = &section->entries[section->count - 1];
    const char *separator = reader->line.start + strcspn(reader->line.start, "=:");

    (void)cut_section;
    (void)cut_value;
    /* A URL alone on a line would pass for the key "https". */
    if (separator >= reader->line.end || !*key || strncmp(separator, "://", 3) == 0)
        return 1;
    entry->key = unquote(span_of(key));
    if (entry->key) {
        entry->value = unquote((struct span){separator + 1, reader->line.end});
        entry->problem = entry->value ? NULL : "this value lacks its closing quote";
    }
    return 1;
}

void ini_file_parse(struct ini_file *file, struct span bytes)
{
    if (!encoding_detect(bytes).wide && span_find_byte(bytes, '\0')) {
        add_section(file, 1)->problem = "this is not a text file";
        /* A query can still find its [daemon] in the whole lines before. */
        const char *nul = span_find_byte(bytes, '\0');
        bytes.end = memrchr(bytes.start, '\n', (size_t)(nul - bytes.start));
        if (!bytes.end)
            return;
    }

    char *text = encoding_decode_all(bytes);
    struct line_reader reader = {.file = file, .rest = span_of(text)};

    ini_parse_stream(next_line_cb, &reader, pair_cb, &reader);
    free(text);
}

void ini_file_free(struct ini_file *file)
{
    for (size_t i = 0; i < file->count; i++) {
        struct ini_section *section = &file->sections[i];

        for (size_t j = 0; j < section->count; j++) {
            free(section->entries[j].key);
            free(section->entries[j].value);
        }
        free(section->entries);
        free(section->type);
        free(section->name);
    }
    free(file->sections);
    free(file->name);
    free(file->directory);
}

const struct ini_entry *ini_section_find(const struct ini_section *section, const char *key)
{
    for (size_t i = 0; i < section->count; i++)
        if (section->entries[i].key && strcasecmp(section->entries[i].key, key) == 0)
            return &section->entries[i];
    return NULL;
}

char *ini_lone_value(struct span bytes)
{
    char *text = encoding_decode_all(bytes);
    char *value = unquote(span_trim(span_of(text)));

    if (!value)
        return text;
    free(text);
    return value;
}
