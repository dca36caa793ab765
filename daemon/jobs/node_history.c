#include "daemon/jobs/node_history.h"

#include <string.h>
#include <sys/param.h>

enum {
    SUCCESSES_WORTH_COUNTING = 16 /* of one piece of work, on a node where it has never failed */
};

_Static_assert(ENDS_KEPT *MAX(sizeof(struct job_end), sizeof(struct work_on_node)) <=
                   DETECTOR_NUMBERS * sizeof(int64_t),
               "a list must fit in a detector's state");

/* Other states, and those of release 1.1, lie under a hash of text, which this cannot equal. */
static struct hash128 stored_key(const struct tracker *tracker, struct history_key key)
{
    uint32_t parts[] = {(uint32_t)hash_text(tracker->cluster), key.kind, key.subject, key.fault};
    struct hash128 stored;

    memcpy(stored.bytes, parts, sizeof(stored.bytes));
    return stored;
}

size_t history_load(const struct tracker *tracker, struct history_key key, void *bytes, size_t size)
{
    struct hash128 stored = stored_key(tracker, key);
    struct detector_state state;

    tracker->store.load(tracker->store.context, &stored, &state);

    size_t found = MIN(size, state.count * sizeof(int64_t));

    memset(bytes, 0, size);
    memcpy(bytes, state.numbers, found);
    return found;
}

void history_save(const struct tracker *tracker, struct history_key key, const void *bytes,
                  size_t size)
{
    struct hash128 stored = stored_key(tracker, key);
    struct detector_state state = {.count = size / sizeof(int64_t)};

    memcpy(state.numbers, bytes, size);
    tracker->store.save(tracker->store.context, &stored, &state);
}

struct job_ends history_ends(const struct tracker *tracker, enum history_kind kind, uint32_t node,
                             uint32_t fault)
{
    struct history_key key = {kind, node, fault};
    struct job_ends ends;

    ends.count = history_load(tracker, key, ends.items, sizeof(ends.items)) / sizeof(*ends.items);
    return ends;
}

void history_add_end(const struct tracker *tracker, struct history_key key, struct job_end end,
                     size_t most_of_one)
{
    struct job_ends ends = history_ends(tracker, key.kind, key.subject, key.fault);
    size_t of_same = 0;
    size_t leaving = 0;

    for (size_t i = ends.count; i-- > 0;)
        if (ends.items[i].who == end.who && ++of_same == most_of_one)
            leaving = i;
    if (of_same >= most_of_one || ends.count == ENDS_KEPT) {
        if (end.at < ends.items[leaving].at)
            return;
        ends.count--;
        memmove(ends.items + leaving, ends.items + leaving + 1,
                (ends.count - leaving) * sizeof(end));
    }

    size_t place = ends.count++;

    for (; place > 0 && ends.items[place - 1].at > end.at; place--)
        ends.items[place] = ends.items[place - 1];
    ends.items[place] = end;
    history_save(tracker, key, ends.items, ends.count * sizeof(end));
}

bool history_take_end(const struct tracker *tracker, struct history_key key, struct job_end *end)
{
    struct job_ends ends = history_ends(tracker, key.kind, key.subject, key.fault);
    size_t place = 0;

    while (place < ends.count &&
           (ends.items[place].at != end->at || ends.items[place].who != end->who))
        place++;
    if (place == ends.count)
        return false;
    *end = ends.items[place];
    ends.count--;
    memmove(ends.items + place, ends.items + place + 1, (ends.count - place) * sizeof(*end));
    history_save(tracker, key, ends.items, ends.count * sizeof(*end));
    return true;
}

struct work history_work(const struct tracker *tracker, uint32_t id)
{
    struct history_key key = {HISTORY_WORK, id, 0};
    struct work work;

    work.count = history_load(tracker, key, work.nodes, sizeof(work.nodes)) / sizeof(*work.nodes);
    return work;
}

bool history_add_to_work(const struct tracker *tracker, uint32_t node, struct job_end end,
                         bool failed, struct work *work)
{
    size_t place = 0;

    *work = history_work(tracker, end.work);
    while (place < work->count && work->nodes[place].node != node)
        place++;
    if (place == ENDS_KEPT)
        return false;

    struct work_on_node *here = &work->nodes[place];

    if (!failed && here->failed == 0 && here->completed >= SUCCESSES_WORTH_COUNTING)
        return false;
    work->count = MAX(work->count, place + 1);
    here->node = node;
    if (here->failed + here->completed == UINT16_MAX) {
        here->failed /= 2;
        here->completed /= 2;
    }
    if (failed) {
        here->failed++;
        here->failed_at = MAX(here->failed_at, end.at);
    } else {
        here->completed++;
        here->completed_at = MAX(here->completed_at, end.at);
    }
    history_save(tracker, (struct history_key){HISTORY_WORK, end.work, 0}, work->nodes,
                 work->count * sizeof(*here));
    return true;
}
