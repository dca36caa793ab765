/* type.h - what a type of destination is sent, and what its answers mean. Pure.
 * A new type is one file in this folder, and one row in types.def. */
#pragma once

#include "common/model/event.h"
#include "daemon/message/message.h"
#include "daemon/transport/transport.h"

/* A job's owner, as one service knows them. */
struct person {
    const char *login;
    const char *id; /* such as a Slack member id, or an e-mail address */
};

/* One message on its way out. */
struct post {
    const struct destination_settings *destination;
    const char *id; /* the same on every retry */
    const struct event_list *events;
    const struct person *people; /* to mention, as many as fit; or the one owner to write to */
    size_t people_count;
    bool plain;  /* the service rejected the rich form */
    int64_t now; /* Unix time; for a resend, that of the post which was accepted */
    /* For a type with `threads`: the id of the first post on this job, or NULL. */
    const char *thread;
    struct strings left_out; /* addresses in the destination's `to` that were lately refused */
    bool is_overdue; /* tried so often that one refused address should not delay the others */
    bool *is_cut;    /* set if the service will not show all that names the events; may be NULL */
};

enum answer_verdict {
    VERDICT_ACCEPTED,
    VERDICT_RETRY,        /* the same message, later */
    VERDICT_UNSURE,       /* an error that we do not know: retry a few times, then as BAD_MESSAGE */
    VERDICT_BAD_MESSAGE,  /* a refusal that blames the message, truly or not */
    VERDICT_NO_RECIPIENT, /* this owner cannot be reached; others can */
    VERDICT_RECIPIENT_LATER, /* this owner cannot be reached for now; others can */
    VERDICT_BLOCKED,         /* nothing passes until a person mends something */
};

/* A wait that we impose on ourselves, for a service that bans whoever keeps asking. It doubles with
 * each such answer until a post is accepted, and no restart or reload ends it. */
struct penalty {
    int64_t least_ms; /* 0 for no penalty */
    int64_t most_ms;
};

/* Free of secrets, and safe to log and store. */
struct answer {
    enum answer_verdict verdict;
    char text[160];         /* "HTTP 404 no_service", "could not connect: Connection refused" */
    const char *remedy;     /* a static sentence, or NULL */
    int64_t retry_after_ms; /* clamped; 0 if the service named none */
    struct penalty penalty;
    int64_t login_limit; /* posts that the server takes from one login in a minute; 0 for any */
    /* A RETRY or BLOCKED that this one message could cause. If it lasts, it counts as a refusal. */
    bool may_be_message;
    bool blames_recipient; /* the owner's address, which is then not tried for a while */
    char left_out[256]; /* an address of a list that did not get what the others accepted, or "" */
    bool never_sent;    /* the service cannot have seen the request */
    bool maybe_posted;  /* accepted, or lost after it was sent: it counts against the pace */
};

/* How fast a service may be posted to. Zero means no such limit. */
struct pace {
    int64_t gap_ms;       /* from one answer to the next post */
    int64_t burst;        /* posts that may go in a row, */
    int64_t refill_ms;    /* and then one in this time */
    int64_t period_posts; /* requests of any fate in any period_ms */
    int64_t period_ms;
};

/* What the settings say of a job's owner. */
struct owner {
    const char *login;     /* NULL unless it is plain enough to be part of an address */
    const char *listed_id; /* the value of the type's id_key in their [user] section, or NULL */
    const char *email;     /* may be NULL */
};

/* An addressing's `find`, for a service that takes the id just as the settings list it. */
static inline const char *owner_listed_id(const struct owner *owner)
{
    return owner->listed_id;
}

/* How a job's owner is reached at a service. */
struct addressing {
    /* The owner's id as the settings tell it, or NULL. */
    const char *(*find)(const struct owner *owner);
    /* Asking the service for the id of an e-mail address, which needs a token; both may be NULL.
     * An address that the service does not know gives VERDICT_NO_RECIPIENT. */
    struct request (*lookup_request)(const struct destination_settings *destination,
                                     const char *email);
    struct answer (*judge_lookup)(const struct destination_settings *destination,
                                  const struct response *response, int64_t now, struct label *id);
    /* For GROUPING_PER_OWNER, words for an owner who cannot be reached. */
    const char *recipient; /* "no ... is known" */
    const char *needs;     /* "no ... for alice" */
    const char *user_keys; /* "set ... in a [user] section" */
};

struct destination_type {
    struct type_rules rules; /* first: see destination_type_of */
    size_t max_events;       /* in one message */
    struct pace pace;
    const struct transport *transport;
    const struct addressing *addressing; /* NULL: it names no owner. GROUPING_PER_OWNER needs one */
    struct request (*render)(const struct post *post);
    struct answer (*judge)(const struct destination_settings *destination,
                           const struct response *response, int64_t now);
    const struct known_error *errors; /* for the judges of http_service.h; may be NULL */
    const char *success_member;       /* for http_judge_json */
    bool resends; /* a message is posted again now and then, for the destination's firing_for */
    bool threads; /* the messages about one job refer to the first */
    const char *test_note; /* what `jobherald test` adds to a success, or NULL */
};

/* For type_rules.keys. */
#define CONNECTION_KEYS "proxy,ca_file,timeout,"
#define HTTP_KEYS "url,url_file," CONNECTION_KEYS
#define REPORT_KEYS "report,report_at,"

enum {
    CHAT_MAX_EVENTS = 20000
};

#define TYPE(name) extern const struct destination_type name##_type;
#include "daemon/destination/types.def"
#undef TYPE

/* stdout, with summaries and digests as in a chat. Only `follow` uses it. */
extern const struct destination_type terminal_type;

extern type_list destination_types;

/* The settings must have been loaded with destination_types. */
static inline const struct destination_type *
destination_type_of(const struct destination_settings *destination)
{
    return (const struct destination_type *)destination->type;
}

/* The words of a post for people. message_free releases them. */
struct message post_message(const struct post *post);
/* The ids of the post's people, each between `open` and `close`, as many as fit; or "". The caller
 * frees it. */
char *post_mentions(const struct post *post, const char *open, const char *close);
