/* How each key is compared with an event, then the table of keys, then what follows the table.
 *
 * An event may have several values for one key, such as a job's partitions. A glob matches if it
 * matches any of them, whether it includes or excludes. An unknown value matches no glob. */
#include "daemon/settings/filter.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <signal.h>

#include "common/base/calendar.h"
#include "common/base/text.h"
#include "common/model/cause.h"
#include "common/model/incident.h"

enum {
    MAX_PATH_SPACES = 16
};

struct glob_match {
    const struct strings *globs;
    int flags; /* for fnmatch */
    bool included;
    bool excluded;
};

/* Tries one of the event's values, which may be NULL, against each glob. */
static void offer(struct glob_match *match, const char *value)
{
    for (size_t i = 0; value && *value && i < match->globs->count; i++) {
        const char *glob = match->globs->items[i];

        if (glob[0] == '!')
            match->excluded |= fnmatch(glob + 1, value, match->flags) == 0;
        else if (!match->included)
            match->included = fnmatch(glob, value, match->flags) == 0;
    }
}

static bool match_passes(const struct glob_match *match)
{
    bool only_exclusions = true;

    for (size_t i = 0; i < match->globs->count; i++)
        only_exclusions &= match->globs->items[i][0] == '!';
    return !match->excluded && (match->included || only_exclusions);
}

static bool value_passes(const struct filter_condition *condition, const char *value, int flags)
{
    struct glob_match match = {.globs = &condition->globs, .flags = flags};

    offer(&match, value);
    return match_passes(&match);
}

/* `list` is comma-separated, or NULL. */
static bool list_passes(const struct filter_condition *condition, const char *list)
{
    struct glob_match match = {.globs = &condition->globs};
    struct strings items = {0};

    if (list)
        strings_add_split(&items, list);
    for (size_t i = 0; i < items.count; i++)
        offer(&match, items.items[i]);
    strings_free(&items);
    return match_passes(&match);
}

static const void *field_of(const struct filter_condition *condition, const struct event *event)
{
    return (const char *)&event->snapshot + condition->key->field;
}

static bool text_field_passes(const struct filter_condition *condition, const struct event *event)
{
    const char *const *text = field_of(condition, event);

    return value_passes(condition, *text, 0);
}

static bool number_field_passes(const struct filter_condition *condition, const struct event *event)
{
    const int64_t *number = field_of(condition, event);

    if (*number == UNKNOWN)
        return value_passes(condition, NULL, 0);
    return value_passes(condition, label_printf("%" PRId64, *number).text, 0);
}

static bool cluster_passes(const struct filter_condition *condition, const struct event *event)
{
    return value_passes(condition, event->cluster, 0);
}

static bool groups_pass(const struct filter_condition *condition, const struct event *event)
{
    return list_passes(condition, event->owner_groups);
}

/* A job that has not started lists every partition that it may run in. */
static bool partitions_pass(const struct filter_condition *condition, const struct event *event)
{
    return list_passes(condition, event->snapshot.partition);
}

static bool nodes_pass(const struct filter_condition *condition, const struct event *event)
{
    const char *lists[] = {event_kinds[event->kind].about == ABOUT_NODE ? event->subject : NULL,
                           event->snapshot.failed_node, event->snapshot.nodes,
                           event->snapshot.left_nodes};

    return node_filter_passes(&condition->hosts, lists, ARRAY_SIZE(lists));
}

/* Slurm prints a script's arguments after its path, which may itself hold a space. So the text
 * before each space is tried as the path. */
static bool command_passes(const struct filter_condition *condition, const struct event *event)
{
    struct glob_match match = {.globs = &condition->globs};
    char *start = xstrdup(event->snapshot.command);
    char *space = start;

    for (int i = 0; i < MAX_PATH_SPACES && space && (space = strchr(space, ' ')); i++) {
        *space = '\0';
        offer(&match, start);
        *space++ = ' ';
    }
    offer(&match, start);
    free(start);
    return match_passes(&match);
}

static bool interactive_passes(const struct filter_condition *condition, const struct event *event)
{
    bool is_interactive = event->snapshot.interactive == 1;

    return is_interactive == (condition->choice == CHOICE_YES);
}

static const char *interactive_phrase(const struct filter_condition *condition)
{
    return condition->choice == CHOICE_YES ? "interactive jobs" : "batch jobs";
}

static struct label interactive_sentence(const struct filter_condition *condition)
{
    return label_printf("the job is %sinteractive", condition->choice == CHOICE_YES ? "" : "not ");
}

static bool previous_state_passes(const struct filter_condition *condition,
                                  const struct event *event)
{
    return value_passes(condition, event->job.previous_state, FNM_CASEFOLD);
}

static bool is_cancellation(const struct event *event)
{
    if (event->tasks)
        return event->tasks->cancelled > 0 && event->tasks->failed == 0 &&
               event->tasks->completed_with_errors <= 0;
    return event->kind == EVENT_CANCELLED;
}

/* "owner", "other" or "system"; NULL if it is not known who cancelled the job. */
static const char *canceller_of(const struct snapshot *job)
{
    if (!job->cancelled_by)
        return text_equal(job->reason, "DependencyNeverSatisfied") ? "system" : NULL;
    if (text_equal(job->cancelled_by, job->user))
        return "owner";
    /* Accounting names root for what Slurm cancels itself. */
    return text_equal(job->cancelled_by, "root") ? "system" : "other";
}

static bool canceller_passes(const struct filter_condition *condition, const struct event *event)
{
    if (!is_cancellation(event))
        return value_passes(condition, NULL, 0);
    return value_passes(condition, canceller_of(&event->snapshot), FNM_CASEFOLD);
}

/* By a signal that neither Ctrl-C nor a closed terminal sends. A failed launch shows as one too. */
static bool was_killed(const struct snapshot *job)
{
    return job->signal > 0 && job->signal != SIGHUP && job->signal != SIGINT &&
           job->signal != SIGTERM;
}

/* A session ends with its shell's last exit code, or by being abandoned. Its time limit is a
 * planned end, which has a rule of its own. */
static bool is_leaving_a_session(const struct event *event)
{
    const int64_t kinds =
        EVENT_BIT(EVENT_FAILED) | EVENT_BIT(EVENT_TIMEOUT) | EVENT_BIT(EVENT_COMPLETED_WITH_ERRORS);

    if (event_is_planned(event) || (event->kind == EVENT_FAILED && was_killed(&event->snapshot)))
        return false;
    return event->snapshot.interactive == 1 && event_kind_in(event->kind, kinds) &&
           !span_in_list(span_of(cause_of(event).id), "out_of_memory,ended_early");
}

static bool owners_doing_passes(const struct filter_condition *condition, const struct event *event)
{
    bool is_own_scancel =
        is_cancellation(event) && text_equal(canceller_of(&event->snapshot), "owner");

    return (is_own_scancel || is_leaving_a_session(event)) == (condition->choice == CHOICE_YES);
}

static const char *owners_doing_phrase(const struct filter_condition *condition)
{
    (void)condition;
    return "what you did not cause with scancel or by leaving a session";
}

static struct label owners_doing_sentence(const struct filter_condition *condition)
{
    (void)condition;
    return label_printf("the owner did not cancel it, or leave its session");
}

static bool cause_passes(const struct filter_condition *condition, const struct event *event)
{
    if (event->kind == EVENT_INCIDENT)
        return value_passes(condition, event->subject, 0);
    return value_passes(condition, event_has_job(event) ? cause_of(event).id : NULL, 0);
}

static int64_t seconds_of(const struct filter_condition *condition)
{
    return (condition->duration_ms + SECOND_MS - 1) / SECOND_MS;
}

static bool runtime_passes(const struct filter_condition *condition, const struct event *event)
{
    return event->snapshot.sample.run_seconds >= seconds_of(condition);
}

static struct label runtime_sentence(const struct filter_condition *condition)
{
    return label_printf("the job ran for %s or more", duration_label(seconds_of(condition)).text);
}

static const char *doubt_word(const char *glob)
{
    return strpbrk(glob, " \t") ? "it holds a space; put commas between the items" : NULL;
}

static const char *doubt_login(const char *glob)
{
    if (glob[0] == '@' || glob[0] == '%')
        return "user takes logins, and no groups; there is a key group";
    return doubt_word(glob);
}

static const char *doubt_path(const char *glob)
{
    if (strchr("/*?[", glob[0]))
        return NULL;
    return "it is compared with a whole path, so start it with / or *";
}

static const char *doubt_state(const char *glob)
{
    if (slurm_state_any_matches(glob))
        return NULL;
    return "it takes the state before the event, such as RUNNING, and no date";
}

static const char *doubt_exit_code(const char *glob)
{
    for (int code = 0; code <= UINT8_MAX; code++)
        if (fnmatch(glob, label_printf("%d", code).text, 0) == 0)
            return NULL;
    return "an exit code is a number from 0 to 255";
}

static const struct setting_word any_yes_no[] = {{"any", CHOICE_ANY},  {"yes", CHOICE_YES},
                                                 {"no", CHOICE_NO},    {"true", CHOICE_YES},
                                                 {"false", CHOICE_NO}, {"on", CHOICE_YES},
                                                 {"off", CHOICE_NO},   {"1", CHOICE_YES},
                                                 {"0", CHOICE_NO},     {0}};

#define KEY(key_name, kind, member, key_level, key_label)                                          \
    .setting.name = (key_name), .setting.type = SETTING_##kind,                                    \
    .setting.offset = offsetof(struct filter_condition, member), .level = FILTER_##key_level,      \
    .label = (key_label)
#define GLOBS(name, level, label) KEY(name, GLOBS, globs, level, label)

/* clang-format off */
/* Compares the globs with one member of struct snapshot, be it text or a number. */
#define COMPARES(member)                                     \
    .field = offsetof(struct snapshot, member),              \
    .passes = _Generic(((struct snapshot *)0)->member,       \
                       const char *: text_field_passes,      \
                       int64_t: number_field_passes)
/* clang-format on */

/* `explain` names the first key, in this order, that excludes an event. */
const struct filter_key filter_keys[] = {
    {GLOBS("cluster", OWNER, "cluster"), .passes = cluster_passes},
    {GLOBS("user", PERSON, "user"), COMPARES(user), .doubt = doubt_login, .picks_owners = true},
    {GLOBS("group", PERSON, "group"), .passes = groups_pass, .picks_owners = true},
    {GLOBS("account", OWNER, "account"), COMPARES(account), .doubt = doubt_word,
     .picks_owners = true},
    {GLOBS("partition", JOB, "partition"), .passes = partitions_pass, .doubt = doubt_word,
     .picks_owners = true},
    {GLOBS("qos", JOB, "QOS"), COMPARES(qos), .doubt = doubt_word},
    {GLOBS("name", JOB, "name"), COMPARES(name), .hidden_by_minimal = true},
    {KEY("node", HOSTS, globs, JOB, "node"), .passes = nodes_pass, .doubt = doubt_word},
    {GLOBS("comment", JOB, "comment"), COMPARES(comment), .hidden_by_minimal = true},
    {GLOBS("command", JOB, "command"), .passes = command_passes, .hidden_by_minimal = true},
    {GLOBS("work_dir", JOB, "directory"), COMPARES(work_dir), .doubt = doubt_path,
     .hidden_by_minimal = true},
    {KEY("interactive", CHOICE, choice, JOB, NULL), .setting.default_text = "any",
     .setting.words = any_yes_no, .passes = interactive_passes, .phrase = interactive_phrase,
     .sentence = interactive_sentence},
    {GLOBS("previous_state", OUTCOME, NULL), .passes = previous_state_passes, .doubt = doubt_state,
     .former_name = "from"},
    {GLOBS("cancelled_by", OUTCOME, "cancellations by"), .passes = canceller_passes,
     .setting.glob = "?(!)@(owner|other|system|[*])", .setting.form = "owner, other or system"},
    {GLOBS("exit_code", OUTCOME, NULL), COMPARES(exit_code), .doubt = doubt_exit_code},
    {GLOBS("cause", OUTCOME, NULL), .passes = cause_passes, .doubt = doubt_word},
    {KEY("min_runtime", DURATION, duration_ms, OUTCOME, NULL), .setting.default_text = "0",
     .passes = runtime_passes, .sentence = runtime_sentence},
};

const size_t filter_key_count = ARRAY_SIZE(filter_keys);

const struct filter_key filter_key_owners_doing = {
    KEY("its rule on ends that the owner caused", CHOICE, choice, OUTCOME, NULL),
    .passes = owners_doing_passes, .phrase = owners_doing_phrase,
    .sentence = owners_doing_sentence};

const struct filter_key *filter_key_find(const char *name)
{
    for (size_t i = 0; i < filter_key_count; i++)
        if (strcasecmp(name, filter_keys[i].setting.name) == 0)
            return &filter_keys[i];
    return NULL;
}

struct label filter_key_flag(const struct filter_key *key)
{
    struct label flag = label_printf("%s", key->setting.name);

    for (char *at = flag.text; (at = strchr(at, '_'));)
        *at = '-';
    return flag;
}

void filter_add(struct filter *filter, struct filter_condition condition)
{
    if (condition.globs.count == 0 && condition.duration_ms == 0 && condition.choice == CHOICE_ANY)
        return;
    if (condition.key->setting.type == SETTING_HOSTS)
        condition.hosts = node_filter_create(&condition.globs);
    filter->conditions = array_grow(filter->conditions, filter->count, sizeof(condition));

    size_t place = filter->count++;

    for (; place > 0 && filter->conditions[place - 1].key > condition.key; place--)
        filter->conditions[place] = filter->conditions[place - 1];
    filter->conditions[place] = condition;
}

void filter_add_globs(struct filter *filter, const char *name, const char *globs)
{
    struct filter_condition condition = {.key = filter_key_find(name)};

    strings_add_split(&condition.globs, globs ? globs : "");
    filter_add(filter, condition);
}

void filter_free(struct filter *filter)
{
    for (size_t i = 0; i < filter->count; i++) {
        strings_free(&filter->conditions[i].globs);
        node_filter_free(&filter->conditions[i].hosts);
    }
    free(filter->conditions);
    *filter = (struct filter){0};
}

struct filter_condition *filter_find(const struct filter *filter, const char *name)
{
    for (size_t i = 0; i < filter->count; i++)
        if (strcmp(filter->conditions[i].key->setting.name, name) == 0)
            return &filter->conditions[i];
    return NULL;
}

static const char *excluding_key_up_to(const struct filter *filter, enum filter_level level,
                                       const struct event *event)
{
    for (size_t i = 0; i < filter->count; i++) {
        const struct filter_condition *condition = &filter->conditions[i];

        if (condition->key->level <= level && !condition->key->passes(condition, event))
            return condition->key->setting.name;
    }
    return NULL;
}

struct place_search {
    const struct filter *filter;
    const char **key; /* that excludes the last place */
    bool stops_at_passing;
};

static bool place_cb(const void *context, const struct event *place)
{
    const struct place_search *search = context;

    *search->key = excluding_key_up_to(search->filter, FILTER_OUTCOME, place);
    return (*search->key == NULL) == search->stops_at_passing;
}

/* Of an incident: NULL if any of its places passes; or, without `any`, if all do. */
static const char *key_excluding_places(const struct filter *filter, const struct event *event,
                                        bool any)
{
    const char *key = NULL;

    incident_each_place(event, place_cb, &(struct place_search){filter, &key, any});
    return key;
}

bool filter_takes_all_of(const struct filter *filter, const struct event *event)
{
    return !filter_excluding_key(filter, event) &&
           (event->kind != EVENT_INCIDENT || !key_excluding_places(filter, event, false));
}

const char *filter_excluding_key(const struct filter *filter, const struct event *event)
{
    if (!event_kind_in(event->kind, filter->events))
        return "events";
    if (event_kind_in(event->kind, EVENTS_HEALTH))
        return NULL;
    if (event->kind == EVENT_INCIDENT)
        return key_excluding_places(filter, event, true);
    return excluding_key_up_to(filter, FILTER_OUTCOME, event);
}

bool filter_passes(const struct filter *filter, enum filter_level level, const struct event *event)
{
    return !excluding_key_up_to(filter, level, event);
}

bool filter_picks_jobs(const struct filter *filter)
{
    for (size_t i = 0; i < filter->count; i++)
        if (filter->conditions[i].key->level <= FILTER_JOB)
            return true;
    return false;
}

bool filter_is_only_of_owners(const struct filter *filter)
{
    for (size_t i = 0; i < filter->count; i++)
        if (filter->conditions[i].key->level > FILTER_OWNER)
            return false;
    return true;
}

bool filter_picks_owners(const struct filter *filter)
{
    for (size_t i = 0; i < filter->count; i++)
        if (filter->conditions[i].key->picks_owners)
            return true;
    return false;
}

bool filter_names_group(const struct filter *filter, const char *group)
{
    for (size_t i = 0; i < filter->count; i++) {
        const struct filter_condition *condition = &filter->conditions[i];
        struct glob_match match = {.globs = &condition->globs};

        if (condition->key->passes != groups_pass)
            continue;
        offer(&match, group);
        return !group || match.included || match.excluded;
    }
    return false;
}

void filter_describe(const struct filter *filter, enum filter_level first, enum filter_level last,
                     bool minimal, struct buffer *out)
{
    for (size_t i = 0; i < filter->count; i++) {
        const struct filter_condition *condition = &filter->conditions[i];
        const struct filter_key *key = condition->key;

        if (key->level < first || key->level > last)
            continue;
        if (key->phrase) {
            buffer_add_item(out, " and ", key->phrase(condition));
        } else if (key->label) {
            char *globs = strings_join(&condition->globs, ", ");

            buffer_printf_item(out, " and ", "%s %s", key->label,
                               minimal && key->hidden_by_minimal ? "(not shown)" : globs);
            free(globs);
        }
    }
}
