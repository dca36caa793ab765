/* A thread accepts connections, and each has a thread of its own. They share the server with the
 * test under one lock. */
#include "support/mail_server.h"

#include <arpa/inet.h>
#include <check.h>
#include <fnmatch.h>
#include <netinet/tcp.h>
#include <openssl/ssl.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "support/certificate.h"
#include "support/sandbox.h"

enum {
    MAX_SCRIPT = 16,
    MAX_MAILS = 20000,
};

struct mail_server {
    int listener;
    int port;
    const char *first_line;
    SSL_CTX *tls; /* NULL: no STARTTLS */
    pthread_t thread;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    int sessions;
    struct mail_reply script[MAX_SCRIPT];
    int matches[MAX_SCRIPT];
    int script_size;
    json_t *commands;
    struct mail *mails[MAX_MAILS];
    int mail_count;
};

struct session {
    struct mail_server *server;
    int socket;
    SSL *tls;
    char buffer[4096];
    int start, end; /* of what is unread in it */
    char recipients[1024];
    bool logged_in;
};

static int read_byte(struct session *session)
{
    if (session->start >= session->end) {
        session->start = 0;
        session->end = session->tls
                           ? SSL_read(session->tls, session->buffer, sizeof(session->buffer))
                           : (int)read(session->socket, session->buffer, sizeof(session->buffer));
    }
    return session->end > 0 ? (unsigned char)session->buffer[session->start++] : EOF;
}

/* With its line end. Returns false once the client has gone. */
static bool read_line(struct session *session, char *line, size_t size)
{
    size_t length = 0;
    int byte = 0;

    while (byte != '\n' && length + 1 < size && (byte = read_byte(session)) != EOF)
        line[length++] = (char)byte;
    line[length] = '\0';
    return byte != EOF;
}

static bool say(const struct session *session, const char *reply)
{
    char line[512];
    int length = snprintf(line, sizeof(line), "%s\r\n", reply);

    return *reply && (session->tls ? SSL_write(session->tls, line, length)
                                   : write(session->socket, line, (size_t)length)) == length;
}

static const char *choose_reply(struct mail_server *server, const char *command, const char *usual)
{
    struct mail_reply chosen = {0};

    pthread_mutex_lock(&server->lock);
    json_array_append_new(server->commands, json_string_nocheck(command));
    for (int i = 0; i < server->script_size && !chosen.to; i++) {
        const struct mail_reply *entry = &server->script[i];

        if (fnmatch(entry->to, command, 0) != 0 ||
            (entry->times && server->matches[i] >= entry->times))
            continue;
        if (++server->matches[i] % (entry->every ? entry->every : 1) == 0)
            chosen = *entry;
    }
    while (chosen.is_held && server->script_size > 0)
        pthread_cond_wait(&server->changed, &server->lock);
    pthread_mutex_unlock(&server->lock);
    return chosen.line ? chosen.line : usual;
}

static bool take_mail(struct session *session)
{
    struct mail_server *server = session->server;
    char line[2048];
    char *raw = NULL;
    size_t size;
    FILE *out = open_memstream(&raw, &size);
    bool is_whole;

    while ((is_whole = read_line(session, line, sizeof(line))) && strcmp(line, ".\r\n") != 0)
        fputs(line + (line[0] == '.'), out);
    fclose(out);

    const char *reply = is_whole ? choose_reply(server, ".", "250 2.0.0 Queued") : "";

    if (is_whole && (!*reply || *reply == '2')) {
        struct mail *mail = mail_parse(raw, session->recipients);

        mail->is_encrypted = session->tls != NULL;
        mail->has_login = session->logged_in;
        pthread_mutex_lock(&server->lock);
        if (server->mail_count == MAX_MAILS)
            abort();
        server->mails[server->mail_count++] = mail;
        pthread_mutex_unlock(&server->lock);
    }
    free(raw);
    return say(session, reply);
}

static bool is_our_login(const char *base64)
{
    static const char plain[] = "\0herald@example.org\0" MAIL_PASSWORD;
    unsigned char expected[2 * sizeof(plain)];

    EVP_EncodeBlock(expected, (const unsigned char *)plain, sizeof(plain) - 1);
    return strcmp(base64, (const char *)expected) == 0;
}

/* AUTH is offered without TLS too, to tempt the client. */
static const char *usual_reply(const struct session *session, const char *command)
{
    if (fnmatch("EHLO *", command, 0) == 0)
        return session->server->tls && !session->tls
                   ? "250-mail.example.org\r\n250-STARTTLS\r\n250 AUTH PLAIN"
                   : "250-mail.example.org\r\n250 AUTH PLAIN";
    if (strcmp(command, "STARTTLS") == 0 && session->server->tls)
        return "220 2.0.0 Ready";
    if (strcmp(command, "AUTH PLAIN") == 0)
        return "334 ";
    if (fnmatch("@(MAIL FROM|RCPT TO):<+([!<> ])>*", command, FNM_EXTMATCH) == 0)
        return "250 2.1.0 Ok";
    if (strcmp(command, "DATA") == 0 && session->recipients[0])
        return "354 Go on";
    return strcmp(command, "QUIT") == 0 ? "221 2.0.0 Bye" : "500 5.5.1 What?";
}

/* Returns false when the session is over. */
static bool serve_command(struct session *session)
{
    char line[1024];

    if (!read_line(session, line, sizeof(line)))
        return false;
    line[strcspn(line, "\r")] = '\0';

    const char *reply = choose_reply(session->server, line, usual_reply(session, line));
    size_t used = strlen(session->recipients);

    if (!say(session, reply))
        return false;
    if (strncmp(line, "RCPT TO:", 8) == 0 && *reply == '2')
        snprintf(session->recipients + used, sizeof(session->recipients) - used, "%.300s",
                 line + 8);
    if (strncmp(reply, "334", 3) == 0 && read_line(session, line, sizeof(line))) {
        line[strcspn(line, "\r")] = '\0';
        session->logged_in = is_our_login(line);
        return say(session, session->logged_in ? "235 2.7.0 Welcome" : "535 5.7.8 No");
    }
    if (strncmp(reply, "220", 3) == 0) {
        session->tls = SSL_new(session->server->tls);
        return SSL_set_fd(session->tls, session->socket) == 1 && SSL_accept(session->tls) == 1;
    }
    return strncmp(reply, "354", 3) == 0 ? take_mail(session) : strncmp(reply, "221", 3) != 0;
}

static void *session_main(void *data)
{
    struct session *session = data;
    struct mail_server *server = session->server;

    for (bool is_open = say(session, server->first_line); is_open;)
        is_open = serve_command(session);
    SSL_free(session->tls);
    OPENSSL_thread_stop();
    close(session->socket);
    free(session);
    pthread_mutex_lock(&server->lock);
    server->sessions--;
    pthread_cond_broadcast(&server->changed);
    pthread_mutex_unlock(&server->lock);
    return NULL;
}

static void *listener_main(void *data)
{
    struct mail_server *server = data;

    for (int client; (client = accept4(server->listener, NULL, NULL, SOCK_CLOEXEC)) >= 0;) {
        struct session *session = calloc(1, sizeof(*session));
        pthread_t thread;

        if (!session)
            abort();
        /* Bytes that the kernel keeps back would let the fake clock run on. */
        setsockopt(client, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
        *session = (struct session){.server = server, .socket = client};
        pthread_mutex_lock(&server->lock);
        server->sessions++;
        pthread_mutex_unlock(&server->lock);
        if (pthread_create(&thread, NULL, session_main, session) != 0)
            abort();
        pthread_detach(thread);
    }
    return NULL;
}

/* The daemon has stopped by now, so every session ends. */
static void destroy_cb(void *data)
{
    struct mail_server *server = data;

    shutdown(server->listener, SHUT_RDWR);
    pthread_join(server->thread, NULL);
    close(server->listener);
    mail_server_clear_script(server);
    pthread_mutex_lock(&server->lock);
    while (server->sessions > 0)
        pthread_cond_wait(&server->changed, &server->lock);
    pthread_mutex_unlock(&server->lock);
    for (int i = 0; i < server->mail_count; i++) {
        ck_assert_msg(!server->mails[i]->violations[0], "a mail broke rules:\n%.1000s\n%.2000s",
                      server->mails[i]->violations, server->mails[i]->raw);
        mail_destroy(server->mails[i]);
    }
    json_decref(server->commands);
    SSL_CTX_free(server->tls);
}

static SSL_CTX *create_tls(void)
{
    struct certificate certificate = certificate_create("IP:127.0.0.1");
    SSL_CTX *tls = SSL_CTX_new(TLS_server_method());

    sandbox_write("mail-ca.pem", certificate.certificate);
    sandbox_write("mail-key.pem", certificate.key);
    ck_assert(SSL_CTX_use_certificate_file(tls, "mail-ca.pem", SSL_FILETYPE_PEM) == 1 &&
              SSL_CTX_use_PrivateKey_file(tls, "mail-key.pem", SSL_FILETYPE_PEM) == 1);
    return tls;
}

struct mail_server *mail_server_start(struct mail_server_options options)
{
    struct mail_server *server = sandbox_keep(calloc(1, sizeof(*server)));
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof(address);

    signal(SIGPIPE, SIG_IGN);
    server->listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    ck_assert(bind(server->listener, (struct sockaddr *)&address, size) == 0 &&
              listen(server->listener, 64) == 0 &&
              getsockname(server->listener, (struct sockaddr *)&address, &size) == 0);
    server->port = ntohs(address.sin_port);
    server->tls = options.starttls ? create_tls() : NULL;
    server->first_line =
        sandbox_format("220 %s ESMTP", options.name ? options.name : "mail.example.org");
    server->commands = json_array();
    pthread_mutex_init(&server->lock, NULL);
    pthread_cond_init(&server->changed, NULL);
    ck_assert_int_eq(pthread_create(&server->thread, NULL, listener_main, server), 0);
    sandbox_defer(destroy_cb, server);
    sandbox_write("mail.password", MAIL_PASSWORD "\n");
    return server;
}

const char *mail_server_url(const struct mail_server *server)
{
    return sandbox_format("smtp://127.0.0.1:%d", server->port);
}

const char *mail_server_section(const struct mail_server *server, const char *name)
{
    return sandbox_format("[destination %s]\ntype = email\nurl = %s\nfrom = hpc@example.org\n"
                          "retry_min = 100ms\nretry_max = 500ms\n",
                          name, mail_server_url(server));
}

void mail_server_script(struct mail_server *server, struct mail_reply reply)
{
    pthread_mutex_lock(&server->lock);
    ck_assert_int_lt(server->script_size, MAX_SCRIPT);
    server->matches[server->script_size] = 0;
    server->script[server->script_size++] = reply;
    pthread_mutex_unlock(&server->lock);
}

void mail_server_clear_script(struct mail_server *server)
{
    pthread_mutex_lock(&server->lock);
    server->script_size = 0;
    pthread_cond_broadcast(&server->changed);
    pthread_mutex_unlock(&server->lock);
}

int mail_server_commands(struct mail_server *server, const char *glob)
{
    int count = 0;

    pthread_mutex_lock(&server->lock);
    for (size_t i = 0; i < json_array_size(server->commands); i++)
        count += fnmatch(glob, json_string_value(json_array_get(server->commands, i)), 0) == 0;
    pthread_mutex_unlock(&server->lock);
    return count;
}

int mail_server_count(struct mail_server *server)
{
    pthread_mutex_lock(&server->lock);

    int count = server->mail_count;

    pthread_mutex_unlock(&server->lock);
    return count;
}

const struct mail *mail_server_mail(struct mail_server *server, int index)
{
    WAIT_UNTIL(mail_server_count(server) > index);
    return server->mails[index];
}

const struct mail *mail_server_await(struct mail_server *server, const char *text)
{
    int index = 0;

    while (!strstr(mail_server_mail(server, index)->text, text))
        index++;
    return server->mails[index];
}

int mail_server_events_told(struct mail_server *server)
{
    json_t *seen = json_object();
    int count = mail_server_count(server);
    int events = 0;

    for (int i = 0; i < count; i++) {
        const char *id = mail_header(server->mails[i], "Message-ID");
        const char *summary = strstr(mail_header(server->mails[i], "Subject"), ": ") + 2;
        bool is_digest = fnmatch("+([0-9]) @(jobs|events)*", summary, FNM_EXTMATCH) == 0;

        if (!json_object_get(seen, id))
            events += is_digest ? (int)strtol(summary, NULL, 10) : 1;
        json_object_set_new(seen, id, json_true());
    }
    json_decref(seen);
    return events;
}
