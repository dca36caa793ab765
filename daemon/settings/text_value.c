#include "daemon/settings/text_value.h"

#include <fnmatch.h>

#include "common/base/buffer.h"
#include "common/base/text.h"
#include "daemon/settings/address.h"
#include "daemon/settings/paths.h"
#include "daemon/settings/placeholder.h"
#include "daemon/settings/secret.h"
#include "daemon/settings/url.h"

enum {
    MAX_FORM_BYTES = 255, /* of text that has a form, such as an id or a sender */
    MAX_ADDITION_BYTES = 800,
};

static char *accept_if(bool is_valid, const struct setting_value *value, const char *form)
{
    if (is_valid)
        return xstrdup(value->text);
    setting_refuse(value, form);
    return NULL;
}

static char *read_email(const struct setting_value *value)
{
    bool is_pattern = value->setting->type == SETTING_EMAIL_PATTERN;

    return accept_if(
        address_is_valid(span_of(value->text)) &&
            (strstr(value->text, "{user}") != NULL) == is_pattern &&
            fnmatch("*{!(user}*)", value->text, FNM_EXTMATCH) != 0,
        value,
        is_pattern ? "a pattern such as {user}@example.org (one address for all goes in the key to)"
                   : "one e-mail address");
}

static char *read_sender(const struct setting_value *value)
{
    struct span address = sender_split(value->text).address;

    return accept_if(address_is_valid(address) && !span_find_byte(address, '{') &&
                         strlen(value->text) <= MAX_FORM_BYTES,
                     value, "one e-mail address, or a name and then <the address>");
}

static char *read_proxy(const struct setting_value *value)
{
    const char *refusal = url_proxy_refusal(value->text);

    if (strcasecmp(value->text, "none") == 0)
        return xstrdup("");
    if (!refusal)
        return xstrdup(value->text);
    problem_error(value->place, "proxy: the URL %s", refusal);
    return NULL;
}

/* The type that the URL plainly belongs to, if that is not the destination's; or NULL. */
static const char *other_type_of(const struct setting_value *value, const char *url)
{
    for (const struct type_rules *const *type = value->types; value->type && *type; type++)
        if (url_matches(url, (*type)->own_urls))
            return text_equal((*type)->name, value->type->name) ? NULL : (*type)->name;
    return NULL;
}

static char *read_url(const struct setting_value *value)
{
    char *url = value->setting->type == SETTING_URL ? xstrdup(value->text) : secret_read(value);
    const char *other = url ? other_type_of(value, url) : NULL;
    struct error refusal;

    if (url && url_check(url, value->type ? value->type->schemes : NULL, &refusal) < 0) {
        problem_error(value->place, "%s: the URL %s%s%s", value->setting->name, refusal.text,
                      other ? "; this one belongs to type " : "", other ? other : "");
        free(url);
        return NULL;
    }
    if (other && value->type)
        problem_warning(value->place, "this URL belongs to type %s, and not to %s", other,
                        value->type->name);
    if (url && url_is_unencrypted_beyond_loopback(url))
        problem_warning(
            value->place,
            "this URL is plain http, so alerts and secrets cross the network unencrypted");
    return url;
}

static void report_placeholder(const struct setting_value *value, struct span word)
{
    struct label typed = label_printf("%.*s", (int)span_length(word), word.start);
    struct nearest nearest = {.word = typed.text};
    struct buffer known = {0};

    for (size_t i = 0; i < PLACEHOLDER_COUNT; i++) {
        nearest_offer(&nearest, placeholder_names[i]);
        buffer_add_item(&known, ", ", placeholder_names[i]);
    }
    problem_error(value->place, "unknown placeholder%s%s%s", problem_quote(typed.text).text,
                  nearest.best ? problem_suggest(nearest.best).text : "; the placeholders are ",
                  nearest.best ? "" : buffer_text(&known));
    buffer_free(&known);
}

static char *read_addition(const struct setting_value *value)
{
    struct error refusal;

    if (strlen(value->text) > MAX_ADDITION_BYTES)
        problem_error(value->place, "%s is longer than %d bytes", value->setting->name,
                      MAX_ADDITION_BYTES);
    else if (value->setting->type == SETTING_LINK && url_check(value->text, NULL, &refusal) < 0)
        problem_error(value->place, "url: the URL %s", refusal.text);
    if (value->setting->type == SETTING_LINK && strstr(value->text, "${"))
        problem_error(value->place, "a placeholder takes no $ before it");
    for (struct span word = placeholder_next(value->text); word.start;
         word = placeholder_next(word.end))
        if (placeholder_find(word) == PLACEHOLDER_COUNT)
            report_placeholder(value, word);
    return xstrdup(value->text);
}

static char *read_plain(const struct setting_value *value)
{
    const char *glob = value->setting->glob;

    return accept_if(!glob || (strlen(value->text) <= MAX_FORM_BYTES &&
                               fnmatch(glob, value->text, FNM_EXTMATCH) == 0),
                     value, value->setting->form);
}

char *text_value_read(const struct setting_value *value)
{
    switch (value->setting->type) {
    case SETTING_PATH:
        return path_resolve(value->directory, value->text);
    case SETTING_CA_FILE:
        return secret_find_ca_file(value);
    case SETTING_EMAIL:
    case SETTING_EMAIL_PATTERN:
        return read_email(value);
    case SETTING_SENDER:
        return read_sender(value);
    case SETTING_LINK:
    case SETTING_ADVICE:
        return read_addition(value);
    case SETTING_PROXY:
        return read_proxy(value);
    case SETTING_URL:
    case SETTING_URL_FILE:
        return read_url(value);
    case SETTING_PASSWORD_FILE:
        return secret_read_password(value);
    case SETTING_TOKEN_FILE:
        return secret_read_token(value);
    default:
        return read_plain(value);
    }
}
