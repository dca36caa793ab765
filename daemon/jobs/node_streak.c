#include "daemon/jobs/node_streak.h"
#include "common/base/base.h"

#include <stdlib.h>
#include <sys/param.h>

/* A node's tally: when its streak began and was last fed, then owners and when they failed. */
enum {
    STREAK_START,
    STREAK_END,
    FIRST_OWNER,
    OWNER = 0,
    FAILED_AT = 1,
    PER_OWNER = 2,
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

void node_streak_open(struct tally *streak)
{
    if (streak->count < FIRST_OWNER || streak->count % PER_OWNER != 0)
        *streak = (struct tally){.numbers = {UNKNOWN, UNKNOWN}, .count = FIRST_OWNER};
}

int64_t node_streak_add(struct tally *streak, int64_t owner, int64_t failed_at, int64_t window)
{
    note_owner(streak, owner, failed_at, window);
    return most_owners(streak, failed_at, window);
}

bool node_streak_goes_on(struct tally *streak, int64_t moment, int64_t gap)
{
    int64_t *numbers = streak->numbers;

    if (numbers[STREAK_START] == UNKNOWN || moment < numbers[STREAK_START] - gap ||
        moment > numbers[STREAK_END] + gap)
        return false;
    numbers[STREAK_START] = MIN(numbers[STREAK_START], moment);
    numbers[STREAK_END] = MAX(numbers[STREAK_END], moment);
    return true;
}

void node_streak_begin(struct tally *streak, int64_t moment)
{
    streak->numbers[STREAK_START] = streak->numbers[STREAK_END] = moment;
}
