/* E-mail: to each job's owner or, with the key `to`, to a list. This file writes a mail's
 * headers, text and HTML. email_answers.c judges the server's replies. */
#include <openssl/evp.h>
#include <time.h>

#include "common/base/text.h"
#include "daemon/destination/email_answers.h"
#include "daemon/destination/markup.h"
#include "daemon/destination/type.h"
#include "daemon/settings/url.h"
#include "daemon/transport/smtp.h"

enum {
    MAX_TEXT_BYTES = 100000,
    MAX_HEADER_BYTES = 900,
    ENCODED_WORD_BYTES = 39, /* 64 characters when encoded, which keeps the line within 76 */
};

static bool can_stand_in_header(const char *text)
{
    for (const char *at = text; *at; at++)
        if (*at < ' ' || *at > '~')
            return false;
    return strlen(text) <= MAX_HEADER_BYTES && !strstr(text, "=?");
}

/* As RFC 2047's encoded words, one on each line. */
static void add_encoded(struct buffer *out, const char *text)
{
    while (*text) {
        size_t length = text_fit(text, ENCODED_WORD_BYTES);
        unsigned char base64[2 * ENCODED_WORD_BYTES];

        EVP_EncodeBlock(base64, (const unsigned char *)text, (int)length);
        text += length;
        buffer_printf(out, "=?UTF-8?B?%s?=%s", (const char *)base64, *text ? "\r\n " : "");
    }
}

static char *subject_header(const struct line *title)
{
    struct line inert = line_inert(title, MESSAGE_MAX_LINE_BYTES);
    const char *subject = line_text(&inert);
    struct buffer out = {0};

    buffer_add(&out, "Subject: ");
    if (can_stand_in_header(subject))
        buffer_add(&out, subject);
    else
        add_encoded(&out, subject);
    line_free(&inert);
    return buffer_take(&out);
}

static char *from_header(struct sender sender)
{
    char *name = xstrndup(sender.name.start ? sender.name.start : "", span_length(sender.name));
    struct buffer out = {0};

    buffer_add(&out, "From: ");
    if (*name && can_stand_in_header(name) && !strpbrk(name, "\"\\"))
        buffer_printf(&out, "\"%s\"", name);
    else
        add_encoded(&out, name);
    buffer_printf(&out, *name ? " <%.*s>" : "%.*s", (int)span_length(sender.address),
                  sender.address.start);
    free(name);
    return buffer_take(&out);
}

/* The program never leaves the C locale, so the names are English. */
static char *date_header(time_t now)
{
    struct tm utc;
    char date[64];

    strftime(date, sizeof(date), "%a, %d %b %Y %H:%M:%S +0000", gmtime_r(&now, &utc));
    return xasprintf("Date: %s", date);
}

static void add_headers(struct request *request, const struct post *post, const struct line *title)
{
    struct strings *headers = &request->headers;
    struct sender sender = sender_split(post->destination->from);
    struct span domain = {span_find_byte(sender.address, '@'), sender.address.end};
    char *to = strings_join(&request->recipients, ",\r\n ");
    int length = (int)span_length(domain);

    strings_take(headers, date_header(post->now));
    strings_take(headers, from_header(sender));
    strings_take(headers, xasprintf("To: %s", to));
    strings_take(headers, subject_header(title));
    strings_take(headers, xasprintf("Message-ID: <%s%.*s>", post->id, length, domain.start));
    if (post->thread) {
        strings_take(headers,
                     xasprintf("In-Reply-To: <%s%.*s>", post->thread, length, domain.start));
        strings_take(headers,
                     xasprintf("References: <%s%.*s>", post->thread, length, domain.start));
    }
    strings_add(headers, "Auto-Submitted: auto-generated");
    strings_add(headers, "X-Auto-Response-Suppress: OOF, AutoReply");
    free(to);
}

static const struct markup html = {.escape = ESCAPE_HTML, .link = LINK_HTML};

/* Styles are inline, because many mail programs drop a style sheet. No colour is set for the text
 * or its background, so the reader's light or dark theme holds. */
#define PAGE_START                                                                                 \
    "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"                      \
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"                   \
    "<meta name=\"color-scheme\" content=\"light dark\">\n</head>\n<body>\n"                       \
    "<div style=\"max-width:640px;padding:2px 0 2px 12px;border-left:4px solid %s;"                \
    "font:15px/1.45 system-ui,sans-serif;overflow-wrap:anywhere;word-break:break-word\">\n"
#define TITLE_STYLE "margin:0 0 12px;font-size:17px;font-weight:bold"
#define HINT_STYLE "margin:0 0 8px"
#define PLACE_STYLE "margin:0 0 8px;font:13px/1.45 ui-monospace,Menlo,Consolas,monospace"
#define FACT_STYLE "margin:0;font-size:13px;opacity:.75"

static void add_paragraphs(struct buffer *out, const char *style, add_line_f *add_line,
                           const struct lines *lines)
{
    for (size_t i = 0; i < lines->count; i++) {
        buffer_printf(out, "<p style=\"%s\">", style);
        add_line(out, &html, &lines->items[i], MESSAGE_MAX_LINE_BYTES);
        buffer_add(out, "</p>\n");
    }
}

static char *html_of(const struct message *message)
{
    static const char *const colours[] = {[TONE_GOOD] = "#43a047",
                                          [TONE_NEUTRAL] = "#1e88e5",
                                          [TONE_WARNING] = "#f9a825",
                                          [TONE_BAD] = "#e53935"};
    struct line title = message->title;
    struct buffer out = {0};

    buffer_printf(&out, PAGE_START, colours[message->tone]);
    add_paragraphs(&out, TITLE_STYLE, markup_add_line, &(struct lines){&title, 1});
    add_paragraphs(&out, HINT_STYLE, markup_add_advice, &message->advice);
    add_paragraphs(&out, HINT_STYLE, markup_add_line, &message->hints);
    add_paragraphs(&out, PLACE_STYLE, markup_add_line, &message->places);
    for (size_t i = 0; i < message->link_urls.count; i++) {
        buffer_add(&out, i == 0 ? "<p style=\"" HINT_STYLE "\">" : FACT_SEPARATOR);
        markup_add_link(&out, &html, message->link_names.items[i], message->link_urls.items[i]);
        buffer_add(&out, i + 1 == message->link_urls.count ? "</p>\n" : "");
    }
    add_paragraphs(&out, FACT_STYLE, markup_add_line, &message->facts);
    add_paragraphs(&out, FACT_STYLE, markup_add_line, &message->footer);
    buffer_add(&out, "</div>\n</body>\n</html>\n");
    return buffer_take(&out);
}

/* To the destination's `to`, or else to the post's one person. */
static struct request render(const struct post *post)
{
    struct message message = post_message(post);
    struct request request = {
        .url = xstrdup(post->destination->url),
        .body =
            markup_message(&plain_markup, &message, (struct layout){.max_bytes = MAX_TEXT_BYTES}),
        .html = post->plain ? NULL : html_of(&message),
        .waits_for_none = post->is_overdue,
    };
    const struct strings *list = &post->destination->to;

    for (size_t i = 0; i < list->count; i++)
        if (post->left_out.count == list->count ||
            !strings_contain(&post->left_out, list->items[i]))
            strings_add(&request.recipients, list->items[i]);
    if (list->count == 0)
        strings_add(&request.recipients, post->people[0].id);
    add_headers(&request, post, &message.title);
    message_free(&message);
    return request;
}

static int check(const struct destination_settings *destination, struct error *err)
{
    if (url_has_login(destination->url))
        return error_set(
            err, "a login in the URL could be sent without TLS; use username and password_file");
    if (url_matches(destination->url, "smtp://*:465?(/*)"))
        return error_set(err, "port 465 speaks TLS from the start, so begin the URL with smtps://");
    if (!smtp_is_available())
        return error_set(err, "this system's libcurl has no SMTP; on RHEL, install libcurl in "
                              "place of libcurl-minimal");
    return 0;
}

static const char *find_address(const struct owner *owner)
{
    return owner->email;
}

#define SMTP_KEYS "url,url_file,ca_file,timeout,from,username,password_file,"
#define SMTP_RULES                                                                                 \
    .required = "from", .schemes = "smtp,smtps", .default_url = "smtp://localhost",                \
    .own_urls = "smtp?(s)://*", .check = check, .url_is_public = true

static const struct destination_type list_type = {
    .rules = {"email", GROUPING_CHANNEL, SMTP_KEYS REPORT_KEYS "to", SMTP_RULES},
    .max_events = CHAT_MAX_EVENTS,
    .pace = {.gap_ms = 1000},
    .transport = &smtp_transport,
    .render = render,
    .judge = email_judge_for_list,
    .threads = true,
};

const struct destination_type email_type = {
    .rules = {"email", GROUPING_PER_OWNER, SMTP_KEYS "email,fallback", SMTP_RULES,
              .with_to = &list_type.rules},
    .max_events = CHAT_MAX_EVENTS,
    .pace = {.gap_ms = 100},
    .transport = &smtp_transport,
    .addressing = &(const struct addressing){find_address, .recipient = "e-mail address",
                                             .needs = "e-mail address", .user_keys = "email"},
    .render = render,
    .judge = email_judge_for_owner,
    .threads = true,
};
