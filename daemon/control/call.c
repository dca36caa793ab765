#include "daemon/control/call.h"

#include <sys/socket.h>
#include <unistd.h>

#include "common/base/json.h"
#include "common/base/logins.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "daemon/settings/filter.h"

enum {
    MAX_VALUE_BYTES = 2000,
    MAX_COLUMNS = 1000,
    MAX_PEER_GROUPS = 1024,
};

/* Every command's flags, each between spaces. The filter keys are flags too. */
static const char *const flags_of_kind[] = {
    [FLAG_SWITCH] = " json csv jobs once reload quote detach stop completed failed-tasks "
                    "from-slurm html ",
    [FLAG_LIST] = " events to ",
    [FLAG_SINGLE] = " since until month last owner by for starts why ",
    [FLAG_SETTING] = " config state-dir socket interval keep logs signatures smtp copy-settings ",
    [FLAG_DESTINATION] = " slack teams webhook ntfy discord email ",
};

const struct request_rules request_rules[] = {
    [REQUEST_EXPLAIN] = {"explain", false, 1, .flags = " json failed-tasks owner "},
    [REQUEST_HISTORY] = {"history", false, 0,
                         .flags = " json user account node events since last owner "},
    [REQUEST_STATUS] = {"status", true, 0, .flags = " json "},
    [REQUEST_QUEUE] = {"queue", true, 0, .flags = " json "},
    [REQUEST_REPORT] = {"report", true, 0, .flags = " json csv html by since until month account "},
    [REQUEST_BACKUP] = {"backup", true, 0, .flags = " "},
    [REQUEST_MUTE] = {"mute", true, 0, .flags = " json for starts until why events to ",
                      .takes_filters = true},
    [REQUEST_UNMUTE] = {"unmute", true, 1, .flags = " "},
    [REQUEST_QUEUE_RETRY] = {"queue retry", true, 1, .flags = " json since "},
    [REQUEST_QUEUE_DROP] = {"queue drop", true, 1, .flags = " json "},
    [REQUEST_ME] = {"me", false, 0, .flags = " json "},
    [REQUEST_ME_OFF] = {"me off", false, 0, .flags = " for "},
    [REQUEST_ME_ON] = {"me on", false, 0, .flags = " "},
    [REQUEST_ME_VIA] = {"me via", false, 1, .flags = " "},
    [REQUEST_ME_EVENTS] = {"me events", false, 1, .flags = " "},
    [REQUEST_ME_NOTIFY] = {"me notify", false, 1, .flags = " "},
};

bool request_is_query(enum request_kind kind)
{
    return kind <= REQUEST_BACKUP;
}

static bool lists_flag(const char *names, const char *name)
{
    return *name && !strchr(name, ' ') && strstr(names, label_printf(" %.40s ", name).text);
}

/* NULL if the flag is no filter key's. */
static const struct filter_key *filter_key_of(const char *flag)
{
    for (size_t i = 0; i < filter_key_count; i++)
        if (strcmp(flag, filter_key_flag(&filter_keys[i]).text) == 0)
            return &filter_keys[i];
    return NULL;
}

enum flag_kind flag_kind_of(const char *name)
{
    for (enum flag_kind kind = FLAG_SWITCH; kind < ARRAY_SIZE(flags_of_kind); kind++)
        if (lists_flag(flags_of_kind[kind], name))
            return kind;

    const struct filter_key *key = filter_key_of(name);

    if (!key)
        return FLAG_UNKNOWN;
    return setting_is_list(&key->setting) ? FLAG_LIST : FLAG_SINGLE;
}

static bool is_value(const json_t *value)
{
    return json_is_string(value) && json_string_length(value) <= MAX_VALUE_BYTES;
}

static int check_flags(const struct request_rules *rules, json_t *flags, struct error *err)
{
    const char *name;
    json_t *value;

    json_object_foreach (flags, name, value) {
        if (!lists_flag(rules->flags, name) && !(rules->takes_filters && filter_key_of(name)))
            return error_set(err, "%s has no option --%.40s here", rules->command, name);
        if (flag_kind_of(name) == FLAG_SWITCH ? !json_is_true(value) : !is_value(value))
            return error_set(err, "the value of --%s is not text of up to %d bytes", name,
                             MAX_VALUE_BYTES);
    }
    return 0;
}

/* $TZ can also name any file, which a query must not open for its caller. So a zone is ignored
 * unless it is a rule or a name in the system's directory of zones. */
static const char *safe_zone(const json_t *value)
{
    const char *zone = is_value(value) ? json_string_value(value) : NULL;

    if (!zone || zone[strspn(zone, ":")] == '/' || strstr(zone, ".."))
        return NULL;
    return zone;
}

static int read_request(json_t *json, struct control_request *request, struct error *err)
{
    const json_t *operands = json_object_get(json, "operands");
    json_t *flags = json_object_get(json, "flags");
    json_int_t columns = json_integer_value(json_object_get(json, "columns"));
    enum request_kind kind = 0;

    if (!json_is_array(operands) || !json_is_object(flags))
        return error_set(err, "that is not a request of jobherald's");
    while (kind < REQUEST_KIND_COUNT &&
           !text_equal(request_rules[kind].command, text_member(json, "command")))
        kind++;
    if (kind == REQUEST_KIND_COUNT)
        return error_set(err, "the daemon knows no such command; it may be of an older release");

    const struct request_rules *rules = &request_rules[kind];

    if (json_array_size(operands) != rules->operands ||
        (rules->operands > 0 && !is_value(json_array_get(operands, 0))))
        return error_set(err, "%s takes %s", rules->command,
                         rules->operands ? "one argument" : "no arguments");
    *request = (struct control_request){
        .kind = kind,
        .operand = json_string_value(json_array_get(operands, 0)),
        .flags = flags,
        .columns = MIN(MAX(columns, 0), MAX_COLUMNS),
        .zone = safe_zone(json_object_get(json, "zone")),
        .json = json,
    };
    return check_flags(rules, flags, err);
}

int request_parse(struct span line, struct control_request *request, struct error *err)
{
    if (span_length(line) > REQUEST_MAX_BYTES)
        return error_set(err, "a request may have %d bytes at most", REQUEST_MAX_BYTES);

    json_t *json = json_loadb(line.start, span_length(line), JSON_REJECT_DUPLICATES, NULL);

    if (read_request(json, request, err) == 0)
        return 0;
    json_decref(json);
    *request = (struct control_request){0};
    return -1;
}

void call_print(struct call *call, const char *format, ...)
{
    char raw[4096];

    FORMAT_INTO(raw, format);

    char *line = text_harmless(raw, sizeof(raw));

    buffer_printf(&call->output, "%s\n", line);
    free(line);
}

void call_print_json(struct call *call, json_t *object)
{
    char *line = json_dumps(object, JSON_ENSURE_ASCII);

    buffer_printf(&call->output, "%s\n", line ? line : "");
    free(line);
    json_decref(object);
}

const char *call_flag(const struct call *call, const char *name)
{
    return text_member(call->request.flags, name);
}

bool call_wants_json(const struct call *call)
{
    return flag_member(call->request.flags, "json");
}

int64_t call_end_of_duration(struct call *call, int64_t start)
{
    int64_t length_ms = duration_parse(call_flag(call, "for"));

    if (length_ms > 0)
        return start + (length_ms + SECOND_MS - 1) / SECOND_MS;
    call_fail(call, EXIT_USAGE, "--for takes a duration above 0, such as 30m, 8h or 2d");
    return UNKNOWN;
}

bool caller_is_privileged(uid_t uid)
{
    return uid == 0 || uid == geteuid();
}

/* A service may be given a group that NSS does not list for its user. */
static bool peer_has_group(int fd, const char *group)
{
    gid_t ids[1 + MAX_PEER_GROUPS];
    socklen_t size = sizeof(ids) - sizeof(*ids);
    struct ucred peer;
    bool has_it = false;

    if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof(peer)}) < 0)
        return false;
    ids[0] = peer.gid;
    if (getsockopt(fd, SOL_SOCKET, SO_PEERGROUPS, ids + 1, &size) < 0)
        size = 0;
    for (size_t i = 0; i <= size / sizeof(*ids) && !has_it; i++) {
        char *name = group_of_gid(ids[i]);

        has_it = text_equal(name, group);
        free(name);
    }
    return has_it;
}

bool caller_identify(struct call *call, int fd, const char *admin_group)
{
    enum request_kind kind = call->request.kind;
    bool is_about_caller = kind >= REQUEST_ME;
    bool checks_group = admin_group && !caller_is_privileged(call->uid) && !is_about_caller;

    call->login = login_of_uid(call->uid);
    if (call->login && (checks_group || kind == REQUEST_ME))
        login_groups(call->login, &call->groups);
    if (checks_group)
        call->is_admin =
            strings_contain(&call->groups, admin_group) || peer_has_group(fd, admin_group);
    else
        call->is_admin = caller_is_privileged(call->uid);
    if (request_rules[kind].is_for_admins && !call->is_admin)
        call_fail(call, EXIT_FAILED, "%s is for admins%s. Every user has me, explain and history",
                  request_rules[kind].command,
                  request_is_query(kind) ? ", and for members of the daemon's group" : "");
    else if (!call->login && (!call->is_admin || is_about_caller))
        call_fail(call, EXIT_FAILED, "the daemon's host knows no login for your uid, %u",
                  call->uid);
    else if (!call->login)
        call->login = xasprintf("uid %u", call->uid);
    return call->status == EXIT_FINE;
}
