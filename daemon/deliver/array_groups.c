#include "daemon/deliver/array_groups.h"

#include <strings.h>

#include "daemon/deliver/doom.h"
#include "daemon/store/arrays.h"
#include "daemon/store/events.h"
#include "daemon/store/receipts.h"

#define SUCCESSES_WAIT_MS DAY_MS

/* The events that tell how a task went. */
#define OUTCOMES (EVENTS_ENDS | EVENT_BIT(EVENT_COMPLETED_WITH_ERRORS))
#define FAILURES (OUTCOMES & ~EVENT_BIT(EVENT_COMPLETED) & ~EVENT_BIT(EVENT_CANCELLED))
/* Among a group's kinds_seen: its destination has had the array's warning. */
#define WARNED EVENT_BIT(EVENT_ARRAY_DOOMED)

bool array_groups_take(const struct route_settings *route, const struct event *event)
{
    const int64_t kinds = OUTCOMES | EVENT_BIT(EVENT_STARTED);
    const struct snapshot *job = &event->snapshot;
    bool asks_for_tasks = route->follow_mail_type && job->mail_events != UNKNOWN &&
                          (job->mail_events & MAIL_ARRAY_TASKS);

    return job->array_job_id && event_kind_in(event->kind, kinds) && !route->each_task &&
           !asks_for_tasks;
}

static const char *key_of(struct cycle *cycle, const char *cluster, const char *array_id)
{
    return cycle_printf(cycle, "%s\n%s", cluster, array_id);
}

static struct group_list open_groups(struct cycle *cycle, const char *key)
{
    return groups_open(cycle->store, GROUP_KIND_ARRAY, key, &cycle->texts);
}

static struct delivery_group open_group(struct cycle *cycle, const struct event *event,
                                        const struct route_settings *route, const char *destination)
{
    const char *key = key_of(cycle, event->cluster, event->snapshot.array_job_id);
    struct delivery_group group =
        group_latest(cycle, GROUP_KIND_ARRAY, destination, route->name, key);
    const char *owner = event->snapshot.user ? event->snapshot.user : "";
    /* An array that never finished leaves an empty group, and Slurm may use its id again. */
    bool is_left_over = *owner && strcmp(group.owner, owner) != 0 && !group_is_waiting(&group);

    if (group.is_open && group.message == UNKNOWN && !is_left_over)
        return group;
    group = groups_blank(GROUP_KIND_ARRAY, destination);
    group.route = route->name;
    group.key = key;
    group.owner = owner;
    group.is_open = true;
    group.rank = RANK_SUMMARY;
    return group;
}

bool array_groups_is_first(struct cycle *cycle, const struct event *task,
                           const struct route_settings *route, const char *destination)
{
    if (task->kind == EVENT_STARTED)
        return !event_kind_in(EVENT_STARTED,
                              open_group(cycle, task, route, destination).kinds_seen);
    /* Slurm's own mail says nothing of an array's failures until its end. */
    return event_kind_in(task->kind, FAILURES) && !route->follow_mail_type &&
           !(open_group(cycle, task, route, destination).kinds_seen & FAILURES);
}

static void note_event(struct delivery_group *group, const struct event *event,
                       const struct delivery *delivery)
{
    group->kinds_seen |= EVENT_BIT(event->kind) & ~WARNED;
    if (delivery->mention)
        group->mention = delivery->mention;
}

void array_groups_note_first(struct cycle *cycle, const struct event *task,
                             const struct route_settings *route, const struct delivery *delivery,
                             int64_t ready_ms)
{
    struct delivery_group group = open_group(cycle, task, route, delivery->destination);

    note_event(&group, task, delivery);
    if (task->kind != EVENT_STARTED)
        group.earliest_ms = MAX(group.earliest_ms, ready_ms);
    groups_save(cycle->store, &group);
}

/* One destination's open groups of an array, and the summary that is to close them. */
struct closing {
    struct cycle *cycle;
    struct delivery_group *groups;
    size_t count;
    const struct event *summary;
    int64_t sequence;
};

/* A group that holds tasks needs the summary, whatever is muted. An empty group wants it if its
 * route has seen a task end, unless the array has only that task or its failures are muted. */
static bool wants_summary(const struct closing *closing, const struct delivery_group *group)
{
    if (group_is_waiting(group))
        return true;
    if (receipts_has(closing->cycle->store, &closing->summary->id, group->destination))
        return false;
    return (group->kinds_seen & OUTCOMES) && closing->summary->tasks->total != 1 &&
           !cycle_mutes_as_failure(closing->cycle, closing->summary, group->destination);
}

/* Of those that want the summary, the group that can send it first; or NULL. */
static struct delivery_group *choose_sender(const struct closing *closing)
{
    const struct cycle *cycle = closing->cycle;
    struct delivery_group *sender = NULL;
    int64_t first_due_ms = INT64_MAX;

    for (size_t i = 0; i < closing->count; i++) {
        struct delivery_group trial = closing->groups[i];

        group_schedule(cycle, &trial, MAX(cycle->now_ms, trial.earliest_ms));
        if (wants_summary(closing, &closing->groups[i]) && trial.due_ms < first_due_ms) {
            sender = &closing->groups[i];
            first_due_ms = trial.due_ms;
        }
    }
    return sender;
}

/* A summary that was passed on or routed late does not list the tasks that ended after it. */
static void hold_later_tasks(const struct closing *closing, const struct delivery_group *group)
{
    struct cycle *cycle = closing->cycle;
    int64_t held = group_create_held(cycle, group->destination, cycle->now_ms, 0).id;

    deliveries_move_tasks_after(cycle->store, closing->sequence, group->id, held);
    groups_note_leaving(cycle->store, held);
}

/* Closes the sender's group, shows the summary in it and returns its id, so that its tasks need not
 * move. `sender` becomes the empty group that takes its place. */
static int64_t create_summary_group(const struct closing *closing, struct delivery_group *sender,
                                    struct delivery *delivery)
{
    struct cycle *cycle = closing->cycle;
    struct delivery_group group = *sender;

    hold_later_tasks(closing, sender);
    group.delay = DELAY_NONE;
    group.key = NULL;
    group.is_open = false;
    group.summary = closing->sequence;
    /* The group may have been opened for an earlier array that had this id. */
    if (closing->summary->snapshot.user)
        group.owner = closing->summary->snapshot.user;
    for (size_t i = 0; i < closing->count; i++) {
        group.kinds_seen |= closing->groups[i].kinds_seen;
        if (closing->groups[i].mention)
            delivery->mention = closing->groups[i].mention;
    }
    /* Quiet hours have just ended, so the summary shares a message with all that they delayed. */
    if (sender->delay == DELAY_QUIET_HOURS && sender->due_ms <= cycle->now_ms + DELAY_SLACK_MS)
        group.delay = DELAY_QUIET_HOURS;
    group_schedule(cycle, &group, MAX(cycle->now_ms, group.earliest_ms));
    group_add(cycle, &group, delivery);
    group_renew(sender);
    groups_save(cycle->store, sender);
    return group.id;
}

/* The group that the tasks are to join, or UNKNOWN if the destination needs no summary. */
static int64_t find_summary_group(const struct closing *closing)
{
    struct cycle *cycle = closing->cycle;
    struct delivery_group *sender = choose_sender(closing);

    if (!sender)
        return UNKNOWN;

    struct delivery delivery = {.event = closing->sequence,
                                .destination = sender->destination,
                                .route = sender->route,
                                .added_ms = cycle->now_ms,
                                .group_id = UNKNOWN,
                                .told_by = UNKNOWN};

    /* Tasks that were routed late find the summary on its way, or sent. */
    if (deliveries_find(cycle->store, delivery.event, sender->destination, &delivery,
                        &cycle->texts) &&
        !groups_load(cycle->store, delivery.group_id, &cycle->texts).is_open)
        return delivery.group_id;
    return create_summary_group(closing, sender, &delivery);
}

/* An array that runs on keeps its groups, empty, so that its next failure is not a first one.
 * Returns true if the destination gets the summary. */
static bool close_groups(const struct closing *closing)
{
    struct store *store = closing->cycle->store;
    int64_t summary_group = find_summary_group(closing);

    for (size_t i = 0; i < closing->count; i++) {
        struct delivery_group *group = &closing->groups[i];

        if (closing->summary->kind == EVENT_ARRAY_FINISHED) {
            group->key = NULL;
            groups_save(store, group);
        } else if (closing->summary->kind == EVENT_ARRAY_DOOMED && summary_group != UNKNOWN) {
            group->kinds_seen |= WARNED;
            groups_save(store, group);
        }
        if (group_is_waiting(group)) {
            hold_later_tasks(closing, group);
            groups_merge(store, group->id, summary_group);
        }
        groups_note_leaving(store, group->id);
    }
    return summary_group != UNKNOWN;
}

/* Takes the next destination's groups off the front of `rest`. Returns false at its end. */
static bool take_destination(struct group_list *rest, struct closing *closing)
{
    closing->groups = rest->items;
    closing->count = 0;
    while (rest->count > 0 &&
           strcasecmp(rest->items->destination, closing->groups->destination) == 0) {
        rest->items++;
        rest->count--;
        closing->count++;
    }
    return closing->count > 0;
}

/* With a NULL `destination`, every one's. Returns true if any gets the summary. */
static bool close_with(struct cycle *cycle, const struct event *summary, int64_t sequence,
                       const char *destination)
{
    struct group_list all =
        open_groups(cycle, key_of(cycle, summary->cluster, summary->snapshot.array_job_id));
    struct closing closing = {cycle, .summary = summary, .sequence = sequence};
    bool is_told = false;

    for (struct group_list rest = all; take_destination(&rest, &closing);)
        if (!destination || strcasecmp(closing.groups->destination, destination) == 0)
            is_told |= close_groups(&closing);
    free(all.items);
    return is_told;
}

void array_groups_add(struct cycle *cycle, const struct event *event,
                      const struct route_settings *route, struct delivery *delivery)
{
    struct delivery_group group = open_group(cycle, event, route, delivery->destination);
    int64_t ready_ms =
        cycle->now_ms + (event->kind == EVENT_COMPLETED ? SUCCESSES_WAIT_MS : SUMMARY_WAIT_MS);

    if (group_is_waiting(&group))
        ready_ms = MIN(ready_ms, group.ready_ms);
    else
        group.hastened_ms = cycle->now_ms + route->group_window_ms * 3 / 4;
    group.delay = DELAY_NONE;
    group_schedule(cycle, &group, ready_ms);
    note_event(&group, event, delivery);
    delivery->role = event->tasks ? ROLE_SHOWN : ROLE_TASK;
    group_add(cycle, &group, delivery);
    if (event->tasks)
        close_with(cycle, event, delivery->event, delivery->destination);
}

bool array_groups_mute_passed_on(struct cycle *cycle, const struct event *summary,
                                 const char *destination)
{
    struct group_list open =
        open_groups(cycle, key_of(cycle, summary->cluster, summary->snapshot.array_job_id));
    bool found = false;

    for (size_t i = 0; i < open.count; i++)
        found |= group_is_waiting(&open.items[i]) &&
                 strcasecmp(open.items[i].destination, destination) == 0;
    free(open.items);
    return !found && (cycle_mutes(cycle, summary, destination) ||
                      cycle_mutes_as_failure(cycle, summary, destination));
}

bool array_groups_finish(struct cycle *cycle, const struct event *summary, int64_t sequence)
{
    return close_with(cycle, summary, sequence, NULL);
}

void array_groups_hasten(struct cycle *cycle, const char *cluster, const char *array_id)
{
    struct group_list open = open_groups(cycle, key_of(cycle, cluster, array_id));

    for (struct delivery_group *group = open.items; group < open.items + open.count; group++) {
        if (!group_is_waiting(group))
            continue;
        group->delay = DELAY_NONE;
        group_schedule(cycle, group, MIN(group->ready_ms, group->hastened_ms));
        groups_save(cycle->store, group);
    }
    free(open.items);
}

static struct event *summary_so_far(struct cycle *cycle, const struct delivery_group *group)
{
    const char *array_id = strrchr(group->key, '\n') + 1;
    const char *cluster = cycle_printf(cycle, "%.*s", (int)(array_id - 1 - group->key), group->key);
    struct seen_job *task = arrays_any_task(cycle->store, cluster, array_id);
    struct array_tally tally = arrays_tally(cycle->store, cluster, array_id);
    enum event_kind kind =
        doom_is_evident(cycle, cluster, array_id) ? EVENT_ARRAY_DOOMED : EVENT_ARRAY_SO_FAR;
    struct snapshot pruned = {0};

    fields_reset(&snapshot_fields, &pruned);
    pruned.array_job_id = array_id;
    pruned.user = group->owner;

    struct event *summary =
        event_of_array(kind, cluster, task ? &task->snapshot : &pruned, &tally, cycle->now);

    summary->observed_at = cycle->now;
    seen_job_destroy(task);
    array_tally_free(&tally);
    return summary;
}

static bool was_warned(const struct closing *closing)
{
    for (size_t i = 0; i < closing->count; i++)
        if (closing->groups[i].kinds_seen & WARNED)
            return true;
    return false;
}

/* Slurm's own mail says nothing of an array's failures until its end. */
static bool wants_warning(const struct cycle *cycle, const struct delivery_group *group)
{
    const struct route_settings *route = settings_find_route(cycle->settings, group->route);

    return group_is_waiting(group) && (group->kinds_seen & FAILURES) &&
           group->ready_ms > MAX(cycle->now_ms, group->earliest_ms) &&
           !(route && route->follow_mail_type);
}

static void warn(struct cycle *cycle, struct delivery_group *group, const struct event *summary)
{
    if (cycle_mutes_as_failure(cycle, summary, group->destination))
        return;
    group->delay = DELAY_NONE;
    group_schedule(cycle, group, MAX(cycle->now_ms, group->earliest_ms));
    groups_save(cycle->store, group);
}

void array_groups_warn_if_doomed(struct cycle *cycle, const char *cluster, const char *array_id)
{
    struct group_list all = open_groups(cycle, key_of(cycle, cluster, array_id));
    struct closing closing = {.cycle = cycle};
    struct event *summary = NULL;
    size_t count = 0;

    /* The groups that want the warning move to the front. */
    for (struct group_list rest = all; take_destination(&rest, &closing);) {
        if (was_warned(&closing))
            continue;
        for (size_t i = 0; i < closing.count; i++)
            if (wants_warning(cycle, &closing.groups[i]))
                all.items[count++] = closing.groups[i];
    }
    if (count > 0 && doom_is_evident(cycle, cluster, array_id))
        summary = summary_so_far(cycle, all.items);
    for (size_t i = 0; summary && i < count; i++)
        warn(cycle, &all.items[i], summary);
    event_destroy(summary);
    free(all.items);
}

static bool is_due(const struct cycle *cycle, const struct delivery_group *group)
{
    return group_is_waiting(group) && group->due_ms <= cycle->now_ms + DELAY_SLACK_MS;
}

static bool is_any_due(const struct closing *closing)
{
    for (size_t i = 0; i < closing->count; i++)
        if (is_due(closing->cycle, &closing->groups[i]))
            return true;
    return false;
}

/* When the first of the tasks that wait for the summary was routed. */
static int64_t waiting_since_ms(const struct closing *closing)
{
    struct cycle *cycle = closing->cycle;
    int64_t since_ms = cycle->now_ms;
    struct delivery first;

    for (size_t i = 0; i < closing->count; i++)
        if (deliveries_first_in(cycle->store, closing->groups[i].id, &first, &cycle->texts))
            since_ms = MIN(since_ms, first.added_ms);
    return since_ms;
}

/* A job that one of the tasks blocks may wait in the task's group. */
static bool holds_only_tasks(const struct closing *closing)
{
    size_t others = 0;

    for (size_t i = 0; i < closing->count; i++) {
        struct numbers shown = deliveries_shown_in(closing->cycle->store, closing->groups[i].id, 1);

        others += shown.count;
        free(shown.items);
    }
    return others == 0;
}

/* More of the failures that the warning foretold are no news. They wait as long as successes do. */
static bool can_wait(const struct closing *closing)
{
    const struct array_outcome *tasks = closing->summary->tasks;
    bool is_as_foretold = tasks->completed + tasks->cancelled == 0 && tasks->cause_count == 1;

    return was_warned(closing) && is_as_foretold && tasks->waiting + tasks->running > 0 &&
           holds_only_tasks(closing) &&
           closing->cycle->now_ms + SUMMARY_WAIT_MS <=
               waiting_since_ms(closing) + SUCCESSES_WAIT_MS;
}

static void put_off(const struct closing *closing)
{
    struct cycle *cycle = closing->cycle;

    for (size_t i = 0; i < closing->count; i++) {
        struct delivery_group *group = &closing->groups[i];

        if (!is_due(cycle, group))
            continue;
        group->delay = DELAY_NONE;
        group_schedule(cycle, group, cycle->now_ms + SUMMARY_WAIT_MS);
        groups_save(cycle->store, group);
    }
}

/* Destinations that are due together share the one event. */
void array_groups_close(struct cycle *cycle, struct delivery_group *group)
{
    /* It was given up and queued again, and the array has begun another group meanwhile. */
    if (!group->key) {
        group->kind = GROUP_KIND_HELD;
        groups_save(cycle->store, group);
        return;
    }

    struct event *summary = summary_so_far(cycle, group);
    struct group_list all = open_groups(cycle, group->key);
    struct closing closing = {cycle, .summary = summary, .sequence = UNKNOWN};

    for (struct group_list rest = all; take_destination(&rest, &closing);) {
        if (!is_any_due(&closing))
            continue;
        if (can_wait(&closing)) {
            put_off(&closing);
            continue;
        }
        if (closing.sequence == UNKNOWN)
            closing.sequence = events_add(cycle->store, summary, true, NULL);
        close_groups(&closing);
    }
    free(all.items);
    event_destroy(summary);
}
