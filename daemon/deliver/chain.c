/* Slurm marks only a failure's direct dependants, and late, so the graph is followed here: once for
 * each message, downwards from its failures. Only afterok and aftercorr pass a failure on: a job
 * with afterany starts once its parent is cleared. */
#include "daemon/deliver/chain.h"

#include <inttypes.h>

#include "common/base/map.h"
#include "common/base/text.h"
#include "common/model/array.h"
#include "common/model/dependency.h"
#include "daemon/deliver/readers.h"
#include "daemon/store/arrays.h"
#include "daemon/store/blocked_jobs.h"
#include "daemon/store/events.h"
#include "daemon/store/jobs.h"

#define NEVER_SATISFIED "DependencyNeverSatisfied"

enum {
    MAX_LOOKUPS = 3000, /* for one message */
    MAX_TITLE_BYTES = 40,
    MAX_IDS_BYTES = 400, /* under one failure, so that they fit every service */
};

bool chain_is_dependant(const struct event *event)
{
    const struct snapshot *job = &event->snapshot;

    if (!job->dependency || snapshot_has_run(job))
        return false;
    return event->kind == EVENT_CANCELLED ||
           (event->kind == EVENT_STUCK && text_equal(job->reason, NEVER_SATISFIED));
}

static bool has_ended(const struct snapshot *job)
{
    return slurm_state_find(job->state)->class == STATE_ENDED;
}

/* True if it has failed, or Slurm says that it will never start. */
static bool is_lost(const struct snapshot *job)
{
    if (has_ended(job))
        return strcmp(job->state, "COMPLETED") != 0;
    return text_equal(job->reason, NEVER_SATISFIED);
}

static bool passes_failure_on(const struct condition *condition)
{
    return span_in_list(condition->type, "afterok,aftercorr");
}

/* A job that was cancelled before its parent failed was not cancelled by that. */
static bool may_follow(const struct snapshot *job, const struct condition *condition,
                       int64_t failed_at)
{
    if (!has_ended(job))
        return true;
    if (job->end_time == UNKNOWN || failed_at == UNKNOWN)
        return condition->has_failed || text_equal(job->reason, NEVER_SATISFIED);
    return job->end_time >= failed_at;
}

/* The id under which a message lists the job, which scancel takes too. */
static struct label listed_id(const struct snapshot *job)
{
    if (job->array_job_id && !snapshot_is_task_range(job))
        return snapshot_label(job);
    return label_printf("%s", job->job_id);
}

/* `task` stands in for that of a range. */
static int64_t task_of(const struct snapshot *job, int64_t task)
{
    return snapshot_is_task_range(job) ? task : span_number(span_of(job->array_task_id));
}

/* The task of the parent array that the condition is about, or UNKNOWN for all of them. */
static int64_t awaited_task(const struct condition *condition, int64_t own_task)
{
    if (span_is(condition->type, "aftercorr") && condition->is_on_array)
        return own_task;
    return condition->task;
}

/* The failed job or task that the condition names, or NULL. The caller destroys it. */
static struct seen_job *find_lost_parent(struct store *store, const char *cluster,
                                         const struct condition *condition, int64_t task)
{
    char *failed = condition->is_on_array
                       ? arrays_failed_task(store, cluster, condition->job_id.text, task)
                       : NULL;
    struct seen_job *parent = jobs_find(store, cluster, failed ? failed : condition->job_id.text);
    bool is_awaited = parent && (failed || task == UNKNOWN ||
                                 task_list_holds(parent->snapshot.array_task_id, task));

    free(failed);
    if (is_awaited && is_lost(&parent->snapshot))
        return parent;
    seen_job_destroy(parent);
    return NULL;
}

/* The search under all of one message's failures. */
struct search {
    struct cycle *cycle;
    const struct destination_settings *destination;
    const struct stored_message *message;
    int64_t lookups;
    struct map listed;  /* the jobs that are listed, or have been searched under */
    struct map blocked; /* waiting jobs and tasks that cannot succeed */

    /* Under the failure in hand. */
    const struct event *failure;
    int64_t failed_at;
    int64_t task;
    struct seen_jobs jobs;  /* the failure's job, and then each that it blocks */
    struct strings parents; /* through which it blocks each of those */
};

static struct hash128 key_of(const char *cluster, const char *job_id, int64_t task)
{
    return hash128_printf("%s\n%s_%" PRId64, cluster, job_id, task);
}

static bool has_key(const struct map *map, const char *cluster, const char *job_id, int64_t task)
{
    struct hash128 key = key_of(cluster, job_id, task);

    return map_find(map, MAP_KEY(key));
}

static void add_key(struct map *map, const char *cluster, const char *job_id, int64_t task)
{
    struct hash128 key = key_of(cluster, job_id, task);

    map_get(map, MAP_KEY(key), 0);
}

static bool is_unmet(struct search *search, const struct condition *condition, int64_t own_task)
{
    const char *cluster = search->failure->cluster;
    int64_t task = awaited_task(condition, own_task);
    bool lacks_task =
        span_is(condition->type, "aftercorr") && condition->is_on_array && task == UNKNOWN;

    if (condition->has_failed)
        return true;
    if (!passes_failure_on(condition) || lacks_task)
        return false;
    if (has_key(&search->blocked, cluster, condition->job_id.text, task))
        return true;

    struct seen_job *parent = find_lost_parent(search->cycle->store, cluster, condition, task);

    search->lookups++;
    seen_job_destroy(parent);
    return parent != NULL;
}

/* True if the job, or that task of a range, will never start. */
static bool is_blocked(struct search *search, const struct snapshot *job, int64_t task)
{
    bool needs_one = dependency_needs_one(job->dependency);
    struct span list = span_of(job->dependency);

    for (struct condition condition = {0}; dependency_take(&list, &condition);)
        if (is_unmet(search, &condition, task_of(job, task)) != needs_one)
            return !needs_one;
    return needs_one;
}

static bool waits_in_vain_for(struct search *search, const struct snapshot *job, const char *parent)
{
    struct span list = span_of(job->dependency);

    for (struct condition condition = {0}; dependency_take(&list, &condition);) {
        bool is_of_task =
            condition.task == UNKNOWN || search->task == UNKNOWN || condition.task == search->task;

        if (strcmp(condition.job_id.text, parent) == 0 && is_of_task &&
            passes_failure_on(&condition) && may_follow(job, &condition, search->failed_at) &&
            is_unmet(search, &condition, task_of(job, search->task)))
            return !dependency_needs_one(job->dependency) || is_blocked(search, job, search->task);
    }
    return false;
}

/* An array with a blocked task cannot succeed as a whole, whatever its own record shows. */
static void note_blocked(struct search *search, const struct snapshot *job)
{
    const char *cluster = search->failure->cluster;

    add_key(&search->blocked, cluster, job->job_id, UNKNOWN);
    if (job->array_job_id) {
        add_key(&search->blocked, cluster, job->array_job_id, UNKNOWN);
        add_key(&search->blocked, cluster, job->array_job_id, task_of(job, search->task));
    }
}

static void add_if_blocked(struct search *search, struct seen_job *child, const char *parent)
{
    struct snapshot *job = &child->snapshot;
    struct label task = label_printf("%" PRId64, search->task);

    if (snapshot_has_run(job) || !waits_in_vain_for(search, job, parent))
        return;
    /* With aftercorr, only one task of a range is blocked. */
    if (snapshot_is_task_range(job) && !is_blocked(search, job, UNKNOWN)) {
        if (has_ended(job) || !task_list_holds(job->array_task_id, search->task))
            return;
        job->array_task_id = task.text;
    }
    if (has_key(&search->listed, child->cluster, listed_id(job).text, UNKNOWN))
        return;
    add_key(&search->listed, child->cluster, listed_id(job).text, UNKNOWN);
    note_blocked(search, job);
    seen_jobs_add(&search->jobs, child);
    strings_add(&search->parents, parent);
}

static void add_children(struct search *search, const char *parent)
{
    struct store *store = search->cycle->store;
    const char *cluster = search->failure->cluster;
    struct strings children = dependencies_children(store, cluster, parent, MAX_LOOKUPS);

    for (size_t i = 0; i < children.count && search->lookups++ < MAX_LOOKUPS; i++) {
        struct seen_job *child = jobs_find(store, cluster, children.items[i]);

        if (child)
            add_if_blocked(search, child, parent);
        seen_job_destroy(child);
    }
    strings_free(&children);
}

static void join_failure(struct cycle *cycle, struct delivery *delivery,
                         const struct delivery *failure)
{
    delivery->role = ROLE_IMPLIED;
    delivery->told_by = failure->event;
    deliveries_save(cycle->store, delivery, failure->group_id);
}

/* Takes the job's deliveries that still wait, but for one that `me notify` asked for. */
static void take_deliveries(struct search *search, const struct snapshot *job,
                            const struct delivery *failure)
{
    static const enum event_kind kinds[] = {EVENT_STUCK, EVENT_CANCELLED};
    struct cycle *cycle = search->cycle;

    for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
        int64_t sequence = events_latest_of_job(cycle->store, search->failure->cluster, job->job_id,
                                                EVENT_BIT(kinds[i]));
        struct delivery delivery;

        if (!deliveries_find(cycle->store, sequence, failure->destination, &delivery,
                             &cycle->texts) ||
            strcmp(delivery.route, cycle->settings->notify_route.name) == 0)
            continue;

        int64_t message = groups_load(cycle->store, delivery.group_id, &cycle->texts).message;

        if (message == UNKNOWN || message == search->message->id)
            join_failure(cycle, &delivery, failure);
    }
}

/* About what the id adds to a list in which runs of ids are ranges. */
static size_t bytes_in_list(const char *id, const char *previous, bool *is_in_range)
{
    const char *digits = strrchr(id, '_') ? strrchr(id, '_') + 1 : id;
    size_t prefix = (size_t)(digits - id);
    bool follows = strncmp(id, previous, prefix) == 0 && strlen(previous) > prefix &&
                   span_number(span_of(previous + prefix)) + 1 == span_number(span_of(digits));
    bool is_free = follows && *is_in_range;

    *is_in_range = follows;
    return is_free ? 0 : strlen(id) + 2;
}

/* A job that the readers may not know is only counted. */
static void store_list(struct search *search)
{
    struct cycle *cycle = search->cycle;
    enum grouping grouping = search->destination->type->grouping;
    const char *destination = search->destination->name;
    struct label previous = {""};
    bool is_in_range = false;
    size_t bytes = 0;
    struct delivery failure;

    if (!deliveries_find(cycle->store, search->failure->sequence, destination, &failure,
                         &cycle->texts))
        return;

    struct readers *readers =
        readers_create(cycle, search->destination, search->failure, failure.passed_on != NULL);

    for (size_t i = 1; i < search->jobs.count; i++) {
        const struct snapshot *job = &search->jobs.items[i]->snapshot;
        struct label id = listed_id(job);
        struct span title = snapshot_title(job);
        bool is_minimal = search->destination->detail == DETAIL_MINIMAL;
        char *name = xstrndup(title.start, is_minimal ? 0 : span_length(title));
        char *short_name = text_harmless(name, MAX_TITLE_BYTES);
        bool may_see = readers_may_know(readers, search->jobs.items[i]);

        if (may_see) {
            bytes += bytes_in_list(id.text, previous.text, &is_in_range);
            previous = id;
        }

        struct blocked_job blocked = {
            .id = id.text,
            .title = may_see ? short_name : NULL,
            .is_cancelled = has_ended(job),
            .is_own = text_equal(job->user, search->failure->snapshot.user),
            .is_named = may_see && bytes <= MAX_IDS_BYTES,
            .has_more = search->lookups > MAX_LOOKUPS,
        };

        blocked_jobs_add(cycle->store, destination, failure.event, &blocked,
                         search->parents.items[i - 1]);
        if (blocked.is_named && grouping != GROUPING_NONE)
            take_deliveries(search, job, &failure);
        free(short_name);
        free(name);
    }
    readers_destroy(readers);
}

/* When the job ended. For an array's summary, when one of its failed tasks did. */
static int64_t time_of_failure(struct store *store, const struct event *failure)
{
    if (!failure->tasks)
        return has_ended(&failure->snapshot) ? failure->snapshot.end_time : UNKNOWN;

    struct condition whole_array = {.job_id = label_printf("%s", failure->snapshot.array_job_id),
                                    .is_on_array = true};
    struct seen_job *task = find_lost_parent(store, failure->cluster, &whole_array, UNKNOWN);
    int64_t end_time = task ? task->snapshot.end_time : UNKNOWN;

    seen_job_destroy(task);
    return end_time;
}

static void search_under(struct search *search, const struct event *failure)
{
    struct store *store = search->cycle->store;
    struct seen_job failed = event_job(failure);
    struct label id = listed_id(&failure->snapshot);

    if (!failure->tasks && has_key(&search->listed, failure->cluster, id.text, UNKNOWN))
        return;
    search->lookups++;
    /* It has been in a message before, which was refused or had no room for it. */
    if (blocked_jobs_any(store, search->destination->name, failure->sequence))
        return;
    if (!failure->tasks)
        add_key(&search->listed, failure->cluster, id.text, UNKNOWN);
    search->failure = failure;
    search->failed_at = time_of_failure(store, failure);
    search->task = task_of(&failure->snapshot, UNKNOWN);
    seen_jobs_add(&search->jobs, &failed);
    for (size_t i = 0; i < search->jobs.count && search->lookups <= MAX_LOOKUPS; i++) {
        const struct snapshot *job = &search->jobs.items[i]->snapshot;

        add_children(search, job->job_id);
        if (job->array_job_id && strcmp(job->array_job_id, job->job_id) != 0)
            add_children(search, job->array_job_id);
    }
    if (search->jobs.count > 1)
        store_list(search);
    seen_jobs_free(&search->jobs);
    strings_free(&search->parents);
}

/* Causes come before their effects: dependants last, and those by their ids. */
static int compare_failures(const void *first_item, const void *second_item)
{
    const struct event *first = *(const struct event *const *)first_item;
    const struct event *second = *(const struct event *const *)second_item;
    int order = chain_is_dependant(first) - chain_is_dependant(second);

    if (order == 0 && chain_is_dependant(first))
        order = strverscmp(first->snapshot.job_id, second->snapshot.job_id);
    if (order == 0)
        order = (first->sequence > second->sequence) - (first->sequence < second->sequence);
    return order;
}

void chain_list_blocked(struct cycle *cycle, const struct destination_settings *destination,
                        const struct stored_message *message, const struct event_list *events)
{
    const int64_t kinds = EVENTS_FAILURES | EVENT_BIT(EVENT_STUCK) | event_set_about(ABOUT_ARRAY);
    struct search search = {cycle, destination, .message = message};
    const struct event **failures = xcalloc(events->count + 1, sizeof(*failures));
    size_t count = 0;

    for (size_t i = 0; i < events->count; i++) {
        const struct event *event = events->items[i];
        /* A program gets each link of a cancelled chain, and none need list the rest. */
        bool is_link = destination->type->grouping == GROUPING_NONE &&
                       event->kind == EVENT_CANCELLED && chain_is_dependant(event);

        if (event_kind_in(event->kind, kinds) && event_has_job(event) && !is_link)
            failures[count++] = event;
    }
    qsort(failures, count, sizeof(*failures), compare_failures);
    for (size_t i = 0; i < count && search.lookups < MAX_LOOKUPS; i++)
        search_under(&search, failures[i]);
    map_free(&search.listed);
    map_free(&search.blocked);
    free(failures);
}

static bool names_parent(const struct snapshot *job, const char *parent)
{
    struct span list = span_of(job->dependency);

    for (struct condition condition = {0}; dependency_take(&list, &condition);)
        if (strcmp(condition.job_id.text, parent) == 0)
            return true;
    return false;
}

/* A failed job can be requeued, and then what it blocked may run after all. */
static bool still_blocks(struct store *store, const struct event *failure)
{
    if (failure->tasks) {
        char *task =
            arrays_failed_task(store, failure->cluster, failure->snapshot.array_job_id, UNKNOWN);

        free(task);
        return task != NULL;
    }

    struct seen_job *now = jobs_find(store, failure->cluster, failure->snapshot.job_id);
    bool blocks =
        now && is_lost(&now->snapshot) && now->snapshot.restarts == failure->snapshot.restarts;

    seen_job_destroy(now);
    return blocks;
}

/* The event whose words name the dependant at the destination, or NULL: a failure that blocks it,
 * or its own `stuck`. The caller destroys it. */
static struct event *find_naming_event(struct store *store, const struct event *dependant,
                                       const char *destination)
{
    const struct snapshot *job = &dependant->snapshot;
    const char *cluster = dependant->cluster;
    struct label parent;
    int64_t sequence =
        blocked_jobs_find_failure(store, destination, cluster, listed_id(job).text, &parent);

    /* A task may have left a range that was listed as a whole. */
    if (sequence == UNKNOWN && job->array_job_id)
        sequence =
            blocked_jobs_find_failure(store, destination, cluster, job->array_job_id, &parent);

    struct event *naming = events_load(store, sequence);

    if (naming && names_parent(job, parent.text) && still_blocks(store, naming))
        return naming;
    event_destroy(naming);
    if (dependant->kind != EVENT_CANCELLED)
        return NULL;
    naming = events_load(store,
                         events_latest_of_job(store, cluster, job->job_id, EVENT_BIT(EVENT_STUCK)));
    if (naming && chain_is_dependant(naming) && naming->snapshot.submit_time == job->submit_time)
        return naming;
    event_destroy(naming);
    return NULL;
}

bool chain_join_naming_message(struct cycle *cycle, const struct event *dependant,
                               struct delivery *delivery)
{
    struct event *naming = find_naming_event(cycle->store, dependant, delivery->destination);
    struct delivery named_by;
    bool is_found = naming && deliveries_find(cycle->store, naming->sequence, delivery->destination,
                                              &named_by, &cycle->texts);

    event_destroy(naming);
    if (!is_found || named_by.role != ROLE_SHOWN)
        return false;
    /* A post that has gone cannot add a mention now. */
    if (delivery->mention && !text_equal(named_by.mention, delivery->mention))
        return false;

    struct delivery_group group = groups_load(cycle->store, named_by.group_id, &cycle->texts);

    if (group.kind == GROUP_KIND_HELD ||
        group_is_quiet_for_longer(cycle, &group, delivery->route) ||
        (group.message != UNKNOWN && messages_state(cycle->store, group.message) > MESSAGE_SENT))
        return false;
    join_failure(cycle, delivery, &named_by);
    return true;
}

bool chain_find_waiting_parent(struct cycle *cycle, const struct event *dependant,
                               const char *destination, struct delivery_group *group)
{
    const struct snapshot *job = &dependant->snapshot;
    struct span list = span_of(job->dependency);

    for (struct condition condition = {0}; dependency_take(&list, &condition);) {
        if (!passes_failure_on(&condition))
            continue;

        struct seen_job *parent = find_lost_parent(cycle->store, dependant->cluster, &condition,
                                                   awaited_task(&condition, task_of(job, UNKNOWN)));
        int64_t failure = UNKNOWN;
        struct delivery delivery;

        if (parent && (!has_ended(&parent->snapshot) ||
                       may_follow(job, &condition, parent->snapshot.end_time)))
            failure = events_latest_of_job(cycle->store, parent->cluster, parent->snapshot.job_id,
                                           EVENTS_FAILURES | EVENT_BIT(EVENT_STUCK));
        seen_job_destroy(parent);
        if (!deliveries_find(cycle->store, failure, destination, &delivery, &cycle->texts))
            continue;
        *group = groups_load(cycle->store, delivery.group_id, &cycle->texts);
        if (group_is_waiting(group))
            return true;
    }
    return false;
}
