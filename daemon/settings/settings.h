/* settings.h - the settings file, read and checked. Loading never touches a watched directory,
 * which may hang. Times are in milliseconds; text that was not set is NULL. */
#pragma once

#include "common/string_list.h"
#include "model/event_kind.h"
#include "model/thresholds.h"

#define BACKFILL_ALL INT64_MAX

struct watch_settings {
    char *name;
    char *directory; /* absolute, with no trailing slash */
    char *cluster;
    struct strings patterns;
    bool recursive;
    int64_t poll_interval_ms; /* 0: chosen by the filesystem */
    int64_t settle_ms;
    int64_t backfill_ms;    /* 0 for "none" */
    int64_t stale_after_ms; /* 0: off */
};

enum destination_type {
    DESTINATION_SLACK,
    DESTINATION_TEAMS,
    DESTINATION_WEBHOOK,
    DESTINATION_STDOUT,
    DESTINATION_SLACK_DM,
    DESTINATION_ALERTMANAGER,
    DESTINATION_TYPE_COUNT,
};

enum report_period {
    REPORT_NEVER,
    REPORT_DAILY,
    REPORT_WEEKLY, /* on Mondays */
};

struct destination_settings {
    char *name;
    enum destination_type type;
    char *url;     /* secret. Where to post; NULL for stdout and slack_dm */
    char *api_url; /* base of Slack's Web API, ending in "/"; set wherever there is a token */
    char *token;   /* secret. For slack_dm, and for slack to find owners by e-mail address */
    unsigned char signing_key[256]; /* secret. Decoded from secret_file */
    size_t signing_key_length;      /* 0: do not sign */
    char *proxy;                    /* secret. NULL: from the environment; "": none */
    char *ca_file;
    int64_t timeout_ms;
    int64_t retry_min_ms;
    int64_t retry_max_ms;
    int64_t give_up_after_ms;
    bool minimal;   /* detail = minimal */
    char *email;    /* a pattern that holds {user} */
    char *fallback; /* slack_dm: the destination that hears of owners it cannot reach */
    enum report_period report;
    int64_t report_at; /* seconds after local midnight */
};

/* What routes and mutes have in common. An empty list matches anything. */
struct filter {
    int64_t events; /* a set of kinds */
    struct strings cluster;
    struct strings user;
    struct strings account;
    struct strings partition;
    struct strings qos;
    struct strings name;
    struct strings node;
    struct strings from;
    struct strings exit_code;
    int64_t min_runtime_ms;
};

struct route_settings {
    char *name;
    struct filter filter;
    struct strings to; /* each the exact name of a destination */
    int64_t burst;
    int64_t group_window_ms;
    bool mention_owner;
    bool follow_mail_type;
};

struct mute_settings {
    char *name;
    struct filter filter;
    int64_t until; /* Unix time in seconds; UNKNOWN: for ever */
};

struct user_settings {
    char *name; /* the login */
    char *slack_id;
    char *teams_id;
    char *email;
};

/* The default route and destination are in the lists like any other. */
struct settings {
    char *state_dir;
    char *metrics_file;
    int64_t retention_ms;
    struct thresholds thresholds;

    struct watch_settings *watches;
    size_t watch_count;
    struct destination_settings *destinations;
    size_t destination_count;
    struct route_settings *routes;
    size_t route_count;
    struct mute_settings *mutes;
    size_t mute_count;
    struct user_settings *users;
    size_t user_count;
};

enum settings_scope {
    SETTINGS_FULL,
    SETTINGS_NO_SECRETS,  /* opens no file that holds a secret, and needs no [watch] */
    SETTINGS_DAEMON_ONLY, /* reads [daemon], and overlooks every mistake outside it */
};

/* What loading has to say, each line as "FILE:LINE: message". No line holds a secret. */
struct settings_report {
    struct strings errors;
    struct strings warnings;
};

/* The file to read when none is named. The caller frees it. */
char *settings_default_path(void);

/* Reads `path`, then the .ini files in conf.d beside it. Returns NULL if there is any error. */
struct settings *settings_load(const char *path, enum settings_scope scope,
                               struct settings_report *report);

/* Settings with no file, for `run DIR...`. Each URL may be "@FILE". state_dir is left NULL. */
struct quick_settings {
    struct strings directories;
    struct strings slack_urls;
    struct strings teams_urls;
    struct strings webhook_urls;
};
struct settings *settings_quick(const struct quick_settings *quick, struct settings_report *report);

/* What an empty file gives: every default, and no watch. */
struct settings *settings_defaults(void);

void settings_destroy(struct settings *settings);
void settings_report_free(struct settings_report *report);

/* NULL if there is none of that name. */
const struct destination_settings *settings_find_destination(const struct settings *settings,
                                                             const char *name);
const struct user_settings *settings_find_user(const struct settings *settings, const char *login);

const char *destination_type_name(enum destination_type type);

/* A deep copy, for a thread that may outlive the settings. */
struct watch_settings watch_settings_copy(const struct watch_settings *watch);
void watch_settings_free(struct watch_settings *watch);
bool watch_settings_equal(const struct watch_settings *first, const struct watch_settings *second);
