/* libcurl's result does not say which command was refused, and can be a failure for a mail that was
 * accepted. So the dialogue itself is followed, through the debug callback. */
#include "daemon/transport/smtp.h"

#include "common/base/buffer.h"
#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "daemon/settings/url.h"
#include "daemon/transport/libcurl.h"
#include "daemon/transport/own_name.h"
#include "daemon/transport/smtp_reply.h"

/* Giving up while the server decides on a whole mail would send it twice. */
#define LEAST_WAIT_FOR_DECISION_MS (2 * MINUTE_MS)
#define WAIT_FOR_QUIT_MS INT64_C(200)

/* Left to itself, libcurl prefers GSSAPI, fails for lack of a ticket, and tries nothing else. The
 * rare ways need the server to keep the password in a special form, so they are the last resort. */
#define USUAL_LOGINS "AUTH=PLAIN;AUTH=LOGIN"
#define RARE_LOGINS "AUTH=CRAM-MD5;AUTH=DIGEST-MD5;AUTH=NTLM"

enum {
    REPLY_READY = 220,
    REPLY_SEND_MESSAGE = 354,
};

struct dialogue {
    atomic_bool *unwanted;
    int64_t timeout_ms;
    int64_t deadline_ms;
    enum smtp_step step;
    size_t recipients_named;
    bool lacks_login;         /* the server offers none of the ways to log in that were allowed */
    struct response response; /* has a status once the mail's fate is decided */
};

static void enter_step(struct dialogue *dialogue, enum smtp_step step)
{
    dialogue->step = step;
    dialogue->recipients_named += step == SMTP_RECIPIENT;
    if (step == SMTP_MESSAGE)
        dialogue->deadline_ms =
            clock_monotonic_ms() + MAX(dialogue->timeout_ms, LEAST_WAIT_FOR_DECISION_MS);
    else if (step == SMTP_QUIT)
        dialogue->deadline_ms = clock_monotonic_ms() + WAIT_FOR_QUIT_MS;
    else
        dialogue->response.step = step;
}

static void note_command(struct dialogue *dialogue, struct span line)
{
    static const char *const commands[] = {[SMTP_LOGIN] = "AUTH ",
                                           [SMTP_SENDER] = "MAIL FROM:",
                                           [SMTP_RECIPIENT] = "RCPT TO:",
                                           [SMTP_DATA] = "DATA\r",
                                           [SMTP_QUIT] = "QUIT\r"};

    for (enum smtp_step step = 0; step < ARRAY_SIZE(commands); step++)
        if (commands[step] && span_starts(line, commands[step]))
            enter_step(dialogue, step);
}

/* `text` follows the code of the server's first line. */
static void note_server_name(struct response *response, struct span text)
{
    span_take_byte(&text, '-');
    text = span_trim(text);

    struct span name = span_split(&text, ' ');

    if (name.start)
        response->server_name = label_printf("%.*s", (int)span_length(name), name.start);
}

static void note_reply(struct dialogue *dialogue, struct span line)
{
    struct response *response = &dialogue->response;
    int64_t code = span_take_number(&line);
    /* A refused EHLO or STARTTLS may be followed by a success. */
    bool is_open = response->status == 0 || response->step != dialogue->step ||
                   dialogue->step == SMTP_GREETING;

    if (dialogue->step == SMTP_QUIT || !is_open || code < 200 || code > 599)
        return;
    response->step = dialogue->step;
    if (code == REPLY_READY && !response->server_name.text[0])
        note_server_name(response, line);
    if (code >= 400 || (dialogue->step == SMTP_MESSAGE && code < 300)) {
        span_take_byte(&line, '-');
        line = span_trim(line);
        response->status = code;
        response->body = strings_take(&response->texts, xstrndup(line.start, span_length(line)));
    } else {
        response->status = 0;
        response->body = "";
    }
    if (code == REPLY_SEND_MESSAGE)
        enter_step(dialogue, SMTP_MESSAGE);
}

static int debug_cb(CURL *easy, curl_infotype kind, char *bytes, size_t size, void *dialogue)
{
    (void)easy;
    if (kind == CURLINFO_HEADER_OUT)
        note_command(dialogue, (struct span){bytes, bytes + size});
    else if (kind == CURLINFO_HEADER_IN)
        note_reply(dialogue, (struct span){bytes, bytes + size});
    return 0;
}

static int progress_cb(void *context, curl_off_t to_get, curl_off_t got, curl_off_t to_send,
                       curl_off_t sent)
{
    const struct dialogue *dialogue = context;

    (void)to_get, (void)got, (void)to_send, (void)sent;
    return *dialogue->unwanted || clock_monotonic_ms() > dialogue->deadline_ms;
}

static void add_part(curl_mime *mime, const char *text, const char *type)
{
    curl_mimepart *part = curl_mime_addpart(mime);
    struct buffer lines = {0};

    /* libcurl would encode a bare line feed. */
    for (struct span rest = span_of(text); span_length(rest) > 0;) {
        struct span line = span_split(&rest, '\n');

        buffer_printf(&lines, "%.*s\r\n", (int)span_length(line), line.start);
    }
    curl_mime_data(part, buffer_text(&lines), lines.length);
    curl_mime_type(part, type);
    curl_mime_encoder(part, "quoted-printable");
    buffer_free(&lines);
}

static struct curl_slist *list_of(const struct strings *texts)
{
    struct curl_slist *list = NULL;

    for (size_t i = 0; i < texts->count; i++)
        list = curl_slist_append(list, texts->items[i]);
    return list;
}

/* A local server's certificate is seldom a trusted one, and nothing that it gets crosses a network.
 */
static long use_of_tls(const struct destination_settings *destination)
{
    if (destination->username || destination->ca_file)
        return CURLUSESSL_ALL;
    return url_is_loopback(destination->url) ? CURLUSESSL_NONE : CURLUSESSL_TRY;
}

/* libcurl greets the server with the URL's path. */
static void set_url(CURL *easy, const char *url, const char *from)
{
    char *name = own_name_for_mail(from);
    char *encoded = url_encode(name);
    char *path = xasprintf("/%s", encoded);
    char *whole = url_with_default_path(url, path);

    curl_easy_setopt(easy, CURLOPT_URL, whole);
    free(whole);
    free(path);
    free(encoded);
    free(name);
}

static void set_server(CURL *easy, const struct destination_settings *destination,
                       const char *logins)
{
    struct span address = sender_split(destination->from).address;
    char *sender = xasprintf("<%.*s>", (int)span_length(address), address.start);

    curl_easy_setopt(easy, CURLOPT_PROXY, "");
    curl_easy_setopt(easy, CURLOPT_USE_SSL, use_of_tls(destination));
    curl_easy_setopt(easy, CURLOPT_USERNAME, destination->username);
    curl_easy_setopt(easy, CURLOPT_PASSWORD, destination->password);
    if (destination->username)
        curl_easy_setopt(easy, CURLOPT_LOGIN_OPTIONS, logins);
    curl_easy_setopt(easy, CURLOPT_MAIL_FROM, sender);
    free(sender);
}

static void follow(CURL *easy, struct dialogue *dialogue)
{
    curl_easy_setopt(easy, CURLOPT_DEBUGFUNCTION, debug_cb);
    curl_easy_setopt(easy, CURLOPT_DEBUGDATA, dialogue);
    curl_easy_setopt(easy, CURLOPT_VERBOSE, 1L);
    curl_easy_setopt(easy, CURLOPT_XFERINFOFUNCTION, progress_cb);
    curl_easy_setopt(easy, CURLOPT_XFERINFODATA, dialogue);
    curl_easy_setopt(easy, CURLOPT_NOPROGRESS, 0L);
    /* So that QUIT is sent while the progress callback can still end the wait for its reply. */
    curl_easy_setopt(easy, CURLOPT_FORBID_REUSE, 1L);
}

static void explain(CURL *easy, CURLcode code, struct dialogue *dialogue)
{
    struct response *response = &dialogue->response;

    libcurl_explain(easy, code, response);
    response->never_sent = response->step < SMTP_DATA;
    response->needs_mending = code == CURLE_USE_SSL_FAILED || code == CURLE_LOGIN_DENIED;
    if (code == CURLE_ABORTED_BY_CALLBACK || code == CURLE_OPERATION_TIMEDOUT)
        response->failure = "timed out waiting for the mail server";
    if (code == CURLE_USE_SSL_FAILED) {
        response->failure = "the mail server offers no STARTTLS";
        response->remedy = "A login and ca_file need TLS. Use smtp://HOST:587 or smtps://HOST.";
    } else if (code == CURLE_LOGIN_DENIED) {
        dialogue->lacks_login = response->step == SMTP_GREETING;
        response->failure = "the mail server offers no way to log in with a password";
        response->remedy = "Ask for a relay that takes mail from this host.";
    } else if (!libcurl_blames_certificate(easy, code)) {
        response->remedy = "Check that a mail server listens at the URL's host and port. smtps:// "
                           "is for port 465, and smtp:// for 25 and 587.";
    }
}

/* One dialogue with the server. The result also counts the recipients that it was given. */
static struct dialogue converse(const struct strings *addresses, const struct request *request,
                                const struct destination_settings *destination, const char *logins,
                                atomic_bool *unwanted)
{
    CURL *easy = libcurl_create(destination, "smtp,smtps");
    struct curl_slist *recipients = list_of(addresses);
    struct curl_slist *headers =
        curl_slist_append(list_of(&request->headers), "Content-Type: multipart/alternative");
    curl_mime *mime = curl_mime_init(easy);

    add_part(mime, request->body, "text/plain; charset=utf-8");
    if (request->html)
        add_part(mime, request->html, "text/html; charset=utf-8");
    set_url(easy, request->url, destination->from);
    set_server(easy, destination, logins);

    struct dialogue dialogue = {unwanted, destination->timeout_ms,
                                clock_monotonic_ms() + destination->timeout_ms,
                                .response.body = ""};

    follow(easy, &dialogue);
    curl_easy_setopt(easy, CURLOPT_MAIL_RCPT, recipients);
    curl_easy_setopt(easy, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(easy, CURLOPT_MIMEPOST, mime);

    CURLcode code = curl_easy_perform(easy);

    if (dialogue.response.status == 0)
        explain(easy, code, &dialogue);
    curl_easy_cleanup(easy);
    curl_mime_free(mime);
    curl_slist_free_all(headers);
    curl_slist_free_all(recipients);
    return dialogue;
}

static struct dialogue send_to(const struct strings *addresses, const struct request *request,
                               const struct destination_settings *destination,
                               atomic_bool *unwanted)
{
    struct dialogue dialogue = converse(addresses, request, destination, USUAL_LOGINS, unwanted);

    if (!dialogue.lacks_login)
        return dialogue;
    strings_free(&dialogue.response.texts);
    return converse(addresses, request, destination, RARE_LOGINS, unwanted);
}

/* libcurl ends the dialogue at a refused recipient, so the mail is sent again without that one. */
static struct response send_mail(const struct request *request,
                                 const struct destination_settings *destination,
                                 atomic_bool *unwanted)
{
    struct strings left = strings_copy(&request->recipients);
    char *left_out = NULL;
    struct dialogue dialogue = send_to(&left, request, destination, unwanted);

    while (left.count > 1 && dialogue.response.step == SMTP_RECIPIENT &&
           dialogue.response.status >= (request->waits_for_none ? 400 : 500) &&
           !smtp_reply_sender_fault(&dialogue.response, destination).remedy) {
        char **refused = &left.items[dialogue.recipients_named - 1];

        text_replace(&left_out, *refused);
        *refused = left.items[--left.count];
        strings_free(&dialogue.response.texts);
        dialogue = send_to(&left, request, destination, unwanted);
    }
    dialogue.response.left_out = left_out ? strings_take(&dialogue.response.texts, left_out) : NULL;
    strings_free(&left);
    return dialogue.response;
}

const struct transport smtp_transport = {send_mail, .prints = false};

bool smtp_is_available(void)
{
    for (const char *const *name = curl_version_info(CURLVERSION_NOW)->protocols; *name; name++)
        if (strcmp(*name, "smtp") == 0)
            return true;
    return false;
}
