#include "daemon/jobs/incident.h"

#include <inttypes.h>

#include "common/base/text.h"
#include "daemon/jobs/incident_event.h"
#include "daemon/jobs/incident_evidence.h"
#include "daemon/jobs/node_suspect.h"

enum {
    QUIET_SECONDS = HOUR,
    /* Stray failures keep an incident from ending for this long at most. */
    LONGEST_TRICKLE_SECONDS = 6 * HOUR,
    WITNESSES_A_MINUTE = 4, /* of one owner, each on other nodes */
};

/* Adds `number` to the set under `key`. Returns false if it was there, or the set has `most`. */
static bool add_to_set(const struct tracker *tracker, struct hash128 key, int64_t number,
                       size_t most)
{
    const struct tracker_store *store = &tracker->store;
    struct detector_state set;

    store->load(store->context, &key, &set);
    for (size_t i = 0; i < set.count; i++)
        if (set.numbers[i] == number)
            return false;
    if (set.count >= most)
        return false;
    set.numbers[set.count++] = number;
    store->save(store->context, &key, &set);
    return true;
}

static bool is_witness(const struct tracker *tracker, const struct shared_failure *failure)
{
    return add_to_set(tracker,
                      hash128_printf("witness\n%" PRId64 "\n%" PRId64 "\n%s\n%s", failure->key,
                                     failure->at / MINUTE, failure->cause, failure->owner),
                      hash_text(failure->nodes), WITNESSES_A_MINUTE);
}

/* Routes and mutes choose by cause and partition, so a new pair may reach other destinations. */
static bool has_spread(const struct tracker *tracker, const struct outbreak *outbreak,
                       const struct shared_failure *failure)
{
    return add_to_set(tracker,
                      hash128_printf("spread\n%" PRId64 "\n%" PRId64 "\n%s", outbreak->key,
                                     outbreak->incident, failure->cause),
                      hash_text(failure->partition), DETECTOR_NUMBERS);
}

static int64_t gap_between(const struct outbreak *one, const struct outbreak *other)
{
    return MAX(one->first - other->last, other->first - one->last);
}

static void make_due(const struct tracker *tracker, struct outbreak *outbreak)
{
    outbreak->is_due = true;
    outbreak->is_history &= tracker->is_history;
    outbreak->seen_at = MAX(outbreak->seen_at, tracker->now);
}

/* The failures that came before there was enough evidence have been counted against their nodes. */
static void clear_nodes(const struct tracker *tracker, const struct outbreak *outbreak)
{
    const struct incident_store *store = &tracker->store.incidents;
    struct failure_list failures = {0};

    store->find(store->context, FAILURE_COUNTED, outbreak->key, outbreak->first,
                outbreak_reach(outbreak), &failures);
    for (size_t i = 0; i < failures.count; i++)
        node_suspect_forget(tracker, &failures.items[i]);
    failure_list_free(&failures);
}

/* Returns true if the failure is evidence. It has then begun an outbreak, or widened one. */
static bool judge(const struct tracker *tracker, struct outbreaks *outbreaks,
                  const struct shared_failure *failure)
{
    const char *part = shared_cause_find(failure->cause)->part;
    struct outbreak found = {.key = failure->key,
                             .part = part ? hash_text(part) : UNKNOWN,
                             .first = failure->at,
                             .last = failure->at,
                             .incident = UNKNOWN,
                             .is_history = true};

    if (!incident_evidence_weigh(tracker, outbreaks, &found))
        return false;
    for (size_t i = 0; i < outbreaks->count; i++) {
        struct outbreak *known = &outbreaks->items[i];

        if (known->key == found.key && gap_between(known, &found) <= EVIDENCE_SECONDS) {
            known->first = MIN(known->first, found.first);
            known->last = MAX(known->last, found.last);
            return true;
        }
    }
    clear_nodes(tracker, &found);
    make_due(tracker, &found);
    outbreaks_add(outbreaks, found);
    return true;
}

bool incident_note(const struct tracker *tracker, const struct event *event)
{
    const struct incident_store *store = &tracker->store.incidents;
    struct shared_failure failure;

    if (!shared_failure_of(event, &failure))
        return false;

    struct outbreaks outbreaks = store->load(store->context, tracker->cluster);
    struct outbreak *outbreak = outbreaks_find(&outbreaks, &failure);
    bool has_changed = false;

    store->add(store->context, FAILURE_COUNTED, &failure);
    if (is_witness(tracker, &failure)) {
        store->add(store->context, FAILURE_WITNESS, &failure);
        if (!outbreak || failure.at > outbreak->last)
            has_changed = judge(tracker, &outbreaks, &failure);
        outbreak = outbreaks_find(&outbreaks, &failure);
    }
    if (outbreak && (outbreak->incident == UNKNOWN || outbreak->is_history > tracker->is_history ||
                     has_spread(tracker, outbreak, &failure))) {
        make_due(tracker, outbreak);
        has_changed = true;
    }
    if (has_changed)
        store->save(store->context, tracker->cluster, &outbreaks);
    free(outbreaks.items);
    return outbreak != NULL;
}

void incident_note_suspect(const struct tracker *tracker, const struct shared_failure_id *example,
                           const struct event *suspect)
{
    const struct incident_store *store = &tracker->store.incidents;
    struct label id = hash128_hex(&suspect->id);
    struct shared_failure failure = {.key = example->key,
                                     .at = example->at,
                                     .job_id = example->job_id.text,
                                     .nodes = suspect->subject,
                                     .suspect = id.text};

    if (failure.key != UNKNOWN)
        store->add(store->context, FAILURE_BLAMED, &failure);
}

/* True if failures of their key leave no quiet hour between the two. */
static bool is_bridged(const struct tracker *tracker, const struct outbreak *earlier,
                       const struct outbreak *later)
{
    const struct incident_store *store = &tracker->store.incidents;
    struct failure_list between = {0};
    int64_t latest = earlier->last;

    if (earlier->is_rare == 1 && gap_between(earlier, later) <= LONGEST_TRICKLE_SECONDS)
        store->find(store->context, FAILURE_WITNESS, earlier->key, latest, later->first, &between);
    for (size_t i = 0; i < between.count && between.items[i].at - latest < QUIET_SECONDS; i++)
        latest = between.items[i].at;
    failure_list_free(&between);
    return later->first - latest < QUIET_SECONDS;
}

static bool are_one_incident(const struct tracker *tracker, const struct outbreak *one,
                             const struct outbreak *other)
{
    if (one->key != other->key)
        return one->part != UNKNOWN && one->part == other->part &&
               gap_between(one, other) <= EVIDENCE_SECONDS;
    if (one->first <= other->first)
        return is_bridged(tracker, one, other);
    return is_bridged(tracker, other, one);
}

static int64_t choose_incident(const struct tracker *tracker, const struct outbreaks *settled,
                               const struct outbreak *outbreak)
{
    for (size_t i = 0; i < settled->count; i++) {
        const struct outbreak *other = &settled->items[i];

        if (are_one_incident(tracker, outbreak, other))
            return other->incident;
    }
    return hash_text(label_printf("%" PRId64 " %" PRId64, outbreak->key, outbreak->first).text);
}

static int compare_outbreaks(const void *first_item, const void *second_item)
{
    const struct outbreak *first = first_item;
    const struct outbreak *second = second_item;

    if (first->first != second->first)
        return first->first < second->first ? -1 : 1;
    return (first->key > second->key) - (first->key < second->key);
}

/* While a backlog had shown only a part of this outbreak, that part was taken for the usual rate,
 * and may have hidden a later outbreak. */
static void judge_later_failures(const struct tracker *tracker, struct outbreaks *outbreaks,
                                 struct outbreak earlier)
{
    const struct incident_store *store = &tracker->store.incidents;
    struct tracker then = *tracker;
    struct failure_list later = {0};

    then.now = earlier.seen_at;
    then.is_history = earlier.is_history == 1;
    store->find(store->context, FAILURE_WITNESS, earlier.key, outbreak_reach(&earlier) + 1,
                earlier.last + USUAL_RATE_SECONDS, &later);
    for (size_t i = 0; i < later.count; i++)
        if (!outbreaks_find(outbreaks, &later.items[i]))
            judge(&then, outbreaks, &later.items[i]);
    failure_list_free(&later);
}

/* Weighs each new outbreak again, oldest first, now that all is read. What came late may widen it,
 * or show that such failures are usual, and it is then dropped. The rest each get an incident. */
static void settle(const struct tracker *tracker, struct outbreaks *outbreaks)
{
    struct outbreaks settled = {0};

    for (size_t i = 0; i < outbreaks->count; i++)
        if (outbreaks->items[i].incident != UNKNOWN)
            outbreaks_add(&settled, outbreaks->items[i]);
    for (size_t i = 0; i < outbreaks->count; i++) {
        qsort(outbreaks->items + i, outbreaks->count - i, sizeof(struct outbreak),
              compare_outbreaks);

        struct outbreak outbreak = outbreaks->items[i];

        if (outbreak.incident != UNKNOWN || !incident_evidence_weigh(tracker, &settled, &outbreak))
            continue;
        outbreak.incident = choose_incident(tracker, &settled, &outbreak);
        outbreaks_add(&settled, outbreak);
        clear_nodes(tracker, &outbreak);
        judge_later_failures(tracker, outbreaks, outbreak);
    }
    free(outbreaks->items);
    *outbreaks = settled;
}

static void take_incident(const struct tracker *tracker, struct outbreaks *outbreaks,
                          int64_t incident, incident_f *take, void *context)
{
    const struct incident_store *store = &tracker->store.incidents;
    struct failure_list failures = {0};
    struct failure_list blamed = {0};
    int64_t seen_at = 0;
    bool is_history = true;

    for (size_t i = 0; i < outbreaks->count; i++) {
        struct outbreak *outbreak = &outbreaks->items[i];
        int64_t reach = outbreak_reach(outbreak);

        if (outbreak->incident != incident)
            continue;
        store->find(store->context, FAILURE_COUNTED, outbreak->key, outbreak->first, reach,
                    &failures);
        store->find(store->context, FAILURE_BLAMED, outbreak->key, outbreak->first, reach, &blamed);
        seen_at = MAX(seen_at, outbreak->seen_at);
        is_history &= outbreak->is_history == 1;
        outbreak->is_due = false;
    }

    struct event *event = incident_event_create(tracker->cluster, incident, &failures, &blamed);

    if (event) {
        event->observed_at = seen_at;
        take(context, event, is_history);
    }
    event_destroy(event);
    failure_list_free(&failures);
    failure_list_free(&blamed);
}

void incident_take_due(const struct tracker *tracker, incident_f *take, void *context)
{
    const struct incident_store *store = &tracker->store.incidents;
    struct outbreaks outbreaks = store->load(store->context, tracker->cluster);
    bool is_any_due = false;

    for (size_t i = 0; i < outbreaks.count; i++)
        is_any_due |= outbreaks.items[i].is_due == 1;
    if (is_any_due) {
        settle(tracker, &outbreaks);
        for (size_t i = 0; i < outbreaks.count; i++)
            if (outbreaks.items[i].is_due == 1)
                take_incident(tracker, &outbreaks, outbreaks.items[i].incident, take, context);
        store->save(store->context, tracker->cluster, &outbreaks);
    }
    free(outbreaks.items);
}
