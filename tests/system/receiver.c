/* A webhook receiver for the system tests, on a free port of 127.0.0.1. It answers each POST with
 * the status that a file holds, and appends the body to one of two files as a single line.
 * It runs until it is killed. See start_receiver in lib.sh. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <microhttpd.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* Older versions of libmicrohttpd have no name for the handler's result. */
#if MHD_VERSION >= 0x00097002
typedef enum MHD_Result handler_result;
#else
typedef int handler_result;
#endif

struct files {
    const char *status;
    const char *accepted;
    const char *refused;
};

struct body {
    char *bytes;
    size_t size;
};

static _Noreturn void die(const char *what)
{
    perror(what);
    _exit(1);
}

static unsigned read_status(const char *path)
{
    char line[16];
    FILE *file = fopen(path, "re");

    if (!file || !fgets(line, sizeof line, file) || fclose(file) != 0)
        die(path);
    return (unsigned)strtoul(line, NULL, 10);
}

/* Line breaks become spaces, which leaves JSON's meaning as it was. One byte is kept spare. */
static void body_add(struct body *body, const char *bytes, size_t size)
{
    char *grown = realloc(body->bytes, body->size + size + 1);

    if (!grown)
        die("realloc");
    body->bytes = grown;
    for (size_t i = 0; i < size; i++)
        grown[body->size++] = (char)(bytes[i] == '\n' ? ' ' : bytes[i]);
}

/* One write, so that lines never mix. */
static void body_append_to(struct body *body, const char *path)
{
    int fd = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0644);

    body_add(body, "", 0);
    body->bytes[body->size++] = '\n';
    if (fd < 0 || write(fd, body->bytes, body->size) != (ssize_t)body->size || close(fd) != 0)
        die(path);
}

/* Called once for the headers, once for each piece of the body, and once at its end. */
static handler_result request_cb(void *data, struct MHD_Connection *connection, const char *url,
                                 const char *method, const char *version, const char *piece,
                                 size_t *piece_size, void **state)
{
    static char ok[] = "ok";
    const struct files *files = data;
    struct body *body = *state;

    (void)url;
    (void)method;
    (void)version;
    if (!body) {
        *state = calloc(1, sizeof *body);
        return *state ? MHD_YES : MHD_NO;
    }
    if (*piece_size > 0) {
        body_add(body, piece, *piece_size);
        *piece_size = 0;
        return MHD_YES;
    }

    unsigned status = read_status(files->status);
    bool accepted = status / 100 == 2;

    body_append_to(body, accepted ? files->accepted : files->refused);
    free(body->bytes);
    free(body);

    struct MHD_Response *response =
        MHD_create_response_from_buffer(accepted ? sizeof ok - 1 : 0, ok, MHD_RESPMEM_PERSISTENT);
    handler_result result = MHD_queue_response(connection, status, response);

    MHD_destroy_response(response);
    return result;
}

int main(int argc, char **argv)
{
    if (argc != 5) {
        (void)fputs("Usage: system_receiver PORT_FILE STATUS_FILE ACCEPTED REFUSED\n", stderr);
        return 2;
    }

    struct files files = {.status = argv[2], .accepted = argv[3], .refused = argv[4]};
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    struct MHD_Daemon *server =
        MHD_start_daemon(MHD_USE_INTERNAL_POLLING_THREAD | MHD_USE_ERROR_LOG, 0, NULL, NULL,
                         request_cb, &files, MHD_OPTION_SOCK_ADDR, &address, MHD_OPTION_END);

    if (!server)
        die("listen");

    unsigned port = MHD_get_daemon_info(server, MHD_DAEMON_INFO_BIND_PORT)->port;
    FILE *port_file = fopen(argv[1], "we");

    if (!port_file || fprintf(port_file, "%u\n", port) < 0 || fclose(port_file) != 0)
        die(argv[1]);
    for (;;)
        pause();
}
