/* http.h - requests by HTTP. The one home of libcurl. */
#pragma once

#include "transport/transport.h"

extern const struct transport http_transport;

/* Call before any thread starts. From then on the process ignores SIGPIPE. */
int http_start_library(struct error *err);

/* `text` as it can stand in a URL. The caller frees it. */
char *http_escape(const char *text);
/* A date in a header, as Unix time; UNKNOWN if it is none. */
int64_t http_parse_date(const char *text);
