/* type.h - what each type of destination is sent, and what its answers mean. Pure.
 * A new service is one file, one row in service.c, and its type in the settings. */
#pragma once

#include "model/event.h"
#include "settings/settings.h"
#include "transport/request.h"

/* A job's owner, as one service knows them. */
struct person {
    const char *login;
    const char *id; /* a Slack member id, or a Teams user principal name or object id */
};

/* One message on its way out. */
struct post {
    const struct destination_settings *destination;
    const char *id; /* the same on every retry */
    const struct event_list *events;
    const struct person *people; /* to mention, as many as fit; for slack_dm, the one recipient */
    size_t people_count;
    bool plain;  /* the service rejected the rich form */
    int64_t now; /* Unix time */
};

enum answer_verdict {
    VERDICT_ACCEPTED,
    VERDICT_RETRY,        /* the same message, later */
    VERDICT_UNSURE,       /* an error that we do not know: retry a few times, then as BAD_MESSAGE */
    VERDICT_BAD_MESSAGE,  /* this message will never pass; the destination is fine */
    VERDICT_NO_RECIPIENT, /* this owner cannot be reached; others can */
    VERDICT_BLOCKED,      /* nothing passes until a person mends something */
};

/* Free of secrets, and safe to log and store. */
struct answer {
    enum answer_verdict verdict;
    char text[160];         /* "HTTP 404 no_service", "could not connect: Connection refused" */
    const char *remedy;     /* a static sentence, or NULL */
    int64_t retry_after_ms; /* clamped; 0 if the service named none */
    bool never_sent;        /* the service cannot have seen the request */
    bool maybe_posted;      /* accepted, or lost after it was sent: it counts against the pace */
};

/* How fast a service may be posted to. Zero means no such limit. */
struct pace {
    int64_t gap_ms;       /* from one answer to the next post */
    int64_t burst;        /* posts that may go in a row, */
    int64_t refill_ms;    /* and then one in this time */
    int64_t window_posts; /* requests of any fate in any window_ms */
    int64_t window_ms;
};

struct destination_type_row {
    bool chat;         /* people read it: events are grouped, and there is a plain form */
    size_t max_events; /* in one message */
    struct pace pace;
    /* For stdout, the body is the text to print and there is no URL. */
    struct request (*render)(const struct post *post);
    /* Refines an answer that destination_judge has filled in from the status alone. May be NULL. */
    void (*refine)(const struct response *response, struct answer *answer);
};

const struct destination_type_row *destination_type_of(enum destination_type type);

struct answer destination_judge(const struct destination_settings *destination,
                                const struct response *response, int64_t now);

/* Finding a Slack member by e-mail address, for a destination that has a token. An address that
 * Slack does not know gives VERDICT_NO_RECIPIENT. */
enum {
    SLACK_ID_SIZE = 32
};
struct request slack_lookup_request(const struct destination_settings *destination,
                                    const char *email);
struct answer slack_lookup_judge(const struct destination_settings *destination,
                                 const struct response *response, int64_t now,
                                 char id[SLACK_ID_SIZE]);
