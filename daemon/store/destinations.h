/* destinations.h - what is known of each destination: its health and its pace. No URL or token is
 * stored. */
#pragma once

#include "common/base/string_list.h"
#include "common/base/struct_fields.h"
#include "daemon/store/store.h"

enum {
    RECENT_POSTS = 32
};

struct destination_state {
    char type[16];
    int64_t grouping;   /* its enum grouping; UNKNOWN until it is first configured */
    int64_t configured; /* 1 while the settings have it */
    int64_t blocked;    /* 1 until it answers well again */
    int64_t failures;   /* attempts in a row that failed */

    int64_t losses; /* times that events were given up since it last accepted any */

    /* Its last setting, for when it has left the settings; UNKNOWN if there was none. */
    int64_t give_up_after_ms;
    /* In one post to a program that has timed out; 0 or UNKNOWN for no limit. */
    int64_t most_events;

    /* The last answer's; see struct answer. 0 or UNKNOWN for none. */
    int64_t login_limit;
    /* The length of the last penalty, and a hash of the server that it was for. 0 or UNKNOWN if a
     * post has been accepted since. */
    int64_t penalty_ms;
    int64_t penalty_server;

    /* See deliver/refusals.h. Answers are numbered from 1. */
    int64_t answers;
    int64_t accepted_by; /* the last answer that accepted a message; 0 for none since a reload */
    int64_t refusals;    /* in a row */
    int64_t refusing_ms; /* since when, on the queue clock; 0 if the last answer was no refusal */
    int64_t refused_new; /* 1 if one of those messages had not been refused before */
    int64_t doubts;      /* answers in a row that may or may not be about the message */

    int64_t lookup_failures; /* in a row, of look-ups for mentions */

    /* On the queue clock. */
    int64_t lookup_ms;    /* no such look-up is made before this */
    int64_t retry_ms;     /* our own back-off ends; a start or a reload cuts it short */
    int64_t hold_ms;      /* the service's Retry-After, or a penalty, ends */
    int64_t last_post_ms; /* the last post began, or was answered */
    int64_t bucket_ms;    /* the burst allowance is whole again */
    int64_t recent_posts[RECENT_POSTS]; /* newest first */

    char answer[160];
    char remedy[400];
    int64_t answered_at; /* Unix times, or UNKNOWN */
    int64_t accepted_at;
    int64_t given_up_at;
};

extern const struct fields destination_fields;

/* A destination that is not known has never been posted to. */
struct destination_state destinations_load(struct store *store, const char *name);
void destinations_save(struct store *store, const char *name,
                       const struct destination_state *state);
/* For a name that has changed only in case. Deliveries, groups and messages ignore case. */
void destinations_rename(struct store *store, const char *old, const char *new);
/* Every destination that was ever saved, in order of name. */
struct strings destinations_names(struct store *store);

/* What services have said of e-mail addresses: their ids, or that they know none. */

/* "" if the service knows no such address, NULL if it must be asked. The caller frees it. */
char *people_find(struct store *store, const char *destination, const char *email, int64_t now_ms);
/* When what is known of the address is forgotten. */
int64_t people_expiry_ms(struct store *store, const char *destination, const char *email);
void people_save(struct store *store, const char *destination, const char *email, const char *id,
                 int64_t expires_ms);
void people_forget(struct store *store, const char *destination);
