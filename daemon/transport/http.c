#include "daemon/transport/http.h"

#include "common/base/buffer.h"
#include "common/base/units.h"
#include "daemon/settings/url.h"
#include "daemon/transport/libcurl.h"

enum {
    MAX_BODY_BYTES = 16 * 1024
};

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
    curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, request->method);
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

static void set_connection(CURL *easy, const struct destination_settings *destination,
                           const char *url)
{
    curl_easy_setopt(easy, CURLOPT_TIMEOUT_MS, (long)MIN(destination->timeout_ms, DAY_MS));
    curl_easy_setopt(easy, CURLOPT_FOLLOWLOCATION, 0L);
    curl_easy_setopt(easy, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
    if (destination->proxy) {
        curl_easy_setopt(easy, CURLOPT_PROXY, destination->proxy);
        curl_easy_setopt(easy, CURLOPT_NOPROXY, ""); /* the setting outranks no_proxy */
    } else if (url_is_loopback(url)) {
        curl_easy_setopt(easy, CURLOPT_PROXY, "");
    }
}

/* Each request has a handle, and so a connection, of its own: if a reused one closes with no
 * response, libcurl sends the POST again by itself. */
static struct response send_request(const struct request *request,
                                    const struct destination_settings *destination,
                                    atomic_bool *unwanted)
{
    CURL *easy = libcurl_create(destination, "http,https");
    struct curl_slist *headers = set_request(easy, request);
    struct buffer body = {0};
    struct label retry_after = {""};

    set_connection(easy, destination, request->url);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, body_cb);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, &body);
    curl_easy_setopt(easy, CURLOPT_HEADERFUNCTION, header_cb);
    curl_easy_setopt(easy, CURLOPT_HEADERDATA, &retry_after);
    curl_easy_setopt(easy, CURLOPT_XFERINFOFUNCTION, progress_cb);
    curl_easy_setopt(easy, CURLOPT_XFERINFODATA, unwanted);
    curl_easy_setopt(easy, CURLOPT_NOPROGRESS, 0L);

    /* A status stands even if its body broke off: the service has decided by then. */
    CURLcode code = curl_easy_perform(easy);
    long status = libcurl_number(easy, CURLINFO_RESPONSE_CODE);
    struct response response = {.status = status >= 200 ? status : 0};

    response.body = strings_take(&response.texts, buffer_take(&body));
    if (retry_after.text[0])
        response.retry_after = strings_take(&response.texts, xstrdup(retry_after.text));
    if (response.status == 0)
        libcurl_explain(easy, code, &response);
    curl_easy_cleanup(easy);
    curl_slist_free_all(headers);
    return response;
}

const struct transport http_transport = {send_request, .prints = false};

int64_t http_parse_date(const char *text)
{
    return curl_getdate(text, NULL);
}
