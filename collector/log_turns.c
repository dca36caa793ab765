#include "collector/log_turns.h"

#include <stdlib.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/text.h"

#define PATIENCE_MS (2 * SECOND_MS)
#define PATIENT_EVERY_MS (5 * MINUTE_MS) /* so that a log that is only slow is still read */
#define HANG_REMEMBERED_MS (15 * MINUTE_MS)

enum {
    MS_PER_LOG = 50,
    SHORT_PATIENCE_MS = 200,
    SHARES = 4,
    /* An owner's children that outlive being killed. With the first, a log that has hung is left
     * alone; with this many, all under the same top directory; and with the most, every log. */
    STUCK_OF_DEAD_MOUNT = 2,
    MAX_STUCK = 4,
};

struct hung_owner {
    int64_t uid;
    char *path; /* of the last log that hung */
    int64_t hung_ms;
};

typedef int compare_f(const struct log_turn *first, const struct log_turn *second);

static int compare_numbers(int64_t first, int64_t second)
{
    return (first > second) - (first < second);
}

static int compare_sizes(const struct log_turn *first, const struct log_turn *second)
{
    if (first->gpus != second->gpus)
        return compare_numbers(second->gpus, first->gpus);
    return compare_numbers(second->cpus, first->cpus);
}

static int longest_waiting_first(const struct log_turn *first, const struct log_turn *second)
{
    if (first->chosen_ms != second->chosen_ms)
        return compare_numbers(first->chosen_ms, second->chosen_ms);
    return compare_sizes(first, second);
}

static int errors_first(const struct log_turn *first, const struct log_turn *second)
{
    if (first->has_error != second->has_error)
        return second->has_error - first->has_error;
    return longest_waiting_first(first, second);
}

static int largest_first(const struct log_turn *first, const struct log_turn *second)
{
    int order = compare_sizes(first, second);

    return order != 0 ? order : longest_waiting_first(first, second);
}

/* A log that hangs loses the rest of its owner's turn, so the likeliest to hang come last. */
static int safest_first(const struct log_turn *first, const struct log_turn *second)
{
    if (first->owner_has_hung != second->owner_has_hung)
        return first->owner_has_hung - second->owner_has_hung;
    if (first->request->uid != second->request->uid)
        return compare_numbers(first->request->uid, second->request->uid);
    if (first->has_hung != second->has_hung)
        return first->has_hung - second->has_hung;
    if (!first->has_hung && first->likeness != second->likeness)
        return compare_numbers((int64_t)first->likeness, (int64_t)second->likeness);
    if (!first->has_hung && first->has_error != second->has_error)
        return second->has_error - first->has_error;
    if (first->tried_ms != second->tried_ms)
        return compare_numbers(first->tried_ms, second->tried_ms);
    return compare_sizes(first, second);
}

static int compare_cb(const void *first, const void *second, void *context)
{
    compare_f *compare = *(compare_f **)context;

    return compare(*(struct log_turn *const *)first, *(struct log_turn *const *)second);
}

static void sort(struct log_turn **turns, size_t count, compare_f *compare)
{
    if (count > 0)
        qsort_r((void *)turns, count, sizeof(struct log_turn *), compare_cb, (void *)&compare);
}

static const char *path_of(const struct log_turn *turn)
{
    return turn->request->paths[1] ? turn->request->paths[1] : turn->request->paths[0];
}

static size_t count_common_directories(const char *path, const char *other)
{
    size_t count = 0;

    for (size_t at = 1; path[at] && path[at] == other[at]; at++)
        count += path[at] == '/';
    return count;
}

static void note_owners_hang(const struct log_turns *turns, struct log_turn *turn)
{
    const struct hung_owner *owner = map_find(&turns->hung_owners, MAP_KEY(turn->request->uid));

    turn->owner_has_hung = owner != NULL;
    turn->likeness = owner ? count_common_directories(path_of(turn), owner->path) : 0;
    turn->patience_ms = PATIENCE_MS;
    if (owner && clock_monotonic_ms() < turns->patient_from_ms)
        turn->patience_ms = SHORT_PATIENCE_MS;
}

/* `stuck_by_uid` is a cache. */
static bool may_be_tried(struct log_readers *readers, struct map *stuck_by_uid,
                         const struct log_turn *turn)
{
    int64_t uid = turn->request->uid;
    size_t *stuck = map_find(stuck_by_uid, MAP_KEY(uid));

    if (!stuck) {
        stuck = map_get(stuck_by_uid, MAP_KEY(uid), sizeof(*stuck));
        *stuck = log_readers_count_stuck(readers, uid);
    }
    if (readers->lacks_rights && uid != geteuid())
        return false;
    if (turn->has_hung)
        return *stuck == 0;
    return *stuck < (turn->likeness > 0 ? STUCK_OF_DEAD_MOUNT : MAX_STUCK);
}

static void forget_owner(struct log_turns *turns, struct hung_owner *owner)
{
    free(owner->path);
    map_remove(&turns->hung_owners, owner);
}

/* Leaves at the front the turns that may be tried, and returns how many they are. */
static size_t line_up(struct log_turns *turns, struct log_readers *readers, struct log_turn **all,
                      size_t count)
{
    struct map stuck_by_uid = {0};
    size_t kept = 0;

    MAP_EACH (struct hung_owner, owner, &turns->hung_owners)
        if (clock_monotonic_ms() - owner->hung_ms > HANG_REMEMBERED_MS &&
            log_readers_count_stuck(readers, owner->uid) == 0)
            forget_owner(turns, owner);
    for (size_t i = 0; i < count; i++) {
        note_owners_hang(turns, all[i]);
        if (may_be_tried(readers, &stuck_by_uid, all[i]))
            all[kept++] = all[i];
    }
    map_free(&stuck_by_uid);
    return kept;
}

size_t log_turns_choose(struct log_turns *turns, struct log_readers *readers, struct log_turn **all,
                        size_t count, int64_t interval_ms)
{
    count = line_up(turns, readers, all, count);

    size_t allowed = pace_take(&turns->pace, count, MS_PER_LOG, interval_ms);
    size_t chosen = 0;
    int64_t now_ms = clock_monotonic_ms();

    sort(all, count, errors_first);
    while (chosen < allowed - (allowed + SHARES - 2) / SHARES && all[chosen]->has_error)
        chosen++;
    sort(all + chosen, count - chosen, largest_first);
    chosen += (allowed - chosen) / SHARES;
    sort(all + chosen, count - chosen, longest_waiting_first);
    for (size_t i = 0; i < allowed; i++)
        all[i]->chosen_ms = now_ms;
    sort(all, allowed, safest_first);
    return allowed;
}

void log_turns_note_try(struct log_turns *turns, struct log_turn *turn, bool has_hung)
{
    turn->tried_ms = clock_monotonic_ms();
    turn->has_hung = has_hung;
    if (!has_hung)
        return;

    struct hung_owner *owner =
        map_get(&turns->hung_owners, MAP_KEY(turn->request->uid), sizeof(*owner));

    text_replace(&owner->path, xstrdup(path_of(turn)));
    owner->uid = turn->request->uid;
    owner->hung_ms = turn->tried_ms;
    if (turn->patience_ms == PATIENCE_MS)
        turns->patient_from_ms = turn->tried_ms + PATIENT_EVERY_MS;
}

void log_turns_free(struct log_turns *turns)
{
    MAP_EACH (struct hung_owner, owner, &turns->hung_owners)
        forget_owner(turns, owner);
}
