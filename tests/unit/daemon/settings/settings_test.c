/* Settings: spellings, defaults, mistakes, and the files that they name. */
#include "daemon/settings/default_routes.h"
#include "daemon/settings/settings.h"

#include <sys/stat.h>
#include <unistd.h>

#include "daemon/destination/type.h"
#include "daemon/settings/load.h"
#include "daemon/settings/paths.h"
#include "support/sandbox.h"
#include "support/test_main.h"

#define WATCH "[watch w]\ndirectory = /c\n"
#define SLACK "[destination d]\ntype = slack\nurl = https://h/x\n"
#define HOOK "[destination d]\ntype = webhook\nurl = https://h/x\n"
#define SECRET "q8ZtK3vXw1LmN5pR7sYb2DcF"

/* What the last load said. */
static const char *errors;
static const char *warnings;

static void destroy_cb(void *settings)
{
    settings_destroy(settings);
}

static const struct settings *keep(struct settings *settings, struct settings_report *report)
{
    errors = sandbox_keep(strings_join(&report->errors, "\n"));
    warnings = sandbox_keep(strings_join(&report->warnings, "\n"));
    settings_report_free(report);
    sandbox_defer(destroy_cb, settings);
    ck_assert((settings == NULL) == (*errors != '\0'));
    return settings;
}

static const struct settings *load_file(const char *path, enum settings_scope scope)
{
    struct settings_report report = {0};

    return keep(settings_load(path, scope, destination_types, &report), &report);
}

static void write_private(const char *path, const char *text)
{
    sandbox_write(path, text);
    ck_assert_int_eq(chmod(path, 0600), 0);
}

static const struct settings *load(const char *text)
{
    write_private("a.ini", text);
    return load_file("a.ini", SETTINGS_FULL);
}

static const struct settings *load_valid(const char *text)
{
    const struct settings *settings = load(text);

    ck_assert_str_eq(errors, "");
    return settings;
}

static const char *joined(const struct strings *list)
{
    return sandbox_keep(strings_join(list, "|"));
}

static const char *const spellings[] = {
    "[watch main]\ndirectory = /a b\npattern = x#1, y\nrecursive = no",
    "\xEF\xBB\xBF[watch main]\r\ndirectory=/a b/\r\npattern=x#1,y,\r\nrecursive=0\r\n",
    "[watch main]\rdirectory = /a b\rpattern = x#1, y\rrecursive = off\r",
    "  [ WATCH  main ] ; c\n\tDirectory: /a b # c\n  PATTERN : x#1, y\t; c\n  Recursive = False\n",
    "[watch \"main\"]\ndirectory = '/a b' # it's\npattern = \"x#1\", \"y\"\nrecursive = \"no\"\n",
    "[watch “main”]\ndirectory = ‘/a b’\npattern = “x#1, y”\nrecursive = „no“\n",
    "[watch\u00A0main]\n\u00A0directory\u00A0=\u00A0/a b\u200B\npattern = x#1, y\nrecursive = no\n",
    "# caf\xE9\n[watch main]\ndirectory\xA0= /a b\npattern = x#1, y\nrecursive = no\n",
};

START_TEST(every_spelling_means_the_same)
{
    const struct watch_settings *watch = load_valid(spellings[_i])->watches;

    ck_assert_str_eq(watch->name, "main");
    ck_assert_str_eq(watch->directory, "/a b");
    ck_assert_str_eq(joined(&watch->patterns), "x#1|y");
    ck_assert(!watch->recursive);
}
END_TEST

static void write_utf16(const char *path, const char *text)
{
    char wide[512] = "\xFF\xFE";

    for (size_t i = 0; text[i]; i++)
        wide[2 + 2 * i] = text[i];
    sandbox_write_bytes(path, wide, 2 + 2 * strlen(text));
}

START_TEST(settings_and_secrets_may_be_utf16)
{
    write_utf16("a.ini", WATCH "[destination d]\r\ntype = teams\r\nurl_file = u\r\n");
    write_utf16("u", " https://h/x?a=1;b#c \r\n");
    ck_assert_str_eq(load_file("a.ini", SETTINGS_FULL)->destinations->url, "https://h/x?a=1;b#c");
}
END_TEST

START_TEST(long_names_and_values_stay_whole)
{
    const char *word = sandbox_repeat("n", 500);
    const struct settings *settings = load_valid(
        sandbox_format(WATCH "[mute %s1]\n[mute %s2]\nname = \"%s ; x\"\n", word, word, word));

    ck_assert_uint_eq(settings->mute_count, 2);
    ck_assert_str_eq(settings->mutes[1].name, sandbox_format("%s2", word));
    ck_assert_str_eq(joined(&filter_find(&settings->mutes[1].filter, "name")->globs),
                     sandbox_format("%s ; x", word));
}
END_TEST

START_TEST(defaults_fill_what_is_not_given)
{
    const struct settings *settings = load_valid("[watch]\ndirectory = /c\n[mute m]\n");

    ck_assert_int_eq(settings->retention_ms, 90 * DAY_MS);
    ck_assert_int_eq(settings->thresholds.node_window_ms, 30 * MINUTE_MS);
    ck_assert_str_eq(settings->watches->name, "default");
    ck_assert_int_eq(settings->watches->poll_interval_ms, 0);
    ck_assert_int_eq(settings->watches->backfill_ms, HOUR_MS);
    ck_assert_str_eq(settings->destinations->type->name, "stdout");
    ck_assert_int_eq(settings->destinations->report_at, 8 * HOUR);
    ck_assert_int_eq(settings->routes->filter.events, EVENTS_FAILURES | EVENTS_HEALTH);
    ck_assert_str_eq(joined(&settings->routes->to), "stdout");
    ck_assert_int_eq(settings->mutes->filter.events, EVENTS_ALL & ~EVENTS_HEALTH);
    ck_assert_int_eq(settings->mutes->until, UNKNOWN);
}
END_TEST

START_TEST(destinations_are_completed)
{
    write_private("t", "xoxb-1\n");

    const struct settings *settings = load_valid(
        WATCH
        "[route r]\nto = DM\n"
        "[destination dm]\ntype = slack_dm\ntoken_file = t\napi_url = https://h/api\nfallback = "
        "AM\n"
        "[destination am]\ntype = alertmanager\nurl = https://h:9093/\nproxy = None\nretry_max = "
        "200ms\n");
    const struct destination_settings *direct = settings_find_destination(settings, "dm");
    const struct destination_settings *manager = settings_find_destination(settings, "am");

    ck_assert_str_eq(joined(&settings->routes->to), "dm");
    ck_assert_ptr_null(direct->url);
    ck_assert_str_eq(direct->api_url, "https://h/api/");
    ck_assert_str_eq(direct->token, "xoxb-1");
    ck_assert_str_eq(direct->fallback, "am");
    ck_assert_str_eq(manager->url, "https://h:9093/api/v2/alerts");
    ck_assert_str_eq(manager->proxy, "");
    ck_assert_int_eq(manager->retry_min_ms, 200);
}
END_TEST

/* Each follows the two lines of WATCH, and is the only mistake. */
static const struct {
    const char *text;
    int line;
    const char *says;
} mistakes[] = {
    {"patern = x\n", 3, "did you mean \"pattern\""},
    {"retention = 1d\n", 3, "belongs in [daemon]"},
    {"DIRECTORY = /d\n", 3, "already set on line 2"},
    {"pattern =\n", 3, "no value"},
    {"pattern = \"x\n", 3, "closing quote"},
    {"settle = 5\n", 3, "a duration"},
    {"poll_interval = 0\n", 3, "above 0"},
    {"backfill = al\n", 3, "did you mean \"all\""},
    {"= 6\n", 3, "key = value"},
    {"[wach x]\ndirectory = /d\n", 3, "did you mean \"watch\""},
    {"[watch x\n", 3, "closing ]"},
    {"[watch x] directory = /d\n", 3, "only a comment"},
    {"[watch x]\n", 3, "\"directory\""},
    {"\n[watch W]\ndirectory = /d\n", 4, "already at a.ini:1"},
    {"[daemon]\n[daemon]\n", 4, "already at a.ini:3"},
    {"[daemon x]\n", 3, "no name"},
    {"[user]\n", 3, "login"},
    {"[user a]\nemail = {user}@b\n", 4, "one e-mail address"},
    {"[user a]\nslak_id = U1\n", 4, "did you mean \"slack_id\""},
    {"[user a]\nslack_id = U1\nSlack_Id = U2\n", 5, "slack_id is already set on line 4"},
    {"matrix_id = @a:b\n", 3, "belongs in [user]"},
    {"[warnings]\nnode_owners = 32\n", 4, "from 2 to 31"},
    {"[mute m]\nuntil = 01/02/2027\n", 4, "2027-01-15"},
    {"[mute m]\nnode = gpu[04-01]\n", 4, "upwards"},
    {"[mute m]\nnode = gpu[1-70000]\n", 4, "use a glob"},
    {"[mute m]\nfrom = RUNNING\nuser = a\n", 4, "did you mean \"previous_state\""},
    {"qos = long\n", 3, "belongs in [route]"},
    {"[mute m]\nuser = !\n", 4, "after each !"},
    {"[mute m]\nevents = failed, timout\n", 4, "did you mean \"timeout\""},
    {"[destination d]\ntype = taems\n", 4, "did you mean \"teams\""},
    {"[destination d]\ntype = teams\n", 3, "url or url_file"},
    {"[destination d]\ntype = slack_dm\n", 3, "token_file"},
    {"[destination d]\ntype = stdout\ntimeout = 1s\n", 5, "does not apply to type stdout"},
    {"[destination d]\ntype = slack_dm\ntoken_file = token\nurl = https://h/api\n", 6,
     "url does not apply to type slack_dm; its own keys are token_file, api_url,"},
    {SLACK "email = a@b\n", 6, "{user}"},
    {SLACK "report_at = 25:00\n", 6, "time of day"},
    {SLACK "retry_min = 2s\nretry_max = 1s\n", 7, "less than"},
    {SLACK "ca_file = none.pem\n", 6, "none.pem: No such file"},
    {SLACK "proxy = ftp://p\n", 6, "must start"},
    {SLACK "token_file = $CREDENTIALS_DIRECTORY/t\n", 6, "is not set"},
    {SLACK "token_file = fifo\n", 6, "not a regular file"},
    {SLACK "token_file = empty\n", 6, "is empty"},
    {SLACK "token_file = words\n", 6, "token alone"},
    {HOOK "secret_file = words\n", 6, "base64"},
    {HOOK "url_file = token\n", 6, "not both"},
    {"[destination d]\ntype = slack_dm\ntoken_file = token\nfallback = d\n", 6, "another"},
    {"[route r]\nto = opps\n[destination ops]\ntype = stdout\n", 4, "did you mean \"ops\""},
};

START_TEST(a_mistake_is_told_once_with_its_line)
{
    unsetenv("CREDENTIALS_DIRECTORY");
    ck_assert_int_eq(mkfifo("fifo", 0600), 0);
    write_private("empty", "\n");
    write_private("words", "two words\n");
    write_private("token", "https://h/x\n");
    load(sandbox_format(WATCH "%s", mistakes[_i].text));
    ASSERT_HAS(errors, sandbox_format("a.ini:%d: ", mistakes[_i].line));
    ASSERT_HAS(errors, mistakes[_i].says);
    ASSERT_LACKS(errors, "\n");
}
END_TEST

START_TEST(mistakes_come_in_the_order_of_their_lines)
{
    load("a = 1\n[route r]\nto = x\n[watch w]\nb\n");
    ck_assert_str_eq(
        errors, "a.ini:1: the key \"a\" needs a [section] above it\n"
                "a.ini:3: unknown destination \"x\"\n"
                "a.ini:4: this [watch] needs the key \"directory\"\n"
                "a.ini:5: expected \"key = value\" or a [section]; a value must stay on one line");
}
END_TEST

static const struct {
    const char *url;
    const char *error;
    bool warns;
} urls[] = {
    {"HTTPS://hooks.slack.com/services/x", NULL, false},
    {"https://e.powerplatform.com:443/workflows/1/triggers/manual?sig=a", NULL, false},
    {"https://notwebhook.office.com.example.org/", NULL, false},
    {"http://127.0.0.2:80/x", NULL, false},
    {"http://[::1]:80/x", NULL, false},
    {"http://me:pw@localhost/x", NULL, false},
    {"http://127.0.0.1.example.org/x", NULL, true},
    {"ftp://h/x", "https://", false},
    {"https:///x", "no host", false},
    {"https://h:99999/x", "port", false},
    {"https://h/a b", "white space", false},
    {"https://h/a…", "character", false},
    {"https://Site.Webhook.Office.com:443/webhookb2/x", "Workflows", false},
    {"https://hooks.slack.com/triggers/x", "Incoming Webhook", false},
};

START_TEST(urls_are_judged)
{
    load(sandbox_format(WATCH "[destination d]\ntype = teams\nurl = %s\n", urls[_i].url));
    if (urls[_i].error)
        ASSERT_HAS(errors, urls[_i].error);
    else
        ck_assert_str_eq(errors, "");
    ck_assert_int_eq(test_count(warnings, "a.ini:5: this URL is plain http"), urls[_i].warns);
}
END_TEST

#define TOKEN "token_file = token\n"

static const struct {
    const char *keys;
    bool is_refused;
} connections[] = {
    {"type = ntfy\nurl = http://push.example.org/t\n" TOKEN, true},
    {"type = ntfy\nurl = http://push.example.org/t\n", false},
    {"type = ntfy\nurl = https://push.example.org/t\nproxy = proxy.example.org:80\n" TOKEN, false},
    {"type = ntfy\nurl = http://localhost/t\n" TOKEN, false},
    {"type = ntfy\nurl = http://localhost/t\nproxy = 127.0.0.1:3128\n" TOKEN, false},
    {"type = ntfy\nurl = http://localhost/t\nproxy = proxy.example.org:80\n" TOKEN, true},
    {"type = matrix\nurl = HTTP://m.example.org\nroom = !a:example.org\n" TOKEN, true},
    {"type = slack_dm\napi_url = http://chat.example.org/api/\n" TOKEN, true},
    {"type = slack\nurl = http://chat.example.org/hook\n" TOKEN, false},
    {"type = telegram\nurl = http://bots.example.org/bot1:A\nroom = 1\n", true},
    {"type = alertmanager\nurl = http://me:pw@am.example.org\n", true},
    {"type = alertmanager\nurl = http://am.example.org\n", false},
    {"type = ntfy\nurl = http://push.example.org/t?auth=QmVh\n", true},
    {"type = webhook\nurl = http://hook.example.org/?a=1&Token=x\n", true},
    {"type = webhook\nurl = http://hook.example.org/token?author=auth\n", false},
    {"type = webhook\nurl = https://hook.example.org/?token=x\n", false},
};

START_TEST(a_token_or_login_is_never_sent_in_the_clear)
{
    sandbox_write("token", "xoxb-1:A\n");
    load(sandbox_format(WATCH "[destination d]\n%s", connections[_i].keys));
    if (connections[_i].is_refused)
        ASSERT_HAS(errors, "would cross the network unencrypted; use an https:// URL");
    else
        ck_assert_str_eq(errors, "");
}
END_TEST

static const char *const slips[] = {
    SECRET,
    SECRET "=x",
    "https://h/" SECRET,
    "[" SECRET "]",
    "[route https://h/" SECRET "]",
    "timeout = " SECRET,
    "detail = " SECRET,
    "token_file = xoxb-" SECRET,
    "secret_file = ab/" SECRET "=",
    "ca_file = h.example.org/services/" SECRET,
    "[route r]\nto = " SECRET,
    "[mute m]\nevents = " SECRET,
    "[mute m]\nname = https://h/" SECRET,
};

START_TEST(a_misplaced_secret_is_not_repeated)
{
    ck_assert_ptr_null(load(sandbox_format(WATCH SLACK "%s\n", slips[_i])));
    ASSERT_LACKS(errors, "q8Zt");
}
END_TEST

START_TEST(secrets_that_all_can_read_draw_warnings)
{
    write_private("t", "token");
    load_valid(WATCH SLACK "token_file = t\n");
    ck_assert_str_eq(warnings, "");
    ck_assert_int_eq(chmod("a.ini", 0644) | chmod("t", 0644), 0);
    load_file("a.ini", SETTINGS_FULL);
    ASSERT_HAS(warnings, "a.ini:5: url is a secret");
    ASSERT_HAS(warnings, "/t holds a secret");
}
END_TEST

static const char *const keys[][2] = {
    {"whsec_YWJj\n", "abc"}, {"YWJjZA==", "abcd"}, {"YWJjZGU", "abcde"}};

START_TEST(a_signing_key_is_decoded)
{
    write_private("k", keys[_i][0]);

    const struct destination_settings *hook =
        load_valid(WATCH HOOK "secret_file = k\n")->destinations;

    ck_assert_uint_eq(hook->signing_key_length, strlen(keys[_i][1]));
    ck_assert_mem_eq(hook->signing_key, keys[_i][1], hook->signing_key_length);
}
END_TEST

static const char *const credentials[][2] = {{"t", "systemd"},
                                             {"$CREDENTIALS_DIRECTORY/t", "systemd"},
                                             {"${CREDENTIALS_DIRECTORY}/t", "systemd"},
                                             {"other", "beside"}};

START_TEST(systemds_credentials_come_first)
{
    write_private("t", "beside");
    write_private("other", "beside");
    write_private("run/t", "systemd");
    setenv("CREDENTIALS_DIRECTORY", sandbox_absolute("run"), 1);
    ck_assert_str_eq(load_valid(sandbox_format(WATCH SLACK "token_file = %s\n", credentials[_i][0]))
                         ->destinations->token,
                     credentials[_i][1]);
}
END_TEST

START_TEST(conf_d_is_read_in_order_with_paths_of_its_own)
{
    sandbox_write("conf.d/2.ini", "[daemon]\nretention = 2d\n[watch x]\ndirectory = ../x/./y/\n");
    sandbox_write("conf.d/1.ini", "[daemon]\nretention = 1d\n");
    sandbox_write("conf.d/.hidden.ini", "wrong");
    sandbox_write("conf.d/3.ini.bak", "wrong");

    const struct settings *settings = load_valid(WATCH "[daemon]\nstate_dir = /s\n");

    ck_assert_int_eq(settings->retention_ms, 2 * DAY_MS);
    ck_assert_str_eq(settings->state_dir, "/s");
    ck_assert_str_eq(settings->watches[1].directory,
                     sandbox_format("%s/x/y", (char *)sandbox_keep(realpath(".", NULL))));
}
END_TEST

START_TEST(narrower_scopes_ask_for_less)
{
    load("[daemon]\nstate_dir = /s\n[destination d]\ntype = slack\nurl_file = gone\n");
    ASSERT_HAS(errors, "nothing to watch");
    ASSERT_HAS(errors, "gone");
    ck_assert_ptr_nonnull(load_file("a.ini", SETTINGS_NO_SECRETS));

    sandbox_append("a.ini", "wrong\n[broken\n");
    sandbox_mkdir("conf.d/unreadable.ini");
    ck_assert_ptr_null(load_file("a.ini", SETTINGS_NO_SECRETS));
    ASSERT_HAS(errors, "unreadable.ini");
    ck_assert_str_eq(load_file("a.ini", SETTINGS_DAEMON_ONLY)->state_dir, "/s");

    sandbox_write("a.ini", "[daemon]\nstate_dri = /s\n");
    ck_assert_ptr_null(load_file("a.ini", SETTINGS_DAEMON_ONLY));
}
END_TEST

START_TEST(default_places_follow_the_environment)
{
    const char *own = sandbox_absolute(".config/jobherald/jobherald.ini");

    ck_assert_int_eq(clearenv(), 0);
    ck_assert_str_eq(load_valid(WATCH)->state_dir, "/var/lib/jobherald");
    setenv("STATE_DIRECTORY", "/one:/two", 1);
    ck_assert_str_eq(load_valid(WATCH)->state_dir, "/one");

    setenv("HOME", sandbox_absolute("."), 1);
    sandbox_write(own, WATCH);
    ASSERT_HAS(load_file(own, SETTINGS_FULL)->state_dir, "/.local/state/jobherald");
    setenv("XDG_STATE_HOME", "/state", 1);
    ck_assert_str_eq(load_file(own, SETTINGS_FULL)->state_dir, "/state/jobherald");
    ASSERT_HAS(sandbox_keep(settings_default_path()),
               geteuid() == 0 ? "/etc/jobherald/" : "/.config/jobherald/");
}
END_TEST

START_TEST(quick_settings_name_their_destinations)
{
    struct settings_report report = {0};
    const struct quick_destination given[] = {{"slack", {{"url", "https://h/1"}}},
                                              {"slack", {{"url_file", "u"}}},
                                              {"teams", {{"url", "https://h/3"}}}};
    struct strings directories = {0};

    write_private("u", "https://h/2\n");
    strings_add(&directories, "/c/");

    struct settings *quick =
        settings_quick(&directories, given, ARRAY_SIZE(given), destination_types, &report);
    const struct settings *settings = keep(quick, &report);
    struct watch_settings copy = *settings->watches;
    settings_own_section(SECTION_WATCH, &copy);

    default_routes_add(quick);
    ck_assert_ptr_null(settings->state_dir);
    ck_assert_str_eq(joined(&settings->routes->to), "slack|slack-2|teams");
    ck_assert_str_eq(settings->destinations[1].url, "https://h/2");
    ck_assert_str_eq(copy.directory, "/c");
    ck_assert_int_eq(copy.backfill_ms, BACKFILL_ALL);
    ck_assert(watch_settings_equal(&copy, settings->watches));
    copy.settle_ms++;
    ck_assert(!watch_settings_equal(&copy, settings->watches));
    settings_free_section(SECTION_WATCH, &copy);
    strings_free(&directories);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("settings");
    TCase *tests = sandbox_add_case(suite, "settings");

    tcase_add_loop_test(tests, every_spelling_means_the_same, 0, ROWS(spellings));
    tcase_add_test(tests, settings_and_secrets_may_be_utf16);
    tcase_add_test(tests, long_names_and_values_stay_whole);
    tcase_add_test(tests, defaults_fill_what_is_not_given);
    tcase_add_test(tests, destinations_are_completed);
    tcase_add_loop_test(tests, a_mistake_is_told_once_with_its_line, 0, ROWS(mistakes));
    tcase_add_test(tests, mistakes_come_in_the_order_of_their_lines);
    tcase_add_loop_test(tests, a_token_or_login_is_never_sent_in_the_clear, 0, ROWS(connections));
    tcase_add_loop_test(tests, urls_are_judged, 0, ROWS(urls));
    tcase_add_loop_test(tests, a_misplaced_secret_is_not_repeated, 0, ROWS(slips));
    tcase_add_test(tests, secrets_that_all_can_read_draw_warnings);
    tcase_add_loop_test(tests, a_signing_key_is_decoded, 0, ROWS(keys));
    tcase_add_loop_test(tests, systemds_credentials_come_first, 0, ROWS(credentials));
    tcase_add_test(tests, conf_d_is_read_in_order_with_paths_of_its_own);
    tcase_add_test(tests, narrower_scopes_ask_for_less);
    tcase_add_test(tests, default_places_follow_the_environment);
    tcase_add_test(tests, quick_settings_name_their_destinations);
    return suite;
}
