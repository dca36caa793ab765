#include "daemon/jobs/memory_store.h"

#include "common/base/base.h"
#include "common/base/map.h"

struct stored_tally {
    int64_t *numbers;
    size_t count;
};

struct memory_store {
    struct map ids;
    struct map tallies;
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

static void load(void *context, const struct hash128 *key, struct tally *tally)
{
    const struct stored_tally *stored =
        map_find(&((struct memory_store *)context)->tallies, MAP_KEY(*key));

    tally->count = stored ? stored->count : 0;
    if (stored)
        memcpy(tally->numbers, stored->numbers, stored->count * sizeof(int64_t));
}

static void save(void *context, const struct hash128 *key, const struct tally *tally)
{
    struct stored_tally *stored =
        map_get(&((struct memory_store *)context)->tallies, MAP_KEY(*key), sizeof(*stored));

    stored->count = tally->count;
    stored->numbers = xrealloc(stored->numbers, tally->count * sizeof(int64_t));
    memcpy(stored->numbers, tally->numbers, tally->count * sizeof(int64_t));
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

    MAP_EACH (struct stored_tally, stored, &memory->tallies)
        free(stored->numbers);
    map_free(&memory->tallies);
    MAP_EACH (struct event *, start, &memory->starts)
        event_destroy(*start);
    map_free(&memory->starts);
    map_free(&memory->ids);
    free(memory);
}
