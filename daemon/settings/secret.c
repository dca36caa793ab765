#include "daemon/settings/secret.h"

#include <errno.h>
#include <openssl/evp.h>
#include <sys/stat.h>
#include <unistd.h>

#include "daemon/settings/ini_file.h"
#include "daemon/settings/paths.h"

#define BASE64_DIGITS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"

enum {
    MAX_TOKEN_BYTES = 2048,
    LEAST_SIGNING_KEY_BYTES = 24,
};

/* The commonest cause is the secret itself in place of its file's name. */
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

char *secret_read(const struct setting_value *value)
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

/* It goes into an HTTP header as it is. */
static bool is_token(const char *text)
{
    for (const char *at = text; *at; at++)
        if ((unsigned char)*at <= ' ' || (unsigned char)*at > '~')
            return false;
    return strlen(text) <= MAX_TOKEN_BYTES;
}

char *secret_read_token(const struct setting_value *value)
{
    char *token = secret_read(value);

    if (!token || is_token(token))
        return token;
    problem_error(value->place, "token_file: the file must hold the token alone, on one line");
    free(token);
    return NULL;
}

char *secret_read_password(const struct setting_value *value)
{
    char *password = secret_read(value);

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

void secret_read_signing_key(const struct setting_value *value,
                             struct destination_settings *destination)
{
    char *secret = secret_read(value);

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

char *secret_find_ca_file(const struct setting_value *value)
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
