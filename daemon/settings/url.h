/* url.h - checking and taking apart the URLs and e-mail addresses of the settings. Pure.
 * A URL is a secret, so no reason for a refusal holds any part of it. */
#pragma once

#include "common/base/error.h"
#include "common/base/span.h"

/* The error is worded to follow "the URL". `schemes` is as in struct type_rules. */
int url_check(const char *url, const char *schemes, struct error *err);
/* Why a proxy's URL cannot be used, worded in the same way; or NULL. */
const char *url_proxy_refusal(const char *url);

/* These take a URL that was not refused. */
bool url_is_loopback(const char *url);
/* `proxy` is a destination's setting, and may be NULL or empty. */
bool url_is_unencrypted_beyond_loopback(const char *url, const char *proxy);
bool url_has_login(const char *url);
/* True if its query has a token, as ntfy's "auth=" and Google Chat's "token=" are. */
bool url_has_token(const char *url);
/* From the first slash after the host, without the query. */
struct span url_path(const char *url);
/* The scheme, host and port alone. The caller frees the result. */
char *url_server(const char *url);
/* `url`, with `path` if it had none. The caller frees the result. */
char *url_with_default_path(const char *url, const char *path);
/* `url`, with one more "name=value" in its query. The caller frees the result. */
char *url_with_parameter(const char *url, const char *parameter);

/* `glob` is as own_urls in struct type_rules, and may be NULL. */
bool url_matches(const char *url, const char *glob);
/* `text` as it can stand in any part of a URL. The caller frees it. */
char *url_encode(const char *text);

/* True for one bare address, which can then stand in a header or an SMTP command as it is. */
bool address_is_valid(struct span address);

struct sender {
    struct span name; /* may be empty */
    struct span address;
};

/* Takes "ADDRESS" or "NAME <ADDRESS>" apart. The address may not be valid. */
struct sender sender_split(const char *text);
