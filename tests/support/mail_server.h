/* mail_server.h - a strict stand-in for a mail server, on loopback.
 *
 * A mail that breaks the rules of its format, or holds a link that is not the site's, fails the
 * test when that ends. The sandbox owns the server and all that it returns. */
#pragma once

#include <stdbool.h>

#include "support/mail.h"

#define MAIL_PASSWORD "Vt6 pQ2-mail-secret"
/* For a section, with a server that has `starttls`. */
#define MAIL_LOGIN_KEYS "username = herald@example.org\npassword_file = mail.password\n"

struct mail_server_options {
    bool starttls;    /* with a certificate for 127.0.0.1, in mail-ca.pem */
    const char *name; /* in its first line; default mail.example.org */
};

/* A departure from the usual reply. Its strings must outlive the test. */
struct mail_reply {
    const char *to;   /* a glob for the command; "." is the end of a mail */
    const char *line; /* "451 4.3.0 Later". NULL: the usual one. "": hang up, but keep the mail */
    int times;        /* 0: until mail_server_clear_script */
    int every;        /* if set, only each time that this many commands have matched */
    bool is_held;     /* back, until mail_server_clear_script */
};

struct mail_server;

#define MAIL_SERVER(...) mail_server_start((struct mail_server_options){__VA_ARGS__})
struct mail_server *mail_server_start(struct mail_server_options options);
/* A [destination NAME] section with a sender and quick retries. It needs `email` or `to`. */
const char *mail_server_section(const struct mail_server *server, const char *name);
const char *mail_server_url(const struct mail_server *server);

#define MAIL_SCRIPT(server, ...) mail_server_script(server, (struct mail_reply){__VA_ARGS__})
void mail_server_script(struct mail_server *server, struct mail_reply reply);
void mail_server_clear_script(struct mail_server *server);

/* How many commands so far match the glob. */
int mail_server_commands(struct mail_server *server, const char *glob);
/* The mails that it has kept. The last two wait until there is one. */
int mail_server_count(struct mail_server *server);
const struct mail *mail_server_mail(struct mail_server *server, int index);
const struct mail *mail_server_await(struct mail_server *server, const char *text);
/* How many events their subjects count. Mails that share a Message-ID count once. */
int mail_server_events_told(struct mail_server *server);
