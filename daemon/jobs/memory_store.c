#include "daemon/jobs/memory_store.h"

#include "common/base/map.h"
#include "common/base/text.h"
#include "daemon/jobs/array_tracker.h"
#include "daemon/jobs/incident.h"

struct stored_state {
    int64_t *numbers;
    size_t count;
};

struct stored_start {
    int64_t restarts;
    struct run_start start;
};

struct stored_record {
    char *tasks;
    enum task_state state;
    bool had_failed;
    char *cause_id;
    char *cause_name;
    char *facts;
    char *example;
    char job_id[];
};

struct stored_array {
    struct array_facts facts;
    struct seen_job *task; /* what find_task gives */
    struct map records;    /* by job id */
};

struct memory_store {
    struct map ids;
    struct map states;
    struct map starts; /* of each job's latest run */
    struct map arrays;
    struct map waiters; /* a struct seen_job *, by job */
    struct map filed;   /* a struct strings of job ids, by key */
    struct incident_store incidents;
};

static struct hash128 key_of(const char *cluster, const char *job_id)
{
    return hash128_printf("%s\n%s", cluster, job_id);
}

static bool claim(void *context, const struct hash128 *id)
{
    struct map *ids = &((struct memory_store *)context)->ids;

    return !map_find(ids, MAP_KEY(*id)) && map_get(ids, MAP_KEY(*id), 0);
}

static bool is_claimed(void *context, const struct hash128 *id)
{
    return map_find(&((struct memory_store *)context)->ids, MAP_KEY(*id)) != NULL;
}

static void load(void *context, const struct hash128 *key, struct detector_state *state)
{
    const struct stored_state *stored =
        map_find(&((struct memory_store *)context)->states, MAP_KEY(*key));

    state->count = stored ? stored->count : 0;
    if (stored)
        memcpy(state->numbers, stored->numbers, stored->count * sizeof(int64_t));
}

static void save(void *context, const struct hash128 *key, const struct detector_state *state)
{
    struct stored_state *stored =
        map_get(&((struct memory_store *)context)->states, MAP_KEY(*key), sizeof(*stored));

    stored->count = state->count;
    stored->numbers = xrealloc(stored->numbers, state->count * sizeof(int64_t));
    memcpy(stored->numbers, state->numbers, state->count * sizeof(int64_t));
}

static bool find_start(void *context, const char *cluster, const char *job_id, int64_t restarts,
                       struct run_start *start)
{
    struct hash128 key = key_of(cluster, job_id);
    const struct stored_start *stored =
        map_find(&((struct memory_store *)context)->starts, MAP_KEY(key));

    if (!stored || stored->restarts != restarts)
        return false;
    *start = stored->start;
    start->started_at = xstrdup(start->started_at);
    start->nodes = xstrdup(start->nodes);
    start->std_out = xstrdup(start->std_out);
    start->std_err = xstrdup(start->std_err);
    return true;
}

/* To save memory, a start is dropped when its job completes, so a later requeue does not name the
 * nodes that it left. That of a renamed job stays, for the paths in a `completed_with_errors`. */
static void note_event(void *context, const struct event *event)
{
    struct map *starts = &((struct memory_store *)context)->starts;
    const struct snapshot *job = &event->snapshot;
    bool is_done = event->kind == EVENT_COMPLETED && !job_was_renamed(&event->job, job);

    incident_memory_note(&((struct memory_store *)context)->incidents, event);
    if (event->kind != EVENT_STARTED && !is_done)
        return;

    struct hash128 key = key_of(event->cluster, job->job_id);
    struct stored_start *stored = map_get(starts, MAP_KEY(key), sizeof(*stored));

    run_start_free(&stored->start);
    if (is_done) {
        map_remove(starts, stored);
        return;
    }
    stored->restarts = job->restarts;
    stored->start =
        (struct run_start){job->start_time,     job->eligible_time,    xstrdup(job->started_at),
                           xstrdup(job->nodes), xstrdup(job->std_out), xstrdup(job->std_err)};
}

static void note_waiter(void *context, const struct strings *keys, const struct seen_job *job)
{
    struct memory_store *memory = context;
    struct hash128 id = key_of(job->cluster, job->snapshot.job_id);

    if (keys->count == 0 && !map_find(&memory->waiters, MAP_KEY(id)))
        return;

    struct seen_job **waiter = map_get(&memory->waiters, MAP_KEY(id), sizeof(struct seen_job *));

    seen_job_destroy(*waiter);
    *waiter = seen_job_copy(job);
    for (size_t i = 0; i < keys->count; i++) {
        struct hash128 key = key_of(job->cluster, keys->items[i]);

        strings_add_new(map_get(&memory->filed, MAP_KEY(key), sizeof(struct strings)),
                        job->snapshot.job_id);
    }
}

static struct seen_jobs find_waiters(void *context, const char *cluster, const char *key,
                                     int64_t lowest_id)
{
    struct memory_store *memory = context;
    struct hash128 filed = key_of(cluster, key);
    const struct strings *ids = map_find(&memory->filed, MAP_KEY(filed));
    struct seen_jobs found = {0};

    for (size_t i = 0; ids && i < ids->count && found.count < MAX_WAITERS; i++) {
        if (span_number(span_of(ids->items[i])) < lowest_id)
            continue;

        struct hash128 id = key_of(cluster, ids->items[i]);
        struct seen_job **waiter = map_find(&memory->waiters, MAP_KEY(id));

        seen_jobs_add(&found, *waiter);
    }
    return found;
}

static struct stored_array *find_array(struct memory_store *memory, const char *cluster,
                                       const char *id)
{
    struct hash128 key = key_of(cluster, id);

    return map_find(&memory->arrays, MAP_KEY(key));
}

static void load_array(void *memory, const char *cluster, const char *id, struct array_facts *facts)
{
    const struct stored_array *array = find_array(memory, cluster, id);

    if (array) {
        *facts = array->facts;
        facts->range = xstrdup(array->facts.range);
    }
}

static void save_array(void *context, const char *cluster, const struct array_facts *facts,
                       const struct snapshot *task, const struct array_record *record)
{
    struct memory_store *memory = context;
    struct hash128 key = key_of(cluster, task->array_job_id);
    struct stored_array *array = map_get(&memory->arrays, MAP_KEY(key), sizeof(*array));
    size_t id_size = strlen(task->job_id) + 1;
    struct stored_record *stored =
        map_get(&array->records, span_of(task->job_id), sizeof(*stored) + id_size);

    free(array->facts.range);
    array->facts = *facts;
    array->facts.range = xstrdup(facts->range);
    if (!array->task || record->is_arrays_own) {
        seen_job_destroy(array->task);
        array->task = seen_job_copy(&(struct seen_job){cluster, .snapshot = *task});
    }
    memcpy(stored->job_id, task->job_id, id_size);
    if (record->tasks)
        text_replace(&stored->tasks, xstrdup(record->tasks));
    stored->had_failed |= stored->state > TASK_COMPLETED && stored->state != TASK_CONTINUED;
    stored->state = record->state;
    text_replace(&stored->cause_id, xstrdup(record->cause_id));
    text_replace(&stored->cause_name, xstrdup(record->cause_name));
    text_replace(&stored->facts, xstrdup(record->facts));
    text_replace(&stored->example, xstrdup(record->example));
}

static void remove_array(struct memory_store *memory, struct stored_array *array)
{
    MAP_EACH (struct stored_record, stored, &array->records) {
        free(stored->tasks);
        free(stored->cause_id);
        free(stored->cause_name);
        free(stored->facts);
        free(stored->example);
    }
    map_free(&array->records);
    seen_job_destroy(array->task);
    free(array->facts.range);
    map_remove(&memory->arrays, array);
}

static void forget_array(void *memory, const char *cluster, const char *id)
{
    remove_array(memory, find_array(memory, cluster, id));
}

static int compare_records(const void *first, const void *second)
{
    return strcmp((*(struct stored_record *const *)first)->job_id,
                  (*(struct stored_record *const *)second)->job_id);
}

static struct array_tally tally_array(void *memory, const char *cluster, const char *id)
{
    const struct stored_array *array = find_array(memory, cluster, id);
    struct array_tally tally = {.was_seen_live = array->facts.was_live};
    struct stored_record **sorted =
        xcalloc(map_count(&array->records), sizeof(struct stored_record *));
    size_t count = 0;

    if (array->facts.range)
        array_tally_add_range(&tally, array->facts.range);
    MAP_EACH (struct stored_record, stored, &array->records)
        sorted[count++] = stored;
    qsort(sorted, count, sizeof(struct stored_record *), compare_records);
    for (size_t i = 0; i < count; i++) {
        const struct stored_record *stored = sorted[i];
        struct array_record record = {stored->tasks,
                                      stored->state,
                                      stored->cause_id,
                                      stored->cause_name,
                                      stored->facts,
                                      stored->example,
                                      strcmp(stored->job_id, id) == 0,
                                      stored->had_failed};

        array_tally_add(&tally, &record);
    }
    free(sorted);
    return tally;
}

static struct seen_job *find_task(void *memory, const char *cluster, const char *id)
{
    return seen_job_copy(find_array(memory, cluster, id)->task);
}

struct array_store memory_store_arrays(const struct tracker_store *store)
{
    return (struct array_store){load_array,  save_array, forget_array,
                                tally_array, find_task,  store->context};
}

void memory_store_finish_arrays(struct tracker *tracker)
{
    const struct memory_store *memory = tracker->store.context;

    MAP_EACH (struct stored_array, array, &memory->arrays) {
        tracker->cluster = array->task->cluster;
        tracker->now = array->facts.changed_at;
        array_tracker_finish(tracker, array->task->snapshot.array_job_id, false, false);
    }
}

static void raise_incident_cb(void *context, const struct event *event, bool is_history)
{
    const struct tracker *tracker = context;

    (void)is_history;
    if (claim(tracker->store.context, &event->id))
        tracker->raise(tracker->raise_context, event);
}

void memory_store_raise_incidents(struct tracker *tracker)
{
    const struct strings *clusters = incident_memory_clusters(&tracker->store.incidents);

    for (size_t i = 0; i < clusters->count; i++) {
        tracker->cluster = clusters->items[i];
        incident_take_due(tracker, raise_incident_cb, tracker);
    }
}

struct tracker_store memory_store_create(void)
{
    struct memory_store *memory = xcalloc(1, sizeof(*memory));

    memory->incidents = incident_memory_create();
    return (struct tracker_store){claim,
                                  is_claimed,
                                  load,
                                  save,
                                  find_start,
                                  .note_waiter = note_waiter,
                                  .find_waiters = find_waiters,
                                  .note_event = note_event,
                                  .context = memory,
                                  .incidents = memory->incidents};
}

void memory_store_destroy(const struct tracker_store *store)
{
    struct memory_store *memory = store->context;

    MAP_EACH (struct stored_state, stored, &memory->states)
        free(stored->numbers);
    map_free(&memory->states);
    MAP_EACH (struct stored_start, stored, &memory->starts)
        run_start_free(&stored->start);
    map_free(&memory->starts);
    MAP_EACH (struct stored_array, array, &memory->arrays)
        remove_array(memory, array);
    MAP_EACH (struct seen_job *, waiter, &memory->waiters)
        seen_job_destroy(*waiter);
    map_free(&memory->waiters);
    MAP_EACH (struct strings, ids, &memory->filed)
        strings_free(ids);
    map_free(&memory->filed);
    incident_memory_destroy(&memory->incidents);
    map_free(&memory->ids);
    free(memory);
}
