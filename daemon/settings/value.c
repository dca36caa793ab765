/* Reads each type of value, in this order: secrets, whose value names a file; other text; choices;
 * numbers; and lists. Each reader reports its own problems. One that returns text gives the caller
 * a copy, or NULL after a problem or when files stay unread. */
#include "daemon/settings/value.h"

#include <errno.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <openssl/evp.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/buffer.h"
#include "common/base/calendar.h"
#include "common/base/text.h"
#include "common/model/hostlist.h"
#include "daemon/settings/ini_file.h"
#include "daemon/settings/paths.h"
#include "daemon/settings/placeholder.h"
#include "daemon/settings/quiet_hours.h"
#include "daemon/settings/url.h"

#define BASE64_DIGITS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"

enum {
    MAX_TOKEN_BYTES = 2048,
    LEAST_SIGNING_KEY_BYTES = 24,
    MAX_FORM_BYTES = 255, /* of text that has a form, such as an id or a sender */
    MAX_ADDITION_BYTES = 800,
    MAX_HOSTS = 65536,
};

/* Reports what the key takes: `form`, which may be NULL, or any of its words. */
static void refuse(const struct setting_value *value, const char *form)
{
    const struct setting_word *words = value->setting->words;
    struct nearest nearest = {.word = value->text};
    struct buffer wanted = {0};

    buffer_add(&wanted, form ? form : "");
    for (const struct setting_word *word = words; word && word->word; word++) {
        const struct setting_word *first = words;

        while (first->value != word->value)
            first++;
        if (first != word)
            continue;
        buffer_add_item(&wanted, form ? ", or " : ", ", word->word);
        if (is_letter(value->text[0]))
            nearest_offer(&nearest, word->word);
    }
    problem_error(value->place, "bad value%s for %s, which takes %s%s%s",
                  problem_quote(value->text).text, value->setting->name, form ? "" : "one of ",
                  buffer_text(&wanted), problem_suggest(nearest.best).text);
    buffer_free(&wanted);
}

/* The value may be the secret itself in place of its file's name, and then must not be shown. */
static void report_unreadable(const struct setting_value *value, const char *path, const char *why)
{
    bool shown = problem_may_show_path(value->text) || access(path, F_OK) == 0;

    problem_error(value->place, "%s: cannot read %s: %s", value->setting->name,
                  shown ? path : "the file that it names", why);
}

static char *find_file(const struct setting_value *value)
{
    char *path = path_of_secret(value->directory, value->text);

    if (!path && value->opens_files)
        problem_error(value->place,
                      "%s: $CREDENTIALS_DIRECTORY is not set; systemd sets it for a unit with "
                      "LoadCredential=",
                      value->setting->name);
    return path;
}

/* The one value in the file, decoded and trimmed. */
static char *read_secret(const struct setting_value *value)
{
    char *path = value->opens_files ? find_file(value) : NULL;
    struct buffer bytes = {0};
    bool world_readable = false;
    struct error err;
    char *secret = NULL;

    if (!path)
        return NULL;
    if (path_read_small(path, &bytes, &world_readable, &err) < 0)
        report_unreadable(value, path, err.text);
    else
        secret = ini_lone_value(buffer_span(&bytes));
    if (secret && !*secret) {
        problem_error(value->place, "%s: %s is empty", value->setting->name, path);
        free(secret);
        secret = NULL;
    }
    if (secret && world_readable)
        problem_warning(value->place,
                        "%s holds a secret, and every user can read it; run chmod o-r on it", path);
    buffer_free(&bytes);
    free(path);
    return secret;
}

/* A token goes into an HTTP header as it is. */
static bool is_token(const char *text)
{
    for (const char *at = text; *at; at++)
        if ((unsigned char)*at <= ' ' || (unsigned char)*at > '~')
            return false;
    return strlen(text) <= MAX_TOKEN_BYTES;
}

static char *read_token(const struct setting_value *value)
{
    char *token = read_secret(value);

    if (!token || is_token(token))
        return token;
    problem_error(value->place, "token_file: the file must hold the token alone, on one line");
    free(token);
    return NULL;
}

static char *read_password(const struct setting_value *value)
{
    char *password = read_secret(value);

    if (!password || !strpbrk(password, "\r\n"))
        return password;
    problem_error(value->place,
                  "password_file: the file must hold the password alone, on one line");
    free(password);
    return NULL;
}

/* Returns the key's length, or 0 if `text` is not base64 or does not fit. Padding is optional. */
static size_t decode_key(const char *text, unsigned char *key, size_t room)
{
    size_t digits = strspn(text, BASE64_DIGITS);
    size_t length = digits * 3 / 4;

    if (text[digits + strspn(text + digits, "=")] != '\0' || digits % 4 == 1 || length > room)
        return 0;

    /* libcrypto takes whole groups of four, and gives three bytes for each. */
    char *padded = xasprintf("%.*s%.*s", (int)digits, text, (int)((4 - digits % 4) % 4), "==");
    unsigned char *bytes = xcalloc(length + 3, 1);

    if (EVP_DecodeBlock(bytes, (const unsigned char *)padded, (int)strlen(padded)) < 0)
        length = 0;
    memcpy(key, bytes, length);
    free(bytes);
    free(padded);
    return length;
}

static void store_signing_key(const struct setting_value *value,
                              struct destination_settings *destination)
{
    char *secret = read_secret(value);

    if (!secret)
        return;

    const char *base64 =
        span_starts(span_of(secret), "whsec_") ? secret + strlen("whsec_") : secret;

    destination->signing_key_length =
        decode_key(base64, destination->signing_key, sizeof(destination->signing_key));
    if (destination->signing_key_length == 0)
        problem_error(value->place,
                      "secret_file: the file must hold whsec_ and then up to %zu bytes in base64; "
                      "make one with: echo \"whsec_$(openssl rand -base64 32)\"",
                      sizeof(destination->signing_key));
    else if (destination->signing_key_length < LEAST_SIGNING_KEY_BYTES)
        problem_warning(value->place,
                        "secret_file: the signing key is too short, at %zu bytes; Standard "
                        "Webhooks asks for %d or more",
                        destination->signing_key_length, LEAST_SIGNING_KEY_BYTES);
    free(secret);
}

/* The file's path, which is returned unchecked when files stay unread. */
static char *read_ca_file(const struct setting_value *value)
{
    char *path = find_file(value);
    struct stat status;

    if (!path || !value->opens_files)
        return path;
    if (stat(path, &status) < 0 || access(path, R_OK) < 0)
        report_unreadable(value, path, strerror(errno));
    else if (!S_ISREG(status.st_mode))
        report_unreadable(value, path, "it is not a regular file");
    return path;
}

static char *accept_if(bool is_valid, const struct setting_value *value, const char *form)
{
    if (is_valid)
        return xstrdup(value->text);
    refuse(value, form);
    return NULL;
}

static char *read_email(const struct setting_value *value)
{
    bool has_user = strstr(value->text, "{user}") != NULL;
    bool has_other_word = fnmatch("*{!(user}*)", value->text, FNM_EXTMATCH) == 0;
    bool is_valid = address_is_valid(span_of(value->text)) && !has_other_word;

    if (value->setting->type == SETTING_EMAIL)
        return accept_if(is_valid && !has_user, value, "one e-mail address");
    return accept_if(
        is_valid && has_user, value,
        "a pattern such as {user}@example.org (one address for all goes in the key to)");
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
    char *url = value->setting->type == SETTING_URL ? xstrdup(value->text) : read_secret(value);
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
    if (url && url_is_unencrypted_beyond_loopback(url, NULL))
        problem_warning(
            value->place,
            "this URL is plain http, so it and the alerts cross the network unencrypted");
    return url;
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
    placeholders_check(value->place, value->text);
    return xstrdup(value->text);
}

static char *read_plain(const struct setting_value *value)
{
    const char *glob = value->setting->glob;

    return accept_if(!glob || (strlen(value->text) <= MAX_FORM_BYTES &&
                               fnmatch(glob, value->text, FNM_EXTMATCH) == 0),
                     value, value->setting->form);
}

static char *read_text(const struct setting_value *value)
{
    switch (value->setting->type) {
    case SETTING_PATH:
        return path_resolve(value->directory, value->text);
    case SETTING_CA_FILE:
        return read_ca_file(value);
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
        return read_password(value);
    case SETTING_TOKEN_FILE:
        return read_token(value);
    default:
        return read_plain(value);
    }
}

_Static_assert(sizeof(enum report_period) == sizeof(int), "a choice is stored as an int");

static const struct setting_word *find_word(const struct setting_value *value)
{
    for (const struct setting_word *word = value->setting->words; word && word->word; word++)
        if (strcasecmp(value->text, word->word) == 0)
            return word;
    return NULL;
}

static void store_choice(const struct setting_value *value, void *member)
{
    const struct setting_word *word = find_word(value);

    if (!word)
        refuse(value, NULL);
    else if (value->setting->type == SETTING_FLAG)
        *(bool *)member = word->value != 0;
    else
        memcpy(member, &(int){(int)word->value}, sizeof(int));
}

const struct type_rules *setting_find_type(type_list types, const char *name)
{
    while (*types && strcasecmp((*types)->name, name) != 0)
        types++;
    return *types;
}

static void store_type(const struct setting_value *value, const struct type_rules **member)
{
    struct setting as_choice = {.name = value->setting->name};
    size_t count = 0;

    if ((*member = setting_find_type(value->types, value->text)))
        return;
    if (fnmatch("@(rocket*|zulip)", value->text, FNM_EXTMATCH | FNM_CASEFOLD) == 0) {
        problem_error(value->place, "that service takes type slack");
        return;
    }
    while (value->types[count])
        count++;

    struct setting_word *names = xcalloc(count + 1, sizeof(*names));

    for (size_t i = 0; i < count; i++)
        names[i] = (struct setting_word){value->types[i]->name, (int64_t)i};
    as_choice.words = names;
    refuse(&(struct setting_value){&as_choice, value->text, .place = value->place}, NULL);
    free(names);
}

static int64_t parse_clock(struct span text)
{
    int64_t seconds = civil_take_clock(&text);

    return span_length(text) == 0 && seconds < DAY ? seconds : UNKNOWN;
}

static void store_number(const struct setting_value *value, int64_t *member)
{
    const struct setting *setting = value->setting;
    const struct setting_word *word = find_word(value);
    struct label form;
    int64_t number;

    if (word) {
        *member = word->value;
        return;
    }
    switch (setting->type) {
    case SETTING_DURATION:
        number = duration_parse(value->text);
        form = label_printf("a duration%s such as 30s, 5m, 2h or 7d",
                            setting->least ? " above 0" : "");
        break;
    case SETTING_DATE:
        number = calendar_parse(value->text);
        form = label_printf("a date such as 2027-01-15 or 2027-01-15 08:00");
        break;
    case SETTING_HOURS:
        number = quiet_hours_parse(value->text);
        form = label_printf("two different times of day, such as 22:00-07:00");
        break;
    case SETTING_CLOCK:
        number = parse_clock(span_of(value->text));
        form = label_printf("a time of day such as 08:00 or 17:30");
        break;
    default:
        number = span_number(span_of(value->text));
        form = label_printf("a whole number from %" PRId64 " to %" PRId64, setting->least,
                            setting->most);
    }
    if (setting->type == SETTING_DURATION && duration_is_too_long(value->text))
        problem_error(value->place, "%s is too long: the most is 100 years (36500d)",
                      setting->name);
    else if (number < setting->least || (setting->most > 0 && number > setting->most))
        refuse(value, form.text);
    else
        *member = number;
}

static struct strings split_list(const struct setting_value *value)
{
    struct strings items = {0};

    strings_add_split(&items, value->text);
    if (items.count == 0)
        problem_error(value->place, "%s has no value", value->setting->name);
    return items;
}

static void store_events(const struct setting_value *value, int64_t *member)
{
    struct strings words = split_list(value);
    struct buffer known = {0};
    struct error err;

    for (size_t i = 0; i < words.count; i++) {
        if (event_set_parse(words.items[i], member, &err) == 0)
            buffer_add_item(&known, ",", words.items[i]);
        else if (problem_quote(words.items[i]).text[0])
            problem_error(value->place, "%s", err.text);
        else
            problem_error(value->place, "item %zu of events is no event or group", i + 1);
    }
    /* "failures, timeout" is more than its words one by one. */
    if (event_set_parse(buffer_text(&known), member, &err) < 0)
        *member = 0;
    buffer_free(&known);
    strings_free(&words);
}

/* hostlist.h trusts a list to be well formed, as Slurm's are. One that a person typed may not be.
 */
static bool host_ranges_are_sound(struct span text)
{
    bool bracketed = false;

    while (text.start < text.end) {
        if (bracketed && is_digit(*text.start)) {
            int64_t first = span_take_number(&text);

            if (span_take_byte(&text, '-') && span_take_number(&text) < first)
                return false;
            continue;
        }
        if (*text.start == '[' || *text.start == ']')
            bracketed = *text.start == '[';
        text.start++;
    }
    return !bracketed;
}

static void store_list(const struct setting_value *value, struct strings *member)
{
    enum setting_type type = value->setting->type;
    bool is_filter = type == SETTING_GLOBS || type == SETTING_HOSTS;
    struct strings items = split_list(value);
    int64_t count = 0;

    strings_free(member);
    if (type == SETTING_HOSTS && !host_ranges_are_sound(span_of(value->text)))
        refuse(value, "globs and host lists such as gpu[01-04,07], with each range upwards");
    for (size_t i = 0; i < items.count; i++) {
        char *item = items.items[i];

        if (is_filter && item[0] == '!') {
            const char *glob = item + 1 + strspn(item + 1, " \t");

            if (!*glob)
                refuse(value, "a glob after each !");
            memmove(item + 1, glob, strlen(glob) + 1);
        }
        if (value->setting->glob &&
            fnmatch(value->setting->glob, item, FNM_EXTMATCH | FNM_CASEFOLD) != 0)
            refuse(value, value->setting->form);
        if (type == SETTING_ADDRESSES && (!address_is_valid(span_of(item)) || strchr(item, '{')))
            refuse(value, "e-mail addresses; for each job's owner, use the key email");
        count += type == SETTING_HOSTS ? hostlist_count(item) : 1;
        strings_add(member, item);
    }
    if (count > MAX_HOSTS) {
        problem_error(value->place, "%s has over %d items; use a glob", value->setting->name,
                      MAX_HOSTS);
        strings_free(member);
    }
    strings_free(&items);
}

static bool may_hold_url(enum setting_type type)
{
    return type == SETTING_URL || type == SETTING_PROXY || type == SETTING_LINK ||
           type == SETTING_ADVICE;
}

void setting_store(const struct setting_value *value, void *object)
{
    enum setting_type type = value->setting->type;
    void *member = (char *)object + value->setting->offset;

    if (value->text[0] == '\0') {
        const char *form = value->setting->form;

        problem_error(value->place, "%s has no value%s%s", value->setting->name,
                      form ? "; it takes " : "", form ? form : "");
    } else if (!may_hold_url(type) && strstr(value->text, "://")) {
        /* Names and paths are printed and logged, so a misplaced URL must get no further. */
        if (type == SETTING_URL_FILE)
            problem_error(value->place, "url_file takes the path of a file that holds the URL");
        else
            problem_error(value->place, "%s takes no URL", value->setting->name);
    } else if (type == SETTING_FLAG || type == SETTING_CHOICE) {
        store_choice(value, member);
    } else if (type == SETTING_TYPE_NAME && value->types) {
        store_type(value, member);
    } else if (type == SETTING_EVENTS) {
        store_events(value, member);
    } else if (type == SETTING_SIGNING_KEY_FILE) {
        store_signing_key(value, object);
    } else if (setting_is_list(value->setting)) {
        store_list(value, member);
    } else if (setting_is_text(value->setting)) {
        text_replace(member, read_text(value));
    } else {
        store_number(value, member);
    }
}

void setting_store_condition(const struct filter_key *key, const char *text, struct place place,
                             struct filter *filter)
{
    struct filter_condition condition = {.key = key};

    setting_store(&(struct setting_value){&key->setting, text, .place = place}, &condition);
    for (size_t i = 0; key->doubt && i < condition.globs.count; i++) {
        const char *item = condition.globs.items[i];
        const char *why = key->doubt(item + (item[0] == '!'));

        if (why)
            problem_warning(place, "%s has an item%s that never matches: %s", key->setting.name,
                            problem_quote(item).text, why);
    }
    filter_add(filter, condition);
}

bool setting_is_unset_text(const struct setting *setting, const void *object)
{
    return setting_is_text(setting) && !*(char *const *)((const char *)object + setting->offset);
}
