#include "daemon/settings/destination.h"

#include "common/base/text.h"
#include "daemon/settings/placeholder.h"
#include "daemon/settings/url.h"
#include "daemon/settings/value.h"

const struct type_rules *destination_find_type(const struct draft *draft, type_list types)
{
    const struct ini_entry *named = ini_section_find(draft->section, "type");
    const struct type_rules *type =
        named && named->value ? setting_find_type(types, named->value) : NULL;

    return type && type->with_to && has_key(draft, "to") ? type->with_to : type;
}

/* For a type that has one form with the key `to` and one without, words that say which this is. */
static const char *form_of(const struct type_rules *type)
{
    if (type->with_to)
        return " without the key to";
    return span_in_list(span_of("to"), type->keys) ? " with the key to" : "";
}

static void report_foreign_key(const struct draft *draft, const struct type_rules *type,
                               const char *name)
{
    struct buffer own_keys = {0};

    FOR_EACH_SETTING (key, SECTION_DESTINATION)
        if (span_in_list(span_of(key->name), type->keys))
            buffer_add_item(&own_keys, ", ", key->name);
    problem_error(place_of(draft, name), "%s does not apply to type %s%s%s%s", name, type->name,
                  form_of(type), own_keys.length > 0 ? "; its own keys are " : "",
                  buffer_text(&own_keys));
    buffer_free(&own_keys);
}

static void check_destination_keys(const struct draft *draft, const struct type_rules *type)
{
    bool has_url = has_key(draft, "url") || has_key(draft, "url_file");

    FOR_EACH_SETTING (key, SECTION_DESTINATION) {
        bool is_url = strcmp(key->name, "url") == 0;

        if (key->by_type && !span_in_list(span_of(key->name), type->keys) &&
            has_key(draft, key->name))
            report_foreign_key(draft, type, key->name);
        if (span_in_list(span_of(key->name), type->required) &&
            !(is_url ? has_url : has_key(draft, key->name)))
            problem_error(draft->place, "type %s needs %s", type->name,
                          is_url ? "url or url_file" : key->name);
    }
    if (has_key(draft, "url") && has_key(draft, "url_file"))
        problem_error(place_of(draft, "url_file"), "give url or url_file, not both");
    if (has_key(draft, "username") != has_key(draft, "password_file") &&
        span_in_list(span_of("username"), type->keys))
        problem_error(draft->place, "a login needs both username and password_file");
}

static void warn_of_open_secrets(const struct draft *draft,
                                 const struct destination_settings *destination)
{
    const char *key = NULL;

    if (has_key(draft, "url") && destination->url &&
        (!destination->type->url_is_public || strchr(destination->url, '@')))
        key = "url";
    else if (destination->proxy && strchr(destination->proxy, '@'))
        key = "proxy";
    if (key && draft->file->world_readable)
        problem_warning(place_of(draft, key),
                        "%s is a secret, and every user can read this file; run chmod o-r on it%s",
                        key, text_equal(key, "url") ? ", or use url_file" : "");
}

void destination_note_problems(struct problems *problems, size_t first,
                               struct destination_settings *destination)
{
    const struct problem *error = problems_mark_tolerable(problems, first);

    if (!error || destination->problem[0])
        return;
    snprintf(destination->problem, sizeof(destination->problem), "%s: %s", error->where,
             error->message);
    snprintf(destination->problem_reason, sizeof(destination->problem_reason), "%s",
             error->message);
}

/* The type's own check is skipped if a key is missing or wrong, which has been reported, or if a
 * key's file was left unread. */
static void check_by_type(const struct draft *draft, struct destination_settings *destination)
{
    size_t before = draft->place.problems->count;
    const struct type_rules *type = destination->type;
    struct error err;

    if (!type->check || !destination->url)
        return;
    FOR_EACH_SETTING (key, SECTION_DESTINATION) {
        bool is_expected =
            span_in_list(span_of(key->name), type->required) || has_key(draft, key->name);

        if (is_expected && setting_is_unset_text(key, destination))
            return;
    }
    if (type->check(destination, &err) < 0)
        problem_error(draft->place, "%s", err.text);
    if (has_key(draft, "url_file"))
        destination_note_problems(draft->place.problems, before, destination);
}

/* A type that has an api_url sends its token there, and any other to its url. */
static void refuse_secrets_in_the_clear(const struct draft *draft,
                                        struct destination_settings *destination)
{
    size_t before = draft->place.problems->count;
    const char *url = destination->url;
    bool has_api = span_in_list(span_of("api_url"), destination->type->keys);
    const char *token_url = has_api ? destination->api_url : url;

    if (has_key(draft, "token_file") && token_url &&
        url_is_unencrypted_beyond_loopback(token_url, destination->proxy))
        problem_error(draft->place,
                      "the token would cross the network unencrypted; use an https:// URL");
    else if (url && (url_has_login(url) || url_has_token(url)) &&
             url_is_unencrypted_beyond_loopback(url, destination->proxy))
        problem_error(
            draft->place,
            "the secret in the URL would cross the network unencrypted; use an https:// URL");
    if (has_key(draft, "url_file"))
        destination_note_problems(draft->place.problems, before, destination);
}

void destination_finish(const struct draft *draft, type_list types,
                        struct destination_settings *destination)
{
    /* If only one of retry_min and retry_max is given, the other's default gives way to it. */
    if (destination->retry_min_ms > destination->retry_max_ms) {
        if (!has_key(draft, "retry_max"))
            destination->retry_max_ms = destination->retry_min_ms;
        else if (!has_key(draft, "retry_min"))
            destination->retry_min_ms = destination->retry_max_ms;
        else
            problem_error(place_of(draft, "retry_max"), "retry_max is less than retry_min");
    }
    if (!destination->type)
        return;
    destination->type = destination_find_type(draft, types);
    check_destination_keys(draft, destination->type);
    warn_of_open_secrets(draft, destination);

    if (!has_key(draft, "url") && !has_key(draft, "url_file"))
        destination->url = xstrdup(destination->type->default_url);
    if (destination->api_url && destination->api_url[strlen(destination->api_url) - 1] != '/')
        text_replace(&destination->api_url, xasprintf("%s/", destination->api_url));
    if (destination->type->default_path && destination->url)
        text_replace(&destination->url,
                     url_with_default_path(destination->url, destination->type->default_path));
    check_by_type(draft, destination);
    refuse_secrets_in_the_clear(draft, destination);
}

const struct destination_settings *destination_resolve(const struct settings *settings,
                                                       struct place place, char **name)
{
    const struct destination_settings *found = settings_find_destination(settings, *name);
    struct nearest nearest = {.word = *name};

    if (found) {
        text_replace(name, xstrdup(found->name));
        return found;
    }
    for (size_t i = 0; i < settings->destination_count; i++)
        if (problem_quote(settings->destinations[i].name).text[0])
            nearest_offer(&nearest, settings->destinations[i].name);
    problem_error(place, "unknown destination%s%s", problem_quote(*name).text,
                  problem_suggest(nearest.best).text);
    return NULL;
}

static void check_pattern(const struct settings *settings, struct place place, const char *pattern)
{
    bool fits_any = false;

    for (struct span word = placeholder_next(pattern); word.start;
         word = placeholder_next(word.end)) {
        if (!span_in_list(word, "account,partition,user,cluster")) {
            problem_error(place,
                          "to takes the placeholders {account}, {partition}, {user} and {cluster}");
            return;
        }
    }
    for (size_t i = 0; i < settings->destination_count && !fits_any; i++)
        fits_any = placeholder_pattern_fits(pattern, settings->destinations[i].name);
    if (!fits_any)
        problem_warning(place, "no destination has a name that fits the pattern in to");
}

void destination_resolve_all(const struct settings *settings, struct place place,
                             struct strings *names)
{
    for (size_t i = 0; i < names->count; i++) {
        if (placeholder_next(names->items[i]).start &&
            !settings_find_destination(settings, names->items[i]))
            check_pattern(settings, place, names->items[i]);
        else
            destination_resolve(settings, place, &names->items[i]);
    }
}

static bool any_user_has_email(const struct settings *settings)
{
    for (size_t i = 0; i < settings->user_count; i++)
        if (settings->users[i].email)
            return true;
    return false;
}

void destination_link(const struct settings *settings, const struct draft *draft,
                      struct destination_settings *destination)
{
    if (!destination->type || destination->type->grouping != GROUPING_PER_OWNER)
        return;
    if (destination->type->with_to && !has_key(draft, "email") && !any_user_has_email(settings))
        problem_error(draft->place,
                      "type %s needs email = {user}@example.org for each job's owner, or to = "
                      "ADDRESS for a list",
                      destination->type->name);
    if (!destination->fallback)
        return;

    struct place place = place_of(draft, "fallback");
    const struct destination_settings *other =
        destination_resolve(settings, place, &destination->fallback);

    if (other && other->type == destination->type)
        problem_error(place, "fallback must name another destination, and not one of type %s",
                      other->type->name);
}

void destination_check_fallbacks(const struct settings *settings, const struct draft *draft,
                                 const struct destination_settings *destination)
{
    const struct destination_settings *next = destination;

    for (size_t steps = 0; steps < settings->destination_count && next && next->fallback; steps++) {
        next = settings_find_destination(settings, next->fallback);
        /* A destination that names itself has been reported. */
        if (next == destination && steps > 0)
            problem_error(place_of(draft, "fallback"),
                          "the fallbacks lead back to this destination");
        if (next == destination)
            return;
    }
}
