/* Owners are counted, and never jobs, since one mistake can fail a thousand jobs. */
#include "daemon/jobs/incident_evidence.h"

#include "common/base/map.h"
#include "common/base/text.h"
#include "common/model/hostlist.h"

enum {
    LEAST_OWNERS = 3,
    TOO_MANY_FOR_TYPOS = 6,
    /* Owners who may well have erred are weighed against those whose jobs complete meanwhile. */
    COMPLETING_FOR_EACH_OWNER = 3,
    OWNERS_THAT_OUTWEIGH_ANY = 8,
    LEAST_MEANWHILE = 2 * MINUTE,

    ENOUGH_FOR_A_RATE = 10, /* fewer failures are taken for a whole day's */
    BUSIEST_TO_MEAN = 3,    /* people work by day */
    RARE_SECONDS = 8 * HOUR,
};

#define CHANCE_OF_A_FALSE_ALARM 3e-5 /* in one window, at the busiest time */

/* One look at the failures of a key. */
struct inquiry {
    const struct tracker *tracker;
    const struct outbreaks *known;
    const struct outbreak *outbreak;
    bool only_seldom_own; /* so that a rare cause is not lost among common ones of its key */
    int64_t by_chance;    /* see owners_beyond_chance; UNKNOWN until it is needed */
};

/* Consecutive failures of a list. */
struct window {
    const struct shared_failure *start;
    const struct shared_failure *end;
};

static bool is_often_own(const struct shared_failure *failure)
{
    return shared_cause_find(failure->cause)->doubt == OFTEN_OWN;
}

static struct failure_list find_witnesses(const struct inquiry *inquiry, int64_t from, int64_t to)
{
    const struct incident_store *store = &inquiry->tracker->store.incidents;
    struct failure_list list = {0};
    size_t kept = 0;

    store->find(store->context, FAILURE_WITNESS, inquiry->outbreak->key, from, to, &list);
    for (size_t i = 0; i < list.count; i++)
        if (!inquiry->only_seldom_own || !is_often_own(&list.items[i]))
            list.items[kept++] = list.items[i];
    list.count = kept;
    return list;
}

/* How many owners fail like this in a window, in the days up to an hour before `moment`. The owner
 * who fails most counts as the next does, so that one storm hides nothing for days. */
static double usual_owners(const struct inquiry *inquiry, int64_t moment)
{
    struct owner_windows {
        int64_t count;
        int64_t latest;
    };
    int64_t until = moment - HOUR;
    struct failure_list list = find_witnesses(inquiry, moment - USUAL_RATE_SECONDS, until);
    struct map owners = {0};
    int64_t earliest = until;
    int64_t most = 0;
    int64_t next_most = 0;
    int64_t total = 0;

    for (size_t i = 0; i < list.count; i++) {
        const struct shared_failure *failure = &list.items[i];

        if (outbreaks_find(inquiry->known, failure))
            continue;

        struct owner_windows *owner = map_get(&owners, span_of(failure->owner), sizeof(*owner));

        owner->count += owner->count == 0 || owner->latest != failure->at / EVIDENCE_SECONDS;
        owner->latest = failure->at / EVIDENCE_SECONDS;
        earliest = MIN(earliest, failure->at);
    }
    MAP_EACH (struct owner_windows, owner, &owners) {
        total += owner->count;
        next_most = MAX(next_most, MIN(most, owner->count));
        most = MAX(most, owner->count);
    }
    total -= most - next_most;
    map_free(&owners);
    failure_list_free(&list);

    int64_t seconds = MAX(until - earliest, total < ENOUGH_FOR_A_RATE ? DAY : HOUR);

    return (double)total * EVIDENCE_SECONDS / (double)seconds;
}

/* The fewest owners that a Poisson distribution of that mean hardly ever gives. */
static int64_t owners_beyond_chance(double mean)
{
    double term = 1;
    double sum = 1;
    int64_t owners = 0;

    /* Each term is the chance of that many owners, times a factor that the sum soon equals. */
    while (term > CHANCE_OF_A_FALSE_ALARM * sum) {
        owners++;
        term *= mean / (double)owners;
        sum += term;
    }
    return owners;
}

static bool is_host_cb(void *wanted, const char *host)
{
    return strcmp(wanted, host) == 0;
}

/* With a `node`, only the failures that are known to have been elsewhere count. */
static int64_t count_owners(struct window window, const char *node)
{
    struct map owners = {0};

    for (const struct shared_failure *failure = window.start; failure < window.end; failure++)
        if (!node || (failure->nodes && !hostlist_each(failure->nodes, is_host_cb, (void *)node)))
            map_get(&owners, span_of(failure->owner), 0);

    int64_t count = (int64_t)map_count(&owners);

    map_free(&owners);
    return count;
}

static bool count_host_cb(void *counts, const char *host)
{
    counts_add(counts, host);
    return false;
}

/* True if that many owners are left without the failures on any one node. */
static bool is_spread(struct window window, int64_t needed)
{
    struct map owners = {0};
    struct map nodes = {0};

    for (const struct shared_failure *failure = window.start; failure < window.end; failure++) {
        if (failure->nodes && !map_find(&owners, span_of(failure->owner))) {
            map_get(&owners, span_of(failure->owner), 0);
            hostlist_each(failure->nodes, count_host_cb, &nodes);
        }
    }

    int64_t to_spare = (int64_t)map_count(&owners) - needed;
    bool is_enough = to_spare >= 0;

    /* A node can take away only the owners whose first failure was there. */
    MAP_EACH (struct count, node, &nodes)
        if (is_enough && node->times > to_spare)
            is_enough = count_owners(window, node->name) >= needed;
    map_free(&owners);
    map_free(&nodes);
    return is_enough;
}

/* True for a launch with an output folder that no other of the owners has named. */
static bool may_be_typo(const struct shared_failure *failure, struct window window)
{
    if (failure->typed_folder == UNKNOWN)
        return false;
    for (const struct shared_failure *other = window.start; other < window.end; other++)
        if (other->typed_folder == failure->typed_folder &&
            !text_equal(other->owner, failure->owner))
            return false;
    return true;
}

static bool may_all_be_typos(struct window window)
{
    for (const struct shared_failure *failure = window.start; failure < window.end; failure++)
        if (!may_be_typo(failure, window))
            return false;
    return true;
}

/* True if a failure is too unlike the `next` owner's to have begun the same outage. */
static bool is_stray(const struct shared_failure *failure, const struct shared_failure *next,
                     struct window window)
{
    if (may_be_typo(failure, window))
        return !may_be_typo(next, window);
    return !text_equal(failure->cause, next->cause) && next->at - failure->at > MINUTE;
}

/* One owner's mistake shortly before an outage must not date it, nor count towards it. */
static struct window without_early_strays(struct window window)
{
    const struct shared_failure *next = window.start;

    while (next < window.end && text_equal(next->owner, window.start->owner))
        next++;
    while (next < window.end && window.start < next && is_stray(window.start, next, window))
        window.start++;
    return window;
}

/* True if the day before that moment had such a failure, outside any outbreak. */
static bool has_precedent(const struct inquiry *inquiry, int64_t moment)
{
    struct failure_list list = find_witnesses(inquiry, moment - DAY, moment - 1);
    bool has_one = false;

    for (size_t i = 0; i < list.count; i++)
        has_one |= !outbreaks_find(inquiry->known, &list.items[i]);
    failure_list_free(&list);
    return has_one;
}

/* Where owners are known to err like this, the whole hour shows how busy the cluster is. That keeps
 * the first day quiet, when the usual rate is hardly known. */
static bool is_outweighed(const struct inquiry *inquiry, struct window window, int64_t owners)
{
    const struct tracker *tracker = inquiry->tracker;
    const struct incident_store *store = &tracker->store.incidents;
    int64_t last = window.end[-1].at;
    int64_t first = MIN(window.start->at, last - LEAST_MEANWHILE);

    if (inquiry->only_seldom_own || owners >= OWNERS_THAT_OUTWEIGH_ANY)
        return false;
    if (has_precedent(inquiry, window.start->at))
        first = last - HOUR;
    return store->count_completing(store->context, tracker->cluster, first, last) >
           owners * COMPLETING_FOR_EACH_OWNER;
}

/* How many of that many owners must have failed elsewhere than on any one node. A single one may be
 * a stray beside a bad node, but that is unlikely while the node has few owners itself. */
static int64_t needed_elsewhere(const struct inquiry *inquiry, int64_t owners)
{
    int64_t few = inquiry->only_seldom_own ? LEAST_OWNERS + 1 : LEAST_OWNERS;

    if (owners <= few)
        return 1;
    return LEAST_OWNERS - 1;
}

/* The tests that ask most of the store come last. */
static bool is_evidence(struct inquiry *inquiry, struct window window)
{
    int64_t owners = count_owners(window, NULL);

    if (owners < LEAST_OWNERS || !is_spread(window, needed_elsewhere(inquiry, owners)))
        return false;
    if (owners < TOO_MANY_FOR_TYPOS && may_all_be_typos(window))
        return false;
    if (inquiry->by_chance == UNKNOWN)
        inquiry->by_chance =
            owners_beyond_chance(BUSIEST_TO_MEAN * usual_owners(inquiry, inquiry->outbreak->first));
    if (inquiry->by_chance > LEAST_OWNERS &&
        (owners < inquiry->by_chance || !is_spread(window, inquiry->by_chance - 1)))
        return false;
    return !is_outweighed(inquiry, window, owners);
}

/* Widens `found` by each window that is evidence. */
static void search(struct inquiry *inquiry, struct outbreak *found)
{
    int64_t from = inquiry->outbreak->first / MINUTE * MINUTE + MINUTE - EVIDENCE_SECONDS;
    int64_t last = inquiry->outbreak->last;
    struct failure_list list = find_witnesses(inquiry, from, last + EVIDENCE_SECONDS);
    size_t start = 0;
    size_t end = 0;

    for (; from <= last && list.count >= LEAST_OWNERS; from += MINUTE) {
        size_t before = start + end;

        while (start < list.count && list.items[start].at < from)
            start++;
        while (end < list.count && list.items[end].at < from + EVIDENCE_SECONDS)
            end++;
        if (start == end || start + end == before)
            continue;

        struct window window =
            without_early_strays((struct window){list.items + start, list.items + end});
        bool is_wider = window.start->at < found->first || window.end[-1].at > found->last;

        if (is_wider && is_evidence(inquiry, window)) {
            found->first = MIN(found->first, window.start->at);
            /* Later failures in a witness's minute may not be witnesses. */
            found->last = MAX(found->last, window.end[-1].at / MINUTE * MINUTE + MINUTE - 1);
        }
    }
    failure_list_free(&list);
}

bool incident_evidence_weigh(const struct tracker *tracker, const struct outbreaks *known,
                             struct outbreak *outbreak)
{
    struct inquiry of_all = {tracker, known, outbreak, false, UNKNOWN};
    struct inquiry of_seldom_own = {tracker, known, outbreak, true, UNKNOWN};
    struct outbreak found = *outbreak;

    found.first = INT64_MAX;
    found.last = INT64_MIN;
    search(&of_seldom_own, &found);
    search(&of_all, &found);
    if (found.first > found.last)
        return false;
    *outbreak = found;
    outbreak->is_rare = usual_owners(&of_all, found.first) * RARE_SECONDS <= EVIDENCE_SECONDS;
    return true;
}
