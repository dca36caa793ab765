/* receiver.h - a strict stand-in for a notification service, on loopback.
 *
 * It follows the services' published rules; it is not the services. Whatever breaks a rule is
 * recorded as a violation, and a violation that is still there when the test ends fails the test.
 * The sandbox owns the receiver and all that it returns. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

/* Part of every receiver's URL, of the token and of the signing secret: search output for these. */
#define RECEIVER_URL_SECRET "Zq8xT3vLk9WmN2pRs7YbC4dF"
#define RECEIVER_TOKEN "xoxb-test-Hn5Jw8Qe2Ru6"
#define RECEIVER_SIGNING_KEY "MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw"

/* The one place that a link may lead to. */
#define RECEIVER_SITE "https://site.example.org/"

enum receiver_kind {
    RECEIVER_SLACK,
    RECEIVER_TEAMS,
    RECEIVER_WEBHOOK,
    RECEIVER_SLACK_API,
    RECEIVER_NTFY,
    RECEIVER_MATTERMOST,
    RECEIVER_DISCORD,
    RECEIVER_TELEGRAM,
    RECEIVER_MATRIX,
    RECEIVER_GOOGLE_CHAT,
    RECEIVER_KIND_COUNT,
};

struct receiver_options {
    enum receiver_kind kind;
    bool tls;
    const char *certificate_for; /* the certificate's subjectAltName; default IP:127.0.0.1 */
    bool signed_only;            /* RECEIVER_WEBHOOK: verify Standard Webhooks signatures */
    bool down;                   /* refuse connections until receiver_listen */
};

enum answer_action {
    ANSWER_REPLY,
    ANSWER_HANG,  /* read the request, then say nothing until the client gives up */
    ANSWER_CLOSE, /* read the request, then hang up */
    ANSWER_RESET, /* the same, with a TCP reset */
    ANSWER_DRIP,  /* send a status line, then a byte now and then, for ever */
};

/* A departure from the service's usual answer. Its strings must outlive the test. */
struct answer {
    enum answer_action action;
    unsigned status; /* 0: the usual answer, after delay_ms */
    const char *body;
    const char *const *headers; /* ARGS("Retry-After", "3"); a redirect is a 302 with Location */
    int delay_ms;
    int times;               /* 0: until receiver_clear_script */
    const char *if_body_has; /* applies only to requests that hold this */
    size_t if_body_over;     /* applies only to requests of more bytes than this */
};

struct request {
    int64_t at_ms; /* by sandbox_now_ms */
    const char *method;
    const char *target; /* path and query, as sent */
    const char *body;
    const json_t *json;       /* NULL if the body is not JSON */
    const char *text;         /* all that a reader would see, a line for each piece, title first */
    const char *content_type; /* headers are NULL when absent */
    const char *authorization;
    const char *user_agent;
    const char *webhook_id;
    const char *webhook_timestamp;
    const char *webhook_signature;
    unsigned status; /* our answer, or 0 for none */
    bool accepted;   /* answered as a message taken, which a look-up is not */
};

struct receiver;

/* RECEIVER(RECEIVER_TEAMS, .tls = true) */
#define RECEIVER(...) receiver_start((struct receiver_options){.kind = __VA_ARGS__})
struct receiver *receiver_start(struct receiver_options options);
void receiver_listen(struct receiver *receiver);

const char *receiver_url(const struct receiver *receiver);
int receiver_port(const struct receiver *receiver);
const char *receiver_ca_file(const struct receiver *receiver);

/* A whole [destination NAME] section that posts here, with quick retries. More keys may follow. */
const char *receiver_section(const struct receiver *receiver, const char *name);

/* Adds an answer. A request gets the oldest one that applies and is not used up. */
#define RECEIVER_SCRIPT(receiver, ...) receiver_script(receiver, (struct answer){__VA_ARGS__})
void receiver_script(struct receiver *receiver, struct answer answer);
void receiver_clear_script(struct receiver *receiver);

/* Permits one mention: "<@U012AB3CD>" for Slack and the like, the mentioned id for Teams. */
void receiver_allow_mention(struct receiver *receiver, const char *mention);

/* Names text that a job's owner chose. It must then appear only where no markup is read. */
void receiver_mark_user_text(struct receiver *receiver, const char *text);

/* RECEIVER_SLACK_API: a member for users.lookupByEmail to find. */
void receiver_add_member(struct receiver *receiver, const char *email, const char *id);

/* Requests are numbered from 0 as they arrive. These wait until the one asked for is there. */
const struct request *receiver_request(struct receiver *receiver, int index);
const struct request *receiver_accepted(struct receiver *receiver, int index);

/* Waits for an accepted message that names the job, or that shows the text. */
const struct request *receiver_await_job(struct receiver *receiver, int job_id);
const struct request *receiver_await_text(struct receiver *receiver, const char *text);

int receiver_request_count(struct receiver *receiver);
int receiver_accepted_count(struct receiver *receiver);

/* How many accepted messages name the job; for a webhook, how many accepted events. */
int receiver_times_told(struct receiver *receiver, int job_id);

/* How many accepted messages show the text. */
int receiver_times_shown(struct receiver *receiver, const char *text);

/* RECEIVER_WEBHOOK: every accepted event so far, in order, as a JSON array. */
const json_t *receiver_events(struct receiver *receiver);

/* Returns the violations so far, one a line, and forgives them. */
const char *receiver_take_violations(struct receiver *receiver);
