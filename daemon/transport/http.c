/* libcurl's multi interface, driven by libev. A result is passed on only by `collect`, which runs
 * from the loop and outside libcurl, so that the next request can be sent from there.
 * libcurl's own error messages can hold the URL or the proxy, and are never used. */
#include "transport/http.h"

#include <curl/curl.h>
#include <ev.h>
#include <signal.h>

#include "common/buffer.h"
#include "common/units.h"

enum {
    MAX_BODY_BYTES = 16 * 1024,
    MAX_RETRY_AFTER_BYTES = 64,
    DEFAULT_TIMEOUT_MS = 30 * 1000,
};

struct http {
    struct ev_loop *loop;
    response_f *done;
    void *context;
    CURLM *multi;
    ev_timer curl_timer;
    ev_timer collect_timer;

    /* Of the request under way. */
    CURL *easy;
    struct curl_slist *headers;
    struct buffer body;
    char retry_after[MAX_RETRY_AFTER_BYTES];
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

static long transfer_number(const struct http *http, CURLINFO what)
{
    long number = 0;

    curl_easy_getinfo(http->easy, what, &number);
    return number;
}

static struct failure find_failure(const struct http *http, CURLcode code)
{
    double sending_began = 0;

    curl_easy_getinfo(http->easy, CURLINFO_PRETRANSFER_TIME, &sending_began);
    if (code == CURLE_OPERATION_TIMEDOUT &&
        (sending_began <= 0 || transfer_number(http, CURLINFO_REQUEST_SIZE) == 0))
        return (struct failure){code, true, "timed out while connecting", CHECK_NETWORK};
    for (size_t i = 0; i < ARRAY_SIZE(failures); i++)
        if (failures[i].code == code)
            return failures[i];
    return (struct failure){code, false, curl_easy_strerror(code), CHECK_NETWORK};
}

/* Fills in a response that has no status. Its failure is kept in `text`. */
static void explain(const struct http *http, CURLcode code, struct response *response,
                    struct buffer *text)
{
    long proxy_status = transfer_number(http, CURLINFO_HTTP_CONNECTCODE);
    long system_error = transfer_number(http, CURLINFO_OS_ERRNO);
    struct failure failure = find_failure(http, code);

    if (proxy_status >= 300) {
        buffer_printf(text, "the proxy answered HTTP %ld", proxy_status);
        failure.never_sent = true;
        failure.remedy = proxy_status == 407
                             ? "The proxy wants a login: proxy = http://USER:PASSWORD@HOST:PORT."
                             : "Ask for the service's host to be allowed through the proxy.";
    } else if (code == CURLE_COULDNT_CONNECT && system_error != 0) {
        buffer_printf(text, "%s: %s", failure.text, strerror((int)system_error));
    } else {
        buffer_add(text, failure.text);
    }
    response->failure = buffer_text(text);
    response->remedy = failure.remedy;
    response->never_sent = failure.never_sent;
}

static void end_request(struct http *http)
{
    if (http->easy)
        curl_multi_remove_handle(http->multi, http->easy);
    curl_easy_cleanup(http->easy);
    curl_slist_free_all(http->headers);
    buffer_free(&http->body);
    http->easy = NULL;
    http->headers = NULL;
    http->retry_after[0] = '\0';
}

/* A status stands even if its body broke off: the service has decided by then. */
static void collect(struct http *http)
{
    const CURLMsg *message = curl_multi_info_read(http->multi, &(int){0});

    if (!message)
        return;

    long status = transfer_number(http, CURLINFO_RESPONSE_CODE);
    struct label retry_after = label_printf("%s", http->retry_after);
    char *body = buffer_take(&http->body);
    struct buffer failure = {0};
    struct response response = {
        .status = status >= 200 ? status : 0,
        .body = body,
        .retry_after = retry_after.text[0] ? retry_after.text : NULL,
    };

    if (response.status == 0)
        explain(http, message->data.result, &response, &failure);
    end_request(http);
    http->done(http->context, &response);
    buffer_free(&failure);
    free(body);
}

static void drive(struct http *http, curl_socket_t socket, int ready)
{
    int running;

    curl_multi_socket_action(http->multi, socket, ready, &running);
}

static void socket_ready_cb(struct ev_loop *loop, ev_io *watcher, int events)
{
    struct http *http = watcher->data; /* driving may free the watcher */

    (void)loop;
    drive(http, watcher->fd,
          (events & EV_READ ? CURL_CSELECT_IN : 0) | (events & EV_WRITE ? CURL_CSELECT_OUT : 0));
    collect(http);
}

static void timer_cb(struct ev_loop *loop, ev_timer *timer, int events)
{
    (void)loop;
    (void)events;
    drive(timer->data, CURL_SOCKET_TIMEOUT, 0);
    collect(timer->data);
}

static int watch_socket_cb(CURL *easy, curl_socket_t socket, int what, void *context, void *known)
{
    struct http *http = context;
    ev_io *watcher = known;

    (void)easy;
    if (watcher)
        ev_io_stop(http->loop, watcher);
    if (what == CURL_POLL_REMOVE) {
        free(watcher);
        return 0;
    }
    if (!watcher) {
        watcher = xcalloc(1, sizeof(*watcher));
        curl_multi_assign(http->multi, socket, watcher);
    }
    ev_io_init(watcher, socket_ready_cb, socket,
               (what & CURL_POLL_IN ? EV_READ : 0) | (what & CURL_POLL_OUT ? EV_WRITE : 0));
    watcher->data = http;
    ev_io_start(http->loop, watcher);
    return 0;
}

static int set_timer_cb(CURLM *multi, long timeout_ms, void *context)
{
    struct http *http = context;

    (void)multi;
    ev_timer_stop(http->loop, &http->curl_timer);
    if (timeout_ms >= 0) {
        /* libcurl does not ask again for a timer that fired early by the loop's cached time. */
        ev_now_update(http->loop);
        ev_timer_set(&http->curl_timer, (double)timeout_ms / 1000.0, 0);
        ev_timer_start(http->loop, &http->curl_timer);
    }
    return 0;
}

/* Taking less than is offered ends the transfer. */
static size_t body_cb(char *bytes, size_t size, size_t count, void *context)
{
    struct http *http = context;
    size_t taken = MIN(size * count, MAX_BODY_BYTES - http->body.length);

    buffer_append(&http->body, bytes, taken);
    return taken;
}

static size_t header_cb(char *bytes, size_t size, size_t count, void *context)
{
    static const char name[] = "Retry-After:";
    struct http *http = context;
    size_t length = size * count;

    if (length >= strlen(name) && strncasecmp(bytes, name, strlen(name)) == 0) {
        struct span value = span_trim((struct span){bytes + strlen(name), bytes + length});

        snprintf(http->retry_after, sizeof(http->retry_after), "%.*s", (int)span_length(value),
                 value.start);
    }
    return length;
}

static void add_header(struct http *http, const char *header)
{
    http->headers = curl_slist_append(http->headers, header);
    if (!http->headers)
        abort(); /* out of memory, as in xcalloc */
}

static void set_request(struct http *http, const struct request *request)
{
    CURL *easy = http->easy;

    curl_easy_setopt(easy, CURLOPT_URL, request->url);
    curl_easy_setopt(easy, CURLOPT_PATH_AS_IS, 1L);
    curl_easy_setopt(easy, CURLOPT_USERAGENT, "jobherald/" JOBHERALD_VERSION);
    if (request->body) {
        curl_easy_setopt(easy, CURLOPT_COPYPOSTFIELDS, request->body);
        add_header(http, label_printf("Content-Type: %s", request->content_type).text);
    }
    /* Waiting for "100 Continue" costs a second at a server that sends none. */
    add_header(http, "Expect:");
    for (size_t i = 0; i < request->headers.count; i++)
        add_header(http, request->headers.items[i]);
    curl_easy_setopt(easy, CURLOPT_HTTPHEADER, http->headers);
}

static void set_connection(CURL *easy, const struct destination_settings *destination)
{
    long timeout_ms = (long)MIN(destination->timeout_ms, DAY_MS);

    if (timeout_ms <= 0)
        timeout_ms = DEFAULT_TIMEOUT_MS;
    curl_easy_setopt(easy, CURLOPT_TIMEOUT_MS, timeout_ms);
    curl_easy_setopt(easy, CURLOPT_CONNECTTIMEOUT_MS, timeout_ms);
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(easy, CURLOPT_FOLLOWLOCATION, 0L);
    /* If a reused connection closes with no answer, libcurl sends the POST again by itself. */
    curl_easy_setopt(easy, CURLOPT_FRESH_CONNECT, 1L);
    curl_easy_setopt(easy, CURLOPT_FORBID_REUSE, 1L);
    curl_easy_setopt(easy, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
#if LIBCURL_VERSION_NUM >= 0x075500 /* 7.85 */
    curl_easy_setopt(easy, CURLOPT_PROTOCOLS_STR, "http,https");
#else
    curl_easy_setopt(easy, CURLOPT_PROTOCOLS, (long)(CURLPROTO_HTTP | CURLPROTO_HTTPS));
#endif
#if LIBCURL_VERSION_NUM >= 0x075700 /* 7.87 */
    /* Without this, a timeout during a slow name look-up stalls the loop until that ends. */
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

static void send_request(void *connection, const struct request *request,
                         const struct destination_settings *destination)
{
    struct http *http = connection;
    CURL *easy = http->easy = curl_easy_init();

    set_request(http, request);
    set_connection(easy, destination);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, body_cb);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, http);
    curl_easy_setopt(easy, CURLOPT_HEADERFUNCTION, header_cb);
    curl_easy_setopt(easy, CURLOPT_HEADERDATA, http);
    if (curl_multi_add_handle(http->multi, easy) != CURLM_OK)
        abort(); /* out of memory, as in xcalloc */
    /* Connect now rather than a cycle later, and leave any result for the loop to collect. */
    drive(http, CURL_SOCKET_TIMEOUT, 0);
    ev_timer_start(http->loop, &http->collect_timer);
}

static void *open_connection(struct ev_loop *loop, response_f *done, void *context)
{
    struct http *http = xcalloc(1, sizeof(*http));

    *http = (struct http){loop, done, context, .multi = curl_multi_init()};
    ev_timer_init(&http->curl_timer, timer_cb, 0, 0);
    ev_timer_init(&http->collect_timer, timer_cb, 0, 0);
    http->curl_timer.data = http->collect_timer.data = http;
    curl_multi_setopt(http->multi, CURLMOPT_SOCKETFUNCTION, watch_socket_cb);
    curl_multi_setopt(http->multi, CURLMOPT_SOCKETDATA, http);
    curl_multi_setopt(http->multi, CURLMOPT_TIMERFUNCTION, set_timer_cb);
    curl_multi_setopt(http->multi, CURLMOPT_TIMERDATA, http);
    return http;
}

static void close_connection(void *connection)
{
    struct http *http = connection;

    end_request(http);
    curl_multi_cleanup(http->multi);
    ev_timer_stop(http->loop, &http->curl_timer);
    ev_timer_stop(http->loop, &http->collect_timer);
    free(http);
}

const struct transport http_transport = {open_connection, send_request, close_connection,
                                         .prints = false};

/* It is never cleaned up: an abandoned name look-up may still be running in its thread. */
int http_start_library(struct error *err)
{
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
