/* url.h - whether a URL can be posted to. Pure. No reason holds any part of the URL. */
#pragma once

#include "common/error.h"

/* Why it cannot be used follows the words "the URL". `schemes` is as in struct type_rules. */
int url_check(const char *url, const char *schemes, struct error *err);
/* Returns such a reason, or NULL. */
const char *url_proxy_refusal(const char *url);

/* These take a URL that was not refused. */
bool url_is_unencrypted_beyond_loopback(const char *url);
/* `url`, with `path` if it had none. The caller frees the result. */
char *url_with_default_path(const char *url, const char *path);
