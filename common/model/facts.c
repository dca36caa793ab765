#include "common/model/facts.h"

#include <fnmatch.h>

#define NAME "[A-Za-z0-9_]*([A-Za-z0-9_.+-])"
#define HEX_4 "[0-9a-f][0-9a-f][0-9a-f][0-9a-f]"
#define UUID "*" HEX_4 "-" HEX_4 "-" HEX_4 "-" HEX_4 "-" HEX_4 "*"
#define DOTTED "[A-Za-z_]*([A-Za-z0-9_.])"

static const struct {
    const char *name;
    const char *glob; /* that the whole value must match */
    size_t longest;
    bool is_last_component;
} kinds[FACT_KIND_COUNT] = {
    [FACT_MODULE] = {"module", DOTTED, 64, false},
    [FACT_PACKAGE] = {"package", NAME, 48, false},
    [FACT_LIBRARY] = {"library", NAME, 64, true},
    [FACT_COMMAND] = {"command", NAME, 48, true},
    [FACT_ENV_MODULE] = {"env_module", "[A-Za-z0-9_]*([A-Za-z0-9_.+/-])", 64, false},
    [FACT_EXCEPTION] = {"exception", DOTTED, 64, false},
    [FACT_RULE] = {"rule", NAME, 48, false},
    [FACT_FILE] = {"file", "?(.)" NAME, 64, true},
    [FACT_CODE_FILE] = {"code_file", "?(.)" NAME, 64, true},
    [FACT_SCRIPT] = {"script", NAME, 64, true},
    [FACT_LINE] = {"line", "+([0-9])", 7, false},
    [FACT_SIZE] = {"size", "+([0-9])?(.+([0-9]))?( )@(?([kKMGTPE]?(i))[bB]|[KMGT]|bytes)", 24,
                   false},
    [FACT_FUNCTION] = {"function", DOTTED, 48, false},
    [FACT_VARIABLE] = {"variable", DOTTED, 48, false},
    /* After one dash, a value may follow the letter at once, as in -pPASSWORD. */
    [FACT_OPTION] = {"option", "@(-[A-Za-z]|--" NAME ")", 48, false},
};

const char *fact_kind_name(enum fact_kind kind)
{
    return kinds[kind].name;
}

enum fact_kind fact_kind_named(struct span name)
{
    enum fact_kind kind = 0;

    while (kind < FACT_KIND_COUNT && !span_is(name, kinds[kind].name))
        kind++;
    return kind;
}

enum {
    LONGEST_WORD = 35, /* StringIndexOutOfBoundsException has 31 letters */
    LONGEST_WORD_WITH_DIGIT = 19,
    MOST_NUMBERS_IN_WORDS = 2, /* as the 5 in h5py is */
};

static bool has_token_prefix(const char *value)
{
    static const char glob[] =
        "?(*[!A-Za-z0-9])@(hf_|sk[-_]|[rp]k_live_|gh[pousr]_|github_pat_|glpat-|"
        "xox?-|AKIA|ASIA|AIza|eyJ|whsec_|tk_)????????*";
    /* Hugging Face's own modules start as its tokens do, but have no capital letter or digit. */
    bool is_plain = fnmatch("hf_+([a-z_.])", value, FNM_EXTMATCH) == 0;

    return !is_plain && fnmatch(glob, value, FNM_EXTMATCH) == 0;
}

/* Random text has long words, or digits scattered among its letters. */
static bool looks_like_token(const char *value)
{
    size_t word = 0;
    bool has_digit = false;
    int numbers_in_words = 0;
    bool number_follows_letter = false;

    for (const char *at = value; *at; at++) {
        bool follows_digit = at > value && is_digit(at[-1]);

        if (is_digit(*at) && !follows_digit)
            number_follows_letter = at > value && is_letter(at[-1]);
        numbers_in_words += is_letter(*at) && follows_digit && number_follows_letter;
        word = is_alphanumeric(*at) ? word + 1 : 0;
        has_digit = word > 0 && (has_digit || is_digit(*at));
        if (word > (has_digit ? LONGEST_WORD_WITH_DIGIT : LONGEST_WORD))
            return true;
    }
    return numbers_in_words > MOST_NUMBERS_IN_WORDS || has_token_prefix(value) ||
           fnmatch(UUID, value, FNM_CASEFOLD) == 0;
}

static struct span last_component(struct span path)
{
    while (span_length(path) > 0 && path.end[-1] == '/')
        path.end--;

    const char *slash = span_find_last(path, "/");

    return (struct span){slash ? slash + 1 : path.start, path.end};
}

bool facts_set(struct facts *facts, enum fact_kind kind, struct span value)
{
    char text[FACT_BYTES] = "";

    if (kinds[kind].is_last_component)
        value = last_component(value);
    if (span_length(value) == 0 || span_length(value) > kinds[kind].longest)
        return false;
    /* In a locale, a glob's range may hold more than ASCII. */
    for (const char *at = value.start; at < value.end; at++)
        if (*at < ' ' || *at > '~')
            return false;
    memcpy(text, value.start, span_length(value));
    if (fnmatch(kinds[kind].glob, text, FNM_EXTMATCH) != 0 || looks_like_token(text))
        return false;
    memcpy(facts->values[kind], text, sizeof(text));
    return true;
}

void facts_write(const struct facts *facts, struct buffer *out)
{
    for (enum fact_kind kind = 0; kind < FACT_KIND_COUNT; kind++)
        if (facts->values[kind][0])
            buffer_printf_item(out, ",", "%s:%s", kinds[kind].name, facts->values[kind]);
}

struct facts facts_read(const char *text, enum fact_access access)
{
    struct facts facts = {0};

    for (struct span rest = span_of(text); access != FACTS_NONE && span_length(rest) > 0;) {
        struct span value = span_split(&rest, ',');
        enum fact_kind kind = fact_kind_named(span_split(&value, ':'));

        if (kind < FACT_KIND_COUNT && (kind != FACT_FILE || access == FACTS_ALL))
            facts_set(&facts, kind, value);
    }
    return facts;
}

json_t *facts_to_json(const struct facts *facts)
{
    json_t *object = json_object();

    for (enum fact_kind kind = 0; kind < FACT_KIND_COUNT; kind++)
        if (facts->values[kind][0])
            json_object_set_new(object, kinds[kind].name, json_string(facts->values[kind]));
    return object;
}

/* "a {exception}" becomes "an IndexError", but "a UnicodeDecodeError". */
static void fit_article(struct buffer *out, const char *value)
{
    if (out->length >= 3 && strcmp(out->data + out->length - 3, " a ") == 0 &&
        fnmatch("@([AEIO]|Un[!i])*", value, FNM_EXTMATCH) == 0) {
        buffer_resize(out, out->length - 1);
        buffer_add(out, "n ");
    }
}

bool facts_fill(const char *template, const struct facts *facts, struct buffer *out)
{
    size_t old_length = out->length;

    for (const char *at = template; at && *at; at++) {
        struct span name = {at + 1, *at == '{' ? strchr(at, '}') : NULL};
        enum fact_kind kind = name.end ? fact_kind_named(name) : FACT_KIND_COUNT;

        if (kind == FACT_KIND_COUNT) {
            buffer_append(out, at, 1);
        } else if (facts->values[kind][0]) {
            fit_article(out, facts->values[kind]);
            buffer_add(out, facts->values[kind]);
            at = name.end;
        } else {
            buffer_resize(out, old_length);
            return false;
        }
    }
    return template != NULL;
}

void facts_summary(const char *template, const char *general, const struct facts *facts,
                   struct buffer *out)
{
    bool is_filled = facts_fill(template, facts, out);

    if (!is_filled)
        buffer_add(out, general);
    if (!is_filled || !strstr(template, "{script}"))
        facts_fill(" at {script} line {line}", facts, out);
}
