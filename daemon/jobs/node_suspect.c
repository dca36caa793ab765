/* Raises `node_suspect`, once a streak, when the jobs of several owners fail early on one node.
 * It goes by Slurm's end times, so that a backlog gives the same answers as a live watch. */
#include <inttypes.h>

#include "jobs/detectors.h"
#include "jobs/tracker.h"
#include "model/hostlist.h"

enum {
    /* A wide job that fails says little about any one of its nodes. */
    MAX_NODES_COUNTED = 8
};

/* A node's tally: when its streak began and was last fed, then owners and when they failed. */
enum {
    STREAK_START,
    STREAK_END,
    FIRST_OWNER,
    OWNER = 0,
    FAILED_AT = 1,
    PER_OWNER = 2,
};

struct early_failure {
    const struct tracker *tracker;
    const struct event *event;
    int64_t failed_at;
};

/* An owner's failures share a slot only if they are close, so that an old one which is read late
 * leaves a newer one standing. */
static bool is_slot_for(const int64_t *slot, int64_t owner, int64_t failed_at, int64_t window)
{
    return slot[OWNER] == owner && llabs(slot[FAILED_AT] - failed_at) <= window;
}

static void note_owner(struct tally *tally, int64_t owner, int64_t failed_at, int64_t window)
{
    int64_t *numbers = tally->numbers;
    size_t slot = FIRST_OWNER;
    size_t oldest = FIRST_OWNER;

    for (; slot < tally->count && !is_slot_for(numbers + slot, owner, failed_at, window);
         slot += PER_OWNER)
        oldest = numbers[slot + FAILED_AT] < numbers[oldest + FAILED_AT] ? slot : oldest;
    if (slot == TALLY_NUMBERS)
        slot = oldest;
    tally->count = MAX(tally->count, slot + PER_OWNER);
    numbers[slot + OWNER] = owner;
    numbers[slot + FAILED_AT] = failed_at;
}

static int64_t count_owners(const struct tally *tally, int64_t start, int64_t end)
{
    int64_t owners[TALLY_NUMBERS];
    size_t count = 0;

    for (size_t slot = FIRST_OWNER; slot < tally->count; slot += PER_OWNER) {
        const int64_t *failure = tally->numbers + slot;
        size_t same = 0;

        while (same < count && owners[same] != failure[OWNER])
            same++;
        if (same == count && failure[FAILED_AT] >= start && failure[FAILED_AT] <= end)
            owners[count++] = failure[OWNER];
    }
    return (int64_t)count;
}

/* The most owners in any window that holds `moment`: files are not read in the order of time. */
static int64_t most_owners(const struct tally *tally, int64_t moment, int64_t window)
{
    int64_t most = 0;

    for (size_t first = FIRST_OWNER; first < tally->count; first += PER_OWNER) {
        int64_t start = tally->numbers[first + FAILED_AT];

        if (start <= moment && moment <= start + window)
            most = MAX(most, count_owners(tally, start, start + window));
    }
    return most;
}

static void raise_suspect(const struct early_failure *failure, const char *node, int64_t owners)
{
    const struct tracker *tracker = failure->tracker;
    struct event event = event_of_subject(EVENT_NODE_SUSPECT, tracker->cluster, node,
                                          label_printf("%" PRId64, failure->failed_at).text);
    char *summary = xasprintf("jobs of %" PRId64 " owners failed early on %s", owners, node);
    char *hints = xasprintf(
        "Each failed in its first %s, and all within %s. One of them is job %s.\n"
        "A fault that they share is more likely than one each: check the node and its mounts.",
        duration_label(tracker->thresholds->node_runtime_ms / SECOND_MS).text,
        duration_label(tracker->thresholds->node_window_ms / SECOND_MS).text,
        snapshot_label(&failure->event->snapshot).text);

    event.observed_at = tracker->now;
    event.text = (struct event_text){.summary = summary, .hints = hints};
    if (tracker->store.claim(tracker->store.context, &event.id))
        tracker->raise(tracker->raise_context, &event);
    free(summary);
    free(hints);
}

static bool count_on_node(void *context, const char *node)
{
    const struct early_failure *failure = context;
    const struct tracker *tracker = failure->tracker;
    const struct tracker_store *store = &tracker->store;
    int64_t window = tracker->thresholds->node_window_ms / SECOND_MS;
    struct hash128 key = hash128_printf("node\n%s\n%s", tracker->cluster, node);
    struct tally tally;

    store->load(store->context, &key, &tally);
    if (tally.count < FIRST_OWNER || tally.count % PER_OWNER != 0)
        tally = (struct tally){.numbers = {UNKNOWN, UNKNOWN}, .count = FIRST_OWNER};
    note_owner(&tally, hash_text(failure->event->snapshot.user), failure->failed_at, window);

    int64_t *streak = tally.numbers;
    int64_t owners = most_owners(&tally, failure->failed_at, window);
    if (streak[STREAK_START] != UNKNOWN && failure->failed_at >= streak[STREAK_START] - window &&
        failure->failed_at <= streak[STREAK_END] + window) {
        streak[STREAK_START] = MIN(streak[STREAK_START], failure->failed_at);
        streak[STREAK_END] = MAX(streak[STREAK_END], failure->failed_at);
    } else if (owners >= tracker->thresholds->node_owners) {
        streak[STREAK_START] = streak[STREAK_END] = failure->failed_at;
        raise_suspect(failure, node, owners);
    }
    store->save(store->context, &key, &tally);
    return false;
}

void detect_node_suspect(const struct tracker *tracker, const struct event *event)
{
    const struct snapshot *job = &event->snapshot;
    struct early_failure failure = {tracker, event, job->end_time};

    if (event->kind != EVENT_FAILED || !job->user || job->node_count > MAX_NODES_COUNTED ||
        job->sample.run_seconds == UNKNOWN ||
        job->sample.run_seconds > tracker->thresholds->node_runtime_ms / SECOND_MS)
        return;
    if (failure.failed_at == UNKNOWN)
        failure.failed_at =
            job->sample.captured_at != UNKNOWN ? job->sample.captured_at : tracker->now;
    hostlist_each(job->nodes, count_on_node, &failure);
}
