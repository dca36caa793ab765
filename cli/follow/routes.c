/* An array that is named by its id is summed up. A task that is named by itself is told alone, and
 * its array has no summary, since the collector captures none of the other tasks. */
#include "cli/follow/routes.h"

#include "common/model/array.h"
#include "daemon/settings/default_routes.h"

#define NAMED_WINDOW_MS (5 * SECOND_MS) /* the command ends only after its digest */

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

static struct route_settings *add_route_to_all(struct settings *settings, const char *name)
{
    struct route_settings *route = settings_add_section(settings, SECTION_ROUTE, name);

    for (size_t i = 0; i < settings->destination_count; i++)
        strings_add(&route->to, settings->destinations[i].name);
    return route;
}

/* A job that is named is told however it ends, so no default condition applies. */
static void add_named_routes(struct settings *settings, const struct strings *named, int64_t kinds)
{
    struct route_settings *tasks = add_route_to_all(settings, "tasks");

    tasks->filter.events = (kinds | EVENTS_ENDS) & ~EVENT_BIT(EVENT_ARRAY_FINISHED);
    filter_add(&tasks->filter, (struct filter_condition){&task_key, .globs = strings_copy(named)});
    tasks->group_window_ms = NAMED_WINDOW_MS;
    tasks->each_task = true;

    struct route_settings *others = add_route_to_all(settings, "default");

    others->filter.events = kinds | EVENTS_ENDS | EVENT_BIT(EVENT_ARRAY_FINISHED);
    filter_add(&others->filter,
               (struct filter_condition){&whole_key, .globs = strings_copy(named)});
    others->group_window_ms = NAMED_WINDOW_MS;
}

void routes_add_for_jobs(struct settings *settings, const struct strings *named, int64_t events)
{
    struct filter filter = default_filter_of_owners();

    if (events != 0)
        filter.events = events & ~EVENTS_HEALTH;
    if (named->count == 0) {
        add_route_to_all(settings, "default")->filter = filter;
        return;
    }
    add_named_routes(settings, named, filter.events);
    filter_free(&filter);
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
