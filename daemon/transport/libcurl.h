/* libcurl.h - what HTTP and SMTP share of libcurl. */
#pragma once

#include <curl/curl.h>

#include "daemon/transport/transport.h"

/* Call before any thread starts. From then on the process ignores SIGPIPE. */
int libcurl_start(struct error *err);

/* A handle with the destination's certificates, and its time to connect. `schemes` is a
 * comma-separated list. */
CURL *libcurl_create(const struct destination_settings *destination, const char *schemes);
/* A number from curl_easy_getinfo; 0 if there is none. */
long libcurl_number(CURL *easy, CURLINFO what);
/* Fills in a response that has no status. */
void libcurl_explain(CURL *easy, CURLcode code, struct response *response);
/* True if the server's certificate, or those of the authorities, caused the failure. */
bool libcurl_blames_certificate(CURL *easy, CURLcode code);
