#include "daemon/jobs/incident_store.h"

#include "common/base/map.h"
#include "common/base/text.h"

void failure_list_add(struct failure_list *list, const struct shared_failure *failure)
{
    struct shared_failure copy = *failure;
    const char **texts[] = {&copy.zone,  &copy.job_id, &copy.owner,      &copy.partition,
                            &copy.nodes, &copy.cause,  &copy.cause_name, &copy.suspect};

    for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
        if (*texts[i])
            *texts[i] = strings_take(&list->texts, xstrdup(*texts[i]));
    list->items = array_grow(list->items, list->count, sizeof(copy));
    list->items[list->count++] = copy;
}

void failure_list_free(struct failure_list *list)
{
    free(list->items);
    strings_free(&list->texts);
    *list = (struct failure_list){0};
}

struct completion {
    int64_t cluster; /* these two are hashes */
    int64_t owner;
    int64_t at;
};

struct incident_memory {
    struct map failures;  /* a list in the order of time, by role and key */
    struct map outbreaks; /* by cluster */
    struct strings clusters;
    struct completion completions[LATEST_COMPLETIONS]; /* a ring */
    size_t completion_count;
};

static struct failure_list *list_of(struct incident_memory *memory, enum failure_role role,
                                    int64_t key)
{
    const int64_t both[] = {role, key};
    const char *bytes = (const char *)both;

    return map_get(&memory->failures, (struct span){bytes, bytes + sizeof(both)},
                   sizeof(struct failure_list));
}

/* The place of the first of `count` failures that is no older than `moment`. */
static size_t place_of(const struct shared_failure *items, size_t count, int64_t moment)
{
    size_t low = 0;

    for (size_t high = count; low < high;) {
        size_t middle = (low + high) / 2;

        if (items[middle].at < moment)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void add(void *memory, enum failure_role role, const struct shared_failure *failure)
{
    struct failure_list *list = list_of(memory, role, failure->key);
    size_t last = list->count;
    size_t place = place_of(list->items, last, failure->at + 1);

    failure_list_add(list, failure);

    struct shared_failure added = list->items[last];

    memmove(list->items + place + 1, list->items + place, (last - place) * sizeof(added));
    list->items[place] = added;
}

static void find(void *memory, enum failure_role role, int64_t key, int64_t from, int64_t to,
                 struct failure_list *found)
{
    const struct failure_list *list = list_of(memory, role, key);

    for (size_t i = place_of(list->items, list->count, from);
         i < list->count && list->items[i].at <= to; i++)
        failure_list_add(found, &list->items[i]);
}

static struct outbreaks copy_of(const struct outbreaks *outbreaks)
{
    struct outbreaks copy = {0};

    for (size_t i = 0; outbreaks && i < outbreaks->count; i++)
        outbreaks_add(&copy, outbreaks->items[i]);
    return copy;
}

static struct outbreaks load(void *context, const char *cluster)
{
    return copy_of(map_find(&((struct incident_memory *)context)->outbreaks, span_of(cluster)));
}

static void save(void *context, const char *cluster, const struct outbreaks *outbreaks)
{
    struct incident_memory *memory = context;
    struct outbreaks *stored = map_get(&memory->outbreaks, span_of(cluster), sizeof(*stored));

    strings_add_new(&memory->clusters, cluster);
    free(stored->items);
    *stored = copy_of(outbreaks);
}

static int64_t count_completing(void *context, const char *cluster, int64_t from, int64_t to)
{
    const struct incident_memory *memory = context;
    int64_t wanted = hash_text(cluster);
    struct map owners = {0};

    for (size_t i = 0; i < MIN(memory->completion_count, LATEST_COMPLETIONS); i++) {
        const struct completion *one = &memory->completions[i];

        if (one->cluster == wanted && from <= one->at && one->at <= to)
            map_get(&owners, MAP_KEY(one->owner), 0);
    }

    int64_t count = (int64_t)map_count(&owners);

    map_free(&owners);
    return count;
}

struct incident_store incident_memory_create(void)
{
    return (struct incident_store){
        add, find, load, save, count_completing, xcalloc(1, sizeof(struct incident_memory))};
}

void incident_memory_note(const struct incident_store *store, const struct event *event)
{
    struct incident_memory *memory = store->context;
    const struct snapshot *job = &event->snapshot;

    if (event->kind == EVENT_COMPLETED && job->user)
        memory->completions[memory->completion_count++ % LATEST_COMPLETIONS] =
            (struct completion){hash_text(event->cluster), hash_text(job->user), job->end_time};
}

const struct strings *incident_memory_clusters(const struct incident_store *store)
{
    return &((const struct incident_memory *)store->context)->clusters;
}

void incident_memory_destroy(const struct incident_store *store)
{
    struct incident_memory *memory = store->context;

    MAP_EACH (struct failure_list, list, &memory->failures)
        failure_list_free(list);
    map_free(&memory->failures);
    MAP_EACH (struct outbreaks, outbreaks, &memory->outbreaks)
        free(outbreaks->items);
    map_free(&memory->outbreaks);
    strings_free(&memory->clusters);
    free(memory);
}
