/* tunnel.h - an HTTP proxy that serves CONNECT to one port on loopback, and refuses all else. */
#pragma once

struct tunnel;

/* With a `port` of 0 it answers 407 to everything. The sandbox stops it. */
struct tunnel *tunnel_start(int port);

const char *tunnel_url(const struct tunnel *tunnel);
int tunnel_request_count(const struct tunnel *tunnel);
