#include "daemon/engine/watch_coverage.h"

#include "daemon/engine/watch.h"
#include "daemon/store/covered_time.h"

static int64_t hash_gaps(const struct covered_ends *ends)
{
    uint64_t hash = ends->count;

    for (size_t i = 1; i < ends->count; i++)
        hash = hash * 31 + (uint64_t)(ends->items[i - 1].before ^ (ends->items[i].since << 20));
    return (int64_t)hash;
}

/* The last moment at which the writer of the captures is known to have worked, or UNKNOWN. */
static int64_t last_sign_of_life(const struct watch *watch, const struct cycle *cycle,
                                 const struct reader_status *reader, bool is_broken)
{
    const struct covered_ends *ends = &reader->collector.covered;
    int64_t moment = watch->coverage.good_round_at;

    if (reader->collector.health == COLLECTOR_NONE && watch->newest_capture_at > 0)
        moment = is_broken ? watch->newest_capture_at : cycle->now;
    else if (ends->count > 0)
        moment = MAX(moment, ends->items[ends->count - 1].before - 1);
    return moment > 0 ? MIN(moment, cycle->now) : UNKNOWN;
}

static void take_collectors_word(struct store *store, int64_t source,
                                 const struct covered_ends *ends, int64_t sound_at)
{
    /* The collector may just have taken over from another writer. */
    if (sound_at != UNKNOWN && ends->items[0].since - sound_at <= COVERED_TIME_LAG)
        covered_time_add(store, source, (struct stretch){sound_at, ends->items[0].since});
    for (size_t i = 0; i < ends->count; i++)
        covered_time_add(store, source, ends->items[i]);
}

void watch_coverage_note(struct watch *watch, struct cycle *cycle,
                         const struct reader_status *reader, bool is_stale)
{
    const struct collector_status *collector = &reader->collector;
    struct watch_coverage *known = &watch->coverage;
    struct store *store = cycle->store;
    int64_t source = watch->source.id;

    if (collector->good_at != known->good_round_ms) {
        known->good_round_ms = collector->good_at;
        known->good_round_at = cycle->now;
    }
    if (!reader->caught_up || collector->health == COLLECTOR_NOT_SOUGHT)
        return;

    bool is_broken = is_stale || collector->health == COLLECTOR_LATE || collector->sees_no_jobs;
    int64_t alive_at = last_sign_of_life(watch, cycle, reader, is_broken);
    int64_t was_sound_at = covered_time_sound_at(store, source);
    int64_t sound_at = is_broken ? UNKNOWN : alive_at;
    int64_t gaps = hash_gaps(&collector->covered);
    bool lacks_past = covered_time_lacks_past(store, source);

    if (alive_at == UNKNOWN && !is_broken)
        return;
    if (sound_at / MINUTE == was_sound_at / MINUTE && gaps == known->collector_gaps && !lacks_past)
        return;

    if (collector->covered.count > 0)
        take_collectors_word(store, source, &collector->covered, was_sound_at);
    else if (was_sound_at != UNKNOWN)
        covered_time_add(store, source, (struct stretch){was_sound_at, alive_at + 1});
    else if (!is_broken)
        covered_time_add(store, source, (struct stretch){alive_at, alive_at + 1});

    /* A script's silence was taken for an idle cluster, until the watch went stale. */
    if (is_broken && collector->health == COLLECTOR_NONE && alive_at != UNKNOWN)
        covered_time_cut(store, source, alive_at + 1);
    if (lacks_past)
        covered_time_reach_back(store, source, MAX(alive_at, watch->newest_capture_at) + 1,
                                &known->past);
    covered_time_set_sound_at(store, source, sound_at);
    known->collector_gaps = gaps;
}
