#include "support/tunnel.h"

#include <fnmatch.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "support/http_server.h"
#include "support/sandbox.h"

struct tunnel {
    struct http_server *server;
    const char *target; /* a glob */
    int port;
    atomic_int requests;
};

static bool pass_on(int from, int to)
{
    char chunk[4096];
    ssize_t size = read(from, chunk, sizeof(chunk));

    return size > 0 && write(to, chunk, (size_t)size) == size;
}

static void relay(int client, int server)
{
    static const char established[] = "HTTP/1.1 200 Connection established\r\n\r\n";
    struct pollfd ends[] = {{.fd = client, .events = POLLIN}, {.fd = server, .events = POLLIN}};
    bool open = write(client, established, strlen(established)) > 0;

    /* Bytes that the kernel keeps back would let the fake clock run on. */
    for (int i = 0; i < 2; i++)
        setsockopt(ends[i].fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    while (open && poll(ends, 2, -1) > 0)
        open = ends[0].revents ? pass_on(client, server) : pass_on(server, client);
}

static void request_cb(void *data, struct http_exchange *exchange)
{
    struct tunnel *tunnel = data;
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons((uint16_t)tunnel->port),
                                  .sin_addr = {htonl(INADDR_LOOPBACK)}};

    tunnel->requests++;
    if (tunnel->port == 0 || strcmp(exchange->method, "CONNECT") != 0 ||
        fnmatch(tunnel->target, exchange->target, 0) != 0) {
        http_reply(exchange, 407, "<html>Proxy Authentication Required</html>", NULL);
        return;
    }

    int server = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

    if (server < 0)
        return;
    if (connect(server, (struct sockaddr *)&address, sizeof(address)) == 0)
        relay(exchange->socket, server);
    close(server);
}

struct tunnel *tunnel_start(int port)
{
    struct tunnel *tunnel = sandbox_keep(calloc(1, sizeof(*tunnel)));

    tunnel->port = port;
    tunnel->target = sandbox_format("*:%d", port);
    tunnel->server = http_server_create(request_cb, tunnel);
    http_server_listen(tunnel->server, NULL);
    return tunnel;
}

const char *tunnel_url(const struct tunnel *tunnel)
{
    return sandbox_format("http://127.0.0.1:%d", http_server_port(tunnel->server));
}

int tunnel_request_count(const struct tunnel *tunnel)
{
    return tunnel->requests;
}
