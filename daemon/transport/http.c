/* libcurl's own error messages can hold the URL or the proxy, and are never used. */
#include "transport/http.h"

#include <curl/curl.h>
#include <openssl/crypto.h>
#include <signal.h>

#include "common/buffer.h"
#include "common/units.h"

enum {
    MAX_BODY_BYTES = 16 * 1024
};

#define CHECK_NETWORK "Check the URL, and whether this host needs a proxy to reach the service."
#define CHECK_PROXY "Check the destination's proxy setting, or https_proxy in the environment."

static const struct failure {
    CURLcode code;
    bool never_sent;
    const char *text;
    const char *remedy;
} failures[] = {
    {CURLE_COULDNT_RESOLVE_HOST, true, "could not resolve the host name", CHECK_NETWORK},
    {CURLE_COULDNT_RESOLVE_PROXY, true, "could not resolve the proxy's name", CHECK_PROXY},
    {CURLE_COULDNT_CONNECT, true, "could not connect",
     "Check the URL's host and port, the firewall, and the proxy if this host needs one."},
    {CURLE_URL_MALFORMAT, true, "the URL is malformed", "Copy the URL again, on one line."},
    {CURLE_UNSUPPORTED_PROTOCOL, false, "the URL or the answer is not HTTP",
     "Check the URL's scheme and port."},
    {CURLE_SSL_CONNECT_ERROR, true, "the TLS handshake failed",
     "Check that the URL's port speaks HTTPS, and that no firewall cuts the connection."},
#if LIBCURL_VERSION_NUM < 0x073E00 /* before 7.62 this code was apart from the next */
    {CURLE_SSL_CACERT, true, "the TLS certificate is not trusted",
     "If your site inspects TLS or has its own authority, set ca_file."},
#endif
    {CURLE_PEER_FAILED_VERIFICATION, true,
     "the TLS certificate is not trusted, or is for another host",
     "If your site inspects TLS or has its own authority, set ca_file. Check the URL's host and "
     "this machine's clock too."},
    {CURLE_SSL_CACERT_BADFILE, true, "the CA certificates could not be read",
     "Check that ca_file is readable and holds PEM certificates."},
    {CURLE_OPERATION_TIMEDOUT, false, "timed out waiting for an answer",
     "The service is slow or a firewall drops its answers. If this lasts, raise timeout."},
    {CURLE_GOT_NOTHING, false, "the connection closed with no answer", CHECK_NETWORK},
    {CURLE_RECV_ERROR, false, "the connection broke before the answer", CHECK_NETWORK},
    {CURLE_SEND_ERROR, false, "the connection broke while sending", CHECK_NETWORK},
};

static long transfer_number(CURL *easy, CURLINFO what)
{
    long number = 0;

    curl_easy_getinfo(easy, what, &number);
    return number;
}

static struct failure find_failure(CURL *easy, CURLcode code)
{
    double sending_began = 0;

    curl_easy_getinfo(easy, CURLINFO_PRETRANSFER_TIME, &sending_began);
    if (code == CURLE_OPERATION_TIMEDOUT &&
        (sending_began <= 0 || transfer_number(easy, CURLINFO_REQUEST_SIZE) == 0))
        return (struct failure){code, true, "timed out while connecting", CHECK_NETWORK};
    for (size_t i = 0; i < ARRAY_SIZE(failures); i++)
        if (failures[i].code == code)
            return failures[i];
    return (struct failure){code, false, curl_easy_strerror(code), CHECK_NETWORK};
}

/* Fills in a response that has no status. */
static void explain(CURL *easy, CURLcode code, struct response *response)
{
    long proxy_status = transfer_number(easy, CURLINFO_HTTP_CONNECTCODE);
    long system_error = transfer_number(easy, CURLINFO_OS_ERRNO);
    struct failure failure = find_failure(easy, code);

    if (proxy_status >= 300) {
        failure.text =
            strings_take(&response->texts, xasprintf("the proxy answered HTTP %ld", proxy_status));
        failure.never_sent = true;
        failure.remedy = proxy_status == 407
                             ? "The proxy wants a login: proxy = http://USER:PASSWORD@HOST:PORT."
                             : "Ask for the service's host to be allowed through the proxy.";
    } else if (code == CURLE_COULDNT_CONNECT && system_error != 0) {
        failure.text = strings_take(&response->texts,
                                    xasprintf("%s: %s", failure.text, strerror((int)system_error)));
    }
    response->failure = failure.text;
    response->remedy = failure.remedy;
    response->never_sent = failure.never_sent;
}

/* Taking less than is offered ends the transfer. */
static size_t body_cb(char *bytes, size_t size, size_t count, void *context)
{
    struct buffer *body = context;
    size_t taken = MIN(size * count, MAX_BODY_BYTES - body->length);

    buffer_append(body, bytes, taken);
    return taken;
}

static size_t header_cb(char *bytes, size_t size, size_t count, void *retry_after)
{
    static const char name[] = "Retry-After:";
    size_t length = size * count;

    if (length >= strlen(name) && strncasecmp(bytes, name, strlen(name)) == 0) {
        struct span value = span_trim((struct span){bytes + strlen(name), bytes + length});

        *(struct label *)retry_after = label_printf("%.*s", (int)span_length(value), value.start);
    }
    return length;
}

static int progress_cb(void *unwanted, curl_off_t to_get, curl_off_t got, curl_off_t to_send,
                       curl_off_t sent)
{
    (void)to_get, (void)got, (void)to_send, (void)sent;
    return *(atomic_bool *)unwanted;
}

/* Returns the headers, to free after the transfer. */
static struct curl_slist *set_request(CURL *easy, const struct request *request)
{
    /* Waiting for "100 Continue" costs a second at a server that sends none. */
    struct curl_slist *headers = curl_slist_append(NULL, "Expect:");

    curl_easy_setopt(easy, CURLOPT_URL, request->url);
    curl_easy_setopt(easy, CURLOPT_PATH_AS_IS, 1L);
    curl_easy_setopt(easy, CURLOPT_USERAGENT, "jobherald/" JOBHERALD_VERSION);
    if (request->body) {
        curl_easy_setopt(easy, CURLOPT_POSTFIELDS, request->body);
        curl_slist_append(headers, label_printf("Content-Type: %s", request->content_type).text);
    }
    for (size_t i = 0; i < request->headers.count; i++)
        curl_slist_append(headers, request->headers.items[i]);
    curl_easy_setopt(easy, CURLOPT_HTTPHEADER, headers);
    return headers;
}

static void set_connection(CURL *easy, const struct destination_settings *destination)
{
    long timeout_ms = (long)MIN(destination->timeout_ms, DAY_MS);

    curl_easy_setopt(easy, CURLOPT_TIMEOUT_MS, timeout_ms);
    curl_easy_setopt(easy, CURLOPT_CONNECTTIMEOUT_MS, timeout_ms);
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(easy, CURLOPT_FOLLOWLOCATION, 0L);

    curl_easy_setopt(easy, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
#if LIBCURL_VERSION_NUM >= 0x075500 /* 7.85 */
    curl_easy_setopt(easy, CURLOPT_PROTOCOLS_STR, "http,https");
#else
    curl_easy_setopt(easy, CURLOPT_PROTOCOLS, (long)(CURLPROTO_HTTP | CURLPROTO_HTTPS));
#endif
#if LIBCURL_VERSION_NUM >= 0x075700 /* 7.87 */
    /* Without this, a timeout during a slow name look-up is reported only when that ends. */
    curl_easy_setopt(easy, CURLOPT_QUICK_EXIT, 1L);
#endif
    if (destination->proxy) {
        curl_easy_setopt(easy, CURLOPT_PROXY, destination->proxy);
        curl_easy_setopt(easy, CURLOPT_NOPROXY, ""); /* the setting outranks no_proxy */
    }
    if (destination->ca_file) {
        curl_easy_setopt(easy, CURLOPT_CAINFO, destination->ca_file);
        curl_easy_setopt(easy, CURLOPT_PROXY_CAINFO, destination->ca_file);
    }
}

/* Each request has a handle, and so a connection, of its own: if a reused one closes with no
 * answer, libcurl sends the POST again by itself. */
static struct response send_request(const struct request *request,
                                    const struct destination_settings *destination,
                                    atomic_bool *unwanted)
{
    CURL *easy = curl_easy_init();
    struct curl_slist *headers = set_request(easy, request);
    struct buffer body = {0};
    struct label retry_after = {""};

    set_connection(easy, destination);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, body_cb);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, &body);
    curl_easy_setopt(easy, CURLOPT_HEADERFUNCTION, header_cb);
    curl_easy_setopt(easy, CURLOPT_HEADERDATA, &retry_after);
    curl_easy_setopt(easy, CURLOPT_XFERINFOFUNCTION, progress_cb);
    curl_easy_setopt(easy, CURLOPT_XFERINFODATA, unwanted);
    curl_easy_setopt(easy, CURLOPT_NOPROGRESS, 0L);

    /* A status stands even if its body broke off: the service has decided by then. */
    CURLcode code = curl_easy_perform(easy);
    long status = transfer_number(easy, CURLINFO_RESPONSE_CODE);
    struct response response = {.status = status >= 200 ? status : 0};

    response.body = strings_take(&response.texts, buffer_take(&body));
    if (retry_after.text[0])
        response.retry_after = strings_take(&response.texts, xstrdup(retry_after.text));
    if (response.status == 0)
        explain(easy, code, &response);
    curl_easy_cleanup(easy);
    curl_slist_free_all(headers);
    return response;
}

const struct transport http_transport = {send_request, .prints = false};

/* Neither library is ever cleaned up: an unwanted transfer may still be running at the exit. */
int http_start_library(struct error *err)
{
    OPENSSL_init_crypto(OPENSSL_INIT_NO_ATEXIT, NULL);

    CURLcode code = curl_global_init(CURL_GLOBAL_DEFAULT);

    /* CURLOPT_NOSIGNAL leaves this to us. */
    signal(SIGPIPE, SIG_IGN);
    return code == CURLE_OK ? 0
                            : error_set(err, "cannot start libcurl: %s", curl_easy_strerror(code));
}

char *http_escape(const char *text)
{
    char *escaped = curl_easy_escape(NULL, text, 0);
    char *copy = xstrdup(escaped);

    curl_free(escaped);
    return copy;
}

int64_t http_parse_date(const char *text)
{
    return curl_getdate(text, NULL);
}
