#include "route/job_scope.h"

#include "common/buffer.h"
#include "route/filter.h"

/* Appends the keys of filter_excluding_job_key that are set. */
static void describe_filter(const struct filter *filter, bool minimal, struct buffer *out)
{
    const struct {
        const char *key;
        const struct strings *items;
    } keys[] = {
        {"cluster", &filter->cluster},     {"user", &filter->user}, {"account", &filter->account},
        {"partition", &filter->partition}, {"QOS", &filter->qos},   {"name", &filter->name},
        {"node", &filter->node},
    };
    const char *separator = "";

    for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
        if (keys[i].items->count == 0)
            continue;

        char *items = strings_join(keys[i].items, ", ");

        buffer_printf(out, "%s%s %s", separator, keys[i].key,
                      minimal && keys[i].items == &filter->name ? "(not shown)" : items);
        separator = " and ";
        free(items);
    }
}

static bool selects_all(const struct filter *filter)
{
    struct buffer keys = {0};

    describe_filter(filter, false, &keys);

    bool all = keys.length == 0;

    buffer_free(&keys);
    return all;
}

struct job_scope job_scope_of(const struct settings *settings, const char *destination)
{
    struct job_scope scope = {0};

    for (size_t i = 0; i < settings->route_count; i++) {
        const struct route_settings *route = &settings->routes[i];

        if (!strings_contain(&route->to, destination) ||
            !(route->filter.events & (EVENTS_ENDS | event_set_about(ABOUT_JOB))))
            continue;
        if (selects_all(&route->filter)) {
            job_scope_free(&scope);
            break;
        }
        scope.filters = array_grow(scope.filters, scope.count, sizeof(struct filter *));
        scope.filters[scope.count++] = &route->filter;
    }
    return scope;
}

void job_scope_free(struct job_scope *scope)
{
    free(scope->filters);
    *scope = (struct job_scope){0};
}

bool job_scope_holds(const struct job_scope *scope, const struct event *event)
{
    for (size_t i = 0; i < scope->count; i++)
        if (!filter_excluding_job_key(scope->filters[i], event))
            return true;
    return scope->count == 0;
}

char *job_scope_describe(const struct job_scope *scope, bool minimal)
{
    struct buffer out = {0};

    for (size_t i = 0; i < scope->count; i++) {
        buffer_separate(&out, ", or ");
        describe_filter(scope->filters[i], minimal, &out);
    }
    return scope->count > 0 ? buffer_take(&out) : xstrdup("the whole cluster");
}
