#include "sink.h"

#include <arpa/inet.h>
#include <microhttpd.h>
#include <stdatomic.h>

#include "bench.h"
#include "captures.h"

enum {
    MOST_JOBS = 1000000,
    PATIENCE_SECONDS = 300,
};

static struct MHD_Daemon *server;
static _Atomic double arrivals[MOST_JOBS];
static atomic_int jobs;
static atomic_int repeats;
static atomic_int chat_posts;

/* jobherald writes "job_id": "N"; the others write "job":"N.txt". */
static void note_jobs(const char *body)
{
    double now = now_seconds();

    for (const char *at = body; (at = strstr(at + 1, "\"job"));) {
        if (strncmp(at, "\"job\"", 5) != 0 && strncmp(at, "\"job_id\"", 8) != 0)
            continue;
        long index = strtol(at + strcspn(at, "0123456789"), NULL, 10) - FIRST_JOB;

        require(index >= 0 && index < MOST_JOBS, "an unknown job arrived: %.60s", at);
        if (arrivals[index] > 0) {
            repeats++;
        } else {
            arrivals[index] = now;
            jobs++;
        }
    }
}

static enum MHD_Result request_cb(void *unused, struct MHD_Connection *connection, const char *url,
                                  const char *method, const char *version, const char *data,
                                  size_t *size, void **state)
{
    struct buffer *body = *state;
    bool is_chat = strcmp(url, "/chat") == 0;
    bool is_down = strcmp(url, "/down") == 0;

    (void)unused;
    (void)method;
    (void)version;
    if (!body) {
        *state = xcalloc(1, sizeof(*body));
        return MHD_YES;
    }
    if (*size > 0) {
        buffer_append(body, data, *size);
        *size = 0;
        return MHD_YES;
    }
    chat_posts += is_chat;
    if (body->length > 0 && !is_chat && !is_down)
        note_jobs(body->data);
    buffer_free(body);
    free(body);

    struct MHD_Response *response = MHD_create_response_from_buffer(
        is_chat ? strlen("ok") : 0, (void *)"ok", MHD_RESPMEM_PERSISTENT);
    enum MHD_Result result = MHD_queue_response(
        connection, is_down ? MHD_HTTP_SERVICE_UNAVAILABLE : MHD_HTTP_OK, response);
    MHD_destroy_response(response);
    return result;
}

void sink_start(void)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};

    server = MHD_start_daemon(MHD_USE_EPOLL_INTERNAL_THREAD, 0, NULL, NULL, request_cb, NULL,
                              MHD_OPTION_SOCK_ADDR, &address, MHD_OPTION_END);
    require(server != NULL, "cannot start the receiver");
}

int sink_port(void)
{
    return MHD_get_daemon_info(server, MHD_DAEMON_INFO_BIND_PORT)->port;
}

void sink_reset(void)
{
    for (size_t i = 0; i < MOST_JOBS; i++)
        arrivals[i] = 0;
    jobs = 0;
    repeats = 0;
    chat_posts = 0;
}

int sink_jobs(void)
{
    return jobs;
}

int sink_repeats(void)
{
    return repeats;
}

int sink_chat_posts(void)
{
    return chat_posts;
}

double sink_arrival(int job)
{
    return arrivals[job - FIRST_JOB];
}

void sink_await(int wanted, const char *who)
{
    double deadline = now_seconds() + PATIENCE_SECONDS;

    while (jobs < wanted && now_seconds() < deadline)
        sleep_until(now_seconds() + 0.01);
    require(jobs == wanted, "%s told of %d jobs, not %d", who, jobs, wanted);
}
