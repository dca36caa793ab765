/* A job can have several hosts or partitions. A glob matches if it matches any of them, whether it
 * includes or excludes. An unknown value is simply one that is never offered. */
#include "route/filter.h"

#include <fnmatch.h>
#include <inttypes.h>

#include "model/hostlist.h"
#include "route/route.h"

struct verdict {
    const struct strings *globs;
    int flags; /* for fnmatch */
    bool included;
    bool excluded;
};

/* Returns true once no further value can change the verdict. */
static bool offer(void *context, const char *value)
{
    struct verdict *verdict = context;

    for (size_t i = 0; value && *value && i < verdict->globs->count; i++) {
        const char *glob = verdict->globs->items[i];

        if (glob[0] == '!')
            verdict->excluded |= fnmatch(glob + 1, value, verdict->flags) == 0;
        else if (!verdict->included)
            verdict->included = fnmatch(glob, value, verdict->flags) == 0;
    }
    return verdict->excluded;
}

static bool passes(const struct verdict *verdict)
{
    bool only_exclusions = true;

    for (size_t i = 0; i < verdict->globs->count; i++)
        only_exclusions &= verdict->globs->items[i][0] == '!';
    return !verdict->excluded && (verdict->included || only_exclusions);
}

static bool value_passes(const struct strings *globs, const char *value, int flags)
{
    struct verdict verdict = {.globs = globs, .flags = flags};

    offer(&verdict, value);
    return passes(&verdict);
}

/* A job that has not started lists every partition that it may run in. */
static bool partitions_pass(const struct strings *globs, const char *list)
{
    struct verdict verdict = {.globs = globs};
    struct strings partitions = {0};

    if (list && globs->count > 0)
        strings_add_split(&partitions, list);
    for (size_t i = 0; i < partitions.count; i++)
        offer(&verdict, partitions.items[i]);
    strings_free(&partitions);
    return passes(&verdict);
}

static bool nodes_pass(const struct strings *globs, const struct event *event)
{
    struct verdict verdict = {.globs = globs};

    if (globs->count == 0)
        return true;
    if (event->kind == EVENT_NODE_SUSPECT)
        offer(&verdict, event->subject);
    hostlist_each(event->snapshot.nodes, offer, &verdict);
    hostlist_each(event->snapshot.failed_node, offer, &verdict);
    return passes(&verdict);
}

static bool exit_code_passes(const struct strings *globs, int64_t code)
{
    struct label text = label_printf("%" PRId64, code);

    return value_passes(globs, code == UNKNOWN ? NULL : text.text, 0);
}

const char *filter_excluding_key(const struct filter *filter, const struct event *event)
{
    const struct snapshot *job = &event->snapshot;

    if (!event_kind_in(event->kind, filter->events))
        return "events";
    if (event_kind_in(event->kind, EVENTS_HEALTH))
        return NULL;
    if (!value_passes(&filter->cluster, event->cluster, 0))
        return "cluster";
    if (!value_passes(&filter->user, job->user, 0))
        return "user";
    if (!value_passes(&filter->account, job->account, 0))
        return "account";
    if (!partitions_pass(&filter->partition, job->partition))
        return "partition";
    if (!value_passes(&filter->qos, job->qos, 0))
        return "qos";
    if (!value_passes(&filter->name, job->name, 0))
        return "name";
    if (!nodes_pass(&filter->node, event))
        return "node";
    if (!value_passes(&filter->from, event->job.previous_state, FNM_CASEFOLD))
        return "from";
    if (!exit_code_passes(&filter->exit_code, job->exit_code))
        return "exit_code";
    if (filter->min_runtime_ms > 0 &&
        job->sample.run_seconds < (filter->min_runtime_ms + SECOND_MS - 1) / SECOND_MS)
        return "min_runtime";
    return NULL;
}

bool filter_matches(const struct filter *filter, const struct event *event)
{
    return filter_excluding_key(filter, event) == NULL;
}
