/* RFC 5322, 2045 and 2047, as far as a mail of two quoted-printable parts needs them. */
#include "support/mail.h"

#include <openssl/evp.h>
#include <stdlib.h>
#include <string.h>

#include "support/rules.h"

#define REQUIRED                                                                                   \
    "Date From To Subject Message-ID Auto-Submitted X-Auto-Response-Suppress Content-Type"
#define WORD_START "=?UTF-8?B?"

const char *mail_header(const struct mail *mail, const char *name)
{
    return rules_string(mail->headers, name);
}

static void check_lines(struct verdict *verdict, const char *raw)
{
    for (const char *line = raw; *line;) {
        size_t length = strcspn(line, "\r\n");

        if (length > 998 || !rules_starts(line + length, "\r\n")) {
            rules_violated(verdict, "a line is too long, or does not end in CRLF");
            return;
        }
        line += length + 2;
    }
    for (const char *at = raw; *at; at++)
        if ((unsigned char)*at > '~')
            rules_violated(verdict, "a byte that is not ASCII");
}

/* Returns the word's length. */
static size_t decode_word(struct verdict *verdict, const char *word, FILE *out)
{
    const char *base64 = word + strlen(WORD_START);
    size_t digits = strcspn(base64, "?");
    unsigned char bytes[80] = {0};

    if (digits + strlen(WORD_START "?=") > 75 || !rules_starts(base64 + digits, "?=")) {
        rules_violated(verdict, "a bad encoded word");
        return strlen(WORD_START);
    }
    EVP_DecodeBlock(bytes, (const unsigned char *)base64, (int)digits);

    json_t *checked = json_string((const char *)bytes);

    if (!checked)
        rules_violated(verdict, "an encoded word that splits a character");
    json_decref(checked);
    fputs((const char *)bytes, out);
    return digits + strlen(WORD_START "?=");
}

/* Returns where the next header starts. */
static const char *read_header(struct verdict *verdict, json_t *headers, const char *at)
{
    char *name = strndup(at, strcspn(at, ":\r"));
    char *value = NULL;
    size_t size;
    FILE *out = open_memstream(&value, &size);

    at += strlen(name);
    for (at += strspn(at, ": "); *at && !(rules_starts(at, "\r\n") && at[2] != ' ');) {
        if (rules_starts(at, WORD_START))
            at += decode_word(verdict, at, out);
        else if (rules_starts(at, "\r\n"))
            at += rules_starts(at + 3, WORD_START) ? 3 : 2;
        else
            fputc(*at++, out);
    }
    fclose(out);
    if (json_object_get(headers, name) ||
        !rules_word_in(name, REQUIRED " Mime-Version MIME-Version In-Reply-To References"))
        rules_violated(verdict, "the header %s is unexpected, or comes twice", name);
    json_object_set_new(headers, name, json_string_nocheck(value));
    free(name);
    free(value);
    return *at ? at + 2 : at;
}

static char *read_part(const char *body, const char *type, const char *boundary)
{
    const char *start = strstr(body, type);
    char *text = calloc(strlen(body) + 1, 1);
    char *to = text;

    start = start && boundary ? strstr(start, "quoted-printable\r\n\r\n") : NULL;
    if (!start || !text)
        return text;
    for (const char *at = strstr(start, "\r\n\r\n") + 4;
         *at && !(rules_starts(at, "\r\n--") && rules_starts(at + 4, boundary)); at++) {
        if (*at == '=' && at[1] && at[2]) {
            if (at[1] != '\r')
                *to++ = (char)strtol((char[]){at[1], at[2], 0}, NULL, 16);
            at += 2;
        } else if (*at != '\r') {
            *to++ = *at;
        }
    }
    return text;
}

struct mail *mail_parse(const char *raw, const char *recipients)
{
    struct mail *mail = calloc(1, sizeof(*mail));
    const char *at = raw;
    size_t size;

    if (!mail)
        abort();
    *mail = (struct mail){strdup(raw), strdup(recipients), .headers = json_object()};

    struct verdict verdict = {.violations = open_memstream(&mail->violations, &size)};

    check_lines(&verdict, raw);
    while (*at && !rules_starts(at, "\r\n"))
        at = read_header(&verdict, mail->headers, at);

    const char *type = mail_header(mail, "Content-Type");
    const char *boundary =
        rules_starts(type, "multipart/alternative; boundary=") ? strchr(type, '=') + 1 : NULL;
    size_t required = 0;
    const char *name;
    json_t *value;

    json_object_foreach (mail->headers, name, value)
        required += rules_word_in(name, REQUIRED);
    mail->text = read_part(at, "Content-Type: text/plain; charset=utf-8", boundary);
    mail->html = read_part(at, "Content-Type: text/html; charset=utf-8", boundary);
    if (required != 8 || !mail->text[0] || !rules_starts(mail->text, mail_header(mail, "Subject")))
        rules_violated(&verdict,
                       "a header or the text is missing, or the subject is not its start");
    rules_read_plain(&verdict, mail->text);
    rules_read_html(&verdict, mail->html, "!DOCTYPE html head meta body div p a");
    fclose(verdict.violations);
    return mail;
}

void mail_destroy(struct mail *mail)
{
    free(mail->raw);
    free(mail->recipients);
    json_decref(mail->headers);
    free(mail->text);
    free(mail->html);
    free(mail->violations);
    free(mail);
}
