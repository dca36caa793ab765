/* Slurm marks only a failure's direct dependants, and late, so the graph is followed here. Only
 * afterok and aftercorr pass a failure on: a job with afterany starts once its parent is cleared.
 */
#include "daemon/deliver/chain.h"

#include <inttypes.h>
#include <stdlib.h>

#include "common/base/map.h"
#include "common/base/text.h"
#include "common/model/array.h"
#include "common/model/dependency.h"
#include "common/model/snapshot.h"
#include "daemon/store/arrays.h"
#include "daemon/store/jobs.h"

enum {
    MAX_LOOKUPS = 3000, /* for one message */
    MAX_DEPTH = 200,
    MAX_NAMES = 6,
    MAX_COMMAND_BYTES = 800,
};

struct graph {
    struct store *store;
    const char *cluster;
    int64_t lookups;
    struct map is_blocked; /* bool, by job and task */
};

static struct seen_job *find(struct graph *graph, const char *job_id)
{
    return graph->lookups++ < MAX_LOOKUPS ? jobs_find(graph->store, graph->cluster, job_id) : NULL;
}

static bool has_ended(const struct snapshot *job)
{
    return slurm_state_find(job->state)->class == STATE_ENDED;
}

static struct hash128 key_of(const char *job_id, int64_t task)
{
    return hash128_printf("%s_%" PRId64, job_id, task);
}

/* `task` stands in for that of a range. */
static int64_t task_of(const struct snapshot *job, int64_t task)
{
    return snapshot_is_task_range(job) ? task : span_number(span_of(job->array_task_id));
}

static struct label blocker_of(struct graph *graph, const struct snapshot *job, int64_t task,
                               int depth);

/* True if the job, or that task of a range, has failed or will never start. */
static bool cannot_succeed(struct graph *graph, const char *job_id, int64_t task,
                           int depth) /* NOLINT(misc-no-recursion) */
{
    struct hash128 key = key_of(job_id, task);
    bool *known = map_find(&graph->is_blocked, MAP_KEY(key));

    if (known)
        return *known;

    struct seen_job *found = depth < MAX_DEPTH ? find(graph, job_id) : NULL;
    const struct snapshot *job = found ? &found->snapshot : NULL;

    known = map_get(&graph->is_blocked, MAP_KEY(key), sizeof(bool));
    if (job && (task == UNKNOWN || task_list_holds(job->array_task_id, task)))
        *known = has_ended(job) ? strcmp(job->state, "COMPLETED") != 0
                                : blocker_of(graph, job, task, depth + 1).text[0];
    seen_job_destroy(found);
    return *known;
}

/* The job that keeps the condition from being met, or "". */
static struct label unmet_by(struct graph *graph, const struct condition *condition,
                             int64_t own_task, int depth) /* NOLINT(misc-no-recursion) */
{
    bool by_task = span_is(condition->type, "aftercorr") && condition->is_on_array;
    int64_t task = by_task ? own_task : condition->task;
    bool passes_on =
        (span_in_list(condition->type, "afterok,aftercorr")) && (!by_task || own_task != UNKNOWN);
    char *failed =
        passes_on && condition->is_on_array
            ? arrays_failed_task(graph->store, graph->cluster, condition->job_id.text, task)
            : NULL;
    struct label job = label_printf("%s", failed ? failed : "");

    free(failed);
    if (!job.text[0] && (condition->has_failed ||
                         (passes_on && cannot_succeed(graph, condition->job_id.text, task, depth))))
        job = condition->job_id;
    return job;
}

/* A job that keeps this one from ever starting, or "". */
static struct label blocker_of(struct graph *graph, const struct snapshot *job, int64_t task,
                               int depth) /* NOLINT(misc-no-recursion) */
{
    bool needs_one = dependency_needs_one(job->dependency);
    struct span list = span_of(job->dependency);
    struct label blocker = {""};

    for (struct condition condition = {0}; dependency_take(&list, &condition);) {
        blocker = unmet_by(graph, &condition, task_of(job, task), depth);
        if ((blocker.text[0] != '\0') != needs_one)
            break;
    }
    return blocker;
}

bool chain_find_telling(struct store *store, const struct event *event, const char *destination,
                        struct telling *telling)
{
    struct graph graph = {store, .cluster = event->cluster};
    struct label blocker = blocker_of(&graph, &event->snapshot, UNKNOWN, 0);
    bool is_told = event->kind == EVENT_CANCELLED &&
                   folds_find_telling(store, destination, event->cluster, event->snapshot.job_id,
                                      EVENT_BIT(EVENT_STUCK), telling);

    while (!is_told && blocker.text[0] &&
           !(is_told = folds_find_telling(store, destination, event->cluster, blocker.text,
                                          EVENTS_FAILURES | EVENT_BIT(EVENT_STUCK), telling))) {
        struct seen_job *parent = find(&graph, blocker.text);

        blocker = parent ? blocker_of(&graph, &parent->snapshot, UNKNOWN, 0) : (struct label){""};
        seen_job_destroy(parent);
    }
    map_free(&graph.is_blocked);
    return is_told;
}

/* The failure, and then each job that is found to be blocked by it. */
struct search {
    struct graph *graph;
    int64_t task; /* of the failure */
    struct seen_jobs jobs;
    struct map seen;
};

static bool waits_in_vain_for(struct search *search, const struct snapshot *job, const char *parent)
{
    struct span list = span_of(job->dependency);

    for (struct condition condition = {0}; dependency_take(&list, &condition);)
        if (strcmp(condition.job_id.text, parent) == 0 &&
            (condition.task == UNKNOWN || search->task == UNKNOWN ||
             condition.task == search->task) &&
            span_in_list(condition.type, "afterok,aftercorr") &&
            unmet_by(search->graph, &condition, task_of(job, search->task), 0).text[0])
            return blocker_of(search->graph, job, search->task, 0).text[0];
    return false;
}

/* An array with a blocked task cannot succeed as a whole, whatever its own record shows. */
static void note_blocked_task(struct graph *graph, const struct snapshot *job)
{
    const struct hash128 keys[] = {key_of(job->array_job_id, UNKNOWN),
                                   key_of(job->array_job_id, task_of(job, UNKNOWN))};

    for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
        *(bool *)map_get(&graph->is_blocked, MAP_KEY(keys[i]), sizeof(bool)) = true;
}

static void add_children(struct search *search, const char *parent)
{
    struct graph *graph = search->graph;
    struct strings children =
        dependencies_children(graph->store, graph->cluster, parent, MAX_LOOKUPS);

    for (size_t i = 0; i < children.count; i++) {
        struct seen_job *child = map_find(&search->seen, span_of(children.items[i]))
                                     ? NULL
                                     : find(graph, children.items[i]);
        struct snapshot *job = child ? &child->snapshot : NULL;
        struct label task = label_printf("%" PRId64, search->task);

        if (job && !snapshot_has_run(job) && waits_in_vain_for(search, job, parent)) {
            /* With aftercorr, only one task of a range is blocked. */
            bool is_one_task =
                snapshot_is_task_range(job) && !blocker_of(graph, job, UNKNOWN, 0).text[0];

            if (!is_one_task || task_list_holds(job->array_task_id, search->task)) {
                job->array_task_id = is_one_task ? task.text : job->array_task_id;
                map_get(&search->seen, span_of(job->job_id), 0);
                seen_jobs_add(&search->jobs, child);
                if (job->array_job_id)
                    note_blocked_task(graph, job);
            }
        }
        seen_job_destroy(child);
    }
    strings_free(&children);
}

static void add_name(struct strings *names, const struct snapshot *job, bool minimal)
{
    struct span title = minimal ? span_of("") : snapshot_title(job);
    char *text = xstrndup(title.start, span_length(title));
    char *name = text_harmless(*text ? text : snapshot_label(job).text, 40);

    if (names->count <= MAX_NAMES)
        strings_add_new(names, name);
    free(name);
    free(text);
}

/* One sentence, for those that wait or those that were cancelled. */
static void describe(struct buffer *out, const struct search *search, bool ended,
                     const struct destination_settings *destination)
{
    const char *owner = search->jobs.items[0]->snapshot.user;
    struct strings names = {0};
    struct buffer ids = {0};
    int64_t count = 0;
    int64_t listed = 0;

    for (size_t i = 1; i < search->jobs.count; i++) {
        const struct snapshot *job = &search->jobs.items[i]->snapshot;
        struct label id = job->array_job_id && !snapshot_is_task_range(job)
                              ? snapshot_label(job)
                              : label_printf("%s", job->job_id);

        if (has_ended(job) != ended)
            continue;
        count++;
        if (destination->type->grouping == GROUPING_PER_OWNER && !text_equal(job->user, owner)) {
            if (names.count <= MAX_NAMES)
                strings_add_new(&names, "another user's");
            continue;
        }
        add_name(&names, job, destination->detail == DETAIL_MINIMAL);
        if (ids.length < MAX_COMMAND_BYTES && !id.text[strspn(id.text, "0123456789_")]) {
            buffer_printf(&ids, " %s", id.text);
            listed++;
        }
    }
    if (count > 0) {
        buffer_printf_item(
            out, "\n", "%s %s%" PRId64 " waiting job%s: ", ended ? "That cancelled" : "Blocks",
            search->graph->lookups > MAX_LOOKUPS ? "at least " : "", count, text_plural(count));
        for (size_t i = 0; i < names.count; i++)
            buffer_printf(out, "%s%s", i ? ", " : "",
                          i < MAX_NAMES ? names.items[i] : "and others");
        buffer_add(out, listed > 0 && listed < count && !ended
                            ? label_printf(". To clear %" PRId64 " of them:", listed).text
                            : ".");
        if (!ended && listed > 0)
            buffer_printf(out, " scancel%s", buffer_text(&ids));
    }
    strings_free(&names);
    buffer_free(&ids);
}

static char *describe_blocked(struct graph *graph, const struct event *failure,
                              const struct destination_settings *destination)
{
    struct search search = {graph, .task = task_of(&failure->snapshot, UNKNOWN)};
    struct buffer text = {0};
    struct seen_job failed = event_job(failure);

    seen_jobs_add(&search.jobs, &failed);
    for (size_t i = 0; i < search.jobs.count; i++) {
        const struct snapshot *job = &search.jobs.items[i]->snapshot;

        add_children(&search, job->job_id);
        if (job->array_job_id && strcmp(job->array_job_id, job->job_id) != 0)
            add_children(&search, job->array_job_id);
    }
    describe(&text, &search, false, destination);
    describe(&text, &search, true, destination);
    seen_jobs_free(&search.jobs);
    map_free(&search.seen);
    return buffer_take(&text);
}

void chain_describe_blocked(struct cycle *cycle, const struct event_list *events,
                            const struct destination_settings *destination)
{
    const int64_t kinds = EVENTS_FAILURES | EVENT_BIT(EVENT_STUCK) | event_set_about(ABOUT_ARRAY);
    struct graph graph = {.store = cycle->store};

    for (size_t i = 0; i < events->count && graph.lookups < MAX_LOOKUPS; i++) {
        struct event *event = events->items[i];

        if (!event_kind_in(event->kind, kinds))
            continue;
        graph.cluster = event->cluster;
        graph.lookups++;
        event->text.blocks =
            strings_take(&cycle->texts, describe_blocked(&graph, event, destination));
        map_free(&graph.is_blocked);
    }
}
