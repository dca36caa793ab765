/* An array that is named by its id is summed up. A task that is named by itself is told alone, and
 * its array has no summary, since the collector captures none of the other tasks. The same
 * goes for a workflow's step. */
#include "cli/follow/routes.h"

#include "common/model/array.h"
#include "daemon/settings/default_routes.h"

#define NAMED_WINDOW_MS (5 * SECOND_MS) /* the command ends only after its digest */
#define ALL_ENDS (EVENTS_ENDS | NAMES_FAILED | NAMES_TIMEOUT)

/* In both conditions, the globs are the labels of the named jobs. */
static bool is_named_whole(const struct filter_condition *condition, const struct event *event)
{
    const char *array = event->snapshot.array_job_id;

    return !array || strings_contain(&condition->globs, array);
}

static bool is_named_task(const struct filter_condition *condition, const struct event *event)
{
    const struct snapshot *job = &event->snapshot;

    if (!is_named_whole(condition, event))
        return true;
    for (size_t i = 0; job->array_job_id && i < condition->globs.count; i++) {
        struct span task = span_of(condition->globs.items[i]);

        if (span_is(span_split(&task, '_'), job->array_job_id) && task.start &&
            task_list_holds(job->array_task_id, span_number(task)))
            return true;
    }
    return false;
}

static const struct filter_key whole_key = {.setting.name = "its rule on named jobs and arrays",
                                            .level = FILTER_JOB,
                                            .passes = is_named_whole};
static const struct filter_key task_key = {
    .setting.name = "its rule on named tasks", .level = FILTER_JOB, .passes = is_named_task};

static bool is_awaited(const struct filter_condition *condition, const struct event *event)
{
    (void)condition;
    return event_is_awaited_by_comment(event);
}

static const struct filter_key awaited_key = {
    .setting.name = "its rule on jobherald:notify", .level = FILTER_OUTCOME, .passes = is_awaited};

static bool is_not_quiet(const struct filter_condition *condition, const struct event *event)
{
    (void)condition;
    return event->snapshot.quiet <= 0;
}

static const struct filter_key quiet_key = {
    .setting.name = "its rule on jobherald:quiet", .level = FILTER_JOB, .passes = is_not_quiet};

static struct route_settings *add_route_to_all(struct settings *settings, const char *name)
{
    struct route_settings *route = settings_add_section(settings, SECTION_ROUTE, name);

    for (size_t i = 0; i < settings->destination_count; i++)
        strings_add(&route->to, settings->destinations[i].name);
    return route;
}

/* Every destination of `follow` is the owner's own, though its type may be a channel's. */
static void add_default_route(struct settings *settings, struct filter filter)
{
    filter_add(&filter, (struct filter_condition){&quiet_key, .choice = CHOICE_YES});
    add_route_to_all(settings, "default")->filter = filter;
}

/* A job that is named is told however it ends, so no default condition applies. */
static void add_named_routes(struct settings *settings, const struct strings *named, int64_t kinds)
{
    struct route_settings *tasks = add_route_to_all(settings, "tasks");

    tasks->filter.events = (kinds | ALL_ENDS) & ~EVENT_BIT(EVENT_ARRAY_FINISHED);
    filter_add(&tasks->filter, (struct filter_condition){&task_key, .globs = strings_copy(named)});
    tasks->group_window_ms = NAMED_WINDOW_MS;
    tasks->each_task = true;

    struct route_settings *others = add_route_to_all(settings, "default");

    others->filter.events = kinds | ALL_ENDS | EVENT_BIT(EVENT_ARRAY_FINISHED);
    filter_add(&others->filter,
               (struct filter_condition){&whole_key, .globs = strings_copy(named)});
    others->group_window_ms = NAMED_WINDOW_MS;
    others->each_step = true;
}

/* `follow` has no `me notify`, whose route the comment takes at a site. */
static void add_notify_route(struct settings *settings)
{
    struct route_settings *route = add_route_to_all(settings, "notify");

    route->filter.events = ALL_ENDS | EVENT_BIT(EVENT_ARRAY_FINISHED) | EVENT_BIT(EVENT_VANISHED);
    filter_add(&route->filter, (struct filter_condition){&awaited_key, .choice = CHOICE_YES});
}

void routes_add_for_jobs(struct settings *settings, const struct strings *named, int64_t events)
{
    struct filter filter = default_filter_of_owners();

    if (events != 0)
        filter.events = events & ~EVENTS_HEALTH;
    if (named->count == 0) {
        add_default_route(settings, filter);
        if (events == 0)
            add_default_route(settings, default_filter_of_good_news());
        add_notify_route(settings);
    } else {
        add_named_routes(settings, named, filter.events);
        filter_free(&filter);
    }
    if (events == 0)
        add_default_route(settings, default_filter_of_sessions());
}

void routes_add_for_health(struct settings *settings, const char *only)
{
    struct route_settings *route = add_route_to_all(settings, "health");

    route->filter.events = EVENTS_HEALTH;
    if (!only)
        return;
    strings_free(&route->to);
    strings_add(&route->to, only);
}
