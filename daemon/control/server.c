/* One thread accepts connections, and each connection has a thread of its own. These threads and
 * the loop share the server under one lock, and the last of them frees it.
 *
 * A query is the ordinary command, run as a child process. However much it reads, the daemon's
 * memory and its loop are untouched. Its output is spooled, so a client that does not read holds up
 * nothing but its own connection, and may take as long as it likes. */
#include "daemon/control/server.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>
#include <utlist.h>

#include "common/base/clock.h"
#include "common/base/files.h"
#include "common/base/json.h"
#include "common/base/process.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "daemon/control/socket_file.h"

#define READ_LIMIT_MS (2 * SECOND_MS)  /* for a request to arrive */
#define USER_LIMIT_MS (20 * SECOND_MS) /* for a query */
#define ADMIN_LIMIT_MS HOUR_MS         /* for a backup */
#define PROGRAM_PREFIX "jobherald: "
#define ERROR_PREFIX "error: "

enum {
    CONNECTIONS_OF_A_USER = 8,
    CONNECTIONS = 256, /* beyond which only root and the daemon's user get one */
    QUERIES = 4,       /* at once, before ordinary users must wait; each may run one */
};

/* Each value is joined to its flag, and the operand follows "--", so none is read as a flag. */
static struct strings arguments_of(const struct call *call, const char *state_dir)
{
    const struct control_request *request = &call->request;
    struct strings words = {0};
    const char *name;
    json_t *value;

    strings_add(&words, "jobherald");
    strings_add(&words, request_rules[request->kind].command);
    strings_take(&words, xasprintf("--state-dir=%s", state_dir));
    if (!call->is_admin)
        strings_take(&words, xasprintf("--owner=%s", call->login));
    json_object_foreach (request->flags, name, value) {
        if (json_is_string(value))
            strings_take(&words, xasprintf("--%s=%s", name, json_string_value(value)));
        else
            strings_take(&words, xasprintf("--%s", name));
    }
    strings_add(&words, "--");
    if (request->operand)
        strings_add(&words, request->operand);
    if (request->kind == REQUEST_BACKUP)
        strings_add(&words, "-");
    strings_take(&words, NULL);
    return words;
}

/* The client's variables come first, and so override the daemon's. */
static struct strings environment_of(const struct call *call)
{
    struct strings variables = {0};

    strings_take(&variables, xasprintf("COLUMNS=%" PRId64, call->request.columns));
    if (call->request.zone)
        strings_take(&variables, xasprintf("TZ=%s", call->request.zone));
    for (char **variable = environ; *variable; variable++)
        strings_add(&variables, *variable);
    strings_take(&variables, NULL);
    return variables;
}

/* The query's exit status, and the first line of its standard error, become the reply. */
static void reply_with_exit(struct call *call, const struct output *output)
{
    struct span rest = span_of(buffer_text(&output->complaints));
    struct span line = span_split(&rest, '\n');

    if (span_starts(line, PROGRAM_PREFIX))
        line.start += strlen(PROGRAM_PREFIX);
    if (span_starts(line, ERROR_PREFIX))
        line.start += strlen(ERROR_PREFIX);
    call_fail(call, WEXITSTATUS(output->status), "%.*s", (int)span_length(line), line.start);
}

/* `fd` is the connection. A caller who is no admin sees only their own jobs. */
static void run_query_process(struct call *call, const char *state_dir, int fd, int output_fd)
{
    if (!call->is_admin && call_flag(call, "owner")) {
        call_fail(call, EXIT_USAGE, "--owner is for admins");
        return;
    }

    struct strings arguments = arguments_of(call, state_dir);
    struct strings environment = environment_of(call);
    struct program program = {
        .argv = (const char *const *)arguments.items,
        .limit_ms = call->is_admin ? ADMIN_LIMIT_MS : USER_LIMIT_MS,
    };
    struct process_setup setup = {
        /* This is still the running program after an upgrade has replaced the file. */
        .file = "/proc/self/exe",
        .environment = environment.items,
        .output_fd = output_fd,
        .dies_of_sigpipe = true,
        /* A backup outlives its client, so that it can remove its temporary file. */
        .cancel_fd = call->request.kind == REQUEST_BACKUP ? -1 : fd,
    };
    struct output output = {0};
    enum process_result result = process_run(&program, &setup, &output);

    if (result == PROCESS_NOT_STARTED)
        call_fail(call, EXIT_FAILED, "cannot run the query: %s", strerror(output.start_error));
    else if (result == PROCESS_ENDED && WIFEXITED(output.status))
        reply_with_exit(call, &output);
    else
        call_fail(call, EXIT_FAILED,
                  "the query did not end in time; ask for less, as with --since");
    output_free(&output);
    strings_free(&arguments);
    strings_free(&environment);
}

struct connection {
    struct control_server *server;
    int fd;
    struct call call;
    enum {
        STAGE_IN_THREAD,
        STAGE_QUERYING,
        STAGE_WAITING, /* for the loop */
        STAGE_TAKEN,   /* by the loop */
    } stage;
    struct connection *next;
};

struct control_server {
    struct socket_file file;
    pthread_t thread;
    struct waker waker;
    char *state_dir;

    pthread_mutex_t lock;
    pthread_cond_t replied;
    char *admin_group;
    struct connection *connections;
    bool is_stopped; /* the loop no longer uses the server */
};

static void unlock_and_free_if_last(struct control_server *server)
{
    bool is_last = server->is_stopped && !server->connections;

    pthread_mutex_unlock(&server->lock);
    if (!is_last)
        return;
    pthread_mutex_destroy(&server->lock);
    pthread_cond_destroy(&server->replied);
    free(server->admin_group);
    free(server->state_dir);
    free(server);
}

static void send_end(int fd, const struct call *call, int flags)
{
    json_t *end =
        json_pack("{s:i, s:o}", "status", call->status, "error", line_to_json(call->remark.text));
    char bytes[REPLY_END_BYTES];

    memset(bytes, ' ', sizeof(bytes));
    json_dumpb(end, bytes, sizeof(bytes), JSON_COMPACT);
    json_decref(end);
    send(fd, bytes, sizeof(bytes), MSG_NOSIGNAL | flags);
}

static int read_request(struct connection *connection)
{
    int64_t deadline_ms = clock_monotonic_ms() + READ_LIMIT_MS;
    char bytes[REQUEST_MAX_BYTES + 1];
    size_t length = 0;

    while (length < sizeof(bytes) && !memchr(bytes, '\n', length)) {
        int64_t left_ms = deadline_ms - clock_monotonic_ms();
        bool is_ready =
            left_ms > 0 && poll(&(struct pollfd){connection->fd, POLLIN, 0}, 1, (int)left_ms) > 0;
        ssize_t got = -1;

        if (is_ready)
            got = recv(connection->fd, bytes + length, sizeof(bytes) - length, MSG_DONTWAIT);
        if (got <= 0)
            return error_set(&connection->call.remark, "no whole request came in time");
        length += (size_t)got;
    }
    return request_parse((struct span){bytes, bytes + length}, &connection->call.request,
                         &connection->call.remark);
}

static void set_stage_in_thread(struct connection *connection)
{
    pthread_mutex_lock(&connection->server->lock);
    connection->stage = STAGE_IN_THREAD;
    pthread_mutex_unlock(&connection->server->lock);
}

/* The query gives up its turn before the client reads anything. */
static void spool_and_send(struct connection *connection)
{
    int spool = memfd_create("query", MFD_CLOEXEC);
    off_t sent = 0;

    if (spool < 0)
        call_fail(&connection->call, EXIT_FAILED, "cannot run the query: %s", strerror(errno));
    else
        run_query_process(&connection->call, connection->server->state_dir, connection->fd, spool);
    set_stage_in_thread(connection);
    while (spool >= 0 && sendfile(connection->fd, spool, &sent, INT32_MAX) > 0)
        continue;
    close_quietly(spool);
}

static void run_query(struct connection *connection)
{
    struct control_server *server = connection->server;
    struct call *call = &connection->call;
    bool has_query = false;
    int running = 0;

    /* A backup is too large to spool. So it takes no turn, which its client could then keep. */
    if (call->request.kind == REQUEST_BACKUP && call->is_admin) {
        run_query_process(call, server->state_dir, connection->fd, connection->fd);
        return;
    }
    pthread_mutex_lock(&server->lock);
    for (const struct connection *other = server->connections; other; other = other->next) {
        if (other->stage == STAGE_QUERYING) {
            running++;
            has_query |= other->call.uid == call->uid;
        }
    }

    bool may_run = call->is_admin || (running < QUERIES && !has_query);

    connection->stage = may_run ? STAGE_QUERYING : STAGE_IN_THREAD;
    pthread_mutex_unlock(&server->lock);
    if (may_run)
        spool_and_send(connection);
    else
        call_fail(call, STATUS_BUSY, "the daemon is busy with other queries");
}

static void ask_loop(struct connection *connection)
{
    struct control_server *server = connection->server;

    pthread_mutex_lock(&server->lock);
    connection->stage = STAGE_WAITING;
    if (!server->is_stopped)
        server->waker.wake(server->waker.context);
    while (connection->stage != STAGE_IN_THREAD && !server->is_stopped)
        pthread_cond_wait(&server->replied, &server->lock);
    if (connection->stage != STAGE_IN_THREAD)
        call_fail(&connection->call, EXIT_FAILED, "the daemon is stopping; nothing was changed");
    pthread_mutex_unlock(&server->lock);
}

static void serve(struct connection *connection)
{
    struct control_server *server = connection->server;
    struct call *call = &connection->call;

    if (read_request(connection) < 0) {
        call->status = EXIT_USAGE;
        return;
    }
    pthread_mutex_lock(&server->lock);

    char *admin_group = xstrdup(server->admin_group);

    pthread_mutex_unlock(&server->lock);
    if (caller_identify(call, connection->fd, admin_group)) {
        if (request_is_query(call->request.kind))
            run_query(connection);
        else
            ask_loop(connection);
    }
    free(admin_group);
}

static void release(struct connection *connection)
{
    struct control_server *server = connection->server;
    int fd = connection->fd;

    pthread_mutex_lock(&server->lock);
    LL_DELETE(server->connections, connection);
    json_decref(connection->call.request.json);
    free(connection->call.login);
    strings_free(&connection->call.groups);
    buffer_free(&connection->call.output);
    free(connection);
    unlock_and_free_if_last(server);
    /* Closed last, so that a client that has its reply no longer counts towards the limits. */
    close(fd);
}

static void *connection_main(void *context)
{
    struct connection *connection = context;
    const struct call *call = &connection->call;

    pthread_detach(pthread_self());
    serve(connection);
    send(connection->fd, buffer_text(&call->output), call->output.length, MSG_NOSIGNAL);
    send_end(connection->fd, call, 0);
    release(connection);
    return NULL;
}

/* NULL if the caller has too many already. */
static struct connection *admit(struct control_server *server, int fd, uid_t uid)
{
    struct connection *connection = NULL;
    int all = 0;
    int own = 0;

    pthread_mutex_lock(&server->lock);
    for (const struct connection *other = server->connections; other; other = other->next) {
        all++;
        own += other->call.uid == uid;
    }
    if (own < CONNECTIONS_OF_A_USER && (all < CONNECTIONS || caller_is_privileged(uid))) {
        connection = xcalloc(1, sizeof(*connection));
        *connection = (struct connection){server, fd, .call.uid = uid};
        LL_APPEND(server->connections, connection);
    }
    pthread_mutex_unlock(&server->lock);
    return connection;
}

static void *listener_main(void *context)
{
    struct control_server *server = context;
    static const struct call busy = {.status = STATUS_BUSY,
                                     .remark = {"too many connections to the daemon"}};

    for (int fd;
         (fd = accept4(server->file.fd, NULL, NULL, SOCK_CLOEXEC)) >= 0 || errno != EINVAL;) {
        struct connection *connection = NULL;
        struct ucred peer;

        /* Out of descriptors, most likely. */
        if (fd < 0) {
            poll(NULL, 0, 100);
            continue;
        }
        if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof(peer)}) == 0)
            connection = admit(server, fd, peer.uid);
        if (connection && thread_start(&(pthread_t){0}, connection_main, connection) == 0)
            continue;
        send_end(fd, &busy, MSG_DONTWAIT);
        if (connection)
            release(connection);
        else
            close(fd);
    }
    return NULL;
}

struct control_server *control_server_start(const struct settings *settings, struct waker waker,
                                            struct error *err)
{
    struct control_server *server = xcalloc(1, sizeof(*server));

    *server = (struct control_server){.waker = waker,
                                      .state_dir = xstrdup(settings->state_dir),
                                      .lock = PTHREAD_MUTEX_INITIALIZER,
                                      .replied = PTHREAD_COND_INITIALIZER,
                                      .admin_group = xstrdup(settings->admin_group)};
    error_set(err, "cannot start a thread");
    if (socket_file_open(&server->file, settings->socket, settings->state_dir, err) == 0 &&
        thread_start(&server->thread, listener_main, server) == 0)
        return server;
    socket_file_close(&server->file);
    pthread_mutex_lock(&server->lock);
    server->is_stopped = true;
    unlock_and_free_if_last(server);
    return NULL;
}

void control_server_stop(struct control_server *server)
{
    if (!server)
        return;
    shutdown(server->file.fd, SHUT_RDWR);
    pthread_join(server->thread, NULL);
    socket_file_close(&server->file);
    pthread_mutex_lock(&server->lock);
    server->is_stopped = true;
    pthread_cond_broadcast(&server->replied);
    unlock_and_free_if_last(server);
}

void control_server_set_admin_group(struct control_server *server, const char *group)
{
    if (!server)
        return;
    pthread_mutex_lock(&server->lock);
    text_replace(&server->admin_group, xstrdup(group));
    pthread_mutex_unlock(&server->lock);
}

struct call *control_server_take(struct control_server *server)
{
    struct connection *connection = NULL;

    if (!server)
        return NULL;
    pthread_mutex_lock(&server->lock);
    LL_SEARCH_SCALAR(server->connections, connection, stage, STAGE_WAITING);
    if (connection)
        connection->stage = STAGE_TAKEN;
    pthread_mutex_unlock(&server->lock);
    return connection ? &connection->call : NULL;
}

void control_server_end_cycle(struct control_server *server, const char *failure)
{
    if (!server)
        return;
    pthread_mutex_lock(&server->lock);
    for (struct connection *connection = server->connections; connection;
         connection = connection->next) {
        if (connection->stage != STAGE_TAKEN)
            continue;
        if (failure) {
            buffer_free(&connection->call.output);
            call_fail(&connection->call, EXIT_FAILED, "nothing was changed: %s", failure);
        }
        connection->stage = STAGE_IN_THREAD;
        pthread_cond_broadcast(&server->replied);
    }
    pthread_mutex_unlock(&server->lock);
}
