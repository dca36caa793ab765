/* http.h - requests by HTTP. */
#pragma once

#include "daemon/transport/transport.h"

extern const struct transport http_transport;

/* A date in a header, as Unix time; UNKNOWN if it is none. */
int64_t http_parse_date(const char *text);
