#include "daemon/route/job_scope.h"

#include "common/base/buffer.h"
#include "daemon/route/route.h"
#include "daemon/settings/placeholder.h"

static bool takes_jobs(const struct route_settings *route)
{
    return route->filter.events & (EVENTS_ENDS | event_set_about(ABOUT_JOB));
}

/* The item of the route's `to` that may name the destination, or NULL. */
static const char *item_for(const struct route_settings *route, const char *destination)
{
    if (strings_contain(&route->to, destination))
        return destination;
    for (size_t i = 0; i < route->to.count; i++)
        if (placeholder_pattern_fits(route->to.items[i], destination))
            return route->to.items[i];
    return NULL;
}

static void describe_route(const struct route_settings *route, const char *destination,
                           bool minimal, struct buffer *out)
{
    struct span word = placeholder_next(item_for(route, destination));
    struct buffer keys = {0};

    filter_describe(&route->filter, FILTER_PERSON, FILTER_JOB, minimal, &keys);
    if (word.start)
        buffer_printf_item(&keys, " and ", "the %.*s of %s", (int)span_length(word), word.start,
                           destination);
    if (route->unmatched)
        buffer_add_item(&keys, " and ", "what no other route takes");
    buffer_add(out, buffer_text(&keys));
    buffer_free(&keys);
}

struct job_scope job_scope_of(const struct settings *settings,
                              const struct destination_settings *destination)
{
    struct job_scope scope = {settings, .destination = destination};

    for (const struct route_settings *route = settings->routes;
         route < settings->routes + settings->route_count; route++) {
        const char *item = takes_jobs(route) ? item_for(route, destination->name) : NULL;

        if (!item)
            continue;

        bool selects_all = !filter_picks_jobs(&route->filter) && !placeholder_next(item).start &&
                           !route->unmatched;

        if (selects_all) {
            job_scope_free(&scope);
            scope.is_routed = true;
            break;
        }
        scope.is_routed = true;
        scope.routes = array_grow(scope.routes, scope.count, sizeof(struct route_settings *));
        scope.routes[scope.count++] = route;
    }
    return scope;
}

void job_scope_free(struct job_scope *scope)
{
    free(scope->routes);
    *scope = (struct job_scope){0};
}

/* True if the route sends the event's job to that destination; with NULL, to any. */
static bool selects(const struct settings *settings, const struct route_settings *route,
                    const struct destination_settings *destination, const struct event *event)
{
    return takes_jobs(route) && filter_passes(&route->filter, FILTER_JOB, event) &&
           route_names_destination(settings, &route->to, event, destination);
}

static bool is_matched(const struct settings *settings, const struct event *event)
{
    for (size_t i = 0; i < settings->route_count; i++)
        if (selects(settings, &settings->routes[i], NULL, event) &&
            route_keeps_from_unmatched(settings, &settings->routes[i], event))
            return true;
    return false;
}

bool job_scope_holds(const struct job_scope *scope, const struct event *event)
{
    for (size_t i = 0; i < scope->count; i++)
        if (selects(scope->settings, scope->routes[i], scope->destination, event) &&
            !(scope->routes[i]->unmatched && is_matched(scope->settings, event)))
            return true;
    return scope->count == 0;
}

bool job_scope_may_hold_cluster(const struct job_scope *scope, const char *cluster)
{
    for (size_t i = 0; i < scope->count; i++) {
        const struct filter_condition *condition =
            filter_find(&scope->routes[i]->filter, "cluster");

        if (!condition || condition->key->passes(condition, &(struct event){.cluster = cluster}))
            return true;
    }
    return scope->count == 0;
}

static bool route_goes_only_by(const struct route_settings *route, const char *keys)
{
    for (size_t i = 0; i < route->filter.count; i++) {
        const struct filter_key *key = route->filter.conditions[i].key;

        if (key->level <= FILTER_JOB && !span_in_list(span_of(key->setting.name), keys))
            return false;
    }
    for (size_t i = 0; i < route->to.count; i++)
        for (struct span word = placeholder_next(route->to.items[i]); word.start;
             word = placeholder_next(word.end))
            if (!span_in_list(word, keys))
                return false;
    return true;
}

bool job_scope_goes_only_by(const struct job_scope *scope, const char *keys)
{
    const struct settings *settings = scope->settings;

    for (size_t i = 0; i < scope->count; i++) {
        if (!route_goes_only_by(scope->routes[i], keys))
            return false;
        /* What no other route takes depends on them all. */
        for (size_t j = 0; scope->routes[i]->unmatched && j < settings->route_count; j++)
            if (takes_jobs(&settings->routes[j]) && !route_goes_only_by(&settings->routes[j], keys))
                return false;
    }
    return true;
}

char *job_scope_describe(const struct job_scope *scope, bool minimal)
{
    struct buffer out = {0};

    for (size_t i = 0; i < scope->count; i++) {
        buffer_separate(&out, ", or ");
        describe_route(scope->routes[i], scope->destination->name, minimal, &out);
    }
    return scope->count > 0 ? buffer_take(&out) : xstrdup("the whole cluster");
}
