/* A job can have several partitions. A glob matches if it matches any of them, whether it
 * includes or excludes. An unknown value is simply one that is never offered. */
#include "daemon/settings/filter.h"
#include "common/base/text.h"
#include "common/model/cause.h"

#include <fnmatch.h>
#include <inttypes.h>

enum {
    MAX_PATH_SPACES = 16
};

struct glob_match {
    const struct strings *globs;
    int flags; /* for fnmatch */
    bool included;
    bool excluded;
};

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

static bool passes(const struct glob_match *match)
{
    bool only_exclusions = true;

    for (size_t i = 0; i < match->globs->count; i++)
        only_exclusions &= match->globs->items[i][0] == '!';
    return !match->excluded && (match->included || only_exclusions);
}

static bool value_passes(const struct strings *globs, const char *value, int flags)
{
    struct glob_match match = {.globs = globs, .flags = flags};

    offer(&match, value);
    return passes(&match);
}

/* For an owner's groups, and for a job that has not started, which lists every partition that it
 * may run in. */
static bool list_passes(const struct strings *globs, const char *list)
{
    struct glob_match match = {.globs = globs};
    struct strings items = {0};

    if (list && globs->count > 0)
        strings_add_split(&items, list);
    for (size_t i = 0; i < items.count; i++)
        offer(&match, items.items[i]);
    strings_free(&items);
    return passes(&match);
}

/* Slurm prints a script's arguments after its path, which may itself hold a space. */
static bool command_passes(const struct strings *globs, const char *command)
{
    struct glob_match match = {.globs = globs};
    char *start = globs->count > 0 ? xstrdup(command) : NULL;
    char *space = start;

    for (int i = 0; i < MAX_PATH_SPACES && space && (space = strchr(space, ' ')); i++) {
        *space = '\0';
        offer(&match, start);
        *space++ = ' ';
    }
    offer(&match, start);
    free(start);
    return passes(&match);
}

static bool is_cancellation(const struct event *event)
{
    if (event->tasks)
        return event->tasks->cancelled > 0 && event->tasks->failed == 0;
    return event->kind == EVENT_CANCELLED;
}

/* Accounting names root for what Slurm cancels itself. NULL if it is not known. */
static const char *canceller_of(const struct filter *filter, const struct event *event)
{
    const struct snapshot *job = &event->snapshot;

    if (filter->cancelled_by.count == 0 || !is_cancellation(event))
        return NULL;
    if (!job->cancelled_by)
        return text_equal(job->reason, "DependencyNeverSatisfied") ? "system"
               : filter->assumes_owner                             ? "owner"
                                                                   : NULL;
    return text_equal(job->cancelled_by, job->user) ? "owner"
           : text_equal(job->cancelled_by, "root")  ? "system"
                                                    : "other";
}

static bool nodes_pass(const struct node_filter *filter, const struct event *event)
{
    const char *lists[] = {event_kinds[event->kind].about == ABOUT_NODE ? event->subject : NULL,
                           event->snapshot.failed_node, event->snapshot.nodes,
                           event->snapshot.left_nodes};

    return node_filter_passes(filter, lists, ARRAY_SIZE(lists));
}

static bool exit_code_passes(const struct strings *globs, int64_t code)
{
    struct label text = label_printf("%" PRId64, code);

    return value_passes(globs, code == UNKNOWN ? NULL : text.text, 0);
}

const char *filter_excluding_person_key(const struct filter *filter, const struct event *event)
{
    if (!value_passes(&filter->user, event->snapshot.user, 0))
        return "user";
    return list_passes(&filter->group, event->owner_groups) ? NULL : "group";
}

const char *filter_excluding_owner_key(const struct filter *filter, const struct event *event)
{
    const char *key = filter_excluding_person_key(filter, event);

    if (!value_passes(&filter->cluster, event->cluster, 0))
        return "cluster";
    return key || value_passes(&filter->account, event->snapshot.account, 0) ? key : "account";
}

const char *filter_excluding_job_key(const struct filter *filter, const struct event *event)
{
    const struct snapshot *job = &event->snapshot;
    const char *key = filter_excluding_owner_key(filter, event);

    if (key)
        return key;
    if (!list_passes(&filter->partition, job->partition))
        return "partition";
    if (!value_passes(&filter->qos, job->qos, 0))
        return "qos";
    if (!value_passes(&filter->name, job->name, 0))
        return "name";
    if (!nodes_pass(&filter->node_filter, event))
        return "node";
    if (!value_passes(&filter->comment, job->comment, 0))
        return "comment";
    if (!command_passes(&filter->command, job->command))
        return "command";
    if (!value_passes(&filter->work_dir, job->work_dir, 0))
        return "work_dir";
    if (filter->interactive == (job->interactive == 1 ? INTERACTIVE_NO : INTERACTIVE_YES))
        return "interactive";
    return NULL;
}

const char *filter_excluding_key(const struct filter *filter, const struct event *event)
{
    const struct snapshot *job = &event->snapshot;

    if (!event_kind_in(event->kind, filter->events))
        return "events";
    if (event_kind_in(event->kind, EVENTS_HEALTH))
        return NULL;

    const char *key = filter_excluding_job_key(filter, event);

    if (key)
        return key;
    if (!value_passes(&filter->from, event->job.previous_state, FNM_CASEFOLD))
        return "from";
    if (!value_passes(&filter->previous_state, event->job.previous_state, FNM_CASEFOLD))
        return "previous_state";
    if (!value_passes(&filter->cancelled_by, canceller_of(filter, event), FNM_CASEFOLD))
        return "cancelled_by";
    if (!exit_code_passes(&filter->exit_code, job->exit_code))
        return "exit_code";
    if (filter->cause.count > 0 &&
        !value_passes(&filter->cause, event_has_job(event) ? cause_of(event).id : NULL, 0))
        return "cause";
    if (filter->min_runtime_ms > 0 &&
        job->sample.run_seconds < (filter->min_runtime_ms + SECOND_MS - 1) / SECOND_MS)
        return "min_runtime";
    return NULL;
}
