#include "daemon/deliver/workflow_groups.h"

#include <inttypes.h>

#include "common/base/map.h"
#include "common/base/text.h"
#include "daemon/deliver/workflow_summary.h"
#include "daemon/route/job_scope.h"
#include "daemon/store/events.h"
#include "daemon/store/receipts.h"
#include "daemon/store/workflows.h"

/* After quiet hours a group is closed a little early, so a look is never nearer than this. */
#define SOONEST_LOOK_MS (DELAY_SLACK_MS + SECOND_MS)

static const char *key_of(struct cycle *cycle, int64_t workflow)
{
    return cycle_printf(cycle, "%" PRId64, workflow);
}

/* Returns false unless the event is a step's failure, on a route that sums those up. */
static bool find_group(struct cycle *cycle, const struct event *event,
                       const struct route_settings *route, const char *destination,
                       struct delivery_group *group)
{
    if (!event_kind_in(event->kind, STEP_FAILURES) || event_is_planned(event) ||
        event->snapshot.array_job_id || route->each_task || route->each_step)
        return false;

    int64_t workflow = workflows_find(cycle->store, event->cluster, &event->snapshot);

    if (workflow == UNKNOWN)
        return false;
    *group = group_latest(cycle, GROUP_KIND_WORKFLOW, destination, group_shared_route(route),
                          key_of(cycle, workflow));
    /* What it held was dropped or given up. */
    if (group->message != UNKNOWN) {
        group_renew(group);
        group->news_ms = UNKNOWN;
    }
    group->owner = event->snapshot.user ? event->snapshot.user : "";
    group->is_open = true;
    group->rank = RANK_SUMMARY;
    return true;
}

/* Ctrl-C makes a launcher cancel its jobs. Without accounting, Slurm does not say who did. */
static bool may_be_owners_cancel(const struct event *event)
{
    const struct snapshot *job = &event->snapshot;

    return event->kind == EVENT_CANCELLED &&
           (!job->cancelled_by || text_equal(job->cancelled_by, job->user));
}

bool workflow_groups_take(struct cycle *cycle, const struct event *event,
                          const struct route_settings *route, const char *destination)
{
    struct delivery_group group;

    /* A step that exited with 0 after an error does not keep a real failure waiting. */
    return find_group(cycle, event, route, destination, &group) &&
           (may_be_owners_cancel(event) ||
            (group.kinds_seen & (EVENTS_FAILURES | EVENT_BIT(event->kind))));
}

/* When the summary goes even if the run has not gone quiet. */
static int64_t limit_of(const struct delivery_group *group)
{
    return (group->news_ms == UNKNOWN ? group->earliest_ms : group->news_ms) + SUMMARY_WAIT_MS;
}

static void look_at(struct cycle *cycle, struct delivery_group *group, int64_t look_ms)
{
    look_ms = MAX(MIN(look_ms, limit_of(group)), group->earliest_ms);
    group->delay = DELAY_NONE;
    group_schedule(cycle, group, MAX(look_ms, cycle->now_ms + SOONEST_LOOK_MS));
}

static void keep_watch(struct cycle *cycle, struct delivery_group *group)
{
    if (!group_is_waiting(group))
        look_at(cycle, group, cycle->now_ms + cycle->settings->workflow_quiet_ms);
}

static void note_news(struct cycle *cycle, struct delivery_group *group)
{
    if (group->news_ms == UNKNOWN)
        group->news_ms = cycle->now_ms;
    keep_watch(cycle, group);
}

void workflow_groups_add(struct cycle *cycle, const struct event *event,
                         const struct route_settings *route, struct delivery *delivery)
{
    struct delivery_group group;

    if (!find_group(cycle, event, route, delivery->destination, &group))
        return;
    if (delivery->mention)
        group.mention = delivery->mention;
    note_news(cycle, &group);
    group_add(cycle, &group, delivery);
}

/* The retry may have been read before the failure, so the run is looked at in any case. */
void workflow_groups_note_first(struct cycle *cycle, const struct event *event,
                                const struct route_settings *route, const struct delivery *delivery,
                                int64_t ready_ms)
{
    struct delivery_group group;

    if (!find_group(cycle, event, route, delivery->destination, &group))
        return;
    if (delivery->mention)
        group.mention = delivery->mention;
    group.kinds_seen |= EVENT_BIT(event->kind);
    group.earliest_ms = MAX(group.earliest_ms, ready_ms);
    keep_watch(cycle, &group);
    groups_save(cycle->store, &group);
}

void workflow_groups_note_retry(struct cycle *cycle, int64_t workflow)
{
    struct group_list open =
        groups_open(cycle->store, GROUP_KIND_WORKFLOW, key_of(cycle, workflow), &cycle->texts);

    for (struct delivery_group *group = open.items; group < open.items + open.count; group++) {
        note_news(cycle, group);
        groups_save(cycle->store, group);
    }
    free(open.items);
}

/* True if the failure was sent to the group's destination or is still owed there. `route` is then
 * the route that it took, if that is known. */
static bool has_heard(struct cycle *cycle, const struct delivery_group *group,
                      const struct event *failure, const char **route)
{
    struct delivery delivery;

    if (!deliveries_find(cycle->store, failure->sequence, group->destination, &delivery,
                         &cycle->texts))
        return receipts_name(cycle->store, &failure->id, group->destination);

    int64_t message = groups_load(cycle->store, delivery.group_id, &cycle->texts).message;
    enum message_state state =
        message == UNKNOWN ? MESSAGE_TRYING : messages_state(cycle->store, message);

    *route = delivery.route;
    return state != MESSAGE_DROPPED && state != MESSAGE_GIVEN_UP;
}

/* The route by which the group's destination is to get a summary; or NULL if that would hold no
 * news. A retry's success is news only where the failure went, and is not muted now. */
static const char *find_route_of_news(struct cycle *cycle, const struct delivery_group *group,
                                      const struct workflow *workflow,
                                      const struct step_jobs *failed)
{
    struct delivery waiting;
    bool is_found = false;
    const char *route = group->route;

    if (deliveries_first_in(cycle->store, group->id, &waiting, &cycle->texts))
        return waiting.route;
    for (size_t i = 0; i < failed->count && !is_found; i++) {
        if (!failed->items[i].is_news)
            continue;

        struct event *failure =
            workflow_summary_load_failure(cycle->store, workflow->cluster, failed->items[i].job_id);

        is_found = failure && has_heard(cycle, group, failure, &route) &&
                   !cycle_mutes(cycle, failure, group->destination);
        event_destroy(failure);
    }
    return is_found ? route : NULL;
}

static bool is_routed(struct cycle *cycle, const struct delivery_group *group,
                      const struct job_scope *scope, const struct workflow *workflow,
                      const char *job_id)
{
    struct event *failure = workflow_summary_load_failure(cycle->store, workflow->cluster, job_id);
    const char *route;
    bool is_found = failure && ((scope->is_routed && job_scope_holds(scope, failure)) ||
                                has_heard(cycle, group, failure, &route));

    event_destroy(failure);
    return is_found;
}

/* The steps of one run may differ in account or partition, and so go to different channels. A
 * channel keeps the failures that its routes select, and any that came to it in another way, as
 * by a route that has since left the settings. */
static void keep_routed_failures(struct cycle *cycle, const struct delivery_group *group,
                                 const struct workflow *workflow, struct step_jobs *failed)
{
    if (cycle_grouping_of(cycle, group->destination) != GROUPING_CHANNEL)
        return;

    const struct destination_settings *destination =
        settings_find_destination(cycle->settings, group->destination);
    struct job_scope scope = {0};

    if (destination)
        scope = job_scope_of(cycle->settings, destination);
    if (scope.is_routed && scope.count == 0)
        return;

    struct map kept_work = {0};
    size_t kept = 0;

    for (size_t i = 0; i < failed->count; i++) {
        struct step_job job = failed->items[i];

        if (!is_routed(cycle, group, &scope, workflow, job.job_id))
            continue;
        /* The newest come first, and a later failure of this work may have been left out. */
        job.is_latest = !map_find(&kept_work, MAP_KEY(job.work));
        map_get(&kept_work, MAP_KEY(job.work), 0);
        failed->items[kept++] = job;
    }
    map_free(&kept_work);
    failed->count = kept;
    job_scope_free(&scope);
}

/* Another route's group may have brought the same summary. If that is about to go, this group's
 * failures go with it. */
static void show_once(struct cycle *cycle, const struct delivery_group *group,
                      struct delivery *summary)
{
    struct delivery earlier;

    if (!deliveries_find(cycle->store, summary->event, group->destination, &earlier,
                         &cycle->texts)) {
        deliveries_save(cycle->store, summary, group->id);
        return;
    }

    struct delivery_group other = groups_load(cycle->store, earlier.group_id, &cycle->texts);

    if (other.kind == GROUP_KIND_WORKFLOW && group_is_waiting(&other) &&
        other.due_ms <= cycle->now_ms + DELAY_SLACK_MS && group->earliest_ms <= other.due_ms)
        groups_merge(cycle->store, group->id, other.id);
}

/* Shows the summary in the group, if its destination has news. */
static void add_summary(struct cycle *cycle, const struct delivery_group *group,
                        const struct workflow *workflow)
{
    struct strings texts = {0};
    struct step_jobs failed = workflows_troubled_jobs(cycle->store, workflow->id, &texts);
    struct delivery delivery = {.event = UNKNOWN,
                                .destination = group->destination,
                                .mention = group->mention,
                                .added_ms = cycle->now_ms,
                                .group_id = UNKNOWN,
                                .told_by = UNKNOWN};

    retries_find(&failed, group->known_change);
    keep_routed_failures(cycle, group, workflow, &failed);
    delivery.route = find_route_of_news(cycle, group, workflow, &failed);
    if (delivery.route)
        delivery.event = workflow_summary_raise(cycle, workflow, &failed, group->destination);
    if (delivery.event != UNKNOWN)
        show_once(cycle, group, &delivery);
    free(failed.items);
    strings_free(&texts);
}

/* An empty group takes its place, so that the run's next failure is not a first one. */
static void close_group(struct cycle *cycle, struct delivery_group *group, int64_t known_change)
{
    struct delivery_group closed = *group;

    closed.key = NULL;
    closed.is_open = false;
    group_schedule(cycle, &closed, MAX(cycle->now_ms, closed.earliest_ms));
    groups_save(cycle->store, &closed);
    groups_note_leaving(cycle->store, closed.id);
    if (!group->key)
        return;
    group_renew(group);
    group->news_ms = UNKNOWN;
    group->known_change = known_change;
    groups_save(cycle->store, group);
}

void workflow_groups_close(struct cycle *cycle, struct delivery_group *group)
{
    /* It was given up and queued again, and the run has begun another group meanwhile. */
    if (!group->key) {
        close_group(cycle, group, UNKNOWN);
        return;
    }

    struct workflow workflow =
        workflows_load(cycle->store, span_number(span_of(group->key)), &cycle->texts);
    int64_t active_ms = workflow.is_live ? cycle->now_ms : workflow.changed_ms;
    int64_t quiet_ms = active_ms + cycle->settings->workflow_quiet_ms;

    /* While the daemon was stopped, the run only seemed quiet. */
    if (cycle->is_catching_up || MIN(quiet_ms, limit_of(group)) > cycle->now_ms) {
        look_at(cycle, group, quiet_ms);
        groups_save(cycle->store, group);
        return;
    }
    add_summary(cycle, group, &workflow);
    close_group(cycle, group, workflow.changes);
}
