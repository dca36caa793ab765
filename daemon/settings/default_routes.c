#include "daemon/settings/default_routes.h"

#include "common/base/text.h"
#include "common/model/launcher.h"
#include "daemon/settings/placeholder.h"

#define EVENTS_FOR_PEOPLE (EVENTS_FAILURES | EVENTS_OF_STALLED_WORK)

static bool is_good_news(const struct filter_condition *condition, const struct event *event)
{
    const struct snapshot *job = &event->snapshot;
    const struct array_outcome *tasks = event->tasks;

    (void)condition;
    if (!tasks && event->kind != EVENT_COMPLETED)
        return false;
    if (event_work_seconds(event) < LONG_WORK_SECONDS || job->successor > 0 ||
        job->interactive == 1 || job->cron == 1 ||
        (job->het_offset && strcmp(job->het_offset, "0") != 0) || launch_of(job).run.start)
        return false;
    if (!tasks)
        return !job->array_job_id;
    return tasks->completed > 0 &&
           tasks->failed + tasks->cancelled + tasks->completed_with_errors + tasks->continued == 0;
}

static const char *good_news_phrase(const struct filter_condition *condition)
{
    (void)condition;
    return "work that succeeded after an hour or more";
}

static struct label good_news_sentence(const struct filter_condition *condition)
{
    (void)condition;
    return label_printf("it is the success of work that ran for an hour or more");
}

static const struct filter_key good_news_key = {.setting.name =
                                                    "its rule on long work that is done",
                                                .level = FILTER_OUTCOME,
                                                .passes = is_good_news,
                                                .phrase = good_news_phrase,
                                                .sentence = good_news_sentence};

/* `me events` replaces only the events, so the condition is needed whatever they are. */
static struct filter filter_of_owners(int64_t events)
{
    struct filter filter = {.events = events};

    filter_add(&filter, (struct filter_condition){&filter_key_owners_doing, .choice = CHOICE_NO});
    return filter;
}

struct filter default_filter_of_owners(void)
{
    return filter_of_owners(EVENTS_FOR_PEOPLE | EVENT_BIT(EVENT_IDLE) | EVENT_BIT(EVENT_DIVERGED) |
                            EVENT_BIT(EVENT_COMPLETED_WITH_ERRORS));
}

struct filter default_filter_of_sessions(void)
{
    struct filter filter = filter_of_owners(EVENT_BIT(EVENT_TIME_HIGH));

    filter_add(&filter,
               (struct filter_condition){filter_key_find("interactive"), .choice = CHOICE_YES});
    return filter;
}

struct filter default_filter_of_good_news(void)
{
    struct filter filter = {.events = EVENT_BIT(EVENT_COMPLETED) | EVENT_BIT(EVENT_ARRAY_FINISHED)};

    filter_add(&filter, (struct filter_condition){&good_news_key, .choice = CHOICE_YES});
    return filter;
}

static bool is_fallback(const struct settings *settings, const char *destination)
{
    for (size_t i = 0; i < settings->destination_count; i++)
        if (text_equal(settings->destinations[i].fallback, destination))
            return true;
    return false;
}

/* An owner who gets a direct message needs no mail too. */
static bool is_alternative(const struct settings *settings,
                           const struct destination_settings *destination)
{
    if (destination->type->grouping != GROUPING_PER_OWNER)
        return false;
    return is_fallback(settings, destination->name) ||
           (strings_contain(&settings->may_choose, destination->name) &&
            strcmp(settings->may_choose.items[0], destination->name) != 0);
}

/* A name such as {account} fits any destination, but is not meant for those that write to owners.
 */
static bool is_routed(const struct settings *settings,
                      const struct destination_settings *destination)
{
    bool is_for_owners = destination->type->grouping == GROUPING_PER_OWNER;

    for (size_t i = 0; i < settings->route_count; i++) {
        const struct route_settings *route = &settings->routes[i];

        for (size_t j = 0; !route->is_default && j < route->to.count; j++)
            if (text_equal(route->to.items[j], destination->name) ||
                (!is_for_owners && placeholder_pattern_fits(route->to.items[j], destination->name)))
                return true;
    }
    return false;
}

static void add_route_for(struct settings *settings, enum grouping grouping, struct filter filter)
{
    struct strings to = {0};

    for (size_t i = 0; i < settings->destination_count; i++) {
        const struct destination_settings *destination = &settings->destinations[i];

        if (destination->type && destination->type->grouping == grouping &&
            !is_alternative(settings, destination) && !is_routed(settings, destination))
            strings_add(&to, destination->name);
    }
    if (to.count == 0) {
        filter_free(&filter);
        return;
    }

    /* A program keeps no quiet hours. A queued event finds its route by name, so that differs. */
    bool stands_apart = grouping == GROUPING_NONE && settings->kept_defaults.name;
    struct route_settings *route = settings_add_section(
        settings, SECTION_ROUTE, stands_apart ? DEFAULT_ROUTE " for programs" : DEFAULT_ROUTE);
    char *name = route->name;

    if (!stands_apart)
        *route = settings->kept_defaults;
    route->name = name;
    route->filter = filter;
    route->to = to;
    route->is_default = true;
}

bool default_routes_decide(const char *key)
{
    return filter_key_find(key) || strcasecmp(key, "events") == 0 ||
           strcasecmp(key, "unmatched") == 0 || strcasecmp(key, "follow_mail_type") == 0;
}

void default_routes_add(struct settings *settings)
{
    size_t count = settings->route_count;

    if (count > 0 && (!settings->kept_defaults.name || settings->routes[count - 1].is_default))
        return;
    add_route_for(
        settings, GROUPING_CHANNEL,
        (struct filter){.events = EVENTS_FOR_PEOPLE | EVENT_BIT(EVENT_INCIDENT) | EVENTS_HEALTH});
    add_route_for(settings, GROUPING_PER_OWNER, default_filter_of_owners());
    add_route_for(settings, GROUPING_PER_OWNER, default_filter_of_sessions());
    add_route_for(settings, GROUPING_PER_OWNER, default_filter_of_good_news());
    add_route_for(settings, GROUPING_NONE,
                  (struct filter){.events = EVENTS_FAILURES | EVENTS_HEALTH});
}
