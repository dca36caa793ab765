#include "daemon/settings/url.h"

#include <arpa/inet.h>
#include <curl/curl.h>
#include <fnmatch.h>

#include "common/base/units.h"

enum {
    MAX_URL_BYTES = 2048,
    MAX_ADDRESS_BYTES = 254,
};

struct url_parts {
    struct span host; /* without an IPv6 address's brackets */
    struct span port; /* absent if there is no colon */
    const char *path; /* and all that follows it */
};

static struct url_parts split(const char *url)
{
    const char *scheme_end = strstr(url, "://");
    const char *start = scheme_end ? scheme_end + 3 : url;
    const char *end = start + strcspn(start, "/?#");
    const char *login_end = memrchr(start, '@', (size_t)(end - start));
    struct span rest = {login_end ? login_end + 1 : start, end};
    struct url_parts parts = {.path = end};

    if (span_take_byte(&rest, '[')) {
        parts.host = span_split(&rest, ']');
        span_split(&rest, ':');
    } else {
        parts.host = span_split(&rest, ':');
    }
    parts.port = rest;
    return parts;
}

static bool has_prefix(const char *text, const char *prefix)
{
    return strncasecmp(text, prefix, strlen(prefix)) == 0;
}

static bool is_in_domain(struct span host, const char *domain)
{
    size_t length = strlen(domain);

    if (span_length(host) < length || strncasecmp(host.end - length, domain, length) != 0)
        return false;
    return span_length(host) == length || *(host.end - length - 1) == '.';
}

static const char *shape_refusal(const char *url)
{
    struct url_parts parts = split(url);
    int64_t port = span_number(parts.port);

    if (strlen(url) > MAX_URL_BYTES)
        return "is longer than 2,048 bytes";
    for (const char *at = url; *at; at++) {
        if (is_space(*at))
            return "holds white space; it must be one piece, on one line";
        if ((unsigned char)*at < ' ' || (unsigned char)*at > '~' || strchr("\"<>", *at))
            return "holds a character that no URL has; copy it again";
    }
    if (span_length(parts.host) == 0)
        return "names no host";
    if (parts.port.start && (port < 1 || port > UINT16_MAX))
        return "has a port that is not a number from 1 to 65535";
    return NULL;
}

static const char *service_refusal(const char *url)
{
    struct url_parts parts = split(url);

    if (is_in_domain(parts.host, "webhook.office.com") ||
        is_in_domain(parts.host, "outlook.office.com") ||
        is_in_domain(parts.host, "outlook.office365.com"))
        return "is an Office 365 connector's, and Microsoft has retired those. In the Teams "
               "channel's menu choose Workflows, then \"Send webhook alerts to a channel\", and "
               "use the URL that it gives";
    if (is_in_domain(parts.host, "hooks.slack.com") &&
        (has_prefix(parts.path, "/triggers/") || has_prefix(parts.path, "/workflows/")))
        return "is a Slack Workflow Builder trigger's, which takes flat variables and no "
               "formatted message. Add an Incoming Webhook to a Slack app, and use its /services/ "
               "URL";
    return shape_refusal(url);
}

int url_check(const char *url, const char *schemes, struct error *err)
{
    struct label starts = {""};

    for (struct span rest = span_of(schemes ? schemes : "https,http"); rest.start;) {
        struct span scheme = span_split(&rest, ',');
        struct label start = label_printf("%.*s://", (int)span_length(scheme), scheme.start);

        if (has_prefix(url, start.text)) {
            const char *refusal = service_refusal(url);

            return refusal ? error_set(err, "%s", refusal) : 0;
        }
        starts = label_printf("%s%s%s", starts.text, start.text, rest.start ? " or " : "");
    }
    return error_set(err, "must start with %s", starts.text);
}

const char *url_proxy_refusal(const char *url)
{
    struct span scheme = {url, strstr(url, "://")};

    if (scheme.end && !span_in_list(scheme, "http,https,socks4,socks4a,socks5,socks5h"))
        return "must start with http://, https:// or socks5://";
    return shape_refusal(url);
}

bool url_is_loopback(const char *url)
{
    struct span host = split(url).host;
    char *name = xstrndup(host.start, span_length(host));
    unsigned char address[sizeof(struct in_addr)];
    bool loopback = is_in_domain(host, "localhost") || span_is(host, "::1") ||
                    (inet_pton(AF_INET, name, address) == 1 && address[0] == IN_LOOPBACKNET);

    free(name);
    return loopback;
}

bool url_is_unencrypted_beyond_loopback(const char *url, const char *proxy)
{
    bool has_distant_proxy = proxy && *proxy && !url_is_loopback(proxy);

    return has_prefix(url, "http://") && (has_distant_proxy || !url_is_loopback(url));
}

bool url_has_login(const char *url)
{
    return span_find_byte((struct span){url, split(url).path}, '@') != NULL;
}

bool url_has_token(const char *url)
{
    struct span query = span_of(url);

    for (span_split(&query, '?'); query.start;) {
        struct span parameter = span_split(&query, '&');

        if (span_in_list(span_split(&parameter, '='), "auth,token,access_token"))
            return true;
    }
    return false;
}

struct span url_path(const char *url)
{
    const char *path = split(url).path;

    return (struct span){path, path + strcspn(path, "?#")};
}

char *url_server(const char *url)
{
    struct span authority = {strstr(url, "://") + 3, split(url).path};
    const char *login_end = span_find_last(authority, "@");
    const char *host = login_end ? login_end + 1 : authority.start;

    return xasprintf("%.*s%.*s", (int)(authority.start - url), url, (int)(authority.end - host),
                     host);
}

char *url_with_default_path(const char *url, const char *path)
{
    const char *old = split(url).path;
    const char *after = *old == '/' ? old + 1 : old;

    if (*after != '\0' && *after != '?')
        return xstrdup(url);
    return xasprintf("%.*s%s%s", (int)(old - url), url, path, after);
}

char *url_with_parameter(const char *url, const char *parameter)
{
    return xasprintf("%.*s%c%s", (int)strcspn(url, "#"), url, *url_path(url).end == '?' ? '&' : '?',
                     parameter);
}

bool url_matches(const char *url, const char *glob)
{
    return glob && fnmatch(glob, url, FNM_EXTMATCH | FNM_CASEFOLD) == 0;
}

char *url_encode(const char *text)
{
    char *encoded = curl_easy_escape(NULL, text, 0);
    char *copy = xstrdup(encoded);

    curl_free(encoded);
    return copy;
}

bool address_is_valid(struct span address)
{
    const char *sign = span_find_byte(address, '@');

    if (!sign || sign == address.start || sign + 1 == address.end ||
        span_length(address) > MAX_ADDRESS_BYTES)
        return false;
    for (const char *at = address.start; at < address.end; at++)
        if ((unsigned char)*at <= ' ' || strchr("<>,;:\"()\\\x7F", *at) ||
            (*at == '@' && at != sign))
            return false;
    return true;
}

struct sender sender_split(const char *text)
{
    struct span whole = span_of(text);
    const char *bracket = strrchr(text, '<');

    if (!bracket || whole.end[-1] != '>')
        return (struct sender){.address = whole};

    struct span name = span_trim((struct span){text, bracket});

    if (span_length(name) >= 2 && *name.start == '"' && name.end[-1] == '"')
        name = (struct span){name.start + 1, name.end - 1};
    return (struct sender){name, {bracket + 1, whole.end - 1}};
}
