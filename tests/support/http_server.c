/* The only file that knows libmicrohttpd. A thread for each connection lets one request hang
 * while others are served. */
#include "support/http_server.h"

#include <microhttpd.h>
#include <netinet/in.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "support/sandbox.h"

#if MHD_VERSION < 0x00097002
typedef int handler_result;
#else
typedef enum MHD_Result handler_result;
#endif

enum {
    BACKLOG = 64,
    DRIP_STEP_MS = 100,
};

struct http_server {
    http_handler_f *handler;
    void *data;
    int socket;
    int port;
    struct MHD_Daemon *daemon;
};

static void *or_abort(void *memory)
{
    if (!memory)
        abort();
    return memory;
}

/* Only this callback sees the target before it is split and decoded. */
static void *begin_cb(void *data, const char *target, struct MHD_Connection *connection)
{
    struct http_exchange *exchange = or_abort(calloc(1, sizeof(*exchange)));

    (void)data;
    exchange->connection = connection;
    exchange->socket =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    exchange->target = or_abort(strdup(target));
    exchange->body = or_abort(strdup(""));
    return exchange;
}

static void end_cb(void *data, struct MHD_Connection *connection, void **state,
                   enum MHD_RequestTerminationCode why)
{
    struct http_exchange *exchange = *state;

    (void)data;
    (void)connection;
    (void)why;
    if (!exchange)
        return;
    free(exchange->target);
    free(exchange->body);
    free(exchange);
    *state = NULL;
}

/* Called once for the headers, once for each piece of the body, and once more at the end. */
static handler_result request_cb(void *data, struct MHD_Connection *connection, const char *path,
                                 const char *method, const char *version, const char *piece,
                                 size_t *piece_size, void **state)
{
    struct http_server *server = data;
    struct http_exchange *exchange = *state;

    (void)connection;
    (void)path;
    (void)version;
    if (!exchange->method) {
        exchange->method = method;
        return MHD_YES;
    }
    if (*piece_size > 0) {
        exchange->body = or_abort(realloc(exchange->body, exchange->body_size + *piece_size + 1));
        memcpy(exchange->body + exchange->body_size, piece, *piece_size);
        exchange->body_size += *piece_size;
        exchange->body[exchange->body_size] = '\0';
        *piece_size = 0;
        return MHD_YES;
    }
    server->handler(server->data, exchange);
    return exchange->replied ? MHD_YES : MHD_NO;
}

static void stop_cb(void *data)
{
    struct http_server *server = data;

    if (server->daemon)
        MHD_stop_daemon(server->daemon); /* shuts every socket down, which ends each stall */
    else
        close(server->socket);
}

struct http_server *http_server_create(http_handler_f *handler, void *data)
{
    struct http_server *server = sandbox_keep(calloc(1, sizeof(*server)));
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof(address);

    server->handler = handler;
    server->data = data;
    server->socket = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    ck_assert_int_ge(server->socket, 0);
    ck_assert_int_eq(bind(server->socket, (struct sockaddr *)&address, size), 0);
    ck_assert_int_eq(getsockname(server->socket, (struct sockaddr *)&address, &size), 0);
    server->port = ntohs(address.sin_port);
    sandbox_defer(stop_cb, server);
    return server;
}

void http_server_listen(struct http_server *server, const struct certificate *tls)
{
    unsigned flags = MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC;
    struct MHD_OptionItem tls_options[3] = {{MHD_OPTION_END, 0, NULL}};

    if (tls) {
        flags |= MHD_USE_TLS;
        tls_options[0] = (struct MHD_OptionItem){MHD_OPTION_HTTPS_MEM_KEY, 0, (void *)tls->key};
        tls_options[1] =
            (struct MHD_OptionItem){MHD_OPTION_HTTPS_MEM_CERT, 0, (void *)tls->certificate};
    }
    ck_assert_int_eq(listen(server->socket, BACKLOG), 0);
    server->daemon = MHD_start_daemon(
        flags, 0, NULL, NULL, request_cb, server, MHD_OPTION_LISTEN_SOCKET, server->socket,
        MHD_OPTION_URI_LOG_CALLBACK, begin_cb, NULL, MHD_OPTION_NOTIFY_COMPLETED, end_cb, NULL,
        MHD_OPTION_ARRAY, tls_options, MHD_OPTION_END);
    ck_assert_msg(server->daemon, "libmicrohttpd did not start");
}

int http_server_port(const struct http_server *server)
{
    return server->port;
}

const char *http_header(const struct http_exchange *exchange, const char *name)
{
    return MHD_lookup_connection_value(exchange->connection, MHD_HEADER_KIND, name);
}

static void send_response(struct http_exchange *exchange, unsigned status,
                          struct MHD_Response *response)
{
    exchange->replied = MHD_queue_response(exchange->connection, status, response) == MHD_YES;
    MHD_destroy_response(response);
}

void http_reply(struct http_exchange *exchange, unsigned status, const char *body,
                const char *const *headers)
{
    struct MHD_Response *response = or_abort(
        MHD_create_response_from_buffer(strlen(body), (void *)body, MHD_RESPMEM_MUST_COPY));

    for (; headers && *headers; headers += 2)
        MHD_add_response_header(response, headers[0], headers[1]);
    send_response(exchange, status, response);
}

static ssize_t drip_cb(void *data, uint64_t position, char *buffer, size_t size)
{
    (void)position;
    (void)size;
    http_stall(data, DRIP_STEP_MS);
    buffer[0] = ' ';
    return 1;
}

void http_reply_dripping(struct http_exchange *exchange)
{
    send_response(
        exchange, MHD_HTTP_OK,
        or_abort(MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, 64, drip_cb, exchange, NULL)));
}

void http_reset(struct http_exchange *exchange)
{
    /* Dissolving the connection resets it now. SO_LINGER alone would come after the orderly
     * shutdown that libmicrohttpd makes. */
    struct sockaddr nobody = {.sa_family = AF_UNSPEC};

    if (connect(exchange->socket, &nobody, sizeof(nobody)) < 0)
        setsockopt(exchange->socket, SOL_SOCKET, SO_LINGER, &(struct linger){.l_onoff = 1},
                   sizeof(struct linger));
}

void http_stall(struct http_exchange *exchange, int ms)
{
    poll(&(struct pollfd){.fd = exchange->socket, .events = POLLRDHUP}, 1, ms);
}
