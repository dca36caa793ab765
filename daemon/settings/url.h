/* url.h - whether a URL can be posted to. Pure. No reason holds any part of the URL. */
#pragma once

#include "common/base.h"

/* Each returns why it cannot be used, as static text that follows "the URL"; or NULL. */
const char *url_refusal(const char *url);
const char *url_proxy_refusal(const char *url);

/* These take a URL that was not refused. */
bool url_is_unencrypted_beyond_loopback(const char *url);
/* `url`, with `path` if it had none. The caller frees the result. */
char *url_with_default_path(const char *url, const char *path);
