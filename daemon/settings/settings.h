/* settings.h - the settings, read and checked. Times are in milliseconds; text that was not set is
 * NULL. */
#pragma once

#include "common/base/error.h"
#include "common/base/hash.h"
#include "common/base/map.h"
#include "common/base/string_list.h"
#include "common/model/event_kind.h"
#include "daemon/settings/filter.h"
#include "daemon/settings/table.h"

#define BACKFILL_ALL INT64_MAX
#define STALE_AFTER_AUTO UNKNOWN

struct watch_settings {
    char *name;
    char *directory; /* absolute, with no trailing slash */
    char *cluster;
    struct strings patterns;
    bool recursive;
    int64_t poll_interval_ms; /* 0: chosen by the filesystem */
    int64_t settle_ms;
    int64_t backfill_ms;    /* 0 for "none" */
    int64_t stale_after_ms; /* 0: off; or STALE_AFTER_AUTO */
    bool is_of_follow;      /* `follow` runs its collector, so no admin is there to mend it */
};

/* How the events for a destination make messages. */
enum grouping {
    GROUPING_NONE,      /* for a program: all that are due go in one list */
    GROUPING_CHANNEL,   /* for people: alerts, and digests in a storm */
    GROUPING_PER_OWNER, /* the same, but each message goes to one job's owner */
};

struct destination_settings;

/* The key of a [user] section that gives an owner's id at one service. */
struct id_key {
    const char *name; /* NULL if the type has no such key. Two types may share one */
    const char *glob; /* that the id must match; may be NULL */
    const char *form; /* the glob in words */
};

/* What the settings need to know of a type of destination. Each list is comma-separated. */
struct type_rules {
    const char *name;
    enum grouping grouping;
    const char *keys;                 /* which of the keys that table.c marks by_type it takes */
    const char *required;             /* url_file counts as url */
    const char *schemes;              /* of its URL; NULL for https and http */
    const char *default_url;          /* may be NULL, like the next four */
    const char *default_path;         /* for a URL that has none */
    const char *own_urls;             /* a glob for the URLs that are plainly this type's */
    const struct type_rules *with_to; /* takes its place in a section that has the key `to` */
    /* Any further rules of the type. It is called only if the URL and each required key are set. */
    int (*check)(const struct destination_settings *destination, struct error *err);
    struct id_key id_key;
    bool url_is_public; /* unless it holds a login; any other URL is a password */
    bool is_default;    /* for settings with no [destination] */
};

/* Every type, and then NULL. */
typedef const struct type_rules *const type_list[];

enum report_period {
    REPORT_NEVER,
    REPORT_DAILY,
    REPORT_WEEKLY,  /* on Mondays */
    REPORT_MONTHLY, /* on the 1st, of the month before */
};

enum detail {
    DETAIL_FULL,
    DETAIL_MINIMAL, /* no job names and no paths */
    DETAIL_LOG,     /* full, and the error line of a log */
};

struct destination_settings {
    char *name;
    const struct type_rules *type;
    char *url;     /* secret. Where to post, for a type that has such a place */
    char *api_url; /* base of Slack's Web API, ending in "/"; set wherever there is a token */
    char *token;   /* secret */
    char *room;    /* Matrix's room, or Telegram's chat */
    char *from;    /* "ADDRESS" or "NAME <ADDRESS>" */
    struct strings to;
    char *username;
    char *password;                 /* secret */
    unsigned char signing_key[256]; /* secret. Decoded from secret_file */
    size_t signing_key_length;      /* 0: do not sign */
    char *proxy;                    /* secret. NULL: from the environment; "": none */
    char *ca_file;
    int64_t timeout_ms;
    int64_t retry_min_ms;
    int64_t retry_max_ms;
    int64_t give_up_after_ms;
    int64_t firing_for_ms;
    enum detail detail;
    bool is_owners; /* `follow` sends only its caller's jobs to it */
    char *email;    /* a pattern that holds {user} */
    char *fallback; /* the destination that hears of owners whom this one cannot reach */
    enum report_period report;
    int64_t report_at; /* seconds after local midnight */
    /* With SETTINGS_TO_RUN, why one of its files cannot be used, as "FILE:LINE: reason"; or "". */
    char problem[400];
    char problem_reason[160]; /* the same, without the place */
};

struct route_settings {
    char *name;
    struct filter filter;
    struct strings to; /* each the exact name of a destination, or one with placeholders */
    int64_t burst;
    int64_t group_window_ms;
    bool each_task; /* arrays = each */
    bool each_step; /* of a workflow, though arrays are summed up; only `follow` sets it */
    bool mention_owner;
    bool follow_mail_type;
    bool unmatched;
    int64_t quiet_hours; /* see quiet_hours.h */
    bool is_default;     /* default_routes.c added it */
};

struct mute_settings {
    char *name;
    struct filter filter;
    struct strings to; /* as a route's; empty for all */
    int64_t starts;    /* Unix time in seconds; UNKNOWN: at once */
    int64_t until;     /* UNKNOWN: for ever */
    char *description; /* of a mute that a command set: who set it, and why */
};

/* A [link] or an [advice]: what the site adds to the messages about some events. */
struct addition_settings {
    char *name;
    struct filter filter;
    char *text; /* the URL or the advice, with placeholders */
};

struct user_id {
    const char *key; /* the name of some type's id_key */
    char *id;
};

struct user_settings {
    char *name; /* the login */
    char *email;
    struct user_id *ids;
    size_t id_count;
};

/* The default routes and destination are in the lists like any other. */
struct settings {
    char *state_dir;
    char *metrics_file;
    char *socket;
    char *admin_group;
    struct strings may_choose; /* each the exact name of a destination for owners */
    int64_t retention_ms;
    struct thresholds thresholds;
    int64_t workflow_quiet_ms;

    struct watch_settings *watches;
    size_t watch_count;
    struct destination_settings *destinations;
    size_t destination_count;
    struct route_settings *routes;
    size_t route_count;
    /* These stand in for a route when none sends an event that its owner asked for with `me`. */
    struct route_settings choice_route;
    struct route_settings notify_route;
    /* A [route default] that has no `to`: it keeps the default routes, and adjusts them. Its name
     * is NULL if none was written. */
    struct route_settings kept_defaults;
    struct mute_settings *mutes;
    size_t mute_count;
    struct user_settings *users;
    size_t user_count;
    struct addition_settings *links;
    size_t link_count;
    struct addition_settings *advice;
    size_t advice_count;
    struct map positions; /* of each named section in its list, by settings_section_key */
};

enum settings_scope {
    SETTINGS_FULL,
    /* The same, but a bad secret only blocks its destination, unless every destination has one. */
    SETTINGS_TO_RUN,
    SETTINGS_NO_SECRETS,  /* opens no file that holds a secret, and needs no [watch] */
    SETTINGS_DAEMON_ONLY, /* reads state_dir and socket, and overlooks other mistakes */
};

/* What loading has to say, each line as "FILE:LINE: message". No line holds a secret. */
struct settings_report {
    struct strings errors;
    struct strings warnings;
};

/* The defaults of the sections that take no name, and no other section. */
struct settings *settings_create(void);

/* Adds a section that has its defaults, and returns its struct, which the next addition of that
 * type may move. For those that take no name it is `settings` itself. */
void *settings_add_section(struct settings *settings, enum section_type type, const char *name);

/* The same for two sections of one type and name. Only a login's case counts. */
struct hash128 settings_section_key(enum section_type type, const char *name);

/* Adds what stands in for a [destination] when the user wrote none. */
void settings_add_default_destination(struct settings *settings, type_list types);

/* The filter of a section's struct; NULL for a type of section that has none. */
struct filter *settings_filter_of(enum section_type type, void *section);

void settings_destroy(struct settings *settings);
void settings_report_free(struct settings_report *report);

/* NULL if there is none of that name. Only a login's case counts. */
const struct destination_settings *settings_find_destination(const struct settings *settings,
                                                             const char *name);
const struct user_settings *settings_find_user(const struct settings *settings, const char *login);
const struct route_settings *settings_find_route(const struct settings *settings, const char *name);
/* The id that the login's [user] section gives for that type of destination, or NULL. */
const char *settings_find_user_id(const struct settings *settings, const char *login,
                                  const struct type_rules *type);
/* True if a filter names the group; with NULL, if one names any. */
bool settings_name_group(const struct settings *settings, const char *group);

/* Makes a plain copy of a watch or a destination a deep one, for a thread that may outlive the
 * settings. */
void settings_own_section(enum section_type type, void *copy);
void settings_free_section(enum section_type type, void *section);
bool watch_settings_equal(const struct watch_settings *first, const struct watch_settings *second);
