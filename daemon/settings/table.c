#include "daemon/settings/table.h"

#include "daemon/settings/settings.h"

static const char *const section_names[] = {
    [SECTION_DAEMON] = "daemon", [SECTION_WARNINGS] = "warnings",
    [SECTION_WATCH] = "watch",   [SECTION_DESTINATION] = "destination",
    [SECTION_ROUTE] = "route",   [SECTION_MUTE] = "mute",
    [SECTION_USERS] = "users",   [SECTION_USER] = "user",
    [SECTION_LINK] = "link",     [SECTION_ADVICE] = "advice",
};
_Static_assert(ARRAY_SIZE(section_names) == SECTION_TYPE_COUNT, "the last section has no name");

/* Messages list only the first word for each value. */
static const struct setting_word yes_no[] = {{"yes", 1},   {"no", 0}, {"true", 1},
                                             {"false", 0}, {"on", 1}, {"off", 0},
                                             {"1", 1},     {"0", 0},  {0}};
static const struct setting_word mentions[] = {{"owner", 1}, {"no", 0},   {"false", 0},
                                               {"off", 0},   {"none", 0}, {0}};
static const struct setting_word array_ways[] = {{"summary", 0}, {"each", 1}, {0}};
static const struct setting_word details[] = {
    {"full", DETAIL_FULL}, {"minimal", DETAIL_MINIMAL}, {"log", DETAIL_LOG}, {0}};
static const struct setting_word periods[] = {{"no", REPORT_NEVER},
                                              {"daily", REPORT_DAILY},
                                              {"weekly", REPORT_WEEKLY},
                                              {"monthly", REPORT_MONTHLY},
                                              {"false", REPORT_NEVER},
                                              {"off", REPORT_NEVER},
                                              {0}};
static const struct setting_word automatic[] = {{"auto", 0}, {0}};
static const struct setting_word auto_off[] = {
    {"auto", STALE_AFTER_AUTO}, {"off", 0}, {"no", 0}, {"false", 0}, {"never", 0}, {0}};
static const struct setting_word all_none[] = {{"all", BACKFILL_ALL}, {"none", 0}, {0}};
static const struct setting_word no_hours[] = {
    {"off", UNKNOWN}, {"no", UNKNOWN}, {"none", UNKNOWN}, {0}};
static const struct setting_word at_once[] = {{"now", UNKNOWN}, {0}};
static const struct setting_word forever[] = {{"forever", UNKNOWN}, {0}};

#define KEY(in, owner, key, kind, text, member)                                                    \
    .section = SECTION_##in, .name = (key), .type = SETTING_##kind, .default_text = (text),        \
    .offset = offsetof(struct owner, member), .size = sizeof(((struct owner *)0)->member)
#define DAEMON(...) KEY(DAEMON, settings, __VA_ARGS__)
#define WARNINGS(...) KEY(WARNINGS, settings, __VA_ARGS__)
#define USERS(...) KEY(USERS, settings, __VA_ARGS__)
#define WATCH(...) KEY(WATCH, watch_settings, __VA_ARGS__)
#define DESTINATION(...) KEY(DESTINATION, destination_settings, __VA_ARGS__)
#define ROUTE(...) KEY(ROUTE, route_settings, __VA_ARGS__)
#define MUTE(...) KEY(MUTE, mute_settings, __VA_ARGS__)
#define USER(...) KEY(USER, user_settings, __VA_ARGS__)
#define LINK(...) KEY(LINK, addition_settings, __VA_ARGS__)
#define ADVICE(...) KEY(ADVICE, addition_settings, __VA_ARGS__)

const struct setting settings_table[] = {
    {DAEMON("state_dir", PATH, "/var/lib/jobherald", state_dir)},
    {DAEMON("retention", DURATION, "90d", retention_ms), .least = 1},
    {DAEMON("metrics_file", PATH, NULL, metrics_file)},
    {DAEMON("socket", PATH, NULL, socket)},
    {DAEMON("admin_group", TEXT, NULL, admin_group)},

    {USERS("may_choose", LIST, NULL, may_choose)},

    {WARNINGS("memory_percent", NUMBER, "90", thresholds.memory_percent), .least = 1, .most = 100},
    {WARNINGS("time_percent", NUMBER, "90", thresholds.time_percent), .least = 1, .most = 100},
    {WARNINGS("vanished_after", DURATION, "10m", thresholds.vanished_after_ms), .least = 1},
    {WARNINGS("idle_after", DURATION, "30m", thresholds.idle_after_ms), .least = 1},
    {WARNINGS("hung_after", DURATION, "5m", thresholds.hung_after_ms), .least = 1},
    {WARNINGS("workflow_quiet", DURATION, "270s", workflow_quiet_ms), .least = 1},
    {WARNINGS("node_owners", NUMBER, "3", thresholds.node_owners), .least = 2, .most = 31},
    {WARNINGS("node_runtime", DURATION, "5m", thresholds.node_runtime_ms), .least = 1},
    {WARNINGS("node_window", DURATION, "30m", thresholds.node_window_ms), .least = 1},

    {WATCH("directory", PATH, NULL, directory), .required = true},
    {WATCH("pattern", LIST, "*", patterns)},
    {WATCH("recursive", FLAG, "yes", recursive), .words = yes_no},
    {WATCH("cluster", TEXT, "default", cluster)},
    {WATCH("poll_interval", DURATION, "auto", poll_interval_ms), .words = automatic, .least = 1},
    {WATCH("settle", DURATION, "2s", settle_ms)},
    {WATCH("backfill", DURATION, "1h", backfill_ms), .words = all_none},
    {WATCH("stale_after", DURATION, "auto", stale_after_ms), .words = auto_off},

    {DESTINATION("type", TYPE_NAME, NULL, type), .required = true},
    {DESTINATION("url", URL, NULL, url), .by_type = true},
    {DESTINATION("url_file", URL_FILE, NULL, url), .by_type = true},
    {DESTINATION("secret_file", SIGNING_KEY_FILE, NULL, signing_key), .by_type = true},
    {DESTINATION("token_file", TOKEN_FILE, NULL, token), .by_type = true},
    {DESTINATION("api_url", URL, "https://slack.com/api/", api_url), .by_type = true},
    {DESTINATION("email", EMAIL_PATTERN, NULL, email), .by_type = true},
    {DESTINATION("room", TEXT, NULL, room), .by_type = true,
     .form = "a Telegram chat's number, or a Matrix room's id, which starts with ! and not #"},
    {DESTINATION("from", SENDER, NULL, from), .by_type = true},
    {DESTINATION("to", ADDRESSES, NULL, to), .by_type = true},
    {DESTINATION("username", TEXT, NULL, username), .by_type = true},
    {DESTINATION("password_file", PASSWORD_FILE, NULL, password), .by_type = true},
    {DESTINATION("fallback", TEXT, NULL, fallback), .by_type = true},
    {DESTINATION("proxy", PROXY, NULL, proxy), .by_type = true},
    {DESTINATION("ca_file", CA_FILE, NULL, ca_file), .by_type = true},
    {DESTINATION("timeout", DURATION, "30s", timeout_ms), .least = 1, .by_type = true},
    {DESTINATION("retry_min", DURATION, "1s", retry_min_ms), .least = 1},
    {DESTINATION("retry_max", DURATION, "5m", retry_max_ms), .least = 1},
    {DESTINATION("give_up_after", DURATION, "7d", give_up_after_ms), .least = 1},
    {DESTINATION("firing_for", DURATION, "2h", firing_for_ms), .least = 1, .by_type = true},
    {DESTINATION("detail", CHOICE, "full", detail), .words = details},
    {DESTINATION("report", CHOICE, "no", report), .words = periods, .by_type = true},
    {DESTINATION("report_at", CLOCK, "08:00", report_at), .by_type = true},

    {ROUTE("to", LIST, NULL, to), .required = true},
    {ROUTE("events", EVENTS, "failures", filter.events)},
    {ROUTE("burst", NUMBER, "3", burst), .most = 1000000},
    {ROUTE("group_window", DURATION, "1m", group_window_ms)},
    {ROUTE("arrays", FLAG, "summary", each_task), .words = array_ways},
    {ROUTE("mention", FLAG, "no", mention_owner), .words = mentions},
    {ROUTE("follow_mail_type", FLAG, "no", follow_mail_type), .words = yes_no},
    {ROUTE("unmatched", FLAG, "no", unmatched), .words = yes_no},
    {ROUTE("quiet_hours", HOURS, "off", quiet_hours), .words = no_hours},

    {MUTE("events", EVENTS, "failures, progress, warnings, nodes", filter.events)},
    {MUTE("to", LIST, NULL, to)},
    {MUTE("starts", DATE, "now", starts), .words = at_once},
    {MUTE("until", DATE, "forever", until), .words = forever},

    /* Each type of destination adds its id_key. */
    {USER("email", EMAIL, NULL, email)},

    {LINK("url", LINK, NULL, text), .required = true},
    {LINK("events", EVENTS, "failures, progress, warnings, nodes", filter.events)},

    {ADVICE("text", ADVICE, NULL, text), .required = true},
    {ADVICE("events", EVENTS, "failures", filter.events)},
};

const size_t settings_table_count = ARRAY_SIZE(settings_table);

const char *section_type_name(enum section_type type)
{
    return section_names[type];
}

enum section_type section_type_find(const char *name)
{
    enum section_type type = 0;

    while (type < SECTION_TYPE_COUNT && strcasecmp(name, section_names[type]) != 0)
        type++;
    return type;
}

const struct setting *setting_find(enum section_type section, const char *name)
{
    for (size_t i = 0; i < settings_table_count; i++)
        if (settings_table[i].section == section && strcasecmp(name, settings_table[i].name) == 0)
            return &settings_table[i];
    return NULL;
}
