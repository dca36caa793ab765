/* Reads the format of signatures.txt. It looks like INI, but a pattern is taken as it stands: it
 * may hold any of INI's marks for comments and quotes. */
#include "collector/diagnose/signatures.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>

#include "common/base/charset.h"
#include "common/base/files.h"
#include "common/base/text.h"

__asm__(".pushsection .rodata\n"
        "built_in_signatures: .incbin \"" SIGNATURES_FILE "\"\n"
        ".byte 0\n"
        ".popsection\n");
extern const char built_in_signatures[] __attribute__((visibility("hidden")));

enum {
    MAX_FILE_BYTES = 1024 * 1024,
    MAX_ID_BYTES = 48,
    MAX_WORDS_BYTES = 300, /* of a name, summary or advice */
};

#define WORD_MARK "{word}"
#define CLASS_NAMES                                                                                \
    "prefix,frame,top_frame,worker_frame,site_frame,library_path,exception_line,caught,chained,"   \
    "wrapper,innermost,heading,explanation,trace,stack,redraw,afterword,noise,progress,succeeded," \
    "survived,cancelled,late_notice,step_cancelled,task_killed,free_text,secret,"                  \
    "signalled,lost_node,saved,next_attempt,logger,announcement,outlived,ending,below_stack,"      \
    "goes_on,workflow,advance,heartbeat,warning,task_ended,ranks_stopping,ranks_stopped,side_"     \
    "task,"                                                                                        \
    "not_started,side_command,opening,closing"

struct loader {
    struct signatures *signatures;
    int line; /* that an error is about */
    struct error *err;
};

/* The place of `word` in a comma-separated list, or -1. */
static int index_in(struct span word, const char *list)
{
    int index = 0;

    for (struct span rest = span_of(list); rest.start; index++) {
        struct span item = span_split(&rest, ',');

        if (span_length(item) == span_length(word) &&
            !strncasecmp(item.start, word.start, span_length(item)))
            return index;
    }
    return -1;
}

static char *replace_all(struct span text, const char *mark, const char *replacement)
{
    struct buffer out = {0};

    for (const char *found; (found = span_find(text, mark)); text.start = found + strlen(mark))
        buffer_printf(&out, "%.*s%s", (int)(found - text.start), text.start, replacement);
    buffer_append(&out, text.start, span_length(text));
    return buffer_take(&out);
}

static const struct quotes {
    const char *open;
    const char *close;
} all_quotes[] = {{"\"", "\""}, {"'", "'"}, {"`", "`"}, {"“", "”"}, {"‘", "’"}, {"„", "“"}};

/* The quotes that `value` opens with, or NULL. */
static const struct quotes *opening_quotes(struct span value)
{
    for (size_t i = 0; i < ARRAY_SIZE(all_quotes); i++)
        if (span_starts(value, all_quotes[i].open))
            return &all_quotes[i];
    return NULL;
}

/* What a pair of quotes around all of `value` holds; or else `value`. */
static struct span unquoted(struct span value)
{
    const struct quotes *quotes = opening_quotes(value);

    if (!quotes)
        return value;

    struct span inside = {value.start + strlen(quotes->open), value.end};
    const char *close = span_find(inside, quotes->close);

    if (!close || close + strlen(quotes->close) != value.end)
        return value;
    return (struct span){inside.start, close};
}

/* Quotes around a pattern may be meant to match, and may be meant to change its backslashes. A
 * wrong guess would match nothing, so they are refused. */
static int add_unquoted_pattern(struct patterns *patterns, const char *text, struct error *err)
{
    const struct quotes *quotes = opening_quotes(span_of(text));
    const char *at = quotes ? text + strlen(quotes->open) : NULL;

    while (at && (at = strstr(at, quotes->close))) {
        at += strlen(quotes->close);

        size_t blanks = strspn(at, " \t");

        if (!*at || (blanks > 0 && strchr("#;", at[blanks])))
            return error_set(err,
                             "a pattern takes no quotes around it. Remove them; or, if the log's "
                             "line has them, put a backslash before the first");
    }
    return patterns_add(patterns, text, err);
}

/* Under [secret], a comment that was taken for a part of the pattern would silently mask nothing.
 */
static bool may_end_in_comment(const char *pattern)
{
    return fnmatch("*[ \t][#;][ \t]*", pattern, 0) == 0;
}

static int choose(const char *value, const char *choices, struct error *err)
{
    int index = index_in(span_trim(span_of(value)), choices);

    if (index < 0)
        return error_set(err, "\"%.40s\" is not one of %s", value, choices);
    return index;
}

static int set_words(char **member, const char *value, struct error *err)
{
    struct span words = span_trim(span_of(value));

    text_replace(member, xstrndup(words.start, span_length(words)));
    if (span_length(words) > MAX_WORDS_BYTES)
        return error_set(err, "it is over %d bytes long", MAX_WORDS_BYTES);
    return 0;
}

static int add_template(struct strings *templates, const char *value, struct error *err)
{
    char *template = NULL;
    int result = set_words(&template, value, err);

    strings_take(templates, template);
    return result;
}

static int set_key(struct signature *signature, struct span key, const char *value,
                   struct error *err)
{
    int choice = 0;

    if (span_in_list(key, "name"))
        return set_words(&signature->name, value, err);
    if (span_in_list(key, "summary"))
        return set_words(&signature->summary, value, err);
    if (span_in_list(key, "advice"))
        return set_words(&signature->advice, value, err);
    if (span_in_list(key, "match"))
        return add_unquoted_pattern(&signature->match, value, err);
    if (span_in_list(key, "after_frame"))
        return add_unquoted_pattern(&signature->after_frame, value, err);
    if (span_in_list(key, "only_line"))
        return add_unquoted_pattern(&signature->only_line, value, err);
    if (span_in_list(key, "fact"))
        return add_unquoted_pattern(&signature->fact, value, err);
    if (span_in_list(key, "fact_above"))
        return add_unquoted_pattern(&signature->fact_above, value, err);
    if (span_in_list(key, "fact_summary"))
        return add_template(&signature->fact_summaries, value, err);
    if (span_in_list(key, "fact_advice"))
        return add_template(&signature->fact_advices, value, err);
    if (span_in_list(key, "example"))
        strings_take(&signature->examples, replace_all(span_of(value), "\\n", "\n"));
    else if (span_in_list(key, "kind"))
        signature->kind = (enum signature_kind)(
            choice = choose(value, "divergence,guess,setup,consequence,weak,cause,root", err));
    else if (span_in_list(key, "fatal"))
        signature->survivable = (choice = choose(value, "yes,no", err)) == 1;
    else if (span_in_list(key, "after_setup"))
        signature->after_setup = (choice = choose(value, "no,yes", err)) == 1;
    else if (span_in_list(key, "shared"))
        signature->is_shared = (choice = choose(value, "no,yes", err)) == 1;
    else if (span_in_list(key, "place"))
        signature->tells_place = (choice = choose(value, "no,yes", err)) == 1;
    else if (span_in_list(key, "show"))
        signature->shown = (choice = choose(value, "previous,same,next", err)) - 1;
    else if (!span_in_list(key, "words"))
        return error_set(err, "unknown key \"%.*s\"", (int)MIN(span_length(key), 40), key.start);
    return MIN(choice, 0);
}

static bool is_blank_or_comment(struct span line)
{
    line = span_trim(line);
    return span_length(line) == 0 || *line.start == '#' || *line.start == ';';
}

/* Sets the keys of `body` in `signature`; or, if that is NULL, adds its patterns to `class`. */
static int read_keys(struct loader *loader, struct span body, const char *word,
                     struct signature *signature, struct patterns *class)
{
    while (body.start) {
        struct span line = span_split(&body, '\n');

        loader->line++;
        if (is_blank_or_comment(line))
            continue;

        struct span key = span_trim(span_split(&line, '='));

        if (span_length(span_trim(line)) == 0)
            return error_set(loader->err, "expected KEY = VALUE");

        line = span_trim(line);
        if (!span_in_list(key, "match,after_frame,only_line,fact,fact_above"))
            line = unquoted(line);

        char *value = replace_all(line, WORD_MARK, word);
        int result;

        if (signature)
            result = set_key(signature, key, value, loader->err);
        else if (class == &loader->signatures->classes[LINES_SECRET] && may_end_in_comment(value))
            result = error_set(loader->err, "a comment needs a line of its own; if the secret has "
                                            "that # or ;, put a backslash before it");
        else if (span_in_list(key, "match"))
            result = add_unquoted_pattern(class, value, loader->err);
        else
            result = error_set(loader->err, "this section takes only the key match");
        free(value);
        if (result < 0)
            return -1;
    }
    return 0;
}

static bool can_capture(const struct signature *signature, enum fact_kind kind)
{
    return (signature->tells_place && (kind == FACT_SCRIPT || kind == FACT_LINE)) ||
           patterns_can_capture(&signature->match, kind) ||
           patterns_can_capture(&signature->after_frame, kind) ||
           patterns_can_capture(&signature->fact, kind) ||
           patterns_can_capture(&signature->fact_above, kind);
}

/* A template that can never be filled would silently never be used. */
static int check_templates(const struct signature *signature, const struct strings *templates,
                           struct error *err)
{
    for (size_t i = 0; i < templates->count; i++) {
        for (const char *at = templates->items[i]; (at = strchr(at, '{')); at++) {
            struct span name = {at + 1, at + 1 + strspn(at + 1, "abcdefghijklmnopqrstuvwxyz_")};
            enum fact_kind kind = fact_kind_named(name);

            if (*name.end != '}' || span_length(name) == 0)
                continue;
            if (kind == FACT_KIND_COUNT)
                return error_set(err, "[%s] names {%.*s}, which is no kind of fact", signature->id,
                                 (int)span_length(name), name.start);
            if (!can_capture(signature, kind))
                return error_set(err, "[%s] names {%s}, but no pattern has a group (?<%s>...)",
                                 signature->id, fact_kind_name(kind), fact_kind_name(kind));
        }
    }
    return 0;
}

static int add_signature(struct loader *loader, struct span id, struct span body, const char *word)
{
    struct signatures *all = loader->signatures;
    int first_line = loader->line;

    all->items = array_grow(all->items, all->count, sizeof(*all->items));

    struct signature *signature = &all->items[all->count++];

    *signature =
        (struct signature){.id = xstrndup(id.start, span_length(id)), .kind = SIGNATURE_CAUSE};
    if (span_length(id) == 0 || span_length(id) > MAX_ID_BYTES ||
        strspn(signature->id, "abcdefghijklmnopqrstuvwxyz0123456789_") < span_length(id))
        return error_set(loader->err, "an id is up to %d small letters, digits and _",
                         MAX_ID_BYTES);
    if (read_keys(loader, body, word, signature, NULL) < 0)
        return -1;
    loader->line = first_line;
    if (!signature->summary || signature->match.count == 0)
        return error_set(loader->err, "[%s] needs a summary and a match", signature->id);
    if (check_templates(signature, &signature->fact_summaries, loader->err) < 0 ||
        check_templates(signature, &signature->fact_advices, loader->err) < 0)
        return -1;
    if (!signature->name)
        signature->name = replace_all(id, "_", " ");
    return 0;
}

/* A section with `words` stands for one signature for each word. */
static struct strings words_of(struct span body)
{
    struct strings words = {0};

    while (body.start) {
        struct span line = span_split(&body, '\n');

        if (!span_in_list(span_trim(span_split(&line, '=')), "words") || !line.start)
            continue;

        struct span value = unquoted(span_trim(line));
        char *list = xstrndup(value.start, span_length(value));

        strings_add_split(&words, list);
        free(list);
    }
    for (size_t i = 0; i < words.count; i++) {
        struct span word = unquoted(span_of(words.items[i]));

        text_replace(&words.items[i], xstrndup(word.start, span_length(word)));
    }
    if (words.count == 0)
        strings_add(&words, WORD_MARK);
    return words;
}

static int read_section(struct loader *loader, struct span id, struct span body)
{
    int class = index_in(id, CLASS_NAMES);

    if (class >= 0)
        return read_keys(loader, body, WORD_MARK, NULL, &loader->signatures->classes[class]);

    struct strings words = words_of(body);
    int result = 0;

    for (size_t i = 0; i < words.count && result == 0; i++)
        result = add_signature(loader, id, body, words.items[i]);
    strings_free(&words);
    return result;
}

/* Takes the lines before the next heading off the front, and counts them. */
static struct span take_body(struct span *text, int *line_count)
{
    struct span body = {text->start, text->start};

    for (struct span rest = *text; rest.start; *text = rest) {
        struct span line = span_split(&rest, '\n');

        if (span_starts(span_trim(line), "["))
            break;
        body.end = line.end;
        ++*line_count;
    }
    return body;
}

static int read_text(struct signatures *signatures, const char *name, const char *contents,
                     struct error *err)
{
    struct loader loader = {signatures, .err = err};
    struct span text = span_of(contents);

    for (int line = 1; text.start; line++) {
        struct span heading = span_trim(span_split(&text, '\n'));

        if (is_blank_or_comment(heading))
            continue;
        if (*heading.start != '[' || heading.end[-1] != ']')
            return error_set(err, "%s:%d: expected a heading such as [gpu_out_of_memory]", name,
                             line);
        loader.line = line;
        if (read_section(&loader, span_trim((struct span){heading.start + 1, heading.end - 1}),
                         take_body(&text, &line)) < 0)
            return error_prefix(err, "%s:%d", name, loader.line);
    }
    return 0;
}

static int read_site_file(struct signatures *signatures, const char *path, struct error *err)
{
    struct buffer bytes = {0};
    struct stat status;
    int result;

    if (files_read(path, 0, MAX_FILE_BYTES, &bytes, &status) < 0) {
        result = error_set(err, "%s: %s", path, strerror(errno));
    } else if (!S_ISREG(status.st_mode) || bytes.length > MAX_FILE_BYTES) {
        result = error_set(err, "%s: not a regular file of at most 1 MiB", path);
    } else {
        char *text = encoding_decode_all(buffer_span(&bytes));

        result = read_text(signatures, path, text, err);
        free(text);
    }
    buffer_free(&bytes);
    signatures->site_count = signatures->count;
    signatures->site_noise = signatures->classes[LINES_NOISE];
    signatures->classes[LINES_NOISE] = (struct patterns){0};
    return result;
}

struct signatures *signatures_load(const char *site_path, struct error *err)
{
    struct signatures *signatures = xcalloc(1, sizeof(*signatures));

    if ((!site_path || read_site_file(signatures, site_path, err) == 0) &&
        read_text(signatures, "signatures.txt", built_in_signatures, err) == 0)
        return signatures;
    signatures_destroy(signatures);
    return NULL;
}

void signatures_destroy(struct signatures *signatures)
{
    if (!signatures)
        return;
    for (size_t i = 0; i < signatures->count; i++) {
        struct signature *signature = &signatures->items[i];

        free(signature->id);
        free(signature->name);
        free(signature->summary);
        free(signature->advice);
        patterns_free(&signature->match);
        patterns_free(&signature->after_frame);
        patterns_free(&signature->only_line);
        patterns_free(&signature->fact);
        patterns_free(&signature->fact_above);
        strings_free(&signature->fact_summaries);
        strings_free(&signature->fact_advices);
        strings_free(&signature->examples);
    }
    for (size_t i = 0; i < LINE_CLASS_COUNT; i++)
        patterns_free(&signatures->classes[i]);
    patterns_free(&signatures->site_noise);
    free(signatures->items);
    free(signatures);
}

bool signatures_fit(const struct signatures *signatures, enum line_class class, const char *text)
{
    return patterns_fit(&signatures->classes[class], text);
}
