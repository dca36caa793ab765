#include "daemon/jobs/memory_store.h"

#include "common/base/base.h"
#include "common/base/map.h"

struct stored_state {
    int64_t *numbers;
    size_t count;
};

struct memory_store {
    struct map ids;
    struct map states;
    struct map starts; /* struct event * */
};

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

static struct event *find_start(void *context, const char *cluster, const char *job_id,
                                int64_t restarts)
{
    struct hash128 key = hash128_printf("%s\n%s", cluster, job_id);
    struct event **start = map_find(&((struct memory_store *)context)->starts, MAP_KEY(key));

    return start && (*start)->snapshot.restarts == restarts ? event_copy(*start) : NULL;
}

/* Only a job's latest start is kept, and not beyond a good end. */
static void note_event(void *context, const struct event *event)
{
    struct map *starts = &((struct memory_store *)context)->starts;

    if (event->kind != EVENT_STARTED && event->kind != EVENT_COMPLETED)
        return;

    struct hash128 key = hash128_printf("%s\n%s", event->cluster, event->snapshot.job_id);
    struct event **start = map_get(starts, MAP_KEY(key), sizeof(struct event *));

    event_destroy(*start);
    if (event->kind == EVENT_STARTED)
        *start = event_copy(event);
    else
        map_remove(starts, start);
}

struct tracker_store memory_store_create(void)
{
    return (struct tracker_store){claim,
                                  is_claimed,
                                  load,
                                  save,
                                  find_start,
                                  note_event,
                                  xcalloc(1, sizeof(struct memory_store))};
}

void memory_store_destroy(const struct tracker_store *store)
{
    struct memory_store *memory = store->context;

    MAP_EACH (struct stored_state, stored, &memory->states)
        free(stored->numbers);
    map_free(&memory->states);
    MAP_EACH (struct event *, start, &memory->starts)
        event_destroy(*start);
    map_free(&memory->starts);
    map_free(&memory->ids);
    free(memory);
}
