/* libcurl's own error messages can hold the URL or the proxy, and are never used. */
#include "daemon/transport/libcurl.h"

#include <openssl/crypto.h>
#include <signal.h>

#include "common/base/units.h"

/* CURLOPT_QUICK_EXIT, of 7.87. The library may be newer than its headers were; an older one ignores
 * it. */
#define OPTION_QUICK_EXIT ((CURLoption)322)

#define CHECK_NETWORK "Check the URL, and whether this host needs a proxy to reach the service."
#define CHECK_PROXY "Check the destination's proxy setting, or https_proxy in the environment."

static const struct failure {
    CURLcode code;
    bool never_sent;
    const char *text;
    const char *remedy;
    bool blames_certificate;
} failures[] = {
    {CURLE_COULDNT_RESOLVE_HOST, true, "could not resolve the host name", .remedy = CHECK_NETWORK},
    {CURLE_COULDNT_RESOLVE_PROXY, true, "could not resolve the proxy's name",
     .remedy = CHECK_PROXY},
    {CURLE_COULDNT_CONNECT, true, "could not connect",
     .remedy =
         "Check the URL's host and port, the firewall, and the proxy if this host needs one."},
    {CURLE_URL_MALFORMAT, true, "the URL is malformed",
     .remedy = "Copy the URL again, on one line."},
    {CURLE_UNSUPPORTED_PROTOCOL, false, "the URL or the answer is not HTTP",
     .remedy = "Check the URL's scheme and port."},
    {CURLE_SSL_CONNECT_ERROR, true, "the TLS handshake failed",
     .remedy = "Check that the URL's port speaks HTTPS, and that no firewall cuts the connection."},
#if LIBCURL_VERSION_NUM < 0x073E00 /* before 7.62 this code was apart from the next */
    {CURLE_SSL_CACERT, true, "the TLS certificate is not trusted",
     .remedy = "If your site inspects TLS or has its own authority, set ca_file.",
     .blames_certificate = true},
#endif
    {CURLE_PEER_FAILED_VERIFICATION, true,
     "the TLS certificate is not trusted, or is for another host",
     .remedy = "If your site inspects TLS or has its own authority, set ca_file. Check the URL's "
               "host and "
               "this machine's clock too.",
     .blames_certificate = true},
    {CURLE_SSL_CACERT_BADFILE, true, "the CA certificates could not be read",
     .remedy = "Check that ca_file is readable and holds PEM certificates.",
     .blames_certificate = true},
    {CURLE_OPERATION_TIMEDOUT, false, "timed out waiting for an answer",
     .remedy =
         "The service is slow or a firewall drops its answers. If this lasts, raise timeout."},
    {CURLE_GOT_NOTHING, false, "the connection closed with no answer", .remedy = CHECK_NETWORK},
    {CURLE_RECV_ERROR, false, "the connection broke before the answer", .remedy = CHECK_NETWORK},
    {CURLE_SEND_ERROR, false, "the connection broke while sending", .remedy = CHECK_NETWORK},
};

long libcurl_number(CURL *easy, CURLINFO what)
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
        (sending_began <= 0 || libcurl_number(easy, CURLINFO_REQUEST_SIZE) == 0))
        return (struct failure){code, true, "timed out while connecting", .remedy = CHECK_NETWORK};
    for (size_t i = 0; i < ARRAY_SIZE(failures); i++)
        if (failures[i].code == code)
            return failures[i];
    return (struct failure){code, false, curl_easy_strerror(code), .remedy = CHECK_NETWORK};
}

void libcurl_explain(CURL *easy, CURLcode code, struct response *response)
{
    long proxy_status = libcurl_number(easy, CURLINFO_HTTP_CONNECTCODE);
    long system_error = libcurl_number(easy, CURLINFO_OS_ERRNO);
    struct failure failure = find_failure(easy, code);

    if (proxy_status >= 300) {
        failure.text =
            strings_take(&response->texts, xasprintf("the proxy answered HTTP %ld", proxy_status));
        failure.never_sent = true;
        if (proxy_status == 407)
            failure.remedy = "The proxy wants a login: proxy = http://USER:PASSWORD@HOST:PORT.";
        else
            failure.remedy = "Ask for the service's host to be allowed through the proxy.";
    } else if (code == CURLE_COULDNT_CONNECT && system_error != 0) {
        failure.text = strings_take(&response->texts,
                                    xasprintf("%s: %s", failure.text, strerror((int)system_error)));
    }
    response->failure = failure.text;
    response->remedy = failure.remedy;
    response->never_sent = failure.never_sent;
    response->has_timed_out = code == CURLE_OPERATION_TIMEDOUT && !failure.never_sent;
}

bool libcurl_blames_certificate(CURL *easy, CURLcode code)
{
    return find_failure(easy, code).blames_certificate;
}

CURL *libcurl_create(const struct destination_settings *destination, const char *schemes)
{
    CURL *easy = curl_easy_init();

    curl_easy_setopt(easy, CURLOPT_CONNECTTIMEOUT_MS, (long)MIN(destination->timeout_ms, DAY_MS));
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
#if LIBCURL_VERSION_NUM >= 0x075500 /* 7.85 */
    curl_easy_setopt(easy, CURLOPT_PROTOCOLS_STR, schemes);
#else
    curl_easy_setopt(easy, CURLOPT_PROTOCOLS,
                     (long)(strstr(schemes, "smtp") ? CURLPROTO_SMTP | CURLPROTO_SMTPS
                                                    : CURLPROTO_HTTP | CURLPROTO_HTTPS));
#endif
    /* Without this, a timeout during a slow name look-up is reported only when that ends. */
    curl_easy_setopt(easy, OPTION_QUICK_EXIT, 1L);
    if (destination->ca_file) {
        curl_easy_setopt(easy, CURLOPT_CAINFO, destination->ca_file);
        curl_easy_setopt(easy, CURLOPT_PROXY_CAINFO, destination->ca_file);
    }
    return easy;
}

/* Neither library is ever cleaned up: an unwanted transfer may still be running at the exit. */
int libcurl_start(struct error *err)
{
    OPENSSL_init_crypto(OPENSSL_INIT_NO_ATEXIT, NULL);

    CURLcode code = curl_global_init(CURL_GLOBAL_DEFAULT);

    /* CURLOPT_NOSIGNAL leaves this to us. */
    signal(SIGPIPE, SIG_IGN);
    if (code != CURLE_OK)
        return error_set(err, "cannot start libcurl: %s", curl_easy_strerror(code));
    return 0;
}
